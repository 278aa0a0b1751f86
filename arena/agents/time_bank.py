"""`time_bank=SECONDS`: time for a seat's whole episode, in place of a deadline on each move."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

import numpy as np
from pydantic import Field

from arena.agents.base import Agent, AgentFault, Readings, merged_answers
from arena.agents.limits import current_limits
from arena.agents.sandbox.balance import Balance, running
from arena.errors import BadInput
from arena.games.arrays import Array, Floats
from arena.games.decisions import Answers, Decisions
from arena.games.options import Options, parse_options

TIME_LEFT = "time_left"


class _BankOption(Options):
    time_bank: float | None = Field(None, gt=0)


def checked_bank(value: object, subject: str, *, limited: bool) -> float | None:
    """`limited` applies a server's limit."""
    seconds = parse_options(_BankOption, {"time_bank": value}, subject=subject).time_bank
    limits = current_limits()
    if limited and seconds and seconds > limits.max_time_bank_seconds:
        raise BadInput(
            f"time_bank={seconds:g} is above the limit for confined agents, "
            f"{limits.cite('max_time_bank_seconds')}. Ask for less."
        )
    return seconds


def balance_of(decisions: Decisions, row: int, whole: float) -> Balance:
    """A match that resumes from its journal goes on from the balance in the seat's last note."""
    ticket = int(decisions.tickets[row])
    balances: dict[int, Balance] = decisions.memory.setdefault("balances", {})
    balance = balances.setdefault(ticket, Balance(whole, whole))
    balance.left = min(balance.left, decisions.last_notes.get(ticket, {}).get(TIME_LEFT, whole))
    return balance


def with_time_left(answers: Answers, balance: Balance) -> Answers:
    """Of one decision."""
    ticket = int(answers.tickets[0])
    note = {**answers.notes.get(ticket, {}), TIME_LEFT: round(balance.left, 6)}
    return replace(answers, notes={ticket: note})


class Banked(Agent):
    """Asks about one decision at a time, so that no episode pays for another's thinking."""

    def __init__(self, agent: Agent, seconds: float) -> None:
        self._agent, self._seconds, self.profile = agent, seconds, agent.profile
        self.profile.details["time_bank_seconds"] = seconds
        self.profile.details.pop("deadline_seconds", None)

    def act(self, decisions: Decisions) -> Answers:
        parts = []
        for one in _each(decisions):
            balance = balance_of(one, 0, self._seconds)
            try:
                balance.require_time()
                with running(balance):
                    answers = cast(Answers, self._agent.act(one))
            except AgentFault as failure:
                answers = Answers.failed(one.tickets, failure.fault, str(failure))
            parts.append(with_time_left(answers, balance))
        return merged_answers(parts)

    def watch(self, decisions: Decisions) -> None:
        for one in _each(decisions):
            # What goes wrong here shows again when it is asked for a move.
            with suppress(AgentFault), running(balance_of(one, 0, self._seconds)):
                self._agent.watch(one)

    def probabilities(self, decisions: Decisions) -> Floats | None:
        """Such questions are of no episode, so each has a full bank."""
        rows = []
        for one in _each(decisions):
            if (row := self._agent.probabilities(one)) is None:
                return None
            rows.append(row)
        return np.concatenate(rows)

    def policy_outputs(self, decisions: Decisions) -> Array | None:
        return self._agent.policy_outputs(decisions)

    def played(self, decisions: Decisions, actions: Array) -> None:
        self._agent.played(decisions, actions)

    def readings(self) -> Sequence[Readings]:
        return self._agent.readings()

    def rebuilt(self) -> bytes | None:
        return self._agent.rebuilt()

    def log(self) -> str:
        return self._agent.log()

    def close(self) -> None:
        self._agent.close()


def _each(decisions: Decisions) -> Iterator[Decisions]:
    return (decisions.select(slice(row, row + 1)) for row in range(len(decisions)))
