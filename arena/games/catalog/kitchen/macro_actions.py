"""The macro actions that a text agent chooses among, as in the LLM-Coordination benchmark."""

from collections.abc import Iterator
from typing import NamedTuple

from arena.games.arrays import Ints
from arena.games.catalog.kitchen import planner
from arena.games.catalog.kitchen import state as at
from arena.games.catalog.kitchen.layouts import Layout
from arena.games.keys import derive, root_key

REST = len(at.ACTIONS)
MAKE_WAY = REST + 1
FIRST_ERRAND = MAKE_WAY + 1
ERRAND_COUNT = 8 + 2 * at.MOST_POTS
"""As many as `_errands` lists: two for each pot, and eight others."""
MACRO_ACTIONS = range(REST, FIRST_ERRAND + ERRAND_COUNT)
REST_STEPS = 5
PATIENCE_STEPS = 30


class Errand(NamedTuple):
    name: str
    holding: tuple[int, ...]
    tiles: int


def offered(state: Ints, cook: int, layout: Layout) -> dict[int, str]:
    moves = {REST: "wait"}
    if _way_out(state, cook, layout) != at.WAIT:
        moves[MAKE_WAY] = "move away from partner"
    for macro, errand in enumerate(_errands(state.tolist(), layout), FIRST_ERRAND):
        if _targets(errand, state, cook, layout):
            moves[macro] = errand.name
    return moves


def expand(state: Ints, cook: int, layout: Layout, macro: int) -> Iterator[int]:
    """`state` is the episode's own row, which changes between the steps."""
    if macro == REST:
        yield from [at.WAIT] * REST_STEPS
        while len(offered(state, cook, layout)) == 1:
            yield at.WAIT
    elif macro == MAKE_WAY:
        yield from (_way_out(state, cook, layout) for _ in range(2))
    else:
        for _ in range(PATIENCE_STEPS):
            errand = _errands(state.tolist(), layout)[macro - FIRST_ERRAND]
            # Once an errand is done, the cook holds something else.
            if not (targets := _targets(errand, state, cook, layout)):
                return
            noise = int(derive(root_key(int(state[at.STEP])), cook)[0]) >> 32
            yield planner.walk(state, cook, layout.plan, targets, noise)


def _targets(errand: Errand, state: Ints, cook: int, layout: Layout) -> int:
    possible = state[at.HELD + cook] in errand.holding
    return errand.tiles & int(layout.plan[at.REACH + cook]) if possible else 0


def _errands(state: list[int], layout: Layout) -> list[Errand]:
    plan = layout.plan.tolist()
    empty, laden = (at.NOTHING,), (at.ONION, at.DISH, at.SOUP)
    free = state[at.LYING + at.NOTHING]
    errands = [
        Errand("take onion from pile", empty, plan[at.ONION_PILES]),
        Errand("take dish from pile", empty, plan[at.DISH_PILES]),
        *(Errand(f"take {at.ITEMS[it]} from counter", empty, state[at.LYING + it]) for it in laden),
    ]
    for pot in range(at.MOST_POTS):
        tile, full = plan[at.POT + pot], state[at.FILLED + pot] == at.RECIPE_ONIONS
        errands.append(Errand(f"put onion in pot {pot + 1}", (at.ONION,), 0 if full else tile))
        errands.append(Errand(f"collect soup from pot {pot + 1}", (at.DISH,), tile if full else 0))
    return [
        *errands,
        Errand("serve soup", (at.SOUP,), plan[at.HATCHES]),
        Errand("pass item to partner's counter", laden, free & plan[at.HANDOVERS]),
        Errand("put item on nearest counter", laden, free),
    ]


def _way_out(state: Ints, cook: int, layout: Layout) -> int:
    """A step that leads further from the partner, if there is one."""
    cell, from_partner = state[at.CELL + cook], layout.walks[state[at.CELL + 1 - cook]]
    for direction, stride in enumerate(at.STRIDES):
        if layout.tiles[cell + stride] == "." and from_partner[cell + stride] > from_partner[cell]:
            return direction
    return at.WAIT
