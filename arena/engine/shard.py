"""Plays a shard: carries decisions from the table to the agents, and answers back."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

import numpy as np

from arena.agents.base import Agent, AgentFault
from arena.engine.journal import Journal, to_answers, to_moves
from arena.engine.plan import MatchPlan
from arena.engine.record import Outage, Record
from arena.engine.table import Table
from arena.errors import AgentUnavailable
from arena.games.arrays import Ints
from arena.games.contract import Game
from arena.games.decisions import Answers

IDLE_SECONDS = 0.25

Observer = Callable[[Table], None]
"""Called after each exchange, and now and then while waiting. It may raise to stop the shard."""


def play_shard(
    game: Game,
    plan: MatchPlan,
    shard: int,
    agents: Sequence[Agent],
    *,
    observer: Observer | None = None,
    journal: Journal | None = None,
) -> Record:
    """Play until every episode is over, waits for a person, or is void."""
    started = time.perf_counter()
    exchange = _Exchange(Table(game, plan, shard), [agent.quickest() for agent in agents], journal)
    try:
        while exchange.advance():
            if observer:
                observer(exchange.table)
    finally:
        for promise in exchange.promises:
            promise.cancel()
    record = exchange.table.record()
    return replace(record, outage=exchange.outage, seconds=time.perf_counter() - started)


class _Exchange:
    """Between one table and its agents, which are named by their index."""

    def __init__(self, table: Table, agents: Sequence[Agent], journal: Journal | None) -> None:
        self.table, self.agents, self.journal = table, agents, journal
        self.memories: list[dict[str, Any]] = [{} for _ in agents]
        moves = () if journal is None else journal.recall()
        self.recalled = {(move.ticket, move.turn): move for move in moves}
        self.promises: dict[Future[Answers], int] = {}
        self.outage: Outage | None = None

    def advance(self) -> bool:
        """Ask what is pending and take what has come; False when nothing more can happen."""
        pending = self.table.take_pending()
        if not len(pending) and not self.promises:
            return False
        for agent, tickets in self._calls(pending):
            self._ask(agent, tickets)
        if self.promises:
            self._collect(patience=0 if len(pending) else IDLE_SECONDS)
        return True

    def _calls(self, pending: Ints) -> Iterator[tuple[int, Ints]]:
        game = self.table.game
        one_role = all(role.name == game.roles[0].name for role in game.roles)
        occupants = self.table.occupants[pending]
        for index, agent in enumerate(self.agents):
            tickets = pending.compress(occupants == index)
            # A batch with two seats of one episode would let foreign code read across them.
            if one_role and (agent.profile.forgetful or not game.simultaneous):
                groups = [tickets]
            else:
                seats = self.table.split(tickets)[1]
                groups = [tickets[seats == seat] for seat in range(game.seats)]
            yield from ((index, group) for group in groups if len(group))

    def _ask(self, index: int, tickets: Ints) -> None:
        tickets = self._replay_known_moves(index, self.table.pursue_goals(tickets))
        if not len(tickets) or (self.outage and self.outage.agent == index):
            return
        agent = self.agents[index]
        try:
            reply = agent.act(
                self.table.decisions(tickets, agent.profile.view, self.memories[index])
            )
        except AgentFault as failure:
            reply = Answers.failed(tickets, failure.fault, str(failure))
        except AgentUnavailable as trouble:
            self._suspend(index, trouble)
            return
        if isinstance(reply, Answers):
            self._accept(reply)
        else:
            self.promises.update(dict.fromkeys(reply, index))

    def _replay_known_moves(self, index: int, tickets: Ints) -> Ints:
        """Play openings and journalled moves, and return the tickets that are left."""
        table, agent = self.table, self.agents[index]
        if not table.plan.opening_length and not self.recalled:
            return tickets
        turns = table.turns[table.split(tickets)[0]]
        opening = turns < table.plan.opening_length
        known = opening.copy()
        moves = []
        if self.recalled:
            moments = zip(tickets.tolist(), turns.tolist(), strict=True)
            moves = [self.recalled.pop(moment, None) for moment in moments]
            known |= np.array([move is not None for move in moves], dtype=np.bool_)
        if not known.any():
            return tickets
        watched = table.decisions(tickets[known], agent.profile.view, self.memories[index])
        agent.watch(watched)
        if opening.any():
            agent.played(watched.select(opening[known]), table.play_opening(tickets[opening]))
        for move in filter(None, moves):
            table.submit(answers := to_answers(move))
            agent.played(watched.select(watched.tickets == move.ticket), answers.actions)
        return tickets[~known]

    def _collect(self, patience: float) -> None:
        for promise in wait(self.promises, patience, FIRST_COMPLETED).done:
            index = self.promises.pop(promise, None)
            if index is not None:
                try:
                    self._accept(promise.result())
                except AgentUnavailable as trouble:
                    self._suspend(index, trouble)

    def _suspend(self, index: int, trouble: AgentUnavailable) -> None:
        """Ask this agent nothing more, but take the answers under way: they are paid for."""
        self.outage = self.outage or Outage(index, str(trouble))
        for promise, owner in list(self.promises.items()):
            if owner == index and promise.cancel():
                del self.promises[promise]

    def _accept(self, answers: Answers) -> None:
        if self.journal is not None:
            episodes = self.table.split(answers.tickets)[0]
            self.journal.store(to_moves(answers, self.table.turns[episodes]))
        self.table.submit(answers)
