"""Says how a model is read: in words, as assumptions, and as the options that ask for it."""

from collections.abc import Sequence

from arena.agents.checkpoints.boards import PLANES
from arena.agents.checkpoints.fitting import channels_first, frame_shape
from arena.agents.checkpoints.model_spec import ModelSpec
from arena.agents.checkpoints.options import UNUSED
from arena.agents.checkpoints.request import Fit, Request

MOST_ACTIONS_LISTED = 20
OUTPUTS = {
    "logits": "logits",
    "probabilities": "probabilities",
    "q_values": "Q-values",
    "action": "an action id",
    "continuous": "the action",
    "gaussian": "a Gaussian",
}
SQUASHES = {
    "clip": "clipped to the bounds",
    "rescale": "rescaled from -1..1",
    "tanh": "through tanh",
    "sigmoid": "through a sigmoid",
}
VALUE_SIDES = {"mover": "the mover", "first": "the first player", "opponent": "the opponent"}


def show_shape(shape: Sequence[int | None]) -> str:
    return f"({', '.join('any' if n is None else str(n) for n in shape)})"


def describe(spec: ModelSpec, fit: Fit, *, normalised: bool, encoder: str | None) -> str:
    """The whole pipeline, in a line."""
    feed, view = fit.feed, fit.view
    seen = [f"the {feed.view} view{f' through {encoder}' if encoder else ''}"]
    if view.planes:
        planes = "; ".join(PLANES[name].words for name in view.planes)
        top_first = feed.top_first if feed.planes else view.top_first
        board = f"{len(view.planes)} plane{'s' * (len(view.planes) > 1)} ({planes})"
        seen = [board if feed.planes else f"{seen[0]}, which is {board}"]
        seen.append(f"{'top' if top_first else 'bottom'} row first")
        seen += ["column by column"] * feed.by_column
    if _has_layout(fit):
        seen.append(f"channels {'first' if channels_first(view, feed.move_channels) else 'last'}")
    seen += [f"its last {feed.frame_stack} frames"] * (feed.frame_stack > 1)
    seen += ["normalised"] * normalised
    seen += ["with its last action"] * bool(feed.last_action)
    seen += [f"with a one-hot seat{' in front' * feed.identity_first}"] * bool(feed.identities)
    given = [OUTPUTS[spec.output] + " for each choice" * spec.factored]
    if spec.action_order != sorted(spec.action_order):
        listed = _joined(spec.action_order).replace(str(UNUSED), "none")
        short = len(spec.action_order) <= MOST_ACTIONS_LISTED
        given.append(f"for the actions {listed}" if short else "in the order of action_order")
    if spec.continuous:
        given.append(SQUASHES[spec.squash])
    if search := spec.search:
        whose = VALUE_SIDES[search.value_side or "mover"]
        given.append(f"searched with {search.simulations} simulations and a value for {whose}")
    if spec.output not in ("action", "continuous"):
        given.append("sampled" if spec.mode == "sample" else "played greedily")
    line = f"It sees {', '.join(seen)}. It gives {', '.join(given)}."
    built = " and ".join(f"{name}={value}" for name, value in spec.built_with.items())
    return f"{line} It is built with {built}." if built else line


def feed_options(fit: Fit) -> dict[str, str]:
    """With which no other feed fits, as far as they apply."""
    feed, view = fit.feed, fit.view
    options = {"view": feed.view}
    if feed.planes:
        options = {"planes": _joined(feed.planes), "rows": "top" if feed.top_first else "bottom"}
        options |= {"cells": "by_column"} if feed.by_column else {}
    if _has_layout(fit):
        first = channels_first(view, feed.move_channels)
        options["layout"] = "channels_first" if first else "channels_last"
    if feed.frame_stack > 1:
        options["stack_axis"] = feed.stack_axis
    place = "one_hot_first" if feed.identity_first else "one_hot"
    options["agent_id"] = place if feed.identities else "none"
    options["last_action"] = "one_hot" if feed.last_action else "none"
    return options


def _joined(values: Sequence[object]) -> str:
    return ",".join(map(str, values))


def _has_layout(fit: Fit) -> bool:
    view = fit.view
    return view.channel_axis is not None and view.shape[view.channel_axis] > 1


def note_fit_assumptions(request: Request, fit: Fit) -> None:
    options, feed, view = request.options, fit.feed, fit.view
    if not (options.view or options.encoder or feed.planes):
        request.assume(
            f"It sees the {feed.view} view, which fits its input shape, {show_shape(feed.shape)}. "
            f"Set view={' or planes=' * bool(view.planes)} to choose another."
        )
    if feed.planes and not options.planes:
        request.assume(f"It sees the board as planes={_joined(feed.planes)}. Set that otherwise.")
    if _has_layout(fit) and not options.layout:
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
    if feed.last_action and not options.last_action:
        request.assume(
            f"{feed.last_action} of its inputs are the seat's last action, after the observation. "
            "Set last_action=none if they are not."
        )
    if feed.identities and not options.agent_id:
        request.assume(
            f"Its last {feed.identities} inputs are the seat, one-hot. Set agent_id= otherwise."
        )
