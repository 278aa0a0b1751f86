"""A worker's memory through a short match and one ten times as long.

Run with `python -m benchmarks.memory`.
"""

import tempfile
from pathlib import Path

from benchmarks.common import report
from benchmarks.serving import Arena, networks, serving, wait_until

LENGTHS = (500_000, 5_000_000)
FLAT = 1.1


def peak_megabytes(arena: Arena, agents: list[str], episodes: int) -> float:
    """The resident size, looked at every hundredth of a second."""
    (worker,), sizes = arena.workers(), []
    path = f"/matches/{arena.start_match(agents, episodes)}"

    def is_over() -> bool:
        sizes.append(worker.memory_info().rss / 1e6)
        return not len(sizes) % 50 and arena.get(path)["ended_at"] is not None

    wait_until(is_over, pause=0.01)
    arena.wait_for_status(path, "finished")
    return max(sizes)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, serving(Path(scratch), 1) as arena:
        agents = arena.upload(networks(Path(scratch), 2))
        short, long = (peak_megabytes(arena, agents, episodes) for episodes in LENGTHS)
    figure = f"{short:.0f} MB for {LENGTHS[0]:,} episodes, {long:.0f} MB for {LENGTHS[1]:,}"
    report(
        "A worker's peak memory",
        f"{figure}, {long / short:.2f} times",
        "flat",
        met=long < FLAT * short,
    )


if __name__ == "__main__":
    main()
