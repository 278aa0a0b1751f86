"""Files that the real libraries saved, against their outputs. See scripts/fixtures."""

import json
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.spaces import Discrete, View
from tests.support.file_agents import UPLOAD, Spaces, asked, box, load, positions, role, vector
from tests.support.value_heads import outputs_for_search

FOLDER = Path(__file__).parent / "libraries"
LIBRARIES = ("agilerl", "mappo", "pymarl", "rllib", "tianshou")
CASES = {
    f"{library}/{path.stem}": json.loads(path.read_text())
    for library in LIBRARIES
    for path in sorted((FOLDER / library).glob("*.json"))
}


def game_of(case):
    shape = np.shape(case["inputs"])[1:]
    view = View(shape, "", low=-9, high=9, binary=False, channel_axis=0 if shape[1:] else None)
    continuous = case["output"] in ("gaussian", "continuous")
    actions = box(4, 0, 4) if continuous else Discrete(4, tuple(case.get("choices", ())))
    return Spaces(*(role(view, actions, name) for name in case.get("roles", ["player"])))


def opened(name, path=None, hosting=None, **options):
    case = CASES[name]
    return load(path or FOLDER / name, game_of(case), hosting, **case.get("options", {}) | options)


def episode(agent, inputs):
    memory = {}
    rows = np.array(inputs, np.float32)
    return np.concatenate([agent.outputs(asked(row[None], 4, memory=memory)) for row in rows])


def comparable(outputs, case):
    """Logits mean the same when a number is added to all those of a choice."""
    if case["output"] != "logits":
        return outputs
    groups = np.reshape(outputs, (len(outputs), len(case.get("choices") or [0]), -1))
    return groups - groups.mean(axis=2, keepdims=True)


def assert_agrees(agent, case, member=0):
    found, expected = episode(agent, case["inputs"]), case["outputs"][member]
    np.testing.assert_allclose(comparable(found, case), comparable(expected, case), atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_a_file_gives_its_library_s_outputs(name):
    case = CASES[name]
    for member in range(len(case["outputs"])):
        agent = opened(name, member=member)
        assert_agrees(agent, case, member)
        assert (agent.spec.output, agent.spec.members) == (
            case["output"],
            len(case["outputs"]),
        )
        assert agent.spec.factored == bool(case.get("choices"))
    if "actions" in case:
        decisions = asked(np.array(case["inputs"], np.float32))
        actions = opened(name, member=0, mode="greedy").act(decisions).actions
        np.testing.assert_allclose(actions, case["actions"], atol=1e-4)


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if "values" in case and "actions" not in case]
)
def test_search_gets_the_library_s_values(name):
    case = CASES[name]
    outputs = outputs_for_search(FOLDER / name, game_of(case), np.array(case["inputs"], np.float32))
    np.testing.assert_allclose(outputs[:, -1], np.ravel(case["values"]), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        *("agilerl/cnn_v2.zip", "mappo/recurrent.pt", "pymarl/gru.th", "rllib/filtered.zip"),
        "tianshou/rainbow_v0.pth",
    ],
)
def test_an_upload_gives_them_too(name, tmp_path):
    shutil.copy(FOLDER / name, tmp_path)
    with opened(name, tmp_path, UPLOAD) as agent:
        assert_agrees(agent, CASES[name])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("tianshou/dqn_v2.pth", {"activation"}),
        ("tianshou/dueling_v2.pth", {"activation", "head_activation"}),
        ("tianshou/sac_v2.pth", {"activation", "mean_activation"}),
        ("pymarl/gru.th", {"activation"}),
    ],
)
def test_each_reading_of_a_default_is_what_its_options_give(name, options):
    (readings,), inputs = opened(name).readings(), CASES[name]["inputs"]
    found = set()
    for given, agent in readings.agents:
        assert given.keys() == options
        named = opened(name, **given)
        assert (named.readings(), named.profile.read_as) == ([], agent.profile.read_as)
        np.testing.assert_array_equal(outputs := episode(agent, inputs), episode(named, inputs))
        found.add(outputs.tobytes())
    assert len(found) == len(readings.agents) > 5


def changed(name, path, change):
    weights = torch.load(FOLDER / name)
    torch.save(change(weights), path)
    return path


@pytest.mark.parametrize(
    ("name", "given", "option"),
    [
        ("mappo/recurrent.pt", {}, "activation"),
        ("tianshou/ppo_tanh_v2.pth", {}, "activation"),
        ("tianshou/ppo_tanh_v0.pth", {"activation": "tanh"}, "squash"),
    ],
)
def test_what_neither_file_nor_library_tells_is_asked(name, given, option):
    with pytest.raises(MissingOption) as refusal:
        load(FOLDER / name, game_of(CASES[name]), **given)
    assert refusal.value.option == option


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("mappo/recurrent.pt", "base.attention.weight"),
        ("tianshou/dqn_v0.pth", "model.embed_model.net.0.weight"),
    ],
)
def test_a_further_part_is_never_ignored(name, key, tmp_path):
    with pytest.raises(UnreadableAgent, match=key):
        opened(name, changed(name, tmp_path / "model", lambda w: w | {key: torch.ones(8, 8)}))


