"""The base of the dilemmas' batches, and the wording in which they tell their rounds."""

from collections.abc import Sequence

import numpy as np

from arena.games.arrays import Ints, objects
from arena.games.contract import ArrayBatch, Speech
from arena.games.speech import quote

SPEECH_LIMIT = 200
HISTORY_CELLS = 2**21
"""How many moves a shard keeps in its histories, so that long games play in smaller shards."""


class RoundsBatch(ArrayBatch):
    def __init__(self, size: int) -> None:
        self.played = np.zeros(size, dtype=np.int64)
        self.messages = objects([()] * size)
        """By episode, a tuple of (round, seat, words). Forks can share what never changes."""

    def hear(self, speech: Speech) -> None:
        for (episode, seat), words in speech.items():
            self.messages[episode] += ((int(self.played[episode]), seat, words),)

    def words(self, episode: int) -> dict[tuple[int, int], str]:
        """By round and seat, in games where a seat speaks once a round."""
        return {(past, seat): words for past, seat, words in self.messages[episode]}


def shard_size(rounds: int, seats: int, most: int) -> int:
    return min(most, HISTORY_CELLS // (rounds * seats))


def starting_with(seats: Ints, count: int) -> Ints:
    """A row per seat: the whole table in order, beginning with that seat."""
    return (seats[:, None] + np.arange(count)) % count


def figure(amount: float) -> str:
    """At most two decimals, and never an exponent."""
    return f"{amount:z,.2f}".rstrip("0").rstrip(".")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def and_said(words: str | None) -> str:
    return f" and said {quote(words)}" if words else ""


def standings(names: Sequence[str], amounts: Sequence[float]) -> str:
    pairs = zip(names, amounts, strict=True)
    return ", ".join(f"{name} has {figure(amount)}" for name, amount in pairs)
