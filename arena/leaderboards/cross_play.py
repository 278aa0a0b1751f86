"""What the entrants of a game with no Elo earn with each other, and what follows from that."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from arena.engine.tally import AgentTally
from arena.games.contract import Game, role_names
from arena.leaderboards.estimates import of_agent
from arena.matchmaking.fixtures import Played, is_pairing
from arena.matchmaking.sides import two_sides
from arena.ratings.pairs import Z95, Bools, Floats
from arena.ratings.two_sides import equilibrium, fit_rows
from arena.reports.entries import Estimate, LeaderboardEntry
from arena.reports.leaderboard import Leaderboard, name_some
from arena.reports.numbers import percent
from arena.reports.payoffs import Payoffs

Keyed = Mapping[str, LeaderboardEntry]


class _Cell(NamedTuple):
    side: int
    own: str
    other: str


class CrossPlay:
    """With two sides, each agent holds one. Otherwise one is alone among copies of the other."""

    def __init__(self, game: Game, results: Sequence[Played]) -> None:
        self.game, self.sides = game, two_sides(game)
        self._found: dict[_Cell, tuple[AgentTally, bool]] = {}
        for played in results:
            for cell, tally in self._cells_of(played) if played.tally.blocks else ():
                earlier, exact = self._found.get(cell, (AgentTally(), True))
                self._found[cell] = (earlier + tally, exact and played.exact)

    def add_to(self, boards: Sequence[tuple[Leaderboard, Keyed]]) -> None:
        """Each role's board, with its entries by key."""
        if self.sides is None:
            if len(role_names(self.game)) == 1:
                ((board, entries),) = boards
                board.payoffs = self._payoffs(0, entries, entries)
            return
        # A side of several roles has several boards, with the same agents on each.
        roles, by_side = self.sides.roles, dict[int, tuple[Leaderboard, Keyed]]()
        for board, entries in boards:
            held = set((board.role or "").split(" and ")) if len(boards) > 1 else roles[0]
            for side in (side for side in (0, 1) if held <= roles[side]):
                by_side.setdefault(side, (board, entries))
        if len(by_side) < 2:
            return
        (_, rows), (_, columns) = by_side[0], by_side[1]
        # Where both sides have one role, and so one board, it shows the first's.
        for side in (0,) if by_side[0][0] is by_side[1][0] else (0, 1):
            (board, own), (_, others) = by_side[side], by_side[1 - side]
            board.payoffs = self._payoffs(side, own, others)
            if not self.sides.alike:
                board.payoffs.opponents = [entry.name for entry in others.values()]
            _add_ratings(board.payoffs, [*own.values()])
        first, second = self._table(0, rows, columns), self._table(1, columns, rows).T
        parts = [f" as {by_side[side][0].role}" * bool(by_side[side][0].role) for side in (0, 1)]
        if note := _add_equilibrium(first, second, [*rows.values()], [*columns.values()], parts):
            for board in {id(board): board for board, _ in by_side.values()}.values():
                board.notes.append(note)

    def _cells_of(self, played: Played) -> Iterator[tuple[_Cell, AgentTally]]:
        fixture, tallies = played.fixture, played.tally.agents
        if self.sides is None:
            if len(fixture.agents) == 1 or is_pairing(fixture):
                both = len(fixture.agents) == self.game.seats == 2
                for own in range(1 + both):
                    yield _Cell(0, fixture.agents[own], fixture.agents[own - 1]), tallies[own]
            return
        holders = sorted(set(zip(self.sides.lineup, fixture.lineup, strict=True)))
        # One agent in every seat has one tally, which does not tell the sides apart.
        if len(holders) == 2 == len(fixture.agents):
            for (side, own), (_, other) in (holders, holders[::-1]):
                keys = fixture.agents[own], fixture.agents[other]
                if keys[0] != keys[1] or not self.sides.alike or not side:
                    yield _Cell(0 if self.sides.alike else side, *keys), tallies[own]

    def _estimate(self, side: int, own: str, other: str) -> Estimate | None:
        found = self._found.get(_Cell(0 if self.sides and self.sides.alike else side, own, other))
        return found and of_agent(self.game, found[0], exact=found[1])

    def _payoffs(self, side: int, rows: Keyed, columns: Keyed) -> Payoffs:
        cells = [[self._estimate(side, row, column) for column in columns] for row in rows]
        return Payoffs(
            agents=[entry.name for entry in rows.values()],
            matrix=[[cell and cell.value for cell in line] for line in cells],
            intervals=[[cell and cell.interval for cell in line] for line in cells],
        )

    def _table(self, side: int, rows: Keyed, columns: Keyed) -> Floats:
        matrix = self._payoffs(side, rows, columns).matrix
        return np.array(matrix, dtype=np.float64).reshape(len(rows), len(columns))


def _add_ratings(payoffs: Payoffs, entries: Sequence[LeaderboardEntry]) -> None:
    if not payoffs.played:
        return
    widths = [[np.ptp(ends or 0.0) for ends in line] for line in payoffs.intervals or ()]
    fit = fit_rows(np.array(payoffs.matrix, np.float64), np.square(np.array(widths) / (2 * Z95)))
    for entry, value, margin in zip(entries, fit.values, Z95 * fit.variances**0.5, strict=True):
        if not np.isnan(value):
            ends = (value - margin, value + margin)
            entry.measures["side_rating"] = Estimate(value=value, interval=ends)


def _add_equilibrium(
    first: Floats,
    second: Floats,
    rows: Sequence[LeaderboardEntry],
    columns: Sequence[LeaderboardEntry],
    parts: Sequence[str],
) -> str | None:
    """Gives the note that states it, with `parts` after the two mixtures."""
    down, across = _complete_part(~np.isnan(first + second))
    if not down.any() or not across.any():
        return None
    first, second = first[np.ix_(down, across)], second[np.ix_(down, across)]
    weights, mixtures = equilibrium(first, second), list[str]()
    sides = [*compress(rows, down)], [*compress(columns, across)]
    returns = first @ weights[1], weights[0] @ second
    for entries, own, earned in reversed([*zip(sides, weights, returns, strict=True)]):
        for entry, weight, value in zip(entries, own, earned, strict=True):
            entry.measures["equilibrium_weight"] = Estimate(value=weight)
            entry.measures["equilibrium_return"] = Estimate(value=value)
        used = [f"{e.name} ({percent(w)})" for e, w in zip(entries, own, strict=True) if w > 1e-3]
        mixtures.insert(0, name_some(used))
    among = "" if down.all() and across.all() else " among those that have all met"
    played = ", with ".join(map(str.__add__, mixtures, parts))
    return f"The two sides' Nash equilibrium{among} is {played}."


def _complete_part(played: Bools) -> tuple[Bools, Bools]:
    """The rows and columns that are left when the emptiest are dropped until no cell is empty."""
    rows, columns = played.any(axis=1), played.any(axis=0)
    assert isinstance(rows, np.ndarray)
    assert isinstance(columns, np.ndarray)
    while (missing := ~played & rows[:, None] & columns).any():
        by_row, by_column = missing.sum(axis=1) / columns.sum(), missing.sum(axis=0) / rows.sum()
        kept, shares = (rows, by_row) if by_row.max() >= by_column.max() else (columns, by_column)
        # The boards are best first, so of equals the lowest goes.
        kept[len(shares) - 1 - shares[::-1].argmax()] = False
    return rows, columns
