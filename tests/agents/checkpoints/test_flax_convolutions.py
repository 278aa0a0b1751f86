"""Flax's convolutions against its own outputs, laid out as JaxMARL's Overcooked baselines are."""

import numpy as np
import pytest

import arena
from arena.errors import MissingOption, UnreadableAgent
from tests.support.file_agents import asked, load
from tests.support.games import installed_game
from tests.support.jax_games import OVERCOOKED

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("jaxmarl")]
KITCHEN = "jaxmarl:overcooked(layout=cramped_room,max_steps=10)"
SEEN = np.random.default_rng(0).integers(0, 2, (3, 4, 4, 5, 26)).astype(np.float32)
"""Steps by rows, in a kitchen that is not square."""


@pytest.fixture(scope="module")
def game():
    return installed_game(KITCHEN)


def saved(path, network, *inputs):
    """With no parameter at its start, except those of the norm that PQN makes and may not use."""
    import jax
    from jaxmarl.wrappers.baselines import save_params

    random = np.random.default_rng(1)

    def drawn(place, leaf):
        name = jax.tree_util.keystr(place)
        if getattr(network, "algorithm", "") == "pqn_layer" and "BatchNorm" in name:
            return np.full(leaf.shape, "scale" in name or "var" in name, np.float32)
        values = random.normal(0, 0.2, leaf.shape).astype(np.float32)
        return abs(values) + 0.5 if "var" in name or "scale" in name else values

    shapes = jax.eval_shape(network.init, jax.random.PRNGKey(0), *inputs)
    save_params(params := jax.tree_util.tree_map_with_path(drawn, shapes), path)
    return lambda *given: jax.jit(network.apply)(params, *given)


def baseline(path, algorithm):
    from tests.support.jaxmarl_baselines import WIDTH, Convolutional

    memory = np.zeros((4, WIDTH), np.float32)
    return saved(path, Convolutional(algorithm), memory, SEEN[0]), memory


@pytest.mark.parametrize("algorithm", ["ippo", "ippo_rnn", "iql", "vdn", "pqn_layer", "pqn_batch"])
def test_a_baseline_agrees_with_flax_given_only_its_files(game, algorithm, tmp_path):
    apply, memory = baseline(path := tmp_path / f"{algorithm}_seed0_vmap0.safetensors", algorithm)
    (tmp_path / f"{algorithm}_seed0_config.yaml").write_text("ACTIVATION: tanh\n")
    agent, ours = load(path, game), {}
    for seen in SEEN:
        memory, expected = apply(memory, seen)
        found = agent.outputs(asked(seen, 6, memory=ours))
        np.testing.assert_allclose(found, expected[:, :6], atol=1e-4, rtol=1e-4)
    assert agent.spec.output == ("logits" if "ippo" in algorithm else "q_values")
    assert not any(arena.play(KITCHEN, str(path), episodes=2).agents[0].faults.values())


def test_what_the_files_leave_open_is_asked_for(game, tmp_path):
    apply, memory = baseline(path := tmp_path / "model.safetensors", "iql")
    with pytest.raises(MissingOption, match="both JaxMARL's IQL and its VDN") as refusal:
        load(path, game)
    found = load(path, game, activation=refusal.value.choices[0]).outputs(asked(SEEN[0], 6))
    np.testing.assert_allclose(found, apply(memory, SEEN[0])[1], atol=1e-4, rtol=1e-4)
    baseline(path, "ippo")
    with pytest.raises(MissingOption, match="activation"):
        load(path, game)
    with pytest.raises(UnreadableAgent, match=r"20 cells.*another game or layout"):
        load(path, installed_game(OVERCOOKED), activation="tanh")


@pytest.mark.parametrize("settings", [{}, {"strides": 2}, {"padding": "VALID"}])
def test_other_convolutions_play_once_listed_unless_they_shrink_the_image(game, settings, tmp_path):
    import flax.linen as nn

    class Policy(nn.Module):
        @nn.compact
        def __call__(self, x):
            return nn.Dense(6)(nn.elu(nn.Conv(4, (3, 3), **settings)(x)).reshape(len(x), -1))

    apply = saved(path := tmp_path / "model.safetensors", Policy(), SEEN[0])
    with pytest.raises(MissingOption, match="layers=Conv_0,Dense_0"):
        load(path, game)
    options = {"layers": "Conv_0,Dense_0", "activation": "elu"}
    if settings:
        with pytest.raises(UnreadableAgent, match=r"(?s)strides, padding.*to_onnx"):
            load(path, game, **options)
    else:
        found = load(path, game, **options).outputs(asked(SEEN[0], 6))
        np.testing.assert_allclose(found, apply(SEEN[0]), atol=1e-4, rtol=1e-4)


def test_an_actor_and_a_critic_on_that_encoder_are_not_taken_for_a_q_network(game, tmp_path):
    import flax.linen as nn

    from tests.support.jaxmarl_baselines import CNN

    class Policy(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = CNN(nn.relu)(x)
            return nn.Dense(6)(x), nn.Dense(1)(x)

    apply = saved(path := tmp_path / "model.safetensors", Policy(), SEEN[0])
    layers = "CNN_0.Conv_0,CNN_0.Conv_1,CNN_0.Conv_2,CNN_0.Dense_0,Dense_0"
    agent = load(path, game, layers=layers, activation="relu", output="logits")
    found = agent.outputs(asked(SEEN[0], 6))
    np.testing.assert_allclose(found, apply(SEEN[0])[0], atol=1e-4, rtol=1e-4)
