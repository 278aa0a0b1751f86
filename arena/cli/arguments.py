"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

AGENT_HELP = (
    "A house agent, a file, a folder, a quoted pattern, llm:MODEL or remote:URL, then any "
    ",option=value."
)


def _check_exports(paths: list[Path] | None) -> list[Path] | None:
    if paths:
        from arena.reports.leaderboard import check_export_paths

        check_export_paths(paths)
    return paths


def _check_paper_paths(paths: list[Path] | None) -> list[Path] | None:
    if paths:
        from arena.reports.saving import check_paths

        check_paths(paths)
    return paths


GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="Such as connect_four or 'kuhn_poker(players=3)'.")
]
AgentName = Annotated[str, typer.Argument(metavar="AGENT", help=AGENT_HELP)]
AgentNames = Annotated[list[str], typer.Argument(metavar="AGENT...", help=AGENT_HELP)]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=2**63 - 1, help="Repeats a run. By default a new one is drawn."),
]
PairingEpisodes = Annotated[
    int | None, typer.Option(min=1, help="Per pairing. By default 1000, or 20 with an LLM.")
]
ExportPaths = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        help="Also save as .csv, .json, .md, .tex, .svg or .png.",
        callback=_check_exports,
    ),
]
PaperPaths = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="PATH",
        help="Also save a table (.csv .json .md .tex) or a figure (.svg .png .pdf).",
        callback=_check_paper_paths,
    ),
]
Opponents = Annotated[
    list[str] | None,
    typer.Option(metavar="AGENT", help="Score against these, in place of the house scenarios."),
]
Partners = Annotated[
    list[str] | None,
    typer.Option(metavar="AGENT", help="Likewise with these; `self` is an agent's own copies."),
]
