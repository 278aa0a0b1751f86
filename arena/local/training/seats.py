"""Some seats of a game as a PettingZoo environment. Arena's agents play the rest."""

from typing import Any

import numpy as np

from arena.engine.rollouts import LEARNER
from arena.games.arrays import Array, Bools
from arena.games.contract import ONLY
from arena.games.environment import Environment
from arena.local.training.opponents import Opponents, Weights
from arena.local.training.seat import checked_actions


class SeatsEnv(Environment):
    """An episode that ends before these seats' first turn takes a move, which is ignored."""

    def __init__(self, opponents: Opponents, view: str | None, render_mode: str | None) -> None:
        super().__init__(opponents.game, view, render_mode, seats=opponents.places[0])
        self._opponents, self._rollouts = opponents, opponents.rollouts
        self.opponent_names = list(opponents.names)

    def set_weights(self, weights: Weights) -> None:
        """From the next episode on."""
        self._opponents.set_weights(weights)

    def render(self) -> str:
        self._opponents.require_running()
        return self._rollouts.text(0)

    def close(self) -> None:
        self._opponents.close()

    def _start(self, *, reseeded: bool) -> None:
        self._opponents.require_open()
        if reseeded:
            self._rollouts.redeal()
        self._rollouts.start(ONLY, self._generator)
        self._advance()
        self._waiting = self._waiting or self._seats[:1]

    def _play(self, seat: int, action: Any) -> Array:
        self._opponents.require_running()
        actions = checked_actions(self.action_space(self.agent_selection), [action], 1)
        if not self._over:
            self._rollouts.submit(ONLY, np.array([seat]), actions)
        self._advance()
        return np.asarray(self._rollouts.returns(ONLY)[0])

    def _advance(self) -> None:
        self._rollouts.advance()
        self._waiting = self._rollouts.waiting(ONLY)[0].nonzero()[0].tolist()
        self._over = not self._waiting

    def _truncated(self) -> Bools:
        return np.asarray(self._rollouts.truncated(ONLY)[0])

    def _see(self, seat: int) -> Array:
        self._opponents.require_running()
        return np.asarray(self._rollouts.observe(self.view, ONLY, np.array([seat]))[0])

    def _legal(self, seat: int) -> Array | bool:
        return self._over or self._rollouts.legal(ONLY, np.array([seat]))[0]

    def _info(self) -> dict[str, Any]:
        lineup = self._rollouts.lineups(ONLY)[0]
        faulted = self._rollouts.offenders(ONLY)[0, lineup != LEARNER].any()
        return {"opponents": lineup[lineup != LEARNER].tolist(), "opponent_fault": bool(faulted)}
