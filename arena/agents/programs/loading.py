"""Starts a program under the terms that a Python agent would have."""

from collections.abc import Callable
from pathlib import Path

from arena.agents.base import Agent
from arena.agents.programs.command import find_executable, split_words
from arena.agents.programs.json_lines import ExecAgent, ExecOptions
from arena.agents.programs.process import ProgramChild
from arena.agents.programs.uci import UciAgent, UciOptions, require_chess
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.launch import Launch
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.spec import AgentSpec
from arena.errors import UnreadableAgent
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.options import parse_options


def load_program(
    spec: AgentSpec,
    game: Game,
    found: Json,
    launch: Launch,
    log: Log,
    deadline: Callable[[float | None], Deadline],
) -> Agent:
    """`found` has its `folder`, and the `command` and `program` of `read_command`."""
    uci = (spec.options.get("program") or found["program"]) == "uci"
    options = parse_options(UciOptions if uci else ExecOptions, spec.options, subject=spec.name)
    first, *rest = found["command"]
    command = [find_executable(first, isolated=launch.isolated), *rest, *split_words(options.args)]
    children = AgentChildren(launch.becoming(command, Path(found["folder"])), log, ProgramChild)
    try:
        if isinstance(options, UciOptions):
            require_chess(game)
            return UciAgent(children, game, options, deadline(options.deadline))
        assert isinstance(options, ExecOptions)
        return ExecAgent(children, game, options, deadline(options.deadline))
    except BaseException as error:
        children.close()
        if isinstance(error, UnreadableAgent) and "could not be loaded" in str(error):
            printed = [line for line in log.text().splitlines() if line[:7] not in ("", "[arena]")]
            hint = (
                f"It last printed: {printed[-1][:300]}" if printed else "Does it flush its lines?"
            )
            raise UnreadableAgent(
                f"The program did not answer {'uci' if uci else 'hello'}. "
                f"{str(error).partition('. ')[2]} {hint}"
            ) from None
        raise
