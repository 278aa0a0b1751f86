"""From the bytes of a results file to a leaderboard."""

from itertools import compress
from pathlib import Path

import numpy as np

from arena.errors import BadInput
from arena.leaderboards.pairwise import (
    RESAMPLES,
    competitive_board,
    cycle_notes,
    describe_cycle,
    known_cells,
)
from arena.ratings.alpha_rank import alpha_rank
from arena.ratings.cycles import table_cyclicity
from arena.ratings.elo import find_pools
from arena.ratings.incomplete import decided_field
from arena.ratings.nash import nash_averages, rescale_tasks, separating_tasks, task_averages
from arena.ratings.pairs import Bools, Floats
from arena.reports.entries import LeaderboardEntry, rank_entries
from arena.reports.leaderboard import (
    CycleReport,
    Leaderboard,
    Payoffs,
    incomplete_notes,
    name_some,
    task_entries,
    unplayed_notes,
)
from arena.result_files.columns import is_games_header
from arena.result_files.games import read_games
from arena.result_files.grid import (
    Grid,
    antisymmetric_payoffs,
    is_grid_header,
    read_grid,
    require_complete,
)
from arena.result_files.options import RateOptions
from arena.result_files.table import Table, read_table

_MOST_AGENTS_TO_RESAMPLE = 100
_NO_INTERVALS = "The table does not say how many games lie behind it, so there are no intervals."


def read_results_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def rate_file(data: bytes, file_name: str, options: RateOptions | None = None) -> Leaderboard:
    """Raises `BadInput`, naming the line and the cause, for a file that cannot be read safely."""
    given = options or RateOptions()

    def is_header(cells: list[str], following: list[str]) -> bool:
        if given.kind == "games":
            return is_games_header(cells, given)
        return is_grid_header(cells, following)

    return rate_table(read_table(data, file_name, given.encoding, is_header), given)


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
    entries = [LeaderboardEntry(name=name, flags=["unplayed"]) for name in grid.agents]
    filled = 0
    for pool in range(pools.max() + 1):
        members = np.flatnonzero(pools == pool)
        own, met = payoffs[np.ix_(members, members)], known[np.ix_(members, members)]
        filled += int(np.triu(~met, 1).sum())
        means = np.array([row[seen].mean() for row, seen in zip(own, met, strict=True)])
        for agent, mean in zip(members.tolist(), means, strict=True):
            entries[agent] = LeaderboardEntry(name=grid.agents[agent], mean_return=mean, pool=pool)
        guessed = np.where(met, own, means[:, None] - means)
        _add_nash([entries[agent] for agent in members], guessed, met)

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
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=names, matrix=known_cells(payoffs, known), filled=filled),
        cycles=cycles,
    )


def _add_nash(entries: list[LeaderboardEntry], guessed: Floats, known: Bools) -> None:
    field = decided_field(guessed, known, established=np.ones(len(known), dtype=np.bool_))
    for entry in compress(entries, ~field):
        entry.flags.append("incomplete")
    if field.any():
        among = np.ix_(field, field)
        nash, shares = nash_averages(guessed[among]), alpha_rank(guessed[among])
        complete = not np.triu(~known[among], 1).any()
        for place, entry in enumerate(compress(entries, field)):
            entry.nash, entry.nash_weight = float(nash.averages[place]), float(nash.weights[place])
            entry.alpha_rank = float(shares[place]) if complete else None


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

    nash = task_averages(scores, rescale=False)
    rows = zip(grid.agents, scores.mean(axis=1), nash.skill, nash.agent_weights, strict=True)
    entries = rank_entries(
        (
            LeaderboardEntry(name=name, mean_return=mean, nash=skill, nash_weight=weight, pool=0)
            for name, mean, skill, weight in rows
        ),
        "nash",
    )
    names = [entry.name for entry in entries]
    matrix = scores[[grid.agents.index(name) for name in names]].tolist()
    return Leaderboard(
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=names, matrix=matrix, tasks=tasks),
        tasks=task_entries(tasks, nash),
    )
