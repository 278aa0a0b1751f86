"""The games and agents that a form offers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.services.access import Viewer
from arena.services.agents.read import available_agents
from arena.services.games import find_game, list_games
from arena.services.site import Site
from arena.store.database import Transaction
from arena.store.shapes import NameTag

DEFAULT_GAME = "connect_four"


@dataclass(frozen=True)
class Choices:
    games: list[Game]
    game: Game
    agents: list[NameTag]


def every_game(db: Transaction) -> list[Game]:
    return _by_title(load_game(summary.name) for summary in list_games(db))


def choices_for(
    site: Site, viewer: Viewer, name: str, suits: Callable[[Game], bool] = lambda game: True
) -> Choices:
    with site.database.reading() as db:
        game = find_game(db, name or DEFAULT_GAME)
        if not suits(game):
            raise BadInput(f"{game.title} cannot be played that way. Choose another game.")
        others = [each for each in every_game(db) if suits(each) and each.name != game.name]
        return Choices(_by_title([*others, game]), game, available_agents(db, game, viewer))


def _by_title(games: Iterable[Game]) -> list[Game]:
    return sorted(games, key=lambda game: (game.title.casefold(), game.name))
