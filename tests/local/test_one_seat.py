"""Games of one seat, without a server: every command scores agents on the same seeds."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

import arena
from arena.engine.tally import AgentTally
from arena.leaderboards.paired import paired_lead
from tests.support.commands import run
from tests.support.one_seat import CATCH, write_agents


@pytest.fixture
def agents(tmp_path):
    return write_agents(tmp_path)


def test_a_match_puts_each_agent_through_the_same_deals(agents):
    result = arena.play(CATCH, *agents, episodes=600, seed=0)
    stayer, twin, catcher = result.agents
    assert stayer.mean_return == twin.mean_return == pytest.approx(1 / 5 - 4 / 5, abs=0.15)
    assert (catcher.mean_return, catcher.wins) == (1, None)
    assert "Each agent played the same 200 deals, alone." in str(result)


def test_a_tournament_ranks_by_mean_return_with_paired_gaps(agents):
    board = arena.tournament(CATCH, *agents, episodes=200, seed=0)
    assert [(e.name, e.rank) for e in board.entries] == [("catcher", 1), ("stayer", 2), ("twin", 2)]
    first, second = board.gaps
    assert first.lead.value == pytest.approx(1 - board.entries[1].mean_return)
    low, high = board.entries[1].interval
    assert second.lead.value == 0
    assert 0 < second.lead.interval[1] < (high - low) / 4
    assert "Neighbours on the same seeds" in str(board)
    assert not board.payoffs.played


def test_a_paired_lead_is_students_over_the_shared_deals():
    rng = np.random.default_rng(0)
    luck = rng.normal(size=3000)
    first, second = luck + rng.normal(size=3000), luck + rng.normal(size=3000)
    lead = paired_lead(
        AgentTally(by_deal=dict(enumerate(first))),
        AgentTally(by_deal=dict(list(enumerate(second))[1000:])),
        span=10,
    )
    expected = stats.ttest_rel(first[1000:], second[1000:]).confidence_interval()
    assert lead.interval == pytest.approx(tuple(expected))
    level, apart = AgentTally(by_deal={1: 5, 2: 5}), AgentTally(by_deal={3: 0, 4: 1})
    assert paired_lead(level, level, span=10).interval[1] > 5
    assert paired_lead(level, apart, span=10) is None


def test_compare_pairs_two_agents_and_two_methods(agents):
    stayer, twin, catcher = agents
    assert arena.compare(CATCH, catcher, stayer, seed=0).decision == "better"
    assert arena.compare(CATCH, stayer, twin, seed=0, max_episodes=400).mean_return == 0
    methods = arena.compare(CATCH, [stayer, catcher], [twin, catcher], episodes=50, seed=0)
    assert (methods.seeds, methods.mean_return) == ((2, 2), 0)


def test_a_curve_gives_its_checkpoints_the_same_seeds(agents):
    found = arena.curve(CATCH, *agents, episodes=100, seed=0, cache=False)
    stayer, twin, catcher = (point.mean_return for point in found.points)
    assert stayer == twin < catcher == 1


def test_check_tries_it_beside_random(agents):
    found = arena.check(CATCH, agents[2])
    assert found.trial.agents[0].mean_return == 1 > found.trial.agents[1].mean_return
    assert "Trial beside random" in str(found)


def test_overall_and_a_study_mix_it_with_other_games(agents, tmp_path):
    board = arena.overall([CATCH, "tic_tac_toe"], agents[0], "random", episodes=20, seed=0)
    assert {entry.name for entry in board.entries} == {"stayer", "random"}
    (tmp_path / "study.toml").write_text(
        f'games = ["{CATCH}"]\nepisodes = 40\nseed = 0\n[agents]\n'
        + "".join(f'{path.stem} = "{path.name}"\n' for path in agents)
    )
    study = arena.run(tmp_path / "study.toml", tmp_path / "out")
    leads = {(gap.ahead, gap.behind): gap.lead.value for gap in study.gaps[CATCH]}
    assert leads["stayer", "twin"] == 0 < leads["catcher", "stayer"]
    assert (tmp_path / "out" / "site" / "index.html").exists()


def test_a_lone_player_does_not_see_the_dealers_hidden_card():
    assert "??" in arena.check("openspiel:blackjack", "random", trial=False).position


def test_it_is_a_gymnasium_environment():
    check_env(arena.environment(CATCH), skip_render_check=True)
    envs = arena.environment(CATCH, num_envs=3)
    assert envs.reset(seed=0)[0].shape == (3, 10, 5)
    with pytest.raises(arena.ArenaError, match="has one seat"):
        arena.environment(CATCH, opponents=["random"])


@pytest.mark.parametrize(
    "command",
    [
        ["exploit", CATCH, "random"],
        ["evolve", CATCH, "random", "random"],
        ["shapley", CATCH, "random"],
        ["tournament", CATCH, "random", "--opponents", "random"],
    ],
)
def test_what_needs_other_players_is_refused(command):
    assert "needs other players" in run(*command, status=2).err
