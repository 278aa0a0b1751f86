"""JaxMARL's games in Arena, against a plain jit-and-vmap loop with the same network.

The loop is as JaxMARL's baselines evaluate: one compiled scan over `step`, which resets finished
episodes, and keeps no record. Both run on one core, compiled beforehand. Only the moves of living
units count, on both sides.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.common import Layers, compare, in_turn, random_layers, save_network, use_one_core

GAMES = {"jaxmarl:MPE_simple_spread_v3": 16_384, "jaxmarl:HeuristicEnemySMAX(map_name=2s3z)": 2048}
"""Each with the episodes of a round."""
HIDDEN = (64, 64)
LOOP_WIDTHS = (128, 1024)
"""The loop gets the better of these batch sizes."""
MOVES_PER_EPISODE = 25
TARGET = 0.5

Play = Callable[[], int]
"""Returns the moves that it made."""


def plain_loop(env: Any, layers: Layers, width: int, steps: int) -> Play:
    import jax
    import jax.numpy as jnp

    def by_agent(values: dict[str, Any]) -> Any:
        return jnp.stack([values[agent] for agent in env.agents])

    def advance(carry: Any, key: Any) -> tuple[Any, Any]:
        (seen, state, dead), (acting, stepping) = carry, jax.random.split(key)
        for weight, bias in layers[:-1]:
            seen = jnp.tanh(seen @ weight.T + bias)
        logits = seen @ layers[-1][0].T + layers[-1][1]
        if "SMAX" in env.name:
            logits = jnp.where(by_agent(jax.vmap(env.get_avail_actions)(state)), logits, -jnp.inf)
        joint = dict(zip(env.agents, jax.random.categorical(acting, logits), strict=True))
        keys = jax.random.split(stepping, width)
        seen, state, rewards, dones, _ = jax.vmap(env.step)(keys, state, joint)
        after = (by_agent(seen), state, by_agent(dones) & ~dones["__all__"])
        return after, ((~dead).sum(), by_agent(rewards).sum())

    def run(key: Any) -> Any:
        seen, state = jax.vmap(env.reset)(jax.random.split(key, width))
        start = (by_agent(seen), state, jnp.zeros((len(env.agents), width), bool))
        return jax.lax.scan(advance, start, jax.random.split(key, steps))[1]

    compiled = jax.jit(run)
    return lambda: int(compiled(jax.random.PRNGKey(0))[0].sum())


def rates(play: Play) -> tuple[float, float]:
    """Moves a second by the clock, and by the processor time of this process."""
    wall, processor = time.perf_counter(), time.process_time()
    moves = play()
    return moves / (time.perf_counter() - wall), moves / (time.process_time() - processor)


def measure(name: str, episodes: int, folder: Path) -> None:
    from arena.agents.loading import load_agent
    from arena.agents.spec import parse_spec
    from arena.engine.plan import plan_match
    from arena.games.registry import load_game
    from arena.local.play import play_match

    game: Any = load_game(name)
    role = game.roles[0]
    layers = random_layers((*role.views["jaxmarl"].shape, *HIDDEN, role.actions.count), seed=0)
    path = save_network(folder / "network.safetensors", layers, "jaxmarl")
    agent = load_agent(parse_spec(str(path)), game)
    plan = plan_match(game, [agent.profile], episodes=episodes, seed=0)
    plays: list[Play] = [lambda: play_match(game, plan, [agent]).tally.moves]
    for width in LOOP_WIDTHS:
        plays.append(plain_loop(game.env, layers, width, MOVES_PER_EPISODE * episodes // width))
    for play in plays:
        play()
    measures: list[Any] = [lambda play=play: rates(play) for play in plays]
    rounds: list[list[Any]] = in_turn(*measures)
    for place, clock in enumerate(("by the clock", "by processor time")):
        ours, *loops = ([each[place] for each in figures] for figures in rounds)
        compare(f"{name}, {clock}", ours, max(loops, key=sum), TARGET)


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        for name, episodes in GAMES.items():
            measure(name, episodes, Path(folder))


if __name__ == "__main__":
    main()
