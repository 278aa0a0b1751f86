"""Chess games that come in pairs: one opening, played with either colour.

The two results are not independent. A lopsided opening gives each side one win, and an engine
that understands the opening may win both. So intervals take the pair as the observation.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from arena.ratings.elo import fit_elo
from arena.ratings.pairs import Floats, Ints, PairTotals
from arena.result_files.pgn import OPENING_PLIES, Opening


def find_pairs(
    whites: Sequence[int], blacks: Sequence[int], openings: Sequence[Opening]
) -> list[tuple[int, int]]:
    """The positions of games that pair up. Results play no part in this."""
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
