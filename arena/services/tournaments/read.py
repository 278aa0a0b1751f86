"""Tournaments as the API and the pages show them."""

from collections.abc import Collection
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import JSON, select, type_coerce
from sqlalchemy.orm import joinedload

from arena.games.registry import load_game
from arena.matchmaking.formats import FORMATS, FormatName, RoundRobin, Standing
from arena.matchmaking.planner import SCENARIO_RULES, SOLO_RULES, places, standings_of
from arena.reports.leaderboard import Leaderboard
from arena.reports.tournament import Pairing, Place
from arena.services.games import find_game
from arena.services.paging import Page, Paging, paginate
from arena.services.waiting import why_waiting
from arena.store.competitions import Phase
from arena.store.database import Transaction, fetch
from arena.store.shapes import Guest, NameTag
from arena.store.statuses import OPEN, Status
from arena.store.tables import Agent, Match, Tournament


class TournamentSummary(BaseModel):
    id: str
    name: str
    game: str
    format: FormatName
    rules: str = ""
    episodes: int
    seed: int | None = Field(description="Null until it ends: it decides the deals.")
    status: Status
    reason: str | None
    agents: list[NameTag]
    left_out: list[str] = Field([], description="LLMs that nobody named, and so did not spend.")
    guests: list[Guest] = Field([], description="A competition's marks and opponents.")
    competition_id: str | None = None
    matches_done: int
    matches_planned: int
    schedule_id: str | None
    created_at: datetime
    ended_at: datetime | None
    standings: list[Standing]
    winners: list[str] = Field([], description="Once it has finished; with roles, of each.")


class TournamentDocument(TournamentSummary):
    pairings: list[Pairing]
    leaderboard: Leaderboard | None


class Standings(BaseModel):
    final: bool
    items: list[Place]


class TournamentFilter(Paging):
    game: str | None = None
    schedule: str | None = None
    status: list[Status] = Field([], description="Any of these.")


def get_tournament(db: Transaction, tournament_id: str) -> TournamentDocument:
    row = fetch(db, Tournament, tournament_id)
    details: dict[str, object] = {"pairings": row.pairings, "leaderboard": row.leaderboard}
    if row.status in OPEN:
        playing = [each.match_id for each in row.pairings if each.match_id and not each.decided]
        details["reason"] = row.reason or why_waiting(db, row.id, *playing[:500]) or _grace(db, row)
    return TournamentDocument.model_validate({**dict(_summary(db, row)), **details})


def get_standings(db: Transaction, tournament_id: str) -> Standings:
    """As rows to export, with each entrant's owner."""
    tournament = fetch(db, Tournament, tournament_id)
    items = places_without(tournament, ())
    agents = select(Agent).where(Agent.id.in_([tag.id for tag in tournament.entrants]))
    found = db.scalars(agents.options(joinedload(Agent.owner)))
    owners = {agent.id: agent.owner.name for agent in found if agent.owner}
    for item in items:
        item.owner = owners.get(item.agent_id or "")
    return Standings(final=tournament.status == Status.FINISHED, items=items)


def places_without(tournament: Tournament, agent_ids: Collection[str]) -> list[Place]:
    """Its standings, as they are once these entrants are struck out."""
    ids = {tag.name: tag.id for tag in tournament.entrants}
    out = {name for name, key in ids.items() if key in agent_ids}
    standings, pairings = tournament.standings, tournament.pairings
    if out and standings:
        format_ = FORMATS[tournament.format]([n for n in ids if n not in out], tournament.seed)
        # Where only some have met them, striking the matches too would cost those a round.
        ignored = out if isinstance(format_, RoundRobin) else set()
        marks = {guest.name for guest in tournament.guests if not guest.counts}
        if not (standings := standings_of(format_, pairings, ignored | marks)):
            return []
    items = places(standings, pairings, tournament.leaderboard, without=out)
    for item in items:
        item.agent_id = ids[item.name]
    return items


def _grace(db: Transaction, row: Tournament) -> str | None:
    match = db.scalar(select(Match).filter_by(tournament_id=row.id, status=Status.WAITING).limit(1))
    if match is None or not match.stoppage:
        return None
    until = match.stoppage.until
    return (
        f"{match.reason} That match waits until {until:%Y-%m-%d %H:%M} UTC, and is then a walkover."
    )


def list_tournaments(db: Transaction, wanted: TournamentFilter) -> Page[TournamentSummary]:
    # A competition's page leads to its practice rounds, which would crowd out everything else.
    query = select(Tournament).filter_by(practice=False)
    if wanted.game:
        query = query.filter_by(game=find_game(db, wanted.game).key)
    if wanted.schedule:
        query = query.filter_by(schedule_id=wanted.schedule)
    if wanted.status:
        query = query.where(Tournament.status.in_(wanted.status))
    return paginate(db, query, Tournament.id, wanted, lambda row: _summary(db, row))


def _summary(db: Transaction, row: Tournament) -> TournamentSummary:
    game, over = load_game(row.game), row.status not in OPEN
    # As plain JSON, since a list would parse thousands of pairings only to count them.
    plain = select(type_coerce(Tournament.pairings, JSON)).where(Tournament.id == row.id)
    matches = [pairing for pairing in db.scalars(plain).one() if pairing["match_id"]]
    copied = ("id", "name", "format", "episodes", "status", "reason", "schedule_id", "standings")
    summary = TournamentSummary(
        **{name: getattr(row, name) for name in (*copied, "created_at", "ended_at")},
        game=game.name,
        # One that failed may be tried again, with the same deals.
        seed=row.seed if over and row.status != Status.FAILED else None,
        agents=row.entrants,
        left_out=row.left_out,
        guests=row.guests,
        competition_id=row.phase_id and db.get_one(Phase, row.phase_id).competition_id,
        matches_done=sum(pairing["decided"] for pairing in matches),
        matches_planned=len(matches),
    )
    format_ = FORMATS[row.format]([tag.name for tag in summary.agents])
    without_elo = SOLO_RULES if game.solo else SCENARIO_RULES
    summary.rules = format_.rules if game.head_to_head else without_elo
    if row.status == Status.FINISHED:
        first = places(row.standings, [], None if row.standings else row.leaderboard)
        summary.winners = [p.name + f" as {p.role}" * bool(p.role) for p in first if p.place == 1]
    if game.head_to_head and not over:
        summary.matches_planned = format_.total_matches + len(row.entrants) * len(row.guests)
    return summary
