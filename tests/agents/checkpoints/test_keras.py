"""Keras files against Keras's own outputs, both saved by scripts/fixtures/keras_models.py."""

import json
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.spaces import View
from tests.support.file_agents import UPLOAD, Spaces, asked, box, load, plain_agent, role, vector

pytestmark = pytest.mark.usefixtures("keras_without_a_child")

VERSIONS = ("2.13", "2.15", "3.16")
SUFFIXES = ("h5", "keras")
VECTORS = Spaces(role(vector(6), 3))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keras")
    for version in VERSIONS:
        with zipfile.ZipFile(Path(__file__).parent / f"libraries/keras/{version}.zip") as archive:
            archive.extractall(folder / version)
    return folder


def case(folder, name):
    """A game that fits, some inputs, and Keras's outputs for them."""
    arrays = np.load(folder / "expected.npz")
    inputs = arrays[f"{name}.inputs"]
    view = View(inputs.shape[1:], "Numbers.", low=-np.inf, high=np.inf, binary=False)
    outputs = [arrays[key] for key in (f"{name}.0", f"{name}.1") if key in arrays]
    return Spaces(role(view, 3)), asked(inputs, 3), outputs


def edited(saved, tmp_path, name="dqn"):
    (path := tmp_path / "model.h5").write_bytes((saved / f"2.15/{name}.h5").read_bytes())
    return h5py.File(path, "r+")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("version", "name", "output"),
    [
        *((version, "dqn", "q_values") for version in VERSIONS),
        *((version, "residual", "probabilities") for version in VERSIONS),
        *((version, "pooling", "logits") for version in VERSIONS),
        *((version, "nested", "logits") for version in VERSIONS),
        ("3.16", "channels_first", "probabilities"),
    ],
)
def test_it_agrees_with_keras(saved, version, name, output, suffix):
    game, decisions, expected = case(saved / version, name)
    agent = load(saved / version / f"{name}.{suffix}", game)
    np.testing.assert_allclose(agent.policy_outputs(decisions), expected[-1], atol=1e-4)
    assert (agent.profile.format, agent.spec.output) == ("keras", output)
    assert agent.spec.may_be_values == (name == "nested")


def test_an_upload_agrees_and_so_does_what_is_stored_of_it(saved, tmp_path):
    game, decisions, expected = case(saved / "3.16", "pooling")
    with load(saved / "3.16/pooling.keras", game, UPLOAD) as agent:
        (tmp_path / "stored").write_bytes(agent.rebuilt())
        for each in (agent, load(tmp_path / "stored", game)):
            np.testing.assert_allclose(each.policy_outputs(decisions), expected[0], atol=1e-4)


def test_an_unpacked_archive_plays(saved, tmp_path):
    with zipfile.ZipFile(saved / "3.16/dqn.keras") as archive:
        archive.extractall(tmp_path)
    game, decisions, expected = case(saved / "3.16", "dqn")
    np.testing.assert_allclose(load(tmp_path, game).outputs(decisions), expected[0], atol=1e-4)
    (tmp_path / "config.json").unlink()
    with pytest.raises(UnreadableAgent, match="load_weights"):
        load(tmp_path, game)


def test_search_gets_the_value_head(saved, monkeypatch):
    monkeypatch.setattr("arena.agents.files.network_agent", plain_agent)
    game, decisions, (value, policy) = case(saved / "2.15", "residual")
    agent = load(saved / "2.15/residual.h5", game, search="puct")
    np.testing.assert_allclose(agent.outputs(decisions), np.hstack([policy, value]), atol=1e-4)


def test_one_of_two_policies_is_asked_for(saved):
    game, decisions, expected = case(saved / "3.16", "two_policies")
    with pytest.raises(MissingOption) as refusal:
        load(saved / "3.16/two_policies.keras", game)
    assert (refusal.value.option, refusal.value.choices) == ("policy_output", ("first", "second"))
    agent = load(saved / "3.16/two_policies.keras", game, policy_output="second")
    np.testing.assert_allclose(agent.policy_outputs(decisions), expected[1], atol=1e-4)


def test_continuous_actions_are_its_outputs(saved):
    _, decisions, expected = case(saved / "3.16", "nested")
    agent = load(saved / "3.16/nested.keras", Spaces(role(vector(6), box(3, -50, 50))))
    np.testing.assert_allclose(agent.act(decisions).actions, expected[0], atol=1e-4)


