"""`arena.environment` with opponents, by the libraries' own checkers and against `arena.play`."""

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from pettingzoo.test import api_test, parallel_api_test, seed_test
from pettingzoo.utils.conversions import aec_to_parallel

import arena
from arena.errors import BadInput, IncompatibleAgent
from arena.games.registry import game_ids, load_game
from arena.reports.entries import LeaderboardEntry

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def first(observation, legal_actions):
    return legal_actions[0]


def last(observation, legal_actions):
    return legal_actions[-1]


def run(envs, episodes, seed=0, choose=lambda masks: masks.argmax(axis=1)):
    """The returns, seats and opponents of each environment's first episodes, so many each."""
    info, found = envs.reset(seed=seed)[1], [[] for _ in range(envs.num_envs)]
    earned = np.zeros(envs.num_envs)
    while min(map(len, found)) < episodes:
        _, rewards, terminated, truncated, info = envs.step(choose(info["action_mask"]))
        ended = terminated | truncated
        earned += rewards
        final = info.get("final_info", info)
        for slot in np.flatnonzero(ended):
            found[slot].append((earned[slot], final["seat"][slot], *final["opponents"][slot]))
        earned[ended] = 0
    return np.array([each[:episodes] for each in found]).reshape(-1, len(found[0][0]))


@pytest.mark.parametrize(
    "game", ["connect_four", "kuhn_poker(players=3)", "simple_spread(continuous_actions=true)"]
)
def test_gymnasium_accepts_it(game):
    check_env(arena.environment(game, opponents=["random", "random"], render_mode="ansi"))


@pytest.mark.parametrize(
    ("game", "seats"), [("kuhn_poker(players=3)", [0, 2]), ("simple_tag", "predator")]
)
def test_pettingzoo_accepts_it(game, seats):
    def make():
        return arena.environment(game, opponents="random", seats=seats)

    api_test(make(), num_cycles=60)
    seed_test(make, num_cycles=60)
    assert len(make().possible_agents) == load_game(game).seats - 1
    if load_game(game).simultaneous:
        parallel_api_test(aec_to_parallel(make()), num_cycles=30)


@pytest.mark.slow
@pytest.mark.parametrize("name", game_ids())
def test_every_game_with_a_tensor_view_steps_within_its_spaces(name):
    if not load_game(name).roles[0].views:
        with pytest.raises(BadInput, match="no tensor view"):
            arena.environment(name, opponents="random")
        return
    others = {} if load_game(name).solo else {"opponents": "random"}
    envs = arena.environment(name, **others, num_envs=3, openings=True)
    seen, info = envs.reset(seed=0)
    for _ in range(40):
        assert envs.observation_space.contains(seen)
        masks = tuple(info["action_mask"]) if "action_mask" in info else None
        seen, _, _, _, info = envs.step(envs.action_space.sample(masks))
        assert not info["opponent_fault"].any()


