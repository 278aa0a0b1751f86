"""From the bytes of a results file to a leaderboard."""

import io
from itertools import compress
from typing import IO

import numpy as np

from arena.errors import BadInput
from arena.leaderboards.kinds import BoardKind
from arena.leaderboards.nash import (
    POOL_CAVEAT,
    TASK_CAVEAT,
    incomplete_notes,
    rate_pools,
    rate_tasks,
)
from arena.leaderboards.pairwise import (
    RESAMPLES,
    competitive_board,
    cycle_notes,
    describe_cycle,
    known_cells,
)
from arena.ratings.cycles import table_cyclicity
from arena.ratings.elo import find_pools
from arena.ratings.nash import rescale_tasks, separating_tasks
from arena.reports.entries import LeaderboardEntry, rank_entries
from arena.reports.leaderboard import CycleReport, Leaderboard, name_some, unplayed_notes
from arena.reports.payoffs import Payoffs
from arena.result_files.formats import read_table
from arena.result_files.games import read_games
from arena.result_files.grid import (
    Grid,
    antisymmetric_payoffs,
    read_grid,
    require_complete,
)
from arena.result_files.options import RateOptions
from arena.result_files.table import Table

_MOST_AGENTS_TO_RESAMPLE = 100
_NO_INTERVALS = "The table does not say how many games lie behind it, so there are no intervals."

PAYOFFS = BoardKind(
    name="payoffs",
    payoffs_title="Payoffs",
    payoffs_caption="What the row gets against the column.",
    nash_caveat=POOL_CAVEAT,
    margins=True,
)
TASKS = BoardKind(
    name="tasks",
    payoffs_title="Scores",
    payoffs_caption="What each agent scores on each task.",
    nash_caveat=TASK_CAVEAT,
    by_task=True,
)


def rate_file(
    data: bytes | IO[bytes], file_name: str, options: RateOptions | None = None
) -> Leaderboard:
    """Raises `BadInput`, naming the line and the cause, for a file that cannot be read safely.

    An open file must be seekable.
    """
    file, given = io.BytesIO(data) if isinstance(data, bytes) else data, options or RateOptions()
    return rate_table(read_table(file, file_name, given), given)


def rate_table(table: Table, options: RateOptions) -> Leaderboard:
    if options.kind == "games":
        return _games_board(table, options)
    if options.anchor:
        raise BadInput("An anchor shifts Elo, which needs a list of games. Leave out --anchor.")
    grid = read_grid(table, options)
    if options.kind == "payoffs":
        return _payoffs_board(grid)
    return _tasks_board(grid, options.rescale_tasks)


def _games_board(table: Table, options: RateOptions) -> Leaderboard:
    games = read_games(table, options)
    if options.anchor and options.anchor[0] not in games.names:
        raise BadInput(
            f"The anchor {options.anchor[0]!r} has no game in {table.file_name}. "
            f"Choose from {name_some(sorted(games.names))}."
        )
    notes, resamples = list(games.notes), options.resamples
    if resamples is None and len(games.names) > _MOST_AGENTS_TO_RESAMPLE:
        resamples = 0
        notes.append(
            "Intervals for the Nash averages of so many agents take a while, and were left out; "
            f"--resamples {RESAMPLES} adds them."
        )
    return competitive_board(
        None,
        games.names,
        games.totals,
        anchor=options.anchor,
        resamples=RESAMPLES if resamples is None else resamples,
        notes=notes,
    )


def _payoffs_board(grid: Grid) -> Leaderboard:
    payoffs, known, reading = antisymmetric_payoffs(grid)
    pools = find_pools(known)
    means = np.where(known, payoffs, 0.0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    entries = [
        LeaderboardEntry(name=name, mean_return=mean, pool=pool)
        if pool >= 0
        else LeaderboardEntry(name=name, flags=["unplayed"])
        for name, mean, pool in zip(grid.agents, means.tolist(), pools.tolist(), strict=True)
    ]
    unmet = np.triu(~known & (pools[:, None] == pools) & (pools >= 0), 1)
    for field in rate_pools(entries, np.where(known, payoffs, means[:, None] - means), known):
        if unmet[np.ix_(field, field)].any():  # With no Elo, nothing predicts such a pair.
            for index in field:
                entries[index].alpha_rank = None
    filled = int(unmet.sum())

    entries = rank_entries(entries, "nash")
    names = [entry.name for entry in entries]
    order = [grid.agents.index(name) for name in names]
    payoffs, known = payoffs[np.ix_(order, order)], known[np.ix_(order, order)]
    cycles = CycleReport(
        cyclicity=table_cyclicity(payoffs, known),
        strongest=describe_cycle(names, payoffs, significant=None),
    )
    notes = [*grid.notes, reading, _NO_INTERVALS, *unplayed_notes(entries), *cycle_notes(cycles)]
    if filled:
        notes.append(f"Pairs that are blank both ways ({filled}) are taken as not played.")
    notes += incomplete_notes(entries)
    if pools.max() > 0:
        notes.append("No cell connects the pools, so each is rated and ranked by itself.")
    return Leaderboard(
        kind=PAYOFFS.name,
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=names, matrix=known_cells(payoffs, known), filled=filled),
        cycles=cycles,
    )


def _tasks_board(grid: Grid, rescale: bool) -> Leaderboard:
    require_complete(grid)
    notes = [*grid.notes, _NO_INTERVALS]
    kept = separating_tasks(grid.values) if rescale else np.ones(len(grid.columns), np.bool_)
    tasks = list(compress(grid.columns, kept))
    if tied := sorted(set(grid.columns) - set(tasks)):
        notes.append(f"Tasks on which all agents tie were left out: {name_some(tied)}.")
    scores = grid.values[:, kept]
    if rescale:
        scores = rescale_tasks(scores)
        notes.append("Each task is rescaled so that its worst score is 0 and its best is 1.")

    means = zip(grid.agents, scores.mean(axis=1), strict=True)
    entries = [LeaderboardEntry(name=name, mean_return=mean, pool=0) for name, mean in means]
    weighed = rate_tasks(entries, tasks, scores)
    entries = rank_entries(entries, "nash")
    names = [entry.name for entry in entries]
    matrix = scores[[grid.agents.index(name) for name in names]].tolist()
    return Leaderboard(
        kind=TASKS.name,
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=names, matrix=matrix, tasks=tasks),
        tasks=weighed,
    )
