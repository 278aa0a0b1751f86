"""Groups of agents, such as a method's seeds; and a user's own partners and opponents."""

import csv

import numpy as np
import pytest
from scipy import stats

import arena
from arena.agents.checkpoints.rebuilt import save_mlp
from arena.leaderboards.groups import add_groups
from arena.reports.entries import LeaderboardEntry
from arena.reports.leaderboard import Leaderboard
from arena.reports.payoffs import Payoffs
from tests.support.commands import run


def grouped(ratings, table=None):
    entries = [
        LeaderboardEntry(
            name=f"{group}{n}", group=group, elo=elo, elo_interval=(elo - 15, elo + 15)
        )
        for group, own in ratings.items()
        for n, elo in enumerate(own)
    ]
    board = Leaderboard(kind="pairwise", game="game", ranked_by="elo", entries=entries)
    if table is not None:
        board.payoffs = Payoffs(
            agents=[e.name for e in entries], matrix=table.tolist(), intervals=[]
        )
    add_groups(board)
    return board


def test_equal_methods_are_seldom_told_apart_whichever_came_out_ahead():
    generator = np.random.default_rng(0)
    boards = [
        grouped(dict(zip("ab", generator.normal(0, 80, (2, 5)), strict=True))) for _ in range(200)
    ]
    assert np.mean([b.groups[0].against[0].decision == "better" for b in boards]) <= 0.07
    board = grouped({"a": [0, 10, 20, 30, 900], "b": [300, 310, 320, 330, 340], "c": [-50, -60]})
    assert [group.name for group in board.groups] == ["b", "a", "c"]
    assert board.groups[1].iqm.value == stats.trim_mean([0, 10, 20, 30, 900], 0.25)
    assert "There are too few members to tell a from c" in str(board)


def test_the_cross_play_gap_is_covered_over_seeds():
    generator, covered = np.random.default_rng(1), []
    for _ in range(300):
        skill, convention = generator.normal(0, 1, 5), generator.normal(3, 1, 5)
        table = skill[:, None] + skill + np.diag(convention) + generator.normal(0, 0.5, (5, 5))
        (group,) = grouped({"a": skill}, table).groups
        covered.append(group.cross_play_gap.interval[0] <= 3 <= group.cross_play_gap.interval[1])
    assert 0.92 <= np.mean(covered) <= 0.98
    assert group.own_partners.value == pytest.approx(table.trace() / 5)
    assert group.other_seeds.value == pytest.approx((table.sum() - table.trace()) / 20)


def test_a_tournament_and_a_study_group_their_entrants(tmp_path):
    generator = np.random.default_rng(0)
    for method, centre in (("centre", 4.0), ("edge", -4.0)):
        for seed in range(4):
            (folder := tmp_path / method / f"seed{seed}").mkdir(parents=True)
            bias = generator.normal(0, 0.3, 7) + centre * np.array([0, 0.3, 0.6, 1, 0.6, 0.3, 0])
            layers = [np.zeros((7, 84), np.float32)], [bias.astype(np.float32)]
            save_mlp(folder / "actor.safetensors", *layers, activation="tanh", view="pettingzoo")
    patterns = {name: f"{tmp_path}/{name}/*/actor.safetensors" for name in ("centre", "edge")}
    given = [f"{pattern},group={name}" for name, pattern in patterns.items()]
    terms = ["--episodes", 100, "--seed", 0, "--export", tmp_path / "board.csv"]
    assert "centre is better than edge" in run("tournament", "connect_four", *given, *terms).out
    rows = csv.DictReader((tmp_path / "board-groups.csv").read_text().splitlines())
    assert [(row["group"], row["members"]) for row in rows] == [("centre", "4"), ("edge", "4")]

    agents = "".join(f"{name} = '{name}/*/actor.safetensors'\n" for name in patterns)
    (path := tmp_path / "study.toml").write_text(f"games = ['connect_four']\n[agents]\n{agents}")
    board = arena.run(path, tmp_path / "out").games["connect_four"]
    assert sorted(board.groups[0].members) == [f"centre/seed{n}" for n in range(4)]
    assert b"centre" in board.export("svg", "groups")


def test_a_users_opponents_take_the_place_of_the_house_scenarios():
    def defector(observation, legal):
        return 1

    # Named as a house agent, which it must not be taken for.
    company = [arena.Agent(defector, name="grudger"), "always_cooperate"]
    game = "prisoners_dilemma(rounds=10)"
    (entry,) = arena.tournament(game, "tit_for_tat", opponents=company, episodes=2).entries
    returns = {name: each.value for name, each in entry.scenarios.items()}
    assert returns == {"grudger": 9, "always_cooperate": 30, "self-play": 30}


def test_each_opponent_holds_the_side_that_it_fits():
    given = ["random", "--opponents", "flee", "--opponents", "chase", "--episodes", 3, "--json"]
    board = run("tournament", "simple_tag", *given).json
    scenarios = [[*each["entries"][0]["scenarios"]] for each in (board, *board["other_roles"])]
    assert scenarios == [["flee"], ["chase"]]
    refused = run("tournament", "tic_tac_toe", "random", "mcts", "--opponents", "perfect", status=2)
    assert "Enter the opponents with the others" in refused.err


def test_an_entrant_from_a_folder_called_company_is_ranked_like_any_other():
    entrant = arena.Agent("grudger", name="company/seed1")
    board = arena.tournament("prisoners_dilemma(rounds=2)", entrant, "tit_for_tat", episodes=2)
    assert {entry.name for entry in board.entries} == {"company/seed1", "tit_for_tat"}
