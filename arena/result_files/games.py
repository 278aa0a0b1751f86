"""A list of games, one to a row or counted by pairing, as totals for each pair of agents."""

import hashlib
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from arena.errors import BadInput
from arena.ratings.pairs import PairTotals
from arena.reports.leaderboard import name_some
from arena.result_files.body import LeftOut, read_body
from arena.result_files.columns import Columns, find_columns, squeezed
from arena.result_files.labels import read_labels
from arena.result_files.numbers import NumberReader, is_missing
from arena.result_files.options import MOST_AGENTS, RateOptions
from arena.result_files.pairing import Pairing
from arena.result_files.table import Row, Spool, Table, using_disk

Tally = tuple[int, int, int]
"""The first agent's wins, its losses, and the draws."""
_TALLIES: dict[float, Tally] = {1.0: (1, 0, 0), 0.0: (0, 1, 0), 0.5: (0, 0, 1)}
_NO_GAME = (0, 0, 0)
MOST_GAMES = 10**12


@dataclass(frozen=True)
class Games:
    names: list[str]
    totals: PairTotals
    notes: list[str]


class _Counts:
    """Wins, losses and draws between agents, who are numbered as they come."""

    def __init__(self, file_name: str, pairing: Pairing) -> None:
        self._file_name, self._pairing = file_name, pairing
        self.spellings: Counter[str] = Counter()
        self.numbers: dict[str, int] = {}
        self.tallies = np.zeros((3, MOST_AGENTS, MOST_AGENTS))

    def add(self, row: Row, names: list[str], tally: Tally) -> None:
        first, second = (self._number(name, row.times) for name in names)
        for outcome, games in enumerate(tally):
            if games:
                self.tallies[outcome, first, second] += games * row.times
        if row.opening:
            self._pairing.add(first, second, tally[0] + tally[2] / 2, row.opening)

    def _number(self, name: str, times: int) -> int:
        self.spellings[name] += times
        number = self.numbers.setdefault(name.casefold(), len(self.numbers))
        if number == MOST_AGENTS:
            raise BadInput(
                f"{self._file_name} names more than the {MOST_AGENTS:,} agents that can be rated "
                "together. Check that the columns hold names, or leave out the rarest agents."
            )
        return number

    def totals(self, keys: Iterable[str]) -> tuple[PairTotals, list[str]]:
        """With the agents in this order; and a note on the games that come in pairs."""
        places = np.argsort([self.numbers[key] for key in keys])
        firsts, seconds = np.nonzero(self.tallies[:, : len(places), : len(places)].any(axis=0))
        outcomes = self.tallies[:, firsts, seconds]
        totals = PairTotals.from_counts(len(places), places[firsts], places[seconds], *outcomes)
        if not (pairs := self._pairing.find_pairs()):
            return totals, []
        return self._pairing.with_paired_noise(totals, places), [
            f"{2 * pairs:,} of the {outcomes.sum():,.0f} games come in pairs, on one opening "
            "with the colours reversed. The intervals take each pair as one observation."
        ]


def read_games(table: Table, options: RateOptions) -> Games:
    reasons = ("with a label to skip", "without a result", "of self-play")
    skipped, unfinished, self_play = left_out = list(map(LeftOut, reasons))
    columns, body = read_body(table, find_columns(table, options), options, skipped, unfinished)
    tally_of, reading = _tallies(table, columns, body, options)

    with using_disk(), closing(Pairing()) as pairing:
        counts = _Counts(table.file_name, pairing)
        for row in body:
            first, second = names = list(map(row.cell, columns.names))
            if not any(tally := tally_of(row)):
                unfinished.add(row)
            elif not (first and second):
                raise table.error(row, "a result lacks an agent's name. Add it, or remove the row.")
            elif first.casefold() == second.casefold():
                self_play.add(row)
            else:
                counts.add(row, names, tally)
        if not (spellings := counts.spellings):
            raise BadInput(
                f"{table.file_name} has no finished game between two different agents. "
                "Add a row for each game below the header."
            )
        usual = {n.casefold(): n for n in sorted(spellings, key=lambda n: (spellings[n], n))}
        totals, paired = counts.totals(usual)

    omissions = [note for rows in left_out for note in rows.notes(table.unit)]
    notes = [*table.notes, *reading, *omissions, *paired]
    if merged := sorted({usual[n.casefold()] for n in spellings if usual[n.casefold()] != n}):
        notes.append(f"Names that differ only in letter case were merged: {name_some(merged)}.")
    if alike := _lookalikes(usual.values()):
        notes.append(f"These names are nearly alike, and were rated apart: {name_some(alike)}.")
    return Games(list(usual.values()), totals, notes)


