"""Small networks with real skill, so that a wrong reading shows in their play."""

from typing import ClassVar

import numpy as np
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from torch import nn

from arena.games.registry import load_game
from tests.support.checkpoints import export_onnx

SPREAD_PUSHES = {"new": [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]]}
SPREAD_PUSHES["old"] = [SPREAD_PUSHES["new"][action] for action in (0, 2, 1, 4, 3)]


def grid(after, game="connect_four"):
    """1 for the mover's stones and -1 for the opponent's, top row first; from the game's text."""
    game = load_game(game)
    batch, one = game.start(np.zeros(1, np.uint64)), np.array([0])
    for move in after:
        batch.step(one, np.array([[move, move]]), {})
    mover = "XO"[len(after) % 2]
    rows = batch.frame(0, [0])["grid"]
    return np.array([[0 if c == "." else 1 if c == mover else -1 for c in row] for row in rows])


def stacker(planes, mine):
    """Plays the column where plane `mine` has most discs, which beats random play."""
    layer = nn.Linear(planes * 42, 7, bias=False)
    weight = torch.zeros(7, planes, 6, 7)
    for column in range(7):
        weight[column, mine, :, column] = 20
    layer.weight.data = weight.flatten(1)
    return nn.Sequential(nn.Flatten(), layer).eval()


def board_onnx(path, network, *shape, outputs=("policy",)):
    return export_onnx(network, (torch.zeros(1, *shape),), path, outputs=list(outputs))


def spread_actor(seat, order="new"):
    """A state dict, for ReLU, that pushes towards the landmark with the seat's number."""
    aim = torch.zeros(2, 18)
    for axis in range(2):
        aim[axis, 4 + 2 * seat + axis], aim[axis, axis] = 10, -4
    pushes = torch.tensor(SPREAD_PUSHES[order], dtype=torch.float32)
    return {
        "fc1.weight": torch.cat([aim, -aim]),
        "fc1.bias": torch.zeros(4),
        "fc2.weight": torch.cat([pushes, -pushes], dim=1),
        "fc2.bias": torch.zeros(5),
    }


class Signals(ParallelEnv):
    """Each agent is shown two bits, one-hot, and earns 1 for answering with both."""

    metadata: ClassVar = {"name": "signals_v0", "arena": {"kind": "cooperative"}}
    possible_agents: ClassVar = ["agent_0", "agent_1"]

    def observation_space(self, agent):
        return spaces.Box(0, 1, (4,))

    def action_space(self, agent):
        return spaces.MultiDiscrete([2, 2])

    def reset(self, seed=None, options=None):
        self.agents, self.bits = (
            list(self.possible_agents),
            np.random.default_rng(seed).integers(2, size=2),
        )
        return self._look(), {agent: {} for agent in self.agents}

    def _look(self):
        return dict.fromkeys(self.possible_agents, np.eye(2, dtype=np.float32)[self.bits].ravel())

    def reward(self, actions):
        return {agent: float((action == self.bits).all()) for agent, action in actions.items()}

    def step(self, actions):
        self.agents, ended = [], dict.fromkeys(actions, True)
        return (
            self._look(),
            self.reward(actions),
            ended,
            dict.fromkeys(actions, False),
            {a: {} for a in actions},
        )


class Doors(Signals):
    """The team earns 10 if each agent goes through the door with its own number."""

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reward(self, actions):
        return dict.fromkeys(actions, 10.0 * (actions == {"agent_0": 0, "agent_1": 1}))
