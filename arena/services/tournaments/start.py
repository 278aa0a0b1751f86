"""Starts and cancels tournaments."""

from sqlalchemy import select

from arena.engine.plan import fresh_seed
from arena.errors import BadInput, Conflict
from arena.games.contract import Game
from arena.matchmaking.formats import FORMATS
from arena.matchmaking.planner import check_entrants
from arena.services.access import Viewer
from arena.services.entries import find_entry, ladder_entries, listed, name_tags, open_ladder
from arena.services.games import game_for
from arena.services.matches.conclude import end_match
from arena.services.matches.requests import require_episodes
from arena.services.site import Site
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shapes import TournamentRequest
from arena.store.shares import Priority
from arena.store.statuses import OPEN, Outcome, Status
from arena.store.tables import Entry, Match, Tournament

STOPPED = "Its tournament was stopped."


def start_tournament(
    db: Transaction,
    site: Site,
    request: TournamentRequest,
    viewer: Viewer,
    *,
    scheduled: bool = False,
) -> Tournament:
    game, entries, left_out = check_terms(db, site, request, viewer, scheduled=scheduled)
    tournament = Tournament(
        name=request.name,
        game=game.key,
        format=request.format,
        episodes=request.episodes,
        seed=fresh_seed() if request.seed is None else request.seed,
        entrants=name_tags([entry.agent for entry in entries]),
        left_out=left_out,
    )
    return queue_tournament(db, tournament)


def queue_tournament(db: Transaction, tournament: Tournament) -> Tournament:
    db.add(tournament)
    db.flush()
    jobs.enqueue(db, JobKind.ADVANCE, tournament.id, priority=Priority.BOOKKEEPING)
    return tournament


def check_terms(
    db: Transaction, site: Site, request: TournamentRequest, viewer: Viewer, *, scheduled: bool
) -> tuple[Game, list[Entry], list[str]]:
    """The game, who would enter now, and the names of the LLMs that would be left out.

    Anyone's upload enlarges a field of everyone, so an LLM is in it only when its owner asks.
    """
    viewer.require_admin("hold a tournament")
    require_episodes(site, request.episodes)
    game = game_for(db, request.game, viewer)
    open_ladder(db, game)
    if request.agents is None:
        present = listed(ladder_entries(db, game))
        everyone = [entry for entry in present if entry.agent.plays_unasked]
        everyone.sort(key=lambda entry: entry.agent.name)
        entries = [
            entry
            for entry in everyone
            if entry.agent.kind != "llm" or (entry.agent.owner_id == viewer.id and not scheduled)
        ]
    else:
        everyone = []
        _require_room(site, len(request.agents))
        entries = [find_entry(db, game, reference, viewer) for reference in request.agents]
    if FORMATS[request.format].has_challenger and request.challenger:
        first = find_entry(db, game, request.challenger, viewer)
        entries = [first, *(entry for entry in entries if entry.agent_id != first.agent_id)]
    _require_room(site, len(entries))
    check_entrants(game, request.format, [entry.agent_id for entry in entries])
    return game, entries, [entry.agent.name for entry in everyone if entry not in entries]


def _require_room(site: Site, entrants: int) -> None:
    if entrants > site.settings.max_entrants:
        raise BadInput(
            f"A tournament has at most {site.settings.max_entrants} entrants "
            f"(ARENA_MAX_ENTRANTS), not {entrants}. Name fewer agents."
        )


def cancel_tournament(db: Transaction, tournament_id: str, viewer: Viewer) -> Tournament:
    viewer.require_admin("cancel a tournament")
    tournament = fetch(db, Tournament, tournament_id, lock=True)
    if tournament.status in OPEN:
        stop_tournament(db, tournament, Status.CANCELLED, f"Cancelled by {viewer.name}.")
    elif tournament.status != Status.CANCELLED:
        raise Conflict(f"The tournament has already {tournament.status}; its standings are final.")
    return tournament


def tournament_failed(db: Transaction, tournament_id: str, reason: str) -> None:
    tournament = fetch(db, Tournament, tournament_id, lock=True)
    if tournament.status in OPEN:
        stop_tournament(db, tournament, Status.FAILED, reason)


def stop_tournament(db: Transaction, tournament: Tournament, status: Status, reason: str) -> None:
    tournament.status, tournament.reason, tournament.ended_at = status, reason, now()
    unfinished = select(Match).where(Match.tournament_id == tournament.id, Match.status.in_(OPEN))
    for match in db.scalars(unfinished.with_for_update(key_share=True)).all():
        end_match(db, match, Status.CANCELLED, STOPPED, Outcome.CANCELLED)
