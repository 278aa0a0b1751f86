"""BabyAI's missions in a room or two, as BALROG sets them, on MiniGrid."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from arena.games.catalog.babyai.house import EXPLORER, GLANCER
from arena.games.catalog.babyai.sight import (
    COLOURS,
    FORWARD,
    KINDS,
    MOVES,
    OBJECTS,
    STATES,
    TASKS,
    VECTOR_SIZE,
    Task,
)
from arena.games.house import RANDOM, HouseAgent
from arena.games.optional import Missing
from arena.games.options import Options
from arena.games.readiness import missing_extra, require_ready
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View
from arena.games.worlds import HISTORY, World, WorldGame

LAYOUT = (
    "MiniGrid's 7 × 7 cells, by columns from the left and rows from the farthest, each with flags "
    f"for its kind ({', '.join(KINDS)}), colour ({', '.join(COLOURS)}) and state "
    f"({', '.join(STATES)}). The agent's own cell holds what it carries. Then its heading (east, "
    f"south, west, north), the task ({', '.join(TASKS)}), and for each of the two things that the "
    f"mission may name, its kind ({', '.join(OBJECTS)}) and colour."
)


class BabyAiParameters(Options):
    task: Literal["mixed"] | Task = Field(
        "mixed", description=f"Each episode draws one of {', '.join(TASKS)}; or name one."
    )
    distractors: int = Field(0, ge=0, le=8, description="Objects that the mission does not need.")
    history: int = Field(HISTORY, ge=1, le=128, description="The observations in a prompt.")


class BabyAi(WorldGame):
    id, version, title = "babyai", 1, "BabyAI"
    rules = (
        "Carry out a mission in a room on a grid before your steps run out. You earn 1 if you do, "
        "and otherwise 0. You see up to 6 cells ahead and 3 to each side, but not behind you or "
        "through walls. Places are given in cells from where you stand, as you are facing. Walls "
        "and objects block your way, and you can carry one object. The moves:\n"
        "- turn left, turn right: a quarter turn on the spot.\n"
        "- go forward: one cell ahead.\n"
        "- pick up: take the object that is 1 ahead.\n"
        "- drop: put what you carry on the free cell 1 ahead.\n"
        "- toggle: open or close the door that is 1 ahead. A locked door opens only while you "
        "carry the key of its colour. Toggling a box destroys it.\n"
        "You have gone to an object when it is 1 ahead of you. Two objects are next to each other "
        "when their cells share a side."
    )
    roles = (Role("agent", Discrete(len(MOVES)), {VECTOR_VIEW: View((VECTOR_SIZE,), LAYOUT)}),)
    moves, default_action = MOVES, FORWARD
    shard_episodes, episode_moves = 128, 100
    drawing = "babyai"
    Parameters = BabyAiParameters
    parameters: BabyAiParameters
    variants = ({"task": "open", "distractors": 8, "history": 2},)

    def missing(self) -> Missing | None:
        return missing_extra("babyai", "minigrid")

    def new_world(self, seed: int) -> World:
        require_ready(self)
        from arena.games.catalog.babyai.world import BabyWorld

        given = self.parameters
        task = None if given.task == "mixed" else given.task
        return BabyWorld(seed, task, given.distractors, given.history)

    def seat_name(self, seat: int) -> str:
        return "Agent"

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, "glancer": GLANCER, "explorer": EXPLORER}


GAME = BabyAi
