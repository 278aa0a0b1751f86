"""The leaderboard of one tournament's games."""

from collections.abc import Iterable, Mapping, Sequence

from arena.games.contract import Game
from arena.leaderboards.boards import build_board
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.pairwise import RESAMPLES
from arena.matchmaking.fixtures import Played
from arena.reports.leaderboard import Leaderboard
from arena.reports.tournament import Pairing


def tournament_board(
    game: Game,
    entrants: Mapping[str, Entrant],
    results: Iterable[tuple[Pairing, Played]],
    *,
    final: bool,
    notes: Sequence[str],
) -> Leaderboard:
    """`results` has each decided pairing with its match."""
    # On scenarios the board is the standings, which a good start and a withdrawal must not top.
    counted = [
        played
        for pairing, played in results
        if played.tally.episodes and (game.head_to_head or pairing.score is not None)
    ]
    # By name, so that the order in which they were entered changes nothing.
    ordered = dict(sorted(entrants.items(), key=lambda pair: pair[1].name))
    return build_board(game, ordered, counted, resamples=RESAMPLES * final, notes=notes)
