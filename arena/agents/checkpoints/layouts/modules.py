"""A pickled whole module that is a Sequential of torch's own layers, alone or inside an agent.

The pickle names each layer's class and holds its settings, so it is rebuilt without being run.
"""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit, rescaled_unless_given
from arena.agents.checkpoints.chaining import CRITIC_NAME, parents
from arena.agents.checkpoints.fitting import candidates
from arena.agents.checkpoints.graphs.outputs import POLICY_NAME, Q_NAME
from arena.agents.checkpoints.layers import measure
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint, Operation
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    activation_name,
)
from arena.agents.checkpoints.pickles import Inert
from arena.agents.checkpoints.refusals import class_advice, misfit
from arena.agents.checkpoints.request import Fit, Request, head_sizes
from arena.agents.checkpoints.saved import WRAPPER_PREFIX, Saved
from arena.agents.checkpoints.state_dicts import StateDict, choose_part
from arena.errors import MissingOption, UnreadableAgent

STOCK = "torch.nn.modules."
IDLE = ("Identity", "Dropout", "Dropout1d", "Dropout2d", "AlphaDropout")
"""In evaluation."""
TRANSPARENT = (".EstimatorNetwork", ".DataParallel")
"""Classes whose `forward` only calls their one child. The first is RLCard's."""
USUAL_SETTINGS = {
    **{"alpha": 1, "beta": 1, "threshold": 20, "groups": 1, "padding_mode": "zeros"},
    **{"dilation": 1, "ceil_mode": False, "divisor_override": None, "return_indices": False},
    **{"start_dim": 1, "end_dim": -1, "track_running_stats": True},
}
"""What Arena's operations take for granted."""


class _Unsupported(Exception):
    pass


def recognises(saved: Saved) -> bool:
    return bool(saved.modules)


def read(request: Request, saved: Saved) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "layers"], "a whole module")
    path = _choose(request, saved)
    net = StateDict(saved.tensors)
    try:
        steps = list(_steps(saved, path))
        ending = _kind(steps[-1][1]) if steps and not request.continuous else ""
        softmax = ending in ("Softmax", "LogSoftmax")
        if softmax and steps[-1][1].fields["dim"] not in (None, 1, -1):
            raise _Unsupported("a softmax across the batch")
        last = INPUT
        for name, module in steps[:-1] if softmax else steps:
            last = _apply(net, last, name, module)
        fit, actions = _fit(request, net, last, steps)
    except _Unsupported as error:
        problem = f"is a pickled whole module with {error}, which Arena does not rebuild"
        raise UnreadableAgent(class_advice(request, saved, problem)) from None
    output = _output(request, path, softmax=softmax)
    rescaled = request.continuous and _kind(steps[-1][1]) == "Tanh"
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=output,
        actions=actions,
        network=net.finish(last),
        squash=rescaled_unless_given(request) if rescaled else None,
        may_be_values=output == "logits" and not softmax and not POLICY_NAME.search(path),
    )


def _kind(module: Inert) -> str:
    return module.origin.rpartition(".")[2] if module.origin.startswith(STOCK) else module.origin


def _choose(request: Request, saved: Saved) -> str:
    """The path of the Sequential that plays."""
    modules = saved.modules
    kinds = {path: _kind(module) for path, module in modules.items()}
    outermost = [
        path
        for path, kind in kinds.items()
        if kind in ("Sequential", "Linear")
        and path.startswith(saved.scope)
        and all(kinds.get(parent) != "Sequential" for parent in parents(path[:-1]) if path)
    ]
    acting = [path for path in outermost if not CRITIC_NAME.search(path)] or outermost
    # A class that holds other layers too surely does more than call this one.
    whole = [
        path for path in acting if all(_holds_only(saved, p, path) for p in _owners(saved, path))
    ]
    if not whole:
        owners = [owner for path in acting for owner in _owners(saved, path)]
        origin = modules[next(iter(owners or modules))].origin
        problem = f"is a pickled whole module ({origin}), whose forward method is not in the file"
        raise UnreadableAgent(class_advice(request, saved, problem))
    path = choose_part(request, whole)
    custom = [modules[each].origin for each in _owners(saved, path)]
    if any(origin.endswith(TRANSPARENT) for origin in custom):
        request.assume(f"{custom[0]} only calls {path[:-1]}. Give its class with module= if not.")
    custom = [origin for origin in custom if not origin.endswith(TRANSPARENT)]
    if custom and request.options.layers != [path[:-1]]:
        problem = (
            f"is a pickled whole module ({custom[0]}), whose forward method is not in the file"
        )
        confirm = f"If that only calls {path[:-1]}, say so with layers={path[:-1]}. "
        raise MissingOption(class_advice(request, saved, problem, confirm), "layers", (path[:-1],))
    return path


def _owners(saved: Saved, path: str) -> list[str]:
    """The modules around it that have a `forward`."""
    around = [parent for parent in parents(path)[:-1] if parent in saved.modules]
    return [p for p in around if _kind(saved.modules[p]) not in ("ModuleList", "ModuleDict")]


