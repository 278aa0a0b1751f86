from itertools import combinations

import numpy as np
import pytest

from arena.agents.spec import parse_spec
from arena.engine.tally import AgentTally, Sums, Tally
from arena.games.contract import role_names
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.overall import overall_board
from arena.local.play import play
from arena.local.shapley import shapley
from arena.local.tournament import tournament
from arena.matchmaking.fixtures import Played, examination
from tests.support.commands import run


def board_of(game, *agents, episodes=20, **options):
    return tournament(game, *agents, episodes=episodes, seed=0, **options)


def rows(board):
    return {entry.name: entry for entry in board.entries}


def values(estimates):
    return {name: estimate.value for name, estimate in estimates.items()}


def test_a_dilemma_shows_own_return_the_others_and_the_games_metrics():
    board = board_of("prisoners_dilemma", "always_cooperate", "always_defect", "tit_for_tat")
    defector, saint = rows(board)["always_defect"], rows(board)["always_cooperate"]
    earned = values(defector.scenarios)
    assert (earned["always_cooperate"], earned["grudger"], earned["self-play"]) == (100, 24, 20)
    assert defector.mean_return == pytest.approx(sum(earned.values()) / len(earned))
    assert (board.entries[0].name, defector.rank, defector.elo) == ("tit_for_tat", 3, None)
    assert (
        defector.measures["others_return"].value < 20 < 60 <= saint.measures["others_return"].value
    )
    assert [each.metrics["cooperation_rate"].value for each in (defector, saint)] == [0, 1]
    assert [entry.nash for entry in board.entries] == [None] * 3
    assert "others_return_low" in board.export("csv").decode()


def test_an_agent_is_ranked_once_it_has_played_every_scenario():
    game = load_game("prisoners_dilemma")
    tally = Tally(agents=[AgentTally(returns=Sums.of(np.array([60.0])))] * 2, blocks=1, episodes=2)
    results = []
    for key, missing in {"done": 0, "busy": 1}.items():
        for fixture in examination(game, key, role_names(game))[missing:]:
            own = tally.model_copy(update={"agents": tally.agents[: len(fixture.agents)]})
            results.append(Played(fixture, own, exact=True))
    board = build_board(game, {key: Entrant(key) for key in ("busy", "done")}, results)
    assert [(e.name, e.rank, e.mean_return, e.provisional, e.flags) for e in board.entries] == [
        ("done", 1, pytest.approx(60), False, ["exact"]),
        ("busy", None, None, True, ["unplayed"]),
    ]
    assert board.payoffs.matrix[0] == [60, None]
    assert board.notes[-1] == "No rated games yet for busy."


@pytest.fixture(scope="module")
def kitchen():
    return board_of("kitchen", "chef", "novice", "idle", episodes=10)


def test_cooperation_is_ranked_with_strangers_and_self_play_stands_beside(kitchen):
    chef = rows(kitchen)["chef"]
    assert [entry.name for entry in kitchen.entries] == ["chef", "novice", "idle"]
    assert "self-play" not in chef.scenarios
    measures = values(chef.measures)
    assert measures["self_play_gap"] == pytest.approx(measures["self_play"] - chef.mean_return)
    assert chef.interval[0] < chef.mean_return < chef.interval[1]
    matrix = kitchen.payoffs.matrix
    assert (matrix[0][0], matrix[0][1], matrix[2][2]) == (measures["self_play"], matrix[1][0], 0)


def test_the_boards_shapley_value_is_the_mean_over_the_partners_teams(kitchen):
    game, chef = load_game("kitchen"), rows(kitchen)["chef"]
    shares = [
        shapley(game, [parse_spec("chef"), parse_spec(partner)], episodes=10, seed=1)
        .members[0]
        .value
        for partner in chef.scenarios
    ]
    low, high = chef.measures["shapley"].interval
    assert sum(shares) / len(shares) == pytest.approx(
        chef.measures["shapley"].value, abs=high - low
    )
    assert rows(kitchen)["idle"].measures["shapley"].value == 0


@pytest.mark.parametrize(
    ("game", "team"),
    [("kitchen", ["chef", "idle"]), ("simple_spread", ["matching", "idle", "nearest"])],
)
def test_shapley_values_sum_to_the_gain_and_an_idle_partner_gets_zero(game, team):
    report = run("shapley", game, *team, "--episodes", 12, "--seed", 2, "--json").json
    shares = [member["value"] for member in report["members"]]
    assert sum(shares) == pytest.approx(
        report["team_return"]["value"] - report["empty_return"]["value"]
    )
    assert (report["absent"], shares[1]) == ("idle", 0)
    assert shares[0] > 0
    played = play(game, *team, episodes=12, seed=2, rotate=True)
    mean = sum(agent.mean_return for agent in played.agents) / len(team)
    assert report["team_return"]["value"] == pytest.approx(mean)


