"""Sorts a tree of parameters into the modules that own them, and builds each kind."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.agents.checkpoints.chaining import natural_order
from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.options import Activation
from arena.games.arrays import Array

Kind = Literal["dense", "convolution", "layer_norm", "batch_norm", "gru", "lstm"]
COLLECTIONS = ("params", "batch_stats")
"""Flax keeps one module's arrays under the same path in each of these."""
NNX_WRAPPER = re.compile(r"(?<=\.)(kernel|bias|scale|mean|var|log_?std)\._?(?:raw_)?value$")
GATES: dict[Kind, str] = {"gru": "rzn", "lstm": "ifgo"}
"""Flax's letters for them, in torch's order."""
GATE = re.compile(r"(.+)\.([ih][rznifgo]\.(?:kernel|bias))")
CONVOLUTION = re.compile(r"conv(?!.*(transpose|local))")
"""Those two kinds have kernels of four axes too."""
FLAX_EPSILON, HAIKU_EPSILON, BATCH_EPSILON = 1e-6, 1e-5, 1e-5


@dataclass(frozen=True, eq=False)
class Module:
    name: str
    kind: Kind
    arrays: Mapping[str, Array]
    inputs: int
    outputs: int
    """Channels, for a module that works on an image."""

    @property
    def is_norm(self) -> bool:
        return self.kind in ("layer_norm", "batch_norm")

    @property
    def lacks_statistics(self) -> bool:
        return self.kind == "batch_norm" and not self.arrays.keys() >= {"mean", "var"}

    def build(self, builder: Builder, source: str, activation: Activation, *, image: bool) -> str:
        """An `image` has its channels last, on the way in and on the way out."""
        if image and self.kind in ("convolution", "batch_norm"):
            last = self._build(
                builder, builder.apply("permute", source, sizes=[2, 0, 1]), activation
            )
            return builder.apply("permute", last, sizes=[1, 2, 0])
        return self._build(builder, source, activation)

    def _build(self, builder: Builder, source: str, activation: Activation) -> str:
        own = self.arrays
        if self.kind in ("dense", "convolution"):
            kernel, bias = own["kernel" if "kernel" in own else "w"], own.get("bias", own.get("b"))
            if self.kind == "dense":
                return builder.linear(source, kernel.T, bias, activation)
            same = [side for k in kernel.shape[1::-1] for side in ((k - 1) // 2, k // 2)]
            weight = kernel.transpose(3, 2, 0, 1)
            return builder.convolution(source, weight, bias, activation, padding=same)
        if self.is_norm:
            last = self._normalise(builder, source)
        else:
            gates, zeros = GATES[self.kind], np.zeros(self.outputs)
            stacked = []
            for side in "ih":
                stacked.append(np.concatenate([own[f"{side}{g}.kernel"].T for g in gates]))
                stacked.append(np.concatenate([own.get(f"{side}{g}.bias", zeros) for g in gates]))
            last = builder.recurrent(source, "gru" if self.kind == "gru" else "lstm", *stacked)
        return last if activation == "none" else builder.activate(last, activation)

    def _normalise(self, builder: Builder, source: str) -> str:
        own = self.arrays
        scale = own.get("scale", np.ones(self.inputs))
        bias = own.get("bias", own.get("offset", np.zeros(self.inputs)))
        if self.kind == "layer_norm":
            epsilon = HAIKU_EPSILON if "offset" in own else FLAX_EPSILON
            return builder.layer_norm(source, scale, bias, epsilon)
        factor = scale / np.sqrt(own["var"].astype(np.float64) + BATCH_EPSILON)
        return builder.scale(source, factor, bias - own["mean"] * factor)


def dotted(key: str) -> str:
    """Whichever way its parts were joined, and without Haiku's marks and NNX's wrappers."""
    parts = [p for p in re.split(r"[.,/]+", key) if p not in ("", "_mapping") and p[0] != "~"]
    return NNX_WRAPPER.sub(r"\1", ".".join(parts))


def without_collections(path: str) -> str:
    return ".".join(part for part in path.split(".") if part not in COLLECTIONS)


def find_modules(tensors: Mapping[str, Array]) -> tuple[dict[str, Module], dict[str, Array]]:
    """The modules in the order of their names, and the tensors that are part of none."""
    owners: dict[str, dict[str, str]] = {}
    for key in tensors:
        path = without_collections(key)
        gate = GATE.fullmatch(path)
        name, part = gate.groups() if gate else path.rpartition(".")[::2]
        if part in owners.setdefault(name, {}):
            raise ValueError(f"it holds {path} twice")
        owners[name][part] = key
    modules: dict[str, Module] = {}
    others: dict[str, Array] = {}
    for name in sorted(owners, key=_creation_order):
        arrays = {part: tensors[key] for part, key in owners[name].items()}
        if module := _module(name or "dense", arrays):
            modules[module.name] = module
        else:
            others |= {key: tensors[key] for key in owners[name].values()}
    return modules, others


def _creation_order(name: str) -> list[list[tuple[str, int]]]:
    """Haiku leaves the first module of a class without a number."""
    return [natural_order(part) for part in name.split(".")]


def _module(name: str, arrays: Mapping[str, Array]) -> Module | None:
    parts, last = set(arrays), name.rpartition(".")[2].lower()
    kinds: dict[int, Kind] = (
        {2: "dense", 4: "convolution"} if CONVOLUTION.match(last) else {2: "dense"}
    )
    for kernel, bias in (("kernel", "bias"), ("w", "b")):
        if parts - {bias} == {kernel} and (kind := kinds.get(arrays[kernel].ndim)):
            inputs, outputs = arrays[kernel].shape[-2:]
            sound = bias not in parts or arrays[bias].shape == (outputs,)
            return Module(name, kind, arrays, inputs, outputs) if sound else None
    for kind, gates in GATES.items():
        kernels = {f"{side}{gate}.kernel" for side in "ih" for gate in gates}
        if {part.replace("bias", "kernel") for part in parts} == kernels <= parts:
            shape = arrays[f"i{gates[0]}.kernel"].shape
            return Module(name, kind, arrays, shape[0], shape[1]) if len(shape) == 2 else None
    # Other kinds of normalisation have the same arrays, so only the name tells.
    shapes = {each.shape for each in arrays.values()}
    if len(shapes) == 1 and len(shape := shapes.pop()) == 1:
        if parts <= {"scale", "bias", "offset"} and re.search(r"layer_?norm|^ln(\b|_|\d)", last):
            return Module(name, "layer_norm", arrays, shape[0], shape[0])
        if parts <= {"scale", "bias", "mean", "var"} and re.search(r"batch_?norm|^bn", last):
            return Module(name, "batch_norm", arrays, shape[0], shape[0])
    return None
