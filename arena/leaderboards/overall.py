"""One leaderboard across games, for the agents that play them all."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from arena.games.contract import Game, Kind
from arena.leaderboards.estimates import weighted_sum
from arena.ratings.elo import ELO_PER_LOGIT
from arena.ratings.means import TAIL
from arena.ratings.nash import beyond_noise, skill_intervals, task_averages
from arena.ratings.pairs import Z95, Floats
from arena.reports.entries import Estimate, LeaderboardEntry, rank_entries
from arena.reports.leaderboard import Leaderboard, Payoffs, name_some, task_entries

PERCENTILES = (0, 10, 20, 30, 40, 50)
METHOD = (
    "Each game's rating is rescaled so that its board's worst is 0 and its best is 1. The Nash "
    "average weighs the games so that many alike count as one."
)
XLAND = (
    "The percentiles are of each game's normalised score: the agent's return with its worst "
    "co-player, over the most that any mixture of that board's agents can guarantee. Participation "
    "is the share of games where that score is above 0. Only opponents that all have met count."
)
MIXED_MOTIVE = "mixed-motive games"
# Mixed-motive games in which no agent's share differs by more count as one.
_ALIKE = 0.02
# The solver's noise is rounded off, so that an exact result has no width.
_DIGITS = 9


class _Task(NamedTuple):
    ratings: dict[str, Estimate]
    clear_wins: Collection[tuple[str, str]] = ()
    """The pairs that their own games tell apart."""

    def cells(self, keys: Iterable[str]) -> Floats:
        """Rows of these agents' ratings, and of their intervals' low and high ends."""
        ratings = [self.ratings[key] for key in keys]
        return np.array([(e.value, *(e.interval or (e.value, e.value))) for e in ratings]).T

    def separates(self, keys: Collection[str]) -> bool:
        among = set(keys)
        directly = any(among.issuperset(pair) for pair in self.clear_wins)
        return directly or bool(beyond_noise(*self.cells(keys)[..., None]).all())

    def rescaled(self, keys: Iterable[str]) -> Floats:
        """`cells` on 0..1. Where the whole board is level, its spread is noise and no scale."""
        own, values = self.cells(keys), self.cells(self.ratings)[0]
        if self.separates(self.ratings):
            return np.asarray((own - values.min()) / np.ptp(values))
        level = np.ones_like(own)
        level[1] = own[1] == own[2]  # Unless it is exact, it could be anywhere on the scale.
        return level


def rated(board: Leaderboard) -> dict[str, LeaderboardEntry]:
    """The agents of its main pool, provisional ones too: other pools are on other scales."""
    main_pool = (entry for entry in board.entries if not entry.pool)
    return {_key(e): e for e in main_pool if e.estimate(board.ranked_by)[0] is not None}


def overall_board(boards: Sequence[tuple[Game, Leaderboard]], *, resamples: int = 0) -> Leaderboard:
    """Agent-against-task Nash averaging (Balduzzi et al., 2018), with XLand's percentiles."""
    parts = {part.title: (game, part) for game, board in boards for part in board.by_role()}
    fields = [rated(board) for _, board in parts.values()]
    keys = sorted(set.intersection(*map(set, fields))) if fields else []
    if not keys:
        where = f"each of {name_some([*parts])}" if parts else "two games"
        note = f"No agent is rated in {where} yet."
        return Leaderboard(game=None, ranked_by="nash", notes=[note])
    normalised = [_normalised_scores(game, board) for game, board in parts.values()]
    entries = [
        _entry([field[key] for field in fields], [column.get(key) for column in normalised])
        for key in keys
    ]

    by_game = {title: _task(board) for title, (_, board) in parts.items()}
    tasks = _tasks(by_game, {title: game for title, (game, _) in parts.items()})
    cells = np.stack([task.rescaled(keys) for task in tasks.values()], axis=2)
    scores, errors = cells[0], (cells[2] - cells[1]) / (2 * Z95)
    # A game in which these agents are level can be the hardest, and would rank them by its noise.
    separating = np.array([task.separates(keys) for task in tasks.values()])
    kept = separating if separating.any() else ~separating
    nash = task_averages(scores[:, kept], rescale=False)
    for entry, skill, weight in zip(entries, nash.skill, nash.agent_weights, strict=True):
        entry.nash, entry.nash_weight = float(skill.round(_DIGITS)), float(weight)
    if resamples:
        ends = skill_intervals(scores[:, kept], errors[:, kept], rescale=False, resamples=resamples)
        for entry, (low, high) in zip(entries, ends.round(_DIGITS).tolist(), strict=True):
            entry.nash_interval = (low, high)
    entries = rank_entries(entries, "nash")

    notes = [f"Across {name_some([*parts], limit=12)}. {METHOD}", XLAND]
    if MIXED_MOTIVE in tasks:
        notes.append("The mixed-motive games count as one, by the mean return over them.")
    if len(keys) > 1 and (level := list(compress(tasks, ~separating))):
        notes.append(f"These agents are level, within their intervals, in {name_some(level)}.")
    if unscored := [entry.name for entry in entries if not entry.metrics]:
        notes.append(
            f"There are no percentiles for {name_some(unscored)}, since they would rest on a pair "
            "that has not met."
        )
    order = [_key(entry) for entry in entries]
    table = np.stack([task.rescaled(order)[0] for task in by_game.values()], axis=1)
    return Leaderboard(
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=[e.name for e in entries], matrix=table.tolist(), tasks=[*parts]),
        tasks=task_entries(compress(tasks, kept), nash),
    )


