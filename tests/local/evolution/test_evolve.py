import json
import re
from itertools import count, pairwise

import pytest

from arena.agents.spec import parse_spec
from arena.errors import BadInput
from arena.games.registry import load_game
from arena.local.evolution.evolve import evolve
from arena.local.evolution.plot import plot_evolution
from tests.support.endpoint import Endpoint, always, refusal

SMALL = "donor_game(players=4,rounds=2)"


def evolved(game, *agents, seed=0, **options):
    return evolve(load_game(game), [parse_spec(agent) for agent in agents], options, seed=seed)


def test_hawks_and_doves_settle_at_the_mixed_equilibrium():
    report = evolved("chicken", "always_defect", "always_cooperate", shares=[1, 9])
    assert report.generations[0].shares == pytest.approx([0.1, 0.9])
    assert report.generations[-1].shares == pytest.approx([0.5, 0.5], abs=1e-3)
    assert report.generations[-1].mean_return == pytest.approx(40, abs=0.1)
    assert [lineup.returns for lineup in report.payoffs] == [[0, None], [80, 20], [None, 60]]
    assert not report.notes


@pytest.mark.parametrize(("stags", "end"), [(0.6, 0), (0.7, 1)])
def test_the_stag_hunt_tips_at_two_thirds(stags, end):
    report = evolved("stag_hunt", "always_cooperate", "always_defect", shares=[stags, 1 - stags])
    assert report.generations[-1].shares[0] == pytest.approx(end, abs=1e-3)


def test_free_riders_take_over_a_game_of_four():
    report = evolved(
        "public_goods", "generous", "selfish", dynamics="moran", runs=20, population=20
    )
    assert [lineup.returns for lineup in report.payoffs][1] == [240, 440]
    assert [each.probability for each in report.fixation] == [0, 1]
    assert report.fixation[1].interval == pytest.approx((0.025 ** (1 / 20), 1))
    assert report.generations[-1].mean_return == pytest.approx(200)


def test_a_competitive_game_evolves_too_and_admits_its_noise():
    report = evolved("kuhn_poker", "random", "cfr", episodes=2000)
    assert report.generations[-1].shares[1] > 0.99
    assert {each.mean_return for each in report.generations} == {0}
    assert "are estimates" in report.notes[0]


def test_fixed_agents_are_not_exact_where_their_neighbours_matter():
    game, agents = "donor_game(players=6,rounds=6)", ["generous", "selfish"]
    assert "are estimates" in evolved(game, *agents, dynamics="replicator").notes[0]
    assert not evolved("public_goods", *agents).notes


def test_runs_that_have_not_ended_are_reported():
    report = evolved("chicken", "bully", "grudger", dynamics="moran", generations=1, runs=5)
    assert "No agent had taken over in 5 of 5 runs" in report.notes[0]


@pytest.mark.parametrize("dynamics", ["cultural", "moran"])
def test_a_seed_repeats_a_run(dynamics):
    def run(seed):
        options = {"dynamics": dynamics, "generations": 3, "runs": 2, "episodes": 4}
        return evolved(SMALL, "random", "half", seed=seed, **options).generations

    assert run(1) == run(1) != run(2)


def test_a_generous_society_stays_rich_and_scores_average_both_roles():
    report = evolved("donor_game", "generous", generations=2)
    assert [each.mean_return for each in report.generations] == [30_720] * 2
    assert {member.score for cohort in report.cohorts for member in cohort.members} == {30_720}


def test_the_better_half_survives_and_has_a_successor_each():
    report = evolved("donor_game", "generous", "selfish", generations=5)
    for earlier, later in pairwise(report.cohorts):
        scores = [member.score for member in earlier.members]
        assert scores == sorted(scores, reverse=True)
        assert [member.survived for member in earlier.members] == [True] * 6 + [False] * 6
        survivors = {member.id: member.agent for member in earlier.members[:6]}
        assert {m.id: m.agent for m in later.members if m.born < later.generation} == survivors
        assert {m.parent: m.agent for m in later.members if m.born == later.generation} == survivors
    assert report.generations[0].shares == [0.5, 0.5]
    assert (report.generations[-1].shares, report.generations[-1].mean_return) == ([0, 1], 10)


def test_mutation_brings_in_an_absent_kind():
    report = evolved("donor_game", "generous", "selfish", shares=[1, 0], mutation=0.5)
    assert report.generations[0].shares == [1, 0]
    assert report.generations[-1].shares[1] > 0.5


