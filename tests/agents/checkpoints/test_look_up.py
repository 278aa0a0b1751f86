import numpy as np
import pytest
import torch

from arena.agents.checkpoints.models import ChildModel
from arena.agents.checkpoints.perceptron import Perceptron
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.games.decisions import Fault
from arena.games.registry import load_game
from tests.support.checkpoints import export_onnx, mlp
from tests.support.file_agents import load


def network_agent(folder, name, network=None, *, frames=1, **options):
    role = load_game(name).roles[0]
    network = network or mlp(frames * role.views["openspiel"].shape[0], 16, role.actions.count)
    torch.save(network.state_dict(), folder / "policy.pt")
    return load(folder / "policy.pt", name, activation="tanh", frame_stack=frames, **options)


def self_play(name, agent, episodes=600):
    game = load_game(name)
    return play_shard(
        game, plan_match(game, [agent.profile], episodes=episodes, seed=3), 0, [agent]
    )


@pytest.mark.parametrize("name", ["kuhn_poker(players=3)", "leduc_poker"])
@pytest.mark.parametrize("options", [{"mode": "sample"}, {"mode": "greedy"}, {"frames": 2}])
def test_it_plays_the_moves_of_a_network_asked_every_time(tmp_path, monkeypatch, name, options):
    agent = network_agent(tmp_path, name, **options)
    looked_up = self_play(name, agent)
    monkeypatch.setattr(agent, "quickest", lambda: agent)
    np.testing.assert_array_equal(looked_up.actions, self_play(name, agent).actions)


def test_the_network_sees_each_information_state_once(tmp_path, monkeypatch):
    agent, rows, forward = network_agent(tmp_path, "kuhn_poker"), [], Perceptron.__call__
    monkeypatch.setattr(
        Perceptron, "__call__", lambda it, x, s: rows.append(len(x)) or forward(it, x, s)
    )
    self_play("kuhn_poker", agent)
    self_play("kuhn_poker", agent)
    assert sum(rows) == 12


def test_a_network_that_overflows_is_still_faulted(tmp_path):
    network = mlp(11, 16, 2)
    with torch.no_grad():
        network[1].bias.fill_(100)
        network[-1].weight.fill_(3e38)
    record = self_play("kuhn_poker", network_agent(tmp_path, "kuhn_poker", network), episodes=10)
    assert record.faults[:, 3].tolist() == [Fault.NAN] * 10


def test_an_onnx_graph_in_a_child_is_asked_once_too(tmp_path, monkeypatch):
    network, rows, run = mlp(11, 16, 2, activation=torch.nn.SiLU), [], ChildModel._run
    monkeypatch.setattr(ChildModel, "_run", lambda m, x, *r: rows.append(len(x)) or run(m, x, *r))
    with load(export_onnx(network, (torch.zeros(1, 11),), tmp_path / "m"), "kuhn_poker") as agent:
        looked_up = self_play("kuhn_poker", agent)
        assert sum(rows) == 12
        monkeypatch.setattr(agent, "quickest", lambda: agent)
        np.testing.assert_array_equal(looked_up.actions, self_play("kuhn_poker", agent).actions)
