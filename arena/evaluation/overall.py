"""One leaderboard across games, for the agents that play them all."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from arena.evaluation.display import board_title
from arena.evaluation.leaderboard import (
    Estimate,
    Leaderboard,
    LeaderboardEntry,
    Payoffs,
    name_some,
    rank_entries,
    task_entries,
)
from arena.games.contract import Game
from arena.ratings.nash import separating_tasks, skill_intervals, task_averages
from arena.ratings.pairs import Z95

PERCENTILES = (0, 10, 20, 30, 40, 50)
METHOD = (
    "Each game's rating is rescaled so that its board's worst is 0 and its best is 1. The Nash "
    "average weighs the games so that many alike count as one."
)
XLAND = (
    "The percentiles are of each game's normalised score: the agent's return with its worst "
    "co-player, over the most that any mixture of that board's agents can guarantee. Participation "
    "is the share of games where that score is above 0."
)
# The solver's noise is rounded off, so that an exact result has no width.
_DIGITS = 9


def rated(board: Leaderboard) -> dict[str, LeaderboardEntry]:
    """The agents of its main pool: figures from other pools are on other scales."""
    return {_key(e): e for e in board.entries if e.rank is not None and not e.pool}


def overall_board(boards: Sequence[tuple[Game, Leaderboard]], *, resamples: int = 0) -> Leaderboard:
    """Agent-against-task Nash averaging (Balduzzi et al., 2018), with XLand's percentiles."""
    tasks = {board_title(part): (game, part) for game, board in boards for part in board.by_role()}
    fields = [rated(board) for _, board in tasks.values()]
    keys = sorted(set.intersection(*map(set, fields))) if fields else []
    if not keys:
        where = f"each of {name_some([*tasks])}" if tasks else "two games"
        note = f"No agent is rated in {where} yet."
        return Leaderboard(game=None, ranked_by="nash", notes=[note])
    rescaled = [_rescaled(board) for _, board in tasks.values()]
    cells = np.array([[column[key] for column in rescaled] for key in keys])
    scores, errors = cells[..., 0], cells[..., 1]
    kept = separating_tasks(scores)
    nash = task_averages(scores[:, kept], rescale=False)

    normalised = [_normalised_scores(game, board) for game, board in tasks.values()]
    entries = [
        _entry([field[key] for field in fields], [column[key] for column in normalised])
        for key in keys
    ]
    for entry, skill, weight in zip(entries, nash.skill, nash.agent_weights, strict=True):
        entry.nash, entry.nash_weight = float(skill.round(_DIGITS)), float(weight)
    if resamples:
        ends = skill_intervals(scores[:, kept], errors[:, kept], rescale=False, resamples=resamples)
        for entry, (low, high) in zip(entries, ends.round(_DIGITS).tolist(), strict=True):
            entry.nash_interval = (low, high)
    entries = rank_entries(entries, "nash")
    return Leaderboard(
        game=None,
        ranked_by="nash",
        notes=[f"Across {name_some([*tasks], limit=12)}. {METHOD}", XLAND],
        entries=entries,
        payoffs=Payoffs(
            agents=[entry.name for entry in entries],
            matrix=scores[[keys.index(_key(entry)) for entry in entries]].tolist(),
            tasks=[*tasks],
        ),
        tasks=task_entries(compress(tasks, kept), nash),
    )


def _key(entry: LeaderboardEntry) -> str:
    return entry.agent_id or entry.name


def _entry(by_game: list[LeaderboardEntry], normalised_scores: list[float]) -> LeaderboardEntry:
    metrics = {f"percentile_{p}": np.percentile(normalised_scores, p) for p in PERCENTILES}
    metrics["participation"] = np.greater(normalised_scores, 0).mean()
    return LeaderboardEntry(
        name=by_game[0].name,
        agent_id=by_game[0].agent_id,
        episodes=sum(entry.episodes or 0 for entry in by_game),
        pool=0,
        provisional=any(entry.provisional for entry in by_game),
        metrics={name: Estimate(value=value) for name, value in metrics.items()},
    )


def _rescaled(board: Leaderboard) -> dict[str, tuple[float, float]]:
    """Each agent's rating on 0..1, with its standard error."""
    estimates = {key: entry.estimate(board.ranked_by) for key, entry in rated(board).items()}
    values = {key: value or 0.0 for key, (value, _) in estimates.items()}
    worst = min(values.values())
    span = max(values.values()) - worst or 1.0
    return {
        key: ((values[key] - worst) / span, float(np.ptp(interval or (0, 0))) / (2 * Z95 * span))
        for key, (_, interval) in estimates.items()
    }


def _normalised_scores(game: Game, board: Leaderboard) -> Mapping[str, float]:
    """XLand's score (Open Ended Learning Team, 2021), on returns shifted to start at 0."""
    entries = rated(board)
    if game.head_to_head:
        places = [board.payoffs.agents.index(entry.name) for entry in entries.values()]
        scale = game.max_return - game.min_return if game.for_chips else 1.0
        # A pair that has not met is even in the table, so it lowers nobody's worst case.
        payoffs = np.array(board.payoffs.matrix, dtype=np.float64)[np.ix_(places, places)]
        returns, guaranteed = payoffs / scale + 0.5, 0.5
    else:
        cells = [[cell.value for cell in entry.scenarios.values()] for entry in entries.values()]
        returns = np.maximum(np.array(cells) - game.min_return, 0.0)
        guaranteed = float(task_averages(returns, rescale=False).skill.max())
    scores = returns.min(axis=1) / guaranteed if guaranteed > 1e-9 else np.zeros(len(returns))
    return dict(zip(entries, scores.tolist(), strict=True))
