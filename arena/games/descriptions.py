"""Describes the games, for `arena games` and the server."""

from typing import Any

from pydantic import BaseModel

from arena.games.contract import Game, Kind, view_names
from arena.games.optional import Missing
from arena.games.readiness import missing
from arena.games.registry import game_ids, load_game


class GameSummary(BaseModel):
    id: str
    version: int
    name: str
    """The id with any parameters that differ from the defaults."""
    title: str
    kind: Kind
    seats: int
    views: list[str]
    shapes: dict[str, list[int]]
    house_agents: list[str]
    parameters: dict[str, Any]
    ready: bool = True
    """Whether all that it needs is installed."""
    missing: Missing | None = None


class Catalog(BaseModel):
    """The games that have a name of their own."""

    games: list[GameSummary]


def describe_game(game: Game) -> GameSummary:
    lack = missing(game)
    return GameSummary(
        id=game.id,
        version=game.version,
        name=game.name,
        title=game.title,
        kind=game.kind,
        seats=game.seats,
        views=view_names(game),
        shapes={name: list(view.shape) for name, view in game.roles[0].views.items()},
        house_agents=list(game.house_agents()),
        parameters=game.parameters.model_dump(mode="json"),
        ready=lack is None,
        missing=lack,
    )


def list_games() -> Catalog:
    """List the games, with their views and house agents, and what any of them needs installed."""
    return Catalog(games=[describe_game(load_game(game_id)) for game_id in game_ids()])
