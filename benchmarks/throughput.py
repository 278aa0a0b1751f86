"""`arena play` between two small networks on one core, beside the loops that people write.

Run with `python -m benchmarks.throughput`. The Pgx row needs the `benchmarks` extra.
"""

import importlib.util
import tempfile
import time
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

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

LOOP_SECONDS = 2.0
PGX_BATCH = 4096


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


def pgx_batches(policies: Sequence[Layers]) -> float:
    """Episodes in one compiled loop. Only the network to move runs; only live moves count."""
    jax, pgx = import_module("jax"), import_module("pgx")
    game, jnp = pgx.make("connect_four"), jax.numpy

    def move(state: Any, layers: Layers, key: Any) -> tuple[Any, Any]:
        values = state.observation.reshape(PGX_BATCH, -1).astype(jnp.float32)
        for weight, bias in layers[:-1]:
            values = jnp.tanh(values @ weight.T + bias)
        logits = jnp.where(state.legal_action_mask, values @ layers[-1][0].T + layers[-1][1], -1e9)
        actions = jax.random.categorical(key, logits)
        return jax.vmap(game.step)(state, actions), (~state.terminated).sum()

    def both_move(carried: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        state, key, moves = carried
        for layers in policies:
            key, own = jax.random.split(key)
            state, live = move(state, layers, own)
            moves += live
        return state, key, moves

    def episodes(key: Any) -> Any:
        start = (jax.vmap(game.init)(jax.random.split(key, PGX_BATCH)), key, 0)
        return jax.lax.while_loop(lambda carried: ~carried[0].terminated.all(), both_move, start)[2]

    compiled = jax.jit(episodes)
    compiled(jax.random.key(0)).block_until_ready()
    started = time.perf_counter()
    moves = sum(int(compiled(jax.random.key(seed))) for seed in range(1, 16))
    return moves / (time.perf_counter() - started)


def forward_passes(path: Path) -> float:
    """Arena's own network alone, on batches of the size that it is given in play."""
    from arena.agents.loading import load_agent
    from arena.agents.spec import parse_spec
    from arena.games.registry import load_game

    network = vars(load_agent(parse_spec(str(path)), load_game("connect_four")))["model"].networks[
        0
    ]
    boards = (np.random.default_rng(0).random((4096, 84)) < 0.15).astype(np.float32)
    network(boards)
    started = time.perf_counter()
    for _ in range(500):
        network(boards)
    return 500 * len(boards) / (time.perf_counter() - started)


def saved(folder: str, policies: Sequence[Layers], view: str) -> list[Path]:
    paths = [Path(folder, f"{view}{index}.safetensors") for index in range(len(policies))]
    return [save_network(path, layers, view) for path, layers in zip(paths, policies, strict=True)]


def connect_four(folder: str) -> None:
    policies = [random_layers(CONNECT_FOUR_WIDTHS, seed) for seed in range(2)]
    files = saved(folder, policies, "pettingzoo")
    ours, loop, bare, *pgx = in_turn(
        lambda: play_rate("connect_four", files, 250_000),
        lambda: pettingzoo_loop(policies),
        lambda: forward_passes(files[0]),
        *([lambda: pgx_batches(policies)] if importlib.util.find_spec("pgx") else []),
    )
    compare("Connect Four, PettingZoo loop", ours, loop, 300)
    if pgx:
        compare("Connect Four, Pgx", ours, pgx[0], 2)
    else:
        print("Connect Four, Pgx: not run, since Pgx is not installed.")
    share = median(own / other for own, other in zip(ours, bare, strict=True))
    print(f"Connect Four: {share:.0%} of the bare forward pass ({median(bare):,.0f} a second)")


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
        connect_four(folder)
        beside_openspiel(folder, "leduc_poker", (30, 64, 64, 3), 1_000_000, target=200)
        beside_openspiel(folder, "openspiel:connect_four", (126, 64, 64, 7), 30_000, target=20)


if __name__ == "__main__":
    main()
