"""Builds a network from the named layers of a state dict, and notices those that are left over."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.options import ACTIVATIONS, USUAL_ACTIVATIONS, Activation, Ending
from arena.agents.checkpoints.request import Request
from arena.errors import BadInput, MissingOption
from arena.games.arrays import Array

NOISY_MEANS = {"weight_mu": "weight", "bias_mu": "bias", "mu_W": "weight", "mu_bias": "bias"}
NOISE = re.compile(r"\.((weight|bias)_(sigma|epsilon)|sigma_W|sigma_bias|eps_[pq])$")
NORM_PARTS = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")
GRU_PARTS = ("weight_ih", "bias_ih", "weight_hh", "bias_hh")
EPSILON = 1e-5
"""Torch's default for its norms."""


def without_noise(tensors: Mapping[str, Array]) -> dict[str, Array]:
    """Noisy layers (Fortunato et al., 2018) as linear ones, which they are in evaluation."""
    parts = (
        (*key.rpartition("."), array) for key, array in tensors.items() if not NOISE.search(key)
    )
    return {name + dot + NOISY_MEANS.get(part, part): array for name, dot, part, array in parts}


def choose_part(request: Request, scopes: Sequence[str]) -> str:
    """The only one of these actors, each a path that ends in a dot, or the one in `layers=`."""
    named = tuple(f"{name}." for name in request.options.layers or ())
    found = [scope for scope in scopes if not named or scope.startswith(named)]
    if not found and not any(scopes):
        raise BadInput(f"{request.name} holds one network, and plays as a whole. Leave out layers.")
    if len(found) != 1:
        names = tuple(scope[:-1] for scope in scopes[:20])
        raise MissingOption(
            f"{request.name} holds the actors {', '.join(names)}. Say which one plays in "
            f"{request.game}, as in layers={names[0]}.",
            "layers",
            names,
        )
    return found[0]


def ask_for_activation(request: Request, finding: str) -> MissingOption:
    return MissingOption(
        f"{request.name} {finding}, and a wrong one plays worse without any sign. Add "
        f"activation=relu, activation=tanh, or another of: {', '.join(ACTIVATIONS[2:])}.",
        "activation",
        ACTIVATIONS,
    )


def relu_unless_given(request: Request, library: str) -> list[Activation]:
    if not request.options.activation:
        request.assume(f"Its activation is ReLU, as is usual in {library}. Set activation= if not.")
    return request.options.activation or [request.default("activation", USUAL_ACTIVATIONS)]


def head_activation(request: Request) -> Activation:
    """For a head with hidden layers, which both Tianshou and RLlib set apart from the trunk."""
    return request.options.head_activation or request.default(
        "head_activation", USUAL_ACTIVATIONS[:2]
    )


def value_activation(request: Request, layer: str) -> Ending:
    """A tanh keeps the values in their order, so no trial could find it."""
    if not request.options.value_activation:
        raise MissingOption(
            f"{request.name} does not record whether its value, from {layer}, goes through a tanh. "
            "Add value_activation=tanh if it does, as in AlphaZero, or value_activation=none, as "
            "in PPO.",
            "value_activation",
            ("tanh", "none"),
        )
    return request.options.value_activation


def each_activation(chosen: Sequence[Activation], layers: int) -> list[Activation]:
    if len(chosen) not in (1, layers):
        raise BadInput(
            f"activation= lists {len(chosen)}, but the policy has {layers} hidden layers. "
            "Give one for all, or one for each."
        )
    return list(chosen) * (layers if len(chosen) == 1 else 1)


class StateDict(Builder):
    def __init__(self, tensors: Mapping[str, Array]) -> None:
        super().__init__()
        self.tensors = without_noise(tensors)
        self._used: set[str] = set()

    def has(self, name: str) -> bool:
        return f"{name}.weight" in self.tensors

    def weight(self, name: str) -> Array:
        return self.tensors[f"{name}.weight"]

    def take(self, key: str) -> Array:
        self._used.add(key)
        return self.tensors[key]

    def affine(self, name: str) -> tuple[Array, Array]:
        weight, bias = self.take(f"{name}.weight"), f"{name}.bias"
        return weight, self.take(bias) if bias in self.tensors else np.zeros(len(weight))

    def layers_in(self, scope: str) -> list[str]:
        """Those with a weight, in the file's order. The scope ends in a dot."""
        keys = (key for key in self.tensors if key.startswith(scope) and key.endswith(".weight"))
        return [key.removesuffix(".weight") for key in keys]

    def unused(self, *scopes: str) -> list[str]:
        return [key for key in self.tensors if key.startswith(scopes) and key not in self._used]

    def dense(self, source: str, name: str, activation: Activation = "none") -> str:
        return self.linear(source, *self.affine(name), activation)

    def norm(self, source: str, name: str, epsilon: float = EPSILON) -> str:
        """A batch norm if it has running statistics, and otherwise a layer norm."""
        keys = {part: f"{name}.{part}" for part in NORM_PARTS}
        own = {part: self.take(key) for part, key in keys.items() if key in self.tensors}
        if "running_var" not in own:
            weight = own["weight"]
            return self.layer_norm(source, weight, own.get("bias", 0 * weight), epsilon)
        factor = own.get("weight", 1) / np.sqrt(own["running_var"] + epsilon)
        return self.scale(source, factor, own.get("bias", 0) - factor * own["running_mean"])

    def gru(self, source: str, name: str, suffix: str = "") -> str:
        return self.recurrent(source, "gru", *(self.take(f"{name}.{p}{suffix}") for p in GRU_PARTS))

    def joined(self, source: str, names: Iterable[str]) -> str:
        """Linear layers side by side."""
        weights, biases = zip(*map(self.affine, names), strict=True)
        return self.linear(source, np.concatenate(weights), np.concatenate(biases))

    def dueling(self, value: tuple[str, str], advantage: tuple[str, str]) -> str:
        """V + A - mean(A) (Wang et al., 2016). Each is a source, and the last layer to apply.

        With several atoms for each action, the value has as many outputs.
        """
        value_weight, value_bias = self.affine(value[1])
        weight, bias = self.affine(advantage[1])
        actions = len(weight) // len(value_weight)

        def centred(array: Array) -> Array:
            grouped = array.reshape(actions, -1)
            return np.reshape(grouped - grouped.mean(axis=0), array.shape)

        return self.apply(
            "add",
            self.linear(
                value[0], np.tile(value_weight, (actions, 1)), np.tile(value_bias, actions)
            ),
            self.linear(advantage[0], centred(weight), centred(bias)),
        )

    def mean_return(self, source: str, width: int, atoms: int, support: Array | None) -> str:
        """Of a distribution for each action: logits over a support, or else quantiles."""
        actions = width // atoms
        if support is not None:
            return self.expectation(source, actions, support)
        return self.linear(source, np.kron(np.eye(actions), np.full(atoms, 1 / atoms)))

    def with_deviation(self, mean: str, log_std: Array) -> str:
        """A Gaussian's means, and then log deviations that do not depend on the observation."""
        first = self.apply("slice", mean, sizes=[0, 1])
        return self.apply(
            "concatenate", mean, self.linear(first, np.zeros((log_std.size, 1)), log_std)
        )

    def stretch(self, source: str, width: int, factor: float, offset: float = 0) -> str:
        return self.scale(source, np.full(width, factor), np.full(width, offset))

    def clamp(self, source: str, width: int, low: float, high: float) -> str:
        middle, reach = (low + high) / 2, (high - low) / 2
        unit = self.stretch(source, width, 1 / reach, -middle / reach)
        return self.stretch(self.activate(unit, "hardtanh"), width, reach, middle)
