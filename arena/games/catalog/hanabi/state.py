"""Follows an episode of Hanabi from OpenSpiel's history, to show it in words and to partners.

A card is `ranks * colour + rank`, both from 0. What is known of one is a bit for each card that
it could be. A hand is ordered from its oldest card to its newest.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

COLOURS = ("red", "yellow", "green", "white", "blue")
LETTERS = "RYGWB"
LIVES = 3


class Move(NamedTuple):
    kind: Literal["discard", "play", "colour", "rank"]
    value: int
    """A place in the hand, a colour or a rank."""
    offset: int = 0
    """For a hint: how many seats after the mover its receiver sits."""


@dataclass(frozen=True)
class Setup:
    players: int
    colours: int
    ranks: int
    hand_size: int
    hints: int

    @cached_property
    def copies(self) -> tuple[int, ...]:
        """Of each card in the deck."""
        return (3, *[2] * (self.ranks - 2), 1) * self.colours

    @cached_property
    def moves(self) -> tuple[Move, ...]:
        """By action id."""
        places, offsets = range(self.hand_size), range(1, self.players)
        return (
            *(Move("discard", place) for place in places),
            *(Move("play", place) for place in places),
            *(Move("colour", value, to) for to in offsets for value in range(self.colours)),
            *(Move("rank", value, to) for to in offsets for value in range(self.ranks)),
        )

    @cached_property
    def touches(self) -> dict[Move, int]:
        """By hint: the cards that it would point out."""
        return {
            move: sum(
                1 << card
                for card in range(len(self.copies))
                if divmod(card, self.ranks)[move.kind == "rank"] == move.value
            )
            for move in self.moves
            if move.offset
        }

    def card_name(self, card: int) -> str:
        return f"{LETTERS[card // self.ranks]}{card % self.ranks + 1}"


class HeldCard(NamedTuple):
    card: int | None
    """None to those who cannot see it."""
    could_be: int
    hinted: bool = False


class Event(NamedTuple):
    seat: int
    move: Move
    card: int | None = None
    fitted: bool = False
    places: tuple[int, ...] = ()
    """The places that a hint pointed out."""


class Observation(NamedTuple):
    """All that some viewer knows."""

    hands: tuple[tuple[HeldCard, ...], ...]
    piles: tuple[int, ...]
    discards: tuple[int, ...]
    hints: int
    lives: int
    deck: int
    events: tuple[Event, ...]


class HanabiState:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.hands: list[list[HeldCard]] = [[] for _ in range(setup.players)]
        self.piles = [0] * setup.colours
        self.discards: list[int] = []
        self.hints, self.lives, self.deck = setup.hints, LIVES, sum(setup.copies)
        self.events: list[Event] = []
        self._followed = 0

    def follow(self, history: list[int]) -> None:
        """Catch up with the deals and moves that are new."""
        for action in history[self._followed :]:
            if (receiver := self.receiver) is None:
                self._move(len(self.events) % self.setup.players, self.setup.moves[action])
            else:
                self.hands[receiver].append(HeldCard(action, 2 ** len(self.setup.copies) - 1))
                self.deck -= 1
        self._followed = len(history)

    @property
    def receiver(self) -> int | None:
        """Who is about to be dealt a card."""
        short = (seat for seat, hand in enumerate(self.hands) if len(hand) < self.setup.hand_size)
        return next(short, None) if self.deck else None

    def seen_by(self, viewers: Collection[int]) -> Observation:
        """A hand is seen by everyone but its holder."""
        hands = tuple(
            tuple(hand)
            if any(viewer != seat for viewer in viewers)
            else tuple(HeldCard(None, could_be, hinted) for _, could_be, hinted in hand)
            for seat, hand in enumerate(self.hands)
        )
        public = (self.hints, self.lives, self.deck, tuple(self.events))
        return Observation(hands, tuple(self.piles), tuple(self.discards), *public)

    def _move(self, seat: int, move: Move) -> None:
        if move.offset:
            self._hint(seat, move)
            return
        card = self.hands[seat].pop(move.value).card
        assert card is not None
        colour, rank = divmod(card, self.setup.ranks)
        fitted = move.kind == "play" and self.piles[colour] == rank
        if fitted:
            self.piles[colour] += 1
        else:
            self.discards.append(card)
            self.lives -= move.kind == "play"
        if move.kind == "discard" or (fitted and rank == self.setup.ranks - 1):
            self.hints = min(self.hints + 1, self.setup.hints)
        self.events.append(Event(seat, move, card, fitted))

    def _hint(self, seat: int, move: Move) -> None:
        hand = self.hands[(seat + move.offset) % self.setup.players]
        hand[:], places = hinted_hand(hand, self.setup.touches[move])
        self.hints -= 1
        self.events.append(Event(seat, move, places=places))


def hinted_hand(hand: Collection[HeldCard], touched: int) -> tuple[list[HeldCard], tuple[int, ...]]:
    """A visible hand after a hint, and the places pointed out."""
    hits = [held.card is not None and bool(touched >> held.card & 1) for held in hand]
    after = [
        HeldCard(card, could_be & (touched if hit else ~touched), hinted or hit)
        for (card, could_be, hinted), hit in zip(hand, hits, strict=True)
    ]
    return after, tuple(place for place, hit in enumerate(hits) if hit)
