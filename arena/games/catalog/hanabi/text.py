"""Hanabi in words and in frames. Places in a hand are counted from 1, the oldest card."""

from arena.games.arrays import Json
from arena.games.catalog.hanabi.state import (
    COLOURS,
    LETTERS,
    Event,
    HeldCard,
    Move,
    Observation,
    Setup,
)


def move_name(setup: Setup, seat: int, move: Move) -> str:
    if not move.offset:
        return f"{move.kind} {move.value + 1}"
    return f"hint player {_receiver(setup, seat, move) + 1} {_subject(move)}"


def describe(setup: Setup, seen: Observation, *, seat: int | None = None) -> str:
    piles = ", ".join(f"{COLOURS[colour]} {height}" for colour, height in enumerate(seen.piles))
    lines = [
        f"Piles: {piles}.",
        f"Hint tokens: {seen.hints}. Lives: {seen.lives}. Cards in the deck: {seen.deck}.",
        f"Discarded: {' '.join(map(setup.card_name, sorted(seen.discards))) or 'nothing'}.",
    ]
    for holder, hand in enumerate(seen.hands):
        owner = "Your hand" if holder == seat else f"Player {holder + 1}'s hand"
        lines.append(f"{owner}, oldest first, with what the hints allow each card to be:")
        for place, held in enumerate(hand):
            face = "hidden" if held.card is None else setup.card_name(held.card)
            lines.append(
                "  {}. {} (colour {}, rank {})".format(place + 1, face, *_allowed(setup, held))
            )
    if seat is not None:
        lines.append("Moves so far:" if seen.events else "Nobody has moved yet.")
        lines += [f"  {_sentence(setup, event)}" for event in seen.events]
    return "\n".join(lines)


def picture(setup: Setup, seen: Observation) -> Json:
    def face(held: HeldCard) -> Json:
        colours, ranks = _allowed(setup, held)
        card = None if held.card is None else setup.card_name(held.card)
        return {"card": card, "colours": colours, "ranks": ranks, "hinted": held.hinted}

    last = seen.events[-1] if seen.events else None
    return {
        "text": describe(setup, seen),
        "hands": [list(map(face, hand)) for hand in seen.hands],
        "piles": dict(zip(LETTERS, seen.piles, strict=False)),
        "ranks": setup.ranks,
        "discards": list(map(setup.card_name, sorted(seen.discards))),
        "hints": [seen.hints, setup.hints],
        "lives": seen.lives,
        "deck": seen.deck,
        "last": last and _sentence(setup, last),
        "pointed": last and [[_receiver(setup, last.seat, last.move), at] for at in last.places],
    }


def _receiver(setup: Setup, seat: int, move: Move) -> int:
    return (seat + move.offset) % setup.players


def _subject(hint: Move) -> str:
    return COLOURS[hint.value] if hint.kind == "colour" else f"rank {hint.value + 1}"


def _allowed(setup: Setup, held: HeldCard) -> tuple[str, str]:
    names = [
        setup.card_name(card) for card in range(len(setup.copies)) if held.could_be >> card & 1
    ]
    colours, ranks = ("".join(dict.fromkeys(part)) for part in zip(*names, strict=True))
    return colours, ranks


def _sentence(setup: Setup, event: Event) -> str:
    mover, move = f"Player {event.seat + 1}", event.move
    if event.card is None:
        places = ", ".join(str(place + 1) for place in event.places)
        return (
            f"{mover} hinted {_subject(move)} to Player {_receiver(setup, event.seat, move) + 1}: "
            f"card{'s' * (len(event.places) > 1)} {places}."
        )
    card = f"card {move.value + 1}, {setup.card_name(event.card)}"
    if move.kind == "discard":
        return f"{mover} discarded {card}."
    return f"{mover} played {card}{'' if event.fitted else ', which did not fit'}."
