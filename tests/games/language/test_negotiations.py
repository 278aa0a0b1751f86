from itertools import product

import numpy as np
import pytest

from arena.engine.replay import positions
from arena.games.catalog.cost_sharing.episode import USAGES
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.dialogues import TextEpisode
from tests.support.games import record_of, returns_of


def vector(game, seat):
    return game.batch.observe("vector", ONLY, np.array([seat]))[0].tolist()


def test_a_deal_splits_the_surplus_at_the_accepted_price():
    game = TextEpisode("bargaining").play("offer $18.00").play("offer $12.5")
    assert vector(game, 0) == pytest.approx([0, 8 / 24, 0.8, 0.25, 1, 0, 0.1])
    assert game.play("accept").returns == [12.5 - 8, 22 - 12.5]
    assert (game.metric("deal_rate"), game.metric("deal_price")) == (1, 12.5)
    assert game.metric("price_as_buyer") == [None, 12.5]


def test_a_lost_deal_earns_nothing_and_has_no_price():
    game = TextEpisode("bargaining(exchanges=1)").play(
        "offer $20.00", say="Deal! We agreed on $20."
    )
    assert list(game.turn().moves.values()) == ["accept $20.00", "walk away"]
    assert game.play("walk away", say="I accept.").returns == [0, 0]
    assert (game.metric("deal_rate"), game.metric("deal_price")) == (0, None)


def test_offers_cannot_cross():
    game = TextEpisode("bargaining").play("offer $11.00")
    offered = ["offer $10.00", "offer $10.50", "accept $11.00", "walk away"]
    assert list(game.turn().moves.values()) == offered


def test_a_dealt_cost_can_make_a_sale_a_loss():
    game = TextEpisode("bargaining(dealt_values=true)", 0, 8)
    assert "cost you $14" in game.turn().situation
    assert "lose you $4.00" in game.turn().situation
    assert game.play("accept").returns == [game.game.min_return, game.game.max_return] == [-4, 14]


@pytest.mark.parametrize("name", ["bargaining(dealt_values=true)", "cost_sharing(rounds=2)"])
def test_house_negotiators_never_agree_to_a_loss(name):
    game = load_game(name)
    for house, place in product(sorted(set(game.house_agents()) - {"random"}), (0, 1)):
        lineup = ("random", house) if place else (house, "random")
        record = record_of(game, *lineup, episodes=60)
        assert not len(record.faults)
        assert returns_of(record, place).min() >= 0


def test_an_entrant_keeps_its_role_in_a_bargaining_block():
    assert record_of("bargaining", "eager", "steady").plan.seating == [[0, 1]]


def test_the_hardliner_gets_the_best_price_and_the_fewest_deals():
    """The finding of GPT-Bargaining, and the reason that price alone ranks nobody."""

    def selling(house):
        partners = ("eager", "steady", "mirror", "hardliner")
        played = [record_of("bargaining", house, other, episodes=2).metrics for other in partners]
        prices = np.array([metrics["deal_price"][0] for metrics in played])
        return np.nanmean(prices), np.isfinite(prices).mean()

    (hard_price, hard_rate), (price, rate) = selling("hardliner"), selling("steady")
    assert hard_price > price
    assert hard_rate < rate


@pytest.mark.parametrize(
    ("given", "asked", "gains", "returns"),
    [(2, 3, [35, 15], [1, -1]), (3, 3, [30, 30], [0, 0]), (10, 1, [-35, 145], [-1, 1])],
)
def test_the_larger_gain_wins_at_trading(given, asked, gains, returns):
    game = TextEpisode("trading(turns=2)").play(f"give {given} wood").play(f"ask {asked} gold")
    assert list(game.turn().moves.values()) == ["pass", "accept"]
    lots = [given / 10, 0, 0, asked / 10, 0, 0]
    assert vector(game, 1) == pytest.approx([0.75, 0.25, 0.5, 0.5, *lots, 0.5])
    assert game.play("accept").returns == returns
    assert game.metric("gain") == gains
    assert game.metric("offers_accepted") == [1, None]