def stingier_than_its_elders():
    """Founders give 100%, 95% and so on; newcomers give 20 points less than the best survivor."""
    founders = count(100, -5)

    def behave(request):
        if request.legal != ["ready"]:
            own = re.search(r'The strategy that you follow: "I (give \d+%)', request.prompt)
            return json.dumps({"move": own[1]})
        best = re.search(r'- Score .*: "I give (\d+)%', request.prompt)
        percent = int(best[1]) - 20 if best else next(founders)
        return json.dumps({"move": "ready", "say": f'I give {percent}%.\n"Always."'})

    return behave


def test_newcomers_write_from_the_survivors_and_each_plays_by_its_own_strategy():
    with Endpoint(stingier_than_its_elders()) as endpoint:
        report = evolved(SMALL, endpoint.spec(), generations=2)

    def percents(members):
        return [int(re.search(r"\d+", member.strategy)[0]) for member in members]

    first, second = report.cohorts
    assert sorted(percents(first.members)) == [85, 90, 95, 100]
    best = percents(first.members)[0]
    assert percents(m for m in second.members if m.born == 2) == [best - 20] * 2
    invited = [request.prompt for request in endpoint.requests if request.legal == ["ready"]]
    assert len(invited) == 4 + 2
    assert [m.strategy[:10] in invited[-1] for m in first.members] == [True, True, False, False]
    assert '%. \\"Always.\\""' in invited[-1]
    assert report.usage["calls"] == len(endpoint.requests) == 6 + 2 * 2 * 4
    assert not report.notes


def test_a_members_score_is_what_its_own_strategy_earned():
    with Endpoint(stingier_than_its_elders()) as endpoint:
        report = evolved("donor_game(players=2,rounds=1)", endpoint.spec(), generations=1)
    scores = {member.strategy[:10]: member.score for member in report.cohorts[0].members}
    assert scores == {"I give 95%": (0.5 + 30) / 2, "I give 100": (0 + 29) / 2}


def test_a_model_that_only_faults_dies_out_and_is_reported():
    with Endpoint(always("No idea.")) as endpoint:
        report = evolved(SMALL, endpoint.spec(), "half", generations=2)
    assert [each.shares for each in report.generations] == [[0.5, 0.5], [0, 1]]
    assert "wrote no strategy" in report.notes[0]
    assert report.notes[1].endswith("scripted 4.")


def test_a_spent_budget_keeps_the_generations_that_were_finished():
    with Endpoint(stingier_than_its_elders()) as endpoint:
        report = evolved(SMALL, endpoint.spec(budget_calls=15))
    assert (report.complete, len(report.generations), report.usage["calls"]) == (False, 1, 15)
    assert "generation 2" in report.notes[0]
    assert "budget" in report.notes[0]


@pytest.mark.parametrize("dynamics", ["cultural", "replicator"])
def test_a_bad_key_ends_it_with_the_reason(dynamics):
    with Endpoint(always(refusal(401))) as endpoint:
        report = evolved(SMALL, "half", endpoint.spec(), dynamics=dynamics)
    assert (report.complete, report.generations) == (False, [])
    assert "key" in report.notes[0]


@pytest.mark.parametrize(
    ("game", "agents", "options", "message"),
    [
        ("chicken", 1, {}, "need 2 or more"),
        ("chicken", 2, {"dynamics": "cultural"}, "are for donor_game"),
        ("chicken", 2, {"population": 10}, "replicator dynamics have no population"),
        ("chicken", 2, {"shares": [1]}, "each of the 2 agents"),
        ("chicken", 2, {"shares": [0, 0]}, "not all 0"),
        ("chicken", 2, {"shares": ["a", 1]}, "'shares' cannot take"),
        ("chicken", 2, {"mutation": float("nan")}, "'mutation' cannot take"),
        ("chicken", 2, {"dynamics": "moran", "shares": [1000, 1]}, "no room"),
        ("commons", 2, {"dynamics": "moran", "population": 4}, "at least 5"),
        ("donor_game", 13, {}, "no room"),
        ("donor_game", 6, {"dynamics": "moran"}, "6,188 ways"),
        ("bargaining", 2, {}, "not symmetric"),
    ],
)
def test_bad_input_is_explained(game, agents, options, message):
    with pytest.raises(BadInput, match=message):
        evolved(game, *["random"] * agents, **options)


def test_the_plot_names_every_agent_as_it_is_written():
    report = evolved("chicken", "bully,name=_$a$", "grudger", generations=5)
    drawing = plot_evolution(report, "svg").decode()
    assert all(words in drawing for words in ("_$a$<", "grudger<", "Mean return<"))
