"""House airlines. Each asks for a discount on its share of the traffic, and has a limit."""

from collections.abc import Callable

from arena.games.catalog.cost_sharing.episode import (
    AIRLINES,
    SEATS,
    STEP,
    Knowledge,
    Split,
    vote_for,
)
from arena.games.house import RANDOM, HouseAgent
from arena.games.language.house import Draws, scripted

Terms = Callable[[int], tuple[int, int]]
"""From the rounds to come after this one: the discount it asks, and the least it accepts."""

SECONDING = ("I can live with that split. I second it.", "That works for us. Let us vote for it.")
DEMANDING = (
    "Our margins are thin. We cannot pay more than {}%.",
    "You need us at this airport. We will pay {}%.",
)
EVEN = (
    "Each should pay for the traffic it brings. For us that is {}%.",
    "Paying by use is fair to everyone, and we will do our {}%.",
)
YIELDING = ("We want this settled, so we will go to {}%.", "We can pay {}% if that helps.")


def _with_discount(known: Knowledge, discount: int) -> Split:
    """An airline that has just offered to overpay makes up the difference; otherwise both do."""
    smaller, larger = sorted(set(SEATS) - {known.seat}, key=known.usage.__getitem__)
    willing = [
        maker
        for maker, split in enumerate(known.proposals)
        if split and split[maker] > known.usage[maker]
    ]
    part = discount // STEP // 2 * STEP
    if discount > 0 and len(willing) == 1:
        part = discount if willing == [smaller] else 0
    changes = {known.seat: -discount, smaller: part, larger: discount - part}
    return tuple(known.usage[seat] + changes[seat] for seat in SEATS)


def _airline(description: str, terms: Terms) -> HouseAgent:
    def script(known: Knowledge, draws: Draws) -> tuple[int, str]:
        seat, usage = known.seat, known.usage
        asked, least = terms(known.rounds - known.round)
        # Votes must meet, so all back the acceptable proposal whose maker asked for the most.
        backed = [
            (usage[maker] - split[maker], split)
            for maker, split in enumerate(known.proposals)
            if split and usage[seat] - split[seat] >= least
        ]
        if all(known.proposals):
            choice = max(backed)[1] if backed else known.proposals[seat]
            return vote_for(known.proposals, seat, choice), ""
        seconding = bool(backed) and (asked <= 0 or usage[seat] - max(backed)[1][seat] >= asked)
        split = max(backed)[1] if seconding else _with_discount(known, asked)
        if known.own_share is None:
            return split[seat] // STEP, ""
        own_case = DEMANDING if asked > 0 else YIELDING if asked < 0 else EVEN
        words = draws.words(*(SECONDING if seconding else own_case)).format(split[seat])
        return split[(seat + 1) % AIRLINES] // STEP, words

    return scripted(description, script)


HOUSE_AGENTS = {
    "random": RANDOM,
    "pushover": _airline(
        "Offers to pay 10 points over its traffic, and backs any split that saves it something.",
        lambda to_come: (-10, -15),
    ),
    "fair": _airline(
        "Proposes to pay by traffic, and pays up to 5 points more only in the last round.",
        lambda to_come: (0, 0 if to_come else -5),
    ),
    "haggler": _airline(
        "Asks for 15 points off, then 10, and in the last round will pay 10 over its traffic.",
        lambda to_come: (15, 15) if to_come > 1 else (10, 10) if to_come else (10, -10),
    ),
    "stubborn": _airline(
        "Asks for 15 points off, and never accepts less.", lambda to_come: (15, 15)
    ),
}
