"""A function of this process as an agent. It is called as a file's `act` is."""

from arena.agents.python.agent import ROWS_PER_CALL, PythonOptions, ScriptAgent, script_setup
from arena.agents.python.answers import AnswerSheet
from arena.agents.python.opening import open_script
from arena.agents.sandbox.wire import Message
from arena.agents.spec import AgentSpec
from arena.games.contract import Game
from arena.games.decisions import Decisions
from arena.games.options import parse_options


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
