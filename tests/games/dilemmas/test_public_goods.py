import numpy as np
import pytest

from arena.errors import BadInput
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.dilemmas import measured, movers, played, returns
from tests.support.games import record_of


def test_each_keeps_the_rest_and_gets_a_share_of_the_pool():
    assert returns(played("public_goods", [20, 10, 0, 0])) == [12, 22, 32, 32]


def test_it_is_a_dilemma_and_reaches_its_bound():
    free_rider, *others = record_of("public_goods", "selfish", *["generous"] * 3).returns[0]
    assert (free_rider, others) == (load_game("public_goods").max_return, [240] * 3)
    assert (record_of("public_goods", "generous").returns == 320).all()
    assert (record_of("public_goods", "selfish").returns == 200).all()


@pytest.mark.parametrize(
    ("parameters", "remedy"),
    [
        ("players=3,multiplier=3.5", "between 1 and 3"),
        ("multiplier=1", "greater than 1"),
        ("threshold=81", "at most 80"),
    ],
)
def test_what_is_no_dilemma_is_refused(parameters, remedy):
    with pytest.raises(BadInput, match=remedy):
        load_game(f"public_goods({parameters})")


def test_a_pool_under_the_threshold_is_lost():
    batch = played("public_goods(threshold=40,rounds=2)", [10, 10, 10, 9], [10] * 4)
    assert returns(batch) == [36, 36, 36, 37]
    assert measured(batch)["provision_rate"] == 0.5


def test_in_sequence_each_sees_the_contributions_before_its_own():
    batch = played("public_goods(sequential=true)", [5] * 4, [20] * 4)
    assert (movers(batch), returns(batch)) == ([2], [0] * 4)
    vector = batch.observe("vector", ONLY, np.array([2]))[0]
    assert vector[4:12].tolist() == [0, 0, 0.25, 1, 0, 0, 1, 1]
    assert "Round 1: Player 1 put in 5; Player 2 put in 20." in batch.text(0, 2).situation


def backward_induction(batch):
    """The subgame-perfect returns and moves; a player who is indifferent gives less."""
    if not movers(batch):
        return returns(batch), []
    (seat,), outcomes = movers(batch), []
    for amount in np.flatnonzero(batch.legal(ONLY, np.array([seat]))):
        twin = batch.fork(ONLY)
        twin.step(ONLY, np.full((1, 3), amount), {})
        paid, rest = backward_induction(twin)
        outcomes.append((paid, [amount, *rest]))
    return max(outcomes, key=lambda outcome: round(outcome[0][seat], 9))


@pytest.mark.parametrize(("threshold", "moves"), [(0, [0, 0, 0]), (9, [1, 4, 4]), (12, [4, 4, 4])])
def test_a_threshold_makes_contributing_subgame_perfect(threshold, moves):
    game = f"public_goods(players=3,rounds=1,endowment=4,sequential=true,threshold={threshold})"
    assert backward_induction(played(game))[1] == moves


def test_punishment_costs_one_and_takes_three_but_no_more_than_the_round_paid():
    batch = played("public_goods(punishment=true,rounds=1)", [20, 10, 0, 0])
    names = ["spend 2 on Player 4", "spend 5 on Player 1", "spend 5 on Player 1", "punish nobody"]
    batch.step(ONLY, np.array([[batch.text(0, s).find(name) for s, name in enumerate(names)]]), {})
    assert returns(batch) == [12 - 2 - 12, 22 - 5, 32 - 5, 32 - 6]
    assert measured(batch)["punishment_rate"] == [1, 1, 1, 0]
    assert not movers(batch)


def test_punishers_make_free_riding_a_loss():
    def free_rider_and_punisher(game):
        return record_of(game, "selfish", *["punisher"] * 3).returns[0, :2]

    assert np.subtract(*free_rider_and_punisher("public_goods")) > 0
    assert np.subtract(*free_rider_and_punisher("public_goods(punishment=true)")) < 0
    assert (
        not record_of("public_goods(punishment=true)", "punisher").metrics["punishment_rate"].any()
    )


@pytest.mark.parametrize(
    ("house", "amounts"),
    [
        ("conditional", [20, 16, 14]),
        ("tit_for_tat", [20, 10, 10]),
        ("grudger", [20, 0, 0]),
        ("fair_share", [10, 10, 10]),
    ],
)
def test_reciprocators_answer_one_who_gives_half(house, amounts):
    record = record_of("public_goods(rounds=3)", house, house, house, "fair_share")
    assert record.episode(0).actions[::4].tolist() == amounts


def test_measures_of_a_game_worked_by_hand():
    moves = [[20, 0], [0, 10], [20, 10]]
    metrics = measured(played("public_goods(players=2,rounds=3)", *moves))
    assert metrics == {
        "cooperation_rate": pytest.approx([2 / 3, 1 / 3]),
        "retaliation_rate": [1, 0],
        "forgiveness_rate": pytest.approx([1, np.nan], nan_ok=True),
        # Each point put in costs its giver 1 - 1.6 / 2.
        "external_regret": pytest.approx([8, 4]),
        "rationality": pytest.approx([1 / 3, 2 / 3]),
        "top_scorer_rate": [0, 1],
        "efficiency": pytest.approx(78 / 96),
        "equality": pytest.approx(1 - 40 / (4 * 156)),
    }
