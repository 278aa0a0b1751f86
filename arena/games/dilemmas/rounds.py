"""The base of the dilemmas' batches, and the wording in which they tell their rounds."""

from bisect import bisect_left
from collections import defaultdict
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
        heard = defaultdict(list)
        for (episode, seat), words in speech.items():
            heard[episode].append((int(self.played[episode]), seat, words))
        for episode, messages in heard.items():
            self.messages[episode] += tuple(messages)

    def messages_from(self, episode: int, first: int) -> Sequence[tuple[int, int, str]]:
        """Those of this round and later ones."""
        messages: Sequence[tuple[int, int, str]] = self.messages[episode]
        return messages[bisect_left(messages, (first,)) :]

    def words(self, episode: int, first: int = 0) -> dict[tuple[int, int], str]:
        """By round and seat, in games where a seat speaks once a round."""
        return {(past, seat): words for past, seat, words in self.messages_from(episode, first)}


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
