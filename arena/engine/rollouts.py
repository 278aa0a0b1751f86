"""Plays episodes without end for a learner outside the engine, among agents inside it.

Each slot holds one episode at a time. A batch cannot restart an episode, so slots take theirs from
a shard that was dealt ahead. An agent is asked once for all its decisions in a shard, and two
shards are open only while the last episodes of the older one finish.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any

import numpy as np

from arena.agents.base import Agent, AgentFault
from arena.engine.plan import MatchPlan
from arena.engine.shard_state import ShardState
from arena.games.arrays import Array, Bools, Floats, Ints
from arena.games.contract import Game, forfeit_returns, truncations
from arena.games.decisions import Answers, Fault
from arena.games.spaces import TEXT_VIEW

LEARNER = -1
FEWEST_ROUNDS, MOST_ROUNDS = 8, 64
"""How many episodes a shard holds for each slot."""

Draw = Callable[[np.random.Generator, int], Ints]
"""Gives that many lineups: episodes by seats, with an agent's index or `LEARNER` in each."""

logger = logging.getLogger("arena.environment")


class _DrawnPlan(MatchPlan, frozen=True):
    """Each block is one episode with a lineup of its own, so `seating` is not used."""

    lineups: Any

    def occupants(self, shard: int) -> Ints:
        return np.asarray(self.lineups)


class _Shard(ShardState):
    def __init__(self, game: Game, plan: _DrawnPlan, agents: int) -> None:
        super().__init__(game, plan, 0)
        self.lineups = plan.occupants(0)
        self.memories: list[dict[str, Any]] = [{} for _ in range(agents)]
        self.started = 0
        self._first_tickets = self.take_pending()

    def start(self, count: int) -> Ints:
        """Up to that many more episodes. Until now nobody was asked about them."""
        first, self.started = self.started, min(self.started + count, self.size)
        ends = np.searchsorted(
            self._first_tickets, np.multiply([first, self.started], self.game.seats)
        )
        self._pending.append(self._first_tickets[slice(*ends)])
        return np.arange(first, self.started)

    def waiting(self, episodes: Ints) -> Bools:
        return self._owed.reshape(self.size, -1)[episodes]

    def offenders(self, episodes: Ints) -> Bools:
        return self._offending[episodes]

    def returns(self, episodes: Ints) -> Floats:
        returns = np.array(self.batch.returns(episodes), dtype=np.float64)
        if self.game.zero_sum and len(self._faults) > 1:
            forfeited = self.offenders(episodes).any(axis=1) & self.finished[episodes]
            returns[forfeited] = forfeit_returns(self.game, self.offenders(episodes[forfeited]))
        return returns

    def submit_noting_fault(self, answers: Answers) -> Fault | None:
        before = len(self._faults)
        self.submit(answers)
        return Fault(self._faults[-1][0, -1]) if len(self._faults) > before else None


