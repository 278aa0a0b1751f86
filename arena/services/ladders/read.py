"""Published leaderboards."""

from datetime import datetime
from typing import NamedTuple

from arena.games.contract import Game
from arena.games.registry import held_out_games
from arena.leaderboards.boards import build_board
from arena.reports.leaderboard import Leaderboard
from arena.store.database import Transaction
from arena.store.tables import Ladder


class _Published(NamedTuple):
    """Shared between requests, since a large one is slow to parse: copy it to change it."""

    edition: tuple[int, datetime | None]
    board: Leaderboard
    encoded: bytes


_newest: dict[str, _Published] = {}


def get_leaderboard(db: Transaction, game: Game) -> Leaderboard:
    """With the boards of those held-out variants that have been played."""
    board = _published(db, game)
    variants = (_published(db, variant) for variant in held_out_games(game))
    held_out = [variant for variant in variants if variant.entries]
    return board.model_copy(update={"held_out": held_out}) if held_out else board


def to_json(board: Leaderboard) -> bytes:
    """A board as it was published is encoded only once."""
    known = (each.encoded for each in list(_newest.values()) if each.board is board)
    return next(known, None) or board.model_dump_json().encode()


def _published(db: Transaction, game: Game) -> Leaderboard:
    ladder = db.get(Ladder, game.key)
    if ladder is None or not ladder.revision:
        note = f"Nobody has played {game.name} here yet. Submit an agent to open its ladder."
        return build_board(game, {}, [], notes=[note])
    edition = (ladder.revision, ladder.published_at)
    cached = _newest.get(game.key)
    if cached is None or cached.edition != edition:
        board = Leaderboard.model_validate_json(ladder.board or "")
        board.game = game.name  # It gains its version once there is a newer one.
        cached = _newest[game.key] = _Published(edition, board, board.model_dump_json().encode())
    return cached.board
