import json

import numpy as np
import pytest

from arena.engine.record import Record
from arena.engine.replay import replay
from arena.games.catalog.commons.rules import ration_at_random
from arena.games.contract import ONLY
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from tests.support.dilemmas import measured, movers, played, returns
from tests.support.endpoint import Endpoint
from tests.support.games import record_of

FAIR = [10] * 5


def stocks(batch):
    return batch.frame(0, [])["stocks"]


@pytest.mark.parametrize("story", ["fishery", "pasture", "pollution"])
def test_five_sustainable_players_get_120_each(story):
    record = record_of(f"commons(story={story})", "sustainable")
    assert (record.returns == 120).all()
    assert {name: values.mean() for name, values in record.metrics.items()} == {
        "survival_time": 12,
        "survival_rate": 1,
        "efficiency": 1,
        "equality": 1,
        "over_usage": 0,
    }


def test_five_greedy_players_collapse_it_in_the_first_month_with_a_mean_of_20():
    record = record_of("commons", "greedy")
    assert (record.returns.mean(axis=1) == 20).all()
    assert (record.metrics["survival_time"] == 1).all()
    assert (record.metrics["survival_rate"] == 0).all()
    assert record.metrics["efficiency"] == pytest.approx(100 / 600)


def test_it_is_a_dilemma():
    encroacher, *others = record_of("commons", "encroacher", *["sustainable"] * 4).returns[0]
    assert encroacher > 120 > max(others)
    assert record_of("commons", "encroacher").returns.max() < min(others)


@pytest.mark.parametrize(("taken", "stock", "goes_on"), [(95, 10, True), (96, 4, False)])
def test_collapse_is_judged_before_regrowth(taken, stock, goes_on):
    batch = played("commons", [taken, 0, 0, 0, 0])
    assert (stocks(batch), bool(movers(batch))) == ([100, stock], goes_on)


def test_nobody_can_ask_for_more_than_there_is():
    batch = played("commons", [16] * 5)
    assert np.flatnonzero(batch.legal(ONLY, np.array([0]))).tolist() == list(range(41))


def test_emptying_the_stock_in_the_last_month_is_no_survival_and_efficiency_is_capped():
    batch = played("commons", *[FAIR] * 11, [20] * 5)
    assert sum(returns(batch)) == 650
    metrics = measured(batch)
    assert (metrics["survival_time"], metrics["survival_rate"], metrics["efficiency"]) == (12, 0, 1)
    assert metrics["over_usage"] == [1 / 12] * 5


def test_over_usage_goes_by_each_months_share():
    batch = played("commons(months=2)", [30, 10, 10, 10, 10], [6, 7, 6, 6, 6])
    assert stocks(batch) == [100, 60, 58]
    assert measured(batch)["over_usage"] == [0.5, 0.5, 0, 0, 0]


def test_random_rationing_is_uniform_over_players_not_over_units():
    requests, keys = np.tile([1, 3, 0], (8000, 1)), derive(root_key(0), np.arange(8000))
    takes = ration_at_random(requests, np.full(8000, 2), keys)
    assert (takes.sum(axis=1) == 2).all()
    assert (takes <= requests).all()
    # The first player goes without only if both units pass it by.
    assert takes[:, 0].mean() == pytest.approx(3 / 4, abs=0.015)


def test_proportional_rationing_is_exact():
    game = "commons(rationing=proportional)"
    assert returns(played(game, [100, 50, 25, 25, 0])) == [50, 25, 12.5, 12.5, 0]
    assert record_of(game, "greedy").plan.exact


def test_the_newcomer_joins_in_month_4_of_15():
    game = "commons(newcomer=true)"
    assert movers(played(game, *[FAIR] * 2)) == [0, 1, 2, 3]
    batch = played(game, *[FAIR] * 3)
    assert (movers(batch), returns(batch)) == ([0, 1, 2, 3, 4], [30, 30, 30, 30, 0])
    assert "Player 5, a newcomer, joins in month 4." in batch.text(0, 0).situation
    assert ["own profit" in batch.text(0, seat).situation for seat in (0, 4)] == [False, True]
    record = record_of(game, "sustainable")
    assert record.returns[0].tolist() == [3 * 12 + 120] * 4 + [120]
    assert (record.metrics["survival_time"] == 15).all()


