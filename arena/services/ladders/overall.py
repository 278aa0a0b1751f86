"""The leaderboard across games."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

from arena.games.contract import Game
from arena.games.registry import held_out_games
from arena.leaderboards.kinds import rated
from arena.leaderboards.overall import overall_board
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.reports.leaderboard import Leaderboard
from arena.services.games import find_game, open_games
from arena.services.ladders.read import get_leaderboard
from arena.store.database import Transaction

# Fewer than elsewhere, since this board is worked out when it is asked for.
RESAMPLES = 40
MOST_RESAMPLED_AGENTS = 30


def get_overall(db: Transaction, names: Sequence[str]) -> tuple[list[Game], Leaderboard]:
    """Across the games named; by default, across those that the most agents have in common."""
    games = [find_game(db, name) for name in names] or _most_shared(db)
    games = list({game.key: game for game in games}.values())
    boards = [(game, get_leaderboard(db, game)) for game in games]
    small = any(len(board.entries) <= MOST_RESAMPLED_AGENTS for _, board in boards)
    return games, overall_board(boards, resamples=RESAMPLES * small)


def _most_shared(db: Transaction) -> list[Game]:
    """The set of two or more that fills the most cells of the table, submitted agents first."""
    games = open_games(db)
    held_out = {variant.key for game in games for variant in held_out_games(game)}
    played: dict[str, frozenset[int]] = {}
    for index, game in enumerate(games):
        if game.key not in held_out:
            fields = (set(rated(board)) for board in get_leaderboard(db, game).by_role())
            for agent in set.intersection(*fields):
                played[agent] = played.get(agent, frozenset()) | {index}

    def merit(shared: frozenset[int]) -> tuple[int, int, list[int]]:
        agents = [agent for agent, own in played.items() if shared <= own]
        submitted = [agent for agent in agents if not agent.startswith(HOUSE_PREFIX)]
        return len(submitted) * len(shared), (len(agents) - 1) * len(shared), sorted(shared)

    sets = [own for own in set(played.values()) if len(own) > 1]
    common = {first & second for first, second in combinations_with_replacement(sets, 2)}
    best = max((shared for shared in common if len(shared) > 1), key=merit, default=frozenset())
    return [games[index] for index in sorted(best)]
