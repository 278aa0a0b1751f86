"""Batched PUCT, against a search of one leaf at a time on OpenSpiel's own states."""

import math
from collections import defaultdict

import numpy as np
import pyspiel
import pytest
import torch
from torch import nn

import arena
from arena.agents.checkpoints.models import ChildModel
from arena.errors import BadInput, IncompatibleAgent, MissingOption
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.local.check import check_agent
from tests.support.checkpoints import mlp, sharpen
from tests.support.file_agents import UPLOAD, errors_of, faults_of, load, play, positions
from tests.support.readings import board_onnx


class PolicyAndValue(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.trunk = nn.Sequential(nn.Flatten(), nn.Linear(inputs, 16), nn.Tanh())
        self.policy, self.value = nn.Linear(16, actions), nn.Linear(16, 1)

    def forward(self, x):
        return self.policy(x := self.trunk(x)), self.value(x).tanh()


def exported(network, path, *shape):
    return board_onnx(path / "model.onnx", network, *shape, outputs=["policy", "value"])


def blank(inputs, actions):
    network = PolicyAndValue(inputs, actions)
    for parameter in network.parameters():
        nn.init.zeros_(parameter)
    return network


def visits_one_leaf_at_a_time(root, network, simulations, exploration=1.25):
    priors, visits, totals = {}, defaultdict(int), defaultdict(lambda: np.zeros(2))

    def simulate(state):
        here, mover = tuple(state.history()), state.current_player()
        if state.is_terminal():
            values = np.array(state.returns())
        elif here not in priors:
            logits, value = network(torch.tensor([state.observation_tensor()]))
            legal = state.legal_actions()
            priors[here] = dict(zip(legal, logits[0, legal].softmax(0).tolist(), strict=True))
            values = value.item() * np.array([1, -1] if mover == 0 else [-1, 1])
        else:

            def score(action):
                count = visits[*here, action]
                mean = totals[*here, action][mover] / count if count else 0
                return mean + exploration * priors[here][action] * math.sqrt(visits[here]) / (
                    1 + count
                )

            values = simulate(state.child(max(priors[here], key=score)))
        visits[here] += 1
        totals[here] += values
        return values

    for _ in range(simulations + 1):
        simulate(root)
    return [visits[*root.history(), action] for action in range(root.num_distinct_actions())]


@pytest.mark.parametrize(
    ("name", "after"),
    [("connect_four", [3, 3, 2, 4, 1]), ("tic_tac_toe", [4, 0]), ("othello", [19, 18, 17])],
)
def test_it_visits_what_a_plain_search_visits(name, after, tmp_path):
    state, game = pyspiel.load_game(name).new_initial_state(), load_game(name)
    shape = game.roles[0].views["openspiel"].shape
    network = sharpen(PolicyAndValue(math.prod(shape), state.num_distinct_actions()))
    for move in after:
        state.apply_action(move)
    options = {"search": "puct", "simulations": 60, "mode": "sample", "view": "openspiel"}
    with load(exported(network, tmp_path, *shape), game, **options) as agent:
        found = check_agent(game, agent, "it", after=after, trial=False).probabilities
    assert np.round(60 * np.array(found)).tolist() == visits_one_leaf_at_a_time(state, network, 60)


def test_all_episodes_leaves_share_a_batch_and_none_sways_another(tmp_path, monkeypatch):
    path, rows = exported(sharpen(PolicyAndValue(84, 7)), tmp_path, 6, 7, 2), []
    call = ChildModel._run
    monkeypatch.setattr(ChildModel, "_run", lambda m, x, *r: rows.append(len(x)) or call(m, x, *r))
    decisions = positions(count=50, moves=4)
    with load(path, search="puct", simulations=10, mode="sample") as agent:
        together = agent.probabilities(decisions)
        assert (len(rows), rows[0]) == (11, 50)
        alone = agent.probabilities(decisions.select(slice(7, 9)))
    assert (together[7:9] == alone).all()


def test_with_no_knowledge_at_all_it_finds_wins_and_blocks(tmp_path):
    path, game = exported(blank(18, 9), tmp_path, 3, 3, 2), load_game("tic_tac_toe")
    with load(path, game, search="puct", simulations=200) as agent:
        for after, move in (([0, 3, 1, 4], 2), ([0, 4, 1], 2), ([0, 3, 1, 4, 8], 5)):
            assert check_agent(game, agent, "it", after=after, trial=False).probabilities[move] == 1


def test_it_searches_through_chance_and_a_seed_repeats_it(tmp_path):
    name = "openspiel:pig(winscore=12,horizon=40)"
    size = math.prod(load_game(name).roles[0].views["openspiel"].shape)
    spec = f"{exported(blank(size, 2), tmp_path, size)},search=puct,simulations=40,value_side=mover"
    first, again = (arena.play(name, spec, "random", episodes=80, seed=1) for _ in range(2))
    assert first.agents == again.agents
    assert first.agents[0].interval[0] > 0


def test_a_q_network_is_searched_with_its_best_value_and_is_stored_with_its_search(tmp_path):
    layer, game = nn.Linear(18, 9), load_game("tic_tac_toe")
    torch.save({name: 0 * value for name, value in layer.state_dict().items()}, tmp_path / "q.pt")
    agent = load(tmp_path / "q.pt", game, output="q_values", search="puct")
    (tmp_path / "stored").write_bytes(agent.rebuilt())
    stored = load(tmp_path / "stored", game)
    assert check_agent(game, stored, "it", after=[0, 4, 1], trial=False).probabilities[2] == 1


class FirstPlayersProspects(nn.Module):
    """No policy, and a value for the first player: lines that each side has two stones in."""

    def forward(self, planes):
        _, second, first = planes.unbind(1)

        def threats(own, other):
            board = own - 2 * other
            diagonals = [
                (board * each).sum((1, 2))[:, None] for each in (torch.eye(3), torch.eye(3).flip(0))
            ]
            return (torch.cat([board.sum(1), board.sum(2), *diagonals], 1).relu() ** 2).sum(1, True)

        return 0 * planes.flatten(1)[:, :9], (
            0.2 * (threats(first, second) - threats(second, first))
        ).tanh()


def test_a_value_from_the_first_player_s_side_is_noticed(tmp_path):
    path = exported(FirstPlayersProspects(), tmp_path, 3, 3, 3)
    spec = f"{path},view=openspiel,layout=channels_first,search=puct,simulations=8"
    with pytest.raises(MissingOption, match="value_side=first") as asked:
        arena.play("tic_tac_toe", spec, "random")
    assert asked.value.readings[0]["options"] == {"value_side": "first"}
    result = arena.play("tic_tac_toe", f"{spec},value_side=first", "random", seed=0)
    assert result.agents[0].mean_return > 0.5


def test_a_server_limits_the_simulations_and_holds_it_to_the_deadline(tmp_path):
    path = exported(blank(84, 7), tmp_path, 6, 7, 2)
    with pytest.raises(BadInput, match="ARENA_MAX_SIMULATIONS=800"):
        load(path, hosting=UPLOAD, search="puct", simulations=801)
    torch.save(mlp(84, 7).state_dict(), tmp_path / "q.pt")
    options = {"output": "q_values", "search": "puct", "simulations": 800, "deadline": 1e-4}
    record = play(load(tmp_path / "q.pt", hosting=UPLOAD, **options))
    assert faults_of(record) == [Fault.TIMEOUT] * 2
    assert "fewer simulations" in errors_of(record)
    options |= {"deadline": None, "time_bank": 1e-4}
    record = play(load(tmp_path / "q.pt", hosting=UPLOAD, **options))
    assert (faults_of(record), "time_bank=" in errors_of(record)) == ([Fault.TIMEOUT] * 2, True)


@pytest.mark.parametrize(
    ("game", "sizes", "options", "words"),
    [
        ("connect_four", (84, 7), {"search": "puct"}, "needs a value head or Q-values"),
        ("connect_four", (84, 7), {"simulations": 5}, "Add search=puct"),
        ("kuhn_poker", (11, 2), {"search": "puct", "output": "q_values"}, "hidden information"),
        ("simple_spread", (18, 5), {"search": "puct", "output": "q_values"}, "at the same time"),
        (
            "tic_tac_toe",
            (36, 9),
            {"search": "puct", "output": "q_values", "frame_stack": 2},
            "remembers",
        ),
    ],
)
def test_what_cannot_be_searched_is_told_why(game, sizes, options, words, tmp_path):
    torch.save(mlp(*sizes).state_dict(), tmp_path / "model.pt")
    with pytest.raises((IncompatibleAgent, BadInput), match=words):
        load(tmp_path / "model.pt", game, **options)
