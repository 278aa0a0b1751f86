"""Makes sense of what a Python agent returned. Nothing from its process is taken on trust."""

import math
import reprlib
from typing import Any

import numpy as np

from arena.agents.base import AgentFault, Mode
from arena.agents.children.child import tidy_reason
from arena.agents.python.script import MEMORY_BYTES
from arena.games.arrays import Array, Floats, Json
from arena.games.decisions import Answers, Decisions, Fault, TextTurn
from arena.games.sampling import sample
from arena.games.spaces import Continuous, Discrete

MOST_NOTES = 5


class AnswerSheet:
    """The answers to one batch, filled in row by row."""

    def __init__(self, decisions: Decisions, space: Discrete | Continuous) -> None:
        self._decisions, self._space, rows = decisions, space, len(decisions)
        self._actions: Array = (
            np.zeros((rows, space.size)) if isinstance(space, Continuous) else np.zeros(rows, int)
        )
        self._weights = np.zeros(decisions.legal.shape)
        self._weighted = np.zeros(rows, np.bool_)
        self._faults = np.zeros(rows, np.int8)
        self._speech: dict[int, str] = {}
        self._notes: dict[int, Json] = {}
        self.memories: dict[int, str] = {}
        self.first_failure: AgentFault | None = None

    def fail(self, rows: range, failure: AgentFault) -> None:
        self._faults[rows.start : rows.stop] = failure.fault
        self.first_failure = self.first_failure or failure
        if rows and len(self._notes) < MOST_NOTES:
            self._notes[int(self._decisions.tickets[rows.start])] = {"error": str(failure)}

    def enter(self, row: int, answer: Any) -> None:
        try:
            self._enter(row, answer if isinstance(answer, dict) else {})
        except AgentFault as failure:
            self.fail(range(row, row + 1), failure)

    def _enter(self, row: int, answer: Json) -> None:
        if "crash" in answer:
            raise AgentFault(Fault.CRASH, tidy_reason(answer["crash"]))
        ticket = int(self._decisions.tickets[row])
        if isinstance(memory := answer.get("memory"), str):
            if len(memory) > MEMORY_BYTES:
                reason = f"Its memory of the episode is over {MEMORY_BYTES:,} bytes as JSON."
                raise AgentFault(Fault.CRASH, reason)
            self.memories[ticket] = memory
        value = answer.get("value")
        if value is None and "value" in answer:
            raise AgentFault(Fault.EMPTY, "It returned None. Is a `return` missing?")
        if isinstance(self._space, Continuous):
            numbers = [value] if type(value) in (int, float) else value
            self._actions[row] = _numbers(numbers, self._space.size, answer)
        elif isinstance(value, list) or "weights" in answer:
            self._enter_weights(row, value or _spread(answer, len(self._weights[row])), answer)
        else:
            self._actions[row] = self._move(row, value, answer)
        if isinstance(answer.get("say"), str):
            self._speech[ticket] = answer["say"]

    def _move(self, row: int, value: Any, answer: Json) -> int:
        legal, turn = self._decisions.legal[row], self._decisions.observations[row]
        action = value
        if isinstance(value, str) and isinstance(turn, TextTurn):
            action = turn.find(value)
        elif type(value) is not int:
            raise _unusable(answer, "an action id, or a probability for each action")
        if action is None or not 0 <= action < len(legal) or not legal[action]:
            listed = turn.moves.values() if isinstance(value, str) else np.flatnonzero(legal)
            choices = ", ".join(map(str, listed))[:300]
            raise AgentFault(Fault.ILLEGAL, f"It chose {value!r:.100}, not one of: {choices}.")
        return int(action)

    def _enter_weights(self, row: int, value: Any, answer: Json) -> None:
        legal = self._decisions.legal[row]
        weights = _numbers(value, len(legal), answer) * legal
        if (weights < 0).any():
            raise AgentFault(Fault.UNPARSABLE, "It gave a negative probability. Are they logits?")
        if not weights.any():
            raise AgentFault(Fault.ILLEGAL, "It gave no legal action any probability.")
        self._weights[row], self._weighted[row] = weights / weights.max(), True

    def probabilities(self, mode: Mode) -> Floats | None:
        if not self._weighted.all():
            return None
        weights = self._in_mode(mode)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _in_mode(self, mode: Mode) -> Floats:
        if mode == "sample":
            return self._weights
        best = self._weights.argmax(axis=1)[:, None]
        return np.asarray(best == np.arange(self._decisions.legal.shape[1]), np.float64)

    def answers(self, mode: Mode) -> Answers:
        actions, decisions = self._actions, self._decisions
        if self._weighted.any():
            actions = np.where(self._weighted, sample(self._in_mode(mode), decisions.keys), actions)
        faults = self._faults if self._faults.any() else None
        return Answers(decisions.tickets, actions, faults, self._speech, self._notes)


def _spread(answer: Json, count: int) -> list[Any] | None:
    """Pairs of an action and its weight, as a weight for each action."""
    try:
        given = dict(answer["weights"])
    except (KeyError, TypeError, ValueError):
        return None
    return [given.get(action, 0.0) for action in range(count)]


def _numbers(value: Any, size: int, answer: Json) -> Floats:
    sound = isinstance(value, list) and len(value) == size
    if not sound or not all(type(n) is float or (type(n) is int and abs(n) < 2**63) for n in value):
        raise _unusable(answer, f"a list of {size} numbers")
    if not all(map(math.isfinite, value)):
        raise AgentFault(Fault.NAN, "It returned NaN or an infinity.")
    return np.array(value, np.float64)


def _unusable(answer: Json, expected: str) -> AgentFault:
    found = answer.get("unusable") or reprlib.repr(answer.get("value"))
    return AgentFault(Fault.UNPARSABLE, f"It returned {tidy_reason(found):.200}, not {expected}.")
