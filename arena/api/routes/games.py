from fastapi import APIRouter, Response
from pydantic import BaseModel

from arena.api.context import CurrentSite, CurrentViewer
from arena.games.descriptions import GameSummary, describe_game
from arena.local.starter_kit.files import folder_name, kit_zip
from arena.local.starter_kit.kit import kit_files
from arena.services import games
from arena.services.agents.options import offered_packages
from arena.services.entries import open_ladder
from arena.services.paging import Page

router = APIRouter(tags=["games"])


class GameRequest(BaseModel):
    game: str


@router.get("/games")
def list_games(site: CurrentSite) -> Page[GameSummary]:
    """The built-in games, and those that were added."""
    with site.database.reading() as db:
        return Page(items=games.list_games(db))


@router.post("/games", status_code=202)
def add_game(body: GameRequest, site: CurrentSite, viewer: CurrentViewer) -> GameSummary:
    """Add a game, or a variant of one, and open its ladder."""
    viewer.require_admin("add a game")
    with site.database.writing() as db:
        game = games.game_for(db, body.game, viewer)
        open_ladder(db, game)
    return describe_game(game)


@router.get(
    "/games/{game:path}/starter-kit",
    response_class=Response,
    responses={200: {"content": {"application/zip": {}}}},
)
def get_starter_kit(game: str, site: CurrentSite) -> Response:
    """A zip of a working agent, a training script, and a check under this arena's limits."""
    with site.database.reading() as db:
        found = games.find_game(db, game)
    data = kit_zip(found.name, kit_files(found, packages=offered_packages(site)))
    headers = {"Content-Disposition": f'attachment; filename="{folder_name(found.name)}.zip"'}
    return Response(data, media_type="application/zip", headers=headers)


@router.get("/games/{game:path}")
def get_game(game: str, site: CurrentSite) -> GameSummary:
    with site.database.reading() as db:
        return describe_game(games.find_game(db, game))
