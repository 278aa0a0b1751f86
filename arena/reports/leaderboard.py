"""The leaderboard document."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, model_validator

from arena.errors import BadInput, NotFound
from arena.reports.chart import draw_chart
from arena.reports.document import Column, Document, Heading, Section, with_interval
from arena.reports.entries import (
    MEASURE_NAMES,
    Finite,
    LeaderboardEntry,
    RankedBy,
    entry_columns,
    measure_digits,
    metric_columns,
    rank_entries,
)
from arena.reports.exports import csv_table, latex_table, markdown_table


class Payoffs(Finite):
    """What the row gets against the column; the columns are `tasks` where those are given."""

    agents: list[str] = Field([])
    matrix: list[list[float | None]] = Field([])
    episodes: list[list[int]] | None = None
    """The episodes behind each cell. A pair that has not met has 0 here, and null in `matrix`."""
    filled: int = 0
    """How many pairs of one pool have not met."""
    tasks: list[str] | None = None


class Cycle(Finite):
    """Each agent beats the next by its margin, and the last beats the first."""

    agents: list[str]
    margins: list[float]
    significant: bool | None = None


class CycleReport(Finite):
    cyclicity: float
    """From 0, where one rating explains every pairing, to 1, where it explains none."""
    strongest: Cycle | None = None


class TaskEntry(Finite):
    name: str
    nash_weight: float
    difficulty: float


class Leaderboard(Document, Finite):
    """The document that `arena tournament --json` prints, with `entries` best first."""

    kind: str
    """`pairwise`, `chips`, `scenarios`, `overall`, `payoffs` or `tasks`."""
    game: str | None
    ranked_by: RankedBy
    notes: list[str] = Field([])
    entries: list[LeaderboardEntry] = Field([])
    payoffs: Payoffs = Payoffs()
    cycles: CycleReport | None = None
    tasks: list[TaskEntry] | None = None
    role: str | None = None
    """Set where the game's roles differ. The first role's board carries the others."""
    other_roles: list["Leaderboard"] = Field([])
    held_out: list["Leaderboard"] = Field([])
    """The boards of the game's held-out variants, which test generalisation."""

    @model_validator(mode="before")
    @classmethod
    def _name_the_kind(cls, board: Any) -> Any:
        """Release 0.1.0 stored, served and saved its boards without one."""
        if not isinstance(board, dict) or "kind" in board:
            return board
        kinds = {"elo": "pairwise", "nash": "chips", "mean_return": "scenarios"}
        if board.get("game") is None:
            counted = any(entry.get("episodes") for entry in board.get("entries", ()))
            kinds["nash"] = ("overall" if counted else "tasks") if board.get("tasks") else "payoffs"
        return board | {"kind": kinds.get(board.get("ranked_by", ""), "pairwise")}

    def by_role(self) -> list["Leaderboard"]:
        return [self, *self.other_roles]

    def for_agent(self, agent_id: str) -> "Leaderboard":
        """The board of the first role that this agent plays."""
        own = (b for b in self.by_role() if any(e.agent_id == agent_id for e in b.entries))
        return next(own, self)

    def for_role(self, role: str | None) -> "Leaderboard":
        for board in self.by_role():
            if role in (None, board.role):
                return board
        roles = name_some([board.role for board in self.by_role() if board.role])
        remedy = f"Choose from {roles}." if roles else "It has one board: leave the role out."
        raise NotFound(f"{self.game} has no role {role!r}. {remedy}")

    def reranked(self, measure: RankedBy | None = None) -> "Leaderboard":
        """The same board, ordered and ranked by one of its measures; by default, by its own."""
        measure = measure or self.ranked_by
        return self.model_copy(
            update={
                "ranked_by": measure,
                "entries": rank_entries(self.entries, measure),
                "other_roles": [board.reranked(measure) for board in self.other_roles],
                "held_out": [board.reranked(measure) for board in self.held_out],
            }
        )

    @property
    def title(self) -> str:
        """Empty for a board of no one game."""
        return " as ".join(filter(None, [self.game, self.role]))

    def columns(self) -> list[Column]:
        return entry_columns(self.entries, self.ranked_by)

    def sections(self) -> Iterator[Section]:
        for variant in (self, *self.held_out):
            for board in variant.by_role():
                yield Heading(board.title + ", held out" * (variant is not self))
                yield from (board.columns(), metric_columns(board.entries))
                yield from board.notes

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each entry, including those of other roles and held-out variants."""
        return [
            {"game": board.game, "role": board.role, **entry.to_record()}
            for variant in (self, *self.held_out)
            for board in variant.by_role()
            for entry in board.entries
        ]

    def export(self, suffix: str) -> bytes:
        """`suffix` is one of `EXPORT_FORMATS`, with or without its dot."""
        content = EXPORT_FORMATS[_export_format(suffix)].write(self)
        return content.encode() if isinstance(content, str) else content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table or a chart, as the suffix says: .csv, .json, .md, .tex, .svg or .png."""
        path = Path(path).expanduser()
        check_export_paths([path])
        files = {path: self}
        # JSON holds the boards of other roles and held-out variants; the rest need a file each.
        if _export_format(path.suffix) != "json":
            for part in (*self.other_roles, *self.held_out):
                label = re.sub(r"\W+", "_", part.role or str(part.game)).strip("_")
                files[path.with_stem(f"{path.stem}-{label}")] = part
        try:
            for target, part in files.items():
                target.write_bytes(part.export(path.suffix))
        except OSError as error:
            raise BadInput(
                f"Cannot write {path}: {error.strerror}. Choose another path."
            ) from error


