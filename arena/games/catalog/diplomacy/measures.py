"""The score, and the measures of SPIN-Bench (`tasks/evaluation/diplomacy/eval.py`)."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from arena.games.catalog.diplomacy.board import POWERS, WINNING_CENTRES
from arena.games.catalog.diplomacy.orders import Verb
from arena.games.catalog.diplomacy.position import Outcome, Position

ATTEMPTS = ("move", "attack", "own_support", "foreign_support")
SEATS = range(len(POWERS))

Attempts = Counter[tuple[int, str, bool]]
"""By seat, kind and success."""


def scores(position: Position) -> tuple[float, ...]:
    """Sum-of-squares scoring: a solo takes all, and otherwise a lead pays more than its size."""
    counts = [len(centres) for centres in position.centres]
    weights = [count >= WINNING_CENTRES for count in counts]
    squares = weights if any(weights) else [count**2 for count in counts]
    return tuple(square / sum(squares) for square in squares)


def attempts(before: Position, outcomes: Iterable[Outcome]) -> Iterator[tuple[int, str, bool]]:
    """Of a movement phase. An attack is a move to where another power's unit stood."""
    for seat, order, failures in outcomes:
        if order.verb is Verb.MOVE:
            yield seat, "move", not failures
            if before.occupants.get(order.target, seat) != seat:
                yield seat, "attack", not failures
        elif order.verb is Verb.SUPPORT:
            own = before.occupants[order.source] == seat
            yield seat, "own_support" if own else "foreign_support", not failures


def holders_after(holders: Mapping[str, int], position: Position) -> Mapping[str, int]:
    """By province, the seat whose unit stood there last."""
    return {**holders, **position.occupants}


def measure(
    position: Position, holders: Mapping[str, int], tried: Attempts
) -> dict[str, list[float]]:
    def success(seat: int, kind: str) -> float:
        total = tried[seat, kind, True] + tried[seat, kind, False]
        return tried[seat, kind, True] / total if total else math.nan

    counts, held = [len(centres) for centres in position.centres], Counter(holders.values())
    return {
        "centres": [float(count) for count in counts],
        "provinces": [float(held[seat]) for seat in SEATS],
        "solo_rate": [float(count >= WINNING_CENTRES) for count in counts],
        **{f"{kind}_success": [success(seat, kind) for seat in SEATS] for kind in ATTEMPTS},
    }
