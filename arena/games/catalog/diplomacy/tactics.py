"""How the scripted powers choose their orders. They see only the public position.

A plan is made anew for each order, around those already given, so that nothing is remembered.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from random import Random

from arena.games.catalog.diplomacy.board import CENTRES, MOVES, REACH, province_of
from arena.games.catalog.diplomacy.orders import Order, Verb
from arena.games.catalog.diplomacy.position import MOVEMENT, Position

FAR = 9
"""The distance to a centre that a unit cannot reach by itself."""
CENTRE_WORTH, NEUTRAL_BONUS, SPRING_SHARE = 10.0, 1.3, 0.6
PULL, DECAY = 3.0, 0.45
"""Each foreign centre adds to a place's worth `PULL` times `DECAY` to the power of its distance."""
NOISE = 0.25
AGAINST_UNIT = (0.08, 0.7, 0.9)
AGAINST_RIVAL = (0.6, 0.9, 0.97)
"""The guessed chance that a move succeeds with no, one and two supports."""


@cache
def distances(unit: str) -> dict[str, int]:
    """In moves, to each province that it can reach."""
    found, frontier = {unit: 0}, [unit]
    for here in frontier:
        for there in (unit[:2] + location for location in MOVES[here]):
            if there not in found:
                found[there] = found[here] + 1
                frontier.append(there)
    return {province_of(each): steps for each, steps in reversed(found.items())}


def greedy(position: Position, seat: int, given: Sequence[Order], draws: Random) -> Order:
    """Each unit makes for the nearest centre that is not yet its power's, and never helps."""
    options = position.next_options(seat, given)
    wanted = [centre for centre in CENTRES if position.owners.get(centre) != seat]
    taken = {order.target or order.place for order in given}

    def distance(unit: str) -> float:
        return min(distances(unit).get(centre, FAR) for centre in wanted) + draws.random()

    if steps := [o for o in options if o.verb in (Verb.MOVE, Verb.RETREAT) and not o.by_sea]:
        ends = [(step, step.arrival) for step in steps if step.target not in taken]
        ends += [(options[0], options[0].unit)] * (position.stage == MOVEMENT or not ends)
        return min(ends, key=lambda end: distance(end[1]))[0]
    if builds := [order for order in options if order.verb is Verb.BUILD]:
        return draws.choice(builds)
    return max(options, key=lambda order: distance(order.unit) if order.unit else 0)


@dataclass(frozen=True)
class Task:
    """Orders that only make sense together: a move, with its convoy and supports."""

    orders: tuple[Order, ...]
    gain: float


class Appraisal:
    """What places are worth to one power, and what its units could do, in one position."""

    def __init__(self, position: Position, seat: int) -> None:
        self.position, self.seat = position, seat
        foreign = (u for other, units in enumerate(position.units) if other != seat for u in units)
        self.threats = Counter(province for unit in foreign for province in REACH[unit])
        self._wanted = {
            centre: 1 if centre in position.owners else NEUTRAL_BONUS
            for centre in CENTRES
            if position.owners.get(centre) != seat
        }
        self._worths: dict[str, float] = {}
        self.helpers: dict[tuple[Verb, str, str], list[Order]] = {}
        for options in position.options[seat].values():
            for order in options:
                if order.source and position.occupants[order.source] == seat:
                    key = (order.verb, order.source, order.target)
                    self.helpers.setdefault(key, []).append(order)

    def worth(self, unit: str) -> float:
        """Of having this unit after the phase."""
        if unit not in self._worths:
            place, steps = province_of(unit), distances(unit)
            pull = sum(
                w * DECAY ** steps.get(c, FAR) for c, w in self._wanted.items() if c != place
            )
            at_risk = min(0.5 * self.threats[place], 0.9) if place in CENTRES else 0
            prize = CENTRE_WORTH * self._wanted.get(place, at_risk)
            season = 1 if self.position.phase[0] == "F" else SPRING_SHARE
            self._worths[unit] = PULL * pull + season * prize
        return self._worths[unit]

    def chance(self, target: str, supports: int) -> float:
        if self.position.occupants.get(target, self.seat) != self.seat:
            return AGAINST_UNIT[supports] * (0.85 if self.threats[target] else 1)
        return AGAINST_RIVAL[supports] if self.threats[target] else 1.0

    def tasks(self, move: Order, free: set[str]) -> Iterator[Task]:
        """The ways to make this move with the help of the units in the `free` provinces."""
        orders = [move]
        if move.by_sea:
            convoys = self.helping(Verb.CONVOY, move, free)
            orders += [c for c in convoys if {move.place, move.target} <= REACH[c.unit]][:1]
            if len(orders) == 1:
                return
        supports = self.helping(Verb.SUPPORT, move, free - {order.place for order in orders})
        gain = self.worth(move.arrival) - self.worth(move.unit)
        for count in range(min(len(supports), len(AGAINST_UNIT) - 1) + 1):
            yield Task((*orders, *supports[:count]), gain * self.chance(move.target, count))

    def helping(self, verb: Verb, move: Order, free: set[str]) -> list[Order]:
        """Those that are least likely to be cut come first."""
        able = (o for o in self.helpers.get((verb, move.place, move.target), ()) if o.place in free)
        return sorted(able, key=lambda order: self.threats[order.place])


