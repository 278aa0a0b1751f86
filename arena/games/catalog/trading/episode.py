"""One episode of trading. Pairs of numbers are wood, then gold."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from math import nan
from typing import NamedTuple

from arena.games.arrays import Json
from arena.games.language.dialogue import Dialogue

GOODS = ("wood", "gold")
STOCK = LARGEST_LOT = 10
CHEAP, DEAR = 5, 15
DEALT_VALUES = tuple(product(range(4, 7), range(12, 19)))
VALUE_SCALE = 20
PASS, ACCEPT, FIRST_GIVE = 0, 1, 2
FIRST_ASK = FIRST_GIVE + 2 * LARGEST_LOT
ACTION_COUNT = FIRST_ASK + LARGEST_LOT
VECTOR_SIZE = 11
VECTOR_LAYOUT = (
    f"Pairs of wood and gold: own values / {VALUE_SCALE}; own goods / {2 * STOCK}; what accepting "
    f"would bring, what it would cost, and what the seat's half-made offer gives, each / "
    f"{LARGEST_LOT}. Last, the share of turns played."
)

Goods = tuple[int, ...]


class Offer(NamedTuple):
    good: int
    """What its maker gives, for `asked` of the other good."""
    given: int
    asked: int = 0

    def change(self) -> Goods:
        """To the goods of its maker."""
        return (-self.given, self.asked) if self.good == 0 else (self.asked, -self.given)

    def __str__(self) -> str:
        return f"{self.given} {GOODS[self.good]} for {self.asked} {GOODS[1 - self.good]}"


class Knowledge(NamedTuple):
    values: Goods
    goods: Goods
    offer: Offer | None
    """The other player's, if the seat may accept it."""
    draft: Offer | None
    turns_left: int


