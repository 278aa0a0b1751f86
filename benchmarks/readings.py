"""What trying a file's readings adds to opening it, for small networks with the most readings.

Run with `python -m benchmarks.readings`.
"""

import tempfile
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import psutil

from benchmarks.common import random_layers, report, torch_network, typical, use_one_core

CASES = (
    ("connect_four", 84, 7),
    ("connect_four", 126, 7),
    ("pettingzoo:mpe/simple_spread(continuous_actions=true)", 18, 5),
    # These have no built-in twin.
    ("pettingzoo:mpe/simple_spread(continuous_actions=true,arena_max_turns=25)", 18, 5),
    ("pettingzoo:mpe/simple_spread(arena_max_turns=25)", 18, 5),
)
TIANSHOU = ("model.model.model", "model_old.model.model")
"""Where its DQN keeps the layers. Its activation is a reading too."""
TARGET_SECONDS = 3


def cpu_seconds() -> float:
    """With the children, in which ONNX runs."""
    own = psutil.Process()
    return float(sum(sum(each.cpu_times()[:2]) for each in [own, *own.children(recursive=True)]))


def seconds_to_try(name: str, path: Path, options: dict[str, str]) -> float:
    from arena.agents.loading import load_agent
    from arena.agents.spec import AgentSpec
    from arena.errors import MissingOption
    from arena.games.registry import load_game
    from arena.local.readings import open_agent

    spec, game = AgentSpec("file", str(path), options), load_game(name)
    with load_agent(spec, game) as agent:
        # Left open, since a child that has ended is no longer counted.
        kept, started = cast(Any, nullcontext(agent)), cpu_seconds()
        with suppress(MissingOption), open_agent(spec, game, lambda _: kept):
            pass
        return cpu_seconds() - started


def main() -> None:
    use_one_core()
    import torch

    with tempfile.TemporaryDirectory() as folder:
        for game, inputs, outputs in CASES:
            network = torch_network(random_layers((inputs, 64, 64, outputs), seed=0)).eval()
            weights, graph, dqn = (Path(folder, n) for n in ("weights.pt", "graph.onnx", "dqn.pth"))
            torch.save(own := network.state_dict(), weights)
            torch.onnx.export(network, (torch.zeros(1, inputs),), graph, verbose=False)
            files = [(weights, {"activation": "tanh"}), (graph, {})]
            if "continuous" not in game:
                torch.save({f"{scope}.{key}": own[key] for scope in TIANSHOU for key in own}, dqn)
                files.append((dqn, {}))
            for path, options in files:
                seconds = typical(partial(seconds_to_try, game, path, options))
                what, target = f"{game}, {inputs} inputs, {path.name}", f"under {TARGET_SECONDS} s"
                report(what, f"{seconds:.2f} s", target, met=seconds < TARGET_SECONDS)


if __name__ == "__main__":
    main()
