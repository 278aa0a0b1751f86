"""Finds the ways in which a game can give a model its input."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from arena.agents.checkpoints import boards
from arena.agents.checkpoints.model_spec import Feed
from arena.agents.checkpoints.options import AgentId, Layout, StackAxis
from arena.agents.checkpoints.request import Fit, Request, action_size
from arena.errors import BadInput
from arena.games.spaces import View

Shape = tuple[int, ...]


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


def candidates(request: Request) -> list[Fit]:
    """Every input that the game can give within the options, the likeliest first."""
    if request.candidates is None:
        _check_options(request)
        views = [Fit(r, Feed(view=name, shape=[])) for r in request.roles for name in r.views]
        own = [fit for fit in views if _suits_view(request, fit)]
        request.candidates = [
            *_arrangements(request, own),
            *_arrangements(request, list(_boards(request, views, own))),
        ]
    return request.candidates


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
    # Authors declare spaces loosely, so what rules everything out tells nothing.
    for agrees in (_could_give_example, _has_declared_range):
        found = [fit for fit in found if not fit.view.planes or agrees(request, fit)] or found
    return found


def _check_options(request: Request) -> None:
    options = request.options
    views = {name: view for role in request.roles for name, view in role.views.items()}
    if options.view and options.view not in views:
        raise BadInput(
            f"{request.game} has no tensor view {options.view!r}. Choose from: {', '.join(views)}."
        )
    if options.planes or options.rows or options.cells:
        if not any(map(boards.is_board, views.values())):
            raise BadInput(
                "planes=, rows= and cells= describe the board of connect_four, tic_tac_toe or "
                f"othello, and do not apply to {request.game}. Leave them out, or use encoder=."
            )
        if options.view:
            raise BadInput("view= names a whole encoding. Give either that, or planes= and rows=.")


def _suits_view(request: Request, fit: Fit) -> bool:
    options = request.options
    return (
        options.view in (None, fit.feed.view)
        and not options.planes
        and options.rows in (None, "top" if fit.view.top_first else "bottom")
        and options.cells != "by_column"
    )


def _boards(request: Request, views: list[Fit], own: list[Fit]) -> Iterator[Fit]:
    """Those that differ from the game's own views."""
    options = request.options
    source = next((fit for fit in views if boards.is_board(fit.view)), None)
    if source is None or options.view:
        return
    known = {(fit.view.planes, fit.view.top_first, False) for fit in own}
    # Where the moves are the cells, a board that is turned with its moves is the same game.
    turns = _stones_fall(source)
    rows = (
        [options.rows] if options.rows else ["top", "bottom"][: 1 + (turns and not options.planes)]
    )
    cells = [options.cells] if options.cells else ["by_row", "by_column"][: 1 + turns]
    listed = [tuple(options.planes)] if options.planes else boards.usual_planes()
    for order, planes, row in product(cells, listed, rows):
        form = (planes, row == "top", order == "by_column")
        if form not in known:
            update = {"planes": list(planes), "top_first": form[1], "by_column": form[2]}
            yield Fit(source.role, source.feed.model_copy(update=update))


def _stones_fall(fit: Fit) -> bool:
    return action_size(fit.role) == boards.board_size(fit.role.views[fit.feed.view])[1]


def _arrangements(request: Request, fits: list[Fit]) -> Iterator[Fit]:
    options, frames = request.options, request.options.frame_stack
    axes: list[StackAxis] = ["channels", "new"] if frames > 1 else ["channels"]
    axes = [options.stack_axis] if options.stack_axis else axes
    plain = []
    for moved, fit, axis in product((False, True), fits, axes):
        if _suits_layout(view := fit.view, moved, options.layout):
            update = {
                "shape": list(stacked_shape(view, moved, frames, axis)),
                "move_channels": moved,
                "frame_stack": frames,
                "stack_axis": axis,
                "stack_padding": options.stack_padding or ("repeat" if axis == "new" else "zeros"),
            }
            plain.append(Fit(fit.role, fit.feed.model_copy(update=update)))
    if options.agent_id in (None, "none") and options.last_action in (None, "none"):
        yield from plain
        yield from (_flattened(fit, 0, 0, "none") for fit in plain)
    for fit in plain:
        yield from (_flattened(fit, *extras) for extras in _extras(request, fit))


def _suits_layout(view: View, moved: bool, layout: Layout | None) -> bool:
    if view.channel_axis is None:
        return not moved
    return layout is None or channels_first(view, moved) == (layout == "channels_first")


def _extras(request: Request, fit: Fit) -> Iterator[tuple[int, int, AgentId]]:
    """The widths of a last action and of a seat's id, and where the id goes.

    Unasked, these are not looked for beside a board, where they would fit nearly any size.
    """
    options, unasked = request.options, not fit.view.planes
    places: list[AgentId] = ["none", "one_hot", "one_hot_first"] if unasked else ["none"]
    places = [options.agent_id] if options.agent_id else places
    wanted = {None: [False, True] if unasked else [False], "none": [False], "one_hot": [True]}
    seats = dict.fromkeys([len(request.seats), request.seats.count(fit.role.name)])
    for last_action, place in product(wanted[options.last_action], places):
        widths = [0] if place == "none" else [count for count in seats if count > 1]
        if last_action or place != "none":
            yield from ((last_action * action_size(fit.role), width, place) for width in widths)


def _flattened(fit: Fit, last_action: int, identities: int, place: AgentId) -> Fit:
    update = {
        "shape": [math.prod(fit.feed.shape) + last_action + identities],
        "last_action": last_action,
        "identities": identities,
        "identity_first": place == "one_hot_first",
    }
    return Fit(fit.role, fit.feed.model_copy(update=update))


def _could_give_example(request: Request, fit: Fit) -> bool:
    example, feed, view = request.example, fit.feed, fit.view
    if example is None or example.size != math.prod(view.shape):
        return True
    planes = example.reshape(frame_shape(view, feed.move_channels))
    planes = planes if channels_first(view, feed.move_channels) else np.moveaxis(planes, -1, 0)
    top_first = feed.top_first if feed.planes else view.top_first
    return boards.could_be_position(
        planes.swapaxes(1, 2) if feed.by_column else planes,
        view.planes,
        falls_to=(-1 if top_first else 0) if _stones_fall(fit) else None,
    )


def _has_declared_range(request: Request, fit: Fit) -> bool:
    """Only a single plane is told by its range: zeros and ones are often declared wider."""
    if request.bounds is None:
        return True
    (low, high), view = request.bounds, fit.view
    if len(view.planes) == 1:
        return (low, high) == (view.low, view.high)
    return low <= view.low and view.high <= high