def game_columns(overall: Leaderboard, games: Iterable[Leaderboard]) -> list[Column]:
    """Agents by games, with each one's rating and interval."""
    boards = [part for whole in games for part in whole.by_role()]
    names = list(dict.fromkeys(e.name for board in (overall, *boards) for e in board.entries))
    columns = [Column("Agent", names, numeric=False)]
    for board in boards:
        digits = measure_digits(board.entries, board.ranked_by)
        cells = {e.name: with_interval(*e.estimate(board.ranked_by), digits) for e in board.entries}
        heading = f"{board.title}: {MEASURE_NAMES[board.ranked_by]}"
        columns.append(Column(heading, [cells.get(name, "") for name in names]))
    return columns


class ExportFormat(NamedTuple):
    media_type: str
    write: Callable[[Leaderboard], str | bytes]


def _csv(board: Leaderboard) -> str:
    blank = LeaderboardEntry(name="").to_record()  # So that an empty board has a header too.
    return csv_table([entry.to_record() for entry in board.entries], blank)


EXPORT_FORMATS = {
    "csv": ExportFormat("text/csv; charset=utf-8", _csv),
    "json": ExportFormat("application/json", lambda b: b.model_dump_json() + "\n"),
    "md": ExportFormat(
        "text/markdown; charset=utf-8", lambda b: markdown_table(b.columns(), b.notes)
    ),
    "tex": ExportFormat("application/x-tex", lambda b: latex_table(b.columns(), b.notes)),
    "svg": ExportFormat(
        "image/svg+xml", lambda b: draw_chart(b.title, b.entries, b.ranked_by, "svg")
    ),
    "png": ExportFormat("image/png", lambda b: draw_chart(b.title, b.entries, b.ranked_by, "png")),
}


def _export_format(suffix: str) -> str:
    name = suffix.lower().removeprefix(".")
    name = {"markdown": "md", "latex": "tex"}.get(name, name)
    if name not in EXPORT_FORMATS:
        choices = ", ".join(f".{name}" for name in EXPORT_FORMATS)
        raise BadInput(f"A leaderboard cannot be exported as {suffix!r}. Use one of {choices}.")
    return name


def check_export_paths(paths: Sequence[Path]) -> None:
    """Call this before the work, so that a slip in a path does not waste it."""
    for path in paths:
        _export_format(path.suffix or path.name)
        if not path.parent.is_dir():
            raise BadInput(f"There is no folder {path.parent} for {path.name}. Create it first.")


def name_some(names: Sequence[str], limit: int = 5) -> str:
    """A list for a sentence: "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= limit else [*names[:limit], f"{len(names) - limit} more"]
    return " and ".join([", ".join(shown[:-1]), shown[-1]] if len(shown) > 1 else shown)


def unplayed_notes(entries: Iterable[LeaderboardEntry]) -> list[str]:
    names = [entry.name for entry in entries if "unplayed" in entry.flags]
    return [f"No rated games yet for {name_some(names)}."] if names else []
