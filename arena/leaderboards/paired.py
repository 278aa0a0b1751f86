"""The gaps between agents that have played a game of one seat on the same deals."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import stdtrit

from arena.engine.tally import AgentTally
from arena.ratings.means import TAIL, unseen_share
from arena.reports.entries import Estimate, Gap, LeaderboardEntry


def neighbours_gaps(
    entries: Sequence[LeaderboardEntry],
    tallies: Mapping[tuple[str, str | None], AgentTally],
    span: float,
) -> list[Gap]:
    """`entries` are best first, and `tallies` is by their names and ids."""
    rated = [entry for entry in entries if entry.mean_return is not None]
    gaps = []
    for pair in pairwise(rated):
        first, second = (tallies[entry.name, entry.agent_id] for entry in pair)
        if lead := paired_lead(first, second, span):
            gaps.append(Gap(ahead=pair[0].name, behind=pair[1].name, role=None, lead=lead))
    return gaps


def paired_lead(first: AgentTally, second: AgentTally, span: float) -> Estimate | None:
    """The difference of their means over the deals that both have had; None without two such.

    As in `mean_interval`, there is room for a difference too rare to have been seen: as large
    as the spread of the returns or, if they have none, as `span`, the game's range.
    """
    shared = sorted(first.by_deal.keys() & second.by_deal.keys())
    if len(shared) < 2:
        return None
    returns = np.array([[each.by_deal[deal] for deal in shared] for each in (first, second)])
    leads, count = returns[0] - returns[1], len(shared)
    margin = max(
        float(stdtrit(count - 1, 1 - TAIL) * leads.std(ddof=1) / count**0.5),
        float(unseen_share(count) * (np.ptp(returns) or span)),
    )
    lead = float(leads.mean())
    return Estimate(value=lead, interval=(lead - margin, lead + margin))
