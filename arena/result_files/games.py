"""A list of games, one to a row or counted by pairing, as totals for each pair of agents."""

import math
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.errors import BadInput
from arena.ratings.elo import fit_elo
from arena.ratings.pairs import Floats, Ints, PairTotals
from arena.reports.leaderboard import name_some
from arena.result_files.columns import Columns, find_columns, squeezed
from arena.result_files.labels import label_key, read_labels
from arena.result_files.numbers import NumberReader, is_missing
from arena.result_files.options import MOST_AGENTS, RateOptions
from arena.result_files.pgn import OPENING_PLIES, Opening
from arena.result_files.summaries import named_like_summary
from arena.result_files.table import Row, Table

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


def read_games(table: Table, options: RateOptions) -> Games:
    columns = find_columns(table, options)
    body, skipped, unfinished = _sort_rows(table, columns, options)
    tallies, reading = _tallies(table, columns, body, options)

    games, self_play = [], []
    for row, tally in zip(body, tallies, strict=True):
        first, second = (row.cell(column) for column in columns.names)
        if not any(tally):
            unfinished.append(row)
        elif not (first and second):
            raise table.error(row, "a result lacks an agent's name. Add it, or remove the row.")
        elif first.casefold() == second.casefold():
            self_play.append(row)
        else:
            games.append((first, second, tally, row))
    if not games:
        raise BadInput(
            f"{table.file_name} has no finished game between two different agents. "
            "Add a row for each game below the header."
        )

    spellings = Counter(name for game in games for name in game[:2])
    usual = {name.casefold(): name for name in sorted(spellings, key=lambda n: (spellings[n], n))}
    if len(usual) > MOST_AGENTS:
        raise BadInput(
            f"{table.file_name} names {len(usual):,} agents, and at most {MOST_AGENTS:,} can be "
            "rated together. Check that the columns hold names, or leave out the rarest agents."
        )
    number = {key: index for index, key in enumerate(usual)}
    firsts, seconds = ([number[str(game[side]).casefold()] for game in games] for side in (0, 1))
    wins, losses, draws = np.array([game[2] for game in games], dtype=np.float64).T
    points = wins + draws / 2
    totals = PairTotals.from_counts(len(usual), firsts, seconds, wins, losses, draws)

    notes = [
        *table.notes,
        *reading,
        *_left_out(table, skipped, "with a label to skip"),
        *_left_out(table, unfinished, "without a result"),
        *_left_out(table, self_play, "of self-play"),
    ]
    if table.openings:
        # By identity, since several games may share a line.
        opening = dict(zip(map(id, table.rows[1:]), table.openings, strict=True))
        if pairs := find_pairs(firsts, seconds, [opening[id(game[3])] for game in games]):
            totals = with_paired_noise(totals, np.array(firsts), np.array(seconds), points, pairs)
            notes.append(
                f"{2 * len(pairs):,} of the {len(games):,} games come in pairs, on one opening "
                "with the colours reversed. The intervals take each pair as one observation."
            )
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


def _left_out(table: Table, rows: list[Row], reason: str) -> list[str]:
    lines = name_some([str(line) for line in sorted(row.line for row in rows)])
    if len(rows) == 1:
        return [f"1 row {reason} was left out ({table.unit} {lines})."]
    return [f"{len(rows)} rows {reason} were left out ({table.unit}s {lines})."] if rows else []


def _sort_rows(
    table: Table, columns: Columns, options: RateOptions
) -> tuple[list[Row], list[Row], list[Row]]:
    """The rows to read, those to skip, and those that are no game, such as a line of totals."""
    rows, skip = _body(table, columns), set(map(label_key, options.skip_labels))
    if both := skip & set(map(label_key, options.draw_labels)):
        raise BadInput(f"{min(both)!r} is given with both --draw and --skip. Choose one.")
    first, second = columns.names
    agents = {row.cell(side) for row in rows if row.cell(second) for side in columns.names} - {""}
    body, skipped, other = [], [], []
    for row in rows:
        name = row.cell(first)
        if not row.cell(second) and name not in agents and (not name or named_like_summary(name)):
            other.append(row)
        elif skip and any(label_key(row.cell(c)) in skip for c in columns.results or columns.names):
            skipped.append(row)
        else:
            body.append(row)
    return body, skipped, other


def _body(table: Table, columns: Columns) -> list[Row]:
    header = columns.header
    # Files that were joined end to end repeat their header.
    body = [row for row in table.rows[table.rows.index(header) + 1 :] if row.cells != header.cells]
    for row in body:
        if len(row.cells) > len(header.cells):
            raise table.error(
                row,
                f"there are {len(row.cells)} cells under {len(header.cells)} headings. Give each "
                f"column a heading, and put quotes around any cell that holds {table.delimiter!r}.",
            )
    return body


