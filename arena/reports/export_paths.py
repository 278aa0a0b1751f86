"""Saves a leaderboard to files, each in the format that its suffix names."""

import re
from collections.abc import Sequence
from pathlib import Path

from arena.errors import BadInput
from arena.reports.exports import export_board, export_format
from arena.reports.leaderboard import Leaderboard


def check_export_paths(paths: Sequence[Path]) -> None:
    """Call this before the work, so that a slip in a path does not waste it."""
    for path in paths:
        export_format(path.suffix or path.name)
        if not path.parent.is_dir():
            raise BadInput(f"There is no folder {path.parent} for {path.name}. Create it first.")


def _parts(board: Leaderboard, path: Path) -> dict[Path, Leaderboard]:
    """JSON holds the boards of other roles and held-out variants; the rest need a file each."""
    others = [] if export_format(path.suffix) == "json" else [*board.other_roles, *board.held_out]
    labels = [re.sub(r"\W+", "_", part.role or str(part.game)).strip("_") for part in others]
    return {path: board} | {
        path.with_stem(f"{path.stem}-{label}"): part
        for label, part in zip(labels, others, strict=True)
    }


def export_to_paths(board: Leaderboard, paths: Sequence[Path]) -> None:
    """Each path's suffix chooses its format."""
    for path in paths:
        try:
            for target, part in _parts(board, path).items():
                target.write_bytes(export_board(part, path.suffix).content)
        except OSError as error:
            raise BadInput(
                f"Cannot write {path}: {error.strerror}. Choose another path."
            ) from error