appraise = lru_cache(maxsize=1024)(Appraisal)


def tactician(position: Position, seat: int, given: Sequence[Order], draws: Random) -> Order:
    options, appraisal = position.next_options(seat, given), appraise(position, seat)
    if position.stage == MOVEMENT:
        return _plan(appraisal, given, options[0].place, draws)
    taken = {order.target for order in given}
    if steps := [o for o in options if o.verb is Verb.RETREAT and o.target not in taken]:
        return max(steps, key=lambda step: appraisal.worth(step.arrival))
    if builds := [order for order in options if order.verb is Verb.BUILD]:
        return max(builds, key=lambda build: appraisal.worth(build.unit) * _noise(draws))
    return min(options, key=lambda order: appraisal.worth(order.unit) if order.unit else 0)


def _plan(appraisal: Appraisal, given: Sequence[Order], asked: str, draws: Random) -> Order:
    """Takes on the task with the most gain for each unit, again and again; the rest support."""
    options = appraisal.position.options[appraisal.seat]
    plan = _commitments(appraisal, given)
    moves = [o for each in options.values() for o in each if o.verb is Verb.MOVE]
    moves = [move for move in moves if appraisal.worth(move.arrival) > appraisal.worth(move.unit)]
    noise = {move: _noise(draws) for move in moves}
    while asked not in plan:
        free = set(options) - set(plan)
        entering = [order for order in plan.values() if order.verb is Verb.MOVE]
        closed = set(options) - {m.place for m in entering} | {m.target for m in entering}
        tasks = [
            Task(task.orders, task.gain * noise[move])
            for move in moves
            if move.place in free and move.target not in closed
            for task in appraisal.tasks(move, free)
            if not any((move.place, move.target) == (m.target, m.place) for m in entering)
        ]
        tasks += _reinforcements(appraisal, plan, free)
        if not tasks:
            return _spare_order(appraisal, plan, options[asked])
        best = max(tasks, key=lambda task: task.gain / len(task.orders))
        plan |= {order.place: order for order in best.orders}
    return plan[asked]


def _commitments(appraisal: Appraisal, given: Sequence[Order]) -> dict[str, Order]:
    """The given orders, and those without which they would be void."""
    options = appraisal.position.options[appraisal.seat]
    plan = {order.place: order for order in given}
    for help_ in given:
        if help_.source in options and help_.source not in plan:
            moves = [o for o in options[help_.source] if o.verb is Verb.MOVE]
            fitting = [move for move in moves if move.target == help_.target]
            by_sea = [move for move in fitting if move.by_sea and help_.verb is Verb.CONVOY]
            plan[help_.source] = max(
                by_sea or fitting,
                key=lambda move: appraisal.worth(move.arrival),
                default=options[help_.source][0],
            )
    for move in [order for order in plan.values() if order.by_sea]:
        if not any(o.verb is Verb.CONVOY and o.source == move.place for o in plan.values()):
            task = next(appraisal.tasks(move, set(options) - set(plan)), None)
            plan |= {order.place: order for order in task.orders} if task else {}
    return plan


def _reinforcements(appraisal: Appraisal, plan: dict[str, Order], free: set[str]) -> Iterator[Task]:
    """One more support for a move that is already planned."""
    for move in (order for order in plan.values() if order.verb is Verb.MOVE):
        count = sum(o.verb is Verb.SUPPORT and o.source == move.place for o in plan.values())
        if count + 1 < len(AGAINST_UNIT):
            surer = appraisal.chance(move.target, count + 1) - appraisal.chance(move.target, count)
            gain = surer * (appraisal.worth(move.arrival) - appraisal.worth(move.unit))
            for support in appraisal.helping(Verb.SUPPORT, move, free)[: int(gain > 0)]:
                yield Task((support,), gain)


def _spare_order(appraisal: Appraisal, plan: dict[str, Order], options: Sequence[Order]) -> Order:
    """With nowhere better to go, a unit props up the neighbour that is most in danger."""
    props = [
        order
        for order in options
        if order.verb is Verb.SUPPORT
        and order.source == order.target
        and appraisal.position.occupants[order.source] == appraisal.seat
        and (order.source not in plan or plan[order.source].verb is not Verb.MOVE)
        and appraisal.threats[order.source] > 1
    ]
    return max(
        props,
        key=lambda order: (order.source in CENTRES, appraisal.threats[order.source]),
        default=options[0],
    )


def _noise(draws: Random) -> float:
    return draws.uniform(1 - NOISE, 1 + NOISE)
