"""What some seats know. Every view and frame is made from this alone, so none can leak."""

from collections.abc import Mapping
from typing import NamedTuple

from arena.games.catalog.diplomacy.orders import Order
from arena.games.catalog.diplomacy.position import Outcome, Position


class Message(NamedTuple):
    phase: str
    round: int
    sender: int
    recipient: int
    words: str


class Report(NamedTuple):
    """An adjudicated phase."""

    phase: str
    outcomes: tuple[Outcome, ...]


class Knowledge(NamedTuple):
    position: Position
    last_year: int
    over: bool
    reports: tuple[Report, ...]
    """The last movement phase, and the phases since."""
    round: int
    """The round of messages that is under way, from 1; 0 while orders are given."""
    rounds: int
    given: Mapping[int, tuple[Order, ...]]
    """For each of these seats, its orders so far in this phase."""
    messages: tuple[Message, ...]
    """Those that they sent or got, in this movement phase and the one before."""

    @property
    def seat(self) -> int:
        """Where it is the knowledge of one."""
        [seat] = self.given
        return seat

    @property
    def options(self) -> tuple[Order, ...]:
        """For that seat's next order."""
        if self.round or self.over:
            return ()
        return self.position.next_options(self.seat, self.given[self.seat])

    @property
    def recipients(self) -> list[int]:
        return [other for other in self.position.survivors if other != self.seat]
