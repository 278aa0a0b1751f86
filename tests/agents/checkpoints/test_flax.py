"""Flax and Haiku parameters against their own outputs, saved by scripts/fixtures/jax_models.py."""

import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from tests.support.file_agents import UPLOAD, Spaces, asked, box, load, plain_agent, role, vector

GAME = Spaces(role(vector(6), 3))
TANH = {"activation": "tanh"}
LSTM = "Dense_0,LayerNorm_0,OptimizedLSTMCell_0,Dense_1"
SHARED = {"layers": "Dense_0,Dense_1,Dense_2", "activation": "gelu"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    with zipfile.ZipFile(Path(__file__).parent / "libraries/jax/models.zip") as archive:
        archive.extractall(folder := tmp_path_factory.mktemp("jax"))
    return folder


def check(agent, saved, name, width=3):
    """Over the steps of an episode."""
    arrays, memory = np.load(saved / "expected.npz"), {}
    for inputs, expected in zip(arrays["inputs"], arrays[name], strict=True):
        found = agent.outputs(asked(inputs, 3, memory=memory))
        np.testing.assert_allclose(found, expected[:, :width], atol=1e-4, rtol=1e-5)


def question(path, game=GAME, **options):
    with pytest.raises(MissingOption) as refusal:
        load(path, game, **options)
    return refusal.value.option, refusal.value.choices


def dense(*shapes):
    random = np.random.default_rng(0)
    return {
        f"Dense_{n}": {"kernel": random.normal(size=shape), "bias": random.normal(size=shape[1])}
        for n, shape in enumerate(shapes)
    }


def pickled(tmp_path, tree):
    (path := tmp_path / "model.pkl").write_bytes(pickle.dumps(tree))
    return path


@pytest.mark.parametrize(
    ("file", "options", "output"),
    [
        *((f"ippo.{each}.safetensors", TANH, "logits") for each in ("comma", "slash", "dot")),
        *((f"ippo.{each}", TANH, "logits") for each in ("msgpack", "state.msgpack", "npz")),
        *((f"ippo.{each}.pkl", TANH, "logits") for each in ("frozen", "numpy")),
        ("bfloat16.msgpack", TANH, "logits"),
        ("ippo_rnn.safetensors", {}, "logits"),
        ("mappo_rnn.safetensors", {}, "logits"),
        ("qmix.safetensors", {}, "q_values"),
        ("duel.safetensors", {}, "q_values"),
        ("batch_norm.safetensors", {}, "q_values"),
        ("shared.msgpack", SHARED | {"output": "logits"}, "logits"),
        ("lstm.msgpack", TANH | {"layers": LSTM}, "logits"),
        ("lstm.msgpack", {"layers": LSTM, "activation": "none,tanh,none"}, "logits"),
        ("nfsp.pkl", {"activation": "elu"}, "logits"),
        (
            "haiku_norm.pkl",
            {"activation": "relu", "layers": "linear,layer_norm,linear_1"},
            "logits",
        ),
        ("nnx.msgpack", {"activation": "relu"}, "logits"),
        ("nnx.pkl", {"activation": "relu"}, "logits"),
    ],
)
def test_it_agrees_with_its_library(saved, file, options, output):
    agent = load(saved / file, GAME, **options)
    check(agent, saved, file.partition(".")[0])
    assert agent.spec.output == output


def test_an_upload_agrees_and_its_config_tells_the_activation(saved, tmp_path):
    shutil.copy(saved / "ippo.state.msgpack", tmp_path)
    (tmp_path / "config.yaml").write_text("LR: 0.1\nACTIVATION: tanh\n")
    with load(tmp_path, GAME, UPLOAD) as agent:
        check(agent, saved, "ippo")


def test_a_recurrent_baseline_ignores_its_config_s_activation_as_jaxmarl_does(saved, tmp_path):
    (tmp_path / "ippo_seed0_config.yaml").write_text("ACTIVATION: tanh\n")
    path = tmp_path / "ippo_seed0_vmap0.safetensors"
    for file, name in (("ippo_rnn", "ippo_rnn"), ("ippo.comma", "ippo")):
        shutil.copy(saved / f"{file}.safetensors", path)
        check(load(path, GAME), saved, name)
    (tmp_path / "ippo_seed0_config.yaml").write_text("ACTIVATION: [\n")
    with pytest.raises(UnreadableAgent, match="not valid YAML"):
        load(path, GAME)


def test_a_gaussian_has_its_deviation(saved):
    agent = load(saved / "continuous.msgpack", Spaces(role(vector(6), box(3))), **TANH)
    check(agent, saved, "continuous", width=6)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("ippo.msgpack", TANH | {"value_activation": "none"}),
        ("ippo_rnn.safetensors", {}),
        (
            "shared.msgpack",
            SHARED | {"value_output": "Dense_0,Dense_1,Dense_3", "value_activation": "tanh"},
        ),
    ],
)
def test_search_gets_the_critic(saved, file, options, monkeypatch):
    monkeypatch.setattr("arena.agents.files.network_agent", plain_agent)
    check(load(saved / file, GAME, search="puct", **options), saved, file.partition(".")[0], 4)


