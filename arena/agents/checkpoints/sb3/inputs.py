"""Matches a zip's observations to the game's views, and tells whether they were normalised."""

import math
from dataclasses import dataclass, replace

import numpy as np

from arena.agents.checkpoints.boards import board_size
from arena.agents.checkpoints.fitting import candidates, channels_first
from arena.agents.checkpoints.formats import detect
from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.model_spec import INPUT
from arena.agents.checkpoints.normalisation import normalise_part
from arena.agents.checkpoints.request import Fit, Request, action_size
from arena.agents.checkpoints.sb3.saved import SavedModel, Space
from arena.errors import IncompatibleAgent, MissingOption
from arena.games.arrays import Array

ONE_HOT_MARKS = {"marks": ["empty", "first", "second"], "marks_mine": ["empty", "mine", "theirs"]}
"""The planes that SB3 makes of a MultiDiscrete board of 0, 1 and 2."""
ONE_HOT_PLANES = [set(planes) for planes in ONE_HOT_MARKS.values()]
STATISTICS_FILES = ("*.pkl", "*.pickle", "*/vecnormalize.pkl")
"""The last is where the RL Zoo keeps them."""
FEWEST_VALUES = 4
STANDARD_SIZES = (0.25, 3)
"""Between which the median size of normalised values lies. A standard normal's is 0.67."""
OTHER_SCALE = 10
USUAL_CLIP = 10


@dataclass(frozen=True)
class Inputs:
    parts: dict[str, Space]
    """Those that the view supplies."""
    mask: str | None
    """The key of the part that holds the legal actions."""
    by_key: bool
    """The view is a flattened Dict too, perhaps in another order."""

    @property
    def shape(self) -> list[int]:
        sizes = [part.size for part in self.parts.values()]
        return [sum(sizes)] if self.by_key else self.whole.shape

    @property
    def whole(self) -> Space:
        """The only part, where they are not matched by key."""
        return next(iter(self.parts.values()))


def match_inputs(request: Request, model: SavedModel) -> Inputs:
    """Also narrows the request's candidates to what the space and its stored example allow."""
    parts = model.observations.parts
    for key, part in parts.items():
        if not part.is_supported:
            raise IncompatibleAgent(
                f"{request.name} observes a {part.kind} space{f' at {key!r}' * bool(key)}, but "
                "Arena gives a Box, a MultiBinary, a Discrete or MultiDiscrete that starts at 0, "
                "or a Dict of those. Wrap it in a Python agent."
            )
    known = {key for role in request.roles for view in role.views.values() for key, _ in view.parts}
    masks = [key for key in parts if "mask" in key.lower() and key not in known]
    mask = masks[0] if len(masks) == 1 and len(parts) > 1 else None
    parts = {key: part for key, part in parts.items() if key != mask}
    inputs = Inputs(parts, mask, by_key=len(parts) > 1 or parts.keys() <= known)
    if inputs.by_key:
        request.candidates = _keyed_fits(request, parts)
    elif inputs.whole.choices:
        request.candidates = _one_hot_fits(request, inputs.whole)
    else:
        low, high = inputs.whole.bounds
        request.bounds = float(low.min()), float(high.max())
    if not inputs.by_key:
        _note_example(request, model, *parts)
    return inputs


def _plain_fits(request: Request) -> list[Fit]:
    return [fit for fit in candidates(request) if not (fit.feed.identities or fit.feed.last_action)]


def _keyed_fits(request: Request, parts: dict[str, Space]) -> list[Fit]:
    sizes = {key: part.size for key, part in parts.items()}
    if request.options.encoder:
        return [_with_parts(fit, sizes) for fit in _plain_fits(request)]
    if fits := [fit for fit in _plain_fits(request) if dict(fit.view.parts) == sizes]:
        return fits
    offered = {_listed(dict(v.parts)) for r in request.roles for v in r.views.values() if v.parts}
    raise IncompatibleAgent(
        f"{request.name} observes a Dict of {_listed(sizes)}, but {request.game} has "
        f"{' or '.join(sorted(offered)) or 'no Dict'}. Enter it in the game it was trained on, or "
        "give encoder=encode.py:encode, a function that returns those parts as one flat array, "
        "in that order and with choices one-hot."
    )


