"""What a reader is given: the file, the game's spaces and the user's options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from arena.agents.checkpoints.boards import board_size, board_view, is_board
from arena.agents.checkpoints.bundle import Bundle
from arena.agents.checkpoints.model_spec import Feed
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.sandbox.log import printable
from arena.games.arrays import Array
from arena.games.spaces import Continuous, Role, View

Value = TypeVar("Value", bound=str)


@dataclass(frozen=True)
class Fit:
    role: Role
    feed: Feed

    @property
    def view(self) -> View:
        """As it is once any planes have been made of it."""
        return encoded_view(self.role.views[self.feed.view], self.feed)


def encoded_view(view: View, feed: Feed) -> View:
    return board_view(view, feed.planes, by_column=feed.by_column) if feed.planes else view


@dataclass
class Request:
    """A reader also notes here what it infers, and what the file tells of its input."""

    bundle: Bundle
    name: str
    game: str
    seat_roles: Sequence[Role]
    """One for each seat."""
    options: CheckpointOptions
    assumptions: list[str] = field(default_factory=list)
    defaults: dict[str, Sequence[str]] = field(default_factory=dict)
    """By option: the value that was taken, and then the others that a trial must weigh."""
    statistics: dict[str, Array] = field(default_factory=dict)
    """The mean and spread of observations, where the model's own file holds them."""
    example: Array | None = None
    """An input that the model was really given."""
    bounds: tuple[float, float] | None = None
    """The least and the most that its input was declared to hold."""
    other_shapes: list[tuple[int, ...]] = field(default_factory=list)
    """That its input may have too, as a convolution's may with rows and columns swapped."""
    candidates: list[Fit] | None = None
    """Kept by `fitting.candidates`."""

    @property
    def roles(self) -> list[Role]:
        return distinct(self.seat_roles)

    @property
    def seats(self) -> list[str]:
        """The name of each seat's role."""
        return [role.name for role in self.seat_roles]

    @property
    def continuous(self) -> bool:
        return isinstance(self.roles[0].actions, Continuous)

    @property
    def action_sizes(self) -> list[int]:
        """The sizes of head that some role can play."""
        return list(dict.fromkeys(n for role in self.roles for n in head_sizes(role, self.options)))

    @property
    def wants_value(self) -> bool:
        """Only search needs the value head, so only then is it rebuilt."""
        return self.options.search is not None

    def default(self, option: str, values: Sequence[Value]) -> Value:
        """The first value, for a setting that neither the file nor the user gives.

        The others may differ from it only in activations, the feed or the squashing.
        """
        self.defaults[option] = values
        return values[0]

    def assume(self, text: str) -> None:
        self.assumptions.append(printable(text[:2000]))


def distinct(roles: Sequence[Role]) -> list[Role]:
    return list({role.name: role for role in roles}.values())


def action_size(role: Role) -> int:
    return role.actions.size if isinstance(role.actions, Continuous) else role.actions.count


def head_sizes(role: Role, options: CheckpointOptions) -> list[int]:
    """A score for each action, for each value of each choice, or for each cell but no pass."""
    space = role.actions
    if isinstance(space, Continuous):
        return [space.size]
    if options.action_order:
        return [len(options.action_order)]
    factored = [sum(space.choices)] if space.choices else []
    if options.output in ("factored", "joint"):
        return factored if options.output == "factored" else [space.count]
    cells = [math.prod(board_size(view)) for view in role.views.values() if is_board(view)]
    return [space.count, *factored, *(count for count in cells if count == space.count - 1)]
