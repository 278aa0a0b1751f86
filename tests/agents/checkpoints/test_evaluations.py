import numpy as np
import pytest
import torch

from arena.agents.checkpoints import evaluations
from arena.agents.checkpoints.models import Model
from benchmarks.networks import ResNet, save
from tests.support.file_agents import load, positions
from tests.support.games import record_of

OPTIONS = {"planes": "mine,theirs", "rows": "top", "output": "logits"}
SEARCH = {"search": "puct", "simulations": 12, "value_side": "mover", "mode": "sample"}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    torch.manual_seed(0)
    return save(ResNet(1, 16), tmp_path_factory.mktemp("residual") / "network.onnx")


@pytest.fixture
def asked(monkeypatch):
    """The rows that reach a model."""
    rows, call = [], Model.__call__
    monkeypatch.setattr(
        Model, "__call__", lambda m, x, d: rows.extend(map(np.ndarray.tobytes, x)) or call(m, x, d)
    )
    return rows


@pytest.mark.parametrize("options", [{}, SEARCH])
def test_each_position_is_run_once_and_the_moves_are_the_same(path, asked, monkeypatch, options):
    with load(path, **OPTIONS | options) as agent:
        kept, once = record_of("connect_four", agent, episodes=40), len(asked)
        assert len(set(asked)) == once
        monkeypatch.setattr(evaluations, "MOST_BYTES", 5000)
        assert np.array_equal(record_of("connect_four", agent, episodes=40).actions, kept.actions)
    monkeypatch.setattr("arena.agents.checkpoints.agent.FEWEST_MULTIPLY_ADDS", 10**9)
    asked.clear()
    with load(path, **OPTIONS | options) as agent:
        assert np.array_equal(record_of("connect_four", agent, episodes=40).actions, kept.actions)
    assert once < 0.95 * len(asked)


def test_a_failed_call_leaves_no_outputs_behind(path, monkeypatch):
    with load(path, **OPTIONS) as agent:
        decisions = positions(agent.profile.view, count=20)
        with monkeypatch.context() as broken:
            broken.setattr(Model, "__call__", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                agent.outputs(decisions)
        expected = agent.outputs(positions(agent.profile.view, count=20))
        assert np.array_equal(agent.outputs(decisions), expected)
