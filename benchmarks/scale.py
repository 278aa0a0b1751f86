"""An arena of 50 agents and a million episodes, beside one of 500 and ten million."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from sqlalchemy import func, select

from arena.games.registry import load_game
from arena.services.attempt import Attempt
from arena.services.ladders.publish import publish
from arena.services.site import Site
from arena.store.jobs import JobKind, Lease
from arena.store.shares import Priority, Share
from arena.store.tables import Match
from benchmarks.common import in_turn, report, unpack_release, use_one_thread
from benchmarks.large_arena import EPISODES, add_match, grown, seed_arena
from benchmarks.serving import GAME, Arena, networks, serving

SIZES, REQUESTS, STORED_MATCHES = (50, 500), 9, 100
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
RESAMPLING = """
import time, numpy as np
from arena.ratings.nash import bootstrap_intervals
noise = np.triu(np.random.default_rng(0).normal(0, 0.011, (500, 500)), 1)
met, started = ~np.eye(500, dtype=bool), time.perf_counter()
bootstrap_intervals(noise - noise.T, met * 0.011**2, met, resamples=4)
print(50 * (time.perf_counter() - started))
"""
"""The hardest pool: equals who have all met, of whom half are in the mixture."""


def report_growth(what: str, seconds: list[list[float]], target: float) -> None:
    ratio = median(large / small for small, large in zip(*seconds, strict=True))
    small, large = (f"{1000 * median(each):.1f} ms" for each in seconds)
    figure = f"{small}, then {large}, {ratio:.2f} times"
    report(what, figure, f"within {target:g} times", met=ratio <= target)


def publication(site: Site) -> float:
    """The seconds of a worker after one more match, with the choice of the ladder's next ones."""
    with site.database.writing() as db:
        model = db.scalars(select(Match).filter_by(status="finished").limit(1)).one()
        others = db.scalars(select(Match.agents).order_by(func.random()).limit(1)).one()
        add_match(db, model, [model.agents[1], others[0]], np.full(EPISODES // 2, 0.5))
    lease = Lease("", 1, JobKind.PUBLISH, load_game(GAME).key, 0, Share("", Priority.LADDER, "cpu"))
    started = time.perf_counter()
    commit = publish(Attempt(site, lease))
    with site.database.writing() as db:
        commit(db)
    return time.perf_counter() - started


def latency(arena: Arena, path: str) -> float:
    """Until the whole body has come."""
    [match] = arena.get("/matches?status=finished&limit=1")["items"]
    address, seconds = path.format(match=match["id"], agent=match["agents"][0]["id"]), []
    for _ in range(REQUESTS):
        started = time.perf_counter()
        arena.client.get(address).raise_for_status()
        seconds.append(time.perf_counter() - started)
    return median(seconds)


def nash_intervals(folder: Path) -> None:
    def seconds(source: Path | None) -> float:
        return float(subprocess.check_output([sys.executable, "-c", RESAMPLING], cwd=source))

    if unpack_release(folder):
        now, then = in_turn(partial(seconds, None), partial(seconds, folder))
        ratio = median(other / own for own, other in zip(now, then, strict=True))
        figure = f"{median(now):.0f} s against {median(then):.0f} s, {ratio:.1f} times sooner"
        report("Nash intervals of 500 agents, beside 0.1.0", figure, "10 times", met=ratio >= 10)


def storage(folder: Path) -> None:
    def stored() -> int:
        return sum(file.stat().st_size for file in arena.data_dir.rglob("*") if file.is_file())

    with serving(folder, 2) as arena:
        agents, before = arena.upload(networks(folder, 2)), stored()
        for _ in range(STORED_MATCHES):
            arena.start_match(agents, EPISODES, rated=True)
        arena.wait_for_rest()
    each = (stored() - before) / (STORED_MATCHES * EPISODES)
    report("The data directory", f"{each:.0f} bytes an episode", "under 100", met=each < 100)


def main() -> None:
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        seed = seed_arena(folder := Path(scratch))
        with ExitStack() as stack:
            sites = [stack.enter_context(closing(grown(seed, folder / str(n), n))) for n in SIZES]
            # One after the other, since a process keeps one board's results between publications.
            seconds = [in_turn(partial(publication, site))[0] for site in sites]
            report_growth("Publishing one more match", seconds, 3)
        with ExitStack() as stack:
            arenas = [
                stack.enter_context(serving(folder, 0, data_dir=folder / str(n))) for n in SIZES
            ]
            for path in PATHS:
                report_growth(path, in_turn(*(partial(latency, each, path) for each in arenas)), 2)
        nash_intervals(folder)
        storage(folder)


if __name__ == "__main__":
    main()
