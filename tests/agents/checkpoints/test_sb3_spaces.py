"""Zips with compound spaces, and what a zip tells of its board and of its normalisation."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from mpe2 import simple_spread_v4
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import arena
from arena.errors import IncompatibleAgent, MissingOption
from arena.games.adapters.pettingzoo.spaces import Translator
from arena.games.spaces import Discrete
from tests.support.checkpoints import SpacesOnly, sb3_model, sharpen
from tests.support.file_agents import UPLOAD, Spaces, asked, load, masked_softmax, role
from tests.support.readings import grid

THREE = spaces.Discrete(3)
RADAR = {"radar": spaces.Box(-1, 1, (2, 2)), "mode": THREE, "dials": spaces.MultiDiscrete([2, 3])}


def translator(observations, actions=THREE):
    env = SimpleNamespace(observation_space=lambda _: observations, action_space=lambda _: actions)
    return Translator("test", env, "agent", check_bounds=True)


def game_of(observations, actions=THREE):
    """With the view and the actions that the PettingZoo adapter makes of these spaces."""
    made = translator(observations, actions)
    return Spaces(role(made.view, made.actions))


def saved(model, folder):
    model.save(folder / "model.zip")
    return folder / "model.zip"


def distribution(model, observation):
    return model.policy.get_distribution(model.policy.obs_to_tensor(observation)[0]).distribution


def assert_agrees(agent, model, space, prepare=lambda observation: observation):
    space.seed(0)
    for observation in (space.sample() for _ in range(8)):
        decisions = asked([translator(space).tensor(observation)], 3)
        if isinstance(observation, dict) and "action_mask" in observation:
            observation["action_mask"][0] = 1
            decisions.legal[:] = observation["action_mask"]
        expected = masked_softmax(distribution(model, prepare(observation)).logits, decisions.legal)
        np.testing.assert_allclose(agent.probabilities(decisions), expected, atol=1e-4)


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(5),
        spaces.MultiDiscrete([2, 4, 3]),
        spaces.Dict(RADAR),
        spaces.Dict({"only": spaces.MultiBinary(4)}),
        spaces.Dict(RADAR | {"action_mask": spaces.MultiBinary(3), "a": THREE}),
        spaces.Dict(RADAR | {"fog_mask": spaces.MultiBinary(3)}),
    ],
)
def test_observations_reach_the_policy_as_in_training(space, tmp_path):
    policy = "MultiInputPolicy" if isinstance(space, spaces.Dict) else "MlpPolicy"
    model = sb3_model(PPO, space, THREE, policy)
    assert_agrees(load(saved(model, tmp_path), game_of(space)), model, space)


def test_the_parts_of_a_dict_are_matched_by_name(tmp_path):
    model = sb3_model(PPO, spaces.Dict(RADAR), THREE, "MultiInputPolicy")
    reordered = spaces.Dict(list(RADAR.items()))
    assert list(reordered) != list(model.observation_space)
    assert_agrees(load(saved(model, tmp_path), game_of(reordered), UPLOAD), model, reordered)
    renamed = spaces.Dict({key.upper(): part for key, part in RADAR.items()})
    with pytest.raises(IncompatibleAgent, match=r"mode \(3\).*MODE \(3\).*encoder="):
        load(tmp_path / "model.zip", game_of(renamed))


def test_a_board_declared_as_an_image_may_or_may_not_have_been_scaled_up(tmp_path):
    model = sb3_model(A2C, spaces.Box(0, 255, (2, 6, 7), np.uint8), spaces.Discrete(7))
    (readings,) = load(saved(model, tmp_path), view="pettingzoo").readings()
    found = [(options, agent.spec.feed.divisor) for options, agent in readings.agents]
    assert found == [({"obs_divisor": "255"}, 255), ({"obs_divisor": "1"}, 1)]


@pytest.mark.parametrize(
    ("shape", "layout"), [((36, 40, 3), "channels_last"), ((3, 36, 40), "channels_first")]
)
def test_an_image_in_a_dict_goes_through_its_cnn(shape, layout, tmp_path):
    space = spaces.Dict({"camera": spaces.Box(0, 255, shape, np.uint8), "arm": THREE})
    settings = {"features_extractor_kwargs": {"cnn_output_dim": 8}}
    model = sb3_model(A2C, space, THREE, "MultiInputPolicy", policy_kwargs=settings)
    with pytest.raises(MissingOption, match="layout=channels_last"):
        load(saved(model, tmp_path), game_of(space))
    assert_agrees(load(tmp_path / "model.zip", game_of(space), layout=layout), model, space)


@pytest.mark.parametrize(
    "actions",
    [
        spaces.MultiDiscrete([2, 2]),
        spaces.MultiDiscrete([3, 2, 4]),
        spaces.MultiDiscrete([3]),
        spaces.MultiBinary(3),
        spaces.MultiBinary(1),
    ],
)
def test_compound_actions_have_the_policy_s_probabilities(actions, tmp_path):
    space, made = spaces.Box(-1, 1, (4,), seed=0), translator(THREE, actions)
    model, seen = sb3_model(PPO, space, actions), space.sample()
    agent = load(saved(model, tmp_path), game_of(space, actions))
    every = np.array([made.action(n) for n in range(made.actions.count)])
    given = model.policy.obs_to_tensor(np.repeat([seen], len(every), axis=0))[0]
    expected = model.policy.evaluate_actions(given, given.new_tensor(every))[1].exp().detach()
    found = agent.probabilities(asked([seen], len(every)))[0]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not agent.readings()


def test_a_head_is_grouped_as_its_zip_says(tmp_path):
    view = translator(THREE).view
    path = saved(sb3_model(PPO, THREE, spaces.Discrete(4)), tmp_path)
    agent = load(path, Spaces(role(view, Discrete(4, (2, 2)))))
    assert (agent.spec.factored, agent.readings()) == (False, [])
    path = saved(sb3_model(PPO, THREE, spaces.MultiDiscrete([2, 3])), tmp_path)
    for other in (Discrete(6, (3, 2)), Discrete(5)):
        with pytest.raises(IncompatibleAgent, match=r"choices of \(2, 3\)"):
            load(path, Spaces(role(view, other)))


def offered(agent):
    return [variant.feed for variant in agent.spec.variants]


def test_a_multidiscrete_board_is_three_planes_whose_meaning_is_asked(tmp_path):
    model = sb3_model(PPO, spaces.MultiDiscrete([3] * 9), spaces.Discrete(9))
    path, after = saved(model, tmp_path), [4, 0, 8]
    assert load(path, "tic_tac_toe").spec.guessed
    assert len(offered(load(path, "tic_tac_toe"))) == 12
    signed = grid(after, "tic_tac_toe").ravel()
    cells = {"marks_mine": signed % 3, "marks": -signed % 3, "theirs,empty,mine": signed + 1}
    for planes, values in cells.items():
        found = arena.check(
            "tic_tac_toe", arena.Agent(path, planes=planes), after=after, trial=False
        )
        expected = masked_softmax(distribution(model, values).logits, signed == 0)[0]
        assert found.probabilities == pytest.approx(expected.tolist(), abs=1e-5)
    path = saved(sb3_model(PPO, spaces.MultiDiscrete([2] * 9), spaces.Discrete(9)), tmp_path)
    with pytest.raises(IncompatibleAgent, match="three values a cell"):
        load(path, "tic_tac_toe")


@pytest.mark.parametrize("rows", ["top", "bottom"])
def test_the_declared_range_and_the_last_position_rule_readings_out(rows, tmp_path):
    model = sb3_model(PPO, spaces.Box(-1, 1, (6, 7)), spaces.Discrete(7))
    model._last_obs = np.stack([grid([]), grid([3, 3, 4])[:: 1 if rows == "top" else -1]])
    feeds = offered(load(saved(model, tmp_path)))
    assert {feed.top_first for feed in feeds} == {rows == "top"}
    assert [feed.planes[0][:6] for feed in feeds] == ["signed"] * 4


class Sampling(SpacesOnly):
    """Observes `draw()`, in episodes of four steps."""

    def __init__(self, space, draw, actions):
        super().__init__(space, actions)
        self.draw, self.steps = draw, 0

    def reset(self, *, seed=None, options=None):
        return self.draw(), {}

    def step(self, action):
        self.steps += 1
        return self.draw(), 1.0, not self.steps % 4, False, {}


def trained(algorithm, space, draw=None, wrapper=None, actions=THREE):
    space.seed(0)
    env = DummyVecEnv([lambda: Sampling(space, draw or space.sample, actions)])
    env = env if wrapper is None else VecNormalize(env, **wrapper)
    settings = {"n_steps": 16} if algorithm is A2C else {"buffer_size": 32}
    policy = "MultiInputPolicy" if isinstance(space, spaces.Dict) else "MlpPolicy"
    model = algorithm(policy, env, device="cpu", policy_kwargs={"net_arch": [8]}, **settings)
    sharpen(model.learn(16).policy)
    return model, env


def asks(model, folder):
    try:
        load(saved(model, folder), game_of(model.observation_space, model.action_space))
    except MissingOption as question:
        return question.option == "normalize"
    return False


def drawn(function):
    random = np.random.default_rng(0)
    return lambda: function(random).astype(np.float32)


FREE = spaces.Box(-np.inf, np.inf, (8,))
OBSERVED = {
    "bounded": lambda: (spaces.Box(0, 1, (8,)), None),
    "doubles": lambda: (spaces.Box(-np.inf, np.inf, (8,), np.float64), None),
    "whole": lambda: (FREE, drawn(lambda random: random.integers(3, size=8))),
    "large": lambda: (FREE, drawn(lambda random: random.normal(200, 50, 8))),
}


@pytest.mark.parametrize("algorithm", [A2C, DQN])
@pytest.mark.parametrize("kind", OBSERVED)
def test_statistics_are_asked_for_only_after_vecnormalize(algorithm, kind, tmp_path):
    assert asks(trained(algorithm, *OBSERVED[kind](), wrapper={})[0], tmp_path)
    assert not asks(trained(algorithm, *OBSERVED[kind]())[0], tmp_path)
    # On-policy, the original is the first observation, so only whole numbers show they are raw.
    rewards_only = trained(algorithm, *OBSERVED[kind](), wrapper={"norm_obs": False})[0]
    assert asks(rewards_only, tmp_path) == (algorithm is A2C and kind != "whole")


def test_statistics_that_hardly_move_the_last_observation_are_asked_for(tmp_path):
    standard = drawn(lambda random: random.normal(size=8))
    model, env = trained(DQN, FREE, standard, wrapper={})
    env.obs_rms.mean[:], env.obs_rms.var[:] = 0.01, 1.02
    model._last_obs = env.normalize_obs(model._last_original_obs)
    assert asks(model, tmp_path)


class Spreading(Sampling):
    """The first agent of MPE's simple_spread, whose partners stand still."""

    def __init__(self):
        self.world = simple_spread_v4.parallel_env()
        super().__init__(self.world.observation_space("agent_0"), None, spaces.Discrete(5))

    def reset(self, seed=None, options=None):
        return self.world.reset(seed)[0]["agent_0"], {}

    def step(self, action):
        moves = dict.fromkeys(self.world.agents, 0) | {"agent_0": action}
        return tuple(part["agent_0"] for part in self.world.step(moves))


