"""Each game's leaderboard, the list of them, and the one across games."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from arena.api.context import CurrentSite
from arena.api.pages.boards import LEADERS, ROWS_PER_PAGE, Table, heat_map, lay_out, leader_sentence
from arena.api.pages.filters import url
from arena.api.pages.rendering import render
from arena.games.contract import Game
from arena.games.registry import held_out_games
from arena.matchmaking.fixtures import HOUSE_PREFIX
from arena.reports.entries import RankedBy
from arena.reports.leaderboard import Leaderboard
from arena.services.games import find_game, list_games, open_games
from arena.services.ladders.history import earlier_ratings
from arena.services.ladders.overall import get_overall
from arena.services.ladders.read import get_leaderboard
from arena.store.database import Transaction

router = APIRouter()

CHARTED_AGENTS = 6
OVERALL_GAMES, OVERALL_ROWS = 100, 500


def leaders(db: Transaction) -> list[tuple[Game, Table]]:
    """The top of each open ladder, those with the most submitted agents first."""
    boards = [(game, get_leaderboard(db, game)) for game in open_games(db)]
    boards.sort(key=lambda pair: (-_submitted(pair[1]), -len(pair[1].entries)))
    return [(game, lay_out(board, size=LEADERS)) for game, board in boards]


def _submitted(board: Leaderboard) -> int:
    return sum(not (entry.agent_id or "").startswith(HOUSE_PREFIX) for entry in board.entries)


def _chart_version(board: Leaderboard) -> str:
    """Changes when the charts would look different: a twentieth more episodes, or a new report."""
    episodes = sum(entry.episodes or 0 for entry in board.entries)
    exploits = sum(entry.exploitability.value for entry in board.entries if entry.exploitability)
    return f"{len(board.entries)}-{20 * math.log1p(episodes):.0f}-{exploits:.6f}"


@router.get("/leaderboards")
def list_leaderboards(request: Request, site: CurrentSite) -> Response:
    with site.database.reading() as db:
        tops, games = leaders(db), list_games(db)
    opened = {game.name for game, _ in tops}
    unopened = [game for game in games if game.name not in opened]
    return render(request, "leaderboards/index.html", tops=tops, unopened=unopened)


@router.get("/leaderboards/{name:path}")
def show_leaderboard(
    request: Request,
    site: CurrentSite,
    name: str,
    by: RankedBy | None = None,
    role: str | None = None,
    q: str = "",
    page: int = 1,
) -> Response:
    with site.database.reading() as db:
        game = find_game(db, name)
        main = get_leaderboard(db, game)
        earlier = earlier_ratings(db, game, main)
        variants = [
            (variant, lay_out(get_leaderboard(db, variant), size=LEADERS))
            for variant in held_out_games(game)
        ]
        others = open_games(db)
    board = main.for_role(role)
    table = lay_out(board, by, search=q, page=page, size=ROWS_PER_PAGE)
    charted = [row.entry for row in table.rows if row.value is not None][:CHARTED_AGENTS]
    return render(
        request,
        "leaderboards/board.html",
        game=game,
        others=others,
        board=board,
        answer=leader_sentence(board, game.unit),
        table=table,
        heat=heat_map(board, table, main),
        roles=[each.role for each in main.by_role() if each.role],
        variants=variants,
        earlier=earlier if board is main else {},
        search=q,
        charted=charted if board is main else [],
        chart_version=_chart_version(board),
        json_url=url("api/v1/leaderboards", game.name, by=by and table.measure, role=role),
    )


@router.get("/overall")
def show_overall(
    request: Request,
    site: CurrentSite,
    game: Annotated[list[str], Query(max_length=OVERALL_GAMES, default_factory=list)],
) -> Response:
    with site.database.reading() as db:
        (games, board), offered = get_overall(db, game), open_games(db)
    table, chosen = lay_out(board, size=OVERALL_ROWS), [each.name for each in games]
    return render(
        request,
        "leaderboards/overall.html",
        board=board,
        table=table,
        heat=heat_map(board, table),
        offered=offered,
        chosen=chosen,
        json_url=url("api/v1/overall", game=chosen),
    )
