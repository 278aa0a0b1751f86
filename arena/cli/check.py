import json
from typing import Annotated, Any

import typer

from arena.cli.arguments import AgentNames, AsJson, GameName
from arena.cli.terminal import complain, progress_bar, say, show
from arena.errors import ArenaError, BadInput, MissingOption


def check(
    game: GameName,
    agents: AgentNames,
    after: Annotated[
        str, typer.Option(help="Action ids from the start, chance outcomes included: 3,3,4.")
    ] = "",
    trial: Annotated[bool, typer.Option(help="Play a short match against random.")] = True,
    confined: Annotated[
        bool, typer.Option("--confined", help="Run it as a server runs an upload.")
    ] = False,
    package: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="One that the server offers.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Explain how an agent is read, show its probabilities at a position, and try it."""
    from arena.local.arguments import seated
    from arena.local.check import check as check_agent

    try:
        moves = [int(move) for move in after.replace(",", " ").split()]
    except ValueError:
        raise BadInput(f"--after takes action ids, such as 3,3,4, but got {after!r}.") from None
    items, failures = list[dict[str, Any]](), list[ArenaError]()
    with seated(game, agents) as (rules, specs):
        for spec in specs:
            try:
                with progress_bar(f"Checking {len(items) + 1} of {len(specs)}"):
                    report = check_agent(
                        rules,
                        spec,
                        after=moves,
                        trial=trial,
                        confined=confined,
                        packages=package or [],
                    )
            except ArenaError as error:
                items.append({"name": spec.name, "error": str(error), **_question(error)})
                if len(specs) == 1:
                    if as_json and isinstance(error, MissingOption):
                        print(json.dumps(items[0], indent=2))
                    raise
                failures.append(error)
                complain(f"{spec.name}: {error}")
                continue
            items.append(report.model_dump(mode="json"))
            if len(specs) == 1 or not as_json:
                show(report, as_json)
            if len(items) < len(specs) and not as_json:
                say()
    if as_json and len(specs) > 1:
        print(json.dumps({"items": items}, indent=2))
    if failures:
        raise BadInput(f"{len(failures)} of the {len(specs)} agents failed, as said above.")


def _question(error: ArenaError) -> dict[str, Any]:
    asked = ("option", "choices", "readings") if isinstance(error, MissingOption) else ()
    return {name: getattr(error, name) for name in asked}
