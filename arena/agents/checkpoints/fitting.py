"""Finds the view, and the arrangement of it, that a model's input takes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from arena.agents.checkpoints.bundle import Bundle
from arena.agents.checkpoints.options import (
    MOST_FRAMES,
    CheckpointOptions,
    Layout,
    Output,
    StackAxis,
)
from arena.agents.checkpoints.reading import Feed
from arena.agents.children.log import printable
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Array
from arena.games.spaces import Continuous, Role, View

Shape = tuple[int, ...]


@dataclass
class Request:
    """What a reader is given, and where it lists what it infers."""

    bundle: Bundle
    name: str
    game: str
    roles: Sequence[Role]
    options: CheckpointOptions
    assumptions: list[str] = field(default_factory=list)
    statistics: dict[str, Array] = field(default_factory=dict)
    """The mean and spread of observations, where the model's own file holds them."""

    @property
    def continuous(self) -> bool:
        return isinstance(self.roles[0].actions, Continuous)

    @property
    def action_sizes(self) -> list[int]:
        return list(dict.fromkeys(action_size(role) for role in self.roles))

    def assume(self, text: str) -> None:
        self.assumptions.append(printable(text[:2000]))


@dataclass(frozen=True)
class Fit:
    role: Role
    feed: Feed

    @property
    def view(self) -> View:
        return self.role.views[self.feed.view]


def action_size(role: Role) -> int:
    return role.actions.size if isinstance(role.actions, Continuous) else role.actions.count


def channels_first(view: View, moved: bool) -> bool:
    return view.channel_axis is not None and (view.channel_axis == 0) != moved


def frame_shape(view: View, moved: bool) -> Shape:
    shape = view.shape
    if not moved:
        return shape
    return (*shape[1:], shape[0]) if view.channel_axis == 0 else (shape[-1], *shape[:-1])


def stacked_shape(view: View, moved: bool, frames: int, axis: StackAxis) -> Shape:
    shape = frame_shape(view, moved)
    if axis == "new" and frames > 1:
        return (frames, *shape)
    if channels_first(view, moved):
        return (shape[0] * frames, *shape[1:])
    return (*shape[:-1], shape[-1] * frames)


def candidates(request: Request) -> Iterator[Fit]:
    """Every input that the game can give within the options, the likeliest first."""
    options = request.options
    known = list(dict.fromkeys(name for role in request.roles for name in role.views))
    if options.view and options.view not in known:
        raise BadInput(
            f"{request.game} has no tensor view {options.view!r}. Choose from: {', '.join(known)}."
        )
    axes: list[StackAxis] = ["channels", "new"] if options.frame_stack > 1 else ["channels"]
    views = [(r, name, view) for r in request.roles for name, view in r.views.items()]
    axes = [options.stack_axis] if options.stack_axis else axes
    for flat, moved, (role, name, view), axis in product((False, True), (False, True), views, axes):
        if options.view in (None, name) and _suits_layout(view, moved, options.layout):
            shape = stacked_shape(view, moved, options.frame_stack, axis)
            feed = Feed(
                view=name,
                shape=[math.prod(shape)] if flat else list(shape),
                move_channels=moved,
                frame_stack=options.frame_stack,
                stack_axis=axis,
                stack_padding=options.stack_padding or ("repeat" if axis == "new" else "zeros"),
            )
            yield Fit(role, feed)


def _suits_layout(view: View, moved: bool, layout: Layout | None) -> bool:
    if view.channel_axis is None:
        return not moved
    return layout is None or channels_first(view, moved) == (layout == "channels_first")


def fits_of(request: Request, shape: Sequence[int | None]) -> list[Fit]:
    """None is an axis of any length. Axes of length 1 do not count."""
    found = []
    for fit in candidates(request):
        given = fit.feed.shape
        pairs = zip(shape, given, strict=False)
        if len(shape) == len(given) and all(mine in (None, theirs) for mine, theirs in pairs):
            found.append(fit)
        elif [n for n in shape if n not in (None, 1)] == [n for n in given if n != 1]:
            feed = fit.feed.model_copy(update={"shape": [n or 1 for n in shape]})
            found.append(Fit(fit.role, feed))
    return found


