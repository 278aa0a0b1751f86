"""Is one method better than another? Each is several seeds, and the seed is the unit."""

import math
from collections.abc import Sequence
from itertools import combinations
from os.path import commonpath, commonprefix
from pathlib import Path

import numpy as np

from arena.agents.expansion import told_apart
from arena.agents.spec import AgentSpec, distinct_names
from arena.errors import BadInput
from arena.games.contract import Game
from arena.leaderboards.estimates import exam_score
from arena.local.field import Field, fault_notes, sat_by
from arena.local.play import Progress, usual_episodes
from arena.local.scoring import Exam
from arena.matchmaking.fixtures import Fixture, Played, match_seed, pair_totals, pairing
from arena.ratings.elo import elo_from_score
from arena.ratings.seeds import Contrast, Figure, SeedScores
from arena.ratings.sequential import CHIP_MARGIN, ELO_MARGIN, score_margin
from arena.reports.comparison import Comparison, Terms
from arena.reports.methods import Method, ProfilePoint, SeedScore

MOST_SEEDS = 50
PROFILE_POINTS = 101
_SCORE_LIMIT = 1e-3


def require_seeds(sides: Sequence[list[AgentSpec]]) -> None:
    """A file that is counted twice would pass for two seeds that agree."""
    if not all(0 < len(side) <= MOST_SEEDS for side in sides):
        raise BadInput(f"A method has from 1 to {MOST_SEEDS} seeds. Check its pattern.")
    for side in sides:
        files = [spec for spec in side if spec.kind == "file"]
        seen = [(Path(spec.source).resolve(), spec.options) for spec in files]
        if twice := [spec for n, spec in enumerate(files) if seen[n] in seen[:n]]:
            raise BadInput(f"{twice[0].source} is among one method's seeds twice. Give it once.")


def method_names(sides: Sequence[list[AgentSpec]]) -> tuple[list[str], list[str]]:
    """Of the two methods, and of all their seeds. A method's is what its seeds' names share."""
    names = distinct_names([spec.name for spec in told_apart([*sides[0], *sides[1]], every=True)])
    shared = []
    for side, own in zip(sides, (names[: len(sides[0])], names[len(sides[0]) :]), strict=True):
        # The parts that all have: `ppo` of `ppo/seed1`, of `seed1/ppo` and of `ppo_seed1`.
        parts = [part for part in own[0].split("/") if all(part in n.split("/") for n in own)]
        start = commonprefix(own)  # noqa: RUF071
        start = start.rstrip("0123456789").removesuffix("seed").strip("_-=,./ ")
        shared.append("/".join(parts) or (start if len(start) > 2 else _common_folder(side)))
    return (shared if all(shared) and shared[0] != shared[1] else ["new", "old"]), names


def _common_folder(specs: Sequence[AgentSpec]) -> str:
    files = [each for spec in specs for each in spec.members or [spec] if each.kind == "file"]
    folders = [Path(each.source).absolute().parent for each in files]
    return Path(commonpath(folders)).name if folders else ""


def compare_methods(
    field: Field,
    sides: Sequence[list[str]],
    exam: Exam | None,
    terms: Terms,
    *,
    episodes: int | None,
    max_episodes: int | None,
    seed: int,
    progress: Progress | None,
) -> Comparison:
    """`sides` has the keys of each method's seeds. Without an exam, all the seeds meet."""
    game, keys = field.game, [*sides[0], *sides[1]]
    specs = [[field.specs[key] for key in side] for side in sides]
    methods, names = method_names(specs)
    if exam:
        fixtures = [fixture for key in keys for fixture in sat_by(key, exam.fixtures)]
    else:
        fixtures = [pairing(game, *pair) for pair in combinations(keys, 2)]
    margin, unit, least_gain = _margin(game, terms, exam)
    # By place, so that a further seed changes no other match. Alone, the two sides have the same
    # deals, seed for seed.
    places = {
        key: (0 if game.solo else side, n) for side in (0, 1) for n, key in enumerate(sides[side])
    }
    deals = [
        (places[each.agents[0]], n % len(exam.fixtures) if exam else places[each.agents[1]])
        for n, each in enumerate(fixtures)
    ]
    results = _play(field, fixtures, deals, episodes, max_episodes, seed, progress)
    scores = _scores(game, keys, len(sides[0]), results, exam)
    fixed = not any(len(side) == 1 and side[0].named_by_path for side in specs)
    contrast = scores.contrast(0, 1, margin=least_gain, alpha=terms.alpha, fixed=fixed)
    if exam:
        measure, basis = f"Mean return ({game.unit})", f"A seed's score is its {exam.description}."
    else:
        measure = f"{game.unit.capitalize() if game.for_chips else 'Score'} against the field"
        what = game.unit if game.for_chips else "result (a win is 1, a draw 0.5)"
        basis = f"A seed's score is its mean {what} against the {len(keys)} agents of both sides."
    return Comparison(
        game=game.name,
        new=methods[0],
        old=methods[1],
        decision=contrast.decision,
        episodes=sum(each.tally.episodes for each in results),
        **_gain(game, contrast.mean_gain, exam),
        margin=margin,
        unit=unit,
        seeds=(len(sides[0]), len(sides[1])),
        probability_of_improvement=contrast.probability.value,
        probability_interval=contrast.probability.interval,
        iqm_gain=contrast.iqm_gain.value,
        iqm_gain_interval=contrast.iqm_gain.interval,
        p_value=contrast.p_value,
        too_few_seeds=contrast.too_few_seeds,
        too_few_episodes=contrast.decision == "undecided"
        and contrast.too_few_blocks
        and not contrast.too_few_seeds,
        measure=measure,
        basis=basis,
        methods=[_method(scores, n, name, names) for n, name in enumerate(methods)],
        notes=[*fault_notes(dict(zip(keys, names, strict=True)), results), *_advice(contrast)],
    )


