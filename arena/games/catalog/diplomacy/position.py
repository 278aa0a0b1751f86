"""A position, and the calls to the engine, which runs in a child because it is AGPL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from arena.games.arrays import Json
from arena.games.catalog.diplomacy.board import province_of
from arena.games.catalog.diplomacy.orders import WAIVE, Order, distinct_orders
from arena.games.children.process import ask
from arena.games.children.programs import Program, python_program

ENVIRONMENT = "diplomacy"
REQUIREMENT = "diplomacy==1.1.2"
"""Another release may adjudicate differently, and stored matches would not replay."""
SEASONS = {"S": "Spring", "F": "Autumn", "W": "Winter"}
MOVEMENT, RETREATS, ADJUSTMENTS = "M", "R", "A"
STAGES = {MOVEMENT: "movement", RETREATS: "retreats", ADJUSTMENTS: "adjustments"}
WON = "COMPLETED"
"""The engine's phase once a power has 18 centres."""


class Outcome(NamedTuple):
    seat: int
    order: Order
    failures: tuple[str, ...]
    """In the engine's words, such as `bounce`, `cut` or `dislodged`. None means success."""


@dataclass(frozen=True, eq=False)
class Position:
    """All of it is public. Sequences are by seat, and nothing in it is ever changed."""

    phase: str
    """Such as `S1901M`."""
    units: Sequence[Sequence[str]]
    centres: Sequence[Sequence[str]]
    retreats: Sequence[Mapping[str, Sequence[str]]]
    """The dislodged units, with where each may go."""
    options: Sequence[Mapping[str, tuple[Order, ...]]]
    """The legal orders, by province."""

    @classmethod
    def from_engine(cls, given: Json) -> Self:
        options = [{at: distinct_orders(o) for at, o in each.items()} for each in given["options"]]
        return cls(given["phase"], given["units"], given["centres"], given["retreats"], options)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self.for_engine() == other.for_engine()

    def __hash__(self) -> int:
        return hash((self.phase, *self.occupants.items()))

    def for_engine(self) -> Json:
        return {name: getattr(self, name) for name in ("phase", "units", "centres", "retreats")}

    @property
    def stage(self) -> str:
        return self.phase[-1]

    @cached_property
    def occupants(self) -> dict[str, int]:
        """By province, the seat whose unit stands there. Dislodged units do not."""
        return {province_of(unit): seat for seat, own in enumerate(self.units) for unit in own}

    @cached_property
    def owners(self) -> dict[str, int]:
        return {centre: seat for seat, own in enumerate(self.centres) for centre in own}

    @cached_property
    def survivors(self) -> tuple[int, ...]:
        return tuple(seat for seat, own in enumerate(self.centres) if own or self.units[seat])

    @cached_property
    def orders_due(self) -> tuple[int, ...]:
        """How many orders each seat gives in this phase."""
        due = [len(options) for options in self.options]
        if self.stage == ADJUSTMENTS:
            due = [min(places, abs(self.surplus(seat))) for seat, places in enumerate(due)]
        return tuple(due)

    def surplus(self, seat: int) -> int:
        """Of centres over units."""
        return len(self.centres[seat]) - len(self.units[seat])

    def next_options(self, seat: int, given: Sequence[Order]) -> tuple[Order, ...]:
        """For a seat's next order, with the default first. In winter it may choose the province."""
        if len(given) >= self.orders_due[seat]:
            return ()
        done = {order.place for order in given}
        left = [options for place, options in self.options[seat].items() if place not in done]
        if self.stage == MOVEMENT:
            return left[0]
        if self.stage == RETREATS:
            return left[0][-1:] + left[0][:-1]
        return tuple(dict.fromkeys(order for options in left for order in options))


def phase_in_words(phase: str) -> str:
    return f"{SEASONS[phase[0]]} {phase[1:5]}, {STAGES[phase[5]]}"


def engine() -> Program:
    driver = Path(__file__).with_name("driver.py")
    return python_program("Diplomacy's engine", ENVIRONMENT, driver, REQUIREMENT)


def opening(program: Program) -> Position:
    return Position.from_engine(ask(program, "opening"))


def adjudicate(
    program: Program, position: Position, orders: Sequence[Sequence[Order]]
) -> tuple[Position, tuple[Outcome, ...]]:
    written = [[order.text for order in own if order != WAIVE] for own in orders]
    reply = ask(program, "adjudicate", position.for_engine(), written)
    outcomes = tuple(
        Outcome(seat, order, tuple(dict.fromkeys(reply["failures"].get(order.unit, ()))))
        for seat, own in enumerate(orders)
        for order in own
    )
    return Position.from_engine(reply["position"]), outcomes