def test_an_offer_lapses_unless_it_is_accepted_at_once():
    game = TextEpisode("trading").play("give 1 wood").play("ask 1 gold").play("refuse")
    assert game.turn().find("accept") is None
    assert game.play("pass").turn().find("accept") is None


def test_nobody_trades_goods_that_are_not_there():
    game = TextEpisode("trading").play("give 10 wood").play("ask 9 gold").play("accept")
    assert game.turn().find("give 1 wood") is None
    game.play("pass")
    assert game.turn().find("give 1 gold") is None  # The other has no wood to ask for.
    assert game.turn().find("give 10 wood") is not None


def test_goods_are_conserved_in_every_trade():
    game = load_game("trading(dealt_values=true,turns=40)")
    record = record_of(game, "random", "gullible", episodes=10)
    assert record.metrics["trades"].sum() > 20
    for index in range(len(record)):
        for position in positions(game, record.episode(index)):
            goods = np.array(position.batch.frame(0, [])["goods"])
            assert goods.min() >= 0
            assert goods.sum(axis=0).tolist() == [20, 20]


@pytest.mark.parametrize(
    ("name", "outcomes", "moves"),
    [
        ("bargaining(dealt_values=true)", 9, ["offer $17.00", "offer $13.00", "offer $16.00"]),
        ("trading(dealt_values=true)", 21, ["give 2 wood", "ask 3 gold", "accept", "pass"]),
    ],
)
def test_dealt_values_reach_only_their_own_seat(name, outcomes, moves):
    for seat, outcome in product((0, 1), range(1, outcomes)):
        twins = TextEpisode(name, 0, 0), TextEpisode(name, *[(outcome, 0), (0, outcome)][seat])
        for move in moves:
            assert twins[0].shown_to(seat) != twins[1].shown_to(seat)
            assert twins[0].shown_to(1 - seat) == twins[1].shown_to(1 - seat)
            assert twins[0].batch.frame(0, []) == twins[1].batch.frame(0, [])
            for twin in twins:
                twin.play(move)


def talks(rounds=5):
    return TextEpisode(f"cost_sharing(rounds={rounds})", USAGES.index((50, 30, 20)))


def spelled(game, split):
    shares = sorted(zip(game.names, split, strict=True))
    return ", ".join(f"{name} {share}%" for name, share in shares)


def propose(game, *splits):
    for _ in splits:
        seat = game.movers[0]
        game.play(f"pay {splits[seat][seat]}%").play(f"propose {spelled(game, splits[seat])}")
    return game


def vote(game, *splits):
    return game.play(*(f"vote {spelled(game, split)}" for split in splits))


def test_unanimity_on_a_split_is_an_agreement_whoever_proposed_it():
    mine, theirs = (40, 35, 25), (75, 15, 10)
    game = propose(talks(), mine, theirs, mine)
    assert [len(game.turn(seat).moves) for seat in range(3)] == [2, 2, 2]
    assert vector(game, 1)[:6] == pytest.approx([0.3, 0.2, 0.5, 0.15, 0.1, 0.75])
    assert vote(game, mine, mine, mine).returns == [700 - 400, 500 - 350, 400 - 250]
    assert game.metric("cooperation") == [1, 1, 1]
    assert game.metric("coordination") == [1, 0, 1]
    assert game.metric("overpayment") == [-10, 5, 5]


def test_a_majority_is_not_enough_and_failure_saves_nothing():
    game, mine, theirs = talks(rounds=2), (40, 35, 25), (75, 15, 10)
    for _ in range(2):
        vote(propose(game, mine, theirs, mine), mine, theirs, mine)
    assert game.returns == [0, 0, 0]
    assert (game.metric("agreement_rate"), game.metric("rounds")) == (0, 2)
    assert game.metric("coordination") == [None] * 3


def test_fair_airlines_agree_at_once_and_stubborn_ones_never():
    fair, stubborn = (record_of("cost_sharing", house) for house in ("fair", "stubborn"))
    assert (fair.returns == 200).all()
    assert (fair.metrics["rounds"] == 1).all()
    assert not stubborn.metrics["agreement_rate"].any()
