"""Tells whether a zip was trained on normalised observations. It never holds their statistics."""

import numpy as np

from arena.agents.checkpoints.detection import detect
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.sb3.saved import SavedModel, Space
from arena.errors import MissingOption
from arena.games.arrays import Array

STATISTICS_FILES = ("*.pkl", "*.pickle", "*/vecnormalize.pkl")
"""The last is where the RL Zoo keeps them."""
FEWEST_VALUES = 4
STANDARD_SIZES = (0.25, 3)
"""Between which the median size of normalised values lies. A standard normal's is 0.67."""
OTHER_SCALE = 10
USUAL_CLIP = 10
SMALL_STEP = 0.05
"""A change up to this share of the values is taken for one step of the environment."""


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
    """Where raw values look like standard ones, only a sign of an ordinary step rules it out."""
    if given.dtype != np.float32:
        return False  # Which is all that VecNormalize gives.
    changed, (low, high) = given != original, space.bounds
    if (np.isfinite(low) & np.isfinite(high) & (low >= 0)).all() and _within(space, given):
        return False  # Of values around their mean, some would be negative.
    # Standardising keeps no value but 0, and hardly ever gives a round one.
    if (original[~changed] != 0).any() or np.isin(given[changed], (-1, 0, 1)).any():
        return False
    size, step = np.median(abs(given[changed])), np.median(abs(given - original)[changed])
    return bool(size <= USUAL_CLIP and step > SMALL_STEP * size)


def _whole(values: Array) -> Array:
    return np.asarray(values == values.round())


def _within(space: Space, values: Array) -> bool:
    low, high = space.bounds
    return bool(np.allclose(values, values.clip(low, high), atol=1e-3))
