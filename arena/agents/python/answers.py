"""Makes sense of what a Python agent returned. Nothing from its process is taken on trust."""

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.agents.base import AgentFault, Mode
from arena.agents.python.script import MEMORY_BYTES
from arena.agents.sandbox.child import tidy_reason
from arena.games.arrays import Array, Floats, Json
from arena.games.decisions import Answers, Decisions, Fault, TextTurn
from arena.games.native import Numbering
from arena.games.sampling import sample
from arena.games.spaces import Continuous, Discrete, FreeText

MOST_NOTES = 5


class AnswerSheet:
    """The answers to one batch, filled in row by row."""

    def __init__(
        self,
        decisions: Decisions,
        space: Discrete | Continuous,
        numberings: Sequence[Numbering | None],
        *,
        native: bool,
    ) -> None:
        """`numberings` are by seat. If `native`, the answers are written in them, not as ids."""
        self._numberings, self._native = numberings, native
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
        if isinstance(self._space, FreeText):
            if not isinstance(value, str):
                raise _unusable(answer, "its move as a string")
            self._speech[ticket] = value
            return
        numbering = self._numberings[self._decisions.seats[row]]
        if isinstance(self._space, Continuous):
            numbers = [value] if type(value) in (int, float) else value
            self._actions[row] = _numbers(numbers, self._space.size, answer)
        elif numbering and self._native:
            self._enter_native(row, numbering, answer)
        elif _is_compound(answer, self._space, numbering):
            remedy = (
                'Set VIEW = "native" in the file, or view=native, to return such actions.'
                if numbering
                else "Return its id, in which the last choice varies fastest."
            )
            raise AgentFault(
                Fault.UNPARSABLE,
                f"It returned {_found(answer)}, which looks like an action of several choices, "
                f"but a list is read as a weight for each action id. {remedy}",
            )
        elif isinstance(value, list) or "weights" in answer:
            self._enter_weights(row, value or _spread(answer, len(self._weights[row])), answer)
        else:
            self._actions[row] = self._move(row, value, answer)
        if isinstance(answer.get("say"), str):
            self._speech[ticket] = answer["say"]

    def _enter_native(self, row: int, numbering: Numbering, answer: Json) -> None:
        value, legal = answer.get("value"), self._decisions.legal[row]
        if "weights" in answer:
            try:
                given = {_hashable(action): weight for action, weight in answer["weights"]}
            except (TypeError, ValueError):
                raise _unusable(answer, "a weight for each action") from None
            if strange := [action for action in given if action not in numbering.ids]:
                raise AgentFault(
                    Fault.ILLEGAL, f"It weighed {strange[0]!r:.100}, which is no action."
                )
            self._enter_weights(row, [given.get(each, 0.0) for each in numbering.actions], answer)
            return
        if isinstance(value, list) and not numbering.compound:
            self._enter_weights(row, value, answer)
            return
        if numbering.compound:
            choices = _numbers(value, len(numbering.sizes), answer)
            if (choices % 1).any():
                raise _unusable(answer, "a whole number for each choice")
            value = tuple(map(int, choices))
        elif type(value) is not int:
            raise _unusable(answer, "an action, or a probability for each action")
        action = numbering.ids.get(value)
        if action is None or not legal[action]:
            listed = ", ".join(str(numbering.actions[n]) for n in np.flatnonzero(legal)[:100])
            raise AgentFault(Fault.ILLEGAL, f"It chose {value!r:.100}, not one of: {listed:.300}.")
        self._actions[row] = action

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


def _is_compound(answer: Json, space: Discrete, numbering: Numbering | None) -> bool:
    """Whether it may be meant as a MultiDiscrete action, even if it could be weights as well."""
    sizes = numbering.sizes if numbering and numbering.compound else space.choices
    if not sizes:
        return False
    if str(answer.get("unusable", "")).startswith(("[", "(")):
        return True
    value = answer.get("value")
    if not isinstance(value, list) or len(value) != len(sizes):
        return False
    return len(value) != space.count or all(type(n) is float and n.is_integer() for n in value)


def _hashable(action: Any) -> Any:
    return tuple(action) if isinstance(action, list) else action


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


def _found(answer: Json) -> str:
    found = answer.get("unusable") or reprlib.repr(answer.get("weights") or answer.get("value"))
    return tidy_reason(found)[:200]


def _unusable(answer: Json, expected: str) -> AgentFault:
    return AgentFault(Fault.UNPARSABLE, f"It returned {_found(answer)}, not {expected}.")
