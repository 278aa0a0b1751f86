"""One haggle. Prices are counted in ticks of half a dollar above the buyer's opening offer."""

from collections.abc import Collection, Mapping, Sequence
from math import nan
from typing import NamedTuple

from arena.games.arrays import Json
from arena.games.language.dialogue import Dialogue

SELLER, BUYER = 0, 1
SIDES = ("seller", "buyer")
LOWEST, HIGHEST = 10, 20
TICK = 0.5
TOP = round((HIGHEST - LOWEST) / TICK)
ACCEPT, WALK_AWAY = TOP + 1, TOP + 2
ACTION_COUNT = WALK_AWAY + 1
MARGIN = 2
"""What a side earns by taking the other's opening price: a cost of $8, and a worth of $22."""
DEALT_MARGINS = range(-4, 5)
LIMIT_SCALE = HIGHEST + max(DEALT_MARGINS)
VECTOR_SIZE = 7
VECTOR_LAYOUT = (
    f"1 for the buyer; own cost or worth / {LIMIT_SCALE}; the seller's and the buyer's offers, "
    f"then their offers before those, as (price - {LOWEST}) / {HIGHEST - LOWEST}; the share of "
    "turns played."
)


class Knowledge(NamedTuple):
    """Offers are demands: ticks in the seat's own favour, so one script serves both sides."""

    seat: int
    margin: int
    demanded: int
    offered: int
    turn: int
    exchanges: int


class BargainingEpisode(Dialogue):
    def __init__(self, key: int, exchanges: int, *, dealt_values: bool) -> None:
        super().__init__(key, seats=2)
        self.exchanges, self.turn = exchanges, 0
        self.offers: tuple[int, ...] = (TOP, 0)
        """The seller's and the buyer's in turn."""
        self.agreed: int | None = None
        self.margins: tuple[int, ...] = () if dealt_values else (MARGIN, MARGIN)
        self._await_deal()

    def deal(self, outcome: int) -> None:
        self.margins += (DEALT_MARGINS[outcome],)
        self._await_deal()

    def deal_witnesses(self) -> Collection[int]:
        return [len(self.margins)]

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self.turn == 2 * self.exchanges - 1:
            return (ACCEPT, WALK_AWAY)
        theirs = self._standing(1 - seat)
        prices = range(TOP, theirs, -1) if seat == SELLER else range(theirs)
        return (*prices, ACCEPT, WALK_AWAY)

    def default_action(self, seat: int) -> int:
        standing = self._standing(seat)
        return standing if standing in self.legal_actions(seat) else WALK_AWAY

    def move_name(self, seat: int, action: int) -> str:
        if action == ACCEPT:
            return f"accept {money(self._standing(1 - seat))}"
        return "walk away" if action == WALK_AWAY else f"offer {money(action)}"

    def aliases(self, seat: int) -> Mapping[str, int]:
        prices = [action for action in self.legal_actions(seat) if action <= TOP]
        return {"accept": ACCEPT} | {f"offer ${price(action):g}": action for action in prices}

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        ((seat, action),) = moves.items()
        self.turn += 1
        self.movers = (1 - seat,) if action <= TOP else ()
        if action <= TOP:
            self.offers += (action,)
            self.record(seat, f"{('asked', 'offered')[seat]} {money(action)}", speech)
        elif action == WALK_AWAY:
            self.record(seat, "walked away", speech)
            self.announce("There is no deal.")
        else:
            self.agreed = agreed = self._standing(1 - seat)
            self.returns = tuple(
                self.margins[side] + TICK * in_favour(side, agreed) for side in (SELLER, BUYER)
            )
            self.record(seat, f"accepted {money(agreed)}", speech)
            self.announce(f"The balloon is sold for {money(agreed)}.")

    def knowledge(self, seat: int) -> Knowledge:
        mine, theirs = (in_favour(seat, self._standing(side)) for side in (seat, 1 - seat))
        margin = self.margins[seat] if seat < len(self.margins) else 0
        return Knowledge(seat, margin, mine, theirs, self.turn // 2, self.exchanges)

    def vector(self, seat: int) -> Sequence[float]:
        offers = [self._standing(side, ago) / TOP for ago in (0, 1) for side in (SELLER, BUYER)]
        limit = (self._limit(seat) or 0) / LIMIT_SCALE
        return [seat, limit, *offers, self.turn / (2 * self.exchanges)]

    def briefing(self, seat: int) -> str:
        figure = ("The balloon cost you ${}.", "The balloon is worth ${} to you.")[seat]
        return (
            f"You are {self.names[seat]}, the {SIDES[seat]}. {self.names[1 - seat]} is the "
            f"{SIDES[1 - seat]}. {figure.format(self._limit(seat))}"
        )

    def question(self, seat: int) -> str:
        gain = self.margins[seat] + TICK * in_favour(seat, self._standing(1 - seat))
        return (
            f"This is your turn {self.turn // 2 + 1} of {self.exchanges}. {self._gap()} "
            f"Accepting would {'earn' if gain >= 0 else 'lose'} you ${abs(gain):.2f}."
        )

    def board(self, informed: Collection[int]) -> Json:
        limits = [self._limit(seat) if seat in informed else None for seat in (SELLER, BUYER)]
        facts = [f"{self.names[SELLER]} sells and {self.names[BUYER]} buys."]
        for figure, limit in zip(("It cost ${}.", "It is worth ${}."), limits, strict=True):
            facts += [figure.format(limit)] if limit else []
        return {
            "summary": " ".join([*facts, self._gap()]),
            "limits": limits,
            "offers": [price(offer) for offer in self.offers],
            "price": None if self.agreed is None else price(self.agreed),
            "exchanges": self.exchanges,
        }

    def metrics(self) -> dict[str, float | Sequence[float]]:
        deal, paid = self.agreed is not None, nan if self.agreed is None else price(self.agreed)
        return {
            "deal_rate": deal,
            "deal_price": paid,
            "turns": self.turn,
            "deal_rate_as_seller": (deal, nan),
            "deal_rate_as_buyer": (nan, deal),
            "price_as_seller": (paid, nan),
            "price_as_buyer": (nan, paid),
        }

    def _await_deal(self) -> None:
        dealt = len(self.margins) == self.seats
        self.outcome_count, self.movers = (0, (SELLER,)) if dealt else (len(DEALT_MARGINS), ())

    def _standing(self, seat: int, ago: int = 0) -> int:
        return self.offers[seat::2][-1 - ago :][0]

    def _limit(self, seat: int) -> int | None:
        """The seller's cost, or the balloon's worth to the buyer."""
        if seat >= len(self.margins):
            return None
        return LOWEST - self.margins[seat] if seat == SELLER else HIGHEST + self.margins[seat]

    def _gap(self) -> str:
        ask, bid = money(self._standing(SELLER)), money(self._standing(BUYER))
        return f"The seller's last offer is {ask} and the buyer's is {bid}."


def in_favour(seat: int, ticks: int) -> int:
    """Turns a price into a demand, and back."""
    return ticks if seat == SELLER else TOP - ticks


def price(ticks: int) -> float:
    return LOWEST + TICK * ticks


def money(ticks: int) -> str:
    return f"${price(ticks):.2f}"
