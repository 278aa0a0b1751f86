"""Opens a shard's blocks in order, and only as many as its agents' budgets can probably finish.

Otherwise a budget that ends would leave many blocks half played, all paid for and none counted.
"""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from arena.agents.base import Agent
from arena.agents.house import baseline_agent
from arena.engine.record import Outage
from arena.engine.shard_state import ShardState
from arena.games.arrays import Bools, Floats, Ints

MARGIN = 2.0
"""Blocks are played together only while the budget would cover them this many times over."""
LAST_BLOCK = 0.75
"""A block is begun, alone, if what is left would cover this share of an average one."""
FEW_BLOCKS = 4
"""The shortest finish first, so until this many have, the length of random play counts too."""
RECONSIDER_SECONDS = 0.5
REHEARSED_TURNS = 100
"""With free text, whose baseline is slow, and may wander for as long as the game allows."""

_lock = threading.Lock()
_set_aside: WeakKeyDictionary[Agent, WeakKeyDictionary["Pacer", float]] = WeakKeyDictionary()
"""For each agent, the decisions that this process's shards expect to need."""


class Pacer:
    def __init__(self, state: ShardState, agents: Sequence[Agent]) -> None:
        self._state, self._blocks = state, state.size // state.plan.block_size
        self._paid = {index: agent for index, agent in enumerate(agents) if agent.allowance()}
        self._opened = 0 if self._paid else self._blocks
        self._asked = np.zeros((self._blocks, len(agents)))
        self._held: dict[int, list[Ints]] = defaultdict(list)
        self._random = _decisions_in_random_play(state) if self._paid else np.zeros(len(agents))
        self._considered = (-1, 0.0)

    def count(self, agent: int, tickets: Ints) -> None:
        if agent in self._paid:
            np.add.at(self._asked[:, agent], self._state.blocks_of(tickets), 1)

    def hold_back(self, agent: int, tickets: Ints) -> Ints:
        """Returns the tickets that may be asked now, and keeps the rest until their blocks open."""
        if agent not in self._paid:
            return tickets
        blocks = self._state.blocks_of(tickets)
        for block in np.unique(blocks[blocks >= self._opened]).tolist():
            self._held[block].append(tickets[blocks == block])
        self.count(agent, due := tickets[blocks < self._opened])
        return due

    def release(self) -> Ints | Outage:
        """The tickets of the blocks that open now; or why none can, when none is open."""
        released: list[Ints] = [np.empty(0, np.int64)]
        if not self._paid:
            return released[0]
        over, (ended, moment) = self._state.blocks_over(), self._considered
        if over.sum() == ended and time.monotonic() < moment + RECONSIDER_SECONDS:
            return released[0]
        self._considered = (int(over.sum()), time.monotonic())
        unopened = self._opened < self._blocks
        allowances = {
            i: a for i, each in self._paid.items() if unopened and (a := each.allowance())
        }
        usual, expected = self._lengths()
        while self._opened < self._blocks:
            needed = self._still_needed(over, expected)
            if needed.any():
                free = {i: each.decisions - self._others_need(i) for i, each in allowances.items()}
                if any(MARGIN * (needed[i] + expected[i]) > left for i, left in free.items()):
                    break
            elif not over[self._opened]:
                lacking = usual - self._asked[self._opened]
                for index, each in allowances.items():
                    if each.decisions < LAST_BLOCK * lacking[index]:
                        return Outage(index, each.refusal, "budget")
            released += self._held.pop(self._opened, [])
            self._opened += 1
        self._note(self._still_needed(over, expected))
        return np.concatenate(released)

    def close(self) -> None:
        self._note(np.zeros(self._asked.shape[1]))

    def _lengths(self) -> tuple[Floats, Floats]:
        """Each agent's decisions in a block: their mean so far, or 0; and a cautious guess."""
        whole = self._state.finished.reshape(self._blocks, -1).all(axis=1)
        usual = self._asked[whole].sum(axis=0) / max(whole.sum(), 1)
        return usual, np.maximum(usual, self._random if whole.sum() < FEW_BLOCKS else 1)

    def _still_needed(self, over: Bools, expected: Floats) -> Floats:
        asked = self._asked[: self._opened][~over[: self._opened]]
        return np.asarray(np.maximum(expected - asked, expected / 4).sum(axis=0))

    def _others_need(self, agent: int) -> float:
        with _lock:
            shards = _set_aside.get(self._paid[agent], WeakKeyDictionary()).items()
            return sum(needed for pacer, needed in shards if pacer is not self)

    def _note(self, needed: Floats) -> None:
        with _lock:
            for index, agent in self._paid.items():
                _set_aside.setdefault(agent, WeakKeyDictionary())[self] = float(needed[index])


def _decisions_in_random_play(real: ShardState) -> Floats:
    """Each agent's, in a block."""
    plan = real.plan.model_copy(update={"blocks": FEW_BLOCKS, "shard_blocks": FEW_BLOCKS})
    state, counts = ShardState(real.game, plan, 0), np.ones(plan.agent_count)
    stand_in = baseline_agent(real.game)
    most = REHEARSED_TURNS if real.game.free_text else np.inf
    while len(pending := state.take_pending()) and state.turns.max() < most:
        counts += np.bincount(state.occupants[pending], minlength=len(counts))
        seats = state.split(pending)[1]
        for seat in np.unique(seats):
            asked = state.decisions(pending[seats == seat], stand_in.profile.view, {})
            state.submit(stand_in.act(asked))
    return counts / FEW_BLOCKS
