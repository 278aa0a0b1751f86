"""`arena agents`: the agents that were submitted to a running arena."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.cli.arguments import AsJson
from arena.cli.calling import ServerUrl, connect, print_list
from arena.cli.terminal import complain, print_json, print_table, say
from arena.errors import BadInput

if TYPE_CHECKING:
    from arena.client import Submission

app = typer.Typer(help="List and manage a running arena's agents.", no_args_is_help=True)

Reference = Annotated[
    str, typer.Argument(metavar="AGENT", help="Its name, for the newest version; or its id.")
]
Options = Annotated[
    list[str] | None,
    typer.Argument(metavar="[OPTION=VALUE]...", help="Such as budget_calls=2000."),
]


@app.command("list")
def list_(
    game: Annotated[str | None, typer.Option(help="Only those entered in it.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this member's.")] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """List the submitted agents, newest first."""
    with connect(url) as client:
        entries = client.submissions(game=game, owner=owner)
    if as_json:
        print_list(entries)
    elif entries:
        rows = [
            [
                each.id,
                each.name,
                str(each.version),
                each.owner or "",
                _state(each),
                ", ".join(each.games),
            ]
            for each in entries
        ]
        print_table(["Id", "Name", "Version", "Owner", "Status", "Games"], rows, left=6)
    else:
        say("There are none. Try: arena submit connect_four ppo.zip")


@app.command()
def pause(agent: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Stop an agent from playing. It stays on the leaderboards."""
    _change(agent, url, as_json, status="paused")


@app.command()
def resume(
    agent: Reference, options: Options = None, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Let an agent play again, or have it checked again, with any options that it lacked."""
    _change(agent, url, as_json, status="active", options=_parsed(options))


@app.command()
def retire(agent: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Take an agent off the leaderboards. Its matches stay."""
    _change(agent, url, as_json, status="retired")


@app.command()
def choose(agent: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Put this version on the leaderboards, until a new one is admitted. Give an old one's id."""
    _change(agent, url, as_json, chosen=True)


@app.command()
def delete(agent: Reference, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Remove an agent's files, key and transcripts for good. Its results stay."""
    with connect(url) as client:
        entry = client.delete_agent(agent)
    if as_json:
        print_json(entry)
    else:
        say(f"{entry.name}, version {entry.version}, is deleted.")


@app.command()
def change(
    agent: Reference,
    options: Options = None,
    description: Annotated[str | None, typer.Option(help="For its page.")] = None,
    on_request: Annotated[
        bool | None,
        typer.Option("--on-request/--ladder", help="Only when named, or on the ladder too."),
    ] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent's description, when it plays, or an endpoint's key, address or budget."""
    changes = {"options": _parsed(options), "description": description, "on_request": on_request}
    _change(agent, url, as_json, **changes)


def _change(agent: str, url: str | None, as_json: bool, **changes: Any) -> None:
    with connect(url) as client:
        entry = client.change_agent(agent, **changes)
    for note in entry.notes or []:
        complain(note)
    if as_json:
        print_json(entry)
    else:
        say(f"{entry.name}, version {entry.version}, is {_state(entry)}.")


def _parsed(pairs: list[str] | None) -> dict[str, str]:
    """A faulty pair is not repeated, since it may be a key."""
    if any("=" not in pair for pair in pairs or []):
        raise BadInput("An option has no `=`. Write it like budget_calls=2000.")
    return dict(pair.partition("=")[::2] for pair in pairs or [])


def _state(entry: "Submission") -> str:
    if entry.deleted:
        return "deleted"
    return "active on request" if entry.status == "active" and entry.on_request else entry.status