@pytest.mark.parametrize("steps", [25, 30, 50, 110])
def test_an_off_policy_zip_on_a_standard_scale_is_asked_unless_it_shows_raw_values(steps, tmp_path):
    """Its episodes last 25 steps, and begin at rest."""

    def model(wrap):
        env = wrap(DummyVecEnv([Spreading]))
        settings = {"buffer_size": 32, "train_freq": 1, "learning_starts": 200, "seed": steps}
        return DQN("MlpPolicy", env, policy_kwargs={"net_arch": [8]}, **settings).learn(steps)

    assert asks(model(VecNormalize), tmp_path)
    if steps % 25 == 0:
        assert not asks(model(lambda env: env), tmp_path)


def test_the_question_names_the_file_beside_the_zip(tmp_path):
    space = spaces.Box(0, 5, (4,))
    (model, env), game = trained(A2C, space, wrapper={}), game_of(space)
    path = saved(model, tmp_path)
    env.save(tmp_path / "stats.pkl")
    with pytest.raises(MissingOption, match=r"normalize=stats\.pkl") as question:
        load(path, game)
    assert question.value.choices == ("stats.pkl", "none")
    assert_agrees(load(path, game, normalize="stats.pkl"), model, space, env.normalize_obs)
    assert_agrees(load(tmp_path, game, UPLOAD), model, space, env.normalize_obs)
    assert_agrees(load(path, game, normalize="none"), model, space)


