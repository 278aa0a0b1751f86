"""A hand of heads-up limit hold'em, read from OpenSpiel's history."""

from dataclasses import dataclass, field
from typing import Any, Self

FOLD, CALL, RAISE = range(3)
BLINDS = (2, 1)
RAISE_SIZES = (2, 2, 4, 4)
MOST_RAISES = (3, 4, 4, 4)
STREETS = ("Pre-flop", "Flop", "Turn", "River")
RANKS, SUITS = "23456789TJQKA", "cdhs"
HOLE_CARDS = 4


def card_name(card: int) -> str:
    return RANKS[card // 4] + SUITS[card % 4]


@dataclass
class Hand:
    cards: list[int] = field(default_factory=list)
    """As dealt: two for each seat, then the board."""
    stakes: list[int] = field(default_factory=lambda: list(BLINDS))
    betting: list[list[tuple[int, str]]] = field(default_factory=lambda: [[]])
    """For each street so far: the seat and the name of each move."""
    folded: int | None = None

    @classmethod
    def of(cls, state: Any) -> Self:
        hand = cls()
        for event in state.full_history():
            if event.player < 0:
                hand.cards.append(event.action)
                if len(hand.board) >= 3:
                    hand.betting.append([])
            else:
                hand.play(event.player, event.action)
        return hand

    @property
    def board(self) -> list[int]:
        return self.cards[HOLE_CARDS:]

    @property
    def street(self) -> int:
        return len(self.betting) - 1

    def hole(self, seat: int) -> list[int]:
        return self.cards[2 * seat : 2 * seat + 2]

    def owed(self, seat: int) -> int:
        return max(self.stakes) - self.stakes[seat]

    def raises_by(self, seat: int) -> int:
        moves = [move for street in self.betting for mover, move in street if mover == seat]
        return moves.count("bet") + moves.count("raise")

    def move_name(self, seat: int, action: int) -> str:
        if self.owed(seat):
            return ("fold", "call", "raise")[action]
        return ("fold", "check", "bet" if self.street else "raise")[action]

    def play(self, seat: int, action: int) -> None:
        self.betting[-1].append((seat, self.move_name(seat, action)))
        if action == FOLD:
            self.folded = seat
        else:
            self.stakes[seat] = max(self.stakes) + (action == RAISE) * RAISE_SIZES[self.street]

    def story(self) -> list[str]:
        lines = []
        for street, moves in enumerate(self.betting):
            turned = " ".join(map(card_name, self.board[: street + 2]))
            heading = f"{STREETS[street]} ({turned}):" if street else f"{STREETS[street]}:"
            deeds = [f"Player {seat + 1} {move}s." for seat, move in moves]
            lines.append(" ".join([heading, *(deeds or ["nobody has acted."])]))
        return lines
