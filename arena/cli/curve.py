from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AsJson, GameName, Opponents, PaperPaths, Partners, Seed
from arena.cli.calling import ServerUrl, connect
from arena.cli.terminal import complain, progress_bar, show
from arena.errors import BadInput

if TYPE_CHECKING:
    from arena.reports.curve import Curve


def curve(
    game: GameName,
    checkpoints: Annotated[
        list[str],
        typer.Argument(
            metavar="PATTERN...",
            help="A folder, a quoted pattern or files, then any ,option=value.",
        ),
    ],
    episodes: Annotated[
        int | None, typer.Option(min=1, help="For each checkpoint. By default 3000.")
    ] = None,
    anchor: Annotated[
        str | None, typer.Option(metavar="AGENT", help="It has 1000 Elo. By default random.")
    ] = None,
    opponents: Opponents = None,
    partners: Partners = None,
    seed: Seed = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Rate new files as they come, until Ctrl-C.")
    ] = False,
    idle: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="SECONDS", help="Stop watching after so long with no new file."
        ),
    ] = None,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where results are kept. By default ~/.cache/arena/curves."
        ),
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Play all, and keep nothing.")
    ] = False,
    export: PaperPaths = None,
    tensorboard: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Also write events there.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rate checkpoints against their training steps. Run again, it plays only the new ones."""
    from arena.local.curve import curve as rate_checkpoints

    if cache and no_cache:
        raise BadInput("Give either --cache or --no-cache.")

    def save(report: "Curve") -> None:
        for path in export or ():
            report.save(path)
        if tensorboard:
            report.save_tensorboard(tensorboard)

    def update(report: "Curve") -> None:
        save(report)
        complain(f"{len(report.points)} rated, up to {report.points[-1].name}. Watching for more.")

    with progress_bar("Playing") as progress:
        report = rate_checkpoints(
            game,
            *checkpoints,
            episodes=episodes,
            anchor=anchor,
            opponents=opponents,
            partners=partners,
            seed=seed,
            cache=cache or not no_cache,
            watch=update if watch else None,
            idle_seconds=idle,
            progress=progress,
        )
    show(report, as_json)
    save(report)


def curve_of_versions(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="Its name, or a version's id.")],
    game: Annotated[str | None, typer.Option(help="By default, its first.")] = None,
    play: Annotated[
        bool, typer.Option("--play", help="First play the matches that it lacks.")
    ] = False,
    export: PaperPaths = None,
    url: ServerUrl = None,
    as_json: AsJson = False,
) -> None:
    """Print the ratings of an agent's versions against their training steps."""
    with connect(url) as client, progress_bar("Playing"):
        report = client.curve(agent, game=game, play=play)
    show(report, as_json)
    for path in export or ():
        report.save(path)
