"""A Python file or function as an agent: sends it decisions, and holds a file to its deadline."""

import itertools
import json
import math
import weakref
from abc import abstractmethod
from collections import deque
from dataclasses import asdict
from typing import Literal

from pydantic import ConfigDict, Field

from arena.agents.base import Agent, AgentFault, Mode, Profile, roles_with_view
from arena.agents.checkpoints.options import Device
from arena.agents.limits import MEGABYTE
from arena.agents.python.answers import AnswerSheet
from arena.agents.python.kaggle.submission import ACT_SECONDS, MOST_EPISODES, OVERAGE_SECONDS
from arena.agents.python.opening import open_script
from arena.agents.python.script import pack
from arena.agents.sandbox.child import Deadline, Displaced, tidy_reason
from arena.agents.sandbox.pool import AgentChildren, GivenUp
from arena.agents.sandbox.wire import Message
from arena.agents.spec import AgentSpec
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Floats, Json
from arena.games.contract import Game, unversioned_name, view_names
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.native import NATIVE_VIEW, NativeGame, Numbering
from arena.games.options import Options, parse_options
from arena.games.spaces import TEXT_VIEW

ROWS_PER_CALL = 256


class PythonOptions(Options):
    """Any others are the function's own."""

    model_config = ConfigDict(extra="allow")

    model: str | None = None
    view: str | None = None
    mode: Mode = "sample"
    deadline: float | None = Field(None, gt=0)
    time_bank: float | None = None
    slow: bool | None = None
    device: Device = "auto"
    convention: Literal["arena", "kaggle"] | None = None
    globals: Literal["episode", "shared"] | None = None


def script_setup(game: Game, options: PythonOptions) -> Json:
    """What the agent's side needs to know before the first decision."""
    return {
        "game": unversioned_name(game),
        "rules": game.rules,
        "numberings": [each and asdict(each) for each in _numberings(game)],
        "view": options.view,
        "convention": options.convention,
        "globals": options.globals or "episode",
        "deadline": None,
        "options": options.model_extra,
        "reserved": list(PythonOptions.model_fields),
    }


def _numberings(game: Game) -> list[Numbering | None]:
    native = game if isinstance(game, NativeGame) else None
    return [native.numbering(seat) if native else None for seat in range(game.seats)]


class _Shard(dict[int, int]):
    """Kept in a shard's memory, so it lasts as long. It numbers episodes, as tickets are secret."""

    def __init__(self, number: int) -> None:
        self.number = number


class ScriptAgent(Agent):
    """Whatever follows the `act` convention or Kaggle's. `script` is its `Script.description`."""

    _view_setting = "VIEW in the file, or view="
    _deadline = Deadline(math.inf, "")

    def __init__(self, script: Json, game: Game, options: PythonOptions) -> None:
        self._game, self._numberings = game, _numberings(game)
        self._mode = options.mode
        self._batched, self._remembers = bool(script.get("batched")), bool(script.get("remembers"))
        self._kaggle = "kaggle" in script
        self._ended_shards: deque[int] = deque(maxlen=MOST_EPISODES)
        self._shard_numbers = itertools.count()
        if (
            misplaced := (options.view and "view")
            if self._kaggle
            else options.globals and "globals"
        ):
            kind = "does not apply to" if self._kaggle else "applies only to"
            raise BadInput(f"The option {misplaced!r} {kind} a Kaggle submission. Leave it out.")
        view = options.view or script.get("view", next(iter(view_names(game)), None))
        views = [*view_names(game), *([NATIVE_VIEW] if isinstance(game, NativeGame) else [])]
        if view is not None and view not in views:
            raise IncompatibleAgent(
                f"The agent asks for the view {view!r:.100}, but {game.name} has: "
                f"{', '.join(views)}. Set {self._view_setting}."
            )
        function = "act_batch" if self._batched else "act"
        assumptions = []
        if self._kaggle:
            function = tidy_reason(script["kaggle"])[:100]
            if options.convention is None:
                assumptions.append(
                    f"It is a Kaggle ConnectX submission: `{function}` is given Kaggle's "
                    "observation and configuration. Set convention=arena if it takes legal actions."
                )
        elif not options.view and "view" not in script:
            ending = ", to" if "," in self._view_setting else " to"
            assumptions.append(
                f"It sees the {view} view. Set {self._view_setting}{ending} choose another."
            )
        shifted = any(each and (each.compound or any(each.starts)) for each in self._numberings)
        if shifted and view not in (NATIVE_VIEW, TEXT_VIEW):
            assumptions.append(
                "It returns action ids, counted from 0. Set view=native for the environment's own "
                "observations and actions."
            )
        self.profile = Profile(
            format="python",
            view=view,
            mode=options.mode,
            assumptions=assumptions,
            details={"function": function},
            roles=roles_with_view(game, None if view == NATIVE_VIEW else view),
            # Kaggle allows seconds for a move, and each open episode holds its own globals.
            slow=self._kaggle if options.slow is None else options.slow,
            queue="gpu" if options.device == "cuda" else "cpu",
        )

    def act(self, decisions: Decisions) -> Answers:
        sheet = self._ask(decisions)
        decisions.memory.setdefault("python", {}).update(sheet.memories)
        return sheet.answers(self._mode)

    def probabilities(self, decisions: Decisions) -> Floats | None:
        sheet = self._ask(decisions)
        if sheet.first_failure and sheet.first_failure.fault is not Fault.ILLEGAL:
            raise sheet.first_failure
        probabilities = sheet.probabilities(self._mode)
        # Otherwise the caller will ask for a move, and the turn must count only once.
        if probabilities is not None:
            decisions.memory.setdefault("python", {}).update(sheet.memories)
        return probabilities

    @abstractmethod
    def _ask(self, decisions: Decisions) -> AnswerSheet: ...

    def _sheet(self, decisions: Decisions) -> AnswerSheet:
        space = self._game.roles[decisions.seats[0]].actions
        native = self.profile.view == NATIVE_VIEW
        return AnswerSheet(decisions, space, self._numberings, native=native)

    def _shard(self, decisions: Decisions) -> _Shard:
        shard: _Shard | None = decisions.memory.get("shard")
        if shard is None:
            shard = decisions.memory["shard"] = _Shard(next(self._shard_numbers))
            weakref.finalize(shard, self._ended_shards.append, shard.number)
        return shard

    def _episodes(self, decisions: Decisions) -> Json:
        """Which episode each row is of, and which shards have lately ended."""
        shard = self._shard(decisions)
        numbers = [shard.setdefault(ticket, len(shard)) for ticket in decisions.tickets.tolist()]
        return {
            "shard": shard.number,
            "episodes": numbers,
            "ended": list(self._ended_shards.copy()),
        }

    def _request(self, decisions: Decisions) -> Message:
        kept = decisions.memory.get("python", {})
        tickets = decisions.tickets.tolist() if self._remembers else []
        body: Json = {
            "do": "decide",
            "seats": decisions.seats.tolist(),
            "time_left": self._deadline.seconds_left(),
            "memories": [kept.get(ticket, "{}") for ticket in tickets],
        }
        arrays, view = {"legal": decisions.legal}, self.profile.view
        if self._kaggle:
            body |= self._episodes(decisions)
        if view == NATIVE_VIEW:
            body["packed"] = [pack(each, arrays) for each in decisions.observations]
        elif view == TEXT_VIEW:
            turns = decisions.observations
            body["strings"] = [turn.situation for turn in turns]
            body["texts"] = [
                {"moves": list(turn.moves.items()), "speech_limit": turn.speech_limit}
                for turn in turns
            ]
        elif view in self._game.string_views:
            body["strings"] = decisions.observations.tolist()
        elif view is not None:
            arrays["observations"] = decisions.observations
        return Message(body, arrays)