def test_a_contest_has_no_shapley_values():
    assert "not zero-sum" in run("shapley", "connect_four", "random", status=2).err


def test_each_role_has_its_own_board_of_those_that_fit_it(tmp_path):
    agents = ("chase", "evade", "random")
    options = ("--episodes", 6, "--json", "--export", tmp_path / "t.csv")
    out = run("tournament", "simple_tag", *agents, *options)
    first, (second,) = out.json, out.json["other_roles"]
    names = {b["role"]: [entry["name"] for entry in b["entries"]] for b in (first, second)}
    assert {role: set(found) for role, found in names.items()} == {
        "predator": {"chase", "random"},
        "prey": {"evade", "random"},
    }
    assert 0 <= first["entries"][0]["measures"]["win_rate"]["value"] <= 1
    assert {path.stem for path in tmp_path.iterdir()} == {
        "t",
        "t-prey",
        "t-cross_play",
        "t-prey-cross_play",
    }


def test_a_tournament_of_only_the_second_role_is_no_failure():
    board = run("tournament", "simple_tag(max_cycles=2)", "evade", "--episodes", 2, "--json").json
    assert (board["entries"], board["other_roles"][0]["entries"][0]["name"]) == ([], "evade")


@pytest.mark.slow
def test_held_out_variants_are_reported_apart():
    plain, both = (board_of("kitchen", "chef", episodes=2, held_out=flag) for flag in (False, True))
    assert both.entries == plain.entries
    assert [board.game for board in both.held_out] == [
        f"kitchen(layout={layout})" for layout in ("galley", "island", "pass")
    ]
    assert "no held-out" in run("tournament", "hanabi", "novice", "--held-out", status=2).err


@pytest.mark.slow
def test_the_overall_board_is_unmoved_by_a_repeated_kind_of_game():
    def boards(*names):
        return [
            (load_game(n), board_of(n, "random", "always_defect", "tit_for_tat")) for n in names
        ]

    base = boards("prisoners_dilemma(rounds=1)", "prisoners_dilemma")
    twin = (base[1][0], base[1][1].model_copy(update={"game": "a twin"}))
    once, twice = overall_board(base), overall_board([*base, twin])
    assert {e.name: e.nash for e in twice.entries} == pytest.approx(
        {e.name: e.nash for e in once.entries}
    )
    assert once.payoffs.tasks == ["prisoners_dilemma(rounds=1)", "prisoners_dilemma"]
    assert 0 < once.entries[1].nash < 1


def test_a_defector_is_last_across_any_of_the_matrix_dilemmas():
    agents = ("always_defect", "tit_for_tat", "always_cooperate")
    names = ("prisoners_dilemma", "stag_hunt", "chicken")
    boards = [(load_game(name), board_of(name, *agents, episodes=2)) for name in names]
    for chosen in [*combinations(boards, 2), boards]:
        last = overall_board(chosen).entries[-1]
        assert (last.name, last.nash, last.rank) == ("always_defect", 0, 3)


def test_defection_counts_overall_for_what_it_earns_and_no_more():
    """In one round it is dominant, so only an agent that defects there too can be the best."""
    games = ("prisoners_dilemma(rounds=1)", "prisoners_dilemma")
    boards = [(load_game(n), board_of(n, "always_defect", "tit_for_tat")) for n in games]
    earned = [{e.name: e.mean_return for e in board.entries} for _, board in boards]
    assert earned == [
        {"always_defect": 3.5, "tit_for_tat": 2.25},
        {"always_defect": 38, "tit_for_tat": 54.75},
    ]
    # It gains 1.25 a round in the first, and loses 0.84 a round in the second.
    assert [e.name for e in overall_board(boards).entries] == ["always_defect", "tit_for_tat"]

    for _, board in boards:
        board.entries.append(board.entries[0].model_copy(update={"name": "shrewd"}))
    nash = {e.name: e.nash for e in overall_board(boards).entries}
    gap = 1 - 2.25 / 3.5
    assert nash == pytest.approx(
        {"shrewd": 1, "always_defect": (gap - (1 - 38 / 54.75)) / gap, "tit_for_tat": 0}
    )


@pytest.mark.slow
def test_normalised_percentiles_are_of_the_worst_case():
    games = ("--game", "connect_four", "--game", "tic_tac_toe")
    board = run(
        "overall", "random", "heuristic", *games, "--episodes", 200, "--seed", 0, "--json"
    ).json
    strong, weak = (
        {n: m["value"] for n, m in entry["metrics"].items()} for entry in board["entries"]
    )
    assert (strong["percentile_0"], strong["percentile_50"], strong["participation"]) == (1, 1, 1)
    assert weak["percentile_0"] <= weak["percentile_50"] < 0.2
    assert [entry["nash"] for entry in board["entries"]] == [1, 0]
