"""Reads the mean and variance with which observations were normalised in training."""

import math
from typing import Any

import numpy as np

from arena.agents.checkpoints.describing import show_shape
from arena.agents.checkpoints.pickles import Inert, as_array, read_pickle
from arena.agents.checkpoints.request import Fit, Request
from arena.agents.checkpoints.saved import open_npz
from arena.agents.limits import parse_json
from arena.errors import BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Array

EPSILON = 1e-8
"""What VecNormalize and Gymnasium's NormalizeObservation add to the variance by default."""


def normalisation(request: Request, fit: Fit) -> tuple[dict[str, Array], float | None]:
    """The arrays `mean` and `std`, flat, for one frame or the whole stack; and the clip.

    Where only some inputs are clipped, the array `clip` holds the limit of each.
    """
    options = request.options
    fields = _fields(request)
    if fields is None:
        if options.obs_clip:
            raise BadInput("obs_clip applies after normalisation. Set normalize=FILE too.")
        if not (fit.view.binary or fit.view.planes or options.encoder or options.normalize):
            request.assume(
                "No normalisation of observations. If it was trained with VecNormalize or the "
                "like, set normalize=FILE, or obs_mean= and obs_var=."
            )
        return {}, None
    clip = _clip(request, fields)
    if not options.obs_clip and _numbers(fields, "clip_obs", "clip") is None:
        request.assume("Normalised values are not clipped. Set obs_clip=10 for VecNormalize's way.")
    keyed = _by_key(fields)
    if keyed and fit.view.parts:
        return _joined(request, fit, keyed, clip), None
    observed = [each for key, each in keyed.items() if "mask" not in key.lower()]
    if keyed and not observed:
        return {}, None
    if len(observed) > 1:
        raise _other_keys(request, fit, keyed)
    moments = _moments(observed[0] if keyed else fields)
    mean, std = np.broadcast_arrays(*(_flat(request, fit, each) for each in moments))
    return {"mean": mean.copy(), "std": std.copy()}, clip if math.isfinite(clip) else None


def normalise_part(request: Request, key: str, values: Array) -> Array:
    """For a part of a Dict that is no part of the view, such as the mask."""
    fields = _fields(request) or {}
    if key not in (keyed := _by_key(fields)):
        return values
    (mean, std), clip = _moments(keyed[key]), _clip(request, fields)
    return np.asarray((values - mean.ravel()) / std.ravel()).clip(-clip, clip)


def _moments(fields: dict[str, Any]) -> tuple[Array, Array]:
    mean, variance = _numbers(fields, "mean"), _numbers(fields, "var", "variance")
    std, epsilon = _numbers(fields, "std"), _numbers(fields, "epsilon")
    if variance is not None and (variance >= 0).all():
        std = np.sqrt(variance + (EPSILON if epsilon is None else epsilon))
    if mean is None or std is None or not np.isfinite(mean).all() or not (std > 0).all():
        raise UnreadableAgent(
            "Normalisation needs a finite mean and a variance that is not negative. Give a "
            "VecNormalize file, a JSON or .npz file with mean and var, or obs_mean= and obs_var=."
        )
    return mean, std


def _clip(request: Request, fields: dict[str, Any]) -> float:
    saved = _numbers(fields, "clip_obs", "clip")
    return request.options.obs_clip or (math.inf if saved is None else saved.item())


def _by_key(fields: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The statistics of each part of a Dict that has some."""
    running = _mapping(fields.get("obs_rms") or {})
    parts = {} if "mean" in running else running
    return {str(key): fields | _mapping(part) for key, part in parts.items()}


def _joined(
    request: Request, fit: Fit, keyed: dict[str, dict[str, Any]], clip: float
) -> dict[str, Array]:
    """In the order of the view's parts. One without statistics is not clipped either."""
    sizes = dict(fit.view.parts)
    if any(key not in sizes and "mask" not in key.lower() for key in keyed):
        raise _other_keys(request, fit, keyed)
    columns = []
    for key, size in sizes.items():
        mean, std = _moments(keyed[key]) if key in keyed else (np.zeros(size), np.ones(size))
        if not mean.size == std.size == size:
            raise _other_keys(request, fit, keyed)
        columns.append([mean.ravel(), std.ravel(), np.full(size, clip if key in keyed else np.inf)])
    return dict(zip(("mean", "std", "clip"), np.concatenate(columns, axis=1), strict=True))


def _other_keys(request: Request, fit: Fit, keyed: dict[str, dict[str, Any]]) -> IncompatibleAgent:
    saved = ", ".join(f"{key} ({_moments(each)[0].size})" for key, each in keyed.items())
    parts = ", ".join(f"{key} ({size})" for key, size in fit.view.parts)
    return IncompatibleAgent(
        f"The normalisation statistics are for a Dict of {saved}, but the {fit.feed.view} view of "
        f"{request.game} has {parts or 'no keys'}. Use those that were saved with this model."
    )


def _fields(request: Request) -> dict[str, Any] | None:
    options = request.options
    if options.obs_mean is not None or options.obs_var is not None:
        if options.normalize:
            raise BadInput("Give either normalize=, or obs_mean= and obs_var=, not both.")
        return {"mean": options.obs_mean, "var": options.obs_var}
    if options.normalize is None:
        return request.statistics or None
    if options.normalize == "none":
        return None
    data = request.bundle.read_option(options.normalize)
    if data is None:
        raise BadInput(
            f"normalize={options.normalize} names no file. For an upload, it must be one of the "
            "files sent with the model."
        )
    try:
        fields = _parse(data, options.normalize)
    except UnreadableAgent:
        raise
    except Exception:
        raise UnreadableAgent(
            f"{options.normalize} holds no normalisation statistics. Expected VecNormalize's "
            "pickle, or a JSON or .npz file with mean and var."
        ) from None
    # VecNormalize is often there for the rewards alone.
    return None if fields.get("norm_obs") is False else fields


def _parse(data: bytes, name: str) -> dict[str, Any]:
    if data.startswith(b"PK"):
        return _mapping(open_npz(data, name).content)
    fields = _mapping(read_pickle(data) if data.startswith(b"\x80") else parse_json(data))
    running = _mapping(fields.get("obs_rms") or {})
    return fields | running if "mean" in running else fields


def _mapping(value: Any) -> dict[str, Any]:
    return {**(value.fields if isinstance(value, Inert) else value)}


def _numbers(fields: dict[str, Any], *names: str) -> Array | None:
    for name in (*names, *(f"obs_{name}" for name in names)):
        if (value := fields.get(name)) is not None:
            return np.asarray(as_array(value) if isinstance(value, Inert) else value, np.float64)
    return None


def _flat(request: Request, fit: Fit, values: Array) -> Array:
    view, frame = fit.view, math.prod(fit.view.shape)
    if values.size == 1:
        return values.reshape(1)
    if values.size not in (frame, fit.feed.observed_size, math.prod(fit.feed.shape)):
        raise IncompatibleAgent(
            f"The normalisation statistics have shape {show_shape(values.shape)}, but the "
            f"{fit.feed.view} view of {request.game} has {show_shape(view.shape)}. "
            "Use those that were saved with this model."
        )
    if fit.feed.move_channels and values.shape == view.shape and len(set(view.shape)) > 1:
        values = np.moveaxis(values, *((0, -1) if view.channel_axis == 0 else (-1, 0)))
    return values.ravel()
