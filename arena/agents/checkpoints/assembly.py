"""The last step of every network's reader: applies the common options, and lists the defaults."""

from collections.abc import Sequence
from itertools import islice, product
from typing import NamedTuple

from arena.agents.checkpoints.describing import feed_options, note_fit_assumptions
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.layers import Layers
from arena.agents.checkpoints.model_spec import (
    MOST_VARIANTS,
    Checkpoint,
    Feed,
    ModelSpec,
    Search,
    Variant,
)
from arena.agents.checkpoints.normalisation import normalisation
from arena.agents.checkpoints.options import Output, Squash
from arena.agents.checkpoints.refusals import check_output, misfit
from arena.agents.checkpoints.request import Fit, Request, action_size, head_sizes
from arena.errors import BadInput, IncompatibleAgent
from arena.games.spaces import Discrete, Role

DEFAULT_SIMULATIONS = 100
DEFAULT_EXPLORATION = 1.25
SEARCH_OPTIONS = ("simulations", "exploration", "value_side", "value_output", "value_activation")
LAYER_OPTIONS = ("activation", "head_activation", "mean_activation", "value_activation")


class Head(NamedTuple):
    """One way to read a model's outputs as the game's actions."""

    options: dict[str, str]
    order: list[int]
    factored: bool = False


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
    # Weights do not show what `forward` does last, and a deterministic actor usually squashes.
    hidden_squash = (
        network is not None and output == "continuous" and not (options.squash or squash)
    )
    squashes: list[Squash] = [options.squash or squash or "clip"]
    if request.continuous and not (options.squash or squash):
        squashes += ["tanh", "sigmoid", "rescale"] if network else ["rescale", "tanh"]
    variants, guessed = _variants(
        request, fit, _heads(request, fit.role, actions, factored), squashes
    )
    spec = ModelSpec(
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
        squash=squashes[0],
        networks=[network.layers] if network else [],
        built_with=_built_with(request),
        device=options.device or "auto",
        precision=options.precision or "single",
        variants=variants if len(variants) > 1 else [],
        guessed=guessed or hidden_squash,
        may_be_values=may_be_values and not (options.output or options.mode or search),
    )
    return Checkpoint(spec, {**arrays, **(network.arrays if network else {})})


def _built_with(request: Request) -> dict[str, str]:
    given = request.options.model_dump(include=set(LAYER_OPTIONS), exclude_none=True)
    found = {name: values[0] for name, values in request.defaults.items()} | given
    return {
        name: value if isinstance(value, str) else ",".join(value)[:2000]
        for name in LAYER_OPTIONS
        if (value := found.get(name))
    }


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
    request: Request, fit: Fit, heads: list[Head], squashes: list[Squash]
) -> tuple[list[Variant], bool]:
    """Every reading that fits, the chosen one first; and whether that choice is a mere guess."""
    shared = fit.feed.model_dump(include={"clip", "divisor"})
    shapes = [fit.feed.shape, *request.other_shapes]
    others = [each for shape in shapes for each in fits_of(request, shape)]
    others = [each for each in others if each.role.name == fit.role.name]
    if request.options.planes:
        others = [each for each in others if each.feed.by_column == fit.feed.by_column]
    feeds: dict[tuple[tuple[str, str], ...], Feed] = {}
    for each in [fit, *others]:
        feeds.setdefault(tuple(feed_options(each).items()), each.feed.model_copy(update=shared))
    found = (
        Variant(
            options=dict(named) | head.options | {"squash": squash},
            feed=feed,
            factored=head.factored,
            action_order=head.order,
            squash=squash,
        )
        for head, squash, (named, feed) in product(heads, squashes, feeds.items())
    )
    variants = list(islice(found, MOST_VARIANTS))
    _drop_shared_options([each.options for each in variants])
    unnamed_board = bool(fit.feed.planes) and not request.options.planes and len(feeds) > 1
    extras = {(feed.last_action, feed.identities) for feed in feeds.values()}
    groupings = {head.factored for head in heads}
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


def _heads(request: Request, role: Role, actions: int | None, factored: bool | None) -> list[Head]:
    """The ways to read a head of this size."""
    options, space, size = request.options, role.actions, action_size(role)
    if order := options.action_order:
        partial = request.continuous and len(order) < size
        if max(order) >= size or partial or options.output == "factored":
            raise BadInput(
                f"action_order= lists the game's action for each output, and those of "
                f"{request.game} run from 0 to {size - 1}. List those, and not for a factored head."
            )
        return [Head({}, order)]
    if isinstance(space, Discrete) and actions is not None and space.choices:
        fitting = {"factored": sum(space.choices), "joint": size}
        told = options.output if factored is None else ("factored" if factored else "joint")
        names = [
            name
            for name in fitting
            if (name == told if told in fitting else fitting[name] == actions)
        ]
        return [Head({"output": name}, [], name == "factored") for name in names]
    if actions is not None and actions < size:
        request.assume(f"It has no output for action {actions}, the pass, and plays it if it must.")
        return [Head({}, list(range(actions)))]
    usual = Head(
        {"action_order": ",".join(map(str, range(size)))} if space.other_orders else {}, []
    )
    return [
        usual,
        *(Head({"action_order": ",".join(map(str, o))}, [*o]) for o in space.other_orders),
    ]


def rescaled_unless_given(request: Request) -> Squash:
    """For actions that leave a tanh. Some authors pass them on as they are."""
    if not request.options.squash:
        request.assume(
            "Its actions are rescaled from -1 to 1 to the game's bounds. Set squash=clip to take "
            "them as they are."
        )
    unscaled: tuple[Squash, ...] = ("rescale", "clip")
    return request.options.squash or request.default("squash", unscaled)


def choose_fit(request: Request, shape: Sequence[int | None], actions: int | None) -> Fit:
    """The likeliest. `actions` is the size of the model's head, if that is known."""
    for fit in fits_of(request, shape):
        if actions is None or actions in head_sizes(fit.role, request.options):
            return fit
    raise misfit(request, shape, actions)
