"""Each zip is saved by Stable-Baselines3, and compared with what its own policy gives."""

import shutil
import textwrap
from dataclasses import replace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ, MaskablePPO, RecurrentPPO
from scipy.stats import ks_2samp
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.keys import derive
from arena.games.spaces import View
from tests.support.checkpoints import BOARD, connect_four_sb3, sb3_model
from tests.support.file_agents import (
    UPLOAD,
    Spaces,
    asked,
    box,
    load,
    masked_softmax,
    play,
    positions,
    role,
    vector,
)

COLUMNS = spaces.Discrete(7)
NUMBERS = spaces.Box(-np.inf, np.inf, (5,))
OBSERVATIONS = np.random.default_rng(0).normal(size=(40, 5)).astype(np.float32)


def board(shape=BOARD):
    return spaces.Box(0, 1, shape, np.int8)


def saved(model, folder):
    model.save(folder / "model.zip")
    return folder / "model.zip"


def own_probabilities(model, observations, legal):
    distribution = model.policy.get_distribution(model.policy.obs_to_tensor(observations)[0])
    return masked_softmax(distribution.distribution.logits, legal)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {}),
        (A2C, {"activation_fn": nn.ELU, "net_arch": {"pi": [16, 8, 8, 8, 8, 8, 8], "vf": [4]}}),
        (PPO, {"net_arch": []}),
        (TRPO, {}),
        (MaskablePPO, {"activation_fn": nn.LeakyReLU}),
        (PPO, {"activation_fn": nn.GELU}),
        (PPO, {"activation_fn": nn.SiLU}),
    ],
)
def test_actor_critics_give_their_own_probabilities(algorithm, settings, tmp_path):
    model, decisions = sb3_model(algorithm, board(), COLUMNS, policy_kwargs=settings), positions()
    agent = load(saved(model, tmp_path))
    assert not decisions.legal.all()
    expected = own_probabilities(model, decisions.observations, decisions.legal)
    np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
    assert agent.profile.details["algorithm"] == algorithm.__name__
    assert (agent.profile.mode, agent.profile.forgetful) == ("sample", True)


@pytest.mark.parametrize(
    ("shape", "view", "axes", "options"),
    [
        ((84,), "pettingzoo", (1, 2, 3), {}),
        ((84,), "pettingzoo", (3, 1, 2), {"layout": "channels_first"}),
        ((2, 6, 7), "pettingzoo", (3, 1, 2), {}),
        ((126,), "openspiel", (1, 2, 3), {}),
        ((6, 7, 3), "openspiel", (2, 3, 1), {}),
    ],
)
def test_the_view_follows_from_the_input_shape(shape, view, axes, options, tmp_path):
    model, decisions = sb3_model(PPO, board(shape), COLUMNS), positions(view)
    agent = load(saved(model, tmp_path), **options)
    arranged = decisions.observations.transpose(0, *axes).reshape(-1, *shape)
    expected = own_probabilities(model, arranged, decisions.legal)
    assert agent.profile.view == view
    np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-5)
    assert any("layout=" in each for each in agent.profile.assumptions) == (not options)


def test_a_multibinary_board_and_a_zip_that_was_packed_again(tmp_path):
    model, decisions = sb3_model(PPO, spaces.MultiBinary(BOARD), COLUMNS), positions()
    shutil.unpack_archive(saved(model, tmp_path), tmp_path / "unpacked")
    again = shutil.make_archive(str(tmp_path / "again"), "zip", tmp_path, "unpacked")
    expected = own_probabilities(model, decisions.observations, decisions.legal)
    for path in (tmp_path / "model.zip", again):
        np.testing.assert_allclose(load(path).probabilities(decisions), expected, atol=1e-5)


def test_a_dict_of_observation_and_mask_is_joined_as_in_training(tmp_path):
    space = spaces.Dict({"observation": board(), "action_mask": board((7,))})
    model, decisions = sb3_model(PPO, space, COLUMNS, "MultiInputPolicy"), positions()
    given = {"observation": decisions.observations, "action_mask": decisions.legal.astype(np.int8)}
    found = load(saved(model, tmp_path)).probabilities(decisions)
    np.testing.assert_allclose(found, own_probabilities(model, given, decisions.legal), atol=1e-5)


