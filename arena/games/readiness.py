"""Whether what a game needs is installed on this machine, and how to install it if not."""

from importlib.util import find_spec

from arena.errors import MissingExtra
from arena.extras import install_command
from arena.games.contract import Game
from arena.games.optional import Missing, NeedsInstalling


def missing(game: Game) -> Missing | None:
    """None if the game is ready. Nothing is remembered, so an installation is noticed."""
    return game.missing() if isinstance(game, NeedsInstalling) else None


def require_ready(game: Game) -> Game:
    if lack := missing(game):
        raise MissingExtra(lack.explain(game.id))
    return game


def missing_extra(extra: str, *modules: str) -> Missing | None:
    """For a game on an extra of Arena's. It looks for these top-level modules, and imports none."""
    absent = [module for module in modules if find_spec(module) is None]
    what = f"the package{'s' * (len(absent) > 1)} {' and '.join(absent)}"
    return Missing(what, install_command(extra), "Arena's folder") if absent else None
