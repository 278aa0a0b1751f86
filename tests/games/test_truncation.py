"""How episodes end, in datasets and training environments. PettingZoo's flags are the oracle."""

import numpy as np
import pandas as pd
import pettingzoo
import pytest

import arena
from arena.games.contract import ONLY, truncations
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support.environments import NAME, Timed, timed_in_turns


def endings(env, seed):
    """Plays an AEC environment by its standard loop. Gives each agent's flags as it leaves."""
    env.reset(seed=seed)
    flags = {}
    for agent in env.agent_iter():
        seen, _, terminated, truncated, _ = env.last()
        if terminated or truncated:
            flags[agent] = (bool(terminated), bool(truncated))
        mask = seen["action_mask"] if isinstance(seen, dict) else [1]
        env.step(None if agent in flags else int(np.argmax(mask)))
    return [flags[agent] for agent in env.possible_agents]


@pytest.mark.parametrize(
    ("twin", "name"),
    [
        ("mpe/simple_spread-v4", "simple_spread"),
        ("mpe/simple_tag-v4", "simple_tag"),
        ("classic/rps-v2", "rock_paper_scissors"),
        ("classic/tictactoe-v3", "tic_tac_toe"),
    ],
)
def test_a_game_and_its_adapted_twin_end_as_pettingzoo_says(twin, name):
    adapted = arena.environment(f"pettingzoo:{twin}")
    expected = endings(pettingzoo.make("aec", twin), 0)
    assert endings(arena.environment(name), 0) == endings(adapted, 0) == expected


@pytest.mark.parametrize("factory", [Timed, timed_in_turns])
def test_a_dataset_has_each_agents_own_flag_and_last_observation(factory, tmp_path):
    game, saved = f"{NAME}:{factory.__name__}", tmp_path / "saved.jsonl"
    arena.play(game, "random", episodes=12, seed=0, save=saved)
    arena.dataset(saved, out := tmp_path / "moves.parquet")
    kinds = set()
    for _, rows in pd.read_parquet(out).groupby("episode"):
        env = Timed()
        env.reset(seed=0)
        while env.agents:
            now = rows[rows.groupby("seat").cumcount() == env.played].set_index("seat")
            actions = {f"runner_{seat}": action + 1 for seat, action in now.action.items()}
            seen, _, terminated, truncated, _ = env.step(actions)
            for agent, row in zip(actions, now.itertuples(), strict=True):
                assert row.terminated == terminated[agent]
                assert row.truncated == (truncated[agent] and not terminated[agent])
                assert not row.truncated or row.final_observation[0] == seen[agent][0]
                kinds.add((terminated[agent], truncated[agent]))
    assert len(kinds) == 4


@pytest.mark.parametrize(
    "name",
    [
        "Endless(arena_max_turns=5)",
        "endless_in_turns(arena_max_turns=5)",
        "Tithe(moves=3)",
        "Tithe(moves=3,abrupt=true)",
    ],
)
def test_an_episode_that_is_cut_short_is_truncated(name):
    assert set(endings(arena.environment(f"{NAME}:{name}"), 0)) == {(False, True)}


def test_an_agent_that_finished_before_the_cut_is_terminated():
    batch = load_game(f"{NAME}:Race(arena_max_turns=3)").start(root_key(0))
    for _ in range(3):
        assert not truncations(batch, ONLY).any()
        batch.step(ONLY, np.array([[1, 0, 0]]), {})
    assert truncations(batch, ONLY).tolist() == [[False, True, True]]


def test_openspiel_is_truncated_only_by_arenas_own_limit(monkeypatch):
    game = load_game("openspiel:tic_tac_toe")
    assert set(endings(arena.environment(game), 0)) == {(True, False)}
    monkeypatch.setattr(game, "turn_limit", 3)
    assert set(endings(arena.environment(game), 0)) == {(False, True)}


def test_a_forfeit_terminates_a_game_that_a_time_limit_would_truncate():
    name = "rock_paper_scissors(rounds=2)"
    with arena.environment(name, opponents="rock") as env:
        for last, flags in ((0, (False, True)), (7, (True, False))):
            env.reset(seed=0)
            assert [env.step(action)[2:4] for action in (0, last)] == [(False, False), flags]
    table = arena.environment(name)
    table.reset(seed=0)
    table.step(7)
    assert table.last()[2:4] == (True, False)


def test_every_kind_of_training_environment_truncates():
    name, waits = "simple_spread(max_cycles=2)", np.zeros(3, np.int64)
    table = arena.environment(name, opponents="random", seats=[0, 2])
    assert endings(table, 0) == [(False, True)] * 2
    envs = arena.environment(name, opponents="random", num_envs=3)
    envs.reset(seed=0)
    flags = np.array([envs.step(waits)[2:4] for _ in range(5)])
    assert not flags[:, 0].any()
    assert flags[:, 1].tolist() == [[cut] * 3 for cut in (False, True, False, False, True)]
    wrapped = envs.to_sb3()
    wrapped.reset()
    _, _, done, infos = [wrapped.step(waits) for _ in range(2)][-1]
    assert done.all()
    assert all(info["TimeLimit.truncated"] for info in infos)
