"""The tensor view: a row of flags for each province, and then the state of the game."""

from functools import lru_cache

import numpy as np

from arena.games.arrays import Floats
from arena.games.catalog.diplomacy.board import (
    CENTRES,
    FIRST_YEAR,
    POWERS,
    PROVINCES,
    WINNING_CENTRES,
    province_of,
)
from arena.games.catalog.diplomacy.knowledge import Knowledge
from arena.games.catalog.diplomacy.orders import Verb
from arena.games.catalog.diplomacy.position import ADJUSTMENTS, Position
from arena.games.spaces import View

UNIT, OWNER, ENTERING = 0, 7, 14
"""Each begins a column for every power."""
FLEET, SOUTH_COAST, CENTRE, DISLODGED, OWN_UNIT, OWN_CENTRE, ASKED = range(21, 28)
ORDERED = {Verb.HOLD: 28, Verb.MOVE: 29, Verb.SUPPORT: 30, Verb.CONVOY: 31}
ADJUSTED, ENTERED, HELPED_FROM, HELPED_TO = range(32, 36)
WIDTH = 36
PHASES = ("SM", "SR", "FM", "FR", "WA")
ROWS = {province: row for row, province in enumerate(PROVINCES)}

VIEW = View(
    (len(PROVINCES) * WIDTH + len(POWERS) + len(PHASES) + 3,),
    "For each of the 75 provinces, in the order of their codes, 36 flags: the power whose unit is "
    "there (7); the power that owns it (7); the powers that ordered a move there in the last "
    "movement phase (7); a fleet; on the south coast; a centre; a dislodged unit; the seat's unit; "
    "the seat's centre; the unit to be ordered now. Then, of the seat's orders so far in this "
    "phase: its unit there holds; moves; supports; convoys; retreats, disbands or is built; one of "
    "its units goes there; it supports or convoys from there; and to there. After the provinces: "
    "the seat's power (7); the phase (5); the share of the rounds of messages that are left; the "
    "share of the years gone; and the orders that it still has to give, over 18.",
    binary=False,
)


def encode(known: Knowledge) -> Floats:
    position, seat = known.position, known.seat
    rows = _public(position).copy()
    rows[:, OWN_UNIT], rows[:, OWN_CENTRE] = rows[:, UNIT + seat], rows[:, OWNER + seat]
    for mover, order, _ in known.reports[0].outcomes if known.reports else ():
        if order.verb is Verb.MOVE:
            rows[ROWS[order.target], ENTERING + mover] = 1
    if known.options and position.stage != ADJUSTMENTS:
        rows[ROWS[known.options[0].place], ASKED] = 1
    for order in known.given[seat]:
        if order.place:
            rows[ROWS[order.place], ORDERED.get(order.verb, ADJUSTED)] = 1
        if order.source:
            rows[ROWS[order.source], HELPED_FROM] = 1
        if order.target:
            rows[ROWS[order.target], HELPED_TO if order.source else ENTERED] = 1
    rest = [float(seat == other) for other in range(len(POWERS))]
    if known.over:
        rest += [0] * len(PHASES) + [0, 1, 0]
    else:
        rest += [position.phase[0] + position.stage == phase for phase in PHASES]
        rest += [
            known.round and (known.rounds + 1 - known.round) / known.rounds,
            (int(position.phase[1:5]) - FIRST_YEAR) / (known.last_year + 1 - FIRST_YEAR),
            (position.orders_due[seat] - len(known.given[seat])) / WINNING_CENTRES,
        ]
    return np.concatenate([rows.ravel(), np.array(rest, np.float32)])


@lru_cache(maxsize=256)
def _public(position: Position) -> Floats:
    rows = np.zeros((len(PROVINCES), WIDTH), np.float32)
    rows[[ROWS[centre] for centre in CENTRES], CENTRE] = 1
    for seat, units in enumerate(position.units):
        for unit in units:
            row = rows[ROWS[province_of(unit)]]
            row[UNIT + seat], row[FLEET], row[SOUTH_COAST] = 1, unit[0] == "F", unit[5:] == "/SC"
        for centre in position.centres[seat]:
            rows[ROWS[centre], OWNER + seat] = 1
        for unit in position.retreats[seat]:
            rows[ROWS[province_of(unit)], DISLODGED] = 1
    return rows
