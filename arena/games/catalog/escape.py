"""Collab Escape, from LLM-Coordination (Agashe et al., 2023): two partners evade a killer."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from pydantic import Field

from arena.games.arrays import Floats, Ints, Json
from arena.games.house import HouseAgent
from arena.games.pursuit import house
from arena.games.pursuit.game import NAMES, WAIT, Pursuit, PursuitParameters, State

GENERATORS, GATE, REPAIRS = (1, 6), 7, 2


class EscapeParameters(PursuitParameters):
    turns: int = Field(50, ge=1, le=200, description="After this many, the partners have lost.")


class Escape(Pursuit):
    """The marks are each generator's repairs, and whom the killer takes if both are near."""

    id, version, title = "escape", 1, "Escape"
    has_chance = True
    Parameters = EscapeParameters
    exits: ClassVar = {
        **{1: (2, 10), 2: (1, 3), 3: (2, 4, 8), 4: (3, 5), 5: (4, 6)},
        **{6: (5, 7), 7: (3, 6), 8: (3, 7, 9), 9: (8, 10), 10: (1, 9)},
    }
    places: ClassVar = {
        **{1: (0, 1), 2: (0, 0), 3: (1, 0), 4: (2, 0), 5: (3, 0)},
        **{6: (3, 1), 7: (2, 1), 8: (1, 1), 9: (1, 2), 10: (0, 2)},
    }
    first = State((1, 2), 6, (0, 0, 0))
    mark_sizes = (REPAIRS + 1, REPAIRS + 1, 2)
    marks_layout = "each generator's repairs; the seat that the killer takes if both are near"
    rival_name, use_name, success = "killer", "repair", "escape"

    def __init__(self, parameters: PursuitParameters) -> None:
        super().__init__(parameters)
        self.rules = (
            f"You and a partner must escape a killer within {parameters.turns} turns, and cannot "
            f"talk. {self.map_in_words()} Rooms 1 and 6 each hold a generator, which needs two "
            "repairs: by both of you at once, or on two turns running. When both run, either of "
            "you escapes by reaching room 7, and you both earn 1. Each turn you both, at the same "
            "time, go to a neighbouring room, wait or repair. If one of you is in a room to which "
            "the killer's leads, it goes there, and you are told whom it is after. Otherwise it "
            "takes any way out. If it ends a turn in a room with either of you, you both earn 0, "
            "even at the gate. Passing it in a doorway is safe."
        )

    def open_exits(self, state: State, room: int) -> Sequence[int]:
        return self.exits[room]

    def can_use(self, state: State, room: int) -> bool:
        return room in GENERATORS and state.marks[GENERATORS.index(room)] < REPAIRS

    def prey(self, state: State) -> int | None:
        near = self._near(state)
        return state.marks[2] if len(near) == 2 else next(iter(near), None)

    def threatened(self, state: State) -> Sequence[int]:
        prey = self.prey(state)
        return self.exits[state.rival] if prey is None else [state.rooms[prey]]

    def _near(self, state: State) -> list[int]:
        return [seat for seat, room in enumerate(state.rooms) if room in self.exits[state.rival]]

    def successors(self, state: State, moves: tuple[int, int]) -> list[State]:
        rooms, near = self.destinations(state, moves), self._near(state)
        worked = [room for room, move in zip(rooms, moves, strict=True) if move == self.use]
        repairs = [
            min(done + worked.count(room), REPAIRS) if room in worked or done == REPAIRS else 0
            for room, done in zip(GENERATORS, state.marks, strict=False)
        ]
        # It keeps to its prey while both are near, but turns to whoever has just come near.
        marks = (*repairs, state.marks[2] if len(near) == 2 else int(near == [0]))
        out = (min(repairs) == REPAIRS and GATE in rooms) or None
        return [
            State(rooms, killer, marks, False if killer in rooms else out)
            for killer in self.threatened(state)
        ]

    def reward(self, turns: Ints) -> Floats:
        return np.ones(len(turns))

    def facts(self, state: State) -> list[str]:
        facts = [
            f"The generator in room {room} has had {done} of its {REPAIRS} repairs."
            for room, done in zip(GENERATORS, state.marks, strict=False)
        ]
        if state.won is not None:
            return [*facts, "They have escaped." if state.won else "The killer has caught one."]
        if (prey := self.prey(state)) is None:
            return [*facts, "The killer has seen nobody."]
        return [*facts, f"The killer is after {NAMES[prey]}, and will go to {state.rooms[prey]}."]

    def scenery(self, state: State) -> Json:
        repairs = zip(GENERATORS, state.marks, strict=False)
        notes = {str(room): f"repairs {done}/{REPAIRS}" for room, done in repairs}
        gate = "gate open" if min(state.marks[:2]) == REPAIRS else "gate shut"
        return {"notes": notes | {str(GATE): gate}, "doors": []}

    def house_agents(self) -> Mapping[str, HouseAgent]:
        words = "Makes for the nearest generator, then the gate, and avoids the killer's next room."
        return house.house_agents(_hurry, words)


def _hurry(game: Pursuit, state: State, seat: int) -> Sequence[int]:
    assert isinstance(game, Escape)
    here, goals = state.rooms[seat], [r for r in GENERATORS if game.can_use(state, r)] or [GATE]

    def cost(action: int) -> tuple[bool, int, bool]:
        room = action if action in game.exits else here
        steps = _steps(room, goals)
        return room in game.threatened(state), steps, action == WAIT

    costs = {action: cost(action) for action in game.actions(state, seat)}
    return [action for action in costs if costs[action] == min(costs.values())]


def _steps(room: int, goals: Sequence[int]) -> int:
    frontier, steps = {room}, 0
    while frontier.isdisjoint(goals):
        frontier, steps = {beyond for each in frontier for beyond in Escape.exits[each]}, steps + 1
    return steps


GAME = Escape
