"""Gives entries their Nash averages: against each other in pools, or against tasks."""

from collections.abc import Iterable, Sequence

import numpy as np

from arena.ratings.alpha_rank import alpha_rank
from arena.ratings.incomplete import decided_field
from arena.ratings.nash import CancelCheck, nash_averages, skill_intervals, task_averages
from arena.ratings.pairs import Bools, Floats, Ints
from arena.reports.entries import LeaderboardEntry
from arena.reports.leaderboard import TaskEntry, name_some

POOL_CAVEAT = (
    "The Nash average is the payoff against the pool's unbeatable mixture, so clones and weak "
    "agents cannot move it. It misleads lower down: it ignores results against anyone outside "
    "that mixture."
)
TASK_CAVEAT = (
    "The Nash average is the score on the hardest mixture of the scenarios or tasks, each rescaled "
    "from 0 to 1. It misleads lower down: it ignores results outside that mixture."
)


def rate_pools(
    entries: Sequence[LeaderboardEntry], payoffs: Floats, played: Bools, *, scale: float = 1.0
) -> list[Ints]:
    """Sets the Nash averages, Nash weights and Alpha-Ranks, and gives who has them in each pool.

    `payoffs` has a guess for each pair that has not `played`, and `scale` turns it into the board's
    unit. An entry whose average would rest on a guess is flagged instead.
    """
    established = np.array([not entry.provisional for entry in entries], dtype=np.bool_)
    fields = []
    for pool in {entry.pool for entry in entries} - {None}:
        members = np.flatnonzero([entry.pool == pool for entry in entries])
        among = np.ix_(members, members)
        decided = decided_field(payoffs[among], played[among], established[members])
        for index in members[~decided]:
            entries[index].flags.append("incomplete")
        if len(field := members[decided]):
            own = payoffs[np.ix_(field, field)]
            nash, shares = nash_averages(own), alpha_rank(scale * own)
            for place, entry in enumerate(entries[index] for index in field):
                entry.nash = scale * float(nash.averages[place])
                entry.nash_weight, entry.alpha_rank = (
                    float(nash.weights[place]),
                    float(shares[place]),
                )
            fields.append(field)
    return fields


def rate_tasks(
    entries: Sequence[LeaderboardEntry],
    tasks: Iterable[str],
    scores: Floats,
    errors: Floats | None = None,
    *,
    rescale: bool = False,
    resamples: int = 0,
    check: CancelCheck | None = None,
) -> list[TaskEntry]:
    """Sets the Nash averages and weights, and their intervals from standard `errors`."""
    nash = task_averages(scores, rescale=rescale)
    for entry, skill, weight in zip(entries, nash.skill, nash.agent_weights, strict=True):
        entry.nash, entry.nash_weight = float(skill), float(weight)
    if resamples and errors is not None:
        ends = skill_intervals(scores, errors, rescale=rescale, resamples=resamples, check=check)
        for entry, (low, high) in zip(entries, ends.tolist(), strict=True):
            entry.nash_interval = (low, high)
    weighed = zip(tasks, nash.task_weights, nash.difficulty, strict=True)
    return [TaskEntry(name=name, nash_weight=w, difficulty=d) for name, w, d in weighed]


def incomplete_notes(entries: Iterable[LeaderboardEntry]) -> list[str]:
    names = [entry.name for entry in entries if "incomplete" in entry.flags]
    note = (
        f"There is no Nash average or Alpha-Rank for {name_some(names)}, since it would rest on "
        "a pair that has not met. The other agents' are worked out among themselves."
    )
    return [note] if names else []
