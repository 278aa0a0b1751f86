"""What a publication does for a name with several versions: it rates them all, and compares."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from itertools import chain

from sqlalchemy import select, update

from arena.errors import BadInput, NotFound
from arena.reports.leaderboard import Leaderboard
from arena.services.access import ADMINISTRATOR
from arena.services.matches.requests import ComparisonRequest, book_comparison
from arena.services.site import Site
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.statuses import AgentStatus, Origin
from arena.store.tables import Agent, Entry, Match, Participant

NEW_FOR = timedelta(days=1)
UNASKED_SECONDS = 60.0
"""What a comparison that nobody asked for may take, at the pace of the two agents' trials."""
FEWEST_EPISODES, MOST_EPISODES = 200, 20_000


def rate_versions(db: Transaction, entries: Sequence[Entry], board: Leaderboard) -> None:
    """By what the board ranks by. Whoever has no figure on its scale today is left without one."""
    anchored = {row.pool for row in board.entries if "anchor" in row.flags}
    figures = {
        row.agent_id: (row.elo, row.elo_interval)
        if board.ranked_by == "elo"
        else (row.nash, row.nash_interval)
        for row in [*board.entries, *board.unlisted]
        if row.pool in anchored or board.ranked_by != "elo"
    }
    for entry in chain.from_iterable(_namesakes(entries)):
        rating, interval = figures.get(entry.agent_id, (None, None))
        low, high = interval or (None, None)
        own = update(Entry).filter_by(agent_id=entry.agent_id, game=entry.game)
        db.execute(own.values(rating=rating, rating_low=low, rating_high=high))


def _namesakes(entries: Sequence[Entry]) -> list[list[Entry]]:
    """The versions of each name that has several, oldest first."""
    by_name = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.agent.version):
        by_name[entry.agent.name].append(entry)
    return [versions for versions in by_name.values() if len(versions) > 1]


def compare_versions(db: Transaction, site: Site, entries: Sequence[Entry]) -> None:
    for versions in _namesakes(entries):
        *older, newest = versions
        last = next((e for e in older[::-1] if e.agent.status == AgentStatus.ACTIVE), None)
        if site.settings.ladder and last and _is_free(last) and _awaits_comparison(db, newest):
            _compare(db, site, newest, last)


def _is_free(entry: Entry) -> bool:
    """It costs its owner nothing, and Arena may play it unasked."""
    agent = entry.agent
    quick = agent.kind == "file" and not entry.admitted_profile.slow
    return quick and agent.plays_unasked and not agent.team_id


def _awaits_comparison(db: Transaction, new: Entry) -> bool:
    """Of checkpoints that are submitted together, only the last is compared."""
    if not _is_free(new) or new.agent.created_at < now() - NEW_FOR:
        return False
    coming = select(Agent.id).filter_by(name=new.agent.name, status=AgentStatus.CHECKING)
    compared = select(Match.id).filter_by(game=new.game, origin=Origin.COMPARISON)
    compared = compared.join(Participant).where(Participant.agent_id == new.agent_id)
    return not any(db.scalar(query.limit(1)) for query in (compared, coming))


def _compare(db: Transaction, site: Site, new: Entry, old: Entry) -> None:
    seconds = 0.0
    for each in (new, old):
        entry = db.get_one(Entry, (each.agent_id, each.game))  # It may have been paused since.
        if not (_is_free(entry) and entry.trial and entry.trial.episodes):
            return
        seconds += entry.trial.seconds / entry.trial.episodes
    affordable = UNASKED_SECONDS / max(seconds, 1e-9)
    if affordable >= FEWEST_EPISODES:
        limits = site.settings.max_episodes, site.settings.max_member_episodes
        most = int(min(affordable, MOST_EPISODES, *limits))
        request = ComparisonRequest(
            game=new.game, new=new.agent_id, old=old.agent_id, max_episodes=most
        )
        # They may fit different roles, and that must not hold up the board.
        with suppress(BadInput, NotFound):
            book_comparison(db, request, ADMINISTRATOR, requester_id=None)
