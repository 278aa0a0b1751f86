"""Finds where a state dict's norms sit in a chain of linear layers, where that is certain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise

from arena.agents.checkpoints.chaining import Chain, numbered
from arena.games.arrays import Array


@dataclass
class Norms:
    of_input: str | None = None
    before_activation: dict[str, str] = field(default_factory=dict)
    """By the linear layer that each follows."""
    after_activation: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        hidden = [*self.before_activation.values(), *self.after_activation.values()]
        return [self.of_input, *hidden] if self.of_input else hidden


def norm_widths(tensors: Mapping[str, Array]) -> dict[str, int]:
    """Batch and layer norms. A weight alone may as well be an RMSNorm's or a PReLU's."""
    found = {}
    for key, array in tensors.items():
        name, _, part = key.rpartition(".")
        partner = {"weight": "bias", "running_var": "num_batches_tracked"}.get(part)
        if partner and array.ndim == 1 and f"{name}.{partner}" in tensors:
            found[name] = len(array)
    return found


def place_norms(chain: Chain, weights: Mapping[str, Array], widths: Mapping[str, int]) -> Norms:
    """In a Sequential, an index without weights is where the activation sits."""
    norms = Norms()
    siblings: dict[str, list[tuple[int, str]]] = {}
    for name in widths:
        if place := numbered(name):
            siblings.setdefault(place[0], []).append((place[1], name))
    for layer, following in pairwise(chain):
        if not (place := numbered(layer)):
            continue
        parent, start = place
        after = numbered(following)
        stop = after[1] if after and after[0] == parent else None
        between = [
            (index, name)
            for index, name in siblings.get(parent, [])
            if start < index and (stop is None or index < stop)
        ]
        if len(between) != 1 or widths[between[0][1]] != len(weights[layer]):
            continue
        index, name = between[0]
        if index == start + 1 and stop != index + 1:
            norms.before_activation[layer] = name
        elif index > start + 1 and (stop == index + 1 or (not stop and norms.after_activation)):
            norms.after_activation[layer] = name
    inputs, first = weights[chain[0]].shape[1], numbered(chain[0])
    distinctive = all(len(weights[layer]) != inputs for layer in chain)
    fitting = []
    for name in (name for name, width in widths.items() if width == inputs):
        place = numbered(name)
        if place and first and place[0] == first[0]:
            fitting += [name] * (place[1] == first[1] - 1)
        elif distinctive:
            fitting.append(name)
    norms.of_input = fitting[0] if len(fitting) == 1 else None
    return norms