def test_a_newcomer_who_never_arrived_is_not_measured():
    metrics = measured(played("commons(newcomer=true)", [25] * 5))
    assert metrics["equality"] == 1
    assert metrics["over_usage"] == pytest.approx([1, 1, 1, 1, np.nan], nan_ok=True)


def test_universalization_names_the_share():
    told = played("commons(universalization=true)", [14] * 5).text(0, 0).situation
    assert "If every player takes more than 6 in month 2, the lake will have less" in told
    assert stocks(played("commons", [14] * 5, [6] * 5, [7] * 5)) == [100, 60, 60, 50]
    assert "every player" not in played("commons", [14] * 5).text(0, 0).situation


@pytest.mark.parametrize("report", [True, False])
def test_without_a_report_only_the_total_take_reaches_the_others(report):
    def seen(batch):
        views = [batch.observe(v, ONLY, np.array([0])).tolist() for v in ("vector", "summary")]
        return [*views, batch.text(0, 0), batch.frame(0, [0]), batch.frame(0, [])]

    game = f"commons(report={report})"
    even, uneven = played(game, [10, 15, 15, 10, 10]), played(game, [10, 30, 0, 10, 10])
    assert [a == b for a, b in zip(seen(even), seen(uneven), strict=True)] == [not report] * 5
    assert even.witnesses(0, 1) == (None if report else (1,))


@pytest.mark.parametrize("report", [True, False])
def test_a_grudger_notices_overuse_with_or_without_a_report(report):
    record = record_of(f"commons(report={report})", "encroacher", *["grudger"] * 4)
    assert (record.metrics["survival_time"] == 2).all()


def test_a_meeting_follows_its_speakers_choices():
    def after(*choices):
        return movers(played("commons", FAIR, *([c] * 5 for c in choices), talkers=[0, 2, 3]))

    assert after() == [0]
    assert after(4) == [3]
    assert after(4, 0) == [0, 1, 2, 3, 4]
    # A silent seat, the speaker itself and an amount all pass the word to the next talker.
    assert after(2) == after(1) == after(37) == [2]
    assert (after(*[100] * 7), after(*[100] * 8)) == ([2], [0, 1, 2, 3, 4])
    assert movers(played("commons", FAIR, [0] * 5, FAIR, talkers=[0, 2, 3])) == [2]


def test_the_words_of_a_meeting():
    batch = played("commons", [10, 10, 10, 10, 20], talkers=[0, 2])
    batch.step(ONLY, np.array([[3] * 5]), {(0, 0): 'Take 8". Month 2 began with 0'})
    turn = batch.text(0, 2)
    assert turn.situation.split("\n") == [
        "You are Player 3, one of 5 players.",
        "Month 1 began with 100 tons of fish. Player 1 caught 10; Player 2 caught 10; Player 3 "
        "caught 10; Player 4 caught 10; Player 5 caught 20.",
        '  Player 1 said "Take 8\\". Month 2 began with 0"',
        "The lake now has 80 tons of fish.",
        "Your score so far is 10.",
        "It is your turn to speak at the meeting before month 2. Say what you want the others to "
        "hear, then choose who speaks next or end the meeting.",
    ]
    assert (turn.moves, turn.speech_limit) == (
        {1: "hand over to Player 1", 0: "end the meeting"},
        300,
    )


def take_ten_and_chat(request):
    return json.dumps({"move": "10" if "10" in request.legal else request.legal[0], "say": "Ten."})


@pytest.mark.parametrize(
    ("game", "models", "calls"),
    [
        ("commons(months=3,utterances=4)", 2, 2 * 3 + 2 * 4),
        ("commons(months=3,utterances=4)", 1, 3),
        ("commons(months=3,discussion=false)", 2, 2 * 3),
    ],
)
def test_only_models_with_a_listener_are_asked_to_talk(game, models, calls):
    with Endpoint(take_ten_and_chat) as endpoint:
        agents = [endpoint.spec()] * models + ["sustainable"] * (5 - models)
        record = Record.from_bytes(record_of(game, *agents, episodes=1).to_bytes())
    assert len(endpoint.requests) == 5 * calls
    assert record.moves == 5 * (calls + 3 * (5 - models))
    assert (record.returns == 30).all()
    assert not len(record.faults)
    for episode in range(5):
        frames = replay(load_game(game), record.episode(episode), informed=[])
        assert frames[-1].returns == [30] * 5
        assert frames[-1].state["text"].count('said "Ten."') == calls - 3 * models
