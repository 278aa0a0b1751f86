"""An author's own function from a seat's view to their network's input. It runs in a child."""

import math
from dataclasses import replace

import numpy as np

from arena.agents.base import AgentFault, roles_with_view
from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.agents.survey import survey
from arena.errors import BadInput, UnreadableAgent
from arena.games.arrays import Array
from arena.games.contract import Game, view_names
from arena.games.decisions import Decisions, Fault
from arena.games.spaces import TEXT_VIEW, View

ROWS_PER_CALL = 256
LARGEST_INPUT = 2**18
"""In numbers."""
SURVEY_STEPS = 256


class Encoder:
    """To the rest of the pipeline, the game has `roles`, whose one view is what this gives."""

    def __init__(
        self, name: str, view: str | None, game: Game, children: AgentChildren, deadline: Deadline
    ) -> None:
        self.name, self._children, self._deadline = name, children, deadline
        declared = children.load(Message({"do": "import_encoder", "name": name})).body.get("view")
        self._view = view = view or str(declared or view_names(game)[0])
        if view not in view_names(game) or view == TEXT_VIEW:
            offered = ", ".join(each for each in view_names(game) if each != TEXT_VIEW)
            raise BadInput(
                f"An encoder cannot take the view {view!r:.100}. Choose from: {offered}."
            )
        self._shapes = self._find_shapes(game)
        views = {
            role: {view: View(shape, name, -math.inf, math.inf, binary=False)}
            for role, shape in self._shapes.items()
        }
        self.roles = tuple(replace(role, views=views.get(role.name, {})) for role in game.roles)

    def _find_shapes(self, game: Game) -> dict[str, tuple[int, ...]]:
        """A function that is written for one role may fail on another's view."""
        waiting, shapes = set(roles_with_view(game, self._view)), {}
        failure = "No decision came up."
        for decisions in survey(game, self._view, 1, SURVEY_STEPS, waiting):
            waiting.discard(role := game.roles[decisions.seats[0]].name)
            try:
                shapes[role] = self._call(decisions, LARGEST_INPUT).shape[1:] or (1,)
            except AgentFault as fault:
                failure = str(fault)
            if not waiting:
                break
        if not shapes:
            raise UnreadableAgent(f"{self.name} failed on the {self._view} view. {failure}")
        return shapes

    def __call__(self, decisions: Decisions) -> Decisions:
        shape = self._shapes[self.roles[decisions.seats[0]].name]
        inputs = np.empty((len(decisions), *shape), np.float32)
        for start in range(0, len(decisions), ROWS_PER_CALL):
            rows = slice(start, start + ROWS_PER_CALL)
            given = self._call(decisions.select(rows), math.prod(shape))
            if given.size != inputs[rows].size:
                reason = f"{self.name} gave the shape {given.shape[1:]}, after {shape} at first."
                raise AgentFault(Fault.CRASH, reason)
            inputs[rows] = given.reshape(-1, *shape)
        return replace(decisions, observations=inputs)

    def _call(self, decisions: Decisions, most: int) -> Array:
        seen, arrays = decisions.observations, {"legal": decisions.legal, "seats": decisions.seats}
        strings = seen.dtype == object
        request = Message(
            {"do": "encode", "strings": seen.tolist() if strings else None},
            arrays if strings else arrays | {"observations": seen},
        )
        with self._children.playing(decisions.memory) as child:
            reply = child.ask(request, self._deadline, MEGABYTE + 4 * most * len(decisions))
            inputs = reply.arrays.get("inputs")
            if inputs is None or inputs.shape[:1] != (len(decisions),) or not inputs.size:
                raise child.reject("it does not answer what was asked")
        self._children.answered(decisions.memory)
        return inputs

    def log(self) -> str:
        return self._children.log.text()

    def close(self) -> None:
        self._children.close()
