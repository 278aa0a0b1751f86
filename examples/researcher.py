"""From training to a paper, with no server.

    pip install sb3-contrib
    python -m examples.researcher --out study

It trains three seeds of two methods on Connect Four, tests which method is better, and writes a
table and two figures: the comparison across seeds, and each seed's rating as it learned.
"""

import argparse
import sys
from pathlib import Path

import arena
from examples.train_sb3 import new_model

METHODS = {"low-entropy": 0.0, "high-entropy": 0.2}
"""PPO, by the weight of its entropy bonus."""


def train(
    game: str, folder: Path, entropy: float, *, checkpoints: int, steps: int, seed: int
) -> None:
    model = new_model(game, seed)
    model.ent_coef = entropy
    folder.mkdir(parents=True)
    for _ in range(checkpoints):
        model.learn(steps, reset_num_timesteps=False)
        model.save(folder / f"step_{model.num_timesteps}.zip")


def study(game: str, runs: Path, out: Path, *, episodes: int, seed: int) -> None:
    last = arena.expand(runs)[-1].name.rpartition("/")[2]
    new, old = (runs / method / "*" / f"{last}.zip" for method in METHODS)
    comparison = arena.compare(game, new, old, episodes=episodes, seed=seed)
    print(comparison, end="\n\n")
    folders = [runs / method for method in METHODS]
    curve = arena.curve(game, *folders, episodes=3 * episodes, seed=seed, cache=out / "results")
    print(curve, end="\n\n")

    files = {"methods.tex": comparison, "methods.pdf": comparison, "curve.pdf": curve}
    for name, report in files.items():
        report.save(out / name)
        print(f"Wrote {out / name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="connect_four")
    parser.add_argument("--out", type=Path, default=Path("study"))
    parser.add_argument("--seeds", type=int, default=3, help="for each method")
    parser.add_argument("--checkpoints", type=int, default=8)
    parser.add_argument("--steps", type=int, default=5120, help="between checkpoints")
    parser.add_argument("--episodes", type=int, default=2000, help="for each pairing of seeds")
    parser.add_argument("--seed", type=int, default=0, help="the first")
    asked = parser.parse_args()
    runs = asked.out / "runs"
    if min(asked.seeds, asked.checkpoints) < 2 or min(asked.steps, asked.episodes) < 1:
        parser.error("it takes two seeds and two checkpoints or more, at least a step apart")
    if runs.exists():
        parser.error(f"{runs} holds the checkpoints of another run; choose another --out")

    # No two runs share a seed, since the test takes them to be independent.
    seeds = iter(range(asked.seed, asked.seed + asked.seeds * len(METHODS)))
    for method, entropy in METHODS.items():
        for seed in [next(seeds) for _ in range(asked.seeds)]:
            print(f"Training {method}, seed {seed}.", flush=True)
            budget = {"checkpoints": asked.checkpoints, "steps": asked.steps}
            train(asked.game, runs / method / f"seed{seed}", entropy, seed=seed, **budget)
    study(asked.game, runs, asked.out, episodes=asked.episodes, seed=asked.seed)


if __name__ == "__main__":
    try:
        main()
    except (arena.ArenaError, OSError) as error:
        sys.exit(f"Error: {error}")
