"""One leaderboard across games, for the agents that play them all."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from arena.games.contract import Game, Kind
from arena.leaderboards.boards import KINDS, OVERALL
from arena.leaderboards.estimates import weighted_sum
from arena.leaderboards.groups import add_groups
from arena.leaderboards.kinds import entry_key, rated
from arena.leaderboards.nash import rate_tasks
from arena.ratings.nash import beyond_noise
from arena.ratings.pairs import Z95, Floats
from arena.reports.entries import Estimate, LeaderboardEntry, rank_entries
from arena.reports.leaderboard import Leaderboard, name_some
from arena.reports.payoffs import Payoffs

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


def overall_board(boards: Sequence[tuple[Game, Leaderboard]], *, resamples: int = 0) -> Leaderboard:
    """Agent-against-task Nash averaging (Balduzzi et al., 2018), with XLand's percentiles."""
    parts = {part.title: (game, part) for game, board in boards for part in board.by_role()}
    fields = [rated(board) for _, board in parts.values()]
    keys = sorted(set.intersection(*map(set, fields))) if fields else []
    if not keys:
        where = f"each of {name_some([*parts])}" if parts else "two games"
        note = f"No agent is rated in {where} yet."
        return Leaderboard(kind=OVERALL.name, game=None, ranked_by="nash", notes=[note])
    normalised = [KINDS[b.kind].normalised_scores(game, b) for game, b in parts.values()]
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
    weighed = rate_tasks(
        entries, compress(tasks, kept), scores[:, kept], errors[:, kept], resamples=resamples
    )
    for entry in entries:
        entry.nash = round(entry.nash or 0.0, _DIGITS)
        if ends := entry.nash_interval:
            entry.nash_interval = (round(ends[0], _DIGITS), round(ends[1], _DIGITS))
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
    order = [entry_key(entry) for entry in entries]
    table = np.stack([task.rescaled(order)[0] for task in by_game.values()], axis=1)
    board = Leaderboard(
        kind=OVERALL.name,
        game=None,
        ranked_by="nash",
        notes=notes,
        entries=entries,
        payoffs=Payoffs(agents=[e.name for e in entries], matrix=table.tolist(), tasks=[*parts]),
        tasks=weighed,
    )
    add_groups(board)
    return board


def _entry(by_game: list[LeaderboardEntry], normalised: list[float | None]) -> LeaderboardEntry:
    metrics = {}
    if len(scores := [score for score in normalised if score is not None]) == len(normalised):
        metrics = {f"percentile_{p}": np.percentile(scores, p) for p in PERCENTILES}
        metrics["participation"] = np.greater(scores, 0).mean()
    return LeaderboardEntry(
        name=by_game[0].name,
        agent_id=by_game[0].agent_id,
        group=by_game[0].group,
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
    return _Task(ratings, KINDS[board.kind].clear_wins(board))
