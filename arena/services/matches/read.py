"""Matches as the API and the pages show them."""

from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from arena.games.contract import Game
from arena.games.registry import load_game
from arena.local.compare import judge
from arena.reports.comparison import Comparison
from arena.reports.endings import match_ending
from arena.reports.result import Result, summarise
from arena.services.access import Viewer
from arena.services.agents.reasons import reason_of
from arena.services.entries import agent_id_of
from arena.services.games import find_game
from arena.services.paging import Page, Paging, paginate
from arena.services.waiting import why_waiting
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.shapes import NameTag
from arena.store.statuses import OPEN, UNDER_WAY, Origin, Outcome, Status
from arena.store.tables import Agent, Match, Participant, Report

MOST_LISTED = 30
RECENT_CANDIDATES = 200
# A person who has not moved for this long has probably left.
LONGEST_THOUGHT = timedelta(minutes=5)


class MatchDocument(BaseModel):
    id: str
    game: str
    status: Status
    reason: str | None
    outcome: Outcome | None = Field(description="How it ended. `error` is Arena's own failure.")
    failed: list[str] = Field(description="The agents against whom it was a walkover.")
    waits_until: datetime | None = Field(description="When a match that waits becomes a walkover.")
    origin: Origin
    rated: bool
    agents: list[NameTag]
    scenario: str | None
    tournament_id: str | None
    episodes: int = Field(description="As planned; for a comparison, the most it may play.")
    episodes_done: int
    mean_returns: list[float | None] = Field(description="The running score.")
    seed: int | None = Field(
        description="It decides the deals, so it is null while any of them may yet be played."
    )
    created_at: datetime
    ended_at: datetime | None
    cancellable: bool
    result: Result | None
    comparison: Comparison | None
    ending: str | None = Field(description="The result as a sentence.")


class MatchFilter(Paging):
    game: str | None = None
    agent: list[str] = Field([], max_length=12, description="All of these took part.")
    status: list[Status] = Field([], description="Any of these.")
    origin: Origin | None = None
    tournament: str | None = None
    scenario: str | None = None
    rated: bool | None = None


def get_match(db: Transaction, match_id: str, viewer: Viewer) -> MatchDocument:
    return describe_match(db, fetch(db, Match, match_id), viewer)


def list_matches(db: Transaction, wanted: MatchFilter, viewer: Viewer) -> Page[MatchDocument]:
    equal = {
        "game": wanted.game and find_game(db, wanted.game).key,
        "origin": wanted.origin,
        "tournament_id": wanted.tournament,
        "scenario": wanted.scenario,
        "rated": wanted.rated,
    }
    query = select(Match).filter_by(**{k: v for k, v in equal.items() if v not in (None, "")})
    if wanted.status:
        query = query.where(Match.status.in_(wanted.status))
    for reference in wanted.agent:
        own = select(Participant.match_id).filter_by(agent_id=agent_id_of(reference))
        query = query.where(Match.id.in_(own))
    return paginate(db, query, Match.id, wanted, lambda match: describe_match(db, match, viewer))


