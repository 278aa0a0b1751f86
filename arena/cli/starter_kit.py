from pathlib import Path
from typing import Annotated

import typer

from arena.cli.arguments import AsJson, GameName
from arena.cli.calling import connect
from arena.cli.terminal import print_json, say


def starter_kit(
    game: GameName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="By default, GAME_agent.")] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Take this arena's limits and packages."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a working agent, a script that trains it, and one that checks it as a server would."""
    from arena.local.starter_kit.kit import starter_kit as write

    if url:
        with connect(url) as client:
            kit = client.starter_kit(game, out)
    else:
        kit = write(game, out)
    if as_json:
        print_json(kit)
    else:
        say(f"Wrote {', '.join(kit.files)} to {kit.folder}. Start with README.md.")
