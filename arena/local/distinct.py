"""Counts the different episodes of a match exactly, on disk where they are too many to hold."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from arena.games.arrays import Keys

MOST_HELD = 2**18
BUCKETS = 64


def count_distinct(fingerprints: Iterable[Keys]) -> int:
    batches = _batches(fingerprints)
    first, second = next(batches), next(batches, None)
    if second is None:
        return _count(first)
    # Equal fingerprints fall in the same bucket, so the buckets can be counted one at a time.
    with tempfile.TemporaryDirectory(prefix="arena-distinct-") as folder:
        buckets = [Path(folder, str(number)) for number in range(BUCKETS)]
        for batch in chain([first, second], batches):
            places = batch % np.uint64(BUCKETS)
            for number, bucket in enumerate(buckets):
                with bucket.open("ab") as file:
                    file.write(batch[places == number].tobytes())
        return sum(_count(np.fromfile(bucket, np.uint64)) for bucket in buckets)


def _batches(fingerprints: Iterable[Keys]) -> Iterator[Keys]:
    """Of about `MOST_HELD` fingerprints each. There is always a first, even if empty."""
    held, size = [np.empty(0, np.uint64)], 0
    for part in fingerprints:
        if size >= MOST_HELD:
            yield np.concatenate(held)
            held, size = [], 0
        held.append(part)
        size += len(part)
    yield np.concatenate(held)


def _count(keys: Keys) -> int:
    # Asked for counts, NumPy sorts. Plain `np.unique` hashes, which takes far longer.
    return len(np.unique_counts(keys).values)
