import json
from typing import Annotated

import typer

from arena.cli.arguments import AgentName, AsJson, GameName
from arena.cli.terminal import progress_bar, show
from arena.errors import BadInput, MissingOption


def check(
    game: GameName,
    agent: AgentName,
    after: Annotated[
        str, typer.Option(help="Action ids from the start, chance outcomes included: 3,3,4.")
    ] = "",
    trial: Annotated[bool, typer.Option(help="Play a short match against random.")] = True,
    as_json: AsJson = False,
) -> None:
    """Explain how an agent is read, show its probabilities at a position, and try it."""
    from arena.agents.spec import parse_spec
    from arena.local.check import check as check_agent

    try:
        moves = [int(move) for move in after.replace(",", " ").split()]
    except ValueError:
        raise BadInput(f"--after takes action ids, such as 3,3,4, but got {after!r}.") from None
    spec = parse_spec(agent)
    try:
        with progress_bar("Checking"):
            report = check_agent(game, spec, after=moves, trial=trial)
    except MissingOption as question:
        if as_json:
            asked = {name: getattr(question, name) for name in ("option", "choices", "readings")}
            print(json.dumps({"name": spec.name, "error": str(question), **asked}, indent=2))
        raise
    show(report, as_json)