def _tallies(
    table: Table, columns: Columns, body: list[Row], options: RateOptions
) -> tuple[list[Tally], list[str]]:
    """What each row counts, and notes on how it was read."""
    if options.win_labels and columns.winner is None:
        raise BadInput("--win-labels needs a column of results. Name it with --winner.")
    if columns.counts:
        headings = name_some([repr(columns.header.cell(column)) for column in columns.counts])
        note = f"The columns {headings} were read as counts of games."
        return read_tallies(table, columns, body, options), [note]
    if columns.winner is not None:
        scores, notes = read_labels(table, columns, columns.winner, body, options)
    else:
        scores, notes = _scores(table, columns, body, options), []
    tallies = [_TALLIES.get(score, _NO_GAME) for score in scores]
    if columns.games is None:
        return tallies, notes
    numbers = NumberReader.for_cells(table, (), options.decimal)
    repeated = zip(tallies, (_count(numbers, row, columns.games) for row in body), strict=True)
    note = f"Each row counts as often as its {columns.header.cell(columns.games)!r} says."
    return [(n * wins, n * lost, n * drawn) for (wins, lost, drawn), n in repeated], [*notes, note]


def _scores(table: Table, columns: Columns, body: list[Row], options: RateOptions) -> list[float]:
    """The first agent's score in each row: 1, 0.5 or 0, or NaN if there is no result."""
    if columns.scores is None:
        return [1.0 if all(map(row.cell, columns.names)) else math.nan for row in body]
    cells = (row.cell(column) for row in body for column in columns.scores)
    numbers = NumberReader.for_cells(table, cells, options.decimal)
    first, second = columns.scores
    leads = (numbers.read(row, first) - numbers.read(row, second) for row in body)
    return [lead if math.isnan(lead) else 0.5 if lead == 0 else float(lead > 0) for lead in leads]


def read_tallies(
    table: Table, columns: Columns, body: list[Row], options: RateOptions
) -> list[Tally]:
    """From columns of wins, losses and perhaps draws."""
    numbers = NumberReader.for_cells(table, (), options.decimal)
    tallies = []
    for row in body:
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
        tallies.append((wins, losses, draws))
    _refuse_mirrored(table, columns, body, tallies)
    return tallies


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


def _refuse_mirrored(table: Table, columns: Columns, body: list[Row], tallies: list[Tally]) -> None:
    """Counting the same games from both sides would narrow every interval."""
    rows = Counter(
        (row.cell(columns.names[0]).casefold(), row.cell(columns.names[1]).casefold(), *tally)
        for row, tally in zip(body, tallies, strict=True)
        if any(tally) and row.cell(columns.names[0]) != row.cell(columns.names[1])
    )
    if rows and all(
        rows[second, first, losses, wins, draws] == times
        for (first, second, wins, losses, draws), times in rows.items()
    ):
        raise table.error(
            columns.header,
            "every row has a mirror image, so the same games may be counted from both sides. "
            "Keep one row of each pairing; if they are different games, add the two rows up.",
        )


def find_pairs(
    whites: Sequence[int], blacks: Sequence[int], openings: Sequence[Opening]
) -> list[tuple[int, int]]:
    """The positions of chess games that pair up: one opening, played with either colour.

    Their results are not independent. A lopsided opening gives each side one win, and an engine
    that understands the opening may win both. Results play no part in finding them.
    """
    pairs: list[tuple[int, int]] = []
    single = dict.fromkeys(range(len(openings)))

    def match(keys: dict[int, Hashable]) -> None:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for game, key in keys.items():
            if earlier := waiting[key, blacks[game], whites[game]]:
                pairs.append((earlier.popleft(), game))
                del single[pairs[-1][0]], single[game]
            else:
                waiting[key, whites[game], blacks[game]].append(game)

    # A round of two games tells a pair even when the book is a single move deep.
    rounds = defaultdict(list)
    for game, opening in enumerate(openings):
        if opening.round:
            players = frozenset((whites[game], blacks[game]))
            rounds[opening.round, players, opening.position or opening.moves[:1]].append(game)
    match({game: key for key, games in rounds.items() if len(games) == 2 for game in games})
    # Nothing says where the book ends, so the longer agreement goes first.
    for plies in (OPENING_PLIES, OPENING_PLIES // 2):
        starts = {game: openings[game] for game in single if openings[game].moves}
        match({game: (each.position, each.moves[:plies]) for game, each in starts.items()})
    match({game: openings[game].position for game in single if openings[game].position})
    return pairs


def with_paired_noise(
    totals: PairTotals, whites: Ints, blacks: Ints, scores: Floats, pairs: list[tuple[int, int]]
) -> PairTotals:
    """The same totals, with squares that give cluster-robust intervals (Liang and Zeger 1986).

    Every game keeps its weight, so ratings do not move even if some games have no partner.
    Squaring a pair's summed residuals adds twice their product to the two squares.
    """
    one, other = np.array(pairs).T
    sides = whites[one], blacks[one]
    expected = fit_elo(totals).expected_scores()[sides]
    products = np.zeros_like(totals.score_squares)
    np.add.at(products, sides, 2 * (scores[one] - expected) * (1 - scores[other] - expected))
    # Sums that are read around the pairing's own mean must not give a negative variance.
    least = totals.score_sum**2 / np.maximum(totals.blocks, 1)
    squares = np.maximum(totals.score_squares + products + products.T, least)
    return replace(totals, score_squares=squares)