def test_what_is_not_recorded_is_asked_for(saved):
    assert question(saved / "ippo.msgpack")[0] == question(saved / "nfsp.pkl")[0] == "activation"
    assert question(saved / "lstm.msgpack") == ("layers", (LSTM,))
    shared = saved / "shared.msgpack"
    assert question(shared) == ("layers", ("Dense_0,Dense_1,Dense_2", "Dense_0,Dense_2"))
    assert question(shared, **SHARED) == ("output", ("logits", "q_values"))
    assert question(shared, **SHARED, search="puct")[0] == "value_output"
    assert question(saved / "ippo.msgpack", **TANH, search="puct")[0] == "value_activation"


def test_layers_that_were_made_from_the_outside_in_are_asked_for(tmp_path):
    path = pickled(tmp_path, dense((5, 3), (6, 5)))
    assert question(path) == ("layers", ("Dense_1,Dense_0",))
    with pytest.raises(BadInput, match="do not follow each other"):
        load(path, GAME, layers="Dense_0,Dense_1")


def test_stacked_networks_are_asked_about_unless_the_config_makes_them_a_team(saved, tmp_path):
    path = Path(shutil.copy(saved / "stacked.safetensors", tmp_path))
    assert question(path, **TANH) == ("member", ("0", "1"))
    check(load(path, GAME, member=1, **TANH), saved, "ippo")
    with pytest.raises(BadInput, match="holds 2 networks"):
        load(path, GAME, member=2, **TANH)
    (tmp_path / "config.yaml").write_text("alg:\n  PARAMETERS_SHARING: False\n")
    arrays = np.load(saved / "expected.npz")
    for source in (tmp_path, saved / "team.safetensors"):
        team = load(source, GAME, mode="greedy", **TANH)
        for seat, name in enumerate(("other", "ippo")):
            actions = team.act(asked(np.concatenate(arrays["inputs"]), 3, seat=seat)).actions
            assert list(actions) == list(arrays[name][..., :3].argmax(axis=-1).ravel())


def test_numbered_submodules_are_one_network_and_no_team(tmp_path):
    tree = {"params": {"MLP_0": dense((6, 5), (5, 3)), "MLP_1": dense((6, 4), (4, 1))}}
    assert load(pickled(tmp_path, tree), GAME, **TANH).profile.details["layers"] == "6-5-3"


def test_one_of_two_networks_is_asked_for_and_a_target_is_not(tmp_path):
    small, large = dense((6, 4), (4, 3)), dense((6, 5), (5, 3))
    path = pickled(tmp_path, {"best": {"params": small}, "last": {"params": large}})
    assert question(path, **TANH)[0] == "layers"
    assert load(path, GAME, layers="last", **TANH).profile.details["layers"] == "6-5-3"
    agent = load(pickled(tmp_path, {"params": small, "target_params": large}), GAME, **TANH)
    assert (agent.profile.details["layers"], agent.spec.output) == ("6-4-3", "q_values")


@pytest.mark.parametrize(
    ("tree", "words"),
    [
        ({"params": dense((6, 5), (5, 3)) | {"gain": np.ones(5)}}, "params.gain"),
        (dense((6, 5), (5, 3)) | {"RMSNorm_0": {"scale": np.ones(5)}}, "RMSNorm_0"),
        (dense((6, 5), (5, 3)) | {"ResBlock_0": dense((5, 5))}, "suggests skip"),
        (dense((6, 5), (11, 3)), r"Dense_1 \(11 to 3\)"),
    ],
)
def test_a_part_that_could_change_the_outputs_is_never_ignored(tree, words, tmp_path):
    with pytest.raises(UnreadableAgent, match=f"(?s){words}.*to_onnx"):
        load(pickled(tmp_path, tree), GAME, **TANH)


def test_refusals_name_the_cause(saved):
    with pytest.raises(UnreadableAgent, match=r"(?s)Conv_0.*strides.*to_onnx"):
        load(saved / "convolutional.msgpack", GAME, layers="Conv_0,Dense_0", **TANH)
    with pytest.raises(UnreadableAgent, match=r"BatchNorm_0.*batch_stats"):
        load(saved / "no_statistics.safetensors", GAME)
    with pytest.raises(IncompatibleAgent, match=r"shape \(6,?\) and has 3 actions"):
        load(saved / "ippo.msgpack", **TANH)


def test_weights_with_statistics_are_a_model_that_is_normalised(tmp_path):
    layer, inputs = dense((6, 3)), np.eye(6)
    statistics = {"mean": np.arange(6.0), "var": np.full(6, 4.0)}
    agent = load(pickled(tmp_path, {"params": layer, "obs_rms": statistics}), GAME)
    expected = (inputs - np.arange(6)) / 2 @ layer["Dense_0"]["kernel"] + layer["Dense_0"]["bias"]
    np.testing.assert_allclose(agent.outputs(asked(inputs, 3)), expected, atol=1e-4)
    assert question(pickled(tmp_path, {"params": layer, "scaler": statistics}))[0] == "normalize"