def test_dqn_is_greedy_over_the_legal_actions(tmp_path):
    model, decisions = sb3_model(DQN, board(), COLUMNS), positions(moves=24)
    agent = load(saved(model, tmp_path))
    values = model.q_net(torch.tensor(decisions.observations)).detach().numpy()
    expected = np.where(decisions.legal, values, -np.inf).argmax(axis=1)
    assert (expected != values.argmax(axis=1)).any()
    assert agent.act(decisions).actions.tolist() == expected.tolist()
    assert agent.profile.deterministic


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {"features_extractor_kwargs": {"features_dim": 16}}),
        (A2C, {"share_features_extractor": False}),
        (DQN, {}),
    ],
)
def test_the_default_cnn_takes_a_pixel_view(algorithm, settings, tmp_path):
    shape = (40, 44, 3)
    pixels = View(shape, "Pixels.", high=255, binary=False, channel_axis=-1, dtype="uint8")
    space = spaces.Box(0, 255, shape, np.uint8)
    model = sb3_model(algorithm, space, spaces.Discrete(4), "CnnPolicy", policy_kwargs=settings)
    images = np.random.default_rng(0).integers(0, 256, (6, *shape), np.uint8)
    agent = load(saved(model, tmp_path), Spaces(role(pixels, 4)), mode="sample")
    if algorithm is DQN:
        expected = masked_softmax(model.q_net(model.policy.obs_to_tensor(images)[0]), True)
    else:
        expected = own_probabilities(model, images, True)
    np.testing.assert_allclose(agent.probabilities(asked(images, 4)), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {}),
        (SAC, {}),
        (TD3, {}),
        (TQC, {}),
        (CrossQ, {"policy_kwargs": {"net_arch": [8, 8], "batch_norm_eps": 0.1}}),
        (ARS, {}),
        (ARS, {"policy": "LinearPolicy"}),
        (SAC, {"use_sde": True}),
        (PPO, {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
    ],
)
def test_continuous_actions_are_clipped_or_squashed_as_predict_does(algorithm, settings, tmp_path):
    model = sb3_model(algorithm, NUMBERS, spaces.Box(-0.5, 2, (3,)), **settings)
    for name, buffer in model.policy.named_buffers():
        if ".ra_" in name:
            buffer.uniform_(0.5, 2)
    game = Spaces(role(vector(5), box(3, -0.5, 2)))
    agent = load(saved(model, tmp_path), game, mode="greedy")
    expected = model.predict(OBSERVATIONS, deterministic=True)[0]
    np.testing.assert_allclose(agent.act(asked(OBSERVATIONS)).actions, expected, atol=1e-4)
    assert not len(play(agent, game).faults)


@pytest.mark.parametrize("algorithm", [PPO, SAC, TQC])
def test_sampled_continuous_actions_have_the_policy_s_distribution(algorithm, tmp_path):
    model = sb3_model(algorithm, NUMBERS, spaces.Box(-3, 3, (2,)))
    agent = load(saved(model, tmp_path), Spaces(role(vector(5), box(2, -3, 3))))
    same = np.repeat(OBSERVATIONS[:1], 20_000, axis=0)
    torch.manual_seed(0)
    found, expected = agent.act(asked(same)).actions, model.predict(same)[0]
    levels = [0.1, 0.3, 0.5, 0.7, 0.9]
    np.testing.assert_allclose(
        *(np.quantile(a, levels, axis=0) for a in (found, expected)), atol=0.1
    )
    assert abs(np.corrcoef(found.T)[0, 1]) < 0.03
    assert (agent.act(asked(same)).actions == found).all()


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {}),
        (A2C, {"full_std": False, "use_expln": True, "squash_output": True}),
        (SAC, {"use_expln": True, "clip_mean": 0.3}),
        (TQC, {"net_arch": [], "clip_mean": 0}),
    ],
)
def test_state_dependent_noise_has_the_policy_s_distribution(algorithm, settings, tmp_path):
    settings = {"net_arch": [4]} | settings
    model = sb3_model(
        algorithm, NUMBERS, spaces.Box(-9, 9, (2,)), use_sde=True, policy_kwargs=settings
    )
    actor = getattr(model.policy, "actor", model.policy)
    actor.log_std.data = torch.linspace(-2, 1, actor.log_std.numel()).view_as(actor.log_std)
    agent = load(saved(model, tmp_path), Spaces(role(vector(5), box(2, -9, 9))))
    (tmp_path / "rebuilt").write_bytes(agent.rebuilt())
    agent = load(tmp_path / "rebuilt", Spaces(role(vector(5), box(2, -9, 9))))
    same = np.repeat(OBSERVATIONS[:1] / 2, 20_000, axis=0)
    torch.manual_seed(0)
    actor.reset_noise(len(same))
    found, expected = agent.act(asked(same)).actions, model.predict(same)[0]
    assert expected.std(axis=0).min() > 0.1
    for ours, theirs in zip(found.T, expected.T, strict=True):
        assert ks_2samp(ours.round(4), theirs.round(4)).statistic < 0.02


