"""The last step of every network's reader: applies the common options, and lists the defaults."""

from itertools import islice

from arena.agents.checkpoints.describing import feed_options, note_fit_assumptions
from arena.agents.checkpoints.fitting import Fit, fits_of
from arena.agents.checkpoints.layers import Layers
from arena.agents.checkpoints.normalisation import normalisation
from arena.agents.checkpoints.options import CheckpointOptions, Output, Squash
from arena.agents.checkpoints.reading import (
    MOST_VARIANTS,
    Checkpoint,
    Feed,
    Reading,
    Search,
    Variant,
)
from arena.agents.checkpoints.refusals import check_output
from arena.agents.checkpoints.request import Request
from arena.errors import BadInput, IncompatibleAgent
from arena.games.spaces import Discrete, Role

DEFAULT_SIMULATIONS = 100
DEFAULT_EXPLORATION = 1.5
SEARCH_OPTIONS = ("simulations", "exploration", "value_side", "value_output")


def assemble_checkpoint(
    request: Request,
    fit: Fit,
    *,
    format: str,
    output: Output,
    actions: int | None,
    network: Layers | None = None,
    has_value: bool = False,
    squash: Squash | None = None,
    divisor: float | None = None,
    factored: bool | None = None,
    may_be_values: bool = False,
) -> Checkpoint:
    """`actions` is the size of the head. The last four say what the file tells, if it does.

    `has_value` is for a model that is no rebuilt `network`.
    """
    options, fit = request.options, Fit(fit.role, fit.feed.model_copy())
    check_output(request, output)
    note_fit_assumptions(request, fit)
    arrays, fit.feed.clip = normalisation(request, fit)
    fit.feed.divisor = options.obs_divisor or divisor or 1
    if fit.view.high == 255 and not (options.obs_divisor or divisor or arrays):
        request.assume("Pixels are given from 0 to 255. Set obs_divisor=255 if it expects 0 to 1.")
    if request.continuous and not (options.squash or squash):
        request.assume(
            "Its actions are clipped to the game's bounds. Set squash=rescale if they run from "
            "-1 to 1, or squash=tanh if they are yet to be squashed."
        )
    only_moves = output in ("action", "continuous")
    if only_moves and options.mode == "sample":
        raise BadInput(
            f"{request.name} gives actions, not a distribution, so there is nothing to sample. "
            "Leave out mode."
        )
    has_value = network.has_value if network else has_value
    search = _search(request, output, has_value=has_value)
    variants, guessed = _variants(request, fit, actions, factored)
    reading = Reading(
        format=format,
        feed=fit.feed,
        output=output,
        actions=actions,
        factored=variants[0].factored,
        action_order=variants[0].action_order,
        has_value=has_value,
        search=search,
        mode=options.mode
        or ("greedy" if only_moves or search or output == "q_values" else "sample"),
        squash=options.squash or squash or "clip",
        networks=[network.layers] if network else [],
        device=options.device or "auto",
        variants=variants if len(variants) > 1 else [],
        guessed=guessed,
        may_be_values=may_be_values and not (options.output or options.mode or search),
    )
    return Checkpoint(reading, {**arrays, **(network.arrays if network else {})})


def _search(request: Request, output: Output, *, has_value: bool) -> Search | None:
    options = request.options
    if not options.search:
        if given := [name for name in SEARCH_OPTIONS if getattr(options, name)]:
            raise BadInput(f"{given[0]}= is a setting of the search. Add search=puct.")
        return None
    if output not in ("logits", "probabilities", "q_values"):
        raise IncompatibleAgent(
            f"Search needs a score for each of the moves, which {request.name} does not give. "
            "Leave out search."
        )
    if not has_value and output != "q_values":
        raise IncompatibleAgent(
            f"Search needs a value head or Q-values, and Arena finds neither in {request.name}. "
            "Save it with its value head, or leave out search."
        )
    return Search(
        simulations=options.simulations or DEFAULT_SIMULATIONS,
        exploration=options.exploration or DEFAULT_EXPLORATION,
        value_side=options.value_side if has_value else "mover",
    )


def _variants(
    request: Request, fit: Fit, actions: int | None, factored: bool | None
) -> tuple[list[Variant], bool]:
    """Every reading that fits, the chosen one first; and whether that choice is a mere guess."""
    shared = fit.feed.model_dump(include={"clip", "divisor"})
    others = [each for each in fits_of(request, fit.feed.shape) if each.role.name == fit.role.name]
    if request.options.planes:
        others = [each for each in others if each.feed.by_column == fit.feed.by_column]
    feeds: dict[tuple[tuple[str, str], ...], Feed] = {}
    for each in [fit, *others]:
        feeds.setdefault(tuple(feed_options(each).items()), each.feed.model_copy(update=shared))
    heads = _heads(request, fit.role, actions, factored)
    found = (
        Variant(options=dict(named) | head, feed=feed, factored=grouped, action_order=order)
        for head, grouped, order in heads
        for named, feed in feeds.items()
    )
    variants = list(islice(found, MOST_VARIANTS))
    _drop_shared_options([each.options for each in variants])
    unnamed_board = bool(fit.feed.planes) and not request.options.planes and len(feeds) > 1
    extras = {(feed.last_action, feed.identities) for feed in feeds.values()}
    groupings = {grouped for _, grouped, _ in heads}
    return variants, unnamed_board or len(groupings) > 1 or (
        len(extras) > 1 and (0, 0) not in extras
    )


def _drop_shared_options(options: list[dict[str, str]]) -> None:
    """One on which all agree is not needed to tell them apart."""
    kept = ("view", "planes", "rows") if any("planes" in each for each in options) else ()
    for name in {name for each in options for name in each}.difference(kept):
        if len({each[name] for each in options if name in each}) == 1 and name != "cells":
            for each in options:
                each.pop(name, None)


def _heads(
    request: Request, role: Role, actions: int | None, factored: bool | None
) -> list[tuple[dict[str, str], bool, list[int]]]:
    """The ways to read a head of this size: its options, whether it is factored, and its order."""
    options, space = request.options, role.actions
    if not isinstance(space, Discrete):
        if options.action_order:
            raise BadInput(f"The actions of {request.game} are continuous. Leave out action_order.")
        return [({}, False, [])]
    if options.action_order:
        return [({}, False, _checked_order(request, options, space))]
    if actions is not None and space.choices:
        fitting = {"factored": sum(space.choices), "joint": space.count}
        told = options.output if factored is None else ("factored" if factored else "joint")
        names = [told] if told in fitting else [n for n, size in fitting.items() if size == actions]
        return [({"output": str(name)}, name == "factored", []) for name in names]
    if actions is not None and actions < space.count:
        request.assume(
            f"It has no output for action {actions}, the pass, which it plays if it must."
        )
        return [({}, False, list(range(actions)))]
    orders = [range(space.count), *space.other_orders] if space.other_orders else []
    named = [{"action_order": ",".join(map(str, order))} for order in orders] or [{}]
    return list(zip(named, [False] * len(named), [[], *map(list, orders[1:])], strict=True))


def _checked_order(request: Request, options: CheckpointOptions, space: Discrete) -> list[int]:
    order = options.action_order or []
    if max(order) >= space.count or options.output == "factored":
        raise BadInput(
            f"action_order= lists the game's action for each output, and those of {request.game} "
            f"run from 0 to {space.count - 1}. List no others, and not beside output=factored."
        )
    return order