class PythonAgent(ScriptAgent):
    """What it remembers of an episode is kept on this side, so any child can take any move."""

    def __init__(
        self, children: AgentChildren, game: Game, options: PythonOptions, deadline: Deadline
    ) -> None:
        self._children, self._deadline, launch = children, deadline, children.launch
        try:
            json.dumps(options.model_extra)
        except (TypeError, ValueError):
            raise BadInput(
                "A file runs in another process, so its options must be text, numbers, lists or "
                "dicts. To pass other objects, give the function itself."
            ) from None
        chosen = options.deadline or "move_seconds" in launch.limits.model_fields_set
        fixed = launch.isolated or deadline.banked or chosen
        request = script_setup(game, options) | {
            "do": "import_script",
            "isolated": launch.isolated,
            "deadline": deadline.seconds if fixed else None,
        }
        super().__init__(children.load(Message(request)).body, game, options)
        if self._kaggle and not fixed:
            self._deadline = Deadline(ACT_SECONDS + OVERAGE_SECONDS, "set by deadline=")
        self.profile.details["deadline_seconds"] = self._deadline.seconds

    def _ask(self, decisions: Decisions) -> AnswerSheet:
        sheet, done = self._sheet(decisions), 0
        # An episode's globals are in the child that played its last move.
        holder = self._shard(decisions) if self._kaggle else None
        while done < len(decisions):
            end = min(done + ROWS_PER_CALL, len(decisions))
            step = end - done if self._batched else 1
            request: Message | None = self._request(decisions.select(slice(done, end)))
            try:
                with self._children.playing(decisions.memory, holder) as child:
                    while done < end:
                        reply = child.ask(request, self._deadline, MEGABYTE * step)
                        answers, request = reply.body.get("answers"), None
                        if not isinstance(answers, list) or len(answers) != step:
                            raise child.reject("it does not answer what was asked")
                        for row, answer in enumerate(answers, done):
                            sheet.enter(row, answer)
                        self._children.answered(decisions.memory)
                        done += step
                        end = done if reply.body.get("last") else end
            except Displaced:
                continue
            except AgentFault as failure:
                end = len(decisions) if isinstance(failure, GivenUp) else done + step
                sheet.fail(range(done, end), failure)
                done = end
        return sheet

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()


class FunctionAgent(ScriptAgent):
    _view_setting = "view="

    def __init__(self, spec: AgentSpec, game: Game) -> None:
        options = parse_options(PythonOptions, spec.options, subject=spec.name)
        entry = "act_batch" if getattr(spec.target, "__name__", "") == "act_batch" else "act"
        self._script = open_script(spec.name, {entry: spec.target}, script_setup(game, options))
        super().__init__(self._script.description(), game, options)

    def _ask(self, decisions: Decisions) -> AnswerSheet:
        sheet = self._sheet(decisions)
        for start in range(0, len(decisions), ROWS_PER_CALL):
            request = self._request(decisions.select(slice(start, start + ROWS_PER_CALL)))
            # Copies, since a function may write to what it is given.
            arrays = {name: array.copy() for name, array in request.arrays.items()}
            replies = self._script.decide(Message(request.body, arrays))
            answers = (answer for reply in replies for answer in reply.body["answers"])
            for row, answer in enumerate(answers, start):
                sheet.enter(row, answer)
        return sheet
