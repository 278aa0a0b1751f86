"""The names of MOMAland's objectives, from each environment's docstring."""

from typing import Any

_DRONES = ("near_target", "spread")
_NAMES = {
    "MOBeachDomain": ("occupation", "mixture"),
    "MOMultiwalkerStability": ("distance", "stability"),
    "MOPistonball": ("distance", "time"),
    "MORouteChoice": ("time", "cost"),
    "Catch": _DRONES,
    "Escort": _DRONES,
    "Surround": _DRONES,
    "MOBreakthrough": ("win", "speed", "captures", "safety"),
    "MOConnect4": ("win", "speed"),
}
_NUMBERED = {
    "MOConnect4": "column",
    "MOItemGathering": "item",
    "MOGemMining": "gem",
    "Ingenious": "colour",
    "MOSameGame": "colour",
}


def known_objectives(env: Any, count: int) -> tuple[str, ...]:
    """Those of other environments are numbered."""
    kind = type(env.unwrapped)
    known = kind.__name__ if kind.__module__.startswith("momaland.") else ""
    named, stem = _NAMES.get(known, ())[:count], _NUMBERED.get(known, "objective")
    return (*named, *(f"{stem}_{number + 1}" for number in range(count - len(named))))