class Rollouts:
    """Where a method takes `slots` and `seats`, they pair up, and the seats share a role."""

    def __init__(
        self,
        game: Game,
        agents: Sequence[Agent],
        names: Sequence[str],
        draw: Draw,
        *,
        slots: int,
        openings: bool,
    ) -> None:
        self.game, self._names, self._draw = game, names, draw
        self._agents = [agent.quickest() for agent in agents]
        self._opening_length = game.opening_length if openings else 0
        rounds = np.clip(game.shard_episodes // slots, FEWEST_ROUNDS, MOST_ROUNDS)
        self._shard_size = slots * (FEWEST_ROUNDS if game.slow_steps else int(rounds))
        self._shards: dict[int, _Shard] = {}
        self._shard_of, self._episode_of = np.full(slots, -1), np.zeros(slots, np.int64)
        self._newest: _Shard | None = None
        self._warned: set[int] = set()

    @property
    def running(self) -> bool:
        return bool(self._shards)

    def redeal(self) -> None:
        """Episodes that have not started will be drawn anew."""
        self._newest = None

    def start(self, slots: Ints, rng: np.random.Generator) -> None:
        """Puts a new episode in each of these slots. Call `advance` next."""
        while len(slots):
            if self._newest is None or self._newest.started == self._newest.size:
                self._newest = self._shards[max(self._shards, default=0) + 1] = self._deal(rng)
            episodes = self._newest.start(len(slots))
            taken, slots = slots[: len(episodes)], slots[len(episodes) :]
            self._shard_of[taken], self._episode_of[taken] = max(self._shards), episodes
        if len(self._shards) > 1:
            self._shards = {n: self._shards[n] for n in np.unique(self._shard_of).tolist()}

    def submit(self, slots: Ints, seats: Ints, actions: Array) -> None:
        """The learner's moves, which are vetted as any agent's are. Call `advance` next."""
        for shard, rows, episodes in self._parts(slots):
            shard.submit(Answers(episodes * self.game.seats + seats[rows], actions[rows]))

    def advance(self) -> None:
        """Lets the agents play until every episode waits for the learner or is over."""
        try:
            for shard in self._shards.values():
                while len(pending := shard.take_pending()):
                    self._ask_all(shard, pending)
        except BaseException:
            # Decisions were lost, so these episodes could never go on.
            self._shards, self._newest = {}, None
            raise

    def observe(self, view: str, slots: Ints, seats: Ints) -> Array:
        return self._gather(slots, lambda s, rows, own: s.batch.observe(view, own, seats[rows]))

    def legal(self, slots: Ints, seats: Ints) -> Bools:
        return self._gather(slots, lambda s, rows, own: s.batch.legal(own, seats[rows]))

    def finished(self, slots: Ints) -> Bools:
        return self._gather(slots, lambda shard, _, own: shard.finished[own])

    def truncated(self, slots: Ints) -> Bools:
        """Slots by seats: whose episode was ended by a time limit."""
        return self._gather(slots, lambda shard, _, own: truncations(shard.batch, own))

    def waiting(self, slots: Ints) -> Bools:
        """Slots by seats: whose move is due."""
        return self._gather(slots, lambda shard, _, own: shard.waiting(own))

    def returns(self, slots: Ints) -> Floats:
        """Slots by seats: what each has earned so far, or been given by a forfeit."""
        return self._gather(slots, lambda shard, _, own: shard.returns(own))

    def lineups(self, slots: Ints) -> Ints:
        return self._gather(slots, lambda shard, _, own: shard.lineups[own])

    def offenders(self, slots: Ints) -> Bools:
        """Slots by seats: who has faulted."""
        return self._gather(slots, lambda shard, _, own: shard.offenders(own))

    def text(self, slot: int) -> str:
        batch = self._shards[int(self._shard_of[slot])].batch
        return str(batch.frame(int(self._episode_of[slot]), range(self.game.seats))["text"])

    def _deal(self, rng: np.random.Generator) -> _Shard:
        plan = _DrawnPlan(
            game=self.game.key,
            seed=int(rng.integers(2**63)),
            blocks=self._shard_size,
            shard_blocks=self._shard_size,
            seating=[[0] * self.game.seats],
            lineups=self._draw(rng, self._shard_size),
            shared_deals=False,
            opening_length=self._opening_length,
            exact=False,
            talkers=[n for n, each in enumerate(self._agents) if each.profile.view == TEXT_VIEW],
        )
        return _Shard(self.game, plan, len(self._agents))

    def _parts(self, slots: Ints) -> Iterator[tuple[_Shard, Ints, Ints]]:
        """Each shard, with the places in `slots` that it serves, and their episodes."""
        owners = self._shard_of[slots]
        for number, shard in self._shards.items():
            if len(rows := np.flatnonzero(owners == number)):
                yield shard, rows, self._episode_of[slots[rows]]

    def _gather(self, slots: Ints, read: Callable[[_Shard, Ints, Ints], Array]) -> Array:
        if len(self._shards) == 1:
            [shard] = self._shards.values()
            return read(shard, np.arange(len(slots)), self._episode_of[slots])
        parts = list(self._parts(slots))
        values = np.concatenate([read(*part) for part in parts])
        return values[np.argsort(np.concatenate([rows for _, rows, _ in parts]))]

    def _ask_all(self, shard: _Shard, pending: Ints) -> None:
        promises: list[tuple[int, Future[Answers]]] = []
        try:
            for index, tickets in self._calls(shard, pending):
                tickets = self._play_opening(shard, index, shard.continue_macro_actions(tickets))
                if index == LEARNER or not len(tickets):
                    continue
                agent = self._agents[index]
                decisions = shard.decisions(tickets, agent.profile.view, shard.memories[index])
                try:
                    reply = agent.act(decisions)
                except AgentFault as failure:
                    reply = Answers.failed(tickets, failure.fault, str(failure))
                if isinstance(reply, Answers):
                    self._accept(shard, index, reply)
                else:
                    promises += [(index, promise) for promise in reply]
            for index, promise in promises:
                self._accept(shard, index, promise.result())
        finally:
            for _, promise in promises:
                promise.cancel()

    def _calls(self, shard: _Shard, pending: Ints) -> Iterator[tuple[int, Ints]]:
        """As in a match, foreign code is never shown two seats of one episode together."""
        game, occupants = self.game, shard.occupants[pending]
        one_role = all(role.name == game.roles[0].name for role in game.roles)
        for index in np.unique(occupants).tolist():
            tickets = pending[occupants == index]
            trusted = index == LEARNER or self._agents[index].profile.forgetful
            if one_role and (trusted or not game.simultaneous):
                yield index, tickets
            else:
                seats = tickets % game.seats
                yield from ((index, tickets[seats == seat]) for seat in np.unique(seats))

    def _play_opening(self, shard: _Shard, index: int, tickets: Ints) -> Ints:
        """Returns the tickets that are past it."""
        if not self._opening_length:
            return tickets
        early = shard.turns[tickets // self.game.seats] < self._opening_length
        if early.any() and index == LEARNER:
            shard.play_opening(tickets[early])
        elif early.any():
            agent = self._agents[index]
            watched = shard.decisions(tickets[early], agent.profile.view, shard.memories[index])
            agent.watch(watched)
            agent.played(watched, shard.play_opening(tickets[early]))
        return tickets[~early]

    def _accept(self, shard: _Shard, index: int, answers: Answers) -> None:
        fault = shard.submit_noting_fault(answers)
        if fault and index not in self._warned:
            self._warned.add(index)
            reasons = (note["error"] for note in answers.notes.values() if "error" in note)
            logger.warning(
                "%s faulted (%s), which counts as it does in a match. Its later faults show only "
                "in info['opponent_fault']. %s",
                *(self._names[index], fault.label, next(reasons, "")),
            )
