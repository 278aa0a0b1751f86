"""The duel's house agents: one script, with a style and a degree of alertness."""

from collections.abc import Mapping

import numpy as np
from numba import njit

from arena.games.arrays import Floats, Ints
from arena.games.catalog.duel import moves as m
from arena.games.decisions import Decisions
from arena.games.house import HouseAgent, HousePolicy

STATE_VIEW = "state"
"""The two fighters' rows, the seat's own first."""

RANGES = (m.ATTACKS[m.THROW].reach, m.ATTACKS[m.LIGHT].reach, m.ATTACKS[m.HEAVY].reach, 260)
"""A style has a mixture of actions for within each of these distances, and one for beyond."""
NO_ANSWER = -1

Style = tuple[Mapping[int, float], ...]

WILD: Style = (
    *[{m.LIGHT: 2, m.HEAVY: 2, m.SWEEP: 2, m.THROW: 1, m.WAIT: 5, m.JUMP: 1}] * 2,
    {m.FORWARD: 3, m.HEAVY: 2, m.SWEEP: 2, m.LIGHT: 1, m.WAIT: 3},
    {m.FORWARD: 5, m.JUMP_FORWARD: 1, m.WAIT: 2},
    {m.FORWARD: 5, m.PROJECTILE: 1, m.WAIT: 2},
)
PRESSING: Style = (
    {m.LIGHT: 4, m.THROW: 4, m.SWEEP: 1, m.BLOCK: 1},
    {m.LIGHT: 5, m.SWEEP: 2, m.FORWARD: 2, m.BLOCK: 1},
    {m.FORWARD: 6, m.HEAVY: 2, m.SWEEP: 1, m.BLOCK: 1},
    {m.FORWARD: 12, m.JUMP_FORWARD: 1},
    {m.FORWARD: 12, m.PROJECTILE: 1},
)
PATIENT: Style = (
    {m.LIGHT: 5, m.THROW: 4, m.BLOCK: 1},
    {m.LIGHT: 6, m.FORWARD: 2, m.BLOCK: 1, m.BACK: 1},
    {m.FORWARD: 12, m.BACK: 2, m.BLOCK: 2, m.HEAVY: 1},
    {m.FORWARD: 6, m.WAIT: 1},
    {m.FORWARD: 6, m.PROJECTILE: 1},
)
DISTANT: Style = (
    {m.THROW: 3, m.LIGHT: 2, m.JUMP_BACK: 1},
    {m.LIGHT: 3, m.SWEEP: 2, m.BACK: 1},
    {m.HEAVY: 3, m.SWEEP: 1, m.BACK: 2},
    {m.PROJECTILE: 1, m.BACK: 2},
    {m.PROJECTILE: 4, m.BACK: 1},
)
GUARDED: Style = (
    *[{m.BLOCK_LOW: 4, m.BLOCK: 3, m.LIGHT: 1}] * 2,
    *[{m.BLOCK_LOW: 1, m.BLOCK: 1}] * 2,
    {m.FORWARD: 1, m.BLOCK: 1},
)


@njit(cache=True, nogil=True)
def _weigh(states: Ints, style: Floats, alertness: float) -> Floats:
    weights = np.empty((len(states), len(m.ACTIONS)), dtype=np.float32)
    for row in range(len(states)):
        own, other = states[row, 0], states[row, 1]
        gap, band = abs(own[m.X] - other[m.X]), 0
        for limit in RANGES:
            band += gap > limit
        answer = _answer(own, other, gap)
        heeded = 0.0 if answer == NO_ANSWER else alertness
        for action in range(len(m.ACTIONS)):
            weights[row, action] = (1 - heeded) * style[band, action] + heeded * (action == answer)
    return weights


@njit(cache=True)
def _answer(own: Ints, other: Ints, gap: int) -> int:
    """What the position calls for, if anything."""
    if own[m.Y]:
        return m.LIGHT if own[m.SPEED_Y] < -4 and gap < 130 else m.WAIT
    if other[m.POSE] == m.LIGHT and gap <= m.FRAME_DATA[m.SWEEP, m.REACH]:
        return m.SWEEP
    attack = m.FRAME_DATA[other[m.POSE]]
    threatens = attack[m.REACH] and other[m.BUSY] > attack[m.RECOVERY] and not other[m.SPENT]
    if threatens and gap <= attack[m.REACH] + 30:
        return m.BLOCK_LOW if other[m.POSE] == m.SWEEP else m.BLOCK
    bolt_away = (own[m.X] - other[m.BOLT_X]) * other[m.BOLT_HEADING]
    if other[m.BOLT_HEADING] and -45 < bolt_away < 115:
        return m.CROUCH
    if other[m.Y]:
        closing = (own[m.X] - other[m.X]) * other[m.SPEED_X] > 0
        if other[m.SPEED_Y] > -10 and gap <= m.FRAME_DATA[m.HEAVY, m.REACH] + 45 * closing:
            return m.HEAVY if other[m.SPEED_Y] < 14 else m.WAIT
        return m.BLOCK if gap < 170 else NO_ANSWER
    opening = other[m.BUSY] - own[m.BUSY]
    for punish in (m.HEAVY, m.SWEEP, m.THROW, m.LIGHT):
        data = m.FRAME_DATA[punish]
        ducked = m.HEIGHTS[other[m.POSE]] <= data[m.BOTTOM]
        immune = other[m.POSE] == m.BLOCKED or (punish == m.THROW and other[m.POSE] == m.HURT)
        if opening > data[m.STARTUP] and gap <= data[m.REACH] and not (ducked or immune):
            return punish
    return NO_ANSWER


def _opponent(description: str, style: Style, alertness: float) -> HouseAgent:
    table = np.array([[band.get(a, 0) for a in range(len(m.ACTIONS))] for band in style], float)
    table /= table.sum(axis=1, keepdims=True)

    def build(game: object, options: object) -> HousePolicy:
        def weigh(decisions: Decisions) -> Floats:
            return _weigh(decisions.observations, table, alertness)

        return weigh

    return HouseAgent(description, build, STATE_VIEW)


BY_STRENGTH = {
    "rookie": _opponent("Walks in and swings wildly; never defends.", WILD, 0.0),
    "brawler": _opponent("Presses forward, and reacts one time in five.", PRESSING, 0.2),
    "veteran": _opponent("Presses forward, and reacts three times in five.", PRESSING, 0.6),
    "champion": _opponent("Blocks what it sees coming, and punishes mistakes.", PATIENT, 0.95),
}
"""Weakest first."""
BY_STYLE = {
    "zoner": _opponent("Keeps its distance behind projectiles.", DISTANT, 0.5),
    "turtle": _opponent("Blocks, and waits for something to punish.", GUARDED, 0.5),
}