def _margin(game: Game, terms: Terms, exam: Exam | None) -> tuple[float, str, float]:
    """With its unit, and as a difference of scores."""
    if exam or game.for_chips:
        margin = terms.margin or CHIP_MARGIN * (game.max_return - game.min_return)
        return margin, game.unit, margin
    return terms.margin or ELO_MARGIN, "Elo", score_margin(terms.margin or ELO_MARGIN)


def _play(
    field: Field,
    fixtures: Sequence[Fixture],
    deals: Sequence[object],
    episodes: int | None,
    max_episodes: int | None,
    seed: int,
    progress: Progress | None,
) -> list[Played]:
    slow = field.is_slow({key for fixture in fixtures for key in fixture.agents})
    episodes = episodes or usual_episodes(field.game, slow=slow)
    plans = [
        field.plan(fixture, episodes=episodes, seed=match_seed(seed, deal))
        for deal, fixture in zip(deals, fixtures, strict=True)
    ]
    if max_episodes and sum(plan.episodes for plan in plans) > max_episodes:
        least = sum(plan.block_size for plan in plans)
        if max_episodes < 2 * least:
            raise BadInput(
                f"These seeds have {len(plans):,} matches to play, which take {2 * least:,} "
                "episodes at least. Raise --max-episodes."
            )
        blocks = max_episodes // least
        plans = [plan.model_copy(update={"blocks": min(plan.blocks, blocks)}) for plan in plans]
    results, done, total = [], 0, sum(plan.episodes for plan in plans)
    for fixture, plan in zip(fixtures, plans, strict=True):
        results.append(field.play(fixture, plan))
        if progress:
            progress(done := done + plan.episodes, total)
    return results


def _scores(
    game: Game, keys: list[str], new: int, results: Sequence[Played], exam: Exam | None
) -> SeedScores:
    groups = [range(new), range(new, len(keys))]
    if exam is None:
        bounds = (game.min_return, game.max_return) if game.for_chips else (0.0, 1.0)
        return SeedScores.of_round_robin(pair_totals(game, keys, results), groups, bounds=bounds)
    sat = [[each for each in results if each.fixture.agents[0] == key] for key in keys]
    means, errors = zip(*(exam_score(game, own) for own in sat), strict=True)
    return SeedScores.of_means(means, errors, groups)


def _gain(game: Game, gain: Figure, exam: Exam | None) -> dict[str, object]:
    """In a round robin, the gap between the means is the new seeds' lead when they meet the old."""
    if exam:
        return {"mean_return": gain.value, "interval": gain.interval}
    span = game.max_return - game.min_return
    scale = span if game.for_chips else 1.0
    shares = [0.5 + each / scale for each in (gain.value, *(gain.interval or ()))]
    mean, *ends = (game.min_return + span * min(max(each, 0), 1) for each in shares)
    elo, *elo_ends = (elo_from_score(min(max(s, _SCORE_LIMIT), 1 - _SCORE_LIMIT)) for s in shares)
    return {
        "mean_return": mean,
        "interval": ends or None,
        "elo": elo,
        "elo_interval": elo_ends or None,
    }


def _method(scores: SeedScores, index: int, name: str, names: Sequence[str]) -> Method:
    low, high = scores.scores.min(), scores.scores.max()
    room = (high - low) / 10 or max(abs(high) / 10, 0.1)
    thresholds = np.union1d(np.linspace(low - room, high + room, PROFILE_POINTS), scores.scores)
    iqm, mean = scores.iqm(index), scores.mean(index)
    return Method(
        name=name,
        iqm=iqm.value,
        iqm_interval=iqm.interval,
        mean=mean.value,
        mean_interval=mean.interval,
        scores=[SeedScore(name=names[n], score=scores.scores[n]) for n in scores.groups[index]],
        profile=[
            ProfilePoint(threshold=threshold, share=share, interval=ends)
            for threshold, share, *ends in zip(
                thresholds, *scores.profile(index, thresholds), strict=True
            )
        ],
    )


def _advice(contrast: Contrast) -> list[str]:
    if contrast.too_few_seeds:
        return [
            "Train five seeds of each, or more. To learn only whether one file beats another, "
            "name the two files."
        ]
    gain = contrast.iqm_gain
    if contrast.decision == "undecided" and contrast.too_few_blocks:
        return ["Much of the doubt is chance in the games. Raise --episodes before training more."]
    if contrast.decision != "undecided" or not gain.interval or gain.value <= 0:
        return []
    times = math.ceil(((gain.interval[1] - gain.value) / gain.value) ** 2)
    if not 1 < times <= 10:
        return []
    return [f"If the gain is real, showing it may take about {times} times as many seeds."]
