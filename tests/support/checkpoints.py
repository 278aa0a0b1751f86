"""Small real checkpoints, saved by the real libraries. Each function returns its path."""

import warnings
from itertools import pairwise

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import nn

BOARD = (6, 7, 2)


class SpacesOnly(gymnasium.Env):
    """Enough of an environment to build a model on."""

    def __init__(self, observation_space, action_space):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def sharpen(module, seed=0):
    """Fresh policies are all but uniform, and would hide a misreading."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in module.parameters():
            spread = 1.5 / parameter[0].numel() ** 0.5 if parameter.ndim > 1 else 0.3
            parameter.copy_(spread * torch.randn(parameter.shape, generator=generator))
    return module.eval()


def sb3_model(algorithm, observation_space, action_space, policy="MlpPolicy", seed=0, **settings):
    if algorithm.__name__ in ("DQN", "SAC", "TD3", "DDPG", "QRDQN", "TQC", "CrossQ"):
        settings["buffer_size"] = 1
    model = algorithm(policy, SpacesOnly(observation_space, action_space), device="cpu", **settings)
    sharpen(model.policy, seed)
    return model


def mlp(*widths, activation=nn.Tanh, seed=0):
    layers = [nn.Flatten()]
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), activation()]
    return sharpen(nn.Sequential(*layers[:-1]), seed)


def export_onnx(module, examples, path, *, inputs=None, outputs=None, dynamic=True, **settings):
    """With the TorchScript exporter, which takes a hundredth of the time of the default one."""
    inputs = inputs or ["observation"]
    axes = dynamic if isinstance(dynamic, dict) else {name: {0: "batch"} for name in inputs}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            examples,
            str(path),
            input_names=inputs,
            output_names=outputs,
            dynamic_axes=axes if dynamic else None,
            dynamo=False,
            **settings,
        )
    return path


def connect_four_sb3(path, seed=0):
    """MaskablePPO, 84-64-64-7."""
    from sb3_contrib import MaskablePPO

    model = sb3_model(MaskablePPO, spaces.Box(0, 1, BOARD, np.int8), spaces.Discrete(7), seed=seed)
    with open(path, "wb") as file:  # noqa: PTH123
        model.save(file)
    return path


def connect_four_onnx(path, seed=0, *, plain=False):
    """Unless it is `plain`, a clip that changes nothing keeps Arena from rebuilding it."""
    network = mlp(84, 64, 64, 7, seed=seed)
    if not plain:
        network.append(nn.Hardtanh(-1e9, 1e9))
    return export_onnx(network, (torch.zeros(1, *BOARD),), path, outputs=["logits"])


def connect_four_state_dict(path, seed=0):
    """Needs `activation=relu`, which it does not record."""
    torch.save(mlp(84, 64, 64, 7, activation=nn.ReLU, seed=seed).state_dict(), path)
    return path


def tic_tac_toe_onnx(path, seed=0):
    """To Connect Four, a model for another game."""
    network = mlp(18, 32, 9, seed=seed)
    return export_onnx(network, (torch.zeros(1, 3, 3, 2),), path, outputs=["logits"])
