"""Connect Four between two residual networks, on the GPU beside one CPU core. Needs a GPU."""

import tempfile
from pathlib import Path

import torch

from arena.agents.spec import AgentSpec
from arena.local.play import play
from benchmarks.common import compare, use_one_thread
from benchmarks.networks import ResNet, save

BOARD = {"planes": "mine,theirs", "rows": "top", "output": "logits"}
SEARCH = {"search": "puct", "simulations": 50, "value_side": "mover", "mode": "sample"}
ROUNDS = 3
CASES = [
    # The blocks and channels, the file, its options, and the episodes on the CPU and the GPU.
    ((6, 128), "large.pt2", {}, (64, 16_384)),
    ((6, 128), "large.onnx", {}, (64, 16_384)),
    ((2, 32), "small.onnx", {}, (2048, 65_536)),
    ((6, 128), "large.onnx", SEARCH, (2, 1024)),
]


def moves_a_second(path: Path, options: dict[str, object], episodes: int) -> float:
    spec = AgentSpec("file", str(path), BOARD | options)
    result = play("connect_four", spec, episodes=episodes, seed=0)
    if faults := sum(sum(agent.faults.values()) for agent in result.agents):
        raise SystemExit(f"There were {faults} faults with {options}, so the timing means nothing.")
    return result.moves / result.seconds


def main() -> None:
    if not torch.cuda.is_available():
        print("Skipped: torch finds no GPU.")
        return
    use_one_thread()
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for size, name, options, (few, many) in CASES:
            path = save(ResNet(*size), Path(folder, name))
            what = f"{size[0]} blocks of {size[1]}, {path.suffix}{', search' * bool(options)}"
            cpu = [moves_a_second(path, {**options, "device": "cpu"}, few) for _ in range(ROUNDS)]
            for precision in ("single", "half"):
                given = {**options, "device": "cuda", "precision": precision}
                gpu = [moves_a_second(path, given, many) for _ in range(ROUNDS)]
                compare(f"{what}, {precision} precision, beside a core", gpu, cpu, 20)


if __name__ == "__main__":
    main()