def _key(entry: LeaderboardEntry) -> str:
    return entry.agent_id or entry.name


def _entry(by_game: list[LeaderboardEntry], normalised: list[float | None]) -> LeaderboardEntry:
    metrics = {}
    if len(scores := [score for score in normalised if score is not None]) == len(normalised):
        metrics = {f"percentile_{p}": np.percentile(scores, p) for p in PERCENTILES}
        metrics["participation"] = np.greater(scores, 0).mean()
    return LeaderboardEntry(
        name=by_game[0].name,
        agent_id=by_game[0].agent_id,
        episodes=sum(entry.episodes or 0 for entry in by_game),
        pool=0,
        provisional=any(entry.provisional for entry in by_game),
        metrics={name: Estimate(value=value) for name, value in metrics.items()},
    )


def _tasks(by_game: Mapping[str, _Task], games: Mapping[str, Game]) -> dict[str, _Task]:
    """A task for each board, but one for all the mixed-motive games, over which it is a mean.

    The hardest mixture levels all who are best somewhere, so one game in which defection pays a
    little would make up for any number in which it ruins.
    """
    mixed = [title for title, game in games.items() if game.kind is Kind.MIXED_MOTIVE]
    if len(mixed) < 2:
        return dict(by_game)
    keys = sorted(set.intersection(*(set(by_game[title].ratings) for title in mixed)))
    gains = np.array(
        [
            [by_game[title].ratings[key].value - games[title].min_return for key in keys]
            for title in mixed
        ]
    )
    # As shares of the best agent's, since some games' upper bounds are far out of reach.
    best = np.abs(gains).max(axis=1).clip(min=1e-9)
    shares = gains / best[:, None]
    alike = (np.abs(shares[:, None] - shares).max(axis=2) <= _ALIKE).sum(axis=1)
    weights = dict(zip(mixed, (1 / (best * alike)).tolist(), strict=True))
    mean = {key: weighted_sum((weights[t], by_game[t].ratings[key]) for t in mixed) for key in keys}
    return {title: by_game[title] for title in by_game if title not in mixed} | {
        MIXED_MOTIVE: _Task(mean)
    }


def _task(board: Leaderboard) -> _Task:
    estimates = {key: entry.estimate(board.ranked_by) for key, entry in rated(board).items()}
    ratings = {key: Estimate(value=v or 0.0, interval=ends) for key, (v, ends) in estimates.items()}
    return _Task(ratings, _clear_wins(board) if board.ranked_by == "elo" else ())


def _clear_wins(board: Leaderboard) -> list[tuple[str, str]]:
    """Elo's intervals are against the field's average, so one newcomer can make them all overlap.

    A lead must pass the most that noise could give, both as it was played and as Elo has it.
    """
    entries = rated(board)
    keys, elo = [*entries], np.array([entry.elo for entry in entries.values()])
    leads = np.minimum(
        _among(board, board.payoffs.matrix, entries),
        expit((elo[:, None] - elo) / ELO_PER_LOGIT) - 0.5,
    )
    blocks = _among(board, board.payoffs.episodes or [], entries) / 2
    pairs = max(int(np.count_nonzero(blocks)) // 2, 1)
    clear = leads * np.sqrt(blocks) > 0.5 * ndtri(1 - TAIL / pairs)
    return [(keys[winner], keys[loser]) for winner, loser in np.argwhere(clear)]


def _among(
    board: Leaderboard,
    table: Sequence[Sequence[float | None]],
    entries: Mapping[str, LeaderboardEntry],
) -> Floats:
    """These agents' part of one of the board's tables, with NaN for null."""
    places = np.array([board.payoffs.agents.index(e.name) for e in entries.values()], np.int64)
    return np.array(table, dtype=np.float64)[np.ix_(places, places)]


def _normalised_scores(game: Game, board: Leaderboard) -> Mapping[str, float]:
    """XLand's score (Open Ended Learning Team, 2021), on returns shifted to start at 0."""
    entries = rated(board)
    if game.head_to_head:
        # Those with a Nash average have all met its mixture, against which none gets above even.
        entries = {key: entry for key, entry in entries.items() if entry.nash is not None}
        scale = game.max_return - game.min_return if game.for_chips else 1.0
        payoffs = _among(board, board.payoffs.matrix, entries)
        met_by_all = ~np.isnan(payoffs).any(axis=0)
        if not met_by_all.any():
            return {}
        returns, guaranteed = payoffs[:, met_by_all] / scale + 0.5, 0.5
    else:
        cells = [[cell.value for cell in entry.scenarios.values()] for entry in entries.values()]
        returns = np.maximum(np.array(cells) - game.min_return, 0.0)
        guaranteed = float(task_averages(returns, rescale=False).skill.max())
    scores = returns.min(axis=1) / guaranteed if guaranteed > 1e-9 else np.zeros(len(returns))
    return dict(zip(entries, scores.tolist(), strict=True))
