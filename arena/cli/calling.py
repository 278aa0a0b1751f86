"""The single commands that call a server, and what they share with the groups that do."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AsJson, ExportPaths, GameName
from arena.cli.terminal import complain, print_json, progress_bar, say, show_leaderboard
from arena.errors import BadInput

if TYPE_CHECKING:
    from pydantic import BaseModel

    from arena.client import Client, Submission

# A person at a terminal would rather hear at once that nothing is listening.
RETRIES = 2

ServerUrl = Annotated[
    str | None,
    typer.Option(
        "--url",
        metavar="URL",
        help="By default ARENA_URL, or http://127.0.0.1:8000. The token is ARENA_TOKEN.",
    ),
]


def connect(url: str | None) -> "Client":
    from arena.client import Client

    return Client(url, retries=RETRIES)


def print_list(documents: "Iterable[BaseModel]") -> None:
    """As the API's lists are, with everything on one page."""
    items = [each.model_dump(mode="json") for each in documents]
    print(json.dumps({"items": items, "next": None}, indent=2))


def submit(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="A file, a folder, a quoted pattern, exec:PROGRAM, uci:ENGINE, llm:MODEL or "
            "remote:URL, then any ,option=value.",
        ),
    ],
    name: Annotated[
        str | None,
        typer.Option(
            help="A name that you have used before gets a new version. Several agents are named "
            "NAME/PART, by the part of their paths that differs."
        ),
    ] = None,
    versions: Annotated[
        bool, typer.Option("--versions", help="Enter them, in order, as versions of --name.")
    ] = False,
    description: Annotated[str, typer.Option(help="For its page.")] = "",
    also: Annotated[
        list[str] | None, typer.Option(metavar="GAME", help="Another game to enter it in.")
    ] = None,
    file: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A file or a folder that it needs.")
    ] = None,
    on_request: Annotated[
        bool,
        typer.Option("--on-request", help="Play only the matches and tournaments that name it."),
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait until it is admitted or rejected.")] = True,
    timeout: Annotated[float, typer.Option(min=0, help="The most seconds to wait.")] = 600,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Enter agents in a running arena."""
    from arena.agents.expansion import labelled
    from arena.local.agents import specs_of

    if versions and not name:
        raise BadInput("Versions share a name. Give it with --name.")
    with connect(url) as client, specs_of(agents) as specs:
        entries = []
        for spec in specs if versions else labelled(specs, name):
            entry = client.submit(
                [game, *(also or [])],
                spec,
                name=name if versions else None,
                description=description,
                files=file or [],
                on_request=on_request,
            )
            complain(f"Submitted as {client.page(entry)}")
            # One at a time, so that a missing option stops it before all are uploaded.
            if wait:
                with progress_bar("Waiting for admission"):
                    entry = client.wait(entry, timeout=timeout)
            entries.append(entry)
            if not as_json:
                _say_submitted(entry)
    if as_json and len(entries) == 1:
        print_json(entries[0])
    elif as_json:
        print_list(entries)


def _say_submitted(entry: "Submission") -> None:
    say(f"{entry.name}, version {entry.version}, is {entry.status} in {', '.join(entry.games)}.")
    for line in dict.fromkeys(each.read_as for each in entry.entries if each.read_as):
        say(line)
    for assumption in entry.assumptions:
        say(f"  - {assumption}")


def leaderboard(
    game: GameName, export: ExportPaths = None, url: ServerUrl = None, as_json: AsJson = False
) -> None:
    """Print a game's leaderboard from a running arena."""

    with connect(url) as client:
        board = client.leaderboard(game)
    show_leaderboard(board, as_json, export)


def add_game(game: GameName, url: ServerUrl = None, as_json: AsJson = False) -> None:
    """Open a ladder for a variant, a library's game, your own, or efg:FILE, in a running arena."""
    with connect(url) as client:
        name = client.add_game(game)
    if as_json:
        print(json.dumps({"name": name}))
    else:
        say(f"{name} is open for agents.")
