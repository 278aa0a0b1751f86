"""What MAgent2's environments do not declare, and a picture that costs less than their own."""

import re
from typing import Any

import numpy as np

from arena.games.arrays import Array
from arena.games.contract import Kind

ARMY = re.compile(r"(red|blue)(mele|ranged)?")
"""`combined_arms` has `redmelee` and `bluemele`."""
GROUND, WALL = (250, 250, 248), (130, 130, 130)
COLOURS = {"red": (200, 60, 50), "blue": (40, 100, 200), "redranged": (240, 160, 60)}
COLOURS |= {"blueranged": (90, 190, 220), "redmelee": COLOURS["red"], "bluemele": COLOURS["blue"]}
OTHER_COLOURS = (COLOURS["blue"], COLOURS["red"])
FOOD = (60, 160, 90)


def is_magent(env: Any) -> bool:
    return type(env.unwrapped).__module__.startswith("magent2.")


def magent_traits(env: Any) -> dict[str, Any]:
    kinds = [agent.rpartition("_")[0] for agent in env.possible_agents]
    traits: dict[str, Any] = {"hidden_information": False}
    if len(set(kinds)) == 1:
        return traits | {"kind": Kind.MIXED_MOTIVE}
    traits |= {"kind": Kind.COMPETITIVE, "zero_sum": False, "share_rewards": True}
    if not all(armies := [ARMY.match(kind) for kind in kinds]):
        return traits
    arms = {None: "soldier", "mele": "melee", "ranged": "ranged"}
    return traits | {
        "teams": [int(army[1] == "blue") for army in armies if army],
        "roles": [arms[army[2]] for army in armies if army],
    }


def paint(env: Any) -> Array:
    """A pixel for each cell."""
    inner = env.unwrapped
    world, size = inner.env, inner.map_size
    cells = np.full((size, size, 3), GROUND, np.uint8)
    walls = world._get_walls_info()
    cells[walls[:, 1], walls[:, 0]] = WALL
    kinds = dict.fromkeys(agent.rpartition("_")[0] for agent in inner.possible_agents)
    playing = {handle.value: kind for handle, kind in zip(inner.handles, kinds, strict=True)}
    for handle in world.get_handles():
        places, kind = world.get_pos(handle), playing.get(handle.value)
        colour = COLOURS.get(kind, OTHER_COLOURS[handle.value % 2]) if kind else FOOD
        for down, right in np.ndindex((2, 2) if kind == "predator" else (1, 1)):
            cells[places[:, 1] + down, places[:, 0] + right] = colour
    return cells