def _listed(sizes: dict[str, int]) -> str:
    return ", ".join(f"{key} ({size})" for key, size in list(sizes.items())[:20])


def _with_parts(fit: Fit, sizes: dict[str, int]) -> Fit:
    views = {fit.feed.view: replace(fit.view, parts=tuple(sizes.items()))}
    return Fit(replace(fit.role, views=views), fit.feed)


def _one_hot_fits(request: Request, space: Space) -> list[Fit]:
    """A board of three values a cell becomes three planes, with the channels last."""
    planes = ONE_HOT_MARKS.get(",".join(request.options.planes or ()))
    if planes:
        request.options = request.options.model_copy(update={"planes": planes})

    def suits(fit: Fit) -> bool:
        view = fit.view
        return not view.planes or (
            space.choices == [3] * math.prod(board_size(view))
            and set(view.planes) in ONE_HOT_PLANES
            and not channels_first(view, fit.feed.move_channels)
        )

    if fits := list(filter(suits, _plain_fits(request))):
        return sorted(fits, key=lambda fit: fit.view.planes[:1] not in ((), ("empty",)))
    raise IncompatibleAgent(
        f"{request.name} observes {len(space.choices)} choices, which it makes {space.size} "
        f"one-hot inputs. For a board of {request.game} it needs three values a cell, and "
        "planes= then lists what 0, 1 and 2 mean, as in planes=empty,mine,theirs. For anything "
        "else, give a function that returns the one-hot inputs, as encoder=encode.py:encode."
    )


def _note_example(request: Request, model: SavedModel, key: str) -> None:
    """The fullest stored position. One with fractions was normalised, and tells nothing."""
    stored = [model.seen(name).get(key) for name in ("_last_obs", "_last_original_obs")]
    rows = [row for each in stored if each is not None for row in each if not (row % 1).any()]
    if rows:
        example = np.ravel(max(rows, key=np.count_nonzero))
        choices = model.observations.parts[key].choices
        if choices and set(choices) == {3}:
            example = example[:, None] == np.arange(3)
        request.example = example.astype(np.float32)


def part_layers(
    request: Request, model: SavedModel, inputs: Inputs, fit: Fit, builder: Builder
) -> dict[str, str]:
    """The layer that gives each part. An image has its channels first, and all else is flat."""
    if not (inputs.by_key or inputs.mask):
        return dict.fromkeys(inputs.parts, INPUT)
    sizes = (
        dict(fit.view.parts) if inputs.by_key else dict.fromkeys(inputs.parts, inputs.whole.size)
    )
    layers, start = {}, 0
    for key, size in sizes.items():
        layer = builder.apply("slice", INPUT, sizes=[start, start := start + size])
        if any(f".extractors.{key}.cnn." in name for name in model.tensors):
            layer = _image(request, inputs, key, builder, layer)
        layers[key] = layer
    if inputs.mask:
        layers[inputs.mask] = _mask(request, model, inputs.mask, fit, builder, start)
    return layers


def _image(request: Request, inputs: Inputs, key: str, builder: Builder, layer: str) -> str:
    """SB3 moves an image's channels to the front, and records only the result."""
    channels, *sides = shape = inputs.parts[key].shape
    layout = "channels_first"
    if inputs.by_key and inputs.parts[key].is_image and channels > 1:
        if not request.options.layout:
            raise MissingOption(
                f"{request.name} does not record where the channels of the image {key!r} were in "
                "its environment. Set layout=channels_last or layout=channels_first.",
                "layout",
                ("channels_last", "channels_first"),
            )
        layout = request.options.layout
    if layout == "channels_first":
        return builder.apply("reshape", layer, sizes=shape)
    layer = builder.apply("reshape", layer, sizes=[*sides, channels])
    return builder.apply("permute", layer, sizes=[2, 0, 1])


