"""What the game and the engine cost beside the forward passes, in the four real-time games.

Run with `python -m benchmarks.kernels`. Two saved networks with hidden layers of 64 and 64 play a
whole shard on one core, by sampling. All CPU time outside the networks counts against the target:
views, rules, softmax, sampling, fault checks, the record and its tally.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from statistics import median
from unittest.mock import patch

import torch

from arena.agents.checkpoints.perceptron import Perceptron
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.warm_up import warm_up
from arena.games.arrays import Array
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.games.spaces import Discrete
from arena.local.play import loaded, play_match

GAMES = ("duel", "kitchen", "harvest", "cleanup")
ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}
"""Stable-Baselines3's default, and the cheapest, which makes the target hardest."""
HIDDEN = 64
TARGET = 1.0


def save_network(game: Game, activation: str, path: Path) -> str:
    role = game.roles[0]
    assert isinstance(role.actions, Discrete)
    network = torch.nn.Sequential(
        torch.nn.Linear(role.views["vector"].shape[0], HIDDEN),
        ACTIVATIONS[activation](),
        torch.nn.Linear(HIDDEN, HIDDEN),
        ACTIVATIONS[activation](),
        torch.nn.Linear(HIDDEN, role.actions.count),
    )
    torch.save(network.state_dict(), path)
    return f"{path},activation={activation},mode=sample,device=cpu"


@contextmanager
def timed_forward_passes() -> Iterator[list[float]]:
    seconds: list[float] = []
    forward = Perceptron.__call__

    def timed(network: Perceptron, inputs: Array, states: Array | None = None) -> Array:
        started = time.thread_time()
        outputs = forward(network, inputs, states)
        seconds.append(time.thread_time() - started)
        return outputs

    with patch.object(Perceptron, "__call__", timed):
        yield seconds


def measure(game: Game, activation: str, repeats: int) -> tuple[float, float]:
    """Medians of the moves a second, and of the rest of the time over the forward passes'."""
    rates, ratios = [], []
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.pt") for name in ("first", "second")]
        specs = [parse_spec(save_network(game, activation, path)) for path in paths]
        with loaded(specs, game) as agents:
            warm_up(game, agents)
            profiles = [agent.profile for agent in agents]
            for seed in range(repeats):
                plan = plan_match(game, profiles, episodes=game.shard_episodes, seed=seed)
                with timed_forward_passes() as forward:
                    started = time.thread_time()
                    moves = play_match(game, plan, agents).tally.moves
                    seconds = time.thread_time() - started
                rates.append(moves / seconds)
                ratios.append((seconds - sum(forward)) / sum(forward))
    return median(rates), median(ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=GAMES)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    print(f"{'Game':10}{'Network':9}{'Moves a second':>16}{'Game and engine / forward passes':>36}")
    for name, activation in product(arguments.games, ACTIVATIONS):
        rate, ratio = measure(load_game(name), activation, arguments.repeats)
        verdict = "met" if ratio <= TARGET else "missed"
        print(f"{name:10}{activation:9}{rate:16,.0f}{ratio:36.2f}  (at most {TARGET:g}: {verdict})")


if __name__ == "__main__":
    main()
