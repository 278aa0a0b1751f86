"""The refusal for a model that only its own code can run, with the lines that export it."""

from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.fitting import channels_first, fits_of
from arena.agents.checkpoints.pickles import Inert
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, is_module, members
from arena.errors import UnreadableAgent

MOST_LAYERS_TRIED = 64
MODULE_REMEDY = "Put the file that defines its class beside it, and add module=net.py:Net"
OWN_CODE = (
    "Export its policy to ONNX, or load it in a Python agent, as docs/python-agents.md shows."
)
WHOLE_MODULE = 'model = torch.load({name!r}, map_location="cpu", weights_only=False)'
STATE_DICT = """\
from net import Net  # your class
{opening}
model = Net()
model.load_state_dict({weights})"""
SAFETENSORS = "from safetensors.torch import load_file\nsaved = load_file({name!r})"
EXPORT = """\
import torch
{loading}
example = torch.zeros(2, {shape})  # two observations, shaped as in training
torch.onnx.export(
    model.eval(), (example,), "policy.onnx",
    dynamic_shapes=[{{0: "batch"}}], external_data=False,
)"""


def _export_lines(request: Request, loading: str, shape: Sequence[int]) -> str:
    views = [view for role in request.roles for view in role.views.values()]
    sizes = ", ".join(map(str, shape or (views[0].shape if views else ()))) or "..."
    return indent(EXPORT.format(loading=loading, shape=sizes), "    ")


def class_advice(request: Request, saved: Saved, problem: str, otherwise: str = "") -> str:
    """For weights that need their class. `otherwise` is a further remedy, as a sentence."""
    if saved.format not in ("state_dict", "safetensors"):
        return f"{request.name} {problem}. {otherwise}{OWN_CODE}"
    key = next((key for key in saved.tensors if not CRITIC_NAME.search(key)), "")
    loading = _whole_loading if saved.modules else _state_dict_loading
    lines = _export_lines(
        request, loading(request, saved, saved.scope + key), _shape(request, saved)
    )
    return (
        f"{request.name} {problem}. {MODULE_REMEDY}. {otherwise}Or export it to ONNX where its "
        f"code can be imported, and use policy.onnx:\n\n{lines}"
    )


def library_advice(request: Request, library: str, problem: str) -> UnreadableAgent:
    return UnreadableAgent(
        f"{request.name} was saved by {library}, but {problem}, which Arena does not rebuild. "
        f"{OWN_CODE}"
    )


def _shape(request: Request, saved: Saved) -> Sequence[int]:
    """What its first layer takes, as far as that tells."""
    weights = [array for array in saved.tensors.values() if array.ndim in (2, 4)]
    if weights and saved.in_order and weights[0].ndim == 2:
        return weights[0].shape[1:]
    for first in weights[: 1 if saved.in_order else MOST_LAYERS_TRIED]:
        for fit in fits_of(request, [first.shape[1], *[None] * (first.ndim - 2)]):
            if first.ndim == 2 or channels_first(fit.view, fit.feed.move_channels):
                return fit.feed.shape
    return ()


def _steps(content: Any, key: str, arrived: Callable[[Any], bool]) -> tuple[str, Any]:
    """The subscripts and attributes that lead towards a tensor's key, and what they reach."""
    steps = ""
    while not arrived(content):
        names = (name for name in members(content) if key.startswith(f"{name}."))
        if (name := next(names, None)) is None:
            break
        is_object = isinstance(content, Inert) and not content.origin.endswith("dict")
        steps += f".{name}" if is_object else f"[{name!r}]"
        content, key = members(content)[name], key.removeprefix(f"{name}.")
    return steps, content


def _whole_loading(request: Request, saved: Saved, key: str) -> str:
    return WHOLE_MODULE.format(name=request.name) + _steps(saved.content, key, is_module)[0]


def _state_dict_loading(request: Request, saved: Saved, key: str) -> str:
    opening = (
        SAFETENSORS if saved.format == "safetensors" else WHOLE_MODULE.replace("model", "saved")
    )
    steps, found = _steps(saved.content, key, lambda _: False)
    weights, keys = f"saved{steps}", list(map(str, members(found)))
    prefix = next((p for p in ("module.", "_orig_mod.") if keys and keys[0].startswith(p)), "")
    # Tianshou's policy holds the network, and a second copy.
    prefix = "model." if any(each.startswith("model_old.") for each in keys) else prefix
    if prefix:
        weights = (
            f"{{k[{len(prefix)}:]: v for k, v in {weights}.items() if k.startswith({prefix!r})}}"
        )
    return STATE_DICT.format(opening=opening.format(name=request.name), weights=weights)
