"""Trains Stable-Baselines3 on one of Arena's games, then rates the result against its opponents.

    pip install sb3-contrib
    python examples/train_sb3.py --game connect_four --against random --out ppo.zip

With `--server http://127.0.0.1:8000` and a token in ARENA_TOKEN, it also uploads the model.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from gymnasium.spaces import Discrete
from sb3_contrib import MaskablePPO

import arena
from arena.client import Client
from arena.errors import ArenaError, BadInput

ADMISSION_SECONDS = 120


def new_model(game: str, seed: int, opponents: Sequence[str] = ("random",)) -> MaskablePPO:
    torch.set_num_threads(1)
    env = arena.environment(game, opponents=opponents, num_envs=16)
    if not isinstance(env.single_action_space, Discrete):
        raise BadInput("This example is for games with discrete actions.")
    settings: dict[str, Any] = {"n_steps": 64, "batch_size": 256, "learning_rate": 1e-3}
    return MaskablePPO("MlpPolicy", env.to_sb3(), seed=seed, device="cpu", **settings)


def train(
    game: str, steps: int, seed: int, path: Path, opponents: Sequence[str] = ("random",)
) -> None:
    model = new_model(game, seed, opponents).learn(steps)
    with path.open("wb") as file:
        model.save(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="connect_four")
    parser.add_argument("--against", nargs="+", default=["random"], metavar="AGENT")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("ppo.zip"))
    parser.add_argument("--server", help="upload the model to this Arena")
    asked = parser.parse_args()
    if asked.server and not os.environ.get("ARENA_TOKEN"):
        parser.error("--server needs an API token in the variable ARENA_TOKEN")

    train(asked.game, asked.steps, asked.seed, asked.out, asked.against)
    for opponent in asked.against:
        print(arena.play(asked.game, asked.out, opponent, episodes=2000, seed=asked.seed))
    if asked.server:
        with Client(asked.server) as client:
            entry = client.wait(client.submit(asked.game, asked.out), timeout=ADMISSION_SECONDS)
            print(f"{client.page(entry)} is {entry.status}.")


if __name__ == "__main__":
    try:
        main()
    except (ArenaError, OSError) as error:
        sys.exit(f"Error: {error}")
