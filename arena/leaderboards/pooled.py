"""One Bradley-Terry fit over several head-to-head games, as Kaggle's Game Arena ranks models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from arena.engine.tally import Tally
from arena.leaderboards.pairwise import competitive_board
from arena.matchmaking.fixtures import Played
from arena.ratings.pairs import PairRecord, PairTotals
from arena.reports.leaderboard import Leaderboard

METHOD = "One fit to the wins, draws and losses of all head-to-head games, each weighted equally."


def pooled_board(names: Mapping[str, str], games: Sequence[Sequence[Played]]) -> Leaderboard | None:
    """`names` is by key. None if no pair has met."""
    met: dict[tuple[str, ...], list[Played]] = defaultdict(list)
    for played in (each for results in games for each in results):
        met[played.fixture.agents].append(played)
    keys, records = sorted({key for pair in met for key in pair}), []
    for pair, results in met.items():
        # A game that a pair played more often counts for no more than the others.
        blocks = min(each.tally.blocks for each in results)
        for _, tally, exact in results:
            mean, mean_square = _block_scores(tally)
            episodes = blocks * tally.episodes // tally.blocks
            sums = (blocks, episodes, blocks * mean, blocks * mean_square)
            records.append(PairRecord(keys.index(pair[0]), keys.index(pair[1]), *sums, exact))
    if not records:
        return None
    totals = PairTotals.from_records(len(keys), records)
    return competitive_board(None, [names[key] for key in keys], totals, notes=[METHOD])


def _block_scores(tally: Tally) -> tuple[float, float]:
    """Their mean and mean square. Unless blocks are pairs, the latter is the most it can be."""
    if sum(tally.pentanomial) == tally.blocks:
        shares, scores = np.divide(tally.pentanomial, tally.blocks), np.linspace(0, 1, 5)
        return float(shares @ scores), float(shares @ scores**2)
    own = tally.agents[0]
    mean = (own.wins + own.draws / 2) / own.seats_held
    return mean, mean
