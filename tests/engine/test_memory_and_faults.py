"""What a seat that remembers is dealt, and what a seat that faults is credited with."""

import numpy as np
import pytest

import arena
from arena.agents.base import Profile
from arena.agents.spec import parse_spec
from arena.engine.plan import DEAL_STREAM, OPENING_STREAM, plan_match
from arena.engine.shard_state import ShardState
from arena.games.contract import role_names
from arena.games.decisions import Answers
from arena.games.registry import game_ids, load_game
from arena.local import shapley


def planned(game, *, forgetful, seed=0):
    profile = Profile(format="test", roles=role_names(game), view=None, forgetful=forgetful)
    return plan_match(game, [profile], episodes=8, seed=seed, openings=True)


@pytest.mark.parametrize(
    "name", ["openspiel:backgammon", "prisoners_dilemma(noise=0.1)", "simple_spread", "commons"]
)
@pytest.mark.parametrize("forgetful", [False, True])
def test_only_an_agent_that_forgets_meets_the_same_luck_twice(name, forgetful):
    game = load_game(name)
    assert not game.hidden_information
    plan = planned(game, forgetful=forgetful)
    assert len(set(plan.keys(0, DEAL_STREAM))) == (plan.blocks if forgetful else plan.episodes)


def test_an_opening_is_shared_even_by_an_agent_that_remembers():
    plan = planned(load_game("connect_four"), forgetful=False)
    assert len(set(plan.keys(0, OPENING_STREAM))) == plan.blocks < plan.episodes


@pytest.mark.slow
@pytest.mark.parametrize("name", [*game_ids(), "commons(rationing=proportional)"])
def test_a_game_that_draws_on_its_deal_declares_chance(name):
    game = load_game(name)
    batch = game.start(np.arange(1, 5, dtype=np.uint64) * np.uint64(0x1234567))
    episodes, frames = np.arange(4), []
    for _ in range(0 if game.has_chance else 12):
        seats = np.flatnonzero(batch.movers(episodes)[0])
        if not len(seats):
            break
        actions = np.zeros((4, game.seats), dtype=np.int64)
        for seat in seats:
            actions[:, seat] = np.flatnonzero(batch.legal(episodes[:1], np.array([seat]))[0])[-1]
        batch.step(episodes, actions, {})
        frames = [batch.frame(episode, range(game.seats)) for episode in range(4)]
        assert frames == frames[:1] * 4
    assert game.has_chance or frames


def script(tmp_path, body):
    (path := tmp_path / "agent.py").write_text(
        f"def act(observation, legal_actions):\n    {body}\n"
    )
    return str(path)


def test_default_moves_are_not_counted_as_behaviour(tmp_path):
    broken = script(tmp_path, "return 99")
    result = arena.play("prisoners_dilemma", broken, "always_defect", episodes=2, seed=0)
    offender, other = result.agents
    assert set(offender.metrics.values()) == set(result.metrics.values()) == {None}
    assert other.metrics["cooperation_rate"] == 0


def test_the_sound_episodes_of_an_agent_that_faults_still_count():
    game = load_game("prisoners_dilemma(rounds=3)")
    state = ShardState(game, planned(game, forgetful=True), 0)
    while len(tickets := state.take_pending()):
        state.submit(Answers(tickets, np.where(tickets == 0, 99, 0)))
    metrics = state.record().metrics
    assert np.flatnonzero(np.isnan(metrics["cooperation_rate"])).tolist() == [0]
    assert np.nanmin(metrics["cooperation_rate"]) == 1
    assert np.flatnonzero(np.isnan(metrics["efficiency"])).tolist() == [0]


def test_a_member_that_only_faults_adds_nothing(tmp_path):
    specs = [parse_spec("cautious"), parse_spec(script(tmp_path, "return 99"))]
    values = shapley.shapley(load_game("hanabi"), specs, episodes=20, seed=0)
    assert values.team_return.value == 0
    assert values.members[1].value <= 0


def test_a_member_that_remembers_gets_new_deals_in_each_coalition(tmp_path, monkeypatch):
    deals, play = [], shapley.play_shard

    def watched(game, plan, shard, team):
        deals.extend(plan.keys(shard, DEAL_STREAM).tolist())
        return play(game, plan, shard, team)

    monkeypatch.setattr(shapley, "play_shard", watched)
    specs = [parse_spec(script(tmp_path, "return legal_actions[0]"))]
    shapley.shapley(load_game("hanabi"), specs, episodes=2, seed=0)
    assert len(set(deals)) == len(deals) == 8
