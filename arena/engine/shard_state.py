"""A shard in progress: it lists the pending decisions and accepts answers to any of them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numba import njit

from arena.engine.luck import rounded
from arena.engine.macro_actions import MacroActions
from arena.engine.plan import DEAL_STREAM, OPENING_STREAM, SAMPLING_STREAM, MatchPlan
from arena.engine.record import Moment, Record, sort_by_episode
from arena.engine.vetting import vet, vet_free_text
from arena.games.arrays import Array, Bools, Floats, Ints, Json
from arena.games.contract import Game, blank_actions, forfeit_returns
from arena.games.decisions import Answers, Decisions
from arena.games.keys import derive, uniform
from arena.games.optional import LimitsOpenings, MeasuresLuck, SeatsTalkers, ValuesMoves
from arena.games.sampling import sample
from arena.games.spaces import TEXT_VIEW
from arena.games.speech import tidy_speech
from arena.games.views import show


class ShardState:
    """A ticket is `episode * seats + seat`; the flat arrays here are indexed by it."""

    def __init__(self, game: Game, plan: MatchPlan, shard: int) -> None:
        self.game, self.plan, self.shard = game, plan, shard
        self._deals = plan.keys(shard, DEAL_STREAM)
        self.size = size = len(self._deals)
        self.batch = game.start(self._deals)
        self.occupants = plan.occupants(shard).ravel()
        if isinstance(self.batch, SeatsTalkers):
            self.batch.seat_talkers(np.isin(self.occupants, plan.talkers).reshape(size, -1))
        self.turns = np.zeros(size, dtype=np.int64)
        self.finished = np.zeros(size, dtype=np.bool_)
        self.dropped: dict[int, int] = {}
        self.moves = 0
        self.asked, self.thinking_seconds = [0] * plan.agent_count, [0.0] * plan.agent_count
        """By agent: its decisions so far, and how long the engine has waited in its `act`."""
        self.values_moves = self.batch if isinstance(self.batch, ValuesMoves) else None
        self._move_luck = np.zeros((size, game.seats - 1))
        self._sampling = sampling = plan.keys(shard, SAMPLING_STREAM)
        self._seat_keys = derive(sampling[:, None], np.arange(game.seats)).ravel()
        self._chance_events = np.zeros(size, dtype=np.int64)
        self._owed = np.zeros(size * game.seats, dtype=np.bool_)
        self._offending = np.zeros((size, game.seats), dtype=np.bool_)
        self._held = blank_actions(game, size * game.seats)
        self._pending: list[Ints] = []
        nothing = blank_actions(game, 0) if game.continuous else np.empty(0, np.uint8)
        self._log: list[tuple[Ints, Array]] = [(np.empty(0, np.uint8), nothing)]
        self._faults: list[Ints] = [np.empty((0, 4), dtype=np.int64)]
        self._held_speech: dict[tuple[int, int], str] = {}
        self._speech: dict[Moment, str] = {}
        self._notes: dict[Moment, Json] = {}
        self._last_notes: dict[int, Json] = {}
        self._macro_actions = MacroActions(game, self.batch) if game.goals else None
        self._deal_and_issue_tickets(np.arange(size))

    def take_pending(self) -> Ints:
        """The tickets that have come due since the last call."""
        tickets = np.concatenate(self._pending) if self._pending else np.empty(0, dtype=np.int64)
        self._pending = []
        return tickets

    def split(self, tickets: Ints) -> tuple[Ints, Ints]:
        return _split_tickets(tickets, self.game.seats)

    def blocks_of(self, tickets: Ints) -> Ints:
        return tickets // (self.game.seats * self.plan.block_size)

    def blocks_over(self) -> Bools:
        """By block: whether it is finished or dropped."""
        over = np.asarray(self.finished.reshape(-1, self.plan.block_size).all(axis=1))
        over[list(self.dropped)] = True
        return over

    def drop(self, ticket: int, note: Json) -> None:
        """Gives up the block of a decision that its agent's provider will not answer."""
        self._notes[self._moment(ticket)] = note
        self.dropped.setdefault(int(self.blocks_of(np.array(ticket))), int(self.occupants[ticket]))

    def decisions(self, tickets: Ints, view: str | None, memory: dict[str, Any]) -> Decisions:
        episodes, seats = self.split(tickets)
        keys = derive(self._seat_keys.take(tickets), self.turns.take(episodes))
        shown = show(self.game, self.batch, view, episodes, seats, keys=keys, memory=memory)
        if self._macro_actions and view == TEXT_VIEW:
            self._macro_actions.offer(shown)
        noted = view == TEXT_VIEW or self._last_notes
        return replace(shown, last_notes=self._last_notes) if noted else shown

    def continue_macro_actions(self, tickets: Ints) -> Ints:
        """Play the next step of each macro action under way; return the tickets that are left."""
        if not self._macro_actions:
            return tickets
        steps, left = self._macro_actions.next_steps(tickets)
        if steps:
            self.submit(steps)
        return left

    def play_opening(self, tickets: Ints) -> Ints:
        """Returns the moves."""
        episodes, seats = self.split(tickets)
        keys = self.plan.keys(self.shard, OPENING_STREAM)[episodes]
        batch = self.batch
        allowed = batch.opening_moves if isinstance(batch, LimitsOpenings) else batch.legal
        weights = allowed(episodes, seats).astype(np.float32)
        actions = sample(weights, derive(keys, self.turns[episodes], seats))
        self.submit(Answers(tickets, actions))
        self.moves -= len(tickets)
        return actions

    def submit(self, answers: Answers) -> None:
        tickets = answers.tickets
        if not self._owed.take(tickets).all():
            raise ValueError("A decision was answered that is not pending.")
        self._owed[tickets] = False
        self.moves += len(tickets)
        if self._macro_actions:
            answers = self._macro_actions.expand(answers)
        episodes, seats = self.split(tickets)
        if self.values_moves and answers.weights is not None:
            # Before vetting: leaving out the draws that turn out to be faults would be a bias.
            drawn = (episodes, answers.weights, answers.actions)
            self.values_moves.add_move_luck(self._move_luck, *drawn)
        if self.game.free_text:
            answers = vet_free_text(self.game, self.batch, answers, episodes, seats)
        actions, faults = vet(self.game, self.batch, answers, episodes, seats)
        self._keep_notes_and_speech(answers)
        if faults is not None:
            actions = self._penalise(episodes, seats, actions, faults)
        self._held[tickets] = actions

        if self.game.simultaneous:
            all_in = np.zeros(self.size, dtype=np.bool_)
            all_in[episodes] = True
            all_in[np.flatnonzero(self._owed) // self.game.seats] = False
            episodes = np.flatnonzero(all_in)
        if len(self._faults) > 1 and self.game.zero_sum:
            forfeited = self._offending[episodes].any(axis=1)
            self.finished[episodes[forfeited]] = True
            episodes = episodes[~forfeited]
            actions = actions if self.game.simultaneous else actions[~forfeited]
        if len(episodes):
            self._step(episodes, actions)

    def _keep_notes_and_speech(self, answers: Answers) -> None:
        for ticket, note in answers.notes.items():
            self._notes[self._moment(ticket)] = self._last_notes[ticket] = note
        for ticket, words in answers.speech.items():
            episode, _, seat = moment = self._moment(ticket)
            limit = len(words) if self.game.free_text else self.batch.speech_limit(episode, seat)
            if said := tidy_speech(words, limit):
                self._speech[moment] = self._held_speech[episode, seat] = said

    def _moment(self, ticket: int) -> Moment:
        episode, seat = divmod(int(ticket), self.game.seats)
        return episode, int(self.turns[episode]), seat

    def _penalise(self, episodes: Ints, seats: Ints, actions: Array, faults: Ints) -> Array:
        rows = np.flatnonzero(faults)
        episodes, seats = episodes[rows], seats[rows]
        self._faults.append(np.stack([episodes, self.turns[episodes], seats, faults[rows]], axis=1))
        self._offending[episodes, seats] = True
        if not self.game.zero_sum:
            actions = actions.copy()
            defaults = self.batch.default_actions(episodes, seats)
            columns = actions[:, : defaults.shape[1]] if self.game.continuous else actions
            columns[rows] = defaults
        return actions

    def _step(self, episodes: Ints, last_answers: Array) -> None:
        joint = self._held.reshape(self.size, self.game.seats, *self._held.shape[1:])
        joint = joint.take(episodes, axis=0)
        if self.game.simultaneous:
            moved = np.flatnonzero(self.batch.movers(episodes))
            actions = joint.reshape(-1, *self._held.shape[1:]).take(moved, axis=0)
            if not self.game.continuous:
                actions = actions.astype(np.min_scalar_type(actions.max()))
            # Real-time games log millions of moves in a shard.
            owners = episodes.astype(np.min_scalar_type(self.size))
            self._log.append((owners.take(moved // self.game.seats), actions))
        else:
            self._log.append((episodes, last_answers))
        stepping = set(episodes.tolist()) if self._held_speech else set()
        spoken = [speaker for speaker in sorted(self._held_speech) if speaker[0] in stepping]
        self.batch.step(episodes, joint, {each: self._held_speech.pop(each) for each in spoken})
        self.turns[episodes] += 1
        self._deal_and_issue_tickets(episodes)

    def _deal_and_issue_tickets(self, episodes: Ints) -> None:
        dealing = episodes
        while self.game.has_chance and len(dealing):
            dealing, odds = self.batch.chance(dealing)
            if len(dealing):
                events = self._chance_events.take(dealing)
                outcomes = sample(odds, derive(self._deals.take(dealing), events))
                self.batch.deal(dealing, outcomes)
                self._chance_events[dealing] = events + 1
                self._log.append((dealing, outcomes))
        movers = np.ascontiguousarray(self.batch.movers(episodes), dtype=np.bool_)
        movers = movers.reshape(len(episodes), self.game.seats)
        self._pending.append(_issue_tickets(episodes, movers, self._owed, self.finished))

    def record(self) -> Record:
        """Of everything so far; it may be taken at any time."""
        owners = np.concatenate([owner for owner, _ in self._log], dtype=np.int32)
        actions = np.concatenate([actions for _, actions in self._log])
        if not self.game.continuous:
            actions = actions.astype(np.min_scalar_type(actions.max(initial=0)))
        lengths, actions = sort_by_episode(owners, actions, self.size)
        returns = np.array(self.batch.returns(np.arange(self.size)), dtype=np.float64)
        forfeited = self._offending.any(axis=1) & self.game.zero_sum
        returns[forfeited] = forfeit_returns(self.game, self._offending[forfeited])
        return Record(
            plan=self.plan,
            shard=self.shard,
            lengths=lengths,
            actions=actions,
            returns=returns,
            finished=self.finished.copy(),
            faults=np.unique(np.concatenate(self._faults), axis=0),
            metrics=self._metrics(np.flatnonzero(self.finished & ~forfeited)),
            speech=dict(self._speech),
            notes=dict(self._notes),
            moves=self.moves,
            dropped=dict(self.dropped),
            luck=self._luck(actions, lengths),
        )

    def _luck(self, histories: Ints, lengths: Ints) -> Floats | None:
        if not isinstance(self.batch, MeasuresLuck):
            return None
        luck = self.batch.chance_luck(histories, lengths, self._deals) + self._move_luck
        # The lower counters are the seats'.
        return rounded(luck, uniform(derive(self._sampling, self.game.seats)))

    def _metrics(self, ended: Ints) -> dict[str, Floats]:
        """A default move is not the agent's behaviour, so a fault voids the episode's metrics for
        that seat, and its joint ones."""
        metrics, faulted = {}, self._offending
        for name, values in (self.batch.metrics(ended) if len(ended) else {}).items():
            metrics[name] = np.full((self.size, *values.shape[1:]), np.nan)
            metrics[name][ended] = values
            metrics[name][faulted if values.ndim == 2 else faulted.any(axis=1)] = np.nan
        return metrics


# Compiled, since this bookkeeping is done for every move and costs as much as the rules.
@njit(cache=True, nogil=True)
def _split_tickets(tickets: Ints, seat_count: int) -> tuple[Ints, Ints]:
    episodes, seats = np.empty(len(tickets), np.int64), np.empty(len(tickets), np.int64)
    for row in range(len(tickets)):
        # Unsigned and narrow, which divides several times faster.
        episodes[row] = np.uint32(tickets[row]) // np.uint32(seat_count)
        seats[row] = tickets[row] - episodes[row] * seat_count
    return episodes, seats


@njit(cache=True, nogil=True)
def _issue_tickets(episodes: Ints, movers: Bools, owed: Bools, finished: Bools) -> Ints:
    """The movers' tickets, which are then owed. An episode with no mover is finished."""
    seat_count = movers.shape[1]
    tickets, issued = np.empty(movers.size, np.int64), 0
    for row, episode in enumerate(episodes):
        before = issued
        # Without a branch: who moves is too hard for the processor to predict.
        for seat in range(seat_count):
            ticket = episode * seat_count + seat
            tickets[issued] = ticket
            owed[ticket] = movers[row, seat]
            issued += movers[row, seat]
        finished[episode] = issued == before
    return tickets[:issued]
