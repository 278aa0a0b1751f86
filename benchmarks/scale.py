"""An arena of 50 agents and a million episodes, then of 500 and ten million.

Run with `python -m benchmarks.scale`. Every agent is uploaded and every episode played, which
takes up to half an hour on two cores.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import report
from benchmarks.serving import GAME, Arena, networks, serving

SIZES = (50, 500)
MATCHES_PER_AGENT, MATCH_EPISODES = 10, 2000
REQUESTS = 41
PATHS = (
    "/",
    f"/leaderboards/{GAME}",
    f"/games/{GAME}",
    "/agents",
    "/agents/{agent}",
    "/matches",
    "/matches/{match}",
    f"/api/v1/leaderboards/{GAME}",
    "/api/v1/agents",
    "/api/v1/agents/{agent}",
    "/api/v1/matches",
    "/api/v1/matches/{match}/episodes/0",
)


def grow(arena: Arena, agents: list[str], files: Sequence[Path]) -> str:
    """Add agents, who each play rated matches against some of the field. Returns the last match."""
    newcomers = arena.upload(files)
    agents += newcomers
    generator = np.random.default_rng(len(agents))
    for agent in newcomers:
        others = [other for other in agents if other != agent]
        for other in generator.choice(others, MATCHES_PER_AGENT, replace=False).tolist():
            match = arena.start_match([agent, other], MATCH_EPISODES, rated=True)
    arena.wait_for_rest()
    return match


def latencies(arena: Arena, **subjects: str) -> dict[str, float]:
    """Medians, in seconds, until the whole body has come."""

    def seconds_for(path: str) -> float:
        started = time.perf_counter()
        arena.client.get(path.format(**subjects)).raise_for_status()
        return time.perf_counter() - started

    return {path: median(seconds_for(path) for _ in range(REQUESTS)) for path in PATHS}


def stored_bytes(arena: Arena) -> int:
    return sum(file.stat().st_size for file in arena.data_dir.rglob("*") if file.is_file())


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch), 2) as arena:
        files, timings = networks(Path(scratch), SIZES[-1]), []
        agents: list[str] = []
        for size in SIZES:
            started = time.perf_counter()
            match = grow(arena, agents, files[len(agents) : size])
            print(f"Grown to {size} agents in {time.perf_counter() - started:.0f} s.", flush=True)
            timings.append(latencies(arena, agent=agents[-1], match=match))
        each = stored_bytes(arena) / (SIZES[-1] * MATCHES_PER_AGENT * MATCH_EPISODES)
    for path in PATHS:
        small, large = (timing[path] for timing in timings)
        figure = f"{1000 * small:.1f} ms, then {1000 * large:.1f} ms, {large / small:.2f} times"
        report(path, figure, "within 2 times", met=large <= 2 * small)
    figure = f"{each:.0f} bytes an episode"
    report("The whole data directory", figure, "under 100 bytes", met=each < 100)


if __name__ == "__main__":
    main()