def describe_match(db: Transaction, match: Match, viewer: Viewer) -> MatchDocument:
    game, plan, tally = load_game(match.game), match.plan, match.tally
    names, over = [tag.name for tag in match.agents], match.status not in OPEN
    result = None
    if match.distinct_episodes is not None:
        notes = [match.reason] if match.reason else []
        result = summarise(
            game, plan, names, tally, distinct_episodes=match.distinct_episodes, notes=notes
        )
        for index, agent in enumerate(result.agents):
            if agent.first_error and not may_inspect(db, match.agents[index].id, viewer):
                agent.first_error = None
    # Any other match may yet be resumed, or asked for again, on the same deals.
    shown = match.outcome in (Outcome.PLAYED, Outcome.WALKOVER) or (over and viewer.admin)
    if result and not shown:
        result.seed = None
    left = 0 if match.terms else plan.shards - match.shards_done
    reason = reason_of(db, match, viewer)
    return MatchDocument(
        id=match.id,
        game=game.name,
        status=Status(match.status),
        reason=reason if over else reason or why_waiting(db, match.id, jobs_left=left),
        outcome=Outcome(match.outcome) if match.outcome else None,
        failed=match.failed or [],
        waits_until=match.stoppage.until
        if match.status == Status.WAITING and match.stoppage
        else None,
        origin=Origin(match.origin),
        rated=match.rated,
        agents=match.agents,
        scenario=match.scenario,
        tournament_id=match.tournament_id,
        episodes=plan.episodes,
        episodes_done=tally.episodes,
        mean_returns=[agent.returns.mean for agent in tally.agents],
        seed=plan.seed if shown else None,
        created_at=match.created_at,
        ended_at=match.updated_at if over else None,
        cancellable=not over and viewer.manages(match.requester_id),
        result=result,
        comparison=None if match.terms is None else judge(game, names, tally, match.terms, plan),
        ending=_ending(db, match, game, result) if result and not plan.lead_weights else None,
    )


def _ending(db: Transaction, match: Match, game: Game, result: Result) -> str:
    """An exploiter's few episodes only illustrate its report, and luck may decide them."""
    if illustrated_report(db, match):
        return f"A demonstration of the exploit of {match.agents[1].name}."
    return match_ending(game, result)


def illustrated_report(db: Transaction, match: Match) -> str | None:
    """The id of the report whose exploiter meets its target here, whoever asked for the match."""
    if len(match.agents) != 2 or match.origin not in (Origin.EXPLOIT, Origin.REQUEST):
        return None
    exploiter, target = match.agents
    return db.scalar(select(Report.id).filter_by(exploiter_id=exploiter.id, agent_id=target.id))


def require_match(db: Transaction, match_id: str) -> None:
    fetch(db, Match, match_id)


def game_of(db: Transaction, match_id: str) -> Game:
    """The version that the match is played in, which its `game` does not name."""
    return load_game(fetch(db, Match, match_id).game)


def may_inspect(db: Transaction, agent_id: str, viewer: Viewer) -> bool:
    """An agent's errors, prompts and raw replies are for its owner."""
    agent = db.get_one(Agent, agent_id)
    return viewer.manages(agent.owner_id) and not agent.deleted


class LiveMatches(BaseModel):
    playing: list[MatchDocument]
    """Slow matches first, since those can be followed move by move."""
    waiting: int
    """How many matches are queued, or running beyond those listed."""
    recent: list[MatchDocument]
    """Finished lately, with as many different games as there are."""


def live_matches(db: Transaction, viewer: Viewer, *, recent: int = 6) -> LiveMatches:
    attended = (Match.origin != Origin.HUMAN) | (Match.updated_at > now() - LONGEST_THOUGHT)
    running = select(Match).filter_by(status=Status.RUNNING).where(attended).limit(MOST_LISTED)
    playing = db.scalars(running.order_by(Match.slow.desc(), Match.updated_at.desc())).all()
    under_way = select(func.count(Match.id)).where(Match.status.in_(UNDER_WAY), attended)
    unfinished = db.scalar(under_way) or 0
    finished = select(Match.id, Match.game).where(
        Match.status == Status.FINISHED, Match.origin != Origin.EXPLOIT
    )
    lately = finished.order_by(Match.id.desc()).limit(RECENT_CANDIDATES).subquery()
    place = func.row_number().over(partition_by=lately.c.game, order_by=lately.c.id.desc())
    varied = db.scalars(select(lately.c.id).order_by(place, lately.c.id.desc()).limit(recent)).all()
    return LiveMatches(
        playing=[describe_match(db, match, viewer) for match in playing],
        waiting=max(unfinished - len(playing), 0),
        recent=[describe_match(db, db.get_one(Match, key), viewer) for key in varied],
    )
