"""Leads one episode to a position that is given as action ids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.agents.base import Agent
from arena.errors import BadInput
from arena.games.contract import ONLY, Batch, Game, blank_actions
from arena.games.decisions import Decisions
from arena.games.keys import derive, root_key
from arena.games.views import show


class Walk:
    """One episode led to a position, with the agent watching so that its memory is right."""

    def __init__(self, game: Game, agent: Agent) -> None:
        self.game, self.agent = game, agent
        self.batch: Batch = game.start(root_key(0))
        self.played: list[int] = []
        self._memory: dict[str, Any] = {}
        self._held: dict[int, int] = {}

    def follow(self, moves: Sequence[int]) -> None:
        if moves and (self.game.continuous or self.game.free_text):
            raise BadInput(f"{self.game.name} has no action ids to follow. Leave out --after.")
        for move in moves:
            self._play(move)
        while outcomes := self._outcomes():
            self._play(outcomes[0])
        while not self._fits(self.mover()):
            seats = np.array([self.mover()])
            self._hold(self.batch.default_actions(ONLY, seats)[0].tolist())

    def mover(self) -> int:
        waiting = [s for s in self.batch.movers(ONLY)[0].nonzero()[0] if s not in self._held]
        if not waiting:
            raise BadInput(
                f"The episode is over after {','.join(map(str, self.played))}, so nobody is to "
                "move. Give fewer actions."
            )
        return int(waiting[0])

    def decisions(self) -> Decisions:
        keys, seats = derive(root_key(0), len(self.played)), np.array([self.mover()])
        view = self.agent.profile.view
        return show(self.game, self.batch, view, ONLY, seats, keys=keys, memory=self._memory)

    def _fits(self, seat: int) -> bool:
        return self.game.roles[seat].name in self.agent.profile.roles

    def _outcomes(self) -> list[int]:
        waiting, odds = self.batch.chance(ONLY)
        return odds[0].nonzero()[0].tolist() if len(waiting) else []

    def _play(self, move: int) -> None:
        outcomes = self._outcomes()
        legal = (
            outcomes or self.batch.legal(ONLY, np.array([self.mover()]))[0].nonzero()[0].tolist()
        )
        if move not in legal:
            raise BadInput(
                f"Number {len(self.played) + 1} of the actions, {move}, is not possible there. "
                f"{'Chance deals' if outcomes else 'The legal actions are'} "
                f"{', '.join(map(str, legal))}."
            )
        if outcomes:
            self.batch.deal(ONLY, np.array([move]))
        else:
            if self._fits(self.mover()):
                self.agent.watch(decisions := self.decisions())
                self.agent.played(decisions, np.array([move]))
            self._hold(move)
        self.played.append(move)

    def _hold(self, action: Any) -> None:
        """Simultaneous moves are listed in seat order, and played once all are in."""
        self._held[self.mover()] = action
        if len(self._held) == self.batch.movers(ONLY).sum():
            joint = blank_actions(self.game, self.game.seats)
            joint[list(self._held)] = list(self._held.values())
            self.batch.step(ONLY, joint[None], {})
            self._held = {}
