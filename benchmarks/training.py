"""The vector environment against Gymnasium's SyncVectorEnv over the single one, on one core."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv

import arena
from benchmarks.common import (
    CONNECT_FOUR_WIDTHS,
    compare,
    in_turn,
    random_layers,
    save_network,
    use_one_core,
)

ENVS = 256
SECONDS = 1.0
TARGET = 20


def rate(envs: VectorEnv[Any, Any, Any]) -> float:
    """The learner's moves in a second of CPU time, resets left out. It plays at random."""
    rng, moves = np.random.default_rng(0), 0
    info, spent = envs.reset(seed=0)[1], np.zeros(ENVS, np.bool_)
    started = time.process_time()
    while (seconds := time.process_time() - started) < SECONDS:
        moves += int(np.count_nonzero(~spent))
        masks = info["action_mask"]
        _, _, spent, _, info = envs.step((rng.random(masks.shape) * masks).argmax(axis=1))
    return moves / seconds


def row(game: str, opponent: str | Path) -> None:
    batched = arena.environment(game, opponents=opponent, num_envs=ENVS)
    looped = SyncVectorEnv([lambda: arena.environment(game, opponents=opponent)] * ENVS)
    ours, theirs = in_turn(partial(rate, batched), partial(rate, looped))
    compare(f"{ENVS} environments of {game} with {Path(opponent).stem}", ours, theirs, TARGET)


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        layers = random_layers(CONNECT_FOUR_WIDTHS, seed=0)
        row("connect_four", save_network(Path(folder, "mlp.safetensors"), layers, "pettingzoo"))
    row("simple_spread", "random")


if __name__ == "__main__":
    main()