def test_an_output_that_is_no_action_is_left_out(saved):
    _, decisions, (_, policy) = case(saved / "2.15", "residual")
    game = Spaces(role(View((6, 5, 2), "Numbers.", low=-np.inf, high=np.inf, binary=False), 2))
    path, decisions = saved / "2.15/residual.h5", asked(decisions.observations, 2)
    with pytest.raises(IncompatibleAgent, match=r"action_order=0\.\.1,none\."):
        load(path, game)
    for order, columns in (("0..1,none", [0, 1]), ("1,none,0", [2, 0])):
        expected = policy[:, columns] / policy[:, columns].sum(axis=1, keepdims=True)
        found = load(path, game, action_order=order).probabilities(decisions)
        np.testing.assert_allclose(found, expected, atol=1e-4)
    with pytest.raises(BadInput, match="lists no action"):
        load(path, game, action_order="none,none,none")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("2.15/with_lambda.h5", "Lambda layer 'double'.*tf2onnx"),
        ("3.16/with_lambda.keras", "Lambda layer 'double'.*model.export"),
        ("3.16/custom.keras", "custom Dense layer 'negated'"),
        ("3.16/always_dropping.keras", "'drop' with the argument training=True"),
        ("2.15/only.weights.h5", "load_weights"),
        ("3.16/only.weights.h5", "load_weights"),
    ],
)
def test_what_cannot_be_rebuilt_is_named(saved, name, words):
    with pytest.raises(UnreadableAgent, match=f"(?s){words}"):
        load(saved / name, VECTORS)


@pytest.mark.parametrize(
    "trick", ["link", "soft link", "storage", "virtual", "compressed", "empty"]
)
def test_an_array_is_read_only_from_the_file_itself(trick, saved, tmp_path):
    with h5py.File(other := tmp_path / "other.h5", "w") as file:
        file["kernel"] = np.ones((6, 5), "f4")
    with edited(saved, tmp_path) as file:
        del file[key := "model_weights/dense/dense/kernel:0"]
        if trick == "link":
            file[key] = h5py.ExternalLink(str(other), "kernel")
        elif trick == "soft link":
            file[key] = h5py.SoftLink("/elsewhere")
        elif trick == "storage":
            file.create_dataset(key, (6, 5), "f4", external=[(str(other), 0, 120)])
        elif trick == "virtual":
            layout = h5py.VirtualLayout((6, 5), "f4")
            layout[:] = h5py.VirtualSource(str(other), "kernel", (6, 5))
            file.create_virtual_dataset(key, layout)
        elif trick == "compressed":
            file.create_dataset(key, data=np.ones((6, 5), "f4"), compression="gzip")
        else:
            file.create_dataset(key, (6, 5), "f4")
    with pytest.raises(UnreadableAgent, match="which Arena does not read"):
        load(tmp_path / "model.h5", VECTORS)


def test_a_file_is_held_to_the_limits(saved, tmp_path, monkeypatch):
    with edited(saved, tmp_path) as file:
        file.create_dataset("huge", (2**20, 2**20), "f4")
    with pytest.raises(UnreadableAgent, match="ARENA_MAX_UNPACKED_MB"):
        load(tmp_path / "model.h5", VECTORS)
    monkeypatch.setenv("ARENA_MAX_ARCHIVE_MEMBERS", "9")
    with pytest.raises(UnreadableAgent, match="ARENA_MAX_ARCHIVE_MEMBERS=9"):
        load(tmp_path / "model.h5", VECTORS)


@pytest.mark.parametrize(
    ("kind", "settings", "words"),
    [
        ("ZeroPadding2D", {"padding": [[10**6, 0], [10**6, 0]]}, "too many outputs"),
        ("Conv2D", {"dilation_rate": [2, 2]}, "dilation"),
        ("Conv2D", {"strides": [1, 2]}, "strides 1 and 2"),
        ("Conv2D", {"use_bias": False}, "other weights"),
        ("Dense", {"activation": "mine"}, "the activation mine"),
        ("ReLU", {"threshold": 1}, "a threshold"),
    ],
)
def test_no_setting_is_passed_over(kind, settings, words, saved, tmp_path):
    with edited(saved, tmp_path, "pooling") as file:
        model = json.loads(file.attrs["model_config"])
        layer = next(each for each in model["config"]["layers"] if each["class_name"] == kind)
        layer["config"] |= settings
        file.attrs["model_config"] = json.dumps(model)
    with pytest.raises(UnreadableAgent, match=words):
        load(tmp_path / "model.h5", case(saved / "2.15", "pooling")[0])
