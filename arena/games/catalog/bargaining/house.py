"""House agents that concede with time or in kind."""

from collections.abc import Callable
from math import ceil, floor

from arena.games.catalog.bargaining.episode import (
    ACCEPT,
    SELLER,
    TICK,
    TOP,
    WALK_AWAY,
    Knowledge,
    in_favour,
    money,
)
from arena.games.house import RANDOM, HouseAgent
from arena.games.language.house import Draws, scripted

MIDDLE = TOP // 2
SELLING = (
    "For a balloon like this I could come down to {}.",
    "It will float for a week. {} and it is yours.",
    "Let us say {}.",
)
BUYING = (
    "I have seen them cheaper, but I can go to {}.",
    "It is only a balloon. I will give you {}.",
    "Would you take {}?",
)
HOLDING = ("My price is still {}.", "I am staying at {}.", "{}, as I said. It is your move.")


def _progress(known: Knowledge) -> float:
    """Reaches 1 on the seat's last turn."""
    return (known.turn + 1) / known.exchanges


def _eager(known: Knowledge) -> float:
    return (known.demanded + known.offered) / 2 - 4


def _steady(known: Knowledge) -> float:
    return TOP - (TOP - MIDDLE + 3) * _progress(known)


def _mirror(known: Knowledge) -> float:
    goodwill = 1
    return max(TOP - known.offered - goodwill, MIDDLE - goodwill)


def _hardliner(known: Knowledge) -> float:
    return TOP - 5 * _progress(known)


def _shrewd(known: Knowledge) -> float:
    if _progress(known) == 1:
        return known.offered
    # Conceding draws out a partner who answers in kind, and costs nothing against the clock.
    stalled = known.offered < (TOP - MIDDLE) * _progress(known) and known.offered < MIDDLE - 1
    return max(known.demanded - 2 * stalled, MIDDLE + 1)


def _negotiator(description: str, aim: Callable[[Knowledge], float]) -> HouseAgent:
    def script(known: Knowledge, draws: Draws) -> tuple[int, str]:
        least_profitable = floor(-known.margin / TICK) + 1
        demand = max(min(ceil(aim(known)), known.demanded), least_profitable)
        if known.offered >= demand:
            return ACCEPT, draws.words("We have a deal.", "Agreed.", "That will do. Thank you.")
        if known.seat != SELLER and _progress(known) == 1:
            return WALK_AWAY, draws.words("Not at that price.", "Then I will do without.")
        offer = in_favour(known.seat, demand)
        conceding = SELLING if known.seat == SELLER else BUYING
        phrases = HOLDING if demand == known.demanded else conceding
        return offer, draws.words(*phrases).format(money(offer))

    return scripted(description, script)


HOUSE_AGENTS = {
    "random": RANDOM,
    "eager": _negotiator("Gives up more than half the gap on every turn.", _eager),
    "steady": _negotiator("Concedes evenly, to $1.50 past the middle by its last turn.", _steady),
    "mirror": _negotiator("Concedes as much as the other has, and 50 cents more.", _mirror),
    "hardliner": _negotiator("Concedes $2.50 at most, even if that loses the deal.", _hardliner),
    "shrewd": _negotiator(
        "Concedes only while the other stalls, and takes any profit on its last turn.", _shrewd
    ),
}
