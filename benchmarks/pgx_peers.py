"""Pgx and mctx at their best: whole batches of episodes in one compiled loop."""

import time
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from benchmarks.common import Layers

BATCHES = (256, 1024, 4096, 16_384)
SECONDS = 1.0

Choose = Callable[[Any, Any], Any]
"""From a batch of states and a key to their actions."""


def installed(*names: str) -> bool:
    if missing := [name for name in names if not find_spec(name)]:
        print(f"Rows beside {missing[0]} are not run: it is in the `benchmarks` extra.")
    return not missing


def fastest(
    name: str, seats: Sequence[Choose], batches: Sequence[int] = BATCHES
) -> Callable[[], float]:
    """What measures the moves a second, at whichever batch size proves best."""
    measures = [_loop(name, seats, batch) for batch in batches]
    return max(measures, key=lambda measure: max(measure(), measure()))


def _loop(name: str, seats: Sequence[Choose], batch: int) -> Callable[[], float]:
    """Only the seat to move computes, and only live moves count."""
    jax, game = import_module("jax"), import_module("pgx").make(name)

    def both_move(carried: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        state, key, moves = carried
        for choose in seats:
            key, own = jax.random.split(key)
            moves += (~state.terminated).sum()
            state = jax.vmap(game.step)(state, choose(state, own))
        return state, key, moves

    def episodes(key: Any) -> Any:
        start = (jax.vmap(game.init)(jax.random.split(key, batch)), key, 0)
        return jax.lax.while_loop(lambda carried: ~carried[0].terminated.all(), both_move, start)[2]

    compiled = jax.jit(episodes).lower(jax.random.key(0)).compile()

    def measure() -> float:
        moves, started = 0, time.perf_counter()
        while time.perf_counter() - started < SECONDS:
            moves += int(compiled(jax.random.key(moves)))
        return moves / (time.perf_counter() - started)

    return measure


def sampling(layers: Layers = (), activation: str = "relu") -> Choose:
    """From an MLP's logits; without layers, any legal move."""
    jax = import_module("jax")

    def choose(state: Any, key: Any) -> Any:
        legal = state.legal_action_mask
        values = state.observation.reshape(len(legal), -1).astype("float32") if layers else 0.0
        for number, (weight, bias) in enumerate(layers):
            values = (getattr(jax.nn, activation)(values) if number else values) @ weight.T + bias
        return jax.random.categorical(key, jax.numpy.where(legal, values, -1e9))

    return choose


def searching(name: str, network: Callable[[Any], tuple[Any, Any]], simulations: int) -> Choose:
    """mctx's PUCT, without noise. The network gives logits and values from observations."""
    jax, mctx, game = import_module("jax"), import_module("mctx"), import_module("pgx").make(name)
    jnp = jax.numpy

    def evaluate(state: Any) -> dict[str, Any]:
        logits, value = network(state.observation.astype("float32"))
        return {
            "prior_logits": jnp.where(state.legal_action_mask, logits, -1e9),
            "value": jnp.where(state.terminated, 0.0, value),
        }

    def expand(_: None, key: Any, action: Any, state: Any) -> tuple[Any, Any]:
        after = jax.vmap(game.step)(state, action)
        reward = after.rewards[jnp.arange(len(action)), state.current_player]
        discount = jnp.where(after.terminated, 0.0, -1.0)
        return mctx.RecurrentFnOutput(reward=reward, discount=discount, **evaluate(after)), after

    def choose(state: Any, key: Any) -> Any:
        root = mctx.RootFnOutput(embedding=state, **evaluate(state))
        illegal = ~state.legal_action_mask
        return mctx.muzero_policy(
            None, key, root, expand, simulations, illegal, dirichlet_fraction=0.0
        ).action

    return choose
