"""The games, each with what it takes to build an agent for it."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response, UploadFile

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.boards import LEADERS, lay_out
from arena.api.pages.filters import url
from arena.api.pages.forms import every_game
from arena.api.pages.rendering import redirect, render
from arena.games.files import digest_in
from arena.local.starter_kit.files import folder_name
from arena.services.agents.options import offered_packages
from arena.services.entries import open_ladder
from arena.services.game_files import add_game_file
from arena.services.games import find_game, game_for, open_games
from arena.services.ladders.read import get_leaderboard
from arena.services.matches.human import playable_by_people
from arena.services.matches.read import MatchFilter, list_matches
from arena.store.statuses import Status

router = APIRouter()


@router.get("/games")
def list_games(request: Request, site: CurrentSite) -> Response:
    with site.database.reading() as db:
        games = every_game(db)
        entrants = {game.name: len(get_leaderboard(db, game).entries) for game in open_games(db)}
    return render(
        request, "games/index.html", games=games, entrants=entrants, json_url="/api/v1/games"
    )


@router.post("/games")
def add_game(game: Annotated[str, Form()], site: CurrentSite, viewer: CurrentViewer) -> Response:
    viewer.require_admin("add a game")
    with site.database.writing() as db:
        added = game_for(db, game.strip(), viewer)
        open_ladder(db, added)
    return redirect("leaderboards", added.name)


@router.post("/game-files")
def upload_game(file: UploadFile, site: CurrentSite, viewer: CurrentViewer) -> Response:
    return redirect("leaderboards", add_game_file(site, file.file, file.filename, viewer).name)


@router.get("/games/{name:path}")
def show_game(request: Request, name: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.reading() as db:
        game = find_game(db, name)
        table = lay_out(get_leaderboard(db, game), size=LEADERS)
        latest = MatchFilter(game=name, status=[Status.FINISHED], limit=1)
        sample = list_matches(db, latest, viewer).items
    return render(
        request,
        "games/game.html",
        game=game,
        roles=list({role.name: role for role in game.roles}.values()),
        parameters=type(game.parameters).model_fields,
        kit_folder=folder_name(game.name),
        from_file=bool(digest_in(game.key)),
        packages=offered_packages(site),
        table=table,
        sample=sample,
        playable=playable_by_people(game),
        json_url=url("api/v1/games", game.name),
    )
