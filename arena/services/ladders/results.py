"""The results that ratings are computed from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import String, cast, select

from arena.engine.plan import MatchPlan
from arena.engine.tally import Tally
from arena.matchmaking.fixtures import Fixture, Played
from arena.store.database import Transaction
from arena.store.shapes import NameTag
from arena.store.statuses import Status
from arena.store.tables import Match, Participant

IDS_PER_QUERY, GAMES_KEPT = 1000, 8
EDITION = cast(Match.updated_at, String).label("edition")


class _Result(NamedTuple):
    edition: str
    blocks: object
    """The same seats with the same seed replay the same blocks, so only the longest counts."""
    played: Played


def fixture_of(agents: list[NameTag], plan: MatchPlan, scenario: str | None) -> Fixture:
    return Fixture(tuple(tag.id for tag in agents), tuple(plan.seating[0]), scenario)


def played(agents: list[NameTag], plan: MatchPlan, scenario: str | None, tally: Tally) -> Played:
    return Played(fixture_of(agents, plan, scenario), tally, plan.exact)


def rated_results(db: Transaction, game_key: str, *, of: Sequence[str] = ()) -> list[Played]:
    """All the game's, or only those in which one of these agents played. Do not change them."""
    query = select(Match.id, EDITION).order_by(Match.id)
    if of:
        theirs = select(Participant.match_id).where(Participant.agent_id.in_(of))
        query = query.where(Match.id.in_(theirs))
    # What an open match had played when it stopped counts, whether or not it has gone on since.
    counts = (Match.status == Status.FINISHED) | Match.stoppage.is_not(None)
    editions = dict(db.execute(query.filter_by(game=game_key, rated=True).where(counts)).all())
    known = {} if of else _known_results(game_key)
    for key in known.keys() - editions.keys():
        known.pop(key, None)
    found = {
        key: own for key in editions if (own := known.get(key)) and own.edition == editions[key]
    }
    unread = [key for key in editions if key not in found]
    for first in range(0, len(unread), IDS_PER_QUERY):
        found |= _read(db, unread[first : first + IDS_PER_QUERY])
    known |= found
    longest: dict[object, Played] = {}
    for _, blocks, result in (found[key] for key in editions if key in found):
        if result.tally.blocks > (longest[blocks].tally.blocks if blocks in longest else 0):
            longest[blocks] = result
    return list(longest.values())


@lru_cache(GAMES_KEPT)
def _known_results(game_key: str) -> dict[str, _Result]:
    """By match. Parsing them all would take most of a large board's publication."""
    return {}


def _read(db: Transaction, match_ids: Sequence[str]) -> dict[str, _Result]:
    columns = Match.agents, Match.plan, Match.scenario, Match.tally
    query = select(Match.id, EDITION, *columns)
    found = {}
    for row in db.execute(query.where(Match.id.in_(match_ids))):
        result, plan = played(row.agents, row.plan, row.scenario, row.tally), row.plan
        keys, _, scenario = result.fixture
        seats = frozenset(tuple(keys[agent] for agent in order) for order in plan.seating)
        blocks = plan.seed, scenario, scenario and keys[0], seats
        found[row.id] = _Result(row.edition, blocks, result)
    return found
