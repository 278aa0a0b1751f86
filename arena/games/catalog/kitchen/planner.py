"""The path planner, which walks a cook to its target, and the house cooks."""

import numpy as np
from numba import njit

from arena.games.arrays import Ints, Keys
from arena.games.catalog.kitchen import state as at

ALL_ROUND, ONIONS_ONLY, SERVING_ONLY, PASSING = range(4)
"""The house cooks' conventions."""

NO_ROUTE = -1
STALE_STEPS = 15
"""A partner who has let a soup wait this long is no longer counted on to fetch it."""
FETCH_DISH_AFTER = 12
"""Until a soup has cooked this long, filling the other pot comes first."""
HESITATION = 16
"""A walker pauses once in this many steps, or two could dodge each other for ever."""


@njit(cache=True, nogil=True)
def walk(state: Ints, cook: int, plan: Ints, targets: int, noise: int) -> int:
    """The next action towards using the nearest of the target tiles. `noise` is random bits."""
    cell, partner = state[at.CELL + cook], state[at.CELL + 1 - cook]
    faced = 1 << (cell + at.STRIDES[state[at.FACING + cook]])
    if faced & targets:
        return at.INTERACT
    if state[at.BUMPED + cook] and noise & 1:
        return (noise >> 8) % at.INTERACT
    action = _route(cell, targets, plan[at.FLOOR], 1 << partner)
    if action == NO_ROUTE:
        action = _route(cell, targets, plan[at.FLOOR], 0)
    crowded = abs(cell // at.COLUMNS - partner // at.COLUMNS) <= 2 and (
        abs(cell % at.COLUMNS - partner % at.COLUMNS) <= 2
    )
    if action == NO_ROUTE or (crowded and (noise >> 1) % HESITATION == 0):
        return at.WAIT
    return action


@njit(cache=True, forceinline=True)
def _leading_to(cells: int, direction: int) -> int:
    """The cells from which a step in this direction ends in `cells`."""
    stride = at.STRIDES[direction]
    return cells >> stride if stride > 0 else cells << -stride


@njit(cache=True)
def _route(cell: int, targets: int, floor: int, blocked: int) -> int:
    """Breadth-first search back from the targets. Turning to face a tile takes a step too."""
    free, reached = floor & ~blocked, 0
    while True:
        wider = reached
        for direction in range(len(at.STRIDES)):
            facing = _leading_to(targets, direction) & free
            origins = (facing | _leading_to(facing | reached, direction)) & free
            if origins >> cell & 1:
                return direction
            wider |= origins
        if wider == reached:
            return NO_ROUTE
        reached = wider


@njit(cache=True, nogil=True)
def house_actions(
    states: Ints, seats: Ints, keys: Keys, plan: Ints, convention: int, slip_chance: float
) -> Ints:
    actions = np.empty(len(states), dtype=np.int64)
    for row in range(len(states)):
        state, cook = states[row], seats[row]
        noise = int(np.int64(keys[row] >> np.uint64(32)))
        targets = _errand(state, cook, plan, convention)
        apart = abs(state[at.CELL] - state[at.CELL + 1])
        if (keys[row] & np.uint64(0xFFFF)) < slip_chance * 0x10000:
            actions[row] = noise % at.INTERACT
        elif targets:
            actions[row] = walk(state, cook, plan, targets, noise)
        else:
            actions[row] = noise % at.WAIT if apart in (1, at.COLUMNS) else at.WAIT
    return actions


@njit(cache=True, forceinline=True)
def _count(cells: int) -> int:
    """Not shared with the searchers: Numba's cache misses changes in another file."""
    count = 0
    while cells:
        cells &= cells - 1
        count += 1
    return count


@njit(cache=True)
def _errand(state: Ints, cook: int, plan: Ints, convention: int) -> int:
    """The tiles that a house cook wants to use next; none if it has nothing to do."""
    mine, theirs = plan[at.REACH + cook], plan[at.REACH + 1 - cook]
    held, partner_holds = state[at.HELD + cook], state[at.HELD + 1 - cook]
    free = state[at.LYING + at.NOTHING] & mine
    handovers = free & plan[at.HANDOVERS]
    onions, dishes = state[at.LYING + at.ONION], state[at.LYING + at.DISH]

    next_to_fill = next_to_empty = full_pots = longest = 0
    fullest = -1
    for pot in range(at.MOST_POTS):
        filled, timer = state[at.FILLED + pot], state[at.TIMER + pot]
        if filled == at.RECIPE_ONIONS:
            full_pots += 1
            if timer > longest:
                next_to_empty, longest = plan[at.POT + pot], timer
        elif plan[at.POT + pot] and filled >= fullest:
            next_to_fill = plan[at.POT + pot] | (next_to_fill if filled == fullest else 0)
            fullest = filled
    trusted = longest < at.COOKING_STEPS + STALE_STEPS
    dishes_wanted = full_pots - (partner_holds == at.DISH and trusted)

    if held == at.SOUP:
        return int(plan[at.HATCHES] & mine or handovers)
    if not plan[at.POTS] & mine:
        # Cut off from the pots, every cook supplies what the other needs.
        if held != at.NOTHING:
            return int(handovers)
        if dishes_wanted > _count(dishes & theirs):
            return int(plan[at.DISH_PILES] & mine)
        return int(plan[at.ONION_PILES] & mine) if _count(handovers) > 1 else 0

    # A specialist does the rest too where its partner cannot.
    alone = not plan[at.POTS] & theirs
    fills, serves = convention != SERVING_ONLY or alone, convention != ONIONS_ONLY or alone
    passes = convention == PASSING and not alone
    if held == at.DISH:
        return int(next_to_empty or (free if fills else 0))
    if held == at.ONION:
        if passes and handovers and _count(onions) < 2:
            return int(handovers)
        return int(next_to_fill or (free if serves and dishes_wanted > 0 else 0))
    soups, dish_sources = state[at.LYING + at.SOUP] & mine, (plan[at.DISH_PILES] | dishes) & mine
    if serves and soups:
        return int(soups)
    pressing = dishes_wanted > 0 and (not next_to_fill or longest >= FETCH_DISH_AFTER)
    if serves and dish_sources and (pressing or not fills):
        return int(dish_sources)
    if fills and (next_to_fill or not alone):
        return int((plan[at.ONION_PILES] | (0 if passes else onions)) & mine)
    return 0
