"""Chess games that pair up: one opening, played with either colour.

Their results are not independent. A lopsided opening gives each side one win, and an engine
that understands the opening may win both. Results play no part in finding them.
"""

import sqlite3
from dataclasses import replace

import numpy as np

from arena.ratings.elo import fit_elo
from arena.ratings.pairs import Ints, PairTotals
from arena.result_files.pgn import OPENING_PLIES, Opening

PAIRS_AT_ONCE = 10_000

# The column that partners share, which of its games meet, and the order of the pairs.
# A round of two games tells a pair even when the book is a single move deep. Otherwise each game
# meets the earliest free one. Nothing says where the book ends, so the longer agreement goes first.
_IN_TURN = "row_number() OVER (PARTITION BY {key}, white, black ORDER BY rowid)"
_STAGES = [
    ("round", "0", "one"),
    *(
        (key, _IN_TURN.format(key=key), "other")
        for key in ("long_start", "short_start", "position")
    ),
]
_MATCH = """
    CREATE TABLE found AS
        SELECT min(game) AS one, max(game) AS other
        FROM (SELECT rowid AS game, white, black, {key} AS shared, {turn} AS turn
              FROM single WHERE {key} IS NOT NULL)
        GROUP BY shared, min(white, black), max(white, black), turn
        HAVING count(*) = 2 AND min(white) < max(white);
    INSERT INTO pairs
        SELECT a.white, a.black, a.score, b.score
        FROM found JOIN single AS a ON a.rowid = one JOIN single AS b ON b.rowid = other
        ORDER BY {order};
    DELETE FROM single WHERE rowid IN (SELECT one FROM found UNION ALL SELECT other FROM found);
    DROP TABLE found;
"""


class Pairing:
    """A partner may come anywhere in the file, so the games wait in a temporary database."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript("""
            PRAGMA temp_store = FILE;
            PRAGMA journal_mode = OFF;
            CREATE TABLE single (white, black, score, round, long_start, short_start, position);
            CREATE TABLE pairs (white, black, score, partners_score);
        """)

    def add(self, white: int, black: int, score: float, opening: Opening) -> None:
        number, position, moves = opening
        keys = (
            number and (number, position or moves[:1]),
            moves and (position, moves),
            moves and (position, moves[: OPENING_PLIES // 2]),
            position,
        )
        if any(keys):
            values = [white, black, score, *(repr(key) if key else None for key in keys)]
            self._db.execute("INSERT INTO single VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def find_pairs(self) -> int:
        """How many there are."""
        for key, turn, order in _STAGES:
            self._db.executescript(_MATCH.format(key=key, turn=turn, order=order))
        return int(self._db.execute("SELECT count(*) FROM pairs").fetchone()[0])

    def with_paired_noise(self, totals: PairTotals, places: Ints) -> PairTotals:
        """The same totals, with squares that give cluster-robust intervals (Liang and Zeger 1986).

        Every game keeps its weight, so ratings do not move even if some games have no partner.
        Squaring a pair's summed residuals adds twice their product to the two squares.
        `places` gives each agent's place in the totals.
        """
        predicted, products = fit_elo(totals).expected_scores(), np.zeros_like(totals.score_squares)
        pairs = self._db.execute("SELECT * FROM pairs ORDER BY rowid")
        while batch := pairs.fetchmany(PAIRS_AT_ONCE):
            whites, blacks, one, other = np.array(batch).T
            sides = places[whites.astype(np.int64)], places[blacks.astype(np.int64)]
            expected = predicted[sides]
            np.add.at(products, sides, 2 * (one - expected) * (1 - other - expected))
        # Sums that are read around the pairing's own mean must not give a negative variance.
        least = totals.score_sum**2 / np.maximum(totals.blocks, 1)
        squares = np.maximum(totals.score_squares + products + products.T, least)
        return replace(totals, score_squares=squares)

    def close(self) -> None:
        self._db.close()
