"""Plays a shard: carries decisions from its state to the agents, and answers back."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from typing import Any

import numpy as np

from arena.agents.base import Agent, AgentFault
from arena.engine.journal import Journal, Move, to_answers, to_moves
from arena.engine.pacing import Pacer
from arena.engine.plan import MatchPlan
from arena.engine.record import Outage, Record
from arena.engine.shard_state import ShardState
from arena.engine.tally import Tally
from arena.errors import AgentUnavailable, BudgetSpent, PromptRefused
from arena.games.arrays import Ints
from arena.games.contract import Game, role_names
from arena.games.decisions import Answers
from arena.preemption import checkpoint, clock

IDLE_SECONDS = 0.25
BLOCKS_PER_DROP = 50
"""At most one block in this many is dropped, so that an endpoint cannot drop its losses."""
REFUSALS = f"Its provider refuses prompts in more than {1 / BLOCKS_PER_DROP:.0%} of its games."

Observer = Callable[[ShardState], None]
"""Called after each exchange, and now and then while waiting. It may raise to stop the shard."""


def play_shard(
    game: Game,
    plan: MatchPlan,
    shard: int,
    agents: Sequence[Agent],
    *,
    observer: Observer | None = None,
    journal: Journal | None = None,
    droppable: Sequence[int] = (),
) -> Record:
    """Play until every episode is over or waits for a person, or an agent cannot play on.

    `droppable` is how many blocks each agent's provider may refuse; by default, none.
    """
    started = clock()
    exchange = _Exchange(
        ShardState(game, plan, shard), [agent.quickest() for agent in agents], journal, droppable
    )
    try:
        while exchange.advance():
            if observer:
                observer(exchange.state)
            checkpoint()
    finally:
        exchange.close()
    record = exchange.state.record()
    return replace(record, outage=exchange.outage, seconds=clock() - started)


def droppable_blocks(plan: MatchPlan, so_far: Tally) -> list[int]:
    """For the next shard of a match that stands alone."""
    return [plan.blocks // BLOCKS_PER_DROP - agent.dropped_blocks for agent in so_far.agents]


class _Exchange:
    """Between one shard and its agents, which are named by their index."""

    def __init__(
        self,
        state: ShardState,
        agents: Sequence[Agent],
        journal: Journal | None,
        droppable: Sequence[int],
    ) -> None:
        self.state, self.agents, self.journal = state, agents, journal
        self.droppable, self.pacer = droppable or [0] * len(agents), Pacer(state, agents)
        self.memories: list[dict[str, Any]] = [{} for _ in agents]
        moves = () if journal is None else journal.recall()
        self.recalled = {(move.ticket, move.turn): move for move in moves}
        self.promises: dict[Future[Answers], int] = {}
        self.outage: Outage | None = None
        self.asked: set[int] = set()

    def advance(self) -> bool:
        """Ask what is pending and take what has come; False when nothing more can happen."""
        pending = self.state.take_pending()
        if not self.outage:
            opened = self.pacer.release()
            if isinstance(opened, Outage):
                self.outage = opened
            elif len(opened):
                pending = np.concatenate([opened, pending])
        if not len(pending) and not self.promises:
            return False
        for agent, tickets in self._calls(pending):
            self._ask(agent, tickets)
        if self.promises:
            self._collect(patience=0 if len(pending) else IDLE_SECONDS)
        return True

    def close(self) -> None:
        """Asks nothing more. Answers that have come are paid for, so the journal keeps them."""
        self.pacer.close()
        begun = [promise for promise in self.promises if not promise.cancel()]
        for promise in begun:
            if self.journal is not None and promise.done() and not promise.exception():
                self._write_down(self._vouched(self.promises[promise], promise.result()))

    def _calls(self, pending: Ints) -> Iterator[tuple[int, Ints]]:
        game = self.state.game
        one_role = all(role.name == game.roles[0].name for role in game.roles)
        occupants = self.state.occupants[pending]
        for index, agent in enumerate(self.agents):
            tickets = pending.compress(occupants == index)
            # A batch with two seats of one episode would let foreign code read across them.
            if one_role and (agent.profile.forgetful or not game.simultaneous):
                groups = [tickets]
            elif game.crowded and agent.profile.forgetful:
                roles = np.array([role.name for role in game.roles])[self.state.split(tickets)[1]]
                groups = [tickets[roles == name] for name in role_names(game)]
            else:
                seats = self.state.split(tickets)[1]
                groups = [tickets[seats == seat] for seat in range(game.seats)]
            yield from ((index, group) for group in groups if len(group))

    def _ask(self, index: int, tickets: Ints) -> None:
        tickets = self._replay_known_moves(index, self.state.continue_macro_actions(tickets))
        agent, state = self.agents[index], self.state
        # A slow agent is still asked once, so that the first to fail does not hide its failure.
        if self._is_out(index) or (self.outage and agent.profile.slow and index in self.asked):
            return
        if state.dropped:
            tickets = tickets[~np.isin(state.blocks_of(tickets), list(state.dropped))]
        if not len(tickets := self.pacer.hold_back(index, tickets)):
            return
        self.asked.add(index)
        decisions = state.decisions(tickets, agent.profile.view, self.memories[index])
        started = clock()
        try:
            reply = agent.act(decisions)
        except AgentFault as failure:
            reply = Answers.failed(tickets, failure.fault, str(failure))
        except AgentUnavailable as trouble:
            self._suspend(index, trouble)
            return
        state.asked[index] += len(tickets)
        state.thinking_seconds[index] += clock() - started
        if isinstance(reply, Answers):
            self._accept(index, reply)
        else:
            self.promises.update(dict.fromkeys(reply, index))

    def _replay_known_moves(self, index: int, tickets: Ints) -> Ints:
        """Play openings and journalled moves, and return the tickets that are left."""
        state, agent = self.state, self.agents[index]
        if not state.plan.opening_length and not self.recalled:
            return tickets
        turns = state.turns[state.split(tickets)[0]]
        opening = turns < state.plan.opening_length
        known = opening.copy()
        moves = []
        if self.recalled:
            moments = zip(tickets.tolist(), turns.tolist(), strict=True)
            moves = [self.recalled.pop(moment, None) for moment in moments]
            known |= np.array([move is not None for move in moves], dtype=np.bool_)
        if not known.any():
            return tickets
        watched = state.decisions(tickets[known], agent.profile.view, self.memories[index])
        agent.watch(watched)
        if opening.any():
            agent.played(watched.select(opening[known]), state.play_opening(tickets[opening]))
        for move in filter(None, moves):
            if move.refused:
                state.drop(move.ticket, move.note or {})
                continue
            state.submit(answers := to_answers(move))
            self.pacer.count(index, answers.tickets)
            agent.played(watched.select(watched.tickets == move.ticket), answers.actions)
        return tickets[~known]

    def _collect(self, patience: float) -> None:
        for promise in wait(self.promises, patience, FIRST_COMPLETED).done:
            index = self.promises.pop(promise, None)
            if index is not None:
                try:
                    self._accept(index, promise.result())
                except PromptRefused as refusal:
                    self._drop(index, refusal)
                except AgentUnavailable as trouble:
                    self._suspend(index, trouble)

    def _drop(self, index: int, refusal: PromptRefused) -> None:
        state, ticket = self.state, refusal.ticket
        known = int(state.blocks_of(np.array(ticket))) in state.dropped
        if not known and list(state.dropped.values()).count(index) >= self.droppable[index]:
            self._suspend(index, refusal)
            return
        if self.journal is not None:
            turn = int(state.turns[ticket // state.game.seats])
            self.journal.store([Move(ticket, turn, 0, note=refusal.note, refused=True)])
        state.drop(ticket, refusal.note)

    def _suspend(self, index: int, trouble: AgentUnavailable) -> None:
        """Ask this agent nothing more, but take the answers under way: they are paid for."""
        outage = Outage(
            index, str(trouble), "budget" if isinstance(trouble, BudgetSpent) else "provider"
        )
        if isinstance(trouble, PromptRefused):
            outage = Outage(index, f"{REFUSALS} {trouble}", "refusals")
        if self.outage is None:
            self.outage = outage
        elif not self._is_out(index):
            self.outage = replace(self.outage, others=(*self.outage.others, outage))
        for promise, owner in list(self.promises.items()):
            if owner == index and promise.cancel():
                del self.promises[promise]

    def _is_out(self, index: int) -> bool:
        return self.outage is not None and any(each.agent == index for each in self.outage.each)

    def _vouched(self, index: int, answers: Answers) -> Answers:
        """With its weights only if the game has a use for them, and no foreign code gave them."""
        wanted = self.state.values_moves and self.agents[index].profile.forgetful
        return answers if wanted or answers.weights is None else replace(answers, weights=None)

    def _accept(self, index: int, answers: Answers) -> None:
        answers = self._vouched(index, answers)
        self._write_down(answers)
        self.state.submit(answers)

    def _write_down(self, answers: Answers) -> None:
        if self.journal is not None:
            episodes = self.state.split(answers.tickets)[0]
            self.journal.store(to_moves(answers, self.state.turns[episodes]))
