"""What a file does not record is its library's default only if nothing else plays better."""

import numpy as np
import pytest
import torch

import arena
from arena.agents.checkpoints.options import USUAL_ACTIVATIONS
from arena.agents.spec import AgentSpec
from arena.errors import MissingOption
from arena.games.adapters.pettingzoo.batch import PettingZooBatch
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from arena.games.twins import TWINS, quickest
from arena.local.readings import EPISODES_BY_ROUND, open_agent
from tests.support.checkpoints import export_onnx
from tests.support.file_agents import load
from tests.support.readings import SPREAD_PUSHES, grid, spread_actor

ORDER = "action_order=0,1,2,3,4"
WITH_TWIN = "pettingzoo:mpe/simple_spread"
WITHOUT_TWIN = "pettingzoo:mpe/simple_spread(arena_max_turns=25)"
PUSHES = torch.tensor(SPREAD_PUSHES["new"], dtype=torch.float32)
NAMES = {
    "tianshou.pth": [f"model.model.model.{n}" for n in (0, 2, 4)],
    "agent.th": ["fc1", "rnn", "fc2"],
}


def aim():
    """At the first landmark."""
    weight = torch.zeros(2, 18)
    weight[:, 4:6], weight[:, :2] = torch.eye(2), -0.4 * torch.eye(2)
    return weight


def q_network(path, activation):
    """Made for tanh, its first layer is negative, so through a ReLU it flies off the map."""
    resting = torch.full((2,), -1.0 if activation == "tanh" else 1.0)
    layers = [
        (aim() / 10, resting),
        (torch.eye(2), 1 - getattr(resting, activation)()),
        (PUSHES, -PUSHES @ getattr(torch.ones(2), activation)()),
    ]
    own = {}
    for name, (weight, bias) in zip(NAMES[path.name], layers, strict=True):
        own |= {f"{name}.weight": weight, f"{name}.bias": bias}
    twin = {key.replace("model.", "model_old.", 1): array for key, array in own.items()}
    torch.save(own | twin, path)
    return path


@pytest.mark.parametrize("name", NAMES)
def test_another_activation_that_plays_better_is_asked_about(name, tmp_path):
    path = q_network(tmp_path / name, "tanh")
    with pytest.raises(MissingOption, match="clearly better") as asked:
        arena.check("simple_spread", f"{path},{ORDER}", trial=False)
    assert asked.value.option == "activation"
    assert asked.value.choices.index("tanh") < asked.value.choices.index("relu")
    for answer in ("tanh", "relu"):
        report = arena.check("simple_spread", f"{path},{ORDER},activation={answer}", trial=False)
        assert report.read_as.endswith(f"It is built with activation={answer}.")


@pytest.mark.parametrize("name", NAMES)
def test_the_default_is_taken_and_said_when_nothing_beats_it(name, tmp_path):
    report = arena.check("simple_spread", str(q_network(tmp_path / name, "relu")), trial=False)
    assert report.read_as.endswith("It is built with activation=relu.")
    assert {"relu", "tanh"} < {each.options["activation"] for each in report.readings}


def tianshou_dqn(path, inputs):
    torch.manual_seed(0)
    own = torch.nn.Sequential(torch.nn.Linear(inputs, 8), torch.nn.ELU(), torch.nn.Linear(8, 9))
    scopes = ("model.model.model", "model_old.model.model")
    weights = {f"{scope}.{key}": each for scope in scopes for key, each in own.state_dict().items()}
    torch.save(weights, path)
    return own


def test_a_question_about_the_board_leaves_the_activation_for_later(tmp_path):
    tianshou_dqn(path := tmp_path / "dqn.pth", 9)
    with pytest.raises(MissingOption, match="does not say which") as asked:
        arena.check("tic_tac_toe", str(path), trial=False)
    assert all(each["options"].keys() == {"planes", "rows"} for each in asked.value.readings)
    (readings,) = load(path, "tic_tac_toe", planes="signed").readings()
    assert [options["activation"] for options, _ in readings.agents] == [*USUAL_ACTIVATIONS]


@pytest.mark.parametrize("inputs", [18, 9])
def test_the_author_s_outputs_overrule_the_default(inputs, tmp_path):
    own = tianshou_dqn(tmp_path / "dqn.pth", inputs)
    positions = [[4, 0, 1], [4, 0]]
    boards = np.array([grid(after, "tic_tac_toe") for after in positions])
    planes = np.stack([boards == 1, boards == -1], axis=-1) if inputs == 18 else boards
    seen = torch.tensor(planes).float().flatten(1)
    agent = arena.Agent(tmp_path / "dqn.pth", position=positions, outputs=own(seen))
    assert arena.check("tic_tac_toe", agent, trial=False).details["activation"] == "elu"


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_has_the_environment_s_spaces(name):
    game, twin = load_game(name), load_game(TWINS[name])
    for own, other in zip(game.roles, twin.roles, strict=True):
        assert own.views["pettingzoo"].shape == other.views["pettingzoo"].shape
        assert own.actions.count == other.actions.count
    assert game.slow_steps
    assert not quickest(game).slow_steps


def test_a_twin_takes_the_parameters_or_is_not_used():
    batch = quickest(load_game(f"{WITH_TWIN}(N=4)")).start(derive(root_key(0), np.arange(1)))
    assert batch.observe("pettingzoo", np.array([0]), np.array([3])).shape == (1, 24)
    assert quickest(game := load_game(WITHOUT_TWIN)) is game


def actor(path):
    layer = torch.nn.Linear(18, 5)
    layer.weight.data, layer.bias.data = PUSHES @ aim() / 20, torch.full((5,), 0.5)
    return AgentSpec("file", str(export_onnx(layer, (torch.zeros(1, 18),), path)))


@pytest.mark.slow
def test_a_trial_steps_the_twin_instead(tmp_path, monkeypatch):
    game = load_game(f"{WITH_TWIN}(continuous_actions=true)")
    monkeypatch.delattr(PettingZooBatch, "step")
    with open_agent(actor(tmp_path / "net.onnx"), game) as opened:
        assert len(opened.readings) == 6


@pytest.mark.slow
def test_a_slow_environment_plays_few_episodes_unless_a_reading_leads(tmp_path):
    game = load_game(f"{WITH_TWIN}(arena_max_turns=25,continuous_actions=true)")
    with open_agent(actor(tmp_path / "net.onnx"), game) as opened:
        assert all(each.episodes < EPISODES_BY_ROUND[2] for each in opened.readings)
        assert len(opened.readings) == 6


@pytest.mark.slow
@pytest.mark.parametrize("name", [WITH_TWIN, WITHOUT_TWIN])
def test_a_misreading_is_caught_in_an_environment(name, tmp_path):
    path = q_network(tmp_path / "tianshou.pth", "tanh")
    with pytest.raises(MissingOption, match="clearly better"):
        arena.check(name, f"{path},{ORDER}", trial=False)
    torch.save([spread_actor(seat, "old") for seat in range(3)], tmp_path / "old.pt")
    with pytest.raises(MissingOption) as asked:
        arena.check(name, f"{tmp_path / 'old.pt'},activation=relu", trial=False)
    assert asked.value.choices == ("0,2,1,4,3", "0,1,2,3,4")
