import json
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AgentName, AsJson, GameName
from arena.cli.result_table import print_result, print_warnings
from arena.cli.terminal import print_columns, print_json, progress_bar, say
from arena.errors import BadInput, MissingOption

if TYPE_CHECKING:
    from arena.local.check import Check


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
    from arena.games.registry import load_game
    from arena.local.check import check as check_agent
    from arena.local.readings import open_agent

    try:
        moves = [int(move) for move in after.replace(",", " ").split()]
    except ValueError:
        raise BadInput(f"--after takes action ids, such as 3,3,4, but got {after!r}.") from None
    rules, spec = load_game(game), parse_spec(agent)
    try:
        with progress_bar("Checking"), open_agent(spec, rules) as opened:
            report = check_agent(
                rules, opened.agent, spec.name, after=moves, trial=trial, readings=opened.readings
            )
    except MissingOption as question:
        if as_json:
            asked = {name: getattr(question, name) for name in ("option", "choices", "readings")}
            print(json.dumps({"name": spec.name, "error": str(question), **asked}, indent=2))
        raise
    if as_json:
        print_json(report)
    else:
        _print_check(report, rules.seat_name(report.seat))
    if report.trial:
        print_warnings(report.trial)


def _print_check(report: "Check", mover: str) -> None:
    from arena.local.result_display import check_answer, check_facts, reading_columns

    say(f"{report.name} in {report.game}")
    for name, value in check_facts(report).items():
        say(f"  {name}: {value}")
    if report.assumptions:
        say("\nAssumptions")
        for assumption in report.assumptions:
            say(f"  - {assumption}")
    if report.readings:
        say("\nReadings that were tried")
        print_columns(reading_columns(report))
    say(f"\n{report.position}\n\n{mover} is to move.")
    if isinstance(answer := check_answer(report), str):
        say(answer)
    else:
        print_columns(answer)
    if report.trial:
        say("\nTrial against random")
        print_result(report.trial)
