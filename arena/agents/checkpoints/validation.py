"""Checks a reading against the game, since it comes from a child or a file that may lie."""

import math
from collections.abc import Mapping

import numpy as np

from arena.agents.checkpoints.fitting import action_size, describe_game, show_shape
from arena.agents.checkpoints.layers import Measure, layer_arrays, measure
from arena.agents.checkpoints.reading import Feed, Reading
from arena.agents.limits import current_limits
from arena.errors import IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array
from arena.games.contract import Game
from arena.games.spaces import Role

WIDEST_LAYER = 2**22


def distinct_roles(game: Game) -> list[Role]:
    return list({role.name: role for role in game.roles}.values())


def fitting_roles(reading: Reading, feed: Feed, game: Game) -> list[Role]:
    def fits(role: Role) -> bool:
        view = role.views.get(feed.view)
        return (
            view is not None
            and math.prod(view.shape) * feed.frame_stack == math.prod(feed.shape)
            and not (feed.move_channels and view.channel_axis is None)
            and reading.continuous == game.continuous
            and (reading.actions == action_size(role) or reading.output == "action")
        )

    roles = [role for role in distinct_roles(game) if fits(role)]
    if not roles or len(reading.networks) not in (0, 1, game.seats):
        seats = f" for {len(reading.networks)} seats" if len(reading.networks) > 1 else ""
        offered = describe_game(game.name, distinct_roles(game))
        raise IncompatibleAgent(
            f"The model takes the {feed.view} view, of shape {show_shape(feed.shape)}, and has "
            f"{reading.actions} actions{seats}, but {offered}. "
            "Enter it in the game it was trained on."
        )
    shape = roles[0].views[feed.view].shape
    return [role for role in roles if role.views[feed.view].shape == shape]


def check_statistics(feed: Feed, arrays: Mapping[str, Array]) -> None:
    shapes = {arrays[name].shape if name in arrays else None for name in ("mean", "std")}
    size = math.prod(feed.shape)
    if len(shapes) > 1 or shapes.pop() not in (None, (1,), (size,), (size // feed.frame_stack,)):
        raise UnreadableAgent(
            "The model's normalisation statistics do not fit its input. Use those that were saved "
            "with it."
        )


def check_networks(reading: Reading, feed: Feed, arrays: Mapping[str, Array]) -> list[Measure]:
    """These run in Arena's own process with no deadline, so their work is bounded here."""
    limits, shape = current_limits(), feed.shape
    if reading.mask_columns:
        shape = [math.prod(shape) + (reading.actions or 0)]
    try:
        measures = [measure(layers, arrays, shape) for layers in reading.networks]
        if not measures or any(each.widths[-1] != reading.output_width for each in measures):
            raise ValueError(f"they do not end in {reading.output_width} outputs")
        if any(not 0 < width <= WIDEST_LAYER for each in measures for width in each.widths):
            raise ValueError(f"a layer has no outputs, or over {WIDEST_LAYER:,}")
        types = [array.dtype for array in layer_arrays(arrays).values()]
        if reading.state_size or any(each != np.float32 for each in types):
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
