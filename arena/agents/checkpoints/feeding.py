"""The first step of a network's pipeline: turns a seat's view into the model's input."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from arena.agents.base import AgentFault, remembered, roles_with_view
from arena.agents.checkpoints.boards import encode_board
from arena.agents.checkpoints.fitting import channels_first
from arena.agents.checkpoints.model_spec import Feed
from arena.agents.checkpoints.request import encoded_view
from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.child import Deadline
from arena.agents.sandbox.pool import AgentChildren
from arena.agents.sandbox.wire import Message
from arena.agents.survey import survey
from arena.errors import BadInput, UnreadableAgent
from arena.games.arrays import Array
from arena.games.contract import Game, view_names
from arena.games.decisions import Decisions, Fault
from arena.games.spaces import TEXT_VIEW, Role, View

FLOAT = np.dtype(np.float32)
ROWS_PER_CALL = 256
LARGEST_INPUT = 2**18
"""In numbers."""
SURVEY_STEPS = 256


class Feeder:
    """Planes, channels, stacked frames, the last action and the seat's id, in that order.

    The statistics apply after the first of these steps whose size they have.
    """

    def __init__(
        self, feed: Feed, view: View, arrays: Mapping[str, Array], seats: Sequence[Role]
    ) -> None:
        self._feed, self._source, self._view = feed, view, encoded_view(view, feed)
        self._mean, self._std = arrays.get("mean"), arrays.get("std")
        self._clip = arrays.get("clip", feed.clip)
        names = [role.name for role in seats]
        places = [names[:seat].count(name) for seat, name in enumerate(names)]
        self._places = np.array(range(len(seats)) if feed.identities == len(seats) else places)

    @property
    def keeps_bits(self) -> bool:
        """Whether every input is 0 or 1."""
        plain = self._mean is None and self._feed.divisor == 1 and not self._feed.last_action
        return self._view.binary and plain

    @property
    def remembers(self) -> bool:
        return self._feed.frame_stack > 1 or self._feed.last_action > 0

    def __call__(self, decisions: Decisions) -> Array:
        feed, frames = self._feed, decisions.observations
        if feed.planes:
            orientation = {"top_first": feed.top_first, "by_column": feed.by_column}
            frames = encode_board(self._source, frames, decisions.seats, feed.planes, **orientation)
        if feed.move_channels:
            frames = np.moveaxis(frames, *((1, -1) if self._view.channel_axis == 0 else (-1, 1)))
        steps = [self._stack] if feed.frame_stack > 1 else []
        steps += [self._extend] if feed.last_action or feed.identities else []
        pending = self._mean
        for step in steps:
            if pending is not None and pending.size <= math.prod(frames.shape[1:]):
                frames, pending = self._normalise(frames), None
            frames = step(decisions, frames)
        if pending is not None:
            frames = self._normalise(frames)
        if feed.divisor != 1:
            frames = frames.astype(np.float32) / np.float32(feed.divisor)
        return frames.reshape(len(frames), *feed.shape)

    def played(self, decisions: Decisions, actions: Array) -> None:
        if width := self._feed.last_action:
            table = remembered(decisions, "last_action", (width,), FLOAT)
            one_hot = actions.ndim == 1
            table[decisions.tickets] = actions[:, None] == np.arange(width) if one_hot else actions

    def _normalise(self, frames: Array) -> Array:
        scaled: Array = (frames.reshape(len(frames), -1) - self._mean) / self._std
        if self._clip is not None:
            scaled = scaled.clip(-self._clip, self._clip)
        return scaled.astype(np.float32).reshape(frames.shape)

    def _stack(self, decisions: Decisions, frames: Array) -> Array:
        feed, tickets = self._feed, decisions.tickets
        table = remembered(decisions, "frames", (feed.frame_stack, *frames.shape[1:]), frames.dtype)
        stack = np.concatenate([table[tickets, 1:], frames[:, None]], axis=1)
        if feed.stack_padding == "repeat":
            started = remembered(decisions, "started", (), np.dtype(np.bool_))
            new = ~started[tickets]
            stack[new], started[tickets] = frames[new, None], True
        table[tickets] = stack
        if feed.stack_axis == "new" or channels_first(self._view, feed.move_channels):
            return stack
        return np.moveaxis(stack, 1, -2)

    def _extend(self, decisions: Decisions, frames: Array) -> Array:
        feed, frames = self._feed, frames.reshape(len(frames), -1)
        # A network that all roles share takes the widest observation, and others are padded.
        padding = feed.observed_size - frames.shape[1]
        parts = [frames, np.zeros((len(frames), padding), FLOAT)]
        if feed.last_action:
            table = remembered(decisions, "last_action", (feed.last_action,), FLOAT)
            parts.append(table[decisions.tickets])
        identity = self._places[decisions.seats, None] == np.arange(feed.identities)
        parts.insert(0 if feed.identity_first else len(parts), identity)
        return np.concatenate(parts, axis=1, dtype=FLOAT)


class Encoder:
    """An author's own function from a seat's view to their network's input, run in a child.

    To the rest of the pipeline, the game has `roles`, whose one view is what this gives.
    """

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
