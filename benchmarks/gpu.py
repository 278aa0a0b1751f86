"""Connect Four between two ResNet policies, on the GPU beside one CPU core. Needs a GPU."""

import tempfile
from pathlib import Path

import torch
from torch import nn

from arena.agents.spec import AgentSpec
from arena.local.play import play

BLOCKS, CHANNELS = 6, 128
EPISODES = {"cpu": 256, "cuda": 16_384}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(_convolution(CHANNELS), nn.ReLU(), _convolution(CHANNELS))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.relu(planes + self.layers(planes))


def _convolution(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, CHANNELS, 3, padding=1), nn.BatchNorm2d(CHANNELS))


def save_resnet(path: Path) -> None:
    torch.manual_seed(0)
    blocks = [Block() for _ in range(BLOCKS)]
    head = nn.Sequential(nn.Conv2d(CHANNELS, 2, 1), nn.Flatten(), nn.Linear(2 * 6 * 7, 7))
    policy = nn.Sequential(_convolution(2), nn.ReLU(), *blocks, head).eval()
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(policy, (torch.zeros(2, 2, 6, 7),), dynamic_shapes=[batch])
    torch.export.save(program, path)


def moves_a_second(path: Path, device: str, episodes: int) -> float:
    spec = AgentSpec("file", str(path), {"device": device})
    result = play("connect_four", spec, spec, episodes=episodes, seed=0)
    if faults := sum(sum(agent.faults.values()) for agent in result.agents):
        raise SystemExit(f"There were {faults} faults on {device}, so the timing means nothing.")
    return result.moves / result.seconds


def main() -> None:
    if not torch.cuda.is_available():
        print("Skipped: torch finds no GPU.")
        return
    with tempfile.TemporaryDirectory() as folder:
        save_resnet(path := Path(folder, "resnet.pt2"))
        cpu, gpu = (moves_a_second(path, device, count) for device, count in EPISODES.items())
    print(f"ResNet of {BLOCKS} blocks and {CHANNELS} channels, in moves a second")
    print(f"  one CPU core: {cpu:,.0f}")
    print(f"  {torch.cuda.get_device_name()}: {gpu:,.0f} ({gpu / cpu:.1f} times)")


if __name__ == "__main__":
    main()
