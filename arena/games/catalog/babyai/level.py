"""BALROG's five tasks as a MiniGrid level.

BALROG takes them from BabyAI-Text's `MixedTrainLocal`, which only a fork of MiniGrid has.
"""

from typing import Any

from minigrid.envs.babyai.core import verifier
from minigrid.envs.babyai.core.roomgrid_level import RejectSampling, RoomGridLevel

from arena.games.catalog.babyai.sight import Task, Thing

ROOM_SIZE = 8
DOOR_COLOURS = ("yellow", "green", "blue", "purple")
NEVER_NAMED = (Thing("box", "yellow"), Thing("key", "red"), Thing("ball", "green"))
"""BabyAI-Text keeps these for its test of generalisation, as it does red and grey doors."""


class Level(RoomGridLevel):  # type: ignore[misc]
    named: tuple[Thing, ...]

    def __init__(self, task: Task, distractors: int) -> None:
        self.task, self.distractors = task, distractors
        super().__init__(room_size=ROOM_SIZE, num_rows=1, num_cols=2 if task == "open" else 1)

    def gen_mission(self) -> None:
        self.named = self._lock_a_room() if self.task == "open" else self._fill_the_room()
        self.check_objs_reachable()
        if set(self.named) & set(NEVER_NAMED):
            raise RejectSampling
        first, *others = (verifier.ObjDesc(each.kind, each.colour or None) for each in self.named)
        self.instrs = self._instruction(first, *others)

    def _lock_a_room(self) -> tuple[Thing, ...]:
        colour, home = self._rand_elem(DOOR_COLOURS), self._rand_int(0, 2)
        self.add_door(0, 0, door_idx=0, color=colour, locked=True)
        self.add_object(home, 0, "key", colour)
        self.add_distractors(home, 0, self.distractors, all_unique=False)
        self.place_agent(home, 0)
        return (Thing("door", colour if self._rand_bool() else ""),)

    def _fill_the_room(self) -> tuple[Thing, ...]:
        count = 1 if self.task in ("goto", "pickup") else 2
        self.place_agent()
        placed = self.add_distractors(num_distractors=count + self.distractors, all_unique=False)
        return tuple(Thing(each.type, each.color) for each in self._rand_subset(placed, count))

    def _instruction(self, first: Any, second: Any = None) -> Any:
        if self.task == "putnext":
            return _at_once(verifier.PutNextInstr(first, second))
        if self.task == "open":
            return _at_once(verifier.OpenInstr(first))
        if self.task == "goto":
            return _at_once(verifier.GoToInstr(first))
        pick_up = _at_once(verifier.PickupInstr(first))
        if self.task == "pickup":
            return pick_up
        go_to = _at_once(verifier.GoToInstr(second))
        if self._rand_bool():
            return verifier.BeforeInstr(pick_up, go_to)
        return verifier.AfterInstr(go_to, pick_up)


def _at_once(instruction: Any) -> Any:
    """With BABYAI_DONE_ACTIONS set, MiniGrid would wait for a move that this game lacks."""
    instruction.verify = instruction.verify_action
    return instruction