def test_mappo_s_template_layer_is_left_out(tmp_path):
    name, template = "mappo/recurrent.pt", {"base.mlp.fc_h.0.weight": torch.ones(8, 8)}
    assert_agrees(opened(name, changed(name, tmp_path / "a", lambda w: w | template)), CASES[name])


def test_choices_of_other_sizes_are_refused():
    with pytest.raises(IncompatibleAgent, match=r"choices of \(2, 2\)"):
        load(FOLDER / "mappo/factored.pt", Spaces(role(vector(6), 4)), activation="relu")


def test_more_tianshou_policies_than_seats_are_asked_about(tmp_path):
    name = "tianshou/dqn_v0.pth"
    path = changed(name, tmp_path / "model", lambda w: {"best": w, "last": dict(w)})
    with pytest.raises(MissingOption) as refusal:
        opened(name, path)
    assert refusal.value.choices == ("best.model", "last.model")
    assert_agrees(opened(name, path, layers="last"), CASES[name])


@pytest.mark.parametrize(("beside", "mode"), [("mixer.th", "greedy"), ("critic.th", "sample")])
def test_pymarl_s_other_files_tell_how_it_is_tested(beside, mode, tmp_path):
    for name in ("agent.th", beside):
        shutil.copy(FOLDER / "pymarl/gru.th", tmp_path / name)
    assert opened("pymarl/gru.th", tmp_path).spec.mode == mode


def test_pymarl_s_layout_under_another_name_is_asked_for_its_activation(tmp_path):
    shutil.copy(FOLDER / "pymarl/gru.th", tmp_path / "actor.pth")
    with pytest.raises(MissingOption, match="activation"):
        opened("pymarl/gru.th", tmp_path)
    assert opened("pymarl/gru.th", tmp_path, activation="tanh").spec.may_be_values


def extracted(name, member, folder):
    with zipfile.ZipFile(FOLDER / name) as archive:
        return Path(archive.extract(f"default_policy/{member}", folder))


def test_an_rllib_module_alone_is_asked_for_its_activation(tmp_path):
    name = "rllib/module.zip"
    path = extracted(name, "module_state.pkl", tmp_path)
    with pytest.raises(MissingOption, match="class_and_ctor_args"):
        opened(name, path)
    assert_agrees(agent := opened(name, path, activation="elu"), CASES[name])
    assert [options["head_activation"] for options, _ in agent.readings()[0].agents] == [
        "relu",
        "tanh",
    ]


@pytest.mark.parametrize(
    ("config", "error", "words"),
    [
        ({"observation_filter": "MeanStdFilter"}, MissingOption, "observation filter"),
        ({"model": {"custom_model": "masked"}}, UnreadableAgent, "FullyConnectedNetwork"),
    ],
)
def test_an_rllib_policy_that_needs_more_is_refused(config, error, words, tmp_path):
    state = {
        "weights": {"_logits._model.0.weight": np.ones((4, 6))},
        "global_timestep": 0,
        "policy_spec": {"config": {"model": {"fcnet_hiddens": []}} | config},
    }
    (tmp_path / "policy_state.pkl").write_bytes(pickle.dumps(state))
    with pytest.raises(error, match=words):
        opened("rllib/ppo.zip", tmp_path)


def test_the_reference_cases(reference_dir):
    folder, start = reference_dir / "cases/agents", positions(game="tic_tac_toe", count=1, moves=0)
    assert load(folder / "tianshou_dqn.pth", "tic_tac_toe").probabilities(start)[0, 4] == 1

    weights, later = torch.load(folder / "c51.pth"), positions(game="tic_tac_toe", moves=2)
    boards = torch.tensor(later.observations).flatten(1).float()
    hidden = (boards @ weights["model.0.weight"].T + weights["model.0.bias"]).relu()
    logits = (hidden @ weights["model.2.weight"].T + weights["model.2.bias"]).view(-1, 9, 51)
    agent = load(folder / "c51.pth", "tic_tac_toe", activation="relu")
    means = logits.softmax(2) @ weights["support"]
    np.testing.assert_allclose(agent.policy_outputs(later), means, atol=1e-4)
    assert agent.spec.mode == "greedy"

    agent = load(folder / "agent.th", "simple_spread")
    feed = agent.spec.feed
    assert (feed.observed_size, feed.identities, agent.model.state_size) == (18, 3, 8)
