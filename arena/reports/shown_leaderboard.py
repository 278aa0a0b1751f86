"""A leaderboard as Python callers get it. It imports little, since the client uses it too."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from arena.reports import leaderboard
from arena.reports.display import board_title, display_columns, metric_columns
from arena.reports.export_paths import check_export_paths, export_to_paths
from arena.reports.rows import entry_row
from arena.reports.showing import Section, Shown


class Leaderboard(Shown, leaderboard.Leaderboard):
    """The document that `arena tournament --json` prints, with `entries` best first."""

    other_roles: list["Leaderboard"] = Field([])  # type: ignore[assignment]
    held_out: list["Leaderboard"] = Field([])  # type: ignore[assignment]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each entry, including those of other roles and held-out variants."""
        return [
            {"game": board.game, "role": board.role, **entry_row(entry)}
            for board in self._boards()
            for entry in board.entries
        ]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table or a chart, as the suffix says: .csv, .json, .md, .tex, .svg or .png."""
        paths = [Path(path).expanduser()]
        check_export_paths(paths)
        export_to_paths(self, paths)

    def _boards(self) -> list[leaderboard.Leaderboard]:
        return [part for board in (self, *self.held_out) for part in board.by_role()]

    def _sections(self) -> Iterator[Section]:
        for board in self._boards():
            yield board_title(board)
            yield from (display_columns(board), metric_columns(board))
            yield from board.notes
