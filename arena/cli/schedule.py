"""`arena schedule`: a running arena's tournaments that start by the clock."""

from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AsJson, GameName, Seed
from arena.cli.calling import ServerUrl, connect, print_list
from arena.cli.terminal import complain, print_json, print_table, say
from arena.errors import BadInput, NotFound
from arena.matchmaking.formats import FormatName

if TYPE_CHECKING:
    from arena.client import Client, Schedule

app = typer.Typer(help="Hold a running arena's tournaments by the clock.", no_args_is_help=True)

WHEN = "Such as 'daily 03:00', 'Monday 18:30', '2027-03-01 18:00' for once, or '0 3 * * *'."
Reference = Annotated[str, typer.Argument(metavar="SCHEDULE", help="Its name or its id.")]


@app.command()
def add(
    game: GameName,
    cron: Annotated[str, typer.Option("--when", "--cron", help=WHEN)],
    agents: Annotated[
        list[str] | None,
        typer.Argument(metavar="[AGENT]...", help="Names or ids. By default the whole ladder."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="By default, the game's.")] = None,
    timezone: Annotated[str, typer.Option(help="Such as Europe/Paris.")] = "UTC",
    format: Annotated[FormatName, typer.Option(help="Who plays whom.")] = "round_robin",
    episodes: Annotated[int, typer.Option(min=1, help="Per pairing.")] = 100,
    seed: Seed = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Schedule a tournament."""
    with connect(url) as client:
        schedule = client.add_schedule(
            game,
            *(agents or []),
            name=name or game,
            cron=cron,
            timezone=timezone,
            format=format,
            episodes=episodes,
            seed=seed,
        )
    _show(schedule, as_json)


@app.command("list")
def list_(url: ServerUrl = None, as_json: AsJson = False) -> None:
    """List the schedules, with their next runs."""
    with connect(url) as client:
        schedules = client.schedules()
    if as_json:
        print_list(schedules)
    elif schedules:
        _print_schedules(schedules)
    else:
        say("Nothing is scheduled. Try: arena schedule add connect_four --when 'daily 03:00'")


@app.command()
def change(
    schedule: Reference,
    agents: Annotated[
        list[str] | None, typer.Argument(metavar="[AGENT]...", help="New entrants: names or ids.")
    ] = None,
    cron: Annotated[str | None, typer.Option("--when", "--cron", help=WHEN)] = None,
    name: Annotated[str | None, typer.Option(help="A new name.")] = None,
    timezone: Annotated[str | None, typer.Option(help="Such as Europe/Paris.")] = None,
    format: Annotated[FormatName | None, typer.Option(help="Who plays whom.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, help="Per pairing.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Change a schedule. What is not given stays."""
    given = {
        "agents": agents or None,
        "cron": cron,
        "name": name,
        "timezone": timezone,
        "format": format,
        "episodes": episodes,
    }
    changes = {field: value for field, value in given.items() if value is not None}
    with connect(url) as client:
        _show(client.change_schedule(_find(client, schedule), **changes), as_json)


@app.command()
def pause(schedule: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Pause a schedule. The times that pass meanwhile start nothing."""
    with connect(url) as client:
        _show(client.change_schedule(_find(client, schedule), paused=True), as_json)


@app.command()
def resume(schedule: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Resume a paused schedule."""
    with connect(url) as client:
        _show(client.change_schedule(_find(client, schedule), paused=False), as_json)


@app.command()
def delete(schedule: Reference, url: ServerUrl = None) -> None:
    """Delete a schedule. Its tournaments stay."""
    with connect(url) as client:
        client.delete_schedule(found := _find(client, schedule))
    say(f"Deleted the schedule {found.name}.")


def _find(client: "Client", reference: str) -> "Schedule":
    found = [each for each in client.schedules() if reference in (each.id, each.name)]
    if not found:
        raise NotFound(f"There is no schedule {reference!r}. See `arena schedule list`.")
    if len(found) > 1:
        ids = ", ".join(each.id for each in found)
        raise BadInput(f"Several schedules are named {reference!r}. Give one's id: {ids}.")
    return found[0]


def _show(schedule: "Schedule", as_json: bool) -> None:
    if as_json:
        print_json(schedule)
    else:
        _print_schedules([schedule])


def _print_schedules(schedules: "list[Schedule]") -> None:
    rows = [
        [each.id, each.name, each.game, each.format, each.when, _next_run(each)]
        for each in schedules
    ]
    print_table(["Id", "Name", "Game", "Format", "When", "Next"], rows, left=6)
    for each in schedules:
        if each.reason:
            complain(f"{each.name}: {each.reason}")


def _next_run(schedule: "Schedule") -> str:
    if schedule.next_runs:
        return f"{schedule.next_runs[0]:%Y-%m-%d %H:%M %Z}"
    return "paused" if schedule.paused else "never"