def choose_fit(request: Request, shape: Sequence[int | None], actions: int | None) -> Fit:
    for fit in fits_of(request, shape):
        if actions in (None, action_size(fit.role)):
            return fit
    raise misfit(request, shape, actions)


def misfit(request: Request, shape: Sequence[int | None], actions: int | None) -> IncompatibleAgent:
    found = f"takes observations of shape {show_shape(shape)}"
    found += f" and has {actions} actions" if actions else ""
    remedy = "Enter it in the game it was trained on."
    size = math.prod(n or 1 for n in shape)
    if actions is None or actions in request.action_sizes:
        remedy += " If it encodes this game another way, wrap it in a Python agent."
        for view in (view for role in request.roles for view in role.views.values()):
            frames, rest = divmod(size, math.prod(view.shape))
            if not rest and 1 <= frames <= MOST_FRAMES and frames != request.options.frame_stack:
                remedy += f" If it was trained on stacked frames, set frame_stack={frames}."
                break
    if chosen := request.options.model_dump(include={"view", "layout"}, exclude_none=True):
        remedy += f" Or leave out {' and '.join(chosen)}."
    return IncompatibleAgent(
        f"{request.name} {found}, but {describe_game(request.game, request.roles)}. {remedy}"
    )


def describe_game(name: str, roles: Sequence[Role]) -> str:
    offers = []
    for role in roles:
        views = " or ".join(f"{show_shape(v.shape)} ({view})" for view, v in role.views.items())
        kind = "continuous actions" if isinstance(role.actions, Continuous) else "actions"
        whose = f" for its {role.name}" if len(roles) > 1 else ""
        seen = f"observations of shape {views}" if views else "no tensor view"
        offers.append(f"{seen} and {action_size(role)} {kind}{whose}")
    return f"{name} has {'; '.join(offers)}"


def show_shape(shape: Sequence[int | None]) -> str:
    return f"({', '.join('any' if n is None else str(n) for n in shape)})"


def note_fit_assumptions(request: Request, fit: Fit) -> None:
    options, feed, view = request.options, fit.feed, fit.view
    if not options.view:
        request.assume(
            f"It sees the {feed.view} view, which fits its input shape, {show_shape(feed.shape)}. "
            "Set view= to choose another."
        )
    if view.channel_axis is not None and not options.layout:
        first = channels_first(view, feed.move_channels)
        flat = sum(n > 1 for n in feed.shape) == 1
        ambiguous = flat or frame_shape(view, True) == view.shape
        if ambiguous or feed.move_channels:
            mine, other = ("first", "last") if first else ("last", "first")
            remedy = "Set layout= to say otherwise."
            if ambiguous:
                remedy = f"Set layout=channels_{other} if it was trained the other way."
            request.assume(
                f"The view is {'flattened' if flat else 'given'} with its channels {mine}, as "
                f"{show_shape(frame_shape(view, feed.move_channels))}. {remedy}"
            )
    if feed.frame_stack > 1 and not (options.stack_axis and options.stack_padding):
        where = "on a new first axis" if feed.stack_axis == "new" else "along the channels"
        start = "zeros" if feed.stack_padding == "zeros" else "copies of the first"
        request.assume(
            f"The seat's last {feed.frame_stack} observations are stacked {where}, oldest first, "
            f"starting from {start}. Set stack_axis= and stack_padding= to change that."
        )


def check_output(request: Request, output: Output) -> None:
    if (output in ("continuous", "gaussian")) != request.continuous:
        mine, theirs = "continuous", "discrete"
        if request.continuous:
            mine, theirs = theirs, mine
        raise IncompatibleAgent(
            f"{request.name} gives {mine} actions, but those of {request.game} are {theirs}. "
            "Enter it in the game it was trained on."
        )
