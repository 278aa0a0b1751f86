"""What is kept of a shard: enough to replay every episode, in a few bytes each.

The stored form is a NumPy `.npz` archive whose `header` member is JSON.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numba import njit

from arena.engine.plan import DEAL_STREAM, MatchPlan
from arena.errors import BadInput
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import Game
from arena.games.decisions import Fault
from arena.games.optional import HasOutcomes

RECORD_FORMAT = 3
ARRAYS = ("lengths", "actions", "returns", "finished", "faults")

Moment = tuple[int, int, int]
"""An episode of the shard, a turn of it (chance takes none) and a seat."""


@dataclass(frozen=True)
class Episode:
    """One playthrough. Its mappings are keyed by turn and seat."""

    deal: Keys
    occupants: list[int]
    opening_length: int
    actions: Array
    returns: list[float]
    finished: bool
    faults: dict[tuple[int, int], Fault]
    speech: dict[tuple[int, int], str]
    notes: dict[tuple[int, int], Json]
    talkers: Sequence[int] = ()
    """The agents that read the text view."""

    @property
    def offending(self) -> Bools:
        """By seat: whether it faulted."""
        return np.isin(np.arange(len(self.occupants)), [seat for _, seat in self.faults])


@dataclass(frozen=True)
class Outage:
    agent: int
    reason: str
    cause: Literal["provider", "budget", "refusals"] = "provider"
    """Whether it cannot be reached, cannot pay, or has had too many prompts refused."""
    others: tuple["Outage", ...] = ()
    """Of the agents that then turned out to be unable to play on as well."""

    @property
    def each(self) -> tuple["Outage", ...]:
        return (self, *self.others)


@dataclass(frozen=True)
class Record:
    plan: MatchPlan
    shard: int
    lengths: Ints
    """By episode: how many of `actions` are its."""
    actions: Array
    """Actions and chance outcomes, episode after episode; simultaneous ones in seat order."""
    returns: Floats
    """Episodes by seats, forfeits included."""
    finished: Bools
    faults: Ints
    """A row per fault: episode, turn, seat and `Fault`."""
    metrics: dict[str, Floats]
    speech: dict[Moment, str]
    notes: dict[Moment, Json]
    moves: int
    seconds: float = 0.0
    outage: Outage | None = None
    """Why it stopped early. Without one, any open episodes wait for a person."""
    dropped: dict[int, int] = field(default_factory=dict)
    """The blocks that were given up, each with the agent whose provider refused a prompt."""
    luck: Floats | None = None
    """Episodes by all seats but the last, in games that measure it. See `luck.py`."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def _blocks_over(self) -> Bools:
        over = np.asarray(self.finished.reshape(-1, self.plan.block_size).all(axis=1))
        return np.asarray(over | np.isin(np.arange(len(over)), list(self.dropped)))

    @property
    def complete(self) -> bool:
        return bool(self._blocks_over.all())

    @cached_property
    def counted(self) -> Bools:
        """By episode: whether its block comes before the first that is open, and was not dropped.

        Short games finish first, so counting every finished block would favour them.
        """
        counted = np.logical_and.accumulate(self._blocks_over)
        counted[list(self.dropped)] = False
        return np.repeat(counted, self.plan.block_size)

    @cached_property
    def offending(self) -> Bools:
        """Episodes by seats: whether it faulted."""
        offending = np.zeros(self.returns.shape, dtype=np.bool_)
        offending[self.faults[:, 0], self.faults[:, 2]] = True
        return offending

    @cached_property
    def _ends(self) -> Ints:
        return np.cumsum(self.lengths, dtype=np.int64)

    @cached_property
    def _deals(self) -> Keys:
        return self.plan.keys(self.shard, DEAL_STREAM)

    def episode(self, index: int) -> Episode:
        end = self._ends[index]
        faults = self.faults[self.faults[:, 0] == index].tolist()
        return Episode(
            deal=self._deals[index : index + 1],
            occupants=self.plan.seating[index % self.plan.block_size],
            opening_length=self.plan.opening_length,
            actions=self.actions[end - self.lengths[index] : end],
            returns=self.returns[index].tolist(),
            finished=bool(self.finished[index]),
            faults={(turn, seat): Fault(kind) for _, turn, seat, kind in faults},
            speech={at[1:]: words for at, words in self.speech.items() if at[0] == index},
            notes={at[1:]: note for at, note in self.notes.items() if at[0] == index},
            talkers=self.plan.talkers,
        )

    def counted_episodes(self) -> Iterator[tuple[int, Episode]]:
        """With their numbers in the match."""
        first = self.plan.episodes_of(self.shard).start
        for index in self.counted.nonzero()[0].tolist():
            yield first + index, self.episode(index)

    def fingerprints(self) -> Keys:
        """A hash of each different episode among those that count."""
        raw = np.ascontiguousarray(self.actions).reshape(-1).view(np.uint8)
        bytes_per_action = len(raw) // max(len(self.actions), 1)
        hashes = _hash_runs(raw, self._ends * bytes_per_action)
        for (episode, turn, seat), words in self.speech.items():
            hashes[episode] ^= np.uint64(zlib.crc32(f"{turn} {seat} {words}".encode()))
        # `np.unique` builds a hash table, which takes several times as long.
        ordered = np.sort(hashes[self.counted])
        return np.delete(ordered, np.flatnonzero(ordered[1:] == ordered[:-1]))

    def to_bytes(self) -> bytes:
        header = {
            "format": RECORD_FORMAT,
            "plan": self.plan.model_dump(),
            "shard": self.shard,
            "moves": self.moves,
            "seconds": self.seconds,
            "outage": self.outage and [self.outage.agent, self.outage.reason],
            "dropped": sorted(self.dropped.items()),
            "speech": [[*moment, words] for moment, words in sorted(self.speech.items())],
            "notes": [[*moment, self.notes[moment]] for moment in sorted(self.notes)],
        }
        members = {name: getattr(self, name) for name in ARRAYS}
        members |= {f"metric.{name}": values for name, values in self.metrics.items()}
        members |= {} if self.luck is None else {"luck": self.luck}
        members["header"] = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
        buffer = io.BytesIO()
        # `np.savez_compressed` has no level, and its default takes longer than the playing.
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in members.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            members = dict(archive)
        header = json.loads(members.pop("header").tobytes())
        if header["format"] > RECORD_FORMAT:
            raise BadInput(
                f"This record has format {header['format']}, and this Arena reads up to "
                f"{RECORD_FORMAT}. Upgrade Arena."
            )
        return cls(
            plan=MatchPlan(**header["plan"]),
            shard=header["shard"],
            moves=header["moves"],
            seconds=header["seconds"],
            outage=header["outage"] and Outage(*header["outage"]),
            dropped=dict(header.get("dropped", [])),
            speech={(e, turn, seat): words for e, turn, seat, words in header["speech"]},
            notes={(e, turn, seat): note for e, turn, seat, note in header["notes"]},
            **{name: members.pop(name) for name in ARRAYS},
            luck=members.pop("luck", None),
            metrics={name.removeprefix("metric."): values for name, values in members.items()},
        )


