"""`arena play` between two small networks on one core, beside the loops that people write.

Run with `python -m benchmarks.throughput`. The Pgx rows need the `benchmarks` extra.
"""

import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arena.agents.checkpoints.options import Activation
from benchmarks import pgx_peers
from benchmarks.common import (
    CONNECT_FOUR_WIDTHS,
    Layers,
    compare,
    in_turn,
    play_rate,
    random_layers,
    save_network,
    torch_network,
    use_one_core,
)
from benchmarks.networks import save

LOOP_SECONDS = 2.0
LEDUC_WIDTHS = (30, 64, 64, 3)


def sample_move(network: Any, observation: Any, mask: Any, generator: np.random.Generator) -> int:
    import torch

    logits = network(torch.as_tensor(observation, dtype=torch.float32).reshape(1, -1))[0].numpy()
    weights = np.exp(logits - logits.max()) * mask
    return int(generator.choice(len(weights), p=weights / weights.sum()))


def pettingzoo_loop(policies: Sequence[Layers]) -> float:
    import pettingzoo

    environment = pettingzoo.make("aec", "classic/connect_four-v3")
    networks = dict(zip(environment.possible_agents, map(torch_network, policies), strict=True))
    generator, moves, started = np.random.default_rng(0), 0, time.perf_counter()
    while time.perf_counter() - started < LOOP_SECONDS:
        environment.reset()
        for agent in environment.agent_iter():
            seen, _, terminated, truncated, _ = environment.last()
            if terminated or truncated:
                break
            move = sample_move(networks[agent], seen["observation"], seen["action_mask"], generator)
            environment.step(move)
            moves += 1
    return moves / (time.perf_counter() - started)


def openspiel_loop(name: str, policies: Sequence[Layers]) -> float:
    import pyspiel

    game, networks = pyspiel.load_game(name), [torch_network(layers) for layers in policies]
    has_states = game.get_type().provides_information_state_tensor
    generator, moves, started = np.random.default_rng(0), 0, time.perf_counter()
    while time.perf_counter() - started < LOOP_SECONDS:
        state = game.new_initial_state()
        while not state.is_terminal():
            if state.is_chance_node():
                outcomes, odds = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(generator.choice(outcomes, p=odds))
                continue
            seen = state.information_state_tensor() if has_states else state.observation_tensor()
            network = networks[state.current_player()]
            state.apply_action(sample_move(network, seen, state.legal_actions_mask(), generator))
            moves += 1
    return moves / (time.perf_counter() - started)


def saved(
    folder: str, policies: Sequence[Layers], view: str, activation: Activation = "tanh"
) -> list[Path]:
    return [
        save_network(Path(folder, f"{view}{n}.safetensors"), layers, view, activation)
        for n, layers in enumerate(policies)
    ]


def exported(folder: str, policies: Sequence[Layers], activation: Activation) -> list[Path]:
    return [
        save(torch_network(layers, activation), Path(folder, f"{n}.onnx"), layers[0][0].shape[1:])
        for n, layers in enumerate(policies)
    ]


def connect_four(folder: str, activation: Activation, *, beside_pgx: bool) -> None:
    policies = [random_layers(CONNECT_FOUR_WIDTHS, seed) for seed in range(2)]
    formats = {
        "rebuilt": saved(folder, policies, "pettingzoo", activation),
        "ONNX": exported(folder, policies, activation),
    }
    peers = {("PettingZoo loop", 300): lambda: pettingzoo_loop(policies)}
    if beside_pgx:
        seats = [pgx_peers.sampling(layers, activation) for layers in policies]
        peers["Pgx", 3] = pgx_peers.fastest("connect_four", seats)
    own = [partial(play_rate, "connect_four", files, 150_000) for files in formats.values()]
    rates = in_turn(*own, *peers.values())
    for format, ours in zip(formats, rates, strict=False):
        for (peer, target), theirs in zip(peers, rates[len(own) :], strict=True):
            compare(f"Connect Four, {activation}, {format}, {peer}", ours, theirs, target)


def othello() -> None:
    peer = pgx_peers.fastest("othello", [pgx_peers.sampling()], pgx_peers.BATCHES[:-1])
    ours, theirs = in_turn(lambda: play_rate("othello", ["random"], 50_000), peer)
    compare("Othello, random moves, Pgx", ours, theirs, 2)


def leduc_in_a_child(folder: str) -> None:
    """With SiLU, the ONNX file is not one that Arena rebuilds."""
    policies = [random_layers(LEDUC_WIDTHS, seed) for seed in range(2)]
    files = (exported(folder, policies, "silu"), saved(folder, policies, "openspiel"))
    onnx, rebuilt = in_turn(*(partial(play_rate, "leduc_poker", each, 500_000) for each in files))
    compare("Leduc, ONNX in a child, beside a rebuilt network", onnx, rebuilt, 0.5)


def beside_openspiel(
    folder: str, game: str, widths: Sequence[int], episodes: int, target: int
) -> None:
    policies = [random_layers(widths, seed) for seed in range(2)]
    files = saved(folder, policies, "openspiel")
    ours, loop = in_turn(
        lambda: play_rate(game, files, episodes),
        lambda: openspiel_loop(game.removeprefix("openspiel:"), policies),
    )
    compare(f"{game}, OpenSpiel loop", ours, loop, target)


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        if beside_pgx := pgx_peers.installed("pgx"):
            othello()
        connect_four(folder, "relu", beside_pgx=beside_pgx)
        connect_four(folder, "tanh", beside_pgx=beside_pgx)
        leduc_in_a_child(folder)
        beside_openspiel(folder, "leduc_poker", LEDUC_WIDTHS, 1_000_000, target=200)
        beside_openspiel(folder, "openspiel:connect_four", (126, 64, 64, 7), 30_000, target=20)


if __name__ == "__main__":
    main()
