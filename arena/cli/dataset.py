from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import progress_bar, show


def dataset(
    out: Annotated[
        Path, typer.Option(help="NAME.jsonl for LLMs, NAME.parquet, or NAME-v0 for Minari.")
    ],
    source: Annotated[
        Path | None,
        typer.Argument(help="A folder of matches, or a saved .jsonl. By default, a running arena."),
    ] = None,
    game: Annotated[
        str | None, typer.Option("--game", metavar="GAME", help="Only this game.")
    ] = None,
    agent: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only these agents' moves.")
    ] = None,
    match: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only these matches.")
    ] = None,
    view: Annotated[
        str | None, typer.Option(help="Of the observations. By default, the game's first.")
    ] = None,
    role: Annotated[str | None, typer.Option(help="Only the seats of this role.")] = None,
    llm: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT", help="An LLM as it played, or its study's file, for its system prompt."
        ),
    ] = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Export episodes for training: LLMs' messages with returns, or observations and actions."""
    from arena.client.dataset import dataset
    from arena.errors import BadInput

    if source and url:
        raise BadInput("Episodes come from files or from an arena. Leave out SOURCE or --url.")
    with nullcontext(source) if source else connect(url) as origin, progress_bar("Exporting"):
        written = dataset(
            origin,
            out,
            game=game,
            agents=agent or [],
            matches=match or [],
            view=view,
            role=role,
            llms=llm or [],
        )
    show(written, as_json)
