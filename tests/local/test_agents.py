"""An agent in memory plays exactly as its file does."""

import copy
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import arena
from arena.errors import BadInput, IncompatibleAgent

EXAMPLE = Path(__file__).parents[2] / "examples" / "python_agent.py"


def mlp(*widths):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(widths[0], 16), nn.Tanh(), nn.Linear(16, widths[1]))


def outcome(game, agent, **terms):
    result = arena.play(game, agent, "random", **{"episodes": 60, "seed": 3, **terms})
    return result.moves, result.agents[0].model_dump(exclude={"name"})


class Convolutional(nn.Module):
    def __init__(self):
        super().__init__()
        self.act = nn.ReLU()
        self.body = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten())
        self.head = nn.Linear(80, 7)

    def forward(self, board, action_mask=None):
        logits = self.head(self.act(self.body(board))).masked_fill(~action_mask, -1e9)
        return torch.distributions.Categorical(logits=logits), logits.sum(dim=1)


class Distribution(Convolutional):
    def forward(self, board, action_mask):
        return super().forward(board, action_mask)[0]


def test_a_module_plays_as_its_state_dict_does(tmp_path):
    torch.save((network := mlp(84, 7)).state_dict(), tmp_path / "actor.pt")
    saved = arena.Agent(tmp_path / "actor.pt", activation="tanh")
    assert outcome("connect_four", network) == outcome("connect_four", saved)


@pytest.mark.parametrize("kind", [Convolutional, Distribution])
def test_a_module_runs_its_own_forward_and_is_left_as_it_was(kind):
    network = kind()
    network.head.eval()
    before = copy.deepcopy(network.state_dict())
    found = arena.check("connect_four", network, after=[3, 0], trial=False).probabilities
    assert (network.training, network.body.training, network.head.training) == (True, True, False)
    assert all(torch.equal(before[name], value) for name, value in network.state_dict().items())
    board = torch.zeros(1, 2, 6, 7)
    board[0, 0, 5, 3] = board[0, 1, 5, 0] = 1
    expected = Convolutional.forward(network.eval(), board, torch.ones(1, 7, dtype=bool))[0].probs
    assert found == pytest.approx(expected[0].tolist(), abs=1e-6)


def test_a_module_that_does_not_fit_is_explained_and_left_in_training():
    network = mlp(5, 7)
    with pytest.raises(IncompatibleAgent, match=r"fits no view.*connect_four has"):
        arena.play("connect_four", network)
    assert network.training


def test_a_module_takes_continuous_actions():
    network = arena.Agent(mlp(18, 5), squash="clip")
    result = arena.play("simple_spread(continuous_actions=true)", network, episodes=2, seed=0)
    assert result.episodes >= 2
    assert not any(result.agents[0].faults.values())


def test_the_callers_torch_is_left_alone(tmp_path):
    torch.save(mlp(84, 7).state_dict(), tmp_path / "actor.pt")
    threads, state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        arena.play("connect_four", f"{tmp_path}/actor.pt,activation=tanh", episodes=2)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(state, torch.get_rng_state())


def test_a_function_plays_as_its_file_does():
    act = runpy.run_path(str(EXAMPLE))["act"]
    assert outcome("connect_four", act) == outcome("connect_four", EXAMPLE)


def test_a_batched_function_plays_as_a_plain_one_and_cannot_spoil_its_inputs():
    def act_batch(observations, legal):
        weights = legal * np.arange(1.0, 10)
        legal[:] = True
        return weights

    def act(observation, legal_actions):
        return list(range(1, 10))

    batched = outcome("tic_tac_toe", act_batch, episodes=600)
    assert batched == outcome("tic_tac_toe", act, episodes=600)


def test_a_function_has_memory_and_text():
    def alternate(observation, legal_actions, memory):
        assert isinstance(observation, str)
        memory["round"] = memory.get("round", 0) + 1
        return "cooperate" if memory["round"] % 2 else "defect"

    agent = arena.Agent(alternate, view="text")
    result = arena.play("prisoners_dilemma(rounds=4)", agent, lambda seen, legal: 0, episodes=2)
    assert [each.name for each in result.agents] == ["alternate", "lambda"]
    assert result.agents[0].mean_return == 3 + 5 + 3 + 5


def test_a_functions_exception_reaches_the_caller_but_a_bad_move_is_a_fault():
    with pytest.raises(ZeroDivisionError):
        arena.play("tic_tac_toe", lambda seen, legal: 1 // 0, "random")
    result = arena.play("tic_tac_toe", lambda seen, legal: 99, "random", episodes=4)
    assert result.agents[0].faults["illegal"] == 4
    assert "It chose 99" in str(result)


def test_a_path_is_never_parsed_and_options_add_to_a_spec(tmp_path):
    path = tmp_path / "a,mode=b.py"
    path.write_text("def act(observation, legal_actions):\n    return [1, 3]\n")
    found = arena.check("kuhn_poker", arena.Agent(path, mode="greedy"), trial=False)
    assert (found.name, found.probabilities) == ("a,mode=b", [0, 1])


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (["random", "random"], r"\*agents"),
        ({"0.weight": 1}, "give its module"),
        (nn.Linear, "is a class"),
        (None, "NoneType is not an agent"),
        (Path("missing.zip"), "does not exist"),
        (Path(arena.__file__).parents[1] / "docs", "is a folder with no checkpoint"),
        (lambda seen: 0, r"Arena calls act\(observation, legal_actions\)"),
        (arena.Agent(lambda seen, legal: 0, deadline=1), "'deadline' does not apply"),
        (arena.Agent(lambda seen, legal: 0, colour=1), "no option 'colour'"),
        (arena.Agent(nn.Linear(84, 7), activation="relu"), "'activation' does not apply"),
    ],
)
def test_what_is_no_agent_is_explained(agent, message):
    with pytest.raises(BadInput, match=message):
        arena.play("connect_four", agent)


@pytest.mark.slow
def test_an_sb3_model_plays_with_its_normalisation():
    from sb3_contrib import MaskablePPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    table = VecNormalize(
        DummyVecEnv([lambda: arena.environment("tic_tac_toe", opponents="random")])
    )
    model = MaskablePPO("MlpPolicy", table, n_steps=64, batch_size=64, learning_rate=0.01, seed=0)
    model.learn(128)
    empty = table.normalize_obs(np.zeros((1, *table.observation_space.shape), np.float32))
    expected = model.policy.get_distribution(torch.tensor(empty)).distribution.probs[0].tolist()
    found = arena.check("tic_tac_toe", model, trial=False)
    assert found.probabilities == pytest.approx(expected, abs=1e-5)
    with pytest.raises(BadInput, match="Give the model"):
        arena.play("tic_tac_toe", model.policy)
