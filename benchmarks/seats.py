"""How the time and the memory of a battle grow with its seats, beside MAgent2's own loop."""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np
from magent2.environments import battle_v4

import arena
from arena.games.registry import load_game
from benchmarks.common import report, use_one_thread

MAP_SIZES, CYCLES, EPISODES = (20, 45, 110), 100, 4


def own_loop(size: int) -> int:
    moves, rng = 0, np.random.default_rng(0)
    for seed in range(EPISODES):
        env = battle_v4.parallel_env(map_size=size, max_cycles=CYCLES)
        env.reset(seed=seed)
        while env.agents:
            moves += len(env.agents)
            env.step(dict(zip(env.agents, rng.integers(21, size=len(env.agents)), strict=True)))
    return moves


def seconds_a_move(play: Callable[[], int]) -> float:
    started = time.process_time()
    moves = play()
    return (time.process_time() - started) / moves


def measure(size: int) -> tuple[int, float, float]:
    """The seats, the seconds a move, and the most bytes that Python held for each seat."""
    game = load_game(f"magent2:battle(map_size={size},max_cycles={CYCLES})")

    def play() -> int:
        return arena.play(game, "random", "random", episodes=EPISODES, seed=0).moves

    play()
    own, theirs = seconds_a_move(play), seconds_a_move(lambda: own_loop(size))
    tracemalloc.start()
    play()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(
        f"{game.seats} seats: {own * 1e6:.0f} µs a move, {own / theirs:.1f} times the library's "
        f"loop; {peak / 2**20:.0f} MB"
    )
    return game.seats, own, peak / game.seats


def main() -> None:
    use_one_thread()
    (few, *small), *_, (many, *large) = map(measure, MAP_SIZES)
    for what, before, after in zip(("Time a move", "Memory a seat"), small, large, strict=True):
        ratio = after / before
        report(f"{what}, {many} against {few}", f"{ratio:.2f}", "at most 1.5", met=ratio <= 1.5)


if __name__ == "__main__":
    main()
