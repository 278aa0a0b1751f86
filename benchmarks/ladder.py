"""Games that the ladder needs to bring every Elo interval under ±50, beside uniform pairing.

Run with `python -m benchmarks.ladder`. Games are drawn from the Bradley-Terry model, two to a
block, and both methods are judged by the intervals that a leaderboard would publish.
"""

import argparse
from collections.abc import Callable, Sequence
from statistics import median

import numpy as np

from arena.games.arrays import Floats
from arena.matchmaking.ladder import LadderPolicy, plan_matches
from arena.ratings.elo import fit_elo, score_from_elo
from arena.ratings.pairs import PairRecord, PairTotals
from benchmarks.common import report

MARGIN = 50.0
MATCHES_AT_ONCE = 8
UNIFORM_RUNS = 5
"""For each field. One run's count varies by a fifth, as it waits for the luck of the widest."""

Matches = Sequence[tuple[int, int, int]]


class Simulation:
    def __init__(self, strengths: Floats, rng: np.random.Generator) -> None:
        self.strengths, self.rng = strengths, rng
        self.sums = np.zeros((len(strengths), len(strengths), 3))

    def play(self, matches: Matches) -> None:
        for first, second, blocks in matches:
            chance = score_from_elo(self.strengths[first] - self.strengths[second])
            scores = self.rng.binomial(2, chance, blocks) / 2
            self.sums[first, second] += blocks, scores.sum(), (scores**2).sum()

    def totals(self) -> PairTotals:
        records = []
        for first, second in np.argwhere(self.sums[..., 0]).tolist():
            blocks, total, squares = self.sums[first, second].tolist()
            records.append(PairRecord(first, second, int(blocks), 2 * int(blocks), total, squares))
        return PairTotals.from_records(len(self.strengths), records)

    @property
    def games(self) -> int:
        return 2 * int(self.sums[..., 0].sum())

    def run(self, choose: Callable[[PairTotals], Matches], *, to_rest: bool = False) -> int:
        while True:
            totals = self.totals()
            fit = fit_elo(totals)
            precise = (fit.pool == 0).all() and (fit.margin < MARGIN).all()
            if precise and not to_rest:
                return self.games
            if not (matches := choose(totals)):
                if not precise:
                    raise RuntimeError("The ladder rested before every interval was narrow.")
                return self.games
            self.play(matches)


def compare(agents: int, spread: float, seed: int) -> tuple[int, int, int, float]:
    """Games for uniform pairing, for the ladder, and until it rests; and its coverage."""
    rng = np.random.default_rng(seed)
    strengths = rng.normal(0, spread, agents)
    # Games are all that costs here, as with LLMs, so no match is padded to cover its overhead.
    policy = LadderPolicy(elo_margin=MARGIN, overhead_seconds=0.0)
    everyone, seconds = np.ones(agents, dtype=np.bool_), np.full(agents, 0.01)
    pairs = np.transpose(np.triu_indices(agents, 1))

    def ladder(totals: PairTotals) -> Matches:
        return plan_matches(
            totals, active=everyone, block_seconds=seconds, wanted=MATCHES_AT_ONCE, policy=policy
        )

    def uniform(totals: PairTotals) -> Matches:
        # Looking after each 1% more games keeps the overshoot below that.
        count = max(MATCHES_AT_ONCE, int(totals.blocks.sum()) // 200)
        return [(first, second, 1) for first, second in rng.choice(pairs, count).tolist()]

    guided = Simulation(strengths, rng)
    to_precision = guided.run(ladder)
    to_rest = guided.run(ladder, to_rest=True)
    fit = fit_elo(guided.totals())
    covered = float((np.abs(fit.rating - strengths + strengths.mean()) <= fit.margin).mean())
    plain = [Simulation(strengths, rng).run(uniform) for _ in range(UNIFORM_RUNS)]
    return round(median(plain)), to_precision, to_rest, covered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, default=40)
    parser.add_argument("--spread", type=float, default=300, help="deviation of strengths, in Elo")
    parser.add_argument("--seeds", type=int, default=9)
    options = parser.parse_args()

    print("seed  uniform   ladder  saving  ladder at rest")
    runs = []
    for seed in range(options.seeds):
        runs.append(compare(options.agents, options.spread, seed))
        uniform, ladder, rest, _ = runs[-1]
        print(f"{seed:4} {uniform:8,} {ladder:8,} {uniform / ladder:6.1f}x {rest:15,}")
    for name, pick, target in (("Least", min, 3), ("Median", median, 5)):
        saving = pick([run[0] / run[1] for run in runs])
        report(f"{name} saving", f"{saving:.2f} times", f"{target} times", met=saving >= target)
    print(
        f"Median saving, counting up to rest: {median(run[0] / run[2] for run in runs):.1f} times"
    )
    coverage = np.mean([run[3] for run in runs])
    print(f"The ladder's intervals held the truth {coverage:.1%} of the time")


if __name__ == "__main__":
    main()
