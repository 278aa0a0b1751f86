"""One Bradley-Terry fit over several head-to-head games, as Kaggle's Game Arena ranks models."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from arena.games.contract import Game
from arena.leaderboards.pairwise import competitive_board
from arena.matchmaking.fixtures import Played, pair_totals
from arena.ratings.pairs import PairRecord, PairTotals
from arena.reports.leaderboard import Leaderboard

METHOD = "One fit to the scores, from 0 to 1, of all head-to-head games, each weighted equally."


def pooled_board(
    names: Mapping[str, str], results: Sequence[tuple[Game, Played]]
) -> Leaderboard | None:
    """`names` is by key. None if no pair has met. In a game for chips, a score is of the chips."""
    met: dict[tuple[str, ...], list[PairTotals]] = defaultdict(list)
    for game, played in results:
        met[played.fixture.agents].append(pair_totals(game, played.fixture.agents, [played]))
    keys, records = sorted({key for pair in met for key in pair}), []
    for (first, second), games in met.items():
        # A game that a pair played more often counts for no more than the others.
        blocks = min(int(each.blocks[0, 1]) for each in games)
        for each in games:
            sums = (each.episodes, each.score_sum, each.score_squares)
            episodes, *scores = (float(s[0, 1] * blocks / each.blocks[0, 1]) for s in sums)
            pair = (keys.index(first), keys.index(second), blocks, round(episodes))
            records.append(PairRecord(*pair, scores[0], scores[1], bool(each.exact[0, 1])))
    if not records:
        return None
    totals = PairTotals.from_records(len(keys), records)
    return competitive_board(None, [names[key] for key in keys], totals, notes=[METHOD])
