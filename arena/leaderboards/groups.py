"""Rates groups of a board's agents, with the member as the unit (Agarwal et al., 2021)."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import stdtrit

from arena.ratings.means import TAIL
from arena.ratings.pairs import Z95, Floats
from arena.ratings.seeds import Figure, SeedScores
from arena.reports.entries import Estimate, LeaderboardEntry
from arena.reports.groups import Group, GroupContrast
from arena.reports.leaderboard import Leaderboard
from arena.reports.payoffs import Payoffs

MOST_CONTRASTS = 5
"""Each group is set against so many of those below it."""


def add_groups(board: Leaderboard) -> None:
    """From its entries' `group`. Other pools than the main one are on other scales."""
    members: dict[str, list[LeaderboardEntry]] = defaultdict(list)
    for entry in board.entries:
        if entry.group and not entry.pool and entry.estimate(board.ranked_by)[0] is not None:
            members[entry.group].append(entry)
    if not members:
        return
    names = sorted(members)
    entries = [entry for name in names for entry in members[name]]
    estimates = [entry.estimate(board.ranked_by) for entry in entries]
    scores = SeedScores.of_means(
        [value or 0.0 for value, _ in estimates],
        [np.ptp(ends or 0.0) / (2 * Z95) for _, ends in estimates],
        [[n for n, entry in enumerate(entries) if entry.group == name] for name in names],
    )
    order = sorted(range(len(names)), key=lambda index: -scores.iqm(index).value)
    for place, index in enumerate(order):
        own = [entry.name for entry in members[names[index]]]
        group = Group(name=names[index], members=own, iqm=_estimate(scores.iqm(index)))
        _add_cross_play(group, board.payoffs)
        for other in order[place + 1 :][:MOST_CONTRASTS]:
            # The results chose which is ahead, so the test has two sides.
            found = scores.contrast(index, other, margin=0.0, alpha=TAIL)
            group.against.append(
                GroupContrast(
                    other=names[other],
                    decision=found.decision,
                    too_few_seeds=found.too_few_seeds,
                    iqm_gain=_estimate(found.iqm_gain),
                    probability_of_improvement=_estimate(found.probability),
                )
            )
        board.groups.append(group)


def _estimate(figure: Figure) -> Estimate:
    return Estimate(value=figure.value, interval=figure.interval)


def _add_cross_play(group: Group, payoffs: Payoffs) -> None:
    """Among the members that have played themselves and another."""
    if payoffs.intervals is None:
        return
    names = [name for name in group.members if name in payoffs.across]
    rows, columns = ([*map(each.index, names)] for each in (payoffs.agents, payoffs.across))
    table = np.array([[payoffs.matrix[r][c] for c in columns] for r in rows], np.float64)
    table = table.reshape(len(names), len(names))
    met = ~np.isnan(table)
    kept = met.diagonal() & ((met | met.T).sum(axis=1) > 1)
    table = table[np.ix_(kept, kept)]
    if not np.isnan(_crossed(table)):
        group.own_partners = _jackknife(_own, table)
        group.other_seeds = _jackknife(_crossed, table)
        group.cross_play_gap = _jackknife(lambda part: _own(part) - _crossed(part), table)


def _own(table: Floats) -> float:
    return float(table.diagonal().mean())


def _crossed(table: Floats) -> float:
    cells = table[~np.eye(len(table), dtype=np.bool_) & ~np.isnan(table)]
    return float(cells.mean()) if len(cells) else np.nan


def _jackknife(statistic: Callable[[Floats], float], table: Floats) -> Estimate:
    """Leaves each member out in turn, as row and as column. That takes three."""
    value, count = statistic(table), len(table)
    others: Sequence[float] = [
        statistic(np.delete(np.delete(table, n, 0), n, 1)) for n in range(count)
    ]
    if count < 3 or np.isnan(others).any():
        return Estimate(value=value)
    margin = float(stdtrit(count - 1, 1 - TAIL) * np.sqrt((count - 1) * np.var(others)))
    return Estimate(value=value, interval=(value - margin, value + margin))
