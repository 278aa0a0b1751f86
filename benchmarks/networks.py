"""An AlphaZero network for Connect Four, saved in each format that can hold it."""

import warnings
from pathlib import Path

import torch
from torch import nn

PLANES = (2, 6, 7)


def _convolution(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, padding="same"), nn.BatchNorm2d(outputs))


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = (_convolution(channels, channels) for _ in range(2))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.relu(planes + self.second(self.first(planes).relu()))


class ResNet(nn.Module):
    def __init__(self, blocks: int, channels: int) -> None:
        super().__init__()
        torch.manual_seed(0)
        tower = [Block(channels) for _ in range(blocks)]
        self.tower = nn.Sequential(_convolution(2, channels), nn.ReLU(), *tower)
        self.policy, self.value = (
            nn.Sequential(_convolution(channels, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(84, n))
            for n in (7, 1)
        )
        self.eval().requires_grad_(False)

    def forward(self, planes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.tower(planes)
        return self.policy(features), self.value(features).tanh()


def save(network: nn.Module, path: Path, shape: tuple[int, ...] = PLANES) -> Path:
    """As the suffix says: .onnx, .pt2 for torch.export, .ts for a trace, or else a state dict."""
    example = (torch.zeros(2, *shape, device=next(network.parameters()).device),)
    with warnings.catch_warnings(action="ignore"):
        if path.suffix == ".onnx":
            axes = {"observation": {0: "batch"}}
            torch.onnx.export(
                network, example, path, input_names=list(axes), dynamic_axes=axes, dynamo=False
            )
        elif path.suffix == ".pt2":
            batch = {0: torch.export.Dim.AUTO}
            torch.export.save(torch.export.export(network, example, dynamic_shapes=[batch]), path)
        elif path.suffix == ".ts":
            torch.jit.save(torch.jit.trace(network, example), path)
        else:
            torch.save(network.state_dict(), path)
    return path