@pytest.mark.parametrize(
    ("algorithm", "settings", "changes"),
    [
        (PPO, {}, []),
        (PPO, {"sde_sample_freq": 2}, [2, 4]),
        (SAC, {}, [1, 2, 3, 4]),
        (SAC, {"train_freq": 8, "sde_sample_freq": 3}, [3]),
        (SAC, {"train_freq": (1, "episode")}, []),
    ],
)
def test_a_draw_of_noise_lasts_as_long_as_in_training(algorithm, settings, changes, tmp_path):
    model = sb3_model(algorithm, NUMBERS, spaces.Box(-99, 99, (2,)), use_sde=True, **settings)
    agent, memory = load(saved(model, tmp_path), Spaces(role(vector(5), box(2, -99, 99)))), {}
    decisions = asked(OBSERVATIONS, memory=memory)
    steps = [agent.act(replace(decisions, keys=derive(decisions.keys, n))) for n in range(5)]
    assert [n for n in range(1, 5) if (steps[n].actions != steps[n - 1].actions).any()] == changes


def test_qrdqn_is_greedy_on_the_mean_of_its_quantiles(tmp_path):
    model = sb3_model(QRDQN, board(), COLUMNS, policy_kwargs={"n_quantiles": 5})
    agent, decisions = load(saved(model, tmp_path)), positions(moves=4)
    expected = model.quantile_net(torch.tensor(decisions.observations)).mean(dim=1).detach()
    np.testing.assert_allclose(agent.policy_outputs(decisions), expected, atol=1e-4)
    own = model.predict(decisions.observations, deterministic=True)[0]
    assert agent.act(decisions).actions.tolist() == own.tolist()


def test_ars_plays_its_best_action(tmp_path):
    model, decisions = sb3_model(ARS, board(), COLUMNS), positions(moves=4)
    found = load(saved(model, tmp_path)).act(decisions).actions
    assert found.tolist() == model.predict(decisions.observations)[0].tolist()


def assert_follows_lstm(agent, model):
    state, memory = tuple(torch.zeros(2, model.policy.lstm_actor.num_layers, 3, 8)), {}
    for moves in (0, 2, 4):
        boards = positions(moves=moves).observations[:3]
        own, state = model.policy.get_distribution(torch.tensor(boards), state, torch.zeros(3))
        found = agent.probabilities(asked(boards, 7, memory=memory))
        np.testing.assert_allclose(found, own.distribution.probs.detach(), atol=1e-5)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_lstm_layers": 3, "shared_lstm": True, "enable_critic_lstm": False},
        {"enable_critic_lstm": False, "net_arch": [], "lstm_kwargs": {"bias": False}},
    ],
)
def test_recurrent_ppo_keeps_its_state(settings, tmp_path):
    settings = {"lstm_hidden_size": 8} | settings
    model = sb3_model(RecurrentPPO, board(), COLUMNS, "MlpLstmPolicy", policy_kwargs=settings)
    assert_follows_lstm(load(saved(model, tmp_path)), model)
    with pytest.raises(IncompatibleAgent, match="remembers turns"):
        load(tmp_path / "model.zip", search="puct")


@pytest.mark.parametrize("shared", [True, False])
def test_search_gets_the_critic(shared, tmp_path):
    settings = {"net_arch": {"pi": [8], "vf": [6, 4]}, "share_features_extractor": shared}
    model = sb3_model(MaskablePPO, board(), COLUMNS, policy_kwargs=settings)
    agent, decisions = load(saved(model, tmp_path), search="puct", simulations=4), positions()
    expected = model.policy.predict_values(torch.tensor(decisions.observations)).detach()
    np.testing.assert_allclose(agent.network.outputs(decisions)[:, 7:], expected, atol=1e-4)
    assert not len(play(agent).faults)


