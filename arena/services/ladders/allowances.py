"""What a ladder may spend of an LLM's budget.

It plays an LLM in, within what is left of the budget. From then on, others' matches against it cost
its owner only what they allow with `ladder_calls`.
"""

import math
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select

from arena.matchmaking.fixtures import Played
from arena.matchmaking.ladder import LadderPolicy
from arena.matchmaking.next_matches import SLOW_BLOCK_SECONDS, Booking
from arena.services.agents.meter import account_of, option_of
from arena.store.database import Transaction
from arena.store.statuses import OPEN, Origin
from arena.store.tables import Entry, Match, Participant

MOST_BLOCKS = LadderPolicy.agent_seconds / SLOW_BLOCK_SECONDS
"""After this many against rivals, a rating counts as settled even if the ladder never rests."""
ALLOWANCE_MARGIN = 2
"""An allowance must cover a match this many times over, since its cost is only estimated."""


def affordable_blocks(
    db: Transaction, entries: Sequence[Entry], results: Sequence[Played], under_way: Sequence[Match]
) -> dict[str, int]:
    """For each LLM, how many more blocks may be booked."""
    found = {}
    for entry in (each for each in entries if each.agent.kind == "llm"):
        own = [m for m in under_way if m.status in OPEN and entry.agent_id in _ids(m)]
        booked = sum(m.plan.blocks - m.tally.blocks for m in own)
        account, cost = account_of(entry.agent), _calls_a_block(entry, results)
        calls = account.calls_left(1)
        # With too little left for even one, a last match pauses it and tells its owner why.
        blocks = max(math.floor(calls / cost) - booked, 0 if own else 1)
        if entry.settled_at:
            allowed = option_of(entry.agent, "ladder_calls")
            left = allowed and allowed - _lent_calls(db, entry)
            blocks = min(blocks, max(math.floor(left / cost / ALLOWANCE_MARGIN) - booked, 0))
        # Were it played on while a match waits, the refused positions would drop out of its rating.
        found[entry.agent_id] = 0 if entry.agent_id in (m.waits_for for m in own) else blocks
    return found


def newly_settled(
    entries: Sequence[Entry],
    results: Sequence[Played],
    planned: Sequence[Booking],
    limits: dict[str, int],
    *,
    all_planned: bool,
) -> list[str]:
    """The ids of the LLMs whose own ratings need no more. `planned` includes what is under way."""
    if not limits:
        return []
    busy = {key for fixture, _ in planned for key in fixture.agents}
    met: Counter[str] = Counter()
    for fixture, tally, _ in results:
        met.update(dict.fromkeys(fixture.agents, 0 if fixture.scenario else tally.blocks))
    return [
        entry.agent_id
        for entry in entries
        if (key := entry.agent_id) in limits and not entry.settled_at and key in met
        if met[key] >= MOST_BLOCKS
        or (all_planned and limits[key] and entry.agent.plays_unasked and key not in busy)
    ]


def _ids(match: Match) -> list[str]:
    return [tag.id for tag in match.agents]


def _calls_a_block(entry: Entry, results: Sequence[Played]) -> float:
    """By its rated matches, or else by its trial, which was one block."""
    key, calls, blocks = entry.agent_id, 0.0, 0
    for fixture, tally, _ in results:
        if key in fixture.agents:
            calls += tally.agents[fixture.agents.index(key)].usage.get("calls", 0)
            blocks += tally.blocks
    if not blocks and entry.trial:
        calls, blocks = entry.trial.agents[0].usage.get("calls", 0), 1
    return max(calls / max(blocks, 1), 1)


def _lent_calls(db: Transaction, entry: Entry) -> float:
    """In all its games, since its rating there was settled."""
    since = select(Match).join(Participant).filter_by(agent_id=entry.agent_id)
    since = since.join(Entry, (Entry.agent_id == entry.agent_id) & (Entry.game == Match.game))
    matches = db.scalars(
        since.where(Match.origin == Origin.LADDER, Match.created_at > Entry.settled_at)
    )
    own = (match.tally.agents[_ids(match).index(entry.agent_id)] for match in matches)
    return sum(each.usage.get("calls", 0) for each in own)
