"""How long a command takes from start to finish, once its kernels are cached.

In a clone of the repository, matches are timed beside release 0.1.0.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.common import (
    CONNECT_FOUR_WIDTHS,
    in_turn,
    random_layers,
    report,
    torch_network,
    typical,
    unpack_release,
)
from benchmarks.networks import save

COMMANDS = {"--help": 0.5, "play connect_four mcts heuristic --episodes 100": 2.0}
FILES = {"policy.pt": ",activation=relu", "policy.onnx": ""}


def seconds_for(arguments: str, source: Path | None = None) -> float:
    started, environment = time.perf_counter(), {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    if source:
        environment["PYTHONPATH"] = str(source)  # Its children must not find the installed Arena.
    command = [sys.executable, "-m", "arena", *arguments.split()]
    subprocess.run(command, check=True, capture_output=True, cwd=source, env=environment)
    return time.perf_counter() - started


def beside_the_release(folder: Path) -> None:
    if not unpack_release(folder):
        return
    network = torch_network(random_layers(CONNECT_FOUR_WIDTHS, 0), "relu")
    for name, options in FILES.items():
        path = save(network, folder / name, CONNECT_FOUR_WIDTHS[:1])
        arguments = f"play connect_four {path}{options} random --episodes 100"
        measures = [partial(seconds_for, arguments, source) for source in (None, folder)]
        for measure in measures:
            measure()
        now, then = in_turn(*measures)
        ratio = median(own / other for own, other in zip(now, then, strict=True))
        figure = f"{median(now):.2f} s against {median(then):.2f} s, {ratio:.2f} times"
        report(f"100 episodes of {name}, beside 0.1.0", figure, "0.5 times", met=ratio <= 0.5)


def main() -> None:
    for arguments, target in COMMANDS.items():
        seconds_for(arguments)
        seconds = typical(partial(seconds_for, arguments))
        report(
            f"arena {arguments}", f"{seconds:.2f} s", f"under {target:g} s", met=seconds < target
        )
    with tempfile.TemporaryDirectory() as folder:
        beside_the_release(Path(folder))


if __name__ == "__main__":
    main()
