"""The tensor views. Both are mirrored where needed, so that every seat fights from the left."""

import numpy as np
from numba import njit

from arena.games.arrays import Array, Floats, Ints
from arena.games.catalog.duel import moves as m
from arena.games.compiling import without_allocation

MEASURES = 14
FIGHTER_FEATURES = MEASURES + len(m.POSES)
VECTOR_SIZE = 2 * FIGHTER_FEATURES + 3
APEX = m.JUMP_SPEED * (m.JUMP_SPEED + 1) // 2
LONGEST = int(m.DURATIONS.max())
CLOSE_RANGE = 160

UNITS_PER_PIXEL = 10
SCREEN = (48, m.STAGE // UNITS_PER_PIXEL, 3)
GROUND_ROW = 45
# Not Python ints, for each of which Numba would compile the painters again.
SKY, GROUND, CLOCK, OWN, OPPONENT, GUARD, WINDING_UP, STRIKING, RECOVERING, REELING = np.arange(10)
PALETTE = np.array(
    [
        *([0, 0, 0], [70, 70, 70], [160, 160, 160], [40, 130, 255], [255, 120, 30]),
        *([60, 220, 120], [255, 230, 60], [255, 255, 255], [120, 80, 160], [230, 30, 60]),
    ],
    dtype=np.uint8,
)


@without_allocation
def _mirror(own: Ints, other: Ints) -> int:
    """-1 where the stage must be mirrored to put the seat's own fighter on the left."""
    return int(own[m.FACING]) if own[m.X] == other[m.X] else (1 if own[m.X] < other[m.X] else -1)


@without_allocation
def _phase(fighter: Ints) -> int:
    """Of an attack: 0 for start-up, 1 while it is active, 2 for recovery; else -1."""
    pose, busy = fighter[m.POSE], fighter[m.BUSY]
    active_left = busy - m.FRAME_DATA[pose, m.RECOVERY]
    phase = int(active_left <= m.FRAME_DATA[pose, m.ACTIVE]) + int(active_left <= 0)
    return phase if busy and m.DURATIONS[pose] else -1


@without_allocation
def fill_vectors(
    views: Floats, fighters: Ints, steps_left: Ints, episodes: Ints, seats: Ints, steps: int
) -> None:
    """`views` starts as zeros."""
    for row in range(len(episodes)):
        episode, seat, view = episodes[row], seats[row], views[row]
        own, other = fighters[episode, seat], fighters[episode, 1 - seat]
        mirror = _mirror(own, other)
        for place in range(2):
            fighter, start = fighters[episode, seat ^ place], place * FIGHTER_FEATURES
            view[start] = mirror * (fighter[m.X] - m.STAGE // 2) * (2 / m.STAGE)
            view[start + 1] = fighter[m.Y] * (1 / APEX)
            view[start + 2] = mirror * fighter[m.SPEED_X] * (1 / m.PACES[m.JUMP_FORWARD])
            view[start + 3] = fighter[m.SPEED_Y] * (1 / m.JUMP_SPEED)
            view[start + 4] = mirror * fighter[m.FACING]
            view[start + 5] = fighter[m.HEALTH] * (1 / m.FULL_HEALTH)
            view[start + 6] = fighter[m.BUSY] * (1 / LONGEST)
            view[start + 7] = fighter[m.BUSY] < m.FRAMES_PER_STEP and fighter[m.Y] == 0
            phase = _phase(fighter)
            if phase >= 0:
                view[start + 8 + phase] = 1
                view[start + 11] = fighter[m.SPENT]
            if fighter[m.BOLT_HEADING]:
                view[start + 12] = mirror * fighter[m.BOLT_HEADING]
                view[start + 13] = mirror * (fighter[m.BOLT_X] - own[m.X]) * (1 / m.STAGE)
            view[start + MEASURES + fighter[m.POSE]] = 1
        gap = abs(own[m.X] - other[m.X])
        view[VECTOR_SIZE - 3] = gap * (1 / m.STAGE)
        view[VECTOR_SIZE - 2] = min(gap, CLOSE_RANGE) * (1 / CLOSE_RANGE)
        view[VECTOR_SIZE - 1] = steps_left[episode] / steps


@njit(cache=True, nogil=True)
def pixels(fighters: Ints, steps_left: Ints, episodes: Ints, seats: Ints, steps: int) -> Array:
    screens = np.zeros((len(episodes), *SCREEN), dtype=np.uint8)
    middle = SCREEN[1] // 2
    for row in range(len(episodes)):
        episode, seat, screen = episodes[row], seats[row], screens[row]
        own, other = fighters[episode, seat], fighters[episode, 1 - seat]
        mirror = _mirror(own, other)
        _fill(screen, GROUND_ROW, SCREEN[0], 0, SCREEN[1], GROUND)
        _fill(screen, 0, 1, 0, -(-steps_left[episode] * SCREEN[1] // steps), CLOCK)
        _fill(screen, 2, 5, 0, _bar(own, middle - 1), OWN)
        _fill(screen, 2, 5, SCREEN[1] - _bar(other, middle - 1), SCREEN[1], OPPONENT)
        _paint_body(screen, other, mirror, OPPONENT)
        _paint_body(screen, own, mirror, OWN)
        _paint_attacks(screen, other, mirror, OPPONENT)
        _paint_attacks(screen, own, mirror, OWN)
    return screens


@without_allocation
def _bar(fighter: Ints, width: int) -> int:
    return int(-(-fighter[m.HEALTH] * width // m.FULL_HEALTH))


@njit(cache=True)
def _paint_body(screen: Array, fighter: Ints, mirror: int, colour: np.integer) -> None:
    """The head shows whether it can act, and a strip in front shows a block."""
    x, feet, pose, half = fighter[m.X], fighter[m.Y], fighter[m.POSE], m.WIDTH // 2
    head, front = feet + m.HEIGHTS[pose], x + half * fighter[m.FACING]
    _paint(screen, mirror, x - half, x + half, feet, head, colour)
    if fighter[m.BUSY] and _phase(fighter) in (-1, 2):
        state = REELING if pose == m.HURT else RECOVERING
        _paint(screen, mirror, x - half, x + half, head - min(2 * fighter[m.BUSY], 70), head, state)
    if m.GUARD_OF[pose]:
        _paint(
            screen, mirror, front - 10, front + 10, head - 70 if pose == m.BLOCK else 0, head, GUARD
        )


@njit(cache=True)
def _paint_attacks(screen: Array, fighter: Ints, mirror: int, colour: np.integer) -> None:
    """An attack shows as the area that it is about to strike, or is striking."""
    x, feet, attack = fighter[m.X], fighter[m.Y], m.FRAME_DATA[fighter[m.POSE]]
    phase, half = _phase(fighter), m.WIDTH // 2
    if phase in (0, 1):
        near = x + half * fighter[m.FACING]
        far = x + max(attack[m.REACH] - half, m.WIDTH) * fighter[m.FACING]
        bottom, top = feet + attack[m.BOTTOM], feet + attack[m.TOP]
        _paint(screen, mirror, near, far, bottom, top, STRIKING if phase else WINDING_UP)
    if fighter[m.BOLT_HEADING]:
        bolt, at = m.FRAME_DATA[m.PROJECTILE], fighter[m.BOLT_X]
        left, right = at - m.BOLT_RADIUS, at + m.BOLT_RADIUS
        _paint(screen, mirror, left, right, bolt[m.BOTTOM], bolt[m.TOP], colour)


@njit(cache=True)
def _paint(
    screen: Array, mirror: int, one_x: int, other_x: int, bottom: int, top: int, colour: np.integer
) -> None:
    """A box in stage units, rounded outwards to whole pixels."""
    if mirror < 0:
        one_x, other_x = m.STAGE - one_x, m.STAGE - other_x
    left, right = min(one_x, other_x) // UNITS_PER_PIXEL, -(-max(one_x, other_x) // UNITS_PER_PIXEL)
    first, last = GROUND_ROW + -top // UNITS_PER_PIXEL, GROUND_ROW - bottom // UNITS_PER_PIXEL
    _fill(screen, first, last, left, right, colour)


@njit(cache=True)
def _fill(screen: Array, top: int, bottom: int, left: int, right: int, colour: np.integer) -> None:
    for row in range(max(top, 0), min(bottom, SCREEN[0])):
        for column in range(max(left, 0), min(right, SCREEN[1])):
            for channel in range(3):
                screen[row, column, channel] = PALETTE[colour, channel]
