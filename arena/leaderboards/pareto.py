"""Which entrants of a game with several objectives no other beats in all of them."""

from collections.abc import Sequence

import numpy as np

from arena.reports.leaderboard import Leaderboard, name_some
from arena.reports.numbers import percent
from arena.reports.pareto import Pareto, ParetoPoint

MOST_FAULTS = 0.05
"""An episode with a fault has no objectives, so an agent could drop its bad ones by faulting."""
ROUNDING = 1e-9


def add_pareto(board: Leaderboard, objectives: Sequence[str]) -> None:
    examined = [entry for entry in board.entries if entry.mean_return is not None]
    entries = [
        entry
        for entry in examined
        if (entry.fault_rate or 0) <= MOST_FAULTS and entry.metrics.keys() >= set(objectives)
    ]
    if left_out := [entry.name for entry in examined if entry not in entries]:
        board.notes.append(
            f"The Pareto front leaves out {name_some(left_out)}, with faults in over "
            f"{percent(MOST_FAULTS)} of the episodes."
        )
    if not entries:
        return
    cells = [[entry.metrics[name] for name in objectives] for entry in entries]
    means = np.array([[cell.value for cell in row] for row in cells])
    ends = np.array([[cell.interval or (cell.value,) * 2 for cell in row] for row in cells])
    slack = ROUNDING * np.maximum(abs(means).max(axis=0), 1)
    leads = means[:, None] - means
    dominates = (leads >= -slack).all(axis=2) & (leads > slack).any(axis=2)
    on_front = np.asarray(~dominates.any(axis=0))
    dominates &= on_front[:, None]
    surely = dominates & (ends[:, None, :, 0] >= ends[:, :, 1] - slack).all(axis=2)
    points = [
        ParetoPoint(
            name=entry.name,
            values=row,
            dominated_by=[entries[other].name for other in np.flatnonzero(dominates[:, own])],
            surely_dominated=bool(surely[:, own].any()),
        )
        for own, (entry, row) in enumerate(zip(entries, cells, strict=True))
    ]
    front = [point.name for point in points if not point.dominated_by]
    board.pareto = Pareto(objectives=list(objectives), front=front, points=points)
