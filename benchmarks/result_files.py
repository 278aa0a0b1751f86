"""The peak memory and the time of `arena rate`, for millions of games among 200 agents.

Run with `python -m benchmarks.result_files [LAYOUT...]`. The files take up to 700 MB.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.special import expit

from benchmarks.common import report, use_one_thread

AGENTS, AT_ONCE = 200, 100_000
GAMES = {"csv": 10_000_000, "jsonl": 10_000_000, "scores": 1_000_000, "pgn": 1_000_000}
MOST_MEGABYTES = 500
WINNERS, RESULTS = ("model_b", "tie", "model_a"), ("0-1", "1/2-1/2", "1-0")

# Each one's header, and a game. With scores, hardly two rows are alike.
LAYOUTS = {
    "csv": ("model_a,model_b,winner\n", "{a},{b},{winner}\n"),
    "scores": ("id,a,b,score_a,score_b\n", "{game},{a},{b},{points}.{game},1.{game}\n"),
    "jsonl": ("", '{{"model_a": "{a}", "model_b": "{b}", "winner": "{winner}"}}\n'),
    "pgn": (
        "",
        '[Round "{round}"]\n[White "{a}"]\n[Black "{b}"]\n[Result "{result}"]\n\n'
        "1. e4 e5 2. Nf3 Nc6 {result}\n\n",
    ),
}


def write_games(path: Path, count: int, header: str, layout: str) -> None:
    """Each pairing plays twice running, once from either side."""
    rng = np.random.default_rng(0)
    strengths = rng.normal(0, 1, AGENTS)
    with path.open("w") as file:
        file.write(header)
        for start in range(0, count, AT_ONCE):
            one = rng.integers(AGENTS, size=AT_ONCE // 2)
            other = (one + rng.integers(1, AGENTS, size=len(one))) % AGENTS
            first, second = np.ravel([one, other], "F"), np.ravel([other, one], "F")
            scores = rng.binomial(2, expit(strengths[first] - strengths[second]))
            games = zip(first.tolist(), second.tolist(), scores.tolist(), strict=True)
            file.writelines(
                layout.format(
                    a=f"agent {a}",
                    b=f"agent {b}",
                    game=game,
                    round=game // 2 + 1,
                    points=points,
                    winner=WINNERS[points],
                    result=RESULTS[points],
                )
                for game, (a, b, points) in enumerate(games, start)
            )


def measure(name: str, path: Path) -> None:
    command, start = [sys.executable, "-m", "arena", "rate", str(path), "--json"], time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        board = json.load(process.stdout)
        _, _, usage = os.wait4(process.pid, 0)
    assert sum(entry["episodes"] for entry in board["entries"]) == 2 * GAMES[name]
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    seconds = f"{time.monotonic() - start:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    report(
        f"{GAMES[name]:,} games as {name} ({path.stat().st_size / 1e6:,.0f} MB)",
        f"a peak of {megabytes:.0f} MB; {seconds}",
        f"under {MOST_MEGABYTES} MB",
        met=megabytes < MOST_MEGABYTES,
    )


def main(names: list[str]) -> None:
    use_one_thread()
    for name in names or LAYOUTS:
        with tempfile.TemporaryDirectory() as folder:
            write_games(path := Path(folder, "games"), GAMES[name], *LAYOUTS[name])
            measure(name, path)


if __name__ == "__main__":
    main(sys.argv[1:])
