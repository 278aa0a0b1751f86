from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import progress_bar, show


def site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An earlier site is replaced.")],
    title: Annotated[str, typer.Option(help="At the top of each page.")] = "Results",
    game: Annotated[
        list[str] | None, typer.Option("--game", metavar="GAME", help="Only these games.")
    ] = None,
    matches: Annotated[int, typer.Option(help="The newest, of each game and tournament.")] = 50,
    episodes: Annotated[
        int | None, typer.Option(help="Replays of each match. By default 4, or 100 with an LLM.")
    ] = None,
    private_prompts: Annotated[
        bool,
        typer.Option(
            "--private-prompts", help="Add the transcripts and system prompts that you may read."
        ),
    ] = False,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Write a static copy of a running arena, as a signed-out visitor sees it."""
    from arena.client.site import site

    with connect(url) as client, progress_bar("Copying matches") as bar:
        written = site(
            folder,
            client,
            title=title,
            games=game or [],
            matches=matches,
            episodes=episodes,
            private_prompts=private_prompts,
            progress=bar,
        )
    show(written, as_json)
