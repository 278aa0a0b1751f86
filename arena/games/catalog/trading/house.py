"""House traders. They cannot see the other's values, and take them to be the usual ones."""

from collections.abc import Callable

from arena.games.catalog.trading.episode import (
    ACCEPT,
    CHEAP,
    DEAR,
    FIRST_ASK,
    GOODS,
    LARGEST_LOT,
    PASS,
    STOCK,
    Goods,
    Knowledge,
    Offer,
    give,
    remainder,
    worth,
)
from arena.games.house import RANDOM, HouseAgent
from arena.games.language.house import Draws, scripted

FAIR_ENOUGH = 0.6
"""The least share of the other's gain that `fair` settles for."""

Acceptance = Callable[[Knowledge, Goods], bool]
"""Whether to make this change to its own goods."""


def _gains(known: Knowledge, change: Goods) -> tuple[int, int]:
    """Its own, and its guess at the other's."""
    theirs = (DEAR, CHEAP) if _spare(known) == 0 else (CHEAP, DEAR)
    return worth(known.values, change), -worth(theirs, change)


def _spare(known: Knowledge) -> int:
    return known.values.index(min(known.values))


def _profitable(known: Knowledge, change: Goods) -> bool:
    return _gains(known, change)[0] > 0


def _fair_enough(known: Knowledge, change: Goods) -> bool:
    mine, theirs = _gains(known, change)
    return mine > 0 and mine >= FAIR_ENOUGH * theirs


def _widens_lead(known: Knowledge, change: Goods) -> bool:
    mine, theirs = _gains(known, change)
    return mine > theirs


def _trader(description: str, accepts: Acceptance, *, most_given: int, premium: int) -> HouseAgent:
    """It offers its cheap good, and asks as much of the dear one plus the premium."""

    def script(known: Knowledge, draws: Draws) -> tuple[int, str]:
        spare = _spare(known)
        if known.draft:
            offer = known.draft._replace(asked=known.draft.given + premium)
            pitch = draws.words(
                "You need {spare} more than I do. I will give you {offer}.",
                "How about {offer}? We would both be better off.",
                "I can spare some {spare}: {offer}.",
            )
            return FIRST_ASK + offer.asked - 1, pitch.format(spare=GOODS[spare], offer=offer)
        if known.offer and accepts(known, tuple(-change for change in known.offer.change())):
            return ACCEPT, draws.words("Done.", "That suits me.", "You have a deal.")
        on_offer = min(remainder(known.goods)[1 - spare], LARGEST_LOT)
        largest = min(known.goods[spare], most_given, on_offer - premium)
        lots = [
            given
            for given in range(max(1, 1 - premium, largest - 2), largest + 1)
            if accepts(known, Offer(spare, given, given + premium).change())
        ]
        if lots and known.turns_left > 1:
            return give(spare, draws.move(lots)), ""
        refusal = draws.words("Not on those terms.", "No, thank you.")
        return PASS, refusal if known.offer else ""

    return scripted(description, script)


HOUSE_AGENTS = {
    "random": RANDOM,
    "gullible": _trader(
        "Takes any trade that leaves it better off, and offers more than it asks.",
        _profitable,
        most_given=4,
        premium=-1,
    ),
    "fair": _trader(
        "Offers even swaps, and takes a trade that is nearly even.",
        _fair_enough,
        most_given=3,
        premium=0,
    ),
    "shrewd": _trader(
        "Offers large swaps that lean its way, and takes only what it gains more from.",
        _widens_lead,
        most_given=STOCK,
        premium=1,
    ),
}
