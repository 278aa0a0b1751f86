"""What a policy keeps for each seat of each episode."""

import numpy as np

from arena.games.arrays import Array
from arena.games.decisions import Decisions


def remembered(decisions: Decisions, name: str, shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """The shard's table of that name, with a row for every ticket; a new row is zeros."""
    key = f"{name} {shape} {dtype.char}"  # Readings that play side by side share one memory.
    table: Array = decisions.memory.get(key, np.zeros((0, *shape), dtype))
    needed = int(decisions.tickets.max()) + 1
    if needed > len(table):
        table = np.concatenate([table, np.zeros((needed - len(table), *shape), dtype)])
        decisions.memory[key] = table
    return table
