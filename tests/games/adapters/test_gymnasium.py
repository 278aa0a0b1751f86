import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import arena
from arena.engine.replay import positions, replay
from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support import cleanrl
from tests.support.games import record_of
from tests.support.gymnasium_environments import NAME

FORAGING = "lbforaging:Foraging-8x8-2p-1f-v3"


@pytest.mark.parametrize(
    ("given", "name", "key"),
    [
        ("CartPole", "CartPole", "CartPole-v1"),
        ("CartPole-v0", "CartPole-v0", "CartPole-v0"),
        ("CartPole-v1(max_episode_steps=500)", "CartPole", "CartPole-v1"),
        ("Pendulum(g=9.81)", "Pendulum(g=9.81)", "Pendulum-v1(g=9.81)"),
        (FORAGING, FORAGING[:-3], FORAGING),
    ],
)
def test_each_game_has_one_name(given, name, key):
    game = load_game(f"gymnasium:{given}")
    assert (game.name, game.key) == (f"gymnasium:{name}", f"gymnasium:{key}")
    assert load_game(game.name).key == load_game(game.key).key == game.key


def test_an_id_that_an_earlier_import_registered_gets_a_name_that_loads_anywhere():
    load_game(f"gymnasium:{FORAGING}")
    assert load_game("gymnasium:Foraging-8x8-2p-1f-v3").key == f"gymnasium:{FORAGING}"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("cartpole", "Did you mean gymnasium:CartPole"),
        ("CartPole-v7", "only CartPole-v0, CartPole-v1"),
        ("CartPole(length=3)", "unexpected keyword argument 'length'"),
        ("CartPole(render_mode=human)", "Arena sets render_mode"),
        ("Hopper(xml_file=robot.xml)", "names a file"),
        ("no_such_module:Maze-v0", "needs the module 'no_such_module'"),
        ("envs/maze.py:Maze-v0", "not the name of a module"),
        ("CartPole(arena_weights=[1,2])", "has one objective"),
    ],
)
def test_refusals(name, reason):
    with pytest.raises(arena.ArenaError, match=reason):
        load_game(f"gymnasium:{name}")


@pytest.mark.parametrize(
    "env_id",
    ["CartPole-v1", "Pendulum-v1", "Taxi-v4", "Blackjack-v1", FORAGING, "rware:rware-tiny-2ag-v2"],
)
def test_it_agrees_with_its_library_step_by_step(env_id):
    game, env = load_game(f"gymnasium:{env_id}"), gymnasium.make(env_id, disable_env_checker=True)
    episode = record_of(game, episodes=2).episode(1)
    seen, _ = env.reset(seed=int(episode.deal[0] % 2**31))
    total, ended, cut = np.zeros(game.seats), False, False
    spaces = [env.observation_space] if game.solo else env.observation_space
    for position in positions(game, episode):
        for seat, (space, own) in enumerate(
            zip(spaces, [seen] if game.solo else seen, strict=True)
        ):
            shown = position.batch.observe("gymnasium", ONLY, np.array([seat]))[0]
            assert np.array_equal(shown, gymnasium.spaces.flatten(space, own))
        assert position.batch.rewards(ONLY)[0] == pytest.approx(total)
        assert (not position.movers) == (ended or cut)
        if position.movers:
            moves = list(position.actions) if game.continuous else position.actions.tolist()
            seen, reward, ended, cut, _ = env.step(moves[0] if game.solo else tuple(moves))
            total += reward
    assert position.batch.truncated(ONLY).all() == (cut and not ended)


