"""Checks a reading against the game, since it comes from a child or a file that may lie."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from arena.agents.checkpoints.boards import is_board
from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.layers import Measure, layer_arrays, measure
from arena.agents.checkpoints.model_spec import Feed, ModelSpec
from arena.agents.checkpoints.refusals import describe_game
from arena.agents.checkpoints.request import action_size, distinct, encoded_view
from arena.agents.limits import current_limits
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array
from arena.games.spaces import Continuous, Role

WIDEST_LAYER = 2**22
LARGEST_STATE = 2**14
ALL_LAYERS = 2**24
"""The most numbers that the layers may give for one row, all of which are kept for a while."""


def fitting_roles(spec: ModelSpec, feed: Feed, game: str, seats: Sequence[Role]) -> list[Role]:
    roles = [role for role in distinct(seats) if _fits(spec, feed, role, seats, padded=False)]
    if not roles or len(spec.networks) not in (0, 1, len(seats)):
        count = f" for {len(spec.networks)} seats" if len(spec.networks) > 1 else ""
        raise IncompatibleAgent(
            f"The model takes the {feed.view} view, of shape {show_shape(feed.shape)}, and has "
            f"{spec.actions} actions{count}, but {describe_game(game, distinct(seats))}. "
            "Enter it in the game it was trained on."
        )
    if feed.identities == len(seats) and feed.frame_stack == 1 and not feed.planes:
        # It tells all the seats apart, so it was trained in all, on padded spaces.
        return [role for role in distinct(seats) if _fits(spec, feed, role, seats, padded=True)]
    shape = roles[0].views[feed.view].shape
    return [role for role in roles if role.views[feed.view].shape == shape]


def _fits(spec: ModelSpec, feed: Feed, role: Role, seats: Sequence[Role], *, padded: bool) -> bool:
    source, space = role.views.get(feed.view), role.actions
    if source is None or (feed.planes and not is_board(source)):
        return False
    view = encoded_view(source, feed)
    size = math.prod(view.shape) * feed.frame_stack
    own_seats = sum(each.name == role.name for each in seats)
    if isinstance(space, Continuous):
        head = (
            spec.continuous
            and spec.actions == space.size
            and sorted(spec.action_order) in ([], list(range(space.size)))
        )
    elif spec.factored:
        head = bool(space.choices) and spec.actions == sum(space.choices)
    elif order := spec.action_order:
        head = max(order) < space.count and (spec.output == "action" or spec.actions == len(order))
    else:
        spare = padded and (spec.actions or 0) > space.count
        head = spec.actions == space.count or spec.output == "action" or spare
    return (
        head
        and spec.continuous == isinstance(space, Continuous)
        and (size <= feed.observed_size if padded else size == feed.observed_size)
        and not (feed.move_channels and view.channel_axis is None)
        and feed.identities in (0, len(seats), own_seats)
        and (not feed.last_action or padded or feed.last_action == action_size(role))
    )


def check_statistics(feed: Feed, arrays: Mapping[str, Array]) -> None:
    shapes = {arrays[name].shape if name in arrays else None for name in ("mean", "std")}
    shapes |= {arrays["clip"].shape} if "clip" in arrays else set()
    sizes = (1, math.prod(feed.shape), feed.observed_size, feed.observed_size // feed.frame_stack)
    if len(shapes) > 1 or shapes.pop() not in (None, *((size,) for size in sizes)):
        raise UnreadableAgent(
            "The model's normalisation statistics do not fit its input. Use those that were saved "
            "with it."
        )


def check_networks(spec: ModelSpec, feed: Feed, arrays: Mapping[str, Array]) -> list[Measure]:
    """These run in Arena's own process with no deadline, so their work is bounded here."""
    limits, shape = current_limits(), feed.shape
    if any(len(layer.padding) not in (0, 4) for layers in spec.networks for layer in layers):
        raise UnreadableAgent("The model's layers do not form a network: a padding lacks a side.")
    if spec.mask_columns:
        shape = [math.prod(shape) + (spec.actions or 0)]
    try:
        measures = [measure(layers, arrays, shape) for layers in spec.networks]
        if not measures or any(each.widths[-1] != spec.output_width for each in measures):
            raise ValueError(f"they do not end in {spec.output_width} outputs")
        if any(not 0 < width <= WIDEST_LAYER for each in measures for width in each.widths):
            raise ValueError(f"a layer has no outputs, or over {WIDEST_LAYER:,}")
        if any(e.state_size > LARGEST_STATE or sum(e.widths) > ALL_LAYERS for e in measures):
            raise ValueError(f"their state is over {LARGEST_STATE:,}, or their outputs too many")
        noise = arrays["noise"].shape if "noise" in arrays else None
        if noise != ((spec.noise_features, spec.actions) if spec.noise_features else None):
            raise ValueError("their exploration noise does not fit them")
        types = [array.dtype for array in layer_arrays(arrays).values()]
        if spec.state_size or any(each != np.float32 for each in types):
            raise ValueError("they are not plain float32 layers")
    except ValueError as error:
        raise UnreadableAgent(f"The model's layers do not form a network: {error}.") from None
    work = max(each.multiply_adds for each in measures)
    if work > limits.max_multiply_adds:
        raise UnreadableAgent(
            f"The model takes {work:,} multiply-adds a move, more than the limit, "
            f"{limits.cite('max_multiply_adds')}. Export it to ONNX, which runs under a deadline."
        )
    return measures