def _lookalikes(names: Iterable[str]) -> list[str]:
    """Probably slips, but not merged: gpt-4.1 is not gpt-41."""
    groups = defaultdict(list)
    for name in sorted(names):
        groups[squeezed(unicodedata.normalize("NFKC", name))].append(name)
    return [" and ".join(map(repr, group)) for key, group in groups.items() if key and group[1:]]


def _tallies(
    table: Table, columns: Columns, body: Spool, options: RateOptions
) -> tuple[Callable[[Row], Tally], list[str]]:
    """What gives the games that a row counts, and notes on how the rows are read."""
    if options.win_labels and columns.winner is None:
        raise BadInput("--win-labels needs a column of results. Name it with --winner.")
    numbers = NumberReader.for_cells(table, (), options.decimal)
    if columns.counts:
        headings = name_some([repr(columns.header.cell(column)) for column in columns.counts])
        counted = partial(_counted, numbers, columns)
        _refuse_mirrored(table, columns, body, counted)
        return counted, [f"The columns {headings} were read as counts of games."]
    if columns.winner is not None:
        score_of, notes = read_labels(table, columns, columns.winner, body, options)
    else:
        score_of, notes = _scores(table, columns, body, options), []

    def tally_of(row: Row) -> Tally:
        wins, losses, draws = _TALLIES.get(score_of(row), _NO_GAME)
        times = 1 if columns.games is None else _count(numbers, row, columns.games)
        return times * wins, times * losses, times * draws

    if columns.games is not None:
        notes.append(
            f"Each row counts as often as its {columns.header.cell(columns.games)!r} says."
        )
    return tally_of, notes


def _scores(
    table: Table, columns: Columns, body: Spool, options: RateOptions
) -> Callable[[Row], float]:
    """What gives the first agent's score in a row: 1, 0.5 or 0, or NaN if there is no result."""
    if columns.scores is None:
        return lambda row: 1.0 if all(map(row.cell, columns.names)) else math.nan
    first, second = columns.scores
    cells = (row.cell(column) for row in body for column in (first, second))
    numbers = NumberReader.for_cells(table, cells, options.decimal)

    def score_of(row: Row) -> float:
        lead = numbers.read(row, first) - numbers.read(row, second)
        return lead if math.isnan(lead) else 0.5 if lead == 0 else float(lead > 0)

    return score_of


def _counted(numbers: NumberReader, columns: Columns, row: Row) -> Tally:
    """From columns of wins, losses and perhaps draws."""
    table = numbers.table
    wins, losses, draws = [*(_count(numbers, row, c) for c in columns.counts), 0][:3]
    played = wins + losses + draws
    if played and any(is_missing(row.cell(column)) for column in columns.counts[:2]):
        raise table.error(row, "the wins or the losses are missing. Write 0 if there are none.")
    if columns.games is not None and _count(numbers, row, columns.games) not in (0, played):
        raise table.error(
            row,
            f"the wins, losses and draws add up to {played}, not to the "
            f"{row.cell(columns.games)} under {columns.header.cell(columns.games)!r}. "
            "Head the draws' column 'draws', or correct the row.",
        )
    return wins, losses, draws


def _count(numbers: NumberReader, row: Row, column: int) -> int:
    value = numbers.read(row, column)
    if math.isnan(value):
        return 0
    if not (0 <= value <= MOST_GAMES and value.is_integer()) or "%" in row.cell(column):
        raise numbers.table.error(
            row,
            f"{row.cell(column)!r} is not a count of games. Give a whole number from 0 to "
            f"{MOST_GAMES:,}; for a table of win rates, use --payoffs.",
        )
    return int(value)


def _refuse_mirrored(
    table: Table, columns: Columns, body: Spool, tally_of: Callable[[Row], Tally]
) -> None:
    """Counting the same games from both sides would narrow every interval.

    The rows are the same as their mirror images if the sums of their hashes are the same.
    """

    def digest(*values: object) -> int:
        return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=16).digest())

    plain = mirrored = 0
    for row in body:
        first, second = map(row.cell, columns.names)
        wins, losses, draws = tally = tally_of(row)
        if any(tally) and first != second:
            plain += row.times * digest(first.casefold(), second.casefold(), *tally)
            mirrored += row.times * digest(second.casefold(), first.casefold(), losses, wins, draws)
    if plain and plain == mirrored:
        raise table.error(
            columns.header,
            "every row has a mirror image, so the same games may be counted from both sides. "
            "Keep one row of each pairing; if they are different games, add the two rows up.",
        )
