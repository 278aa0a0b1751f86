"""What a form offers, and how it or a query string is read into the API's request model."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args, get_origin

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.datastructures import ImmutableMultiDict

from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.readiness import missing, require_ready
from arena.games.registry import load_game
from arena.services.access import Viewer
from arena.services.agents.read import available_agents
from arena.services.games import find_game, list_games
from arena.services.site import Site
from arena.store.database import Transaction
from arena.store.shapes import NameTag

DEFAULT_GAME = "connect_four"
Model = TypeVar("Model", bound=BaseModel)


if TYPE_CHECKING:
    Posted = Annotated[Model, "from the form"]
    Queried = Annotated[Model, "from the query string"]
else:

    class Posted:
        """A route's parameter of the type `Posted[Model]` is read from the form."""

        def __class_getitem__(cls, model: type[Model]) -> Any:
            async def read_form(request: Request) -> Model:
                return _parse(model, await request.form())

            return Annotated[model, Depends(read_form)]

    class Queried:
        """One of the type `Queried[Model]` is read from the query string."""

        def __class_getitem__(cls, model: type[Model]) -> Any:
            async def read_query(request: Request) -> Model:
                return _parse(model, request.query_params)

            return Annotated[model, Depends(read_query)]


def query_of(model: BaseModel) -> dict[str, Any]:
    """The parameters from which `Queried` would read this model again."""
    return model.model_dump(mode="json", exclude_defaults=True)


def _parse(model: type[Model], fields: ImmutableMultiDict[str, Any]) -> Model:
    """A field that was left empty counts as not given."""
    given = {}
    for name, field in model.model_fields.items():
        values = [value for value in fields.getlist(name) if value != ""]
        kinds = (field.annotation, *get_args(field.annotation))
        if values:
            given[name] = values if list in map(get_origin, kinds) else values[-1]
    try:
        return model.model_validate(given)
    except ValidationError as error:
        faults = [{**fault, "loc": ("form", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


@dataclass(frozen=True)
class Choices:
    games: list[Game]
    game: Game
    agents: list[NameTag]


def every_game(db: Transaction) -> list[Game]:
    return _by_title(load_game(summary.name) for summary in list_games(db))


def ready_games(db: Transaction) -> list[Game]:
    return [game for game in every_game(db) if not missing(game)]


def choices_for(
    site: Site, viewer: Viewer, name: str, suits: Callable[[Game], bool] = lambda game: True
) -> Choices:
    with site.database.reading() as db:
        game = require_ready(find_game(db, name or DEFAULT_GAME))
        if not suits(game):
            raise BadInput(f"{game.title} cannot be played that way. Choose another game.")
        others = [each for each in ready_games(db) if suits(each) and each.name != game.name]
        return Choices(_by_title([*others, game]), game, available_agents(db, game, viewer))


def _by_title(games: Iterable[Game]) -> list[Game]:
    return sorted(games, key=lambda game: (game.title.casefold(), game.name))
