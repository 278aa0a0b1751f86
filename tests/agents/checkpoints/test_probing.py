"""Modules record no shapes. Each of these is fed as its own `forward` expects."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Beta, Categorical, Independent, Normal
from torch.nn import functional

from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.errors import IncompatibleAgent
from arena.games.registry import load_game
from arena.games.spaces import Discrete
from tests.support.checkpoints import mlp, sharpen
from tests.support.file_agents import Spaces, asked, box, load, positions, role, vector

pytestmark = pytest.mark.filterwarnings("ignore:`torch.jit")
POSITIONS = positions(count=20, moves=8)
PLANES = torch.tensor(POSITIONS.observations).float()
SIGNED = PLANES[..., 0] - PLANES[..., 1]
NUMBERS = torch.randn(3, 6, 5, generator=torch.Generator().manual_seed(0))
GAME = Spaces(role(vector(5), 4))


class Net(nn.Module):
    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            self.add_module(name, part)
        sharpen(self)

    def forward(self, x):
        return self.function(self, x)


def cnn(channels):
    return nn.Sequential(nn.Conv2d(channels, 3, 3, padding=1), nn.ReLU(), mlp(126, 7))


def agent_of(module, game="connect_four", **options):
    game = load_game(game) if isinstance(game, str) else game
    return load_agent(AgentSpec("object", "net", options, target=module), game)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected.detach(), atol=1e-4)


BOARDS = {
    "no channel": (lambda s, x: s.net(x.unsqueeze(1)), 1, SIGNED),
    "one channel": (lambda s, x: s.net(x), 1, SIGNED[:, None]),
    "flat": (lambda s, x: s.net(x.unflatten(1, (1, 6, 7))), 1, SIGNED.flatten(1)),
    "any shape": (lambda s, x: s.net(x.view(-1, 1, 6, 7)), 1, SIGNED),
    "one channel last": (lambda s, x: s.net(x.permute(0, 3, 1, 2)), 1, SIGNED[..., None]),
    "channels last": (lambda s, x: s.net(x.permute(0, 3, 1, 2)), 2, PLANES),
    "viewed as first": (lambda s, x: s.net(x.reshape(-1, 2, 6, 7)), 2, PLANES.movedim(3, 1)),
    "viewed as last": (lambda s, x: s.net(x.view(-1, 6, 7, 2).movedim(3, 1)), 2, PLANES),
}


@pytest.mark.parametrize("kind", BOARDS)
def test_a_board_is_given_in_the_shape_that_is_taken(kind):
    function, channels, given = BOARDS[kind]
    agent = agent_of(module := Net(function, net=cnn(channels)))
    assert_close(agent.policy_outputs(POSITIONS), module(given))
    assert agent.profile.details["batching"] == "batched"


def test_a_module_that_reshapes_is_offered_in_both_layouts():
    variants = agent_of(Net(BOARDS["viewed as first"][0], net=cnn(2))).spec.variants
    own = [each.options["layout"] for each in variants if not each.feed.planes]
    assert own == ["channels_first", "channels_last"]


def test_a_convolution_is_offered_the_board_by_columns_too():
    agent = agent_of(module := cnn(1))
    options = {"planes": "signed", "rows": "top", "cells": "by_column"}
    rival = next(each for named, each in agent.readings()[0].agents if named == options)
    for each in (rival, agent_of(module, **options)):
        assert_close(each.policy_outputs(POSITIONS), module(SIGNED.mT[:, None]))


@pytest.mark.parametrize(
    ("function", "planes", "given"),
    [
        (lambda s, x: s.net(s.table(x)), "marks", SIGNED % 3),
        (lambda s, x: s.net(s.table(x + 1)), "signed", SIGNED),
        (lambda s, x: s.net(functional.one_hot(x.long(), 3).float()), "marks", SIGNED % 3),
    ],
)
def test_an_embedding_gets_integers_that_it_has_rows_for(function, planes, given):
    module = Net(function, table=nn.Embedding(3, 3), net=mlp(126, 7))
    agent = agent_of(module)
    assert all(each.feed.planes[0].startswith(planes) for each in agent.spec.variants)
    assert_close(agent.policy_outputs(POSITIONS), module(given.long()))


class Cell(nn.Module):
    start = torch.zeros(6, 4)

    def __init__(self):
        super().__init__()
        self.core, self.head = nn.GRUCell(5, 4), nn.Linear(4, 4)

    def forward(self, x, h):
        h = self.core(x, h)
        return self.head(h), h


class Layered(nn.Module):
    start = None

    def __init__(self):
        super().__init__()
        self.core, self.head = nn.LSTM(5, 6, 2, batch_first=True), nn.Linear(6, 4)

    def forward(self, x, state: tuple[torch.Tensor, torch.Tensor] | None = None):
        features, state = self.core(x, state)
        return self.head(features[:, -1]), state


class TimeFirst(Layered):
    def __init__(self):
        super().__init__()
        self.core = nn.GRU(5, 6)

    def forward(self, x, hidden=None):
        features, hidden = self.core(x, hidden)
        return self.head(features[-1]), hidden


@pytest.mark.parametrize(("kind", "axis"), [(Cell, None), (Layered, 1), (TimeFirst, 0)])
def test_recurrent_state_is_sized_from_the_module_s_parts(kind, axis, tmp_path):
    module = sharpen(kind())
    agents = [agent_of(module, GAME)]
    if kind is Layered:
        torch.jit.save(torch.jit.script(module), tmp_path / "model")
        agents.append(load(tmp_path / "model", GAME))
    for agent in agents:
        state, memory = module.start, {}
        with agent:
            assert agent.profile.details["batching"] == "batched"
            for step in NUMBERS:
                expected, state = module(step if axis is None else step.unsqueeze(axis), state)
                assert_close(agent.policy_outputs(asked(step, 4, memory=memory)), expected)


class Keeping(Cell):
    kept = None

    def forward(self, x):
        fits = self.kept is not None and len(self.kept) == len(x)
        logits, self.kept = super().forward(x, self.kept if fits else None)
        return logits


class Primed(Cell):
    def forward(self, x, h=None):
        return super().forward(x, torch.ones(len(x), 4) if h is None else h)


@pytest.mark.parametrize(("kind", "words"), [(Keeping, "state inside"), (Primed, "at zero")])
def test_state_that_arena_cannot_keep_is_refused(kind, words):
    with pytest.raises(IncompatibleAgent, match=words):
        agent_of(sharpen(kind()), GAME)


@dataclass
class Result:
    value: torch.Tensor
    policy: torch.Tensor


@pytest.mark.parametrize(
    "pack",
    [
        lambda logits, value: (value[:, 0], logits),
        lambda logits, value: {"v": value, "pi": logits},
        lambda logits, value: (Categorical(logits=logits), value),
        lambda logits, value: Result(value, logits),
    ],
)
def test_the_policy_and_the_value_are_found_among_the_outputs(pack):
    module = Net(lambda s, x: pack(s.p(x).log_softmax(1), s.v(x)), p=mlp(84, 7), v=mlp(84, 1))
    found = agent_of(module, search="puct").network.outputs(POSITIONS)
    assert_close(found, torch.cat([module.p(PLANES).log_softmax(1), module.v(PLANES)], 1))


def test_a_head_for_each_choice_is_one_factored_policy():
    module = Net(lambda s, x: [Categorical(logits=s.a(x)), s.b(x)], a=mlp(5, 3), b=mlp(5, 2))
    agent, seen = agent_of(module, Spaces(role(vector(5), Discrete(6, (3, 2))))), NUMBERS[0]
    expected = module.a(seen).softmax(1)[:, :, None] * module.b(seen).softmax(1)[:, None]
    assert_close(agent.probabilities(asked(seen, 6)), expected.flatten(1))


def test_a_normal_is_sampled_and_its_critic_is_not_taken_for_the_action():
    module = Net(
        lambda s, x: (Independent(Normal(s.mean(x), 0.5), 1), s.v(x)), mean=mlp(5, 1), v=mlp(5, 1)
    )
    game, seen = Spaces(role(vector(5), box(1, -20, 20))), NUMBERS[0, :1]
    actions = agent_of(module, game).act(asked(seen.repeat(5000, 1))).actions
    assert (actions.mean(), actions.std()) == pytest.approx(
        (module.mean(seen).item(), 0.5), abs=0.03
    )
    with pytest.raises(IncompatibleAgent, match="returns a Beta"):
        agent_of(Net(lambda s, x: Beta(s.a(x).exp(), 1.0), a=mlp(5, 1)), game)


@pytest.mark.parametrize(
    ("module", "words"),
    [
        (mlp(19, 7), r"1\.weight, has shape \(7, 19\).*connect_four has.*encoder="),
        (mlp(18, 9), "fit tic_tac_toe"),
        (mlp(84, 9), r"gives outputs of shape \(9,\)"),
        (cnn(17), "takes 17 channels"),
        (nn.ModuleDict({"actor": mlp(84, 7)}), "ModuleDict has no `forward`"),
    ],
)
def test_a_refusal_gives_the_module_s_real_sizes(module, words):
    with pytest.raises(IncompatibleAgent, match=words):
        agent_of(module)
