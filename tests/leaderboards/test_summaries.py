"""Nash averages and overall scores rest on no unplayed pair, and on no noise."""

from itertools import combinations

import numpy as np
import pytest

import arena
from arena.games.registry import load_game
from arena.leaderboards.overall import overall_board
from arena.leaderboards.pairwise import competitive_board
from arena.matchmaking.ladder import LadderPolicy, plan_matches
from arena.ratings.incomplete import decided_field
from arena.ratings.nash import beyond_noise, nash_averages
from arena.ratings.pairs import PairTotals
from arena.reports.entries import Estimate, LeaderboardEntry
from arena.reports.leaderboard import Leaderboard
from tests.leaderboards import test_scenario_boards as scenarios
from tests.leaderboards.test_leaderboard import board_of, by_name


def nash_of(board):
    return {entry.name: entry.nash for entry in board.entries}


def test_an_agent_that_has_not_met_the_mixture_has_no_nash_average():
    board = board_of(list("abc"), (0, 1, 75, 25), (1, 2, 75, 25), resamples=10)
    assert nash_of(board) == {"a": 0, "b": -0.25, "c": None}
    last = board.entries[2]
    assert (last.rank, last.flags, last.nash_interval, last.alpha_rank) == (
        3,
        ["incomplete"],
        None,
        None,
    )
    assert board.payoffs.matrix[0] == [0, 0.25, None]
    assert "no Nash average or Alpha-Rank for c" in board.notes[-1]


def test_a_blank_cell_of_a_payoff_table_is_not_even(tmp_path):
    (path := tmp_path / "rates.csv").write_text(
        ",a,b,c\na,0.5,0.75,\nb,0.25,0.5,0.75\nc,,0.25,0.5\n"
    )
    board = arena.rate(path, kind="payoffs")
    assert nash_of(board) == {"a": 0, "b": -0.25, "c": None}
    assert board.payoffs.matrix[0] == [0, 0.25, None]


def test_a_leader_that_never_meets_later_entrants_does_not_take_their_averages_away():
    others = [(i, j, 70, 30) for i, j in combinations(range(1, 6), 2)]
    board = board_of(["llm", *"abcde"], (0, 1, 90, 10), (0, 2, 90, 10), *others)
    assert nash_of(board) == pytest.approx({"llm": None, "a": 0} | dict.fromkeys("bcde", -0.2))
    assert by_name(board)["llm"].rank == 1


def test_newcomers_do_not_take_the_leaders_average_away():
    newcomers = [(1, each, 3, 1) for each in (2, 3, 4)]
    board = board_of(list("abxyz"), (0, 1, 75, 25), *newcomers)
    assert nash_of(board) == {"a": 0, "b": -0.25} | dict.fromkeys("xyz")


@pytest.mark.parametrize("seed", range(20))
def test_no_result_of_the_unplayed_pairs_would_change_an_average_that_is_shown(seed):
    rng = np.random.default_rng(seed)

    def table():
        upper = np.triu(rng.uniform(-0.5, 0.5, (9, 9)), 1)
        return upper - upper.T

    skill, played = rng.normal(0, 0.4, 9), np.triu(rng.random((9, 9)) < 0.85, 1)
    payoffs, played = table() + skill[:, None] - skill, played | played.T
    field = decided_field(payoffs, played, np.ones(9, dtype=bool))
    assert field.sum() > 1
    among = np.ix_(field, field)
    for _ in range(3):
        other = np.where(played, payoffs, 4 * table())
        assert nash_averages(other[among]).averages == pytest.approx(
            nash_averages(payoffs[among]).averages, abs=1e-7
        )


