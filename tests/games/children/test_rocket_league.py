"""Rocket League, against RLGym itself in its own environment."""

import json
import subprocess

import numpy as np
import pytest

import arena
from arena.engine.replay import positions
from arena.errors import BadInput, MissingExtra
from arena.games.adapters.rlgym.views import OTHER_CAR, OWN_CAR, RESPAWN_SECONDS, bearing
from arena.games.children.batch import SEEDS
from arena.games.children.process import child_of
from arena.games.contract import ONLY
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from tests.support.games import installed_game, record_of

PLAIN_LOOP = """
import json, random, sys
import numpy as np
from rlgym.api import RLGym
from rlgym.rocket_league import action_parsers, done_conditions, state_mutators
from rlgym.rocket_league.obs_builders import DefaultObs
from rlgym.rocket_league.reward_functions import GoalReward
from rlgym.rocket_league.sim import RocketSimEngine

seed, moves = json.load(sys.stdin)
env = RLGym(
    state_mutators.MutatorSequence(
        state_mutators.FixedTeamSizeMutator(1, 1), state_mutators.KickoffMutator()),
    DefaultObs(zero_padding=None),
    action_parsers.RepeatAction(action_parsers.LookupTableAction(), repeats=8),
    GoalReward(), RocketSimEngine(),
    done_conditions.GoalCondition(), done_conditions.TimeoutCondition(60))
random.seed(seed)
seen, ends = [env.reset()], []
for pair in moves:
    observations, rewards, terminated, _ = env.step(dict(zip(env.agents, np.array(pair)[:, None])))
    seen.append(observations)
    ends.append(all(terminated.values()))
seen = [[each.tolist() for each in step.values()] for step in seen]
print(json.dumps([seen, list(rewards.values()), ends]))
"""
BOTH = np.array([0, 1])


@pytest.fixture
def game():
    return installed_game("rlgym:rocket_league")


def test_it_agrees_with_rlgym_at_every_step(game):
    episode = record_of(game, "striker", "random", episodes=2, seed=1).episode(1)
    given = json.dumps([int(episode.deal[0] % SEEDS), episode.actions.reshape(-1, 2).tolist()])
    command = [game.program.command[0], "-c", PLAIN_LOOP]
    printed = subprocess.run(command, input=given, capture_output=True, text=True, check=True)
    seen, rewards, ends = json.loads(printed.stdout.splitlines()[-1])
    ours = [at.batch.observe("rlgym", BOTH * 0, BOTH) for at in positions(game, episode)]
    assert np.array_equal(ours, np.array(seen, np.float32))
    assert ends == [False] * (len(ends) - 1) + [True]
    assert rewards == episode.returns == [-1, 1]


def test_the_striker_beats_random(game):
    striker = arena.play(game, "striker", "random", episodes=16, seed=0).agents[0]
    assert striker.interval[0] > 0


def test_a_demolished_car_comes_back_where_the_seed_says(game):
    """RocketSim's own choice would differ from one process to the next."""
    names = ["boost + left", "boost", "boost + right", "coast"]
    left, ahead, right, coast = map(game.action_names.index, names)

    def ram():
        batch, episodes = game.start(derive(root_key(0), np.arange(6))), np.arange(6)
        trace = []
        for _ in range(200):
            if not len(episodes := episodes[batch.movers(episodes)[:, 0]]):
                break
            seen = batch.observe("rlgym", episodes, episodes * 0)
            angle = bearing(seen[:, OWN_CAR], seen[:, OTHER_CAR])
            blue = np.select([angle < -0.05, angle > 0.05], [left, right], ahead)
            # It saves its boost until it is near enough to arrive supersonic.
            gap = np.linalg.norm(seen[:, OWN_CAR][:, :2] - seen[:, OTHER_CAR][:, :2], axis=1)
            blue = np.where(gap > 1.2, blue - 2, blue)
            batch.step(episodes, np.stack([blue, np.full_like(blue, coast)], axis=1), {})
            trace.append(seen)
        child_of(game.program).stop()
        return np.concatenate(trace)

    first = ram()
    assert (first[:, OTHER_CAR][:, RESPAWN_SECONDS] > 0).sum() > 40
    assert np.array_equal(first, ram())


def test_the_text_says_which_way_to_steer(game):
    def driver(observation, legal_actions):
        ball = next(line for line in observation.splitlines() if line.startswith("Ball"))
        return "drive + " + ball[:-1].split()[-1] if "to your" in ball else "drive"

    short = load_game("rlgym:rocket_league(seconds=6)")
    result = arena.play(short, arena.Agent(driver, view="text"), "random", episodes=4, seed=0)
    assert result.agents[0].metrics["touches"] >= 1
    assert len(set(short.start(root_key(0)).text(0, 0).moves.values())) == 90


def test_a_time_limit_is_a_truncation_and_a_draw(game):
    short = load_game("rlgym:rocket_league(seconds=1)")
    *_, end = positions(short, record_of(short, episodes=1).episode(0))
    assert end.turn == 15
    assert end.batch.truncated(ONLY).all()
    assert not end.batch.returns(ONLY).any()


def test_a_name_cannot_choose_the_interpreter():
    with pytest.raises(BadInput, match="python"):
        load_game("rlgym:rocket_league(python=/bin/sh)")


def test_without_its_environment_the_commands_are_given(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(tmp_path))
    with pytest.raises(MissingExtra, match=rf"python3 -m venv {tmp_path}/rlgym && .*rlgym\[rl-sim"):
        load_game("rlgym:rocket_league(seconds=59)")
