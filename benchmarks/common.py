"""What the benchmarks share: random networks, one core, and running `arena`."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from arena.agents.checkpoints.options import Activation
from arena.games.arrays import Array

CONNECT_FOUR_WIDTHS = (84, 64, 64, 7)
ROUNDS = 5

Layers = Sequence[tuple[Array, Array]]


def use_one_thread() -> None:
    """Call it before torch or JAX is imported. Child processes inherit it."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")


def use_one_core() -> None:
    use_one_thread()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def random_layers(widths: Sequence[int], seed: int) -> Layers:
    generator = np.random.default_rng(seed)
    return [
        (
            generator.normal(0, inputs**-0.5, (outputs, inputs)).astype(np.float32),
            generator.normal(0, 0.1, outputs).astype(np.float32),
        )
        for inputs, outputs in pairwise(widths)
    ]


def save_network(path: Path, layers: Layers, view: str, activation: Activation = "tanh") -> Path:
    from arena.agents.checkpoints.rebuilt import save_mlp

    weights, biases = zip(*layers, strict=True)
    save_mlp(path, weights, biases, activation=activation, view=view)
    return path


def torch_network(layers: Layers, activation: Activation = "tanh") -> Any:
    import torch

    modules: list[torch.nn.Module] = []
    for weight, bias in layers:
        linear = torch.nn.Linear(weight.shape[1], weight.shape[0])
        linear.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
        modules += [
            linear,
            {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU, "silu": torch.nn.SiLU}[activation](),
        ]
    return torch.nn.Sequential(*modules[:-1]).requires_grad_(False)


def run_arena(*arguments: object) -> Any:
    command = [sys.executable, "-m", "arena", *map(str, arguments), "--json"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    return sys.exit(done.stderr) if done.returncode else json.loads(done.stdout)


def play_rate(game: str, agents: Sequence[Path | str], episodes: int) -> float:
    """The moves a second that `arena play` reports: records, fault checks and seeding are on."""
    result = run_arena("play", game, *agents, "--episodes", episodes, "--seed", 0)
    return float(result["moves"] / result["seconds"])


def typical(measure: Callable[[], float]) -> float:
    return median(measure() for _ in range(ROUNDS))


def in_turn(*measures: Callable[[], float]) -> list[list[float]]:
    """Each one's figures, taken round by round, so that a drifting machine favours none."""
    rounds = [[measure() for measure in measures] for _ in range(ROUNDS)]
    return [list(figures) for figures in zip(*rounds, strict=True)]


def compare(what: str, ours: list[float], theirs: list[float], target: float) -> None:
    """Of moves a second from `in_turn`. The ratio is the median of the rounds'."""
    ratios = [own / other for own, other in zip(ours, theirs, strict=True)]
    rates = f"{median(ours):,.0f} against {median(theirs):,.0f} moves a second"
    figure = f"{rates}, {median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
    report(what, figure, f"{target:g} times", met=median(ratios) >= target)


def unpack_release(folder: Path) -> bool:
    """The source of 0.1.0, if this is a clone of the repository."""
    archive = subprocess.run(["git", "archive", "3335f31"], capture_output=True, check=False)
    if archive.returncode:
        print("The rows beside the release are not run: they need the repository's history.")
        return False
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return True


def report(what: str, figure: str, target: str, *, met: bool) -> None:
    print(f"{what}: {figure} (target: {target}{'' if met else '; NOT MET'})", flush=True)
