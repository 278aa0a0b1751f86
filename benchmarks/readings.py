"""What trying a file's readings adds to opening it, for small networks with the most readings.

Run with `python -m benchmarks.readings`.
"""

import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks.common import random_layers, report, torch_network, typical, use_one_core

INPUTS = (84, 126)
TARGET_SECONDS = 3


def seconds_to_try(path: Path, options: dict[str, str]) -> float:
    from arena.agents.loading import load_agent
    from arena.agents.spec import AgentSpec
    from arena.errors import MissingOption
    from arena.games.registry import load_game
    from arena.local.readings import open_agent

    spec, game = AgentSpec("file", str(path), options), load_game("connect_four")
    agent, started = load_agent(spec, game), time.perf_counter()
    with suppress(MissingOption), open_agent(spec, game, lambda _: agent):
        pass
    return time.perf_counter() - started


def main() -> None:
    use_one_core()
    import torch

    with tempfile.TemporaryDirectory() as folder:
        for inputs in INPUTS:
            network = torch_network(random_layers((inputs, 64, 64, 7), seed=0)).eval()
            weights, graph = Path(folder, "weights.pt"), Path(folder, "graph.onnx")
            torch.save(network.state_dict(), weights)
            torch.onnx.export(network, (torch.zeros(1, inputs),), graph, verbose=False)
            for path, options in ((weights, {"activation": "tanh"}), (graph, {})):
                seconds = typical(partial(seconds_to_try, path, options))
                what, target = f"{inputs} flat inputs, {path.name}", f"under {TARGET_SECONDS} s"
                report(what, f"{seconds:.2f} s", target, met=seconds < TARGET_SECONDS)


if __name__ == "__main__":
    main()