def test_other_action_bounds_are_asked_about(tmp_path):
    model = sb3_model(PPO, NUMBERS, spaces.Box(-1, 1, (2,)))
    path, game = saved(model, tmp_path), Spaces(role(vector(5), box(2, 0, 10)))
    with pytest.raises(MissingOption, match=r"-1 to 1.*0 to 10") as refusal:
        load(path, game)
    assert refusal.value.option == "squash"
    found = load(path, game, squash="rescale", mode="greedy").act(asked(OBSERVATIONS)).actions
    expected = 5 + 5 * model.predict(OBSERVATIONS, deterministic=True)[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_model_enters_only_the_roles_it_fits(tmp_path):
    game = Spaces(role(vector(5), 3, "hunter"), role(vector(5), 4, "prey"), role(vector(6), 4, "x"))
    path = saved(sb3_model(PPO, NUMBERS, spaces.Discrete(4)), tmp_path)
    assert load(path, game).profile.roles == ["prey"]
    with pytest.raises(IncompatibleAgent, match=r"discrete actions.*continuous"):
        load(path, Spaces(role(vector(5), box(4))))


def test_a_model_for_another_game_is_told_both_shapes(tmp_path):
    with pytest.raises(IncompatibleAgent, match=r"\(6, 7, 2\) and has 7.*\(3, 3, 2\).*9 actions"):
        load(connect_four_sb3(tmp_path / "model.zip"), "tic_tac_toe")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mask_input": "mask"}, "'mask_input' does not apply"),
        ({"output": "probabilities"}, "output=probabilities does not apply"),
        ({"activation": "relu,tanh"}, "has one activation"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(options, words, tmp_path):
    with pytest.raises(BadInput, match=words):
        load(connect_four_sb3(tmp_path / "model.zip"), **options)


class Doubling(BaseFeaturesExtractor):
    """It has no weights, so only its name gives it away."""

    def __init__(self, space):
        super().__init__(space, 84)

    def forward(self, observations):
        return 2 * observations.flatten(1)


def with_custom_extractor():
    return sb3_model(PPO, board(), COLUMNS, policy_kwargs={"features_extractor_class": Doubling})


def test_what_cannot_be_rebuilt_is_told_to_export(tmp_path):
    with pytest.raises(UnreadableAgent, match=r"(?s)custom feature extractor.*onnx\.export"):
        load(saved(with_custom_extractor(), tmp_path))


def export_as_advised(model, folder):
    with pytest.raises(UnreadableAgent) as refusal:
        load(saved(model, folder))
    exec(textwrap.dedent(str(refusal.value).split("\n\n", 1)[1]), {"__name__": "export"})
    return load("policy.onnx")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_export_lines_work_as_printed(tmp_path, monkeypatch):
    model, decisions = with_custom_extractor(), positions()
    monkeypatch.chdir(tmp_path)
    with export_as_advised(model, tmp_path) as agent:
        assert agent.profile.details["batching"].startswith("batched")
        found = agent.probabilities(decisions)
    expected = own_probabilities(model, decisions.observations, decisions.legal)
    np.testing.assert_allclose(found, expected, atol=1e-5)

    settings = {"features_extractor_class": Doubling, "lstm_hidden_size": 8}
    model = sb3_model(RecurrentPPO, board(), COLUMNS, "MlpLstmPolicy", policy_kwargs=settings)
    with export_as_advised(model, tmp_path) as agent:
        assert_follows_lstm(agent, model)

    space = spaces.Dict({"observation": board(), "action_mask": board((7,))})
    settings = {"activation_fn": nn.CELU}
    model = sb3_model(PPO, space, COLUMNS, "MultiInputPolicy", policy_kwargs=settings)
    given = {"observation": decisions.observations, "action_mask": decisions.legal.astype(np.int8)}
    with export_as_advised(model, tmp_path) as agent:
        found = agent.probabilities(decisions)
    np.testing.assert_allclose(found, own_probabilities(model, given, decisions.legal), atol=1e-5)


def test_an_upload_is_parsed_elsewhere_and_comes_back_whole(tmp_path, monkeypatch):
    (folder := tmp_path / "upload").mkdir()
    direct = load(connect_four_sb3(folder / "model.zip"), mode="greedy")
    monkeypatch.setattr("arena.agents.files.find_model", None)
    uploaded = load(folder, hosting=UPLOAD, mode="greedy")
    monkeypatch.undo()
    assert uploaded.rebuilt() == direct.rebuilt()
    (tmp_path / "blob").write_bytes(uploaded.rebuilt())
    again, decisions = load(tmp_path / "blob"), positions()
    assert again.profile == direct.profile
    assert (again.probabilities(decisions) == direct.probabilities(decisions)).all()
