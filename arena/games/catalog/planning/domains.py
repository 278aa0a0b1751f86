"""Four classic planning domains as STRIPS schemas. A fact is its words, as in `on a b`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

DomainName = Literal["blocksworld", "gripper", "logistics", "hanoi"]


class Schema(NamedTuple):
    """Each field is a list with commas. The action has a type for each of its parameters."""

    action: str
    needs: str
    adds: str
    deletes: str


class World(NamedTuple):
    objects: Mapping[str, Sequence[str]]
    """By type."""
    facts: Sequence[str]
    """Of one state, from which every other can be reached. Those that never change are here too."""


@dataclass(frozen=True)
class Domain:
    story: str
    schemas: Sequence[Schema]
    world: Callable[[int], World]
    largest: int
    """Up to here every state can be listed, so the shortest plan is known."""
    turns: Callable[[int], int]
    """About three times the longest of the shortest plans."""
    goals: tuple[str, ...]
    """How the facts begin of which goals are made."""
    resting: tuple[str, ...]
    """How those begin that no start or goal has, such as a block in the hand."""
    stacks: bool = False


def _named(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _blocks(size: int) -> World:
    blocks = list("abcdefg"[:size])
    facts = [f"{fact} {block}" for block in blocks for fact in ("ontable", "clear")]
    return World({"block": blocks}, [*facts, "handempty"])


def _gripper(size: int) -> World:
    balls = _named("ball", size)
    objects = {"ball": balls, "room": _named("room", 3), "hand": ["left", "right"]}
    lying = [f"at {ball} room1" for ball in balls]
    return World(objects, [*lying, "robot-at room1", "free left", "free right"])


def _logistics(size: int) -> World:
    packages, trucks, airports = _named("package", size), _named("truck", 2), _named("airport", 2)
    depots = _named("depot", 2)
    objects = {"package": packages, "vehicle": [*trucks, "plane"], "place": [*depots, *airports]}
    routes = [*zip(trucks, depots, airports, strict=True), ("plane", *airports)]
    facts = [f"at {package} depot1" for package in packages]
    for vehicle, one, other in routes:
        facts += [f"parked {vehicle} {one}", f"route {vehicle} {one} {other}"]
        facts += [f"route {vehicle} {other} {one}"]
    return World(objects, facts)


def _hanoi(size: int) -> World:
    discs, pegs = _named("disc", size), _named("peg", 3)
    fits = [*combinations(discs, 2), *((disc, peg) for disc in discs for peg in pegs)]
    facts = [f"on {upper} {lower}" for upper, lower in pairwise([*discs, "peg1"])]
    facts += [f"fits {upper} {lower}" for upper, lower in fits]
    return World({"thing": discs + pegs}, [*facts, "clear disc1", "clear peg2", "clear peg3"])


DOMAINS: Mapping[DomainName, Domain] = {
    "blocksworld": Domain(
        "A hand stacks blocks on a table, one at a time.",
        [
            Schema(
                "pick-up ?x:block",
                "clear ?x, ontable ?x, handempty",
                "holding ?x",
                "clear ?x, ontable ?x, handempty",
            ),
            Schema(
                "put-down ?x:block", "holding ?x", "clear ?x, ontable ?x, handempty", "holding ?x"
            ),
            Schema(
                "stack ?x:block ?y:block",
                "holding ?x, clear ?y",
                "on ?x ?y, clear ?x, handempty",
                "holding ?x, clear ?y",
            ),
            Schema(
                "unstack ?x:block ?y:block",
                "on ?x ?y, clear ?x, handempty",
                "holding ?x, clear ?y",
                "on ?x ?y, clear ?x, handempty",
            ),
        ],
        _blocks,
        largest=7,
        turns=lambda size: 12 * (size - 1),
        goals=("on",),
        resting=("holding",),
        stacks=True,
    ),
    "gripper": Domain(
        "A robot with two hands carries balls between three rooms.",
        [
            Schema("move ?from:room ?to:room", "robot-at ?from", "robot-at ?to", "robot-at ?from"),
            Schema(
                "pick ?b:ball ?r:room ?h:hand",
                "at ?b ?r, robot-at ?r, free ?h",
                "carry ?b ?h",
                "at ?b ?r, free ?h",
            ),
            Schema(
                "drop ?b:ball ?r:room ?h:hand",
                "carry ?b ?h, robot-at ?r",
                "at ?b ?r, free ?h",
                "carry ?b ?h",
            ),
        ],
        _gripper,
        largest=7,
        turns=lambda size: 9 * size + 6,
        goals=("at",),
        resting=("carry",),
    ),
    "logistics": Domain(
        "Trucks take packages around two cities, and a plane takes them between their airports.",
        [
            Schema(
                "travel ?v:vehicle ?from:place ?to:place",
                "parked ?v ?from, route ?v ?from ?to",
                "parked ?v ?to",
                "parked ?v ?from",
            ),
            Schema(
                "load ?p:package ?v:vehicle ?l:place",
                "at ?p ?l, parked ?v ?l",
                "in ?p ?v",
                "at ?p ?l",
            ),
            Schema(
                "unload ?p:package ?v:vehicle ?l:place",
                "in ?p ?v, parked ?v ?l",
                "at ?p ?l",
                "in ?p ?v",
            ),
        ],
        _logistics,
        largest=5,
        turns=lambda size: 18 * size + 24,
        goals=("at",),
        resting=("in",),
    ),
    "hanoi": Domain(
        "Discs move between three pegs, one at a time, and never onto a smaller one.",
        [
            Schema(
                "move ?d:thing ?from:thing ?to:thing",
                "on ?d ?from, clear ?d, clear ?to, fits ?d ?to",
                "on ?d ?to, clear ?from",
                "on ?d ?from, clear ?to",
            )
        ],
        _hanoi,
        largest=7,
        turns=lambda size: 3 * (2**size - 1),
        goals=("on",),
        resting=(),
        stacks=True,
    ),
}