def ranked_returns(game: Game, played: Record | Episode) -> Floats:
    """Episodes by seats. In a game that plays on after a fault, the offender gets the minimum."""
    returns: Floats = np.atleast_2d(played.returns)
    if game.zero_sum:
        return returns
    return np.where(played.offending, np.minimum(game.min_return, returns), returns)


def outcomes_of(game: Game, returns: Floats) -> Floats:
    """Episodes by seats: 1 for a win, 0 for a draw, -1 for a loss. Above the mean is a win."""
    if isinstance(game, HasOutcomes):
        return game.outcomes(returns)
    return np.asarray(np.sign(returns * game.seats - (returns @ np.ones(game.seats))[:, None]))


@njit(cache=True, nogil=True)
def sort_by_episode(owners: Ints, actions: Array, episodes: int) -> tuple[Ints, Array]:
    """A counting sort: each episode's number of actions, and the actions episode by episode."""
    lengths = np.zeros(episodes, dtype=np.int32)
    for owner in owners:
        lengths[owner] += 1
    places, ordered = np.cumsum(lengths) - lengths, np.empty_like(actions)
    for index, owner in enumerate(owners):
        ordered[places[owner]] = actions[index]
        places[owner] += 1
    return lengths, ordered


@njit(cache=True, nogil=True)
def _hash_runs(data: Array, ends: Ints) -> Keys:
    """64-bit FNV-1a of each run of bytes."""
    hashes = np.empty(len(ends), dtype=np.uint64)
    start = 0
    for run, end in enumerate(ends):
        value = np.uint64(0xCBF29CE484222325)
        for position in range(start, end):
            value = (value ^ np.uint64(data[position])) * np.uint64(0x100000001B3)
        hashes[run], start = value, end
    return hashes
