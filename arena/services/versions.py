"""The versions of one name: which stands on the board, their ratings, and their comparisons."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from arena.errors import IncompatibleAgent, NotFound
from arena.games.contract import Game
from arena.reports.numbers import Interval
from arena.services.access import Viewer
from arena.services.agents.read import AgentDocument
from arena.services.curves import get_curve
from arena.services.entries import ladder_entries, listed
from arena.services.matches.read import MatchDocument, MatchFilter, list_matches
from arena.store.database import Transaction
from arena.store.statuses import Origin

RECENT_COMPARISONS = 20


class Version(BaseModel):
    agent: AgentDocument
    stands: bool
    """It holds the name's row on the leaderboard."""
    value: float | None
    interval: Interval | None


class Versions(BaseModel):
    rows: list[Version]
    measure: str
    comparisons: list[MatchDocument]
    """The newest of one version with each of the others."""


def versions_of(
    db: Transaction,
    agent: AgentDocument,
    namesakes: Sequence[AgentDocument],
    game: Game,
    viewer: Viewer,
) -> Versions:
    entries = ladder_entries(db, game, name=agent.name)
    standing = {entry.agent_id for entry in listed(entries)}
    ratings: dict[str | None, tuple[float | None, Interval | None]] = {
        each.agent_id: (each.rating, (each.rating_low, each.rating_high))
        for each in entries
        if each.rating_low is not None and each.rating_high is not None
    }
    measure = "Nash average" if game.for_chips else "Elo"
    if not game.head_to_head:
        measure, ratings = "Mean return", {}
        # Scenarios never change, so an old version's results in them are on today's scale.
        with suppress(NotFound, IncompatibleAgent):
            points = get_curve(db, agent.id, game.key).points
            ratings = {point.agent_id: point.estimate for point in points}
    rows = []
    for each in namesakes:
        value, interval = ratings.get(each.id, (None, None))
        rows.append(Version(agent=each, stands=each.id in standing, value=value, interval=interval))
    wanted = MatchFilter(
        game=game.key, agent=[agent.id], origin=Origin.COMPARISON, limit=RECENT_COMPARISONS
    )
    ids = {each.id for each in namesakes}
    newest: dict[frozenset[str], MatchDocument] = {}
    for match in list_matches(db, wanted, viewer).items:
        if (pair := frozenset(tag.id for tag in match.agents[:2])) <= ids and match.comparison:
            newest.setdefault(pair, match)
    return Versions(rows=rows, measure=measure, comparisons=list(newest.values()))
