"""`exec:`, a program that answers each line of JSON with one. docs/programs.md specifies it."""

import json
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from arena.agents.base import AgentFault, Mode
from arena.agents.programs.process import lines
from arena.agents.python.agent import PythonOptions, ScriptAgent
from arena.agents.python.answers import AnswerSheet
from arena.agents.python.script import LONGEST_SPEECH
from arena.agents.remote.protocol import hello_request
from arena.agents.sandbox.child import Deadline, tidy_reason
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Json
from arena.games.contract import Game, view_names
from arena.games.decisions import Decisions, TextTurn
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, FreeText

PROTOCOL = 1
ADVICE = "Write one JSON object on each line and flush it, and print all else to standard error."


class ProgramOptions(Options):
    """Any others are the program's own."""

    model_config = ConfigDict(extra="allow")

    program: Literal["exec", "uci"] | None = None
    model: str | None = None
    args: str = ""
    deadline: float | None = Field(None, gt=0)
    time_bank: float | None = None
    slow: bool = False


class ExecOptions(ProgramOptions):
    view: str | None = None
    mode: Mode = "sample"


class ExecAgent(ScriptAgent):
    """What it remembers of an episode is kept on this side, so any process can take any move."""

    _view_setting = '"view" in its answer to hello, or view='

    def __init__(
        self, children: AgentChildren, game: Game, options: ExecOptions, deadline: Deadline
    ) -> None:
        self._children, self._deadline = children, deadline
        hello = {"type": "hello", **hello_request(game), "protocol": PROTOCOL}
        hello |= {"view": options.view, "options": options.model_extra}
        try:
            request = lines(_line(hello))
        except (TypeError, ValueError):
            raise BadInput("A program's options must be text, numbers, lists or dicts.") from None
        declared = _declaration(children.load(request))
        view = options.view or declared.get("view")
        if view is not None and view not in view_names(game):
            raise IncompatibleAgent(
                f"The program asks for the view {view!r:.100}, but {game.name} has: "
                f"{', '.join(view_names(game))}. Set {self._view_setting}."
            )
        script = {"view": view} if view else {}
        super().__init__(script, game, PythonOptions(mode=options.mode, slow=options.slow))
        self.profile.format = "program"
        self.profile.details = {"protocol": f"JSON lines {PROTOCOL}"}
        self.profile.details["deadline_seconds"] = deadline.seconds
        self.profile.assumptions = [a for a in self.profile.assumptions if "view=native" not in a]

    def _ask(self, decisions: Decisions) -> AnswerSheet:
        sheet = self._sheet(decisions)
        for row in range(len(decisions)):
            request = lines(self._question(decisions, row))
            try:
                with self._children.playing(decisions.memory) as child:
                    text = child.ask(request, self._deadline).body["lines"][-1]
                    if (reply := _parse(text)) is None:
                        # Its real answer may still come, and would be taken for the next one.
                        raise child.reject(f"{tidy_reason(text)!r:.100}. {ADVICE[:-1]}")
                    self._children.answered(decisions.memory)
                sheet.enter(row, _answer(reply, continuous=self._game.continuous))
            except AgentFault as failure:
                sheet.fail(range(row, row + 1), failure)
        return sheet

    def _question(self, decisions: Decisions, row: int) -> str:
        seen = decisions.observations[row]
        question = {
            "type": "act",
            "seat": int(decisions.seats[row]),
            "legal": np.flatnonzero(decisions.legal[row]).tolist(),
            "time_left": round(self._deadline.seconds_left(), 6),
        }
        if isinstance(space := self._game.roles[decisions.seats[row]].actions, FreeText):
            question["max_length"] = space.max_length
        if self.profile.view == TEXT_VIEW:
            assert isinstance(seen, TextTurn)
            question |= {"speech_limit": seen.speech_limit, "moves": dict(seen.moves)}
            question["observation"] = seen.situation
        elif view := self._game.roles[decisions.seats[row]].views.get(self.profile.view or ""):
            numbers = seen.astype(np.uint8) if view.binary or seen.dtype == bool else seen
            # JSON has no infinity.
            question["observation"] = np.nan_to_num(numbers).ravel().tolist()
        else:
            question["observation"] = str(seen)
        memory = decisions.memory.get("python", {}).get(int(decisions.tickets[row]), "null")
        return f'{_line(question)[:-1]},"memory":{memory}}}'

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()


def _line(fields: Json) -> str:
    return json.dumps(fields, separators=(",", ":"))


def _parse(text: str) -> Json | None:
    try:
        reply = json.loads(text)
        _line(reply)  # Too deep a memory fails here, not where it is kept.
    except (ValueError, RecursionError):
        return None
    return reply if isinstance(reply, dict) else None


def _declaration(reply: Message) -> Json:
    text = reply.body["lines"][-1]
    declared = _parse(text)
    if declared and isinstance(declared.get("error"), str):
        raise IncompatibleAgent(f"The program declines to play: {tidy_reason(declared['error'])}")
    if declared is None or declared.get("protocol") != PROTOCOL:
        raise UnreadableAgent(
            f'The program must answer hello with {{"protocol": {PROTOCOL}}}, but it wrote '
            f"{tidy_reason(text)!r:.100}. {ADVICE} For a chess engine, write uci:FILE."
        )
    return declared


def _answer(reply: Json, *, continuous: bool) -> Json:
    """In the form that a Python agent's child sends."""
    said = reply.get("say")
    answer: dict[str, Any] = {"say": said[:LONGEST_SPEECH]} if isinstance(said, str) else {}
    if "memory" in reply:
        answer["memory"] = _line(reply["memory"])
    action, weights = reply.get("action"), reply.get("probabilities")
    if action is not None and weights is None and (continuous or not isinstance(action, list)):
        return answer | {"value": action}
    if action is None and isinstance(weights, list) and not continuous:
        return answer | {"value": weights}
    return answer | {"unusable": _line(reply)[:200]}
