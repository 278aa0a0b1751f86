"""Orders in the standard notation, and the action id of each."""

from enum import StrEnum
from functools import cache
from typing import NamedTuple

from arena.games.catalog.diplomacy.board import (
    HOMES,
    LOCATIONS,
    MOVES,
    POWERS,
    PROVINCES,
    REACH,
    SHORES,
    province_of,
)


class Verb(StrEnum):
    HOLD = "H"
    MOVE = "-"
    SUPPORT = "S"
    CONVOY = "C"
    RETREAT = "R"
    DISBAND = "D"
    BUILD = "B"
    WAIVE = "WAIVE"


class Order(NamedTuple):
    text: str
    verb: Verb
    unit: str = ""
    place: str = ""
    source: str = ""
    """The province of the unit that it supports or convoys."""
    target: str = ""
    """The province that it moves to, or helps another to enter or to hold."""
    action: int = 0

    @property
    def by_sea(self) -> bool:
        return self.text.endswith("VIA")

    @property
    def arrival(self) -> str:
        """The unit after this move or retreat, if it succeeds."""
        return self.unit[:2] + self.text.split()[3]


def _action_names() -> tuple[str, ...]:
    """An action leaves out the unit whose turn it is, so there are a fifth as many as orders."""
    crossings = [(source, target) for source in SHORES for target in SHORES if source != target]
    steps = {(province_of(unit), target) for unit, reach in REACH.items() for target in reach}
    homes = {home for each in HOMES for home in each}
    return (
        "H",
        "WAIVE",
        "pass",
        *(f"write to {power}" for power in POWERS),
        *(f"- {location}" for location in LOCATIONS),
        *(f"- {shore} VIA" for shore in SHORES),
        *(f"D {province}" for province in PROVINCES),
        *(f"B {unit}" for unit in MOVES if province_of(unit) in homes),
        *(f"S {province}" for province in PROVINCES),
        *(f"S {source} - {target}" for source, target in sorted({*steps, *crossings})),
        *(f"C {source} - {target}" for source, target in crossings),
    )


ACTION_NAMES = _action_names()
ACTIONS = {name: action for action, name in enumerate(ACTION_NAMES)}
PASS, FIRST_RECIPIENT = ACTIONS["pass"], ACTIONS[f"write to {POWERS[0]}"]
WAIVE = Order("WAIVE", Verb.WAIVE, action=ACTIONS["WAIVE"])


@cache
def read_order(text: str) -> Order:
    """Of an order as the engine writes it."""
    if text == WAIVE.text:
        return WAIVE
    kind, location, sign, *rest = text.split()
    verb, unit, source, target = Verb(sign), f"{kind} {location}", "", ""
    if verb in (Verb.MOVE, Verb.RETREAT):
        target, name = rest[0][:3], " ".join(["-", *rest])
    elif verb in (Verb.SUPPORT, Verb.CONVOY):
        source, target = rest[1][:3], rest[-1][:3]
        name = f"{sign} {source}" if source == target else f"{sign} {source} - {target}"
    else:
        name = {Verb.HOLD: "H", Verb.BUILD: f"B {unit}", Verb.DISBAND: f"D {location[:3]}"}[verb]
    return Order(text, verb, unit, location[:3], source, target, ACTIONS[name])


def distinct_orders(texts: list[str]) -> tuple[Order, ...]:
    """By action id. The engine lists a support with and without the coast that it leads to, and
    the sorted `texts` have the one without first, which supports a move to either."""
    by_action = {order.action: order for order in map(read_order, reversed(texts))}
    return tuple(by_action[action] for action in sorted(by_action))


def spellings(options: tuple[Order, ...]) -> dict[str, Order]:
    """Every way to write these orders that leaves no doubt, their own first."""
    loose: dict[str, list[Order]] = {}
    for order in options:
        forms = [order.text.removesuffix(" VIA")]
        if order.verb is Verb.RETREAT:
            forms.append(order.text.replace(" R ", " - "))
        if order.verb is Verb.SUPPORT and order.source != order.target:
            coasts = (location for location in LOCATIONS if location[:4] == f"{order.target}/")
            forms += [order.text[:-3] + coast for coast in coasts if " S F " in order.text]
        forms += [form.replace(order.unit, order.unit[:5], 1) for form in forms]
        for form in dict.fromkeys(forms):
            loose.setdefault(form, []).append(order)
    sure = {form: orders[0] for form, orders in loose.items() if len(orders) == 1}
    return {**sure, **{order.text: order for order in options}}
