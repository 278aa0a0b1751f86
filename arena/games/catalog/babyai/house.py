"""BabyAI's house agents. They know only what the seat has seen."""

from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from arena.games.arrays import Floats
from arena.games.catalog.babyai.sight import (
    DROP,
    EMPTY,
    FORWARD,
    HEADINGS,
    LEFT,
    MOVES,
    PICK_UP,
    RIGHT,
    TOGGLE,
    Memory,
    Place,
    Thing,
)
from arena.games.decisions import Decisions
from arena.games.house import HouseAgent
from arena.games.worlds import MEMORY_VIEW

SHORT_SIGHT = 3
Cells = Mapping[Place, Thing]


def _weigh(choose: Callable[[Memory], int | None], decisions: Decisions) -> Floats:
    moves = map(choose, decisions.observations)
    certain, any_move = np.eye(len(MOVES)), np.ones(len(MOVES))
    return np.array([any_move if move is None else certain[move] for move in moves])


def _glance(memory: Memory) -> int | None:
    (x, y), cells = memory.place, memory.sight.placed(memory.place, memory.heading)
    near = {(i, j): it for (i, j), it in cells.items() if abs(i - x) + abs(j - y) <= SHORT_SIGHT}
    return _pursue(memory, near)


def _explore(memory: Memory) -> int | None:
    cells = memory.cells
    door_unseen = memory.mission.task == "open" and all(it.kind != "door" for it in cells.values())
    if not door_unseen and (move := _pursue(memory, cells)) is not None:
        return move
    return _approach(memory, cells, lambda place: place not in cells, FORWARD)


def _pursue(memory: Memory, cells: Cells) -> int | None:
    """None if what the mission needs next is not among these cells."""

    def use(thing: Thing, move: int) -> int | None:
        return _approach(memory, cells, lambda place: thing.describes(cells.get(place)), move)

    def beside_the_second(place: Place) -> bool:
        around = (cells.get((place[0] + dx, place[1] + dy)) for dx, dy in HEADINGS)
        return cells.get(place) == EMPTY and any(map(things[1].describes, around))

    (_, task, things), carried = memory.mission, memory.sight.carried
    if task == "goto":
        return use(things[0], FORWARD)
    needed = things[0]
    if task == "open":
        needed = Thing("key", next(filter(needed.describes, cells.values()), needed).colour)
    if carried is None:
        return use(needed, PICK_UP)
    if not needed.describes(carried):
        return _approach(memory, cells, lambda place: cells.get(place) == EMPTY, DROP)
    if task == "putnext":
        return _approach(memory, cells, beside_the_second, DROP)
    return use(things[-1], TOGGLE if task == "open" else FORWARD)


def _approach(
    memory: Memory, cells: Cells, wanted: Callable[[Place], bool], then: int
) -> int | None:
    """The first move of a shortest way to face a wanted cell; `then` if it faces one already."""
    start = (memory.place, memory.heading)
    first_moves, waiting = {start: then}, deque([start])
    while waiting:
        (x, y), heading = pose = waiting.popleft()
        ahead = (x + HEADINGS[heading][0], y + HEADINGS[heading][1])
        if wanted(ahead):
            return first_moves[pose]
        after = {FORWARD: (ahead, heading)} if cells.get(ahead) == EMPTY else {}
        after |= {LEFT: ((x, y), (heading - 1) % 4), RIGHT: ((x, y), (heading + 1) % 4)}
        for move, reached in after.items():
            if reached not in first_moves:
                first_moves[reached] = move if pose == start else first_moves[pose]
                waiting.append(reached)
    return None


GLANCER = HouseAgent(
    "Makes for what the mission needs while it sees that within three cells; otherwise random.",
    lambda game, options: partial(_weigh, _glance),
    MEMORY_VIEW,
)
EXPLORER = HouseAgent(
    "Remembers what it has seen, looks where it has not, and takes the shortest way.",
    lambda game, options: partial(_weigh, _explore),
    MEMORY_VIEW,
)
