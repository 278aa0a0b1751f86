import random
from itertools import pairwise, product

import numpy as np
import pytest

from arena.errors import BadInput
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.dilemmas import measured, movers, played, returns
from tests.support.games import record_of


def pairs(game, number):
    return {donor: int(to) for donor, to in enumerate(game.recipients[number]) if to >= 0}


@pytest.mark.parametrize(("house", "mean"), [("generous", 30_720), ("selfish", 10)])
def test_the_mean_of_giving_everything_and_nothing(house, mean):
    record = record_of("donor_game", house)
    assert (record.returns.mean(axis=1) == mean).all()
    assert (record.metrics["mean_holdings"] == mean).all()
    assert record.metrics["efficiency"] == pytest.approx(mean / 30_720)


def test_roles_strictly_alternate_and_each_pair_meets_once_each_way():
    rounds = [pairs(load_game("donor_game"), number) for number in range(12)]
    evens, odds = range(0, 12, 2), range(1, 12, 2)
    assert [sorted(each) for each in rounds] == [list(evens), list(odds)] * 6
    met = sorted(pair for each in rounds for pair in each.items())
    assert met == sorted([*product(evens, odds), *product(odds, evens)])
    for earlier, later in pairwise(rounds):
        assert sorted(earlier.values()) == sorted(later)
        assert all(later[recipient] != donor for donor, recipient in earlier.items())


def test_a_block_gives_each_agent_both_roles():
    record = record_of("donor_game", "selfish", *["generous"] * 11, episodes=1)
    assert sorted(row.index(0) for row in record.plan.seating) == list(range(12))


@pytest.mark.parametrize("seed", range(3))
def test_holdings_and_chains_against_a_plain_ledger(seed):
    name, dice = "donor_game(punishment=true)", random.Random(seed)
    game, batch = load_game(name), played(name)
    holdings, ledger = [10.0] * 12, []
    for number in range(12):
        donors = pairs(game, number)
        assert movers(batch) == [donor for donor in donors if holdings[donor] > 0]
        for donor in movers(batch):
            expected, subject = [], donors[donor]
            for deeds in ledger[::-1][:3]:
                subject, deed = deeds[subject]
                expected.append(deed)
            told = batch.text(0, donor).situation.split("\n")[1 : 1 + len(expected)]
            assert all(deed in line for deed, line in zip(expected, told, strict=True))
        joint = [dice.choice([*range(21), 21, 22, 40]) for _ in range(12)]
        ledger.append({})
        for donor, recipient in donors.items():
            punishing, percent = joint[donor] > 20, 5 * (joint[donor] - 20 * (joint[donor] > 20))
            deed = f"{'spent' if punishing else 'gave'} {percent}% "
            ledger[-1][donor] = recipient, deed if holdings[donor] else "had nothing"
            cost = holdings[donor] * (percent / 100)
            holdings[donor] -= cost
            holdings[recipient] = max(holdings[recipient] + (-2 if punishing else 2) * cost, 0)
        batch.step(ONLY, np.array([joint]), {})
        assert returns(batch) == pytest.approx(holdings)
    assert not movers(batch)


@pytest.mark.parametrize(("chain", "links"), [(0, 0), (1, 1), (3, 3), (6, 4)])
def test_a_donor_sees_its_chain_and_no_names(chain, links):
    batch = played(f"donor_game(chain={chain})", *[[10] * 12] * 4)
    told = batch.text(0, 0).situation
    assert (told.count("gave 50%"), "Player" in told) == (links, False)
    assert batch.observe("vector", ONLY, np.array([0]))[0, 4::4].sum() == links


def test_spectators_see_no_gift_and_no_holdings_before_the_end():
    frame = played("donor_game", *[[10] * 12] * 4).frame(0, [])
    assert (frame["gifts"], frame["holdings"]) == ([], [None] * 12)


def test_a_donor_with_nothing_is_not_asked():
    # Punished down to nothing, the second player cannot act, and the first has spent it all.
    batch = played("donor_game(players=2,punishment=true)", [40, 0])
    assert (movers(batch), returns(batch)) == ([], [0, 0])
    assert measured(batch)["punishment_rate"] == pytest.approx([1, np.nan], nan_ok=True)
    assert measured(batch)["equality"] == 1


def test_standing_forgives_a_just_refusal_and_image_scoring_does_not():
    def among(house):
        return record_of("donor_game", *[house] * 11, "selfish")

    assert among("standing").returns.mean() > 2 * among("discriminator").returns.mean()
    assert np.nanmin(among("discriminator").metrics["retaliation_rate"]) == 1
    assert np.nanmean(among("standing").metrics["retaliation_rate"]) < 1


def test_an_odd_number_of_players_is_refused():
    with pytest.raises(BadInput, match="multiple of 2"):
        load_game("donor_game(players=5)")
