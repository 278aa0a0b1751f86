"""Networks with the names and shapes of CleanRL's, saved as its scripts save them."""

from itertools import pairwise

import torch
from torch import nn

from tests.support.checkpoints import sharpen


def layers(*widths, activation):
    inner = [part for ends in pairwise(widths) for part in (nn.Linear(*ends), activation())]
    return nn.Sequential(*inner[:-1])


def holder(**parts):
    module = nn.Module()
    for name, part in parts.items():
        if isinstance(part, nn.Module | nn.Parameter):
            setattr(module, name, part)
        else:
            module.register_buffer(name, part)
    return module


def dqn(path):
    net = sharpen(holder(network=layers(4, 120, 84, 2, activation=nn.ReLU)))
    torch.save(net.state_dict(), path)
    return lambda seen: net.network(seen).argmax(-1)


def c51(path):
    atoms = torch.linspace(-100, 100, 101)
    net = sharpen(holder(atoms=atoms, network=layers(4, 120, 84, 202, activation=nn.ReLU)))
    args = {"exp_name": "c51", "n_atoms": 101, "v_min": -100, "v_max": 100, "hf_entity": ""}
    torch.save({"model_weights": net.state_dict(), "args": args}, path)
    return lambda seen: (net.network(seen).view(2, 101).softmax(1) @ atoms).argmax()


def _deterministic(path, critics):
    def hidden(inputs):
        return {"fc1": nn.Linear(inputs, 256), "fc2": nn.Linear(256, 256)}

    bounds = {"action_scale": torch.tensor([2.0]), "action_bias": torch.tensor([0.0])}
    actor = sharpen(holder(**hidden(3), fc_mu=nn.Linear(256, 1), **bounds))
    others = [holder(**hidden(4), fc3=nn.Linear(256, 1)) for _ in range(critics)]
    torch.save(tuple(each.state_dict() for each in (actor, *others)), path)
    return lambda seen: 2 * actor.fc_mu(actor.fc2(actor.fc1(seen).relu()).relu()).tanh()


def ddpg_continuous_action(path):
    return _deterministic(path, critics=1)


def td3_continuous_action(path):
    return _deterministic(path, critics=2)


def ppo_continuous_action(path):
    """Its greedy action, for an observation that is already normalised."""
    critic, mean = (layers(3, 64, 64, 1, activation=nn.Tanh) for _ in range(2))
    net = sharpen(holder(critic=critic, actor_mean=mean))
    net.actor_logstd = nn.Parameter(torch.zeros(1, 1))
    torch.save(net.state_dict(), path)
    return lambda seen: mean(seen).clip(-2, 2)