@pytest.mark.parametrize("mode", ["NextStep", AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("game", ["leduc_poker", "connect_four", "simple_spread", "holdem"])
def test_returns_agree_with_a_match(game, mode):
    """In hold'em the opponent often folds before the learner has moved."""
    envs = arena.environment(game, opponents="random", num_envs=25, autoreset_mode=mode)
    returns = run(envs, 70)[:, 0]
    lineup = [first, *["random"] * (load_game(game).seats - 1)]
    played = arena.play(game, *lineup, episodes=2000, seed=1, rotate=True).agents[0]
    error = np.hypot(returns.std() / len(returns) ** 0.5, np.diff(played.interval)[0] / 3.92)
    assert abs(returns.mean() - played.mean_return) < 3.5 * error


def test_all_three_forms_give_a_deterministic_match_its_return():
    expected = arena.play("connect_four", first, last, rotate=False, episodes=1).agents
    single = SyncVectorEnv([lambda: arena.environment("connect_four", opponents=first, seat=1)])
    vector = arena.environment("connect_four", opponents=first, seat=1, num_envs=2)
    for envs in (single, vector):
        found = run(envs, 70, choose=lambda masks: 6 - masks[:, ::-1].argmax(axis=1))
        assert set(found[:, 0]) == {expected[1].mean_return} == {-1}
    table = arena.environment("connect_four", opponents=last, seats=[0])
    table.reset()
    while not table.last()[2]:
        table.step(table.last()[0]["action_mask"].argmax())
    assert table.last()[1] == expected[0].mean_return


def test_a_seed_decides_everything():
    envs = arena.environment("leduc_poker", opponents=["random", last], num_envs=4)
    once = run(envs, 100, seed=3)
    assert np.array_equal(once, run(envs, 100, seed=3))
    assert not np.array_equal(once, run(envs, 100, seed=4))


def test_an_opponent_is_asked_once_a_step_for_all_its_episodes():
    sizes = []

    def act_batch(observations, legal):
        sizes.append(len(legal))
        return legal.argmax(axis=1)

    envs = arena.environment("connect_four", opponents=act_batch, num_envs=64)
    rng, masks, calls = np.random.default_rng(0), envs.reset(seed=0)[1]["action_mask"], []
    for _ in range(1000):
        sizes.clear()
        masks = envs.step((rng.random(masks.shape) * masks).argmax(axis=1))[4]["action_mask"]
        calls.append(len(sizes))
    assert (set(calls[:100]), max(calls)) == ({1}, 2)
    assert np.mean(calls) < 1.1


def test_an_opponent_starts_each_episode_with_no_memory():
    seen = []

    def counting(observation, legal_actions, memory):
        memory["turns"] = memory.get("turns", 0) + 1
        seen.append((memory["turns"], observation.sum()))
        return legal_actions[0]

    run(arena.environment("connect_four", opponents=counting, seat=0, num_envs=3), 70)
    assert all(2 * turns - 1 == stones for turns, stones in seen)


def test_opponents_and_seats_are_drawn_by_their_weights():
    field = [first, last, "random"]
    envs = arena.environment(
        "kuhn_poker(players=3)", opponents=field, weights=[3, 1, 0], num_envs=50
    )
    found = run(envs, 60)
    assert np.bincount(found[:, 1].astype(int)) / 3000 == pytest.approx([1 / 3] * 3, abs=0.03)
    assert np.bincount(found[:, 2].astype(int)) / 3000 == pytest.approx([0.75, 0.25], abs=0.03)
    assert (found[:, 2] == found[:, 3]).all()
    envs.set_weights({"random": 1})
    assert (envs.reset()[1]["opponents"] == envs.opponent_names.index("random")).all()
    found = run(
        arena.environment("kuhn_poker(players=3)", opponents=field, mixed=True, num_envs=50), 60
    )
    assert (found[:, 2] == found[:, 3]).mean() == pytest.approx(1 / 3, abs=0.03)


def test_a_leaderboard_gives_its_nash_mixture():
    def always(action):
        return arena.Agent(lambda observation, legal_actions: action, name=f"always {action}")

    field = [always(0), always(1), always(2), arena.Agent(first, name="copy")]
    board = arena.tournament("rock_paper_scissors", *field, episodes=4, seed=0)
    envs = arena.environment("rock_paper_scissors", opponents=field, weights=board, num_envs=3000)
    shares = np.bincount(envs.reset(seed=0)[1]["opponents"][:, 0]) / 3000
    assert shares == pytest.approx([1 / 6, 1 / 3, 1 / 3, 1 / 6], abs=0.03)
    with pytest.raises(BadInput, match="a weight for always 2"):
        arena.environment("rock_paper_scissors", opponents=field[:2] + field[3:], weights=board)
    with pytest.raises(BadInput, match="no entry for last"):
        arena.environment("rock_paper_scissors", opponents=[*field, last], weights=board)


def test_a_leaderboard_of_house_agents_is_enough():
    board = arena.tournament("tic_tac_toe", "random", "mcts,simulations=50", episodes=50, seed=0)
    assert arena.environment("tic_tac_toe", opponents=board).opponent_names == [
        "mcts,simulations=50"
    ]


def test_the_learner_takes_the_role_that_is_left():
    shape = load_game("simple_tag").roles[0].views["pettingzoo"].shape
    hunter = torch.nn.Linear(shape[0], 5)
    assert arena.environment("simple_tag", opponents=hunter).reset()[1]["seat"] == 3
    with pytest.raises(IncompatibleAgent, match="No opponent"):
        arena.environment("simple_tag", opponents=hunter, seat=0)


def test_a_module_plays_as_a_copy_and_torch_keeps_its_threads():
    network = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(11, 2))
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    envs = arena.environment("kuhn_poker", opponents=network, num_envs=8)
    threads = torch.get_num_threads()
    torch.set_num_threads(before)
    once = run(envs, 20)
    torch.nn.init.constant_(network[1].bias[:1], 100)
    assert (network.training, threads) == (True, 2)
    assert np.array_equal(once, run(envs, 20))


def test_faults_forfeit_and_an_opponents_are_reported(caplog):
    env = arena.environment("tic_tac_toe", opponents=lambda observation, legal_actions: 99, seat=1)
    for _ in range(2):
        assert env.reset()[1]["opponent_fault"]
        assert env.step(0)[1:3] == (1.0, True)
    assert caplog.text.count("faulted (illegal)") == 1
    env = arena.environment("tic_tac_toe", opponents=first, seat=1)
    assert not env.reset()[1]["action_mask"][0]
    _, reward, ended, _, info = env.step(0)
    assert (reward, ended, info["opponent_fault"]) == (-1.0, True, False)


def test_openings_vary_the_start():
    envs = arena.environment("connect_four", opponents=first, seat=0, openings=True, num_envs=20)
    seen = envs.reset(seed=0)[0]
    assert seen.sum(axis=(1, 2, 3)).min() >= load_game("connect_four").opening_length
    assert len(np.unique(seen, axis=0)) > 10


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_it_steps_as_gymnasiums_own_vector_environment_does(mode):
    terms = {"opponents": last, "seat": 1}
    ours = arena.environment("tic_tac_toe", num_envs=5, autoreset_mode=mode, **terms)
    theirs = SyncVectorEnv(
        [lambda: arena.environment("tic_tac_toe", **terms)] * 5, autoreset_mode=mode
    )
    pair = [DictInfoToList(RecordEpisodeStatistics(each)) for each in (ours, theirs)]
    rng, (infos, _) = np.random.default_rng(0), [each.reset(seed=0)[1] for each in pair]
    for _ in range(400):
        actions = np.array([rng.choice(np.flatnonzero(info["action_mask"])) for info in infos])
        steps = [each.step(actions) for each in pair]
        for info in steps[0][4] + steps[1][4]:
            info.get("episode", {}).pop("t", None)
        np.testing.assert_equal(*steps)
        infos = steps[0][4]


def test_misuse_is_explained():
    def failing(observation, legal_actions):
        raise KeyError

    env = arena.environment("tic_tac_toe", opponents=failing, seat=0)
    with pytest.raises(BadInput, match="Call reset"):
        env.step(0)
    env.reset()
    for action in (0.5, [0, 1], None):
        with pytest.raises(BadInput, match="an action from Discrete"):
            env.step(action)
    with pytest.raises(KeyError):
        env.step(0)
    with pytest.raises(BadInput, match="Call reset"):
        env.step(1)
    env.reset()
    env.close()
    with pytest.raises(BadInput, match="closed"):
        env.reset()


UNRATED = arena.Leaderboard(
    kind="scenarios", game=None, ranked_by="mean_return", entries=[LeaderboardEntry(name="random")]
)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({"opponents": None, "num_envs": 2}, "needs opponents"),
        ({"opponents": []}, "No opponent"),
        ({"num_envs": 0}, "num_envs"),
        ({"num_envs": 2, "autoreset_mode": AutoresetMode.DISABLED}, "autoreset_mode"),
        ({"seat": 2}, "no seat 2"),
        ({"seats": "prey"}, "no seat 'prey'"),
        ({"seats": [0], "num_envs": 2}, "neither"),
        ({"view": "x"}, "no tensor view x"),
        ({"weights": UNRATED}, "no Nash mixture"),
        ({"weights": {"mcts": 1}}, "a weight for mcts"),
        *[({"weights": each}, "weights must") for each in ([0], [-1], [np.nan], [1, 1], "a")],
    ],
)
def test_bad_arguments_are_refused(terms, words):
    with pytest.raises(BadInput, match=words):
        arena.environment("tic_tac_toe", **{"opponents": "random", **terms})


@pytest.mark.slow
def test_stable_baselines3_accepts_it_and_logs_its_episodes():
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_checker import check_env

    game = "simple_spread(continuous_actions=true)"
    check_env(arena.environment(game, opponents="random"))
    envs = arena.environment(game, opponents="random", num_envs=4).to_sb3()
    model = PPO("MlpPolicy", envs, n_steps=64, seed=0, device="cpu").learn(256)
    assert [episode["l"] for episode in model.ep_info_buffer] == [25] * 8
    assert all(episode["r"] < 0 for episode in model.ep_info_buffer)
