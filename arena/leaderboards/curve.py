"""A learning curve from results, whether they were played here or on a server."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from arena.engine.tally import Tally
from arena.games.contract import Game
from arena.leaderboards.estimates import exam_score
from arena.matchmaking.fixtures import Fixture, Played, pair_totals
from arena.ratings.curves import against_anchor, clear_falls
from arena.ratings.elo import gap_variances
from arena.ratings.pairs import Z95, Bools, Floats, PairTotals
from arena.ratings.smoothing import smoothed
from arena.reports.curve import Curve, Point, Regression
from arena.reports.leaderboard import name_some

ANCHOR_ELO = 1000.0


class Checkpoint(NamedTuple):
    key: str
    """By which fixtures name it. Copies share one."""
    name: str
    step: int | None
    run: str | None = None
    agent_id: str | None = None


def in_order(checkpoints: Sequence[Checkpoint]) -> list[Checkpoint]:
    """By step; those with none come last."""
    return sorted(checkpoints, key=lambda each: (each.step is None, each.step or 0))


def by_run(checkpoints: Sequence[Checkpoint]) -> list[list[Checkpoint]]:
    ordered = sorted(in_order(checkpoints), key=lambda each: each.run or "")
    return [list(run) for _, run in groupby(ordered, key=lambda each: each.run)]


def curve_totals(
    game: Game, anchor: str, checkpoints: Sequence[Checkpoint], results: Sequence[Played]
) -> tuple[dict[str, int], PairTotals]:
    """With each key's index. The anchor is first, and whoever else has played comes last."""
    others = sorted({key for each in results for key in each.fixture.agents})
    keys = list(dict.fromkeys([anchor, *(each.key for each in in_order(checkpoints)), *others]))
    return {key: n for n, key in enumerate(keys)}, pair_totals(game, keys, results)


def elo_curve(
    game: Game,
    anchor: tuple[str, str],
    checkpoints: Sequence[Checkpoint],
    results: Sequence[Played],
) -> Curve:
    """`anchor` is a key and a name."""
    index, totals = curve_totals(game, anchor[0], checkpoints, results)
    fit, points, placed = against_anchor(totals), [], []
    runs = _steps_by_run(checkpoints, index, fit.rated & ~fit.placed)
    trend = smoothed(fit.lead, fit.covariance, runs)
    for each in in_order(checkpoints):
        n = index[each.key]
        points.append(point := _point(each, int(totals.episodes[n].sum())))
        if fit.rated[n]:
            elo, reach = ANCHOR_ELO + fit.lead[n], Z95 * np.sqrt(max(fit.covariance[n, n], 0))
            point.elo, point.elo_interval = float(elo), (float(elo - reach), float(elo + reach))
            point.smoothed_elo = float(ANCHOR_ELO + trend[n])
            placed += [each.name] * bool(fit.placed[n])
    rated = [each for each in checkpoints if fit.rated[index[each.key]]]
    tables = {
        "games": (totals.advantage(), totals.advantage_variance()),
        "rating": (fit.lead[:, None] - fit.lead, gap_variances(fit.covariance)),
    }
    notes = [
        f"No finite Elo fits {name_some(placed)}: every game between their group and that of "
        f"{anchor[1]} went one way, so the true gap may be much larger. A nearer anchor would tell."
    ] * bool(placed)
    basis = f"Elo with {anchor[1]} at {ANCHOR_ELO:g}. The intervals are of each gap to it."
    if not np.array_equal(trend, fit.lead):
        basis += " The figure's dots are these ratings, and its line smooths them over steps."
    return Curve(
        game=game.name,
        measure="elo",
        label=f"Elo ({anchor[1]} = {ANCHOR_ELO:g})",
        basis=basis,
        total_episodes=sum(each.tally.episodes for each in results),
        pairings=int(np.triu(totals.played).sum()),
        points=points,
        regressions=_regressions(rated, index, tables),
        notes=notes,
    )


def _steps_by_run(
    checkpoints: Sequence[Checkpoint], index: dict[str, int], usable: Bools
) -> list[dict[int, int]]:
    """Each run's steps by index. A copy of the anchor or of an earlier checkpoint tells no more."""
    runs, seen = list[dict[int, int]](), {0}
    for run in by_run(checkpoints):
        runs.append({})
        for each in run:
            if each.step is not None and usable[n := index[each.key]] and n not in seen:
                runs[-1][n] = each.step
                seen.add(n)
    return runs


def exam_results(key: str, fixtures: Sequence[Fixture], results: Sequence[Played]) -> list[Played]:
    """One for each fixture of the exam, with an empty tally where it has not been played."""
    found = []
    for fixture in fixtures:
        agents = (key, *fixture.agents[1:])
        own = [
            each
            for each in results
            if (each.fixture.agents, each.fixture.scenario) == (agents, fixture.scenario)
        ]
        tally = sum((each.tally for each in own), Tally.empty(len(agents)))
        exact = bool(own) and all(each.exact for each in own)
        found.append(Played(fixture._replace(agents=agents), tally, exact))
    return found


def exam_curve(
    game: Game,
    fixtures: Sequence[Fixture],
    description: str,
    checkpoints: Sequence[Checkpoint],
    results: Sequence[Played],
) -> Curve:
    sat = {each.key: exam_results(each.key, fixtures, results) for each in checkpoints}
    scores = {
        key: exam_score(game, own) for key, own in sat.items() if all(p.tally.blocks for p in own)
    }
    episodes = {key: sum(each.tally.episodes for each in own) for key, own in sat.items()}
    points = []
    for each in in_order(checkpoints):
        points.append(point := _point(each, episodes[each.key]))
        if each.key in scores:
            mean, error = scores[each.key]
            point.mean_return, point.interval = mean, (mean - Z95 * error, mean + Z95 * error)
    means, errors = np.array([*scores.values()]).reshape(-1, 2).T
    tables = {"rating": (means[:, None] - means, errors[:, None] ** 2 + errors**2)}
    rated = [each for each in checkpoints if each.key in scores]
    return Curve(
        game=game.name,
        measure="mean_return",
        label=f"Mean return ({game.unit})",
        basis=f"Each point is a {description}.",
        total_episodes=sum(episodes.values()),
        pairings=sum(each.tally.blocks > 0 for own in sat.values() for each in own),
        points=points,
        regressions=_regressions(rated, {key: n for n, key in enumerate(scores)}, tables),
    )


def _point(checkpoint: Checkpoint, episodes: int) -> Point:
    _, name, step, run, agent_id = checkpoint
    return Point(name=name, step=step, run=run, agent_id=agent_id, episodes=episodes)


def _regressions(
    checkpoints: Sequence[Checkpoint],
    index: dict[str, int],
    tables: dict[str, tuple[Floats, Floats]],
) -> list[Regression]:
    """At most one for each checkpoint, from the first table that shows any."""
    found: dict[Checkpoint, Regression] = {}
    for run in by_run([each for each in checkpoints if each.step is not None]):
        order = [index[each.key] for each in run]
        for evidence, (gaps, variances) in tables.items():
            for late, early in clear_falls(gaps, variances, order, tests=len(tables)).items():
                if run[late].step != run[early].step and run[late] not in found:
                    gap = float(gaps[order[late], order[early]])
                    size = {"score": 0.5 + gap} if evidence == "games" else {"gap": gap}
                    found[run[late]] = Regression(
                        later=run[late].name, earlier=run[early].name, **size
                    )
    return [found[each] for each in in_order(checkpoints) if each in found]
