"""A trial keeps to its time, and measures what an agent costs. The clock is simulated."""

import pytest

import arena
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.games.registry import load_game
from arena.local import trial
from arena.preemption import Control, OutOfTime, Slicer, TimeLimit, checkpoint

GAME = load_game("tic_tac_toe")


class Clock(Control):
    seconds = 0.0

    def clock(self):
        return self.seconds


@pytest.fixture
def clock():
    with (control := Clock()).in_charge():
        yield control


class Thinker(HouseRunner):
    def __init__(self, clock, cost):
        super().__init__(AgentSpec("house", "random"), GAME)
        self.clock, self.cost = clock, cost

    def act(self, decisions):
        for _ in decisions.tickets:
            checkpoint()
            self.clock.seconds += self.cost()
        return self._answer(decisions)


def tried(clock, cost):
    agent = Thinker(clock, cost)
    return trial.play_trial(GAME, agent, "it"), agent.profile


def shard_episodes(profile):
    return len(plan_match(GAME, [profile], episodes=10**5, seed=0).episodes_of(0))


def test_a_quick_agent_plays_it_all_and_keeps_the_games_shards(clock):
    result, profile = tried(clock, lambda: 1e-5)
    assert (result.episodes, profile.slow, shard_episodes(profile)) == (200, False, 8192)


def test_a_dearer_agent_plays_fewer_episodes_in_smaller_shards(clock):
    result, profile = tried(clock, lambda: 0.02)
    assert 20 < result.episodes < 200
    assert (profile.slow, shard_episodes(profile)) == (False, 128)
    assert clock.seconds < 3 * trial.THINKING_SECONDS


def test_a_slow_agent_is_found_slow_within_the_budget(clock):
    result, profile = tried(clock, lambda: 3.0)
    assert (result, profile.slow, shard_episodes(profile)) == (None, True, 2)
    assert "about 3 s a move" in profile.assumptions[-1]
    assert clock.seconds == 12


@pytest.mark.parametrize("seconds", [4.0, 30.0])
def test_one_long_call_such_as_a_compilation_does_not_make_it_slow(clock, seconds):
    costs = iter([seconds])
    result, profile = tried(clock, lambda: next(costs, 1e-5))
    assert (result.episodes, profile.slow, shard_episodes(profile)) == (200, False, 8192)


def test_a_limit_around_the_trial_is_not_taken_for_its_own(clock):
    with pytest.raises(OutOfTime), TimeLimit(2).in_charge():
        tried(clock, lambda: 3.0)


def test_slices_cover_a_batch_and_follow_its_cost(clock):
    sizes = []
    for rows in Slicer(1).slices(100):
        sizes.append(rows.stop - rows.start)
        clock.seconds += sizes[-1] / 128
    assert sizes == [1, 32, 32, 32, 3]


@pytest.mark.parametrize(("name", "house"), [("connect_four", "mcts"), ("commons", "random")])
def test_how_a_house_agents_batch_is_cut_changes_nothing(monkeypatch, name, house):
    whole = arena.play(name, house, episodes=10, seed=1).agents
    monkeypatch.setattr("arena.agents.house.FIRST_ROWS", 1)
    monkeypatch.setattr("arena.preemption.SLICE_SECONDS", 0)
    assert arena.play(name, house, episodes=10, seed=1).agents == whole
