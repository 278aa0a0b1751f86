"""Turns an aim into the next action, from the player's own sight and a knowledge of the map.

House agents choose an aim at every step; a macro action is an aim that is held for a while.
"""

import numpy as np
from numba import njit

from arena.games.arrays import Ints, Keys
from arena.games.grid_worlds import state as at

REST, EAT_SPARINGLY, POACH, EAT_ALL, HUNT, CLEAN_RIVER, PUNISH = range(7)
"""HUNT eats all and zaps anyone in the way. PUNISH eats sparingly and zaps whoever does not."""

SPARE_NEIGHBOURS = 4
"""Above THRIVING, since others may take from the same patch in the same step."""
POACHED_NEIGHBOURS = 2
PATROL_STEPS = 40
WIDE = at.WINDOW_COLUMNS
DOWN, ACROSS = (-1, 0, 1, 0), (0, 1, 0, -1)
NOWHERE = -1


@njit(cache=True, nogil=True)
def steer(
    seen: Ints, aims: Ints, seats: Ints, keys: Keys, steps: Ints, to_groves: Ints, to_banks: Ints
) -> Ints:
    actions = np.zeros(len(seen), dtype=np.int64)
    first_steps, queue = np.empty(at.WINDOW, np.int64), np.empty(at.WINDOW, np.int64)
    for row in range(len(seen)):
        sight, aim, noise = seen[row], aims[row], int(np.int64(keys[row] >> np.uint64(32)))
        if aim == REST or sight[at.OWN + at.AWAY]:
            continue
        quarry = at.PLAYER if aim == HUNT else (at.MARKED if aim == PUNISH else 0)
        if quarry and not sight[at.OWN + at.ZAP_WAIT] and _beam_hits(sight, at.PLAYER, quarry):
            actions[row] = at.ZAP
        elif aim == CLEAN_RIVER and _beam_hits(sight, at.POLLUTION, at.POLLUTION):
            actions[row] = at.CLEAN
        else:
            direction = _search(sight, aim, noise, first_steps, queue)
            if direction != NOWHERE:
                actions[row] = at.FORWARD + direction
            else:
                walks = to_banks if aim == CLEAN_RIVER else to_groves
                stop = (sight[at.CLOCK] // PATROL_STEPS + seats[row]) % len(walks)
                actions[row] = _patrol(sight, aim, noise, walks[stop], steps)
    return actions


@njit(cache=True, forceinline=True)
def _flags(sight: Ints, row: int, column: int) -> int:
    """What cannot be seen counts as wall."""
    inside = 0 <= row < at.WINDOW_ROWS and 0 <= column < WIDE
    return int(sight[row * WIDE + column]) if inside else at.WALL


@njit(cache=True)
def _beam_hits(sight: Ints, stopped_by: int, wanted: int) -> bool:
    for side in range(-1, 2):
        for length in range(1, at.BEAM_LENGTH + 1):
            flags = sight[at.SELF + side - length * WIDE]
            if flags & wanted:
                return True
            if flags & (at.WALL | stopped_by):
                break
    return False


@njit(cache=True)
def _may_enter(sight: Ints, aim: int, row: int, column: int) -> bool:
    flags = _flags(sight, row, column)
    if flags & (at.WALL | at.PLAYER):
        return False
    if not flags & at.APPLE or aim not in (EAT_SPARINGLY, POACH, PUNISH):
        return True
    nearby = 0
    for down, across in at.NEIGHBOURHOOD:
        nearby += _flags(sight, row + down, column + across) & at.APPLE
    return nearby >= (POACHED_NEIGHBOURS if aim == POACH else SPARE_NEIGHBOURS) * at.APPLE


@njit(cache=True)
def _search(sight: Ints, aim: int, noise: int, first_steps: Ints, queue: Ints) -> int:
    """Breadth first within the window: the direction of the nearest thing that is wanted."""
    wanted = at.POLLUTION if aim == CLEAN_RIVER else at.APPLE
    in_view = 0
    for index in range(at.WINDOW):
        in_view |= sight[index]
        first_steps[index] = NOWHERE
    queue[0], first_steps[at.SELF] = at.SELF, 0
    head, tail = 0, 1 if in_view & wanted else 0
    while head < tail:
        origin = queue[head]
        head += 1
        for turn in range(4):
            direction = (turn + noise) & 3
            row, column = origin // WIDE + DOWN[direction], origin % WIDE + ACROSS[direction]
            index = row * WIDE + column
            if _flags(sight, row, column) & at.WALL or first_steps[index] != NOWHERE:
                continue
            first_steps[index] = direction if origin == at.SELF else first_steps[origin]
            if not _may_enter(sight, aim, row, column):
                continue
            # A cleaner wants the pollution in front of it, not underfoot.
            if _flags(sight, row - (aim == CLEAN_RIVER), column) & wanted:
                return int(first_steps[index])
            queue[tail] = index
            tail += 1
    return NOWHERE


@njit(cache=True)
def _patrol(sight: Ints, aim: int, noise: int, walk: Ints, steps: Ints) -> int:
    """Head for a landmark, facing the way there; on arrival, look around."""
    cell, facing = sight[at.OWN + at.CELL], sight[at.OWN + at.FACING]
    if walk[cell] <= 2:
        return at.TURN_RIGHT
    for direction in (0, 1, 3, 2):
        open_way = _may_enter(sight, aim, at.AHEAD + DOWN[direction], at.ASIDE + ACROSS[direction])
        if open_way and walk[cell + steps[(facing + direction) & 3]] < walk[cell]:
            return (at.FORWARD, at.TURN_RIGHT, at.TURN_RIGHT, at.TURN_LEFT)[direction]
    direction = noise & 3
    open_way = _may_enter(sight, aim, at.AHEAD + DOWN[direction], at.ASIDE + ACROSS[direction])
    return at.FORWARD + direction if open_way else at.TURN_LEFT
