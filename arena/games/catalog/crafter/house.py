"""Crafter's house agents: lists of rules, of which the first that applies gives the move.

They know only what the seat has seen.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import numpy as np

from arena.games.arrays import Array, Bools, Floats
from arena.games.catalog.crafter.routes import FAR, dens, routes, shifted
from arena.games.catalog.crafter.sight import (
    CELLS,
    HEADING_NAMES,
    HEADINGS,
    ITEMS,
    MAP_SHAPE,
    MIDDLE,
    MOST,
    MOVES,
    UNSEEN,
    Memory,
    grid,
)
from arena.games.decisions import Decisions
from arena.games.house import HouseAgent
from arena.games.worlds import MEMORY_VIEW

WANDER = "wander"
WEIGHTS = {move: [each == move for each in MOVES] for move in MOVES}
FLOORS = ("grass", "path", "sand")
ROCK = ("stone", "coal", "iron", "diamond")
DIGS = {
    "wood pickaxe": ("stone", "coal"),
    "stone pickaxe": ("iron",),
    "iron pickaxe": ("diamond",),
}
RECIPES = {
    "wood pickaxe": ("wood",),
    "wood sword": ("wood",),
    "stone pickaxe": ("wood", "stone"),
    "stone sword": ("wood", "stone"),
    "iron pickaxe": ("wood", "coal", "iron"),
    "iron sword": ("wood", "coal", "iron"),
}
TABLE_WOOD, FURNACE_STONE = 2, 4
DIGGING_COST = 3
DAY, EVENING, NIGHTFALL, DAWN = 300, 115, 150, 280
"""A day's steps, and those of them at which to stock up, to hide and to come out."""
DETOUR = 8
"""How far to go out of its way for what can wait."""

Move = str | None


