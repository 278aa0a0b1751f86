"""A setting that a file does not record has a library's default, and other values as readings."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice, product

from arena.agents.checkpoints.model_spec import MOST_VARIANTS, Checkpoint, ModelSpec, Variant

MOST_CROSSED = 320
"""Beyond so many readings, a further value is tried only with the likeliest input and head."""


def add_readings(
    spec: ModelSpec,
    defaults: Mapping[str, Sequence[str]],
    read_with: Callable[[dict[str, str]], Checkpoint],
) -> None:
    """Reading the file again for each value makes sure that its option gives what was tried."""
    settings = [dict(zip(defaults, values, strict=True)) for values in product(*defaults.values())]
    found = _variants(spec, spec, settings[0])
    for options in islice(settings, 1, None):
        others = _variants(read_with(options).spec, spec, options)
        found += others if len(found) + len(others) <= MOST_CROSSED else others[:1]
    spec.variants, spec.defaults = found[:MOST_VARIANTS], settings[0]


def _variants(spec: ModelSpec, usual: ModelSpec, options: dict[str, str]) -> list[Variant]:
    layers = zip(spec.networks[0], usual.networks[0], strict=True)
    activations = {own.name: own.activation for own, other in layers if own != other}
    changes = {"activations": activations, "built_with": spec.built_with}
    only = {name: getattr(spec, name) for name in ("feed", "factored", "action_order", "squash")}
    return [
        each.model_copy(update=changes | {"options": each.options | options})
        for each in spec.variants or [Variant(options={}, **only)]
    ]
