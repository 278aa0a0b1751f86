from fastapi import APIRouter, Response, UploadFile
from pydantic import BaseModel

from arena.api.context import CurrentSite, CurrentViewer
from arena.games.descriptions import GameSummary, describe_game
from arena.local.starter_kit.files import folder_name, kit_zip
from arena.local.starter_kit.kit import kit_files
from arena.services import game_files, games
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


@router.post("/game-files", status_code=202)
def add_game_file(file: UploadFile, site: CurrentSite, viewer: CurrentViewer) -> GameSummary:
    """Add the game of a Gambit .efg file, and open its ladder. It is named by its content."""
    return describe_game(game_files.add_game_file(site, file.file, file.filename, viewer))


@router.get(
    "/game-files/{game}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def get_game_file(game: str, site: CurrentSite) -> Response:
    """The file from which a game was added."""
    headers = {"Content-Disposition": 'attachment; filename="game.efg"'}
    content = game_files.get_game_file(site, game)
    return Response(content, media_type="application/octet-stream", headers=headers)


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
