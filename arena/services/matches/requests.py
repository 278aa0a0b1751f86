"""The matches and comparisons that people ask for."""

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from arena.engine.plan import fresh_seed, plan_match
from arena.errors import BadInput
from arena.games.contract import Game
from arena.local.compare import plan_comparison
from arena.local.scoring import can_meet
from arena.matchmaking.exams import common_roles, company_of, house_exam
from arena.reports.comparison import Terms
from arena.services.access import Viewer
from arena.services.entries import find_entry, open_ladder
from arena.services.games import game_for
from arena.services.matches.create import create_match, profiles_of
from arena.services.quotas import require_work_allowance
from arena.services.site import Site
from arena.store.database import Transaction
from arena.store.shapes import Seed
from arena.store.statuses import Origin
from arena.store.tables import Entry, Match


class MatchRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    game: str
    agents: list[str] = Field(min_length=1, max_length=64, description="Ids, or house/NAME.")
    episodes: int = Field(100, ge=1, description="Rounded up to whole blocks.")
    seed: Seed | None = None
    openings: bool = Field(False, description="Start each block from a few random moves.")
    rated: bool = Field(True, description="Only an administrator's match can be rated.")


class ComparisonRequest(Terms):
    game: str
    new: str
    old: str
    max_episodes: int | None = Field(None, ge=1)
    seed: Seed | None = None


def request_match(db: Transaction, site: Site, request: MatchRequest, viewer: Viewer) -> Match:
    viewer.require_member("ask for a match")
    require_episodes(site, request.episodes)
    require_work_allowance(db, site, viewer, episodes=request.episodes)
    game, entries = _contestants(db, request.game, request.agents, viewer)
    plan = plan_match(
        game,
        profiles_of(entries),
        episodes=request.episodes,
        seed=fresh_seed() if request.seed is None else request.seed,
        openings=request.openings,
    )
    rated = request.rated and viewer.admin
    return create_match(
        db, entries, plan, origin=Origin.REQUEST, rated=rated, requester_id=viewer.id
    )


def request_comparison(
    db: Transaction, site: Site, request: ComparisonRequest, viewer: Viewer
) -> Match:
    viewer.require_member("compare agents")
    require_episodes(site, request.max_episodes or 1)
    require_work_allowance(db, site, viewer, episodes=request.max_episodes or 1)
    return book_comparison(db, request, viewer, requester_id=viewer.id)


def book_comparison(
    db: Transaction, request: ComparisonRequest, viewer: Viewer, *, requester_id: str | None
) -> Match:
    """Never rated: a match that stops when it is ahead is a biased sample."""
    game, entries = _contestants(db, request.game, [request.new, request.old], viewer)
    seed = fresh_seed() if request.seed is None else request.seed
    pair = profiles_of(entries)
    exam = [] if can_meet(game, pair) else house_exam(game, common_roles(pair))
    company = {key: find_entry(db, game, key, viewer) for key in company_of(exam)}
    plan = plan_comparison(
        game,
        pair,
        max_episodes=request.max_episodes,
        seed=seed,
        exam=exam,
        company={key: entry.admitted_profile for key, entry in company.items()},
    )
    terms = Terms(margin=request.margin, alpha=request.alpha, beta=request.beta)
    return create_match(
        db,
        [*entries, *company.values()],
        plan,
        origin=Origin.COMPARISON,
        rated=False,
        requester_id=requester_id,
        terms=terms,
    )


def require_episodes(site: Site, episodes: int) -> None:
    if episodes > site.settings.max_episodes:
        raise BadInput(
            f"A match has at most {site.settings.max_episodes:,} episodes (ARENA_MAX_EPISODES). "
            "Ask for fewer."
        )


def _contestants(
    db: Transaction, game_name: str, references: Sequence[str], viewer: Viewer
) -> tuple[Game, list[Entry]]:
    game = game_for(db, game_name, viewer)
    open_ladder(db, game)
    return game, [find_entry(db, game, reference, viewer) for reference in references]
