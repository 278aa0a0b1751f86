"""How much sooner an LLM's episodes finish together than one after another.

Run with `python -m benchmarks.llm_concurrency`. A loopback endpoint takes a fixed time over
each reply, and the same episodes are played with `concurrency=1` and with the default.
"""

import argparse

from arena.agents.spec import parse_spec
from arena.local.play import play
from benchmarks.common import report
from tests.support.endpoint import Endpoint

TARGET = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="tic_tac_toe")
    parser.add_argument("--episodes", type=int, default=32)
    parser.add_argument("--delay", type=float, default=0.2, help="seconds for each reply")
    arguments = parser.parse_args()
    seconds = []
    with Endpoint(delay=arguments.delay) as endpoint:
        for label, options in (("one after another", {"concurrency": 1}), ("together", {})):
            specs = [parse_spec(endpoint.spec(**options)), parse_spec("random")]
            result = play(arguments.game, *specs, episodes=arguments.episodes, seed=0)
            figures = f"{result.episodes} episodes, {result.agents[0].usage['calls']:g} calls"
            print(f"{label:>18}: {figures}, {result.seconds:.2f} s")
            seconds.append(result.seconds)
    ratio = seconds[0] / seconds[1]
    report("Together", f"{ratio:.1f} times sooner", f"{TARGET} times", met=ratio >= TARGET)


if __name__ == "__main__":
    main()