def test_a_time_limit_truncates_the_environment_to_train_in():
    env = arena.environment("gymnasium:Pendulum(max_episode_steps=2)")
    env.reset(seed=0)
    assert [env.step([0.0])[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_the_text_view_names_the_numbers_and_the_moves():
    turn = load_game("gymnasium:CartPole").start(root_key(0)).text(0, 0)
    assert turn.moves == {0: "left", 1: "right"}
    assert "pole angle: " in turn.situation
    lake = load_game("gymnasium:FrozenLake").start(root_key(0)).text(0, 0)
    assert "[S] F  F  F" in lake.situation


def test_a_replay_has_the_librarys_pictures():
    game = load_game("gymnasium:CartPole")
    frames = replay(game, record_of(game, episodes=1).episode(0), informed=[])
    assert frames[0].state["image"].startswith("data:image/png")
    assert frames[0].state["image"] != frames[-1].state["image"]


def test_a_users_masks_are_kept_and_its_rendering_is_no_part_of_the_text_view():
    game = load_game(f"{NAME}:Safe-v2")
    batch = game.start(root_key(0))
    wrong = (batch.runners[0].env.inner.digit + 1) % 10
    batch.step(ONLY, np.array([[wrong]]), {})
    turn = batch.text(0, 0)
    assert set(turn.moves) == set(range(10)) - {wrong}
    assert "digit" not in turn.situation
    assert "The digit is" in batch.frame(0, [0])["text"]


def test_tuples_are_seats_only_where_each_has_a_reward():
    alone, two = load_game(f"{NAME}:Dials"), load_game(f"{NAME}:Dials(seats=true)")
    assert (alone.seats, alone.roles[0].actions.choices, two.seats) == (1, (2, 2), 2)
    assert (
        arena.play(alone, lambda observation, legal_actions: 3, episodes=2).agents[0].mean_return
        == 2
    )


def test_foragers_who_load_at_once_are_served_in_the_order_of_their_seats():
    players = load_game(f"gymnasium:{FORAGING}").make().inner.players
    assert [hash(player) for player in players] == [0, 1]


@pytest.mark.parametrize(
    ("script", "env_id"),
    [
        ("dqn", "CartPole"),
        ("c51", "CartPole"),
        ("ddpg_continuous_action", "Pendulum"),
        ("td3_continuous_action", "Pendulum"),
    ],
)
def test_cleanrls_models_play_as_its_scripts_do(tmp_path, script, env_id):
    policy = getattr(cleanrl, script)(path := tmp_path / f"{script}.cleanrl_model")
    assert_plays_as(f"gymnasium:{env_id}(max_episode_steps=20)", str(path), policy)


def test_cleanrls_ppo_is_asked_for_the_statistics_that_it_does_not_save(tmp_path):
    policy = cleanrl.ppo_continuous_action(path := tmp_path / "ppo.cleanrl_model")
    game = "gymnasium:Pendulum(max_episode_steps=20)"
    with pytest.raises(arena.ArenaError, match=r"normalize=obs\.npz"):
        arena.play(game, path)
    mean, var = torch.tensor([0.1, 0.2, 0.3]), torch.tensor([0.5, 0.001, 4.0])
    np.savez(tmp_path / "obs.npz", mean=mean.numpy(), var=var.numpy())
    agent = f"{path},normalize={tmp_path / 'obs.npz'},mode=greedy"
    assert_plays_as(game, agent, lambda seen: policy(((seen - mean) / var.sqrt()).clip(-10, 10)))


def assert_plays_as(game, agent, policy):
    @torch.no_grad()
    def own(observation, legal_actions):
        return policy(torch.as_tensor(observation)).tolist()

    read, expected = arena.play(game, agent, own, episodes=40, seed=0).agents
    assert read.mean_return == pytest.approx(expected.mean_return, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("normalised", [False, True])
def test_a_trained_sb3_zip_gets_the_return_of_its_own_loop(tmp_path, normalised):
    envs = make_vec_env("CartPole-v1", 8, seed=0)
    envs = VecNormalize(envs) if normalised else envs
    model = PPO("MlpPolicy", envs, n_steps=128, seed=0, device="cpu").learn(4000)
    model.save(agent := tmp_path / "ppo.zip")
    if normalised:
        envs.save(tmp_path / "stats.pkl")
        envs.training, agent = False, f"{agent},normalize={tmp_path / 'stats.pkl'}"
    returns, _ = evaluate_policy(model, envs, 200, False, return_episode_rewards=True)
    result = arena.play("gymnasium:CartPole-v1", agent, episodes=200, seed=0)
    error = np.std(returns) * (2 / 200) ** 0.5
    assert np.mean(returns) > 22 + 8 * error
    assert result.agents[0].mean_return == pytest.approx(np.mean(returns), abs=4 * error)
