"""A Python file as an agent: sends it decisions, and holds each move to the deadline."""

from abc import abstractmethod

from pydantic import Field

from arena.agents.base import Agent, AgentFault, Mode, Profile, roles_with_view
from arena.agents.checkpoints.options import Device
from arena.agents.children.child import Deadline
from arena.agents.children.pool import AgentChildren, GivenUp
from arena.agents.children.wire import Message
from arena.agents.limits import MEGABYTE
from arena.agents.python.answers import AnswerSheet
from arena.errors import IncompatibleAgent
from arena.games.arrays import Floats, Json
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW

ROWS_PER_CALL = 256


class PythonOptions(Options):
    model: str | None = None
    view: str | None = None
    mode: Mode = "sample"
    deadline: float | None = Field(None, gt=0)
    slow: bool = False
    device: Device = "auto"


class ScriptAgent(Agent):
    """Whatever follows the `act` convention. `script` is its `Script.description`."""

    def __init__(self, script: Json, game: Game, options: PythonOptions) -> None:
        self._game = game
        self._mode = options.mode
        self._batched, self._remembers = bool(script.get("batched")), bool(script.get("remembers"))
        view = options.view or script.get("view", next(iter(game.views), None))
        if view is not None and view not in game.views:
            raise IncompatibleAgent(
                f"The agent asks for the view {view!r:.100}, but {game.name} has: "
                f"{', '.join(game.views)}. Set VIEW in the file, or view=."
            )
        assumed = f"It sees the {view} view. Set VIEW in the file, or view=, to choose another."
        self.profile = Profile(
            format="python",
            view=view,
            mode=options.mode,
            assumptions=[] if options.view or "view" in script else [assumed],
            details={"function": "act_batch" if self._batched else "act"},
            roles=roles_with_view(game, view),
            slow=options.slow,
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

    def _request(self, decisions: Decisions) -> Message:
        kept = decisions.memory.get("python", {})
        tickets = decisions.tickets.tolist() if self._remembers else []
        body: Json = {
            "do": "decide",
            "seats": decisions.seats.tolist(),
            "memories": [kept.get(ticket, "{}") for ticket in tickets],
        }
        arrays, view = {"legal": decisions.legal}, self.profile.view
        if view == TEXT_VIEW:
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
        self._children, self._deadline = children, deadline
        request = {
            "do": "import_script",
            "game": game.unversioned_name,
            "isolated": children.launch.isolated,
        }
        super().__init__(children.load(Message(request)).body, game, options)
        self.profile.details["deadline_seconds"] = deadline.seconds

    def _ask(self, decisions: Decisions) -> AnswerSheet:
        sheet = AnswerSheet(decisions, self._game.roles[decisions.seats[0]].actions)
        done = 0
        while done < len(decisions):
            end = min(done + ROWS_PER_CALL, len(decisions))
            step = end - done if self._batched else 1
            request: Message | None = self._request(decisions.select(slice(done, end)))
            try:
                with self._children.playing(decisions.memory) as child:
                    while done < end:
                        reply = child.ask(request, self._deadline, MEGABYTE * step)
                        answers, request = reply.body.get("answers"), None
                        if not isinstance(answers, list) or len(answers) != step:
                            raise child.reject("it does not answer what was asked")
                        for row, answer in enumerate(answers, done):
                            sheet.enter(row, answer)
                        self._children.answered(decisions.memory)
                        done += step
            except AgentFault as failure:
                end = len(decisions) if isinstance(failure, GivenUp) else done + step
                sheet.fail(range(done, end), failure)
                done = end
        return sheet

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()