class Outlook:
    """One decision's map, with the rules. Each gives None where it does not apply."""

    def __init__(self, memory: Memory, *, remembers: bool) -> None:
        self.sight, _, self.place, self.achieved, steps = memory
        self.hour = steps % DAY
        self.has = dict(zip(ITEMS, self.sight.items, strict=True))
        self.map = np.frombuffer(memory.ground, np.uint8).reshape(MAP_SHAPE).copy()
        if not remembers:
            self.map[:] = UNSEEN
        self._around(*MIDDLE)[:] = grid(self.sight.cells)
        self.diggable = ["tree", *(c for tool in DIGS if self.has[tool] for c in DIGS[tool])]

    def _around(self, dx: int, dy: int) -> Array:
        x, y = self.place
        return self.map[x - dx : x + dx + 1, y - dy : y + dy + 1]

    def _where(self, *names: str) -> Bools:
        return np.array([each in names for each in (*CELLS, "unseen")])[self.map]

    def _within_reach(self, name: str) -> bool:
        return CELLS.index(name) in self._around(1, 1)

    @cached_property
    def _routes(self) -> tuple[Array, Array]:
        costs = self._where(*FLOORS) + DIGGING_COST * self._where(*self.diggable)
        return routes(costs, *self.place)

    def _head(self, heading: int) -> str:
        """A move turns the player, and takes it on only if the way is free."""
        blocked = self.sight.heading == heading and self.sight.faced not in FLOORS
        return "do" if blocked else f"go {HEADING_NAMES[heading]}"

    def _go(self, targets: Bools, within: int = FAR - 1) -> Move:
        """Towards the nearest, which it then uses or hits."""
        totals, headings = self._routes
        distances = np.where(targets & (totals > 0), totals, FAR)
        nearest = distances.argmin()
        return self._head(headings.flat[nearest]) if distances.flat[nearest] <= within else None

    def _seek(self, *names: str, within: int = FAR - 1) -> Move:
        return self._go(self._where(*names), within)

    def _build(self, name: str) -> str:
        if self.sight.faced in FLOORS:
            return f"place {name}"
        return "do" if self.sight.faced in self.diggable else WANDER

    def defend(self) -> Move:
        ways = sorted(range(len(HEADINGS)), key=lambda way: way != self.sight.heading)
        foes = (way for way in ways if self.sight.at(*HEADINGS[way]) in ("zombie", "skeleton"))
        return next(map(self._head, foes), None)

    def drink(self) -> Move:
        level = self.has["drink"]
        if level < MOST and self.sight.faced == "water":
            return "do"
        if level <= 3 or (EVENING <= self.hour < NIGHTFALL and level <= 6):
            return self._seek("water")
        wanted = level <= 6 or "collect drink" not in self.achieved
        return self._seek("water", within=DETOUR) if wanted else None

    def eat(self) -> Move:
        hungry = self.has["food"] <= 6 or "eat cow" not in self.achieved
        return self._seek("cow", "ripe plant", within=2 * DETOUR) if hungry else None

    def search_for_supplies(self) -> Move:
        if self.has["food"] > 2 and self.has["drink"] > 2:
            return None
        return self._explore_beside("grass", "sand")

    def hide(self) -> Move:
        """Digs a dead end, turns round in it and walls itself in, to sit out the night."""
        night, tired = NIGHTFALL <= self.hour < DAWN, self.has["energy"] <= 2
        starving = min(self.has["food"], self.has["drink"]) == 0 and self.has["health"] <= 5
        if not (night or tired) or starving:
            return None
        walls = self._where(*ROCK, "table", "furnace", "edge", "tree", "water")
        floors = self._where(*FLOORS, *self.diggable)
        found = [dens(walls, floors, way) for way in range(len(HEADINGS))]
        x, y = self.place
        for way, (dx, dy) in enumerate(HEADINGS):
            # Opposite headings differ in their last bit.
            if found[way][x - dx, y - dy] and self.sight.heading == way ^ 1:
                if self.sight.faced not in FLOORS:
                    return "sleep" if self.has["energy"] < MOST else "wait"
                return "place stone" if self.has["stone"] else None
        if not self.has["stone"]:
            return "sleep" if tired and not night else None
        for depth in (2, 1, 0):
            for way, (dx, dy) in enumerate(HEADINGS):
                mouth = (x - depth * dx, y - depth * dy)
                if found[way][mouth] and floors[mouth]:
                    return self._head(way ^ 1 if depth == 2 else way)
        return self._go(np.logical_or.reduce(found) & floors, 5 * DETOUR)

    def nap(self) -> Move:
        """In the open, and so only by day."""
        return "sleep" if self.has["energy"] <= 2 and not EVENING <= self.hour < DAWN else None

    def garden(self) -> Move:
        if self.sight.faced != "grass" or "place plant" in self.achieved:
            return None
        return "place plant" if self.has["sapling"] else "do"

    def hunt(self) -> Move:
        prey = [each for each in ("zombie", "skeleton") if f"defeat {each}" not in self.achieved]
        fit = self.has["wood sword"] and self.has["health"] >= 6
        return self._seek(*prey, within=DETOUR) if fit and prey else None

    def craft(self) -> Move:
        has = self.has
        for name, stones in (("stone", 2), ("furnace", FURNACE_STONE + 1)):
            new = f"place {name}" not in self.achieved
            if new and has["stone"] >= stones and self.sight.faced in FLOORS:
                return f"place {name}"
        for tool, parts in RECIPES.items():
            if has[tool] or not all(has[part] for part in parts):
                continue
            unfired = "iron" in parts and not self._within_reach("furnace")
            if unfired and has["stone"] < FURNACE_STONE:
                continue
            if self._within_reach("table"):
                return self._build("furnace") if unfired else f"make {tool}"
            if move := self._seek("table", within=DETOUR):
                return move
            if has["wood"] > TABLE_WOOD:
                return self._build("table")
        return None

    def gather(self) -> Move:
        has = self.has
        tools = [parts for tool, parts in RECIPES.items() if not has[tool]]
        needs = {name: sum(name in parts for parts in tools) for name in ("wood", *ROCK)}
        needs["wood"] += 2 * TABLE_WOOD * bool(tools)
        needs["stone"] += FURNACE_STONE + 1 if tools else 1
        needs["diamond"] = 1
        lacking = [name for name, count in needs.items() if has[name] < min(count, MOST)]
        sources = ["tree" if name == "wood" else name for name in lacking]
        if tools and has["wood"] <= TABLE_WOOD:
            return self._seek("tree") or self._explore_beside("grass")
        return self._seek(*(name for name in sources if name in self.diggable))

    def cut_wood(self) -> Move:
        return self._seek("tree") if self.has["wood"] < MOST else None

    def prospect(self) -> Move:
        return self._explore_beside(*ROCK, "path") or self._seek("unseen")

    def _explore_beside(self, *names: str) -> Move:
        known = self._where(*names)
        beside = np.logical_or.reduce([shifted(known, *step) for step in HEADINGS])
        return self._go(beside & self._where("unseen"))

    def wandering(self) -> list[bool]:
        """Any way but into lava."""
        safe = [self.sight.at(*step) != "lava" for step in HEADINGS]
        return [not any(safe), *safe, *[False] * (len(MOVES) - len(safe) - 1)]


Rule = Callable[[Outlook], Move]
FORAGING: tuple[Rule, ...] = (
    *(Outlook.defend, Outlook.drink, Outlook.eat, Outlook.nap),
    *(Outlook.garden, Outlook.craft, Outlook.cut_wood),
)
SURVIVING: tuple[Rule, ...] = (
    *(Outlook.defend, Outlook.hide, Outlook.drink, Outlook.eat, Outlook.nap, Outlook.craft),
    *(Outlook.search_for_supplies, Outlook.garden, Outlook.hunt, Outlook.gather, Outlook.prospect),
)


def _weigh(rules: tuple[Rule, ...], decisions: Decisions, *, remembers: bool) -> Floats:
    def rows() -> Iterator[list[bool]]:
        for memory in decisions.observations:
            if memory.sight.asleep:
                yield WEIGHTS["wait"]
                continue
            outlook = Outlook(memory, remembers=remembers)
            move = next(filter(None, (rule(outlook) for rule in rules)), WANDER)
            yield outlook.wandering() if move == WANDER else WEIGHTS[move]

    return np.array([*rows()], np.float64)


FORAGER = HouseAgent(
    "Eats, drinks, fights back and makes wooden tools from what is in sight; otherwise wanders.",
    lambda game, options: partial(_weigh, FORAGING, remembers=False),
    MEMORY_VIEW,
)
SURVIVOR = HouseAgent(
    "Remembers the land, mines its way up to iron tools, and walls itself in for the night.",
    lambda game, options: partial(_weigh, SURVIVING, remembers=True),
    MEMORY_VIEW,
)
