"""A function of this process as an agent. It is called as a file's `act` is."""

from types import SimpleNamespace

from arena.agents.children.wire import Message
from arena.agents.python.agent import ROWS_PER_CALL, PythonOptions, ScriptAgent
from arena.agents.python.answers import AnswerSheet
from arena.agents.python.script import Script
from arena.agents.spec import AgentSpec
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Decisions
from arena.games.options import parse_options


class _RaisingScript(Script):
    def _crashed(self, error: BaseException) -> Json:
        """Its author is the caller, to whom one traceback is more use than a thousand faults."""
        raise error


class FunctionAgent(ScriptAgent):
    def __init__(self, spec: AgentSpec, game: Game) -> None:
        options = parse_options(PythonOptions, spec.options, subject=spec.name)
        entry = "act_batch" if getattr(spec.target, "__name__", "") == "act_batch" else "act"
        module = SimpleNamespace(**{entry: spec.target})
        self._script = _RaisingScript(spec.name, module, game.unversioned_name)
        super().__init__(self._script.description(), game, options)
        if self.profile.assumptions:
            view = self.profile.view
            self.profile.assumptions = [f"It sees the {view} view. Set view= to choose another."]

    def _ask(self, decisions: Decisions) -> AnswerSheet:
        sheet = AnswerSheet(decisions, self._game.roles[decisions.seats[0]].actions)
        for start in range(0, len(decisions), ROWS_PER_CALL):
            request = self._request(decisions.select(slice(start, start + ROWS_PER_CALL)))
            # Copies, since a function may write to what it is given.
            arrays = {name: array.copy() for name, array in request.arrays.items()}
            replies = self._script.decide(Message(request.body, arrays))
            answers = (answer for reply in replies for answer in reply.body["answers"])
            for row, answer in enumerate(answers, start):
                sheet.enter(row, answer)
        return sheet
