"""Tournaments: the list, each one's standings, and the form that starts one."""

from dataclasses import dataclass
from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from arena.api.context import CurrentSite, CurrentViewer
from arena.api.pages.boards import heat_map, lay_out
from arena.api.pages.filters import url
from arena.api.pages.forms import Choices, Posted, Queried, choices_for, query_of
from arena.api.pages.rendering import LONGEST_PAGE, redirect, render
from arena.matchmaking.formats import FORMATS, Knockout
from arena.reports.tournament import Pairing
from arena.services.matches.read import MatchFilter, list_matches
from arena.services.tournaments import read, schedules, start
from arena.services.tournaments.read import TournamentDocument, TournamentFilter
from arena.store.shapes import TournamentRequest
from arena.store.statuses import Status

router = APIRouter()

UPCOMING = 5
Verdict = Literal["win", "draw", "loss", "bye", "walkover", "unplayed", "open"]

ROUNDING = 1e-12


def render_terms_form(request: Request, choices: Choices, **schedule_terms: Any) -> Response:
    """One form serves a tournament and, given `timezones`, a schedule."""
    return render(
        request, "tournaments/terms.html", choices=choices, formats=FORMATS, **schedule_terms
    )


@router.get("/tournaments")
def list_tournaments(
    request: Request, wanted: Queried[TournamentFilter], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        page = read.list_tournaments(db, wanted)
        planned = schedules.list_schedules(db, LONGEST_PAGE, viewer).items
    upcoming = sorted((each for each in planned if each.next_runs), key=lambda s: s.next_runs[0])
    return render(
        request,
        "tournaments/index.html",
        page=page,
        upcoming=upcoming[:UPCOMING],
        wanted=wanted,
        json_url=url("api/v1/tournaments", **query_of(wanted)),
    )


@router.get("/tournaments/new")
def tournament_form(
    request: Request, site: CurrentSite, viewer: CurrentViewer, game: str = ""
) -> Response:
    return render_terms_form(request, choices_for(site, viewer, game))


@router.post("/tournaments")
def start_tournament(
    body: Posted[TournamentRequest], site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.writing() as db:
        tournament_id = start.start_tournament(db, site, body, viewer).id
    return redirect("tournaments", tournament_id)


@router.get("/tournaments/{tournament_id}")
def show_tournament(
    request: Request, tournament_id: str, site: CurrentSite, viewer: CurrentViewer
) -> Response:
    with site.database.reading() as db:
        tournament = read.get_tournament(db, tournament_id)
        owners = {row.name: row.owner for row in read.get_standings(db, tournament_id).items}
        playing, played = (
            list_matches(db, MatchFilter(tournament=tournament_id, status=[each], limit=1), viewer)
            for each in (Status.RUNNING, Status.FINISHED)
        )
    board, format_ = tournament.leaderboard, FORMATS[tournament.format]
    # Where there are standings, their cross-table takes the heat map's place.
    tables = [(each, lay_out(each)) for each in board.by_role()] if board else []
    heats = [None if tournament.standings else heat_map(*each, board) for each in tables]
    return render(
        request,
        "tournaments/tournament.html",
        tournament=tournament,
        ids={tag.name: tag.id for tag in tournament.agents},
        results=results_by_entrant(tournament),
        owners=owners,
        faults={entry.name: entry.faults for each, _ in tables for entry in each.entries},
        tie_break=format_.tie_break,
        cross_table=format_.diagram == "cross_table",
        bracket=bracket(tournament) if format_.diagram == "bracket" else None,
        tiles=playing.items or played.items,
        board=board,
        role_tables=[(*each, heat) for each, heat in zip(tables, heats, strict=True)],
        json_url=url("api/v1/tournaments", tournament_id),
    )


@router.post("/tournaments/{tournament_id}/cancel")
def cancel_tournament(tournament_id: str, site: CurrentSite, viewer: CurrentViewer) -> Response:
    with site.database.writing() as db:
        start.cancel_tournament(db, tournament_id, viewer)
    return redirect("tournaments", tournament_id)


@dataclass(frozen=True)
class Meeting:
    """A pairing from one entrant's side."""

    entrant: str
    opponent: str | None
    match_id: str | None
    score: float | None
    verdict: Verdict


def results_by_entrant(tournament: TournamentDocument) -> dict[str, list[Meeting]]:
    results: dict[str, list[Meeting]] = {tag.name: [] for tag in tournament.agents}
    marks = {guest.name for guest in tournament.guests if not guest.counts}
    for pairing in tournament.pairings:
        for side in _sides(pairing):
            if side.entrant in results and side.opponent not in marks:
                results[side.entrant].append(side)
    return results


def bracket(tournament: TournamentDocument) -> list[list[list[Meeting]]]:
    """Every round's slots, top to bottom, each with the sides that have arrived in it."""
    rounds = Knockout([tag.name for tag in tournament.agents]).total_rounds
    openers = [pairing for pairing in tournament.pairings if pairing.round == 1]
    starts = {name: slot for slot, each in enumerate(openers) for name in (each.first, each.second)}
    slots: list[list[list[Meeting]]] = [
        [[] for _ in range(2**left)] for left in reversed(range(rounds))
    ]
    for pairing in tournament.pairings:
        earlier = pairing.round - 1
        slots[earlier][starts[pairing.first] // 2**earlier] = _sides(pairing)
    return slots


def _sides(pairing: Pairing) -> list[Meeting]:
    def side(entrant: str, opponent: str | None, score: float | None) -> Meeting:
        verdict: Verdict
        if pairing.match_id is None and opponent is None:
            verdict = "bye"
        elif not pairing.decided:
            verdict = "open"
        elif score is None:
            verdict = "walkover" if pairing.failed == [opponent] else "unplayed"
        else:
            verdict = "draw" if abs(score - 0.5) < ROUNDING else "win" if score > 0.5 else "loss"
        return Meeting(entrant, opponent, pairing.match_id, score, verdict)

    first, second, score = pairing.first, pairing.second, pairing.score
    if second is None:
        return [side(first, None, score)]
    return [side(first, second, score), side(second, first, None if score is None else 1 - score)]
