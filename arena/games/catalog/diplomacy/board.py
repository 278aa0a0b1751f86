"""The standard map. A location is a province, or one coast of it, such as `SPA/NC`."""

import tomllib
from pathlib import Path
from typing import Any

POWERS = ("Austria", "England", "France", "Germany", "Italy", "Russia", "Turkey")
FIRST_YEAR = 1901
WINNING_CENTRES = 18

_FACTS = tomllib.loads(Path(__file__).with_name("provinces.toml").read_text(encoding="utf-8"))


def _moves_from(province: str, facts: dict[str, Any]) -> dict[str, tuple[str, ...]]:
    fleet = facts.get("fleet", "")
    coasts = fleet.items() if isinstance(fleet, dict) else ()
    fleets = {f"F {province}/{coast}": to for coast, to in coasts} or {f"F {province}": fleet}
    units = {f"A {province}": facts.get("army", ""), **fleets}
    return {unit: tuple(to.split()) for unit, to in units.items() if to}


PROVINCES = tuple(_FACTS)
NAMES: dict[str, str] = {province: facts["name"] for province, facts in _FACTS.items()}
CENTRES = tuple(province for province, facts in _FACTS.items() if "centre" in facts)
HOMES = tuple(tuple(c for c in CENTRES if _FACTS[c]["centre"] == power) for power in POWERS)
MOVES = {unit: to for each in _FACTS.items() for unit, to in _moves_from(*each).items()}
"""Every unit that can exist, such as `F SPA/NC`, with the locations that it can move to."""
LOCATIONS = tuple(sorted({unit[2:] for unit in MOVES}))
SHORES = tuple(p for p, facts in _FACTS.items() if "army" in facts and "fleet" in facts)
REACH = {unit: frozenset(location[:3] for location in to) for unit, to in MOVES.items()}
"""The provinces that a unit can move or give support to."""


def province_of(unit: str) -> str:
    return unit[2:5]


def neighbours(province: str) -> frozenset[str]:
    return frozenset().union(*(to for unit, to in REACH.items() if province_of(unit) == province))
