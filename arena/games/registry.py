"""Finds a game by name: in the catalog, in an installed package, or through an adapter.

Each module of `catalog` is one game, and is named after it.
"""

import difflib
import importlib
import logging
import pkgutil
import re
from collections.abc import Callable
from functools import cache, lru_cache
from importlib import metadata
from typing import Any, NamedTuple

from arena.errors import ArenaError, UnknownGame, UnsupportedGame
from arena.extras import import_extra
from arena.games import catalog, files
from arena.games.contract import Game
from arena.games.names import GameName, parse_name, write_arguments
from arena.games.optional import HasHeldOut
from arena.games.options import parse_options


class Adapter(NamedTuple):
    """How the games with one prefix are loaded. Nothing is imported until one is."""

    module: str
    """Under `arena.games.adapters`. Its `adapt` takes the `GameName` less the prefix."""
    placeholder: str = "ID"
    """What follows the prefix, for messages."""
    needs: str | None = None
    """The optional library that the module imports, which the extra named as the prefix brings."""


ADAPTERS = {
    "efg": Adapter("efg.game", "FILE"),
    "gymnasium": Adapter("gymnasium.loading"),
    "jaxmarl": Adapter("jaxmarl.loading"),
    "magent2": Adapter("magent2", "NAME", needs="magent2"),
    "momaland": Adapter("momaland", "NAME", needs="momaland"),
    "openspiel": Adapter("openspiel.loading", "NAME"),
    "pettingzoo": Adapter("pettingzoo.loading"),
    "pgx": Adapter("pgx.loading"),
    "rlgym": Adapter("rlgym.game"),
    "textarena": Adapter("textarena.loading"),
}
ENTRY_POINT_GROUP = "arena.games"

logger = logging.getLogger(__name__)


def game_ids() -> list[str]:
    """The named games. A package's game that does not load is left out, with a warning."""
    return sorted([*_catalog_ids(), *filter(_loads, _entry_points())])


def is_adapted(name: str) -> bool:
    """Whether loading this name would run a library's or a user's code. It imports nothing."""
    library, colon, _ = name.strip().partition(":")
    return bool(colon) and library in ADAPTERS


def load_game(name: str) -> Game:
    """Takes `kuhn_poker(players=3)`, `openspiel:oware` or any game's `name` or `key`.

    A name without a version means the newest.
    """
    if path := files.file_in(name):  # It is read each time, since it may have been edited.
        return load_file(files.read_file(path), str(path), files.keep)
    return load_named(name)


def load_file(content: bytes, subject: str, keep: Callable[[bytes], object]) -> Game:
    """`keep` stores it where `files.content_of` looks. A file that is no game is never kept."""
    from arena.games.adapters.efg.game import EfgGame

    game = EfgGame(content, subject)
    keep(content)
    return game


@lru_cache(maxsize=128)
def load_named(name: str) -> Game:
    parts = parse_name(name)
    if is_adapted(name):
        game = _adapt(parts)
    elif parts.id in _catalog_ids():
        game = _construct(importlib.import_module(f"{catalog.__name__}.{parts.id}").GAME, parts)
    else:
        game = _from_package(parts)
    if parts.version not in (None, game.version):
        raise _no_such_version(game, parts)
    return game


def held_out_games(game: Game) -> list[Game]:
    """The game with each of its held-out changes; none if it is such a variant itself."""
    if not isinstance(game, HasHeldOut):
        return []
    own = game.parameters.model_dump(mode="json", exclude_defaults=True)
    listed = (write_arguments({**own, **change}) for change in game.held_out)
    variants = [load_game(f"{game.id}-v{game.version}({arguments})") for arguments in listed]
    return [] if any(variant.key == game.key for variant in variants) else variants


def _adapt(name: GameName) -> Game:
    prefix, _, inner = name.id.partition(":")
    adapter = ADAPTERS[prefix]
    if adapter.needs:
        import_extra(adapter.needs, extra=prefix, subject=name.id)
    module = importlib.import_module(f"arena.games.adapters.{adapter.module}")
    game: Game = module.adapt(name._replace(id=inner.strip()))
    return game


def _catalog_ids() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(catalog.__path__)]


@cache
def _entry_points() -> dict[str, metadata.EntryPoint]:
    """A package cannot replace a game of the catalog, whose results are stored by its name."""
    taken = _catalog_ids()
    return {
        point.name: point
        for point in metadata.entry_points(group=ENTRY_POINT_GROUP)
        if point.name not in taken and re.fullmatch(r"\w+", point.name)
    }


def _loads(game_id: str) -> bool:
    try:
        load_game(game_id)
    except ArenaError as error:
        logger.warning("%s", error)
        return False
    return True


def _construct(newest: type[Game], name: GameName) -> Game:
    earlier = {rules.version: rules for rules in newest.earlier_versions}
    rules = newest if name.version is None else earlier.get(name.version, newest)
    game = rules(parse_options(rules.Parameters, name.arguments, subject=rules.id))
    if rules is not newest:
        game.name = game.key
    return game


def _no_such_version(newest: Game, name: GameName) -> UnknownGame:
    known = sorted([newest.version, *(rules.version for rules in newest.earlier_versions)])
    return UnknownGame(
        f"{newest.id} has no version {name.version} here, only {', '.join(map(str, known))}. "
        "Leave the version out to get the newest, or install the release that has it."
    )


def _from_package(name: GameName) -> Game:
    """An entry point names a `Game` subclass, or a function that makes a PettingZoo environment."""
    if name.id not in _entry_points():
        known = sorted([*_catalog_ids(), *_entry_points()])
        close = difflib.get_close_matches(name.id.lower(), known, n=1)
        hint = f"Did you mean {close[0]}? " if close else ""
        *others, last = (f"{prefix}:{each.placeholder}" for prefix, each in ADAPTERS.items())
        raise UnknownGame(
            f"There is no game {name.id!r}. {hint}The games are: {', '.join(known)}; "
            f"and those of the libraries, as {', '.join(others)} or {last}."
        )
    point = _entry_points()[name.id]
    try:
        target: Any = point.load()
        if not (isinstance(target, type) and issubclass(target, Game)):
            from arena.games.adapters.pettingzoo.loading import adapt_factory

            return adapt_factory(name.id, target, name.arguments)
        game = _construct(target, name)
    except ArenaError:
        raise
    except Exception as error:
        raise UnsupportedGame(
            f"The game {name.id} does not load from {point.value}: {error!r}. "
            "Repair or uninstall its package."
        ) from error
    if game.id != name.id:
        raise UnsupportedGame(
            f"The entry point {name.id} gives a game whose id is {game.id!r}. Name them alike."
        )
    return game
