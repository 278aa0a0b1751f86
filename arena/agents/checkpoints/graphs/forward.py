"""Works out how a module's `forward` may be called, and turns what it returns into tensors."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import distributions

from arena.agents.checkpoints.graphs.graph import MASK_NAME, RESET_NAME, STATE_NAME

RECURRENT_WEIGHT = re.compile(r"(.*)weight_hh(?:_l(\d+))?")
OPTIONAL_STATE = re.compile(rf"{STATE_NAME.pattern}|state|hid|carry|^hx?s$|^hc$", re.IGNORECASE)
LSTM_GATES = 4
Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Core:
    """A GRU, an LSTM or a plain RNN, or a cell of one."""

    layers: int
    size: int
    lstm: bool

    def shapes(self, batch: Shape) -> list[Shape]:
        """Of its state: as torch's layers keep it, as their cells do, and with the batch first."""
        layered = (self.layers, *batch, self.size)
        flat = (*batch, self.size) if self.layers == 1 else layered
        return [layered, flat, (*batch, self.layers, self.size)]


@dataclass(frozen=True)
class Slot:
    """One tensor among the arguments that follow the observation."""

    name: str
    shape: Shape
    is_mask: bool = False


Arguments = dict[str, Any]
"""By name: a slot, or tuples of slots."""


class Forward:
    def __init__(self, module: torch.nn.Module) -> None:
        self.cores = _cores(module)
        needed = _needed(module)
        self.observation, *others = needed or ["observation"]
        self.masks = [name for name in others if MASK_NAME.search(name)]
        others = [name for name in others if name not in self.masks]
        self.resets = [n for n in others if self.cores and needed[n] and RESET_NAME.search(n)]
        others = [name for name in others if name not in self.resets]
        self.states = [n for n in others if self.cores and (needed[n] or OPTIONAL_STATE.search(n))]
        self.masks += [name for name in others if needed[name] and name not in self.states]
        self.has_own_start = bool(self.states) and not any(needed[name] for name in self.states)

    @property
    def names(self) -> list[str]:
        return [self.observation, *self.states, *self.resets, *self.masks]

    def arguments(self, batch: Shape, actions: int) -> Iterator[Arguments]:
        """The forms that they may take."""
        resets = {name: Slot(name, batch) for name in self.resets}
        # On-policy MAPPO's `masks` has a 0 where an episode starts.
        widths = [(1, actions) if self.states and n == "masks" else (actions,) for n in self.masks]
        for states, chosen in product(self._states(batch), product(*widths)):
            masks = {
                name: Slot(name, (*batch, width), is_mask=True)
                for name, width in zip(self.masks, chosen, strict=True)
            }
            yield states | resets | masks

    def _states(self, batch: Shape) -> Iterator[Arguments]:
        if not self.states:
            yield {}
            return
        # A critic may have a recurrent part that `forward` does not use.
        for cores in dict.fromkeys([tuple(self.cores), *((core,) for core in self.cores)]):
            for shapes in dict.fromkeys(zip(*(core.shapes(batch) for core in cores), strict=True)):
                yield from self._groupings(cores, shapes)

    def _groupings(self, cores: Sequence[Core], shapes: Sequence[Shape]) -> Iterator[Arguments]:
        nested: list[Any] = []
        flat: list[Shape] = []
        for n, (core, shape) in enumerate(zip(cores, shapes, strict=True)):
            number = str(n) * (len(cores) > 1)
            hidden, cell = Slot(f"hidden{number}", shape), Slot(f"cell{number}", shape)
            nested.append((hidden, cell) if core.lstm else hidden)
            flat += [shape] * (1 + core.lstm)
        if len(self.states) == len(flat):
            yield {
                name: Slot(name if STATE_NAME.search(name) else f"{name}_hidden", shape)
                for name, shape in zip(self.states, flat, strict=True)
            }
        elif len(self.states) == len(nested):
            yield dict(zip(self.states, nested, strict=True))
        elif len(self.states) == 1:
            yield {self.states[0]: tuple(nested)}


def _cores(module: torch.nn.Module) -> list[Core]:
    """From the weights, which TorchScript keeps under the same names."""
    cores: dict[str, Core] = {}
    for name, weight in module.named_parameters():
        if found := RECURRENT_WEIGHT.fullmatch(name):
            gates, size = weight.shape
            cores[found[1]] = Core(int(found[2] or 0) + 1, size, gates == LSTM_GATES * size)
    return list(cores.values())


def _needed(module: torch.nn.Module) -> dict[str, bool]:
    """Whether each argument is required. One with a default such as False is not Arena's."""
    if isinstance(module, torch.jit.ScriptModule):
        arguments = module.forward.schema.arguments[1:]  # type: ignore[attr-defined]
        return {
            each.name: not each.has_default_value()
            for each in arguments
            if not isinstance(each.default_value, bool)
        }
    # What torch.compile and DataParallel wrap.
    parallel = isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel)
    inner = getattr(module, "module" if parallel else "_orig_mod", module)
    return {
        name: each.default is each.empty
        for name, each in inspect.signature(inner.forward).parameters.items()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        and not isinstance(each.default, bool)
    }


def plain(result: Any, choices: Sequence[int]) -> Any:
    """Tensors in tuples and dicts. The heads of a MultiDiscrete action's `choices` are joined."""
    if isinstance(result, distributions.Distribution):
        return _parameters(result)
    if isinstance(result, np.ndarray):
        return torch.as_tensor(result)
    if dataclasses.is_dataclass(result):
        result = {each.name: getattr(result, each.name) for each in dataclasses.fields(result)}
    elif hasattr(result, "_asdict"):
        result = result._asdict()
    if isinstance(result, Mapping):
        return {key: plain(value, choices) for key, value in result.items()}
    if not isinstance(result, tuple | list):
        return result
    heads = [
        each.logits if isinstance(each, distributions.Categorical) else each
        for each in result[: len(choices)]
    ]
    if choices and [getattr(each, "shape", ())[-1:] for each in heads] == [(n,) for n in choices]:
        result = [{"policy": torch.cat(heads, dim=-1)}, *result[len(choices) :]]
    return tuple(plain(each, choices) for each in result)


def _parameters(distribution: distributions.Distribution) -> dict[str, torch.Tensor]:
    if isinstance(distribution, distributions.Independent):
        return _parameters(distribution.base_dist)
    if isinstance(distribution, distributions.Categorical | distributions.OneHotCategorical):
        return {"logits": distribution.logits}
    correlated = isinstance(distribution, distributions.MultivariateNormal)
    if isinstance(distribution, distributions.Normal) or (
        correlated and not distribution.scale_tril.tril(-1).any()  # type: ignore[attr-defined]
    ):
        return {"gaussian": torch.cat([distribution.mean, distribution.stddev.log()], dim=-1)}
    raise TypeError(
        f"it returns a {type(distribution).__name__}, and Arena samples only from a Categorical "
        "or from independent Normals: return one of those, or the action"
    )
