"""Rule-based partners for Hanabi. They differ in skill, and in what they take a hint to mean."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from arena.games.arrays import Floats
from arena.games.catalog.hanabi.state import HeldCard, Move, Observation, Setup, hinted_hand
from arena.games.decisions import Decisions
from arena.games.house import RANDOM, HouseAgent, HousePolicy
from arena.games.options import Options

KNOWLEDGE_VIEW = "knowledge"
LAST_TURN_THRESHOLD = 0.01
"""Once the deck is empty a spare life is worth nothing, so any card that may fit is played."""


@dataclass(frozen=True)
class Style:
    signal: Literal["newest", "oldest"] | None = None
    """Its convention: a hint asks for this one, of the cards pointed out, to be played."""
    play_threshold: float = 1.0
    """With a life to spare, it plays a card that is at least this likely to fit."""
    plans_hints: bool = True


def house_agents() -> Mapping[str, HouseAgent]:
    return {
        "random": RANDOM,
        "novice": _partner(
            "Hints at random, and plays a card that is more likely than not to fit.",
            Style(play_threshold=0.5, plans_hints=False),
        ),
        "cautious": _partner(
            "Takes hints literally, and plays only cards that are sure to fit.", Style()
        ),
        "newest": _partner(
            "To it, a hint means: play the newest card pointed out.", Style("newest")
        ),
        "oldest": _partner(
            "To it, a hint means: play the oldest card pointed out.", Style("oldest")
        ),
    }


def _partner(description: str, style: Style) -> HouseAgent:
    def build(game: Any, options: Options) -> HousePolicy:
        ids = {move: action for action, move in enumerate(game.setup.moves)}

        def weigh(decisions: Decisions) -> Floats:
            weights = np.zeros(decisions.legal.shape, dtype=np.float32)
            for row, seat in enumerate(decisions.seats.tolist()):
                turn = _Turn(game.setup, style, decisions.observations[row], seat)
                weights[row, [ids[move] for move in turn.choose()]] = 1
            return weights

        return weigh

    return HouseAgent(description, build, KNOWLEDGE_VIEW, deterministic=style.plans_hints)


class _Turn:
    """One decision. Sets of cards are bit masks, as in `HeldCard.could_be`."""

    def __init__(self, setup: Setup, style: Style, seen: Observation, seat: int) -> None:
        self.setup, self.style, self.seen, self.seat = setup, style, seen, seat
        self.hand = seen.hands[seat]
        self.left = list(setup.copies)
        """Copies of each card that are neither played nor discarded."""
        for card in seen.discards:
            self.left[card] -= 1
        self.playable = self.needed = 0
        for colour, height in enumerate(seen.piles):
            first = colour * setup.ranks
            self.playable |= (height < setup.ranks) << first + height
            for card in range(first, first + height):
                self.left[card] -= 1
            for card in range(first + height, first + setup.ranks):
                if not self.left[card]:
                    break
                self.needed |= 1 << card
        self.unseen = list(self.left)
        for hand in seen.hands:
            for held in hand:
                if held.card is not None:
                    self.unseen[held.card] -= 1

    def choose(self) -> Sequence[Move]:
        """The first rule that has any moves to offer decides."""
        rules: list[Callable[[], Sequence[Move]]] = [
            self._play,
            self._hint_to_play if self.style.plans_hints else self._hint_anything,
            self._hint_to_save,
            self._discard,
            self._hint_harmlessly,
        ]
        return next(filter(None, (rule() for rule in rules)), [Move("play", 0)])

    def _play(self) -> Sequence[Move]:
        chances = [self._chance(held, self.playable) for held in self.hand]
        asked = self._signalled(self.hand, self._last_hint(self.seat))
        if asked is not None and chances[asked]:
            return [Move("play", asked)]
        threshold = self.style.play_threshold if self.seen.deck else LAST_TURN_THRESHOLD
        if max(chances) < (threshold if self.seen.lives > 1 else 1):
            return []
        return [Move("play", chances.index(max(chances)))]

    def _hint_anything(self) -> Sequence[Move]:
        return [move for move, *_ in self._hints()] if self.seen.hints > 1 else []

    def _hint_to_play(self) -> Sequence[Move]:
        """Best a hint that gets a card played, then one that brings that nearer; never a trap."""
        busy = [bool(self._will_play(seat)) for seat in range(self.setup.players)]
        promised = sum({card for seat in range(len(busy)) for card in self._will_play(seat)})
        wanted, offers = self.playable & ~promised, []
        for move, seat, after, places in self._hints():
            before, played = self.seen.hands[seat], self._plays(after, places)
            if busy[seat] or any(not card & wanted for card in played):
                continue
            nearer = any(
                _bit(after[place]) & wanted and after[place].could_be != before[place].could_be
                for place in places
            )
            if played or nearer:
                offers.append((bool(played), -move.offset, _learned(before, after), move))
        return [max(offers)[-1]] if offers else []

    def _hint_to_save(self) -> Sequence[Move]:
        """Mark the last copy of a needed card, if the next player would discard it."""
        follower = (self.seat + 1) % self.setup.players
        hand = self.seen.hands[follower]
        place = next((place for place, held in enumerate(hand) if not held.hinted), None)
        if place is None or not self.style.plans_hints or self._will_play(follower):
            return []
        card = hand[place].card
        if card is None or not self.needed >> card & 1 or self.left[card] > 1:
            return []
        offers = [
            (_learned(hand, after), move)
            for move, seat, after, places in self._hints()
            if seat == follower and place in places and self._is_safe(after, places)
        ]
        return [max(offers)[-1]] if offers else []

    def _discard(self) -> Sequence[Move]:
        """A card known to be of no use, else the oldest that was never pointed out."""
        if self.seen.hints == self.setup.hints:
            return []
        worth = [
            (chance > 0, held.hinted, chance * held.hinted)
            for held, chance in ((held, self._chance(held, self.needed)) for held in self.hand)
        ]
        return [Move("discard", worth.index(min(worth)))]

    def _hint_harmlessly(self) -> Sequence[Move]:
        offers = [
            (self._is_safe(after, places), _learned(self.seen.hands[seat], after), move)
            for move, seat, after, places in self._hints()
        ]
        return [max(offers)[-1]] if offers else []

    def _hints(self) -> Iterator[tuple[Move, int, list[HeldCard], tuple[int, ...]]]:
        """Each legal hint, with its receiver, their hand after it, and the places pointed out."""
        for move, touched in self.setup.touches.items() if self.seen.hints else ():
            seat = (self.seat + move.offset) % self.setup.players
            after, places = hinted_hand(self.seen.hands[seat], touched)
            if places:
                yield move, seat, after, places

    def _chance(self, held: HeldCard, cards: int) -> float:
        """That a card of its own is among these, counting the cards that it can see."""
        options = [(n, cards >> c & 1) for c, n in enumerate(self.unseen) if held.could_be >> c & 1]
        return sum(n * among for n, among in options) / sum(n for n, _ in options)

    def _signalled(self, hand: Sequence[HeldCard], places: Sequence[int]) -> int | None:
        """By its convention, the place that a hint asks to have played.

        On the last life a signal is not trusted: the giver may not share the convention.
        """
        possible = [place for place in places if hand[place].could_be & self.playable]
        if not (self.style.signal and possible) or self.seen.lives == 1:
            return None
        return possible[-1 if self.style.signal == "newest" else 0]

    def _last_hint(self, seat: int) -> tuple[int, ...]:
        """The places of the last hint that a seat has had since its own last move."""
        for event in reversed(self.seen.events):
            if event.seat == seat:
                break
            if (event.seat + event.move.offset) % self.setup.players == seat:
                return event.places
        return ()

    def _plays(self, hand: Sequence[HeldCard], places: Sequence[int]) -> list[int]:
        """The card that a partner like itself would play next from this hand, if any."""
        asked = self._signalled(hand, places)
        if asked is not None:
            return [_bit(hand[asked])]
        return [_bit(held) for held in hand if not held.could_be & ~self.playable][:1]

    def _will_play(self, seat: int) -> list[int]:
        if seat == self.seat:
            return []
        return self._plays(self.seen.hands[seat], self._last_hint(seat))

    def _is_safe(self, hand: Sequence[HeldCard], places: Sequence[int]) -> bool:
        return all(card & self.playable for card in self._plays(hand, places))


def _bit(held: HeldCard) -> int:
    return 0 if held.card is None else 1 << held.card


def _learned(before: Sequence[HeldCard], after: Sequence[HeldCard]) -> int:
    pairs = zip(before, after, strict=True)
    return sum((old.could_be ^ new.could_be).bit_count() for old, new in pairs)
