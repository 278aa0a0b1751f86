"""Puts a hand of Kuhn or Leduc poker into words and frames."""

from abc import abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field

from arena.games.arrays import Json
from arena.games.decisions import TextTurn
from arena.games.trees.game import OpenSpielTreeGame

ANTE = 1


@dataclass
class Hand:
    cards: list[str]
    stakes: list[int]
    board: str | None = None
    folded: set[int] = field(default_factory=set)
    events: list[str] = field(default_factory=list)
    betting: list[str] = field(default_factory=list)
    """Every move so far."""
    moves: dict[int, str] = field(default_factory=dict)
    """What the next player may do; empty once the hand is over."""

    def owed(self, seat: int) -> int:
        return max(self.stakes) - self.stakes[seat]

    def play(self, seat: int, move: str, raise_size: int) -> None:
        if move == "fold":
            self.folded.add(seat)
        else:
            self.stakes[seat] = max(self.stakes) + (raise_size if move in ("bet", "raise") else 0)
        self.betting.append(move)
        self.events.append(f"Player {seat + 1} {move}s.")


class Poker(OpenSpielTreeGame):
    for_chips = True
    unit = "chips"
    drawing = "poker"

    @abstractmethod
    def read_hand(self, history: list[int]) -> Hand:
        """The hand after these moves, which include at least the private cards."""

    def describe(self, history: list[int], seat: int) -> TextTurn:
        hand = self.read_hand(history)
        lines = [
            f"You are {self.seat_name(seat)} of {self.seats}. Your card: {hand.cards[seat]}.",
            f"So far: {' '.join(hand.events) or 'the antes are in, and nobody has acted.'}",
            f"The pot holds {sum(hand.stakes)} chips, of which you put in {hand.stakes[seat]}.",
        ]
        if hand.owed(seat):
            lines.append(f"Calling costs {hand.owed(seat)} more.")
        return TextTurn("\n".join(lines), hand.moves)

    def circumstances(self, history: list[int], seat: int) -> str:
        hand = self.read_hand(history)
        phrases = [f"with {_with_article(hand.cards[seat])}"]
        if hand.board:
            phrases.append(f"{_with_article(hand.board)} on the board")
        facing = hand.owed(seat) > 0
        if len(hand.betting) > facing:
            phrases.append(f"after {'-'.join(hand.betting)}")
        if facing:
            phrases.append("facing a raise" if "raise" in hand.betting else "facing a bet")
        return ", ".join(phrases)

    def picture(self, history: list[int], informed: Collection[int]) -> Json:
        hand = self.read_hand(history)
        contenders = set(range(self.seats)) - hand.folded
        showdown = contenders if not hand.moves and len(contenders) > 1 else set()
        cards = [
            card if seat in informed or seat in showdown else None
            for seat, card in enumerate(hand.cards)
        ]
        lines = [
            f"{self.seat_name(seat)}: {card or 'hidden card'}, {hand.stakes[seat]} in the pot"
            for seat, card in enumerate(cards)
        ]
        return {
            "text": "\n".join([*lines, *hand.events]),
            "cards": cards,
            "board": hand.board,
            "stakes": hand.stakes,
            "folded": sorted(hand.folded),
        }


def _with_article(card: str) -> str:
    return f"an {card}" if card == "Ace" else f"a {card}"
