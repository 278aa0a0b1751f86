import numpy as np
import pytest

from arena.local import distinct


@pytest.mark.parametrize("held", [1, 700, 10**6])
@pytest.mark.parametrize("parts", [0, 1, 9])
def test_the_count_is_exact_in_memory_and_on_disk(monkeypatch, held, parts):
    monkeypatch.setattr(distinct, "MOST_HELD", held)
    generator = np.random.default_rng(0)
    pool = generator.integers(2**64, size=2000, dtype=np.uint64)
    shards = [generator.choice(pool, generator.integers(500)) for _ in range(parts)]
    expected = len({key for shard in shards for key in shard.tolist()})
    assert distinct.count_distinct(iter(shards)) == expected
