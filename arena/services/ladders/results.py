"""The results that ratings are computed from."""

from collections.abc import Sequence

from sqlalchemy import select

from arena.engine.plan import MatchPlan
from arena.engine.tally import Tally
from arena.matchmaking.fixtures import Fixture, Played
from arena.store.database import Transaction
from arena.store.shapes import NameTag
from arena.store.statuses import Status
from arena.store.tables import Match, Participant


def fixture_of(agents: list[NameTag], plan: MatchPlan, scenario: str | None) -> Fixture:
    return Fixture(tuple(tag.id for tag in agents), tuple(plan.seating[0]), scenario)


def played(agents: list[NameTag], plan: MatchPlan, scenario: str | None, tally: Tally) -> Played:
    return Played(fixture_of(agents, plan, scenario), tally, plan.exact)


def rated_results(db: Transaction, game_key: str, *, of: Sequence[str] = ()) -> list[Played]:
    """All the game's, or only those in which one of these agents played."""
    query = select(Match.agents, Match.plan, Match.scenario, Match.tally).order_by(Match.id)
    if of:
        theirs = select(Participant.match_id).where(Participant.agent_id.in_(of))
        query = query.where(Match.id.in_(theirs))
    # What an open match had played when it stopped counts, whether or not it has gone on since.
    counts = (Match.status == Status.FINISHED) | Match.stoppage.is_not(None)
    rows = db.execute(query.filter_by(game=game_key, rated=True).where(counts))
    # The same seats with the same seed replay the same blocks, so only the longest match counts.
    longest: dict[object, Played] = {}
    for row in rows:
        result = played(*row)
        keys = result.fixture.agents
        seats = frozenset(tuple(keys[agent] for agent in order) for order in row.plan.seating)
        identity = (row.plan.seed, row.scenario, row.scenario and keys[0], seats)
        if row.tally.blocks > (longest[identity].tally.blocks if identity in longest else 0):
            longest[identity] = result
    return list(longest.values())
