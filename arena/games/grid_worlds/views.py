"""What a player sees: a window that turns with it, and a few facts about itself."""

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints
from arena.games.compiling import without_allocation
from arena.games.grid_worlds import state as at

OWN_FEATURES = 11
"""How many numbers follow the window in the vector view."""
LONGEST_EPISODE = 5000


def number_planes(flags: tuple[int, ...]) -> Ints:
    """Indexed by a flag: its plane. These flags come first, then the four facings."""
    masks = [*flags, *(1 << at.PLAYER_BIT + facing for facing in range(4))]
    planes = np.zeros(1 << at.FLAG_BITS, dtype=np.uint64)
    planes[masks] = np.arange(len(masks))
    return planes


@without_allocation
def _turned(value: int, facing: int) -> int:
    """A cell's value, with any player's facing made relative to the viewer's."""
    body = value & at.PLAYER
    return (value ^ body) | ((body >> facing | body << (4 - facing)) & at.PLAYER)


@without_allocation
def _other_cleaners(everyone: Ints, seat: int) -> int:
    cleaners = 0
    for other in range(len(everyone)):
        cleaners += other != seat and everyone[other, at.CLEANING] > 0
    return cleaners


@njit(cache=True, nogil=True)
def sights(
    maps: Ints, players: Ints, worlds: Ints, episodes: Ints, seats: Ints, windows: Ints
) -> Ints:
    """In integers, for house agents and the text view. A player who is away sees nothing."""
    seen = np.zeros((len(episodes), at.SIGHT_SIZE), dtype=np.int16)
    for row in range(len(episodes)):
        episode, sight = episodes[row], seen[row]
        cells, player = maps[episode], players[episode, seats[row]]
        cell, facing = player[at.CELL], player[at.FACING]
        for index in range(0 if player[at.AWAY] else at.WINDOW):
            sight[index] = _turned(cells[np.uint64(cell + windows[facing, index])], facing)
        sight[at.SELF] &= ~(at.PLAYER | at.MARKED)
        for column in range(at.CLEANING):
            sight[at.OWN + column] = player[column]
        sight[at.CLOCK] = worlds[episode, at.STEP]
        sight[at.CLEANERS] = _other_cleaners(players[episode], seats[row])
    return seen


@njit(cache=True, nogil=True)
def tensors(
    seen: Ints, planes: Ints, with_facts: bool, stride: int, rows: int, seats: int
) -> Floats:
    """The window's planes, flattened; then, if asked for, the rest of the sight."""
    depth = np.int64(planes.max()) + 1
    start = at.WINDOW * depth
    views = np.zeros((len(seen), start + OWN_FEATURES * with_facts), dtype=np.float32)
    for row in range(len(seen)):
        sight, view = seen[row], views[row]
        for index in range(at.WINDOW):
            flags = np.int64(sight[index])
            while flags:
                lowest = flags & -flags
                view[np.uint64(index * depth) + planes[np.uint64(lowest)]] = 1
                flags ^= lowest
        if with_facts:
            cell = sight[at.OWN + at.CELL]
            view[start] = (cell // stride - at.BORDER) / (rows - 1)
            view[start + 1] = (cell % stride - at.BORDER) / (stride - 2 * at.BORDER - 1)
            for facing in range(4):
                view[start + 2 + facing] = sight[at.OWN + at.FACING] == facing
            for offset, column in enumerate((at.AWAY, at.ZAP_WAIT, at.CLEAN_WAIT)):
                view[start + 6 + offset] = sight[at.OWN + column] > 0
            view[start + 9] = sight[at.CLOCK] / LONGEST_EPISODE
            view[start + 10] = sight[at.CLEANERS] / (seats - 1)
    return views
