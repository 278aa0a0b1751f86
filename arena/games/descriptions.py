"""Describes the games, for `arena games` and the server."""

from typing import Any

from pydantic import BaseModel

from arena.games.contract import Game, Kind, view_names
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


class Catalog(BaseModel):
    games: list[GameSummary]


def describe_game(game: Game) -> GameSummary:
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
    )


def catalog() -> Catalog:
    return Catalog(games=[describe_game(load_game(game_id)) for game_id in game_ids()])
