"""Collab Capture, from LLM-Coordination (Agashe et al., 2023): two partners corner a thief."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from arena.games.arrays import Floats, Ints, Json
from arena.games.house import HouseAgent
from arena.games.pursuit import house
from arena.games.pursuit.game import WAIT, Pursuit, PursuitParameters, State

DOORS = ((1, 2), (3, 4))
BUTTONS = (9, 8)
"""The room from which each door is worked."""


class Capture(Pursuit):
    id, version, title = "capture", 1, "Capture"
    # The thief takes the first of two equal exits, so their order is the paper's.
    exits: ClassVar = {
        **{1: (2, 6), 2: (1, 3), 3: (2, 4), 4: (3, 5), 5: (4, 6, 7)},
        **{6: (5, 9, 1), 7: (5, 8), 8: (7,), 9: (6,)},
    }
    places: ClassVar = {
        **{1: (1, 0), 2: (0, 0), 3: (0, 2), 4: (1, 2), 5: (2, 2)},
        **{6: (2, 0), 7: (3, 2), 8: (3, 1), 9: (3, 0)},
    }
    first = State((1, 6), 2, (0, 1))
    mark_sizes, marks_layout = (2, 2), "whether each door is shut or open"
    rival_name, use_name, success = "thief", "press the button", "capture"

    def __init__(self, parameters: PursuitParameters) -> None:
        super().__init__(parameters)
        self.rules = (
            f"You and a partner must catch a thief within {parameters.turns} turns, and cannot "
            f"talk. {self.map_in_words()} A door lies between rooms 1 and 2, and another between 3 "
            "and 4. Nobody passes a shut door. The button in room 9 opens or shuts the first, and "
            "that in room 8 the second, once everyone has moved. Each turn you both, at the same "
            "time, go to a neighbouring room, wait or press a button. The thief sees where you are "
            "going, and must move if it can: to the neighbouring room whose number differs most "
            "from the nearer of your two rooms' numbers. You catch it by ending a turn in its "
            "room, or by swapping rooms with it. A catch on the first turn earns you both 1, and "
            f"each further turn costs 1/{parameters.turns}. With no catch you earn 0."
        )

    def open_exits(self, state: State, room: int) -> Sequence[int]:
        shut = [set(door) for door, is_open in zip(DOORS, state.marks, strict=True) if not is_open]
        return [beyond for beyond in self.exits[room] if {room, beyond} not in shut]

    def can_use(self, state: State, room: int) -> bool:
        return room in BUTTONS

    def successors(self, state: State, moves: tuple[int, int]) -> list[State]:
        rooms = self.destinations(state, moves)
        thief = max(
            self.open_exits(state, state.rival),
            key=lambda room: min(abs(room - partner) for partner in rooms),
            default=state.rival,
        )
        pressed = [room for room, move in zip(rooms, moves, strict=True) if move == self.use]
        doors = zip(state.marks, BUTTONS, strict=True)
        marks = tuple((is_open + pressed.count(button)) % 2 for is_open, button in doors)
        swapped = (thief, state.rival) in zip(state.rooms, rooms, strict=True)
        return [State(rooms, thief, marks, (thief in rooms or swapped) or None)]

    def reward(self, turns: Ints) -> Floats:
        return 1 - (turns - 1) / self.parameters.turns

    def facts(self, state: State) -> list[str]:
        return [
            f"The door between {one} and {other} is {'open' if is_open else 'shut'}."
            for (one, other), is_open in zip(DOORS, state.marks, strict=True)
        ] + ["The thief is caught."] * bool(state.won)

    def scenery(self, state: State) -> Json:
        buttons = zip(BUTTONS, DOORS, strict=True)
        return {
            "notes": {str(room): f"button {one}–{other}" for room, (one, other) in buttons},
            "doors": [[*door, bool(mark)] for door, mark in zip(DOORS, state.marks, strict=True)],
        }

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.house_agents(
            _chase, "Goes for the thief if it is next door, or else anywhere."
        )


def _chase(game: Pursuit, state: State, seat: int) -> Sequence[int]:
    exits = game.open_exits(state, state.rooms[seat])
    return [state.rival] if state.rival in exits else exits or [WAIT]


GAME = Capture
