"""Books the ladder's next matches."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import select

from arena.engine.plan import plan_match
from arena.games.contract import Game
from arena.games.readiness import missing
from arena.matchmaking.fixtures import Played
from arena.matchmaking.ladder import LadderPolicy
from arena.matchmaking.next_matches import Booking, Contender, next_matches
from arena.services.access import ADMINISTRATOR
from arena.services.entries import find_entry, listed
from arena.services.ladders.allowances import newly_settled
from arena.services.ladders.results import fixture_of
from arena.services.matches.create import create_match, ladder_account, profiles_of
from arena.services.matches.seeds import seed_for
from arena.services.site import Site
from arena.services.workers import live_workers
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.statuses import OPEN, UNDER_WAY, Origin, Outcome
from arena.store.tables import Entry, Match

MATCHES_PER_WORKER = 2
# A large board is slow to publish, so each publication books more.
ENTRIES_PER_MATCH = 10
SCENARIOS_AT_ONCE = 4
# A match that failed or was cancelled is not booked again at once.
COOLING_OFF = timedelta(minutes=10)


def matches_under_way(db: Transaction, game_key: str) -> Sequence[Match]:
    broken = Match.outcome.in_([Outcome.ERROR, Outcome.CANCELLED])
    recent = broken & (Match.updated_at > now() - COOLING_OFF)
    query = select(Match).filter_by(game=game_key, origin=Origin.LADDER)
    return db.scalars(query.where(Match.status.in_(OPEN) | recent)).all()


def room_for_matches(db: Transaction, game: Game, *, entries: int) -> int:
    """How many keep the workers busy until the next publication.

    Each account has this room, so that no newcomer waits for matches in somebody else's share.
    """
    room = max(MATCHES_PER_WORKER * max(len(live_workers(db)), 2), entries // ENTRIES_PER_MATCH)
    # Scenarios are booked whatever the results, so there is nothing to gain by waiting for them.
    return room * (1 if game.head_to_head else SCENARIOS_AT_ONCE)


def choose_bookings(
    site: Site,
    game: Game,
    entries: Sequence[Entry],
    results: Sequence[Played],
    under_way: Sequence[Match],
    *,
    room: int,
    limits: dict[str, int],
) -> tuple[list[Booking], list[str]]:
    """With the LLMs whose ratings are now settled. `limits` has the blocks left to each."""
    if not site.settings.ladder or missing(game):
        return [], []
    active = {entry.agent_id for entry in listed(entries) if entry.agent.plays_unasked}
    active -= {key for key, blocks in limits.items() if not blocks}
    contenders = {
        entry.agent_id: Contender(entry.admitted_profile, entry.agent_id in active)
        for entry in sorted(entries, key=lambda entry: entry.agent.created_at)
    }
    booked = [
        Booking(
            fixture_of(match.agents, match.plan, match.scenario),
            match.plan.blocks - (match.tally.blocks if match.stoppage else 0),
        )
        for match in under_way
        # An absent agent may never be back, so its opponent's rating does not count on it.
        if match.waits_for is None or match.waits_for in active
    ]
    policy = LadderPolicy(elo_margin=site.settings.ladder_elo_margin)
    taken = Counter(m.account for m in under_way if m.status in UNDER_WAY and not m.slow)
    room_in_all = room + min(taken.total(), room)
    wanted = next_matches(game, contenders, results, booked, wanted=room_in_all, policy=policy)
    settled = newly_settled(
        entries, results, [*booked, *wanted], limits, all_planned=len(wanted) < room_in_all
    )
    # An LLM that has only now had its fill is no longer at the ladder's disposal either.
    left, bookings = limits | dict.fromkeys(settled, 0), []
    for fixture, blocks in wanted:
        seated = [entry for entry in entries if entry.agent_id in fixture.agents]
        if not any(profile.slow for profile in profiles_of(seated)):
            taken[account := ladder_account(game.key, seated)] += 1
            if taken[account] > room:
                continue
        limited = [key for key in fixture.agents if key in left]
        if blocks := min([blocks, *(left[key] for key in limited)]):
            left |= {key: left[key] - blocks for key in limited}
            bookings.append(Booking(fixture, blocks))
    return bookings, settled


def book(db: Transaction, game: Game, booking: Booking) -> Match | None:
    """None if one of its agents has left the ladder since it was chosen."""
    fixture, blocks = booking
    known = [db.get(Entry, (key, game.key)) for key in fixture.agents]
    if any(entry and not entry.agent.plays_unasked for entry in known):
        return None
    entries = [find_entry(db, game, key, ADMINISTRATOR) for key in fixture.agents]
    plan = plan_match(
        game,
        profiles_of(entries),
        episodes=1,
        seed=seed_for(db, game, entries[0].agent, Origin.LADDER),
        openings=True,
        lineup=fixture.lineup,
    )
    plan = plan.model_copy(update={"blocks": 1 if plan.exact else blocks})
    return create_match(
        db, entries, plan, origin=Origin.LADDER, rated=True, scenario=fixture.scenario
    )