@pytest.mark.parametrize("keys", [["radar"], ["range", "action_mask", "radar"], ["action_mask"]])
def test_a_dict_is_normalised_and_clipped_by_key(keys, tmp_path):
    mask = spaces.Box(0, 1, (3,), np.int8)
    parts = RADAR | {"range": spaces.Box(2, 4, (2,)), "action_mask": mask}
    wrapper = {"norm_obs_keys": keys, "clip_obs": 1.0}
    model, env = trained(A2C, spaces.Dict(parts), wrapper=wrapper)
    assert asks(model, tmp_path)
    env.save(tmp_path / "stats.pkl")
    space = spaces.Dict(list(parts.items()))
    (tmp_path / "rebuilt").write_bytes(load(tmp_path, game_of(space)).rebuilt())
    assert_agrees(load(tmp_path / "rebuilt", game_of(space)), model, space, env.normalize_obs)


def test_a_model_from_python_that_normalised_only_rewards_is_not_asked():
    space, actions = spaces.Box(-np.inf, np.inf, (18,)), spaces.Discrete(5)
    model = trained(A2C, space, wrapper={"norm_obs": False}, actions=actions)[0]
    assert arena.check("simple_spread", model, trial=False).probabilities


def test_the_reference_cases(reference_dir, tmp_path, monkeypatch):
    cases = reference_dir / "cases"
    monkeypatch.syspath_prepend(cases / "games")
    for name in ("blue_dict.zip", "blue_flat.zip"):
        agent = load(cases / "agents" / name, "pettingzoo:skirmish:parallel_env")
        assert (agent.profile.roles, agent.spec.factored) == (["blue"], True)
    with pytest.raises(MissingOption, match=r"normalize=vecnormalize\.pkl"):
        load(cases / "agents/vecnorm/model.zip", "simple_spread")
    upload = shutil.copytree(cases / "agents/vecnorm", tmp_path / "upload")
    assert "normalised" in load(upload, "simple_spread", UPLOAD).profile.read_as
