"""Policies of known strength, saved as a trainer would save them."""

from pathlib import Path

import torch

CENTRE_FIRST = torch.tensor([-1.5, -0.5, 0.5, 1.5, 0.5, -0.5, -1.5])
READING = "view=pettingzoo,layout=channels_last,output=logits"


def save_learner(path, skill, **more):
    """For Connect Four: the higher its skill, the more it favours the centre."""
    network = torch.nn.Linear(84, 7)
    network.load_state_dict({"weight": torch.zeros(7, 84), "bias": skill * CENTRE_FIRST})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model": network.state_dict(), **more}, path)
    return path
