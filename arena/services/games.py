"""The games that this arena plays."""

import re
from contextlib import suppress

from sqlalchemy import select

from arena.agents.limits import current_limits
from arena.errors import ArenaError, BadInput, UnknownGame
from arena.games import files
from arena.games.contract import Game
from arena.games.descriptions import GameSummary, describe_game
from arena.games.names import parse_name
from arena.games.readiness import require_ready
from arena.games.registry import game_ids, held_out_games, is_adapted, load_game
from arena.services.access import Viewer
from arena.store.database import Transaction
from arena.store.tables import Ladder

NUMBER = re.compile(r"[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")


def find_game(db: Transaction, name: str) -> Game:
    """For anyone. Loading an adapted game can run code, so it must have been added before."""
    if not is_adapted(name):
        return load_game(name)
    key = _newest_ladder(db, name)
    if key is None and name.strip().startswith(files.PREFIX):
        raise UnknownGame(
            f"{name!r} has not been added to this arena. An administrator uploads its file on the "
            "page of games, or with arena add-game efg:FILE. It is then named by its content."
        )
    if key is None:
        raise UnknownGame(
            f"{name!r} has not been added to this arena. An administrator adds a game by "
            "entering an agent in it, or with POST /api/v1/games."
        )
    return load_game(key)


def _newest_ladder(db: Transaction, name: str) -> str | None:
    keys = db.scalars(select(Ladder.game).where((Ladder.game == name) | (Ladder.name == name)))
    return max(keys, key=lambda key: parse_name(key).version or 0, default=None)


def game_for(db: Transaction, name: str, viewer: Viewer) -> Game:
    """For a request that will play it. Members get the built-in games and those already added."""
    if name.strip().startswith(files.PREFIX):  # A path would be read on the server's own disk.
        return find_game(db, name)
    _require_modest_parameters(name)
    game = load_game(name) if viewer.admin else find_game(db, name)
    built_in = load_game(game.id) if game.id in game_ids() else game
    offered = [built_in.id, *(variant.name for variant in held_out_games(built_in))]
    if game.name not in offered and db.get(Ladder, game.key) is None:
        viewer.require_admin(f"add a game, such as {game.name}")
    return require_ready(game)


def _require_modest_parameters(name: str) -> None:
    """A library's game declares no bounds, and merely loading a huge one can fill the memory."""
    limits = current_limits()
    for parameter, value in parse_name(name).arguments.items():
        if any(float(number) > limits.max_game_parameter for number in NUMBER.findall(value)):
            raise BadInput(
                f"The parameter {parameter!r} is above this arena's limit, "
                f"{limits.cite('max_game_parameter')}. Choose a smaller value."
            )


def list_games(db: Transaction) -> list[GameSummary]:
    games = {game.key: game for game in map(load_game, game_ids())}
    games |= {game.key: game for game in open_games(db)}
    return [describe_game(games[key]) for key in sorted(games)]


def open_games(db: Transaction) -> list[Game]:
    """Those with a ladder, less any whose package has since been removed."""
    games = []
    for key in db.scalars(select(Ladder.game).order_by(Ladder.game)).all():
        try:
            games.append(load_game(key))
        except ArenaError:
            continue
    return games


def name_of_ladder(db: Transaction, key: str) -> str:
    """The name it opened under stops meaning its rules once a newer version takes that name."""
    if not is_adapted(key):
        with suppress(ArenaError):
            return load_game(key).name
    name = db.get_one(Ladder, key).name
    return name if _newest_ladder(db, name) == key else key
