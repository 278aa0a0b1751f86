"""The leaderboard document."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import Field, model_validator

from arena.errors import BadInput, NotFound
from arena.reports.chart import draw_chart
from arena.reports.document import Column, Document, Heading, Section, with_interval
from arena.reports.entries import (
    INTERVAL_OF,
    MEASURE_NAMES,
    Finite,
    Gap,
    LeaderboardEntry,
    RankedBy,
    entry_columns,
    measure_digits,
    metric_columns,
    rank_entries,
)
from arena.reports.exports import csv_table, latex_table, markdown_table
from arena.reports.groups import Group, group_columns, verdicts
from arena.reports.pareto import Pareto
from arena.reports.payoffs import Payoffs

TableName = Literal["ranking", "cross_play", "groups", "pareto"]
MOST_PRINTED = 12
"""Columns of a cross-play table."""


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
    unlisted: list[LeaderboardEntry] = Field([], exclude=True)
    """Old versions and retired agents, from the same fit. They are never published."""
    payoffs: Payoffs = Payoffs()
    cycles: CycleReport | None = None
    tasks: list[TaskEntry] | None = None
    groups: list[Group] = Field([])
    gaps: list[Gap] = Field([], exclude_if=lambda gaps: not gaps)
    """In a game of one seat: between neighbours, over the deals that both have played."""
    pareto: Pareto | None = Field(None, exclude_if=lambda pareto: pareto is None)
    """In a game of several objectives."""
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
                "groups": self.groups if measure == self.ranked_by else [],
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
                yield board.pareto.columns() if board.pareto else []
                yield from (*board.gap_sections(), *board.cross_play_sections())
                yield from (*board.group_sections(), *board.notes)

    def gap_sections(self) -> list[Section]:
        if not self.gaps:
            return []
        digits = measure_digits(self.entries, "mean_return")
        leads = [with_interval(gap.lead.value, gap.lead.interval, digits) for gap in self.gaps]
        columns = [
            Column("Ahead", [gap.ahead for gap in self.gaps], numeric=False),
            Column("Behind", [gap.behind for gap in self.gaps], numeric=False),
            Column("Lead", leads),
        ]
        return [Heading("Neighbours on the same seeds, with 95% intervals"), columns]

    def tables(self) -> list[TableName]:
        """Those that are worth a file."""
        crossed = self.payoffs.intervals is not None and self.payoffs.played
        worth: dict[TableName, object] = {
            "ranking": 1,
            "cross_play": crossed,
            "groups": self.groups,
            "pareto": self.pareto,
        }
        return [name for name in worth if worth[name]]

    def cross_play_sections(self) -> list[Section]:
        if "cross_play" not in self.tables() or len(self.payoffs.to_records()) < 2:
            return []
        if len(self.payoffs.across) > MOST_PRINTED:
            return ["Its cross-play table is too wide to print. Export it."]
        caption = "The row's mean return with the column, with 95% intervals"
        return [Heading(caption), self.payoffs.columns()]

    def group_sections(self) -> list[Section]:
        return [group_columns(self.groups, MEASURE_NAMES[self.ranked_by]), *verdicts(self.groups)]

    def to_records(self) -> list[dict[str, Any]]:
        """A row for each entry, including those of other roles and held-out variants."""
        return [
            {"game": board.game, "role": board.role, **entry.to_record()}
            for variant in (self, *self.held_out)
            for board in variant.by_role()
            for entry in board.entries
        ]

    def export(self, suffix: str, table: TableName = "ranking") -> bytes:
        """`suffix` is one of `MEDIA_TYPES`, with or without its dot."""
        name = _export_format(suffix)
        if name == "json":
            fields = {"ranking": None, "cross_play": {"payoffs"}}.get(table, {table})
            return (self.model_dump_json(include=fields) + "\n").encode()
        shown = _TABLES[table](self)
        if name == "csv":
            return csv_table(shown.records, shown.first_fields).encode()
        if name in ("md", "tex"):
            write = markdown_table if name == "md" else latex_table
            return write(shown.columns, shown.notes).encode()
        return shown.draw("svg" if name == "svg" else "png")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a table or a chart, as the suffix says: .csv, .json, .md, .tex, .svg or .png.

        Other roles, held-out variants, cross-play, groups and a Pareto front go to files beside it.
        """
        path = Path(path).expanduser()
        check_export_paths([path])
        # JSON holds the other boards and tables; the rest need a file each.
        files: dict[Path, tuple[Leaderboard, TableName]] = {path: (self, "ranking")}
        if _export_format(path.suffix) != "json":
            for part in (*self.by_role(), *self.held_out):
                label = re.sub(r"\W+", "_", part.role or str(part.game)).strip("_")
                for table in part.tables():
                    words = [path.stem, label * (part is not self), table * (table != "ranking")]
                    files[path.with_stem("-".join(filter(None, words)))] = (part, table)
        try:
            for target, (part, table) in files.items():
                target.write_bytes(part.export(path.suffix, table))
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


class _Table(NamedTuple):
    records: list[dict[str, Any]]
    first_fields: Iterable[str]
    """So that an empty table has a header too."""
    columns: list[Column]
    notes: Sequence[str]
    draw: Callable[[Literal["svg", "png"]], bytes]


def _ranking(board: Leaderboard) -> _Table:
    records, blank = [e.to_record() for e in board.entries], LeaderboardEntry(name="").to_record()
    draw = partial(draw_chart, board.title, board.entries, board.ranked_by)
    return _Table(records, blank, board.columns(), board.notes, draw)


def _cross_play(board: Leaderboard) -> _Table:
    draw = partial(board.payoffs.draw, board.title)
    return _Table(board.payoffs.to_records(), ["agent"], board.payoffs.columns(), [], draw)


def _groups(board: Leaderboard) -> _Table:
    """Each is drawn as an agent would be."""
    groups, measure, field = board.groups, board.ranked_by, INTERVAL_OF.get(board.ranked_by, "")
    rows = [
        LeaderboardEntry(name=g.name).model_copy(
            update={measure: g.iqm.value, field: g.iqm.interval}
        )
        for g in groups
    ]
    draw = partial(draw_chart, f"{board.title}: interquartile means".lstrip(": "), rows, measure)
    columns = group_columns(groups, MEASURE_NAMES[measure])
    return _Table([g.to_record() for g in groups], ["group"], columns, verdicts(groups), draw)


def _pareto(board: Leaderboard) -> _Table:
    if not (front := board.pareto):
        raise NotFound("This board has no Pareto front. Only a game of several objectives has.")
    columns = front.columns(with_values=True)
    return _Table(front.to_records(), ["agent"], columns, [], partial(front.draw, board.title))


_TABLES = {"ranking": _ranking, "cross_play": _cross_play, "groups": _groups, "pareto": _pareto}
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "md": "text/markdown; charset=utf-8",
    "tex": "application/x-tex",
    "svg": "image/svg+xml",
    "png": "image/png",
}


def _export_format(suffix: str) -> str:
    name = suffix.lower().removeprefix(".")
    name = {"markdown": "md", "latex": "tex"}.get(name, name)
    if name not in MEDIA_TYPES:
        choices = ", ".join(f".{name}" for name in MEDIA_TYPES)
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