class TradingEpisode(Dialogue):
    def __init__(self, key: int, turns: int, *, dealt_values: bool) -> None:
        super().__init__(key, seats=2)
        self.turns, self.turn = turns, 0
        self.values: tuple[Goods, ...] = () if dealt_values else ((CHEAP, DEAR), (DEAR, CHEAP))
        self.goods: tuple[Goods, ...] = ((STOCK, STOCK),) * 2
        self.offer: Offer | None = None
        self.draft: Offer | None = None
        self.offers_by: tuple[int, ...] = ()
        self.trades_by: tuple[int, ...] = ()
        """Who made each offer, and who made each that was accepted."""
        self._await_deal()

    def deal(self, outcome: int) -> None:
        cheap, dear = DEALT_VALUES[outcome]
        self.values += ((dear, cheap) if self.values else (cheap, dear),)
        self._await_deal()

    def deal_witnesses(self) -> Collection[int]:
        return [len(self.values)]

    def legal_actions(self, seat: int) -> Sequence[int]:
        mine, theirs = self.goods[seat], self.goods[1 - seat]
        if self.draft:
            return range(FIRST_ASK, FIRST_ASK + min(theirs[1 - self.draft.good], LARGEST_LOT))
        options = [PASS, ACCEPT] if self.offer else [PASS]
        for good in (0, 1):
            if theirs[1 - good] and self.turn < self.turns - 1:
                options += range(give(good, 1), give(good, min(mine[good], LARGEST_LOT)) + 1)
        return options

    def move_name(self, seat: int, action: int) -> str:
        if self.draft:
            return f"ask {action - FIRST_ASK + 1} {GOODS[1 - self.draft.good]}"
        if action < FIRST_GIVE:
            return ("pass", "accept")[action]
        good, amount = divmod(action - FIRST_GIVE, LARGEST_LOT)
        return f"give {amount + 1} {GOODS[good]}"

    def aliases(self, seat: int) -> Mapping[str, int]:
        return {"refuse": PASS} if self.offer else {}

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        ((seat, action),) = moves.items()
        answered, self.offer = self.offer, None
        if self.draft:
            self.offer, self.draft = self.draft._replace(asked=action - FIRST_ASK + 1), None
            self.offers_by += (seat,)
            self.record(seat, f"offered {self.offer}", speech)
        elif action >= FIRST_GIVE:
            good, amount = divmod(action - FIRST_GIVE, LARGEST_LOT)
            self.draft = Offer(good, amount + 1)
            if answered or speech.get(seat):
                self.record(seat, "refused" if answered else "began an offer", speech)
            return
        elif answered and action == ACCEPT:
            self._trade(1 - seat, answered)
            self.record(seat, "accepted", speech)
        else:
            self.record(seat, "refused" if answered else "passed", speech)
        self.turn += 1
        self.movers = (1 - seat,)
        if self.turn == self.turns:
            self._finish()

    def gain(self, seat: int) -> int:
        return worth(self.values[seat], self.goods[seat]) - STOCK * sum(self.values[seat])

    def knowledge(self, seat: int) -> Knowledge:
        values = self.values[seat] if seat < len(self.values) else (0, 0)
        offer, draft = (self.offer, self.draft) if seat in self.movers else (None, None)
        return Knowledge(values, self.goods[seat], offer, draft, self.turns - self.turn)

    def vector(self, seat: int) -> Sequence[float]:
        known = self.knowledge(seat)
        offer, draft = (each.change() if each else (0, 0) for each in (known.offer, known.draft))
        lots = [*(-change for change in offer), *offer, *(-change for change in draft)]
        return [
            *(value / VALUE_SCALE for value in known.values),
            *(held / (2 * STOCK) for held in known.goods),
            *(max(lot, 0) / LARGEST_LOT for lot in lots),
            self.turn / self.turns,
        ]

    def briefing(self, seat: int) -> str:
        wood, gold = self.values[seat]
        return (
            f"You are {self.names[seat]}, trading with {self.names[1 - seat]}. To you, one wood is "
            f"worth {wood} and one gold is worth {gold}."
        )

    def question(self, seat: int) -> str:
        state = (
            f"This is turn {self.turn + 1} of {self.turns}. {self._holding(seat)} "
            f"{self._holding(1 - seat)} Your gain so far is {self.gain(seat)}."
        )
        if self.draft:
            good, given, _ = self.draft
            lot = f"{given} {GOODS[good]}"
            return f"{state} You offer {lot}. How much {GOODS[1 - good]} do you ask for it?"
        if self.offer:
            good, given, asked = self.offer
            swap = f"get {given} {GOODS[good]} and give {asked} {GOODS[1 - good]}"
            return f"{state} If you accept, you {swap}."
        return state

    def board(self, informed: Collection[int]) -> Json:
        known = [seat in informed and seat < len(self.values) for seat in (0, 1)]
        facts = [self._holding(0), self._holding(1)]
        for seat, (wood, gold) in enumerate(self.values):
            if known[seat]:
                facts.append(f"{self.names[seat]} values wood at {wood} and gold at {gold}.")
        return {
            "summary": " ".join(facts),
            "goods": [list(goods) for goods in self.goods],
            "values": [list(self.values[seat]) if known[seat] else None for seat in (0, 1)],
            "gains": [self.gain(seat) if known[seat] else None for seat in (0, 1)],
            "turn": self.turn,
            "turns": self.turns,
        }

    def metrics(self) -> dict[str, float | Sequence[float]]:
        offers = [self.offers_by.count(seat) for seat in (0, 1)]
        return {
            "deal_rate": bool(self.trades_by),
            "trades": len(self.trades_by),
            "gain": [self.gain(0), self.gain(1)],
            "offers_accepted": [
                self.trades_by.count(seat) / made if made else nan
                for seat, made in enumerate(offers)
            ],
        }

    def _await_deal(self) -> None:
        dealt = len(self.values) == self.seats
        self.outcome_count, self.movers = (0, (0,)) if dealt else (len(DEALT_VALUES), ())

    def _holding(self, seat: int) -> str:
        wood, gold = self.goods[seat]
        return f"{self.names[seat]} has {wood} wood and {gold} gold."

    def _trade(self, maker: int, offer: Offer) -> None:
        self.trades_by += (maker,)
        made = tuple(map(sum, zip(self.goods[maker], offer.change(), strict=True)))
        self.goods = (made, remainder(made)) if maker == 0 else (remainder(made), made)

    def _finish(self) -> None:
        first, second = self.gain(0), self.gain(1)
        lead = (first > second) - (first < second)
        self.returns, self.movers = (lead, -lead), ()
        verdict = f"{self.names[lead < 0]} wins" if lead else "It is a draw"
        self.announce(f"{self.names[0]} gained {first} and {self.names[1]} {second}. {verdict}.")


def give(good: int, amount: int) -> int:
    return FIRST_GIVE + good * LARGEST_LOT + amount - 1


def remainder(goods: Goods) -> Goods:
    """What the other player holds."""
    return tuple(2 * STOCK - held for held in goods)


def worth(values: Goods, goods: Goods) -> int:
    return values[0] * goods[0] + values[1] * goods[1]