def _mask(
    request: Request, model: SavedModel, key: str, fit: Fit, builder: Builder, start: int
) -> str:
    """The legal actions follow the view in the input."""
    count, size = action_size(fit.role), model.observations.parts[key].size
    if request.continuous or not count == size == model.actions.size:
        raise IncompatibleAgent(
            f"{request.name} observes {key!r}, of {size} values, which is no mask of the {count} "
            f"actions of {request.game}. Wrap it in a Python agent."
        )
    layer = builder.apply("slice", INPUT, sizes=[start, start + count])
    if order := request.options.action_order:
        layer = builder.linear(layer, np.equal.outer(order, np.arange(count)))
    illegal, legal = normalise_part(request, key, np.repeat([[0], [1]], count, axis=1))
    return builder.scale(layer, legal - illegal, illegal)


def require_statistics(request: Request, model: SavedModel) -> None:
    if request.options.sets_normalisation or not (sign := _sign(model)):
        return
    files = request.bundle.neighbours(STATISTICS_FILES)
    names = [name for name, data in files if detect(name, data) == "statistics"][:10]
    remedy = "Give the file that VecNormalize saved, beside the zip and as normalize=FILE"
    if names:
        remedy = f"If they lie beside it, set {' or '.join(f'normalize={n}' for n in names)}"
    raise MissingOption(
        f"{request.name} {sign}, but a zip does not hold the statistics. {remedy}. If its "
        "observations were not normalised, as with norm_obs=False, set normalize=none.",
        "normalize",
        (*names, "none"),
    )


def _sign(model: SavedModel) -> str | None:
    """On-policy algorithms keep an original observation only under VecNormalize: their first.

    Off-policy ones always keep one: under VecNormalize the last, and otherwise the one before it.
    """
    last, originals = model.seen("_last_obs"), model.seen("_last_original_obs")
    for key, space in model.observations.parts.items():
        given, original = last.get(key), originals.get(key)
        if original is None or space.kind != "Box":
            continue
        if given is not None and (_whole(given).all() or np.array_equal(given, original)):
            continue
        if not model.off_policy:
            return "was trained under VecNormalize"
        if given is not None and (reason := _difference(space, given, original)):
            return f"seems to have been trained under VecNormalize (its last observation {reason})"
        if given is not None and _could_be_standardised(space, given, original):
            return "may have been trained under VecNormalize (its last observations cannot tell)"
    return None


def _difference(space: Space, given: Array, original: Array) -> str | None:
    """What one step of an environment would hardly do to an observation."""
    if given.dtype != original.dtype:
        return f"was turned from {original.dtype} into {given.dtype}"
    if _within(space, original) and not _within(space, given):
        return "lies outside its space"
    changed = given != original
    if changed.sum() < FEWEST_VALUES or not original.any():
        return None
    if _whole(original).all() and changed.mean() > 0.9:
        return "has fractions where the original has whole numbers"
    size, original_size = (np.median(abs(each[changed])) for each in (given, original))
    alike = size / OTHER_SCALE < original_size < size * OTHER_SCALE
    if STANDARD_SIZES[0] < size < STANDARD_SIZES[1] and original_size and not alike:
        return "is on another scale than the original"
    return None


def _could_be_standardised(space: Space, given: Array, original: Array) -> bool:
    """Only values that standardising would not give rule it out. A small change does not."""
    if given.dtype != np.float32:
        return False  # Which is all that VecNormalize gives.
    changed, (low, high) = given != original, space.bounds
    if (np.isfinite(low) & np.isfinite(high) & (low >= 0)).all() and _within(space, given):
        return False  # Of values around their mean, some would be negative.
    # Standardising keeps no value but 0, and hardly ever gives a round one.
    if (original[~changed] != 0).any() or np.isin(given[changed], (-1, 0, 1)).any():
        return False
    return bool(np.median(abs(given[changed])) <= USUAL_CLIP)


def _whole(values: Array) -> Array:
    return np.asarray(values == values.round())


def _within(space: Space, values: Array) -> bool:
    low, high = space.bounds
    return bool(np.allclose(values, values.clip(low, high), atol=1e-3))
