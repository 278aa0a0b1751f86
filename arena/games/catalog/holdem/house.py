"""The house agents of `holdem`."""

from collections.abc import Callable, Mapping

import numpy as np

from arena.games.arrays import Bools, Floats, Ints
from arena.games.catalog.holdem.hand import CALL, FOLD, RAISE, RANKS, Hand
from arena.games.catalog.holdem.strength import equities
from arena.games.decisions import Decisions
from arena.games.house import RANDOM, HouseAgent

SUMMARY_VIEW = "summary"
EQUITY_SAMPLES = 200
CARDS, POT, OWED, THEIR_RAISES = slice(7), 7, 8, 9
RAISING_EQUITY = 0.55
RAISE_DISCOUNT = 0.5
"""Each raise by the opponent adds this to the power to which a hand's equity is taken."""


def summarise(hand: Hand, seat: int) -> list[int]:
    """The seat's cards and the board, padded with -1; the pot, its debt and the other's raises."""
    cards = [*hand.hole(seat), *hand.board, *[-1] * 7][CARDS]
    return [*cards, sum(hand.stakes), hand.owed(seat), hand.raises_by(1 - seat)]


def house_agents() -> Mapping[str, HouseAgent]:
    return {
        "random": RANDOM,
        "caller": _player("Checks or calls, whatever it holds.", _caller),
        "maniac": _player("Bets or raises whenever it may.", _maniac),
        "pairs": _player("Bets a pair, calls with a high card, and folds the rest.", _pairs),
        "equity": _player("Weighs its chance at a showdown against the pot odds.", _equity),
    }


def _player(description: str, wishes: Callable[[Ints], tuple[Bools, Bools]]) -> HouseAgent:
    """`wishes` says where it would raise and where it would fold; if it may not, it calls."""

    def weigh(decisions: Decisions) -> Floats:
        raising, folding = wishes(decisions.observations)
        actions = np.where(folding & decisions.legal[:, FOLD], FOLD, CALL)
        actions[raising & decisions.legal[:, RAISE]] = RAISE
        return np.eye(3, dtype=np.float32)[actions]

    return HouseAgent(description, lambda game, options: weigh, SUMMARY_VIEW, deterministic=True)


def _caller(summaries: Ints) -> tuple[Bools, Bools]:
    never = np.zeros(len(summaries), dtype=np.bool_)
    return never, never


def _maniac(summaries: Ints) -> tuple[Bools, Bools]:
    always = np.ones(len(summaries), dtype=np.bool_)
    return always, ~always


def _pairs(summaries: Ints) -> tuple[Bools, Bools]:
    ranks = summaries[:, CARDS] // 4
    paired = (ranks[:, :2, None] == ranks[:, None]).sum(axis=(1, 2)) > 2
    pre_flop, jack = ranks[:, 2] < 0, RANKS.index("J")
    return paired, ~(paired | pre_flop | (ranks[:, :2].max(axis=1) > jack))


def _equity(summaries: Ints) -> tuple[Bools, Bools]:
    equity = equities(np.ascontiguousarray(summaries[:, CARDS]), EQUITY_SAMPLES)
    equity **= 1 + RAISE_DISCOUNT * np.minimum(summaries[:, THEIR_RAISES], 2)
    odds = summaries[:, OWED] / (summaries[:, POT] + summaries[:, OWED])
    return equity > RAISING_EQUITY, equity < odds