@pytest.mark.slow
@pytest.mark.parametrize("chips", [False, True])
def test_a_large_ladder_at_rest_has_every_nash_average(chips):
    rng, agents, records = np.random.default_rng(0), 40, []
    skill, policy = rng.normal(0, 1, agents), LadderPolicy(elo_margin=60, chip_margin=0.05)
    terms = {"active": [True] * agents, "block_seconds": [1e-3] * agents, "chips": chips}
    totals = PairTotals.from_records(agents, records)
    while matches := plan_matches(totals, wanted=40, policy=policy, **terms):
        for first, second, blocks in matches:
            won = rng.binomial(blocks, 1 / (1 + np.exp(skill[second] - skill[first])))
            records.append((first, second, blocks, blocks, won, won, False))
        totals = PairTotals.from_records(agents, records)
    board = competitive_board("connect_four", list(map(str, range(agents))), totals, chips=chips)
    assert board.payoffs.filled > 300
    assert None not in nash_of(board).values()
    assert all(e.metrics for e in overall_board([(load_game("connect_four"), board)]).entries)


def overall_of(names, **results):
    boards = {game: board_of(names, *own) for game, own in results.items()}
    return overall_board(
        [
            (load_game(game), board.model_copy(update={"game": game}))
            for game, board in boards.items()
        ],
        resamples=20,
    )


def test_a_game_in_which_all_are_level_has_no_say():
    board = overall_of(["a", "b"], connect_four=[(0, 1, 90, 10)], othello=[(0, 1, 49, 51)])
    assert nash_of(board) == {"a": 1, "b": 0}
    assert board.payoffs.matrix == [[1, 1], [0, 1]]
    assert "level, within their intervals, in othello" in board.notes[-1]


def test_a_newcomers_wide_interval_does_not_level_a_clear_win():
    board = overall_of(list("abx"), othello=[(0, 1, 80, 20), (1, 2, 1, 1)])
    assert (board.entries[0].name, nash_of(board)["b"]) == ("a", pytest.approx(0))


def test_agents_that_are_level_everywhere_are_level_overall():
    board = overall_of(["a", "b"], connect_four=[(0, 1, 52, 48)], othello=[(0, 1, 51, 49)])
    assert [(e.nash, e.rank, e.rank_range) for e in board.entries] == [(1, 1, (1, 2))] * 2


def test_provisional_agents_are_listed_overall_in_order():
    board = overall_of(["a", "b"], connect_four=[(0, 1, 1, 15)], othello=[(0, 1, 2, 14)])
    assert [(e.name, e.nash, e.rank) for e in board.entries] == [("b", 1, None), ("a", 0, None)]


def test_no_percentile_rests_on_an_unplayed_pair():
    board = overall_of(list("abc"), connect_four=[(0, 1, 75, 25), (1, 2, 75, 25)])
    worst = [entry.metrics.get("percentile_0") for entry in board.entries]
    assert worst == [Estimate(value=1), Estimate(value=0.5), None]


@pytest.mark.parametrize("agents", [2, 5, 50])
def test_equal_agents_are_seldom_told_apart_however_many(agents):
    scores = np.random.default_rng(0).standard_normal((agents, 2000))
    assert beyond_noise(scores, scores - 1.96, scores + 1.96).mean() < 0.06
    scores[0] += 10
    assert beyond_noise(scores, scores - 1.96, scores + 1.96).mean() > 0.99


def test_a_narrow_lead_in_one_dilemma_does_not_make_up_for_ruin_in_another():
    def board(game, **returns):
        entries = [
            LeaderboardEntry(name=name, mean_return=value, scenarios={"all": Estimate(value=value)})
            for name, value in returns.items()
        ]
        return load_game(game), Leaderboard(
            kind="scenarios", game=game, ranked_by="mean_return", entries=entries
        )

    boards = [board("chicken", defector=51, fair=50), board("stag_hunt", defector=40, fair=70)]
    assert nash_of(overall_board(boards)) == {"fair": 1, "defector": 0}


def test_a_cooperative_board_keeps_its_nash_average():
    board = scenarios.board_of("simple_spread", "idle", "matching", episodes=600)
    assert nash_of(board) == pytest.approx({"matching": 1, "idle": 0})