def _holds_only(saved: Saved, owner: str, path: str) -> bool:
    """Apart from a critic."""
    owner, path = (WRAPPER_PREFIX.sub("", each) for each in (owner, path))
    keys = (saved.scope + key for key in saved.tensors)
    others = (key for key in keys if key.startswith(owner) and not key.startswith(path))
    return all(CRITIC_NAME.search(key.removeprefix(owner)) for key in others)


def _steps(saved: Saved, path: str) -> Iterator[tuple[str, Inert]]:
    """Its layers in order, each with the name of its tensors."""
    module = saved.modules[path]
    if any(module.fields.get(key) for key in ("_forward_hooks", "_forward_pre_hooks", "forward")):
        raise _Unsupported(f"a hook on a {_kind(module)}")
    if _kind(module) == "Sequential":
        for name in module.fields["_modules"]:
            yield from _steps(saved, f"{path}{name}.")
    elif _kind(module) not in IDLE:
        name = WRAPPER_PREFIX.sub("", path).removeprefix(saved.scope)[:-1]
        yield name or "linear", module


def _pair(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value, value)


def _apply(net: StateDict, source: str, name: str, module: Inert) -> str:
    kind, settings = _kind(module), module.fields
    for setting, usual in USUAL_SETTINGS.items():
        if _pair(settings.get(setting, usual)) != (usual, usual):
            raise _Unsupported(f"a {kind} whose {setting} is {settings[setting]}")
    if len(set(stride := _pair(settings.get("stride", 1)))) > 1:
        raise _Unsupported(f"a {kind} whose stride is {stride}")
    match kind:
        case "Linear":
            return net.dense(source, name)
        case "Conv2d":
            weight, bias = net.affine(name)
            padding = _padding(settings["padding"], weight.shape[2:])
            return net.convolution(source, weight, bias, stride=stride[0], padding=padding)
        case "LayerNorm" if not net.has(name):
            ones = np.ones(settings["normalized_shape"])
            return net.layer_norm(source, ones, 0 * ones, settings["eps"])
        case "LayerNorm" | "BatchNorm1d" | "BatchNorm2d":
            return net.norm(source, name, settings["eps"])
        case "MaxPool2d" | "AvgPool2d" if not any(_pair(settings["padding"])):
            window = _pair(settings["kernel_size"])
            pool: Operation = "max_pool" if kind == "MaxPool2d" else "mean_pool"
            return net.apply(pool, source, sizes=window, stride=stride[0])
        case "Flatten":
            return net.apply("flatten", source)
        case "GELU" if settings.get("approximate") == "tanh":
            return net.activate(source, "gelu_tanh")
        case "Hardtanh" if (settings["min_val"], settings["max_val"]) != (-1, 1):
            raise _Unsupported("a Hardtanh with bounds of its own")
        case _ if activation_name(kind) in ACTIVATIONS:
            activation = cast(Activation, activation_name(kind))
            return net.activate(source, activation, settings.get("negative_slope", 0.01))
    raise _Unsupported(f"a layer of the class {kind}")


def _padding(padding: Any, kernel: tuple[int, ...]) -> list[int]:
    if padding == "same":
        return [side for size in kernel[::-1] for side in ((size - 1) // 2, size // 2)]
    rows, columns = _pair(0 if padding == "valid" else padding)
    return [columns, columns, rows, rows]


def _fit(
    request: Request, net: StateDict, last: str, steps: list[tuple[str, Inert]]
) -> tuple[Fit, int]:
    """With the size of the head. A convolution does not say how large an image it takes."""
    weights = [net.weight(name) for name, module in steps if _kind(module) in ("Linear", "Conv2d")]
    if not weights:
        raise _Unsupported("no linear layer")
    network, first = net.finish(last), weights[0]
    halves = 2 if request.options.output == "gaussian" else 1
    for fit in candidates(request):
        shape = fit.feed.shape
        shape = [1, *shape] if first.ndim == 4 and len(shape) == 2 else shape
        try:
            actions = measure(network.layers, network.arrays, shape).widths[-1] // halves
        except ValueError:
            continue
        if actions in head_sizes(fit.role, request.options):
            # A linear layer flattens what it is given, so the view's own order comes first.
            flat = first.ndim == 2 and _kind(steps[0][1]) in ("Linear", "Flatten")
            return choose_fit(request, [math.prod(shape)] if flat else shape, actions), actions
    wanted = [first.shape[1], *[None] * (first.ndim - 2)]
    raise misfit(request, wanted, len(weights[-1]) // halves)


def _output(request: Request, path: str, *, softmax: bool) -> Output:
    output = request.options.meaning
    if request.continuous:
        return output or "continuous"
    if softmax and output != "q_values":
        return "logits"
    if not output:
        output = "q_values" if Q_NAME.search(path) or "dqn" in path else "logits"
        other = "logits" if output == "q_values" else "q_values"
        request.assume(f"It gives {output}. Set output={other} if not.")
    return output
