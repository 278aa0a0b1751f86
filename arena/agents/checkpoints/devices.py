"""Where a torch model runs, and with what arithmetic."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from arena.games.arrays import Array

CPU = torch.device("cpu")
LEAST_ROOM = 2**30
PRECISIONS = (
    torch.backends,
    *(torch.backends.cuda.matmul, torch.backends.cudnn, torch.backends.mkldnn),
    *(torch.backends.cudnn.conv, torch.backends.cudnn.rnn),  # type: ignore[attr-defined]
    *(torch.backends.mkldnn.matmul, torch.backends.mkldnn.conv),  # type: ignore[attr-defined]
    torch.backends.mkldnn.rnn,  # type: ignore[attr-defined]
)
"""Each follows one before it, unless it has been set itself."""

_lock = threading.Lock()
_users, _undo = 0, ExitStack()


def use_one_thread() -> None:
    """The number of threads would change the rounding."""
    if torch.get_num_threads() != 1:
        torch.set_num_threads(1)


def find_gpu() -> torch.device | None:
    return torch.device("cuda") if torch.cuda.is_available() else None


def usable_gpu() -> torch.device | None:
    """For work that cannot move once it has begun: a GPU that others have filled is none."""
    try:
        gpu = find_gpu()
        return gpu if gpu and torch.cuda.mem_get_info()[0] > LEAST_ROOM else None
    except RuntimeError:
        return None


@contextmanager
def arithmetic(device: torch.device, *, half: bool = False) -> Iterator[None]:
    """Single precision and repeatable kernels, whatever the caller's script has chosen.

    TF32 keeps ten bits of each number, which is enough to change moves. The settings are the
    whole process's, so they are put back when the last thread is done. `half` needs a GPU.
    """
    global _users
    with _lock:
        if not _users:
            for each in PRECISIONS:
                _change(each, "fp32_precision", "ieee")
            _change(torch.backends.cudnn, "benchmark", False)
            _change(torch.backends.cudnn, "deterministic", True)
        _users += 1
    kind = "cuda" if device.type == "cuda" else "cpu"
    try:
        with torch.autocast(kind, enabled=half and kind == "cuda"):
            yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _undo.close()


def _change(owner: object, name: str, value: object) -> None:
    if (before := getattr(owner, name)) != value:
        setattr(owner, name, value)
        _undo.callback(setattr, owner, name, before)


def tensor_on(device: torch.device, values: Array, dtype: torch.dtype) -> torch.Tensor:
    """On the CPU it may share the array's memory. To a GPU it travels pinned, in its own type."""
    tensor = torch.from_numpy(np.require(values, requirements=["C", "W"]))
    if device.type == "cuda":
        tensor = tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device, dtype)


class Redirect(TorchFunctionMode):
    """Meanwhile, whatever device an author's code names, it gets this one."""

    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._device = device

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: tuple[Any, ...] = (),
        named: Mapping[str, Any] | None = None,
    ) -> Any:
        named = dict(named or {})
        if function is torch.Tensor.cuda:
            return arguments[0].to(self._device)
        if self._device == CPU:
            if function is torch.Tensor.pin_memory:
                return arguments[0]
            named.pop("pin_memory", None)
        if function is torch.Tensor.to:
            arguments = tuple(map(self._redirected, arguments))
        if "device" in named and function is not torch.device:
            named["device"] = self._redirected(named["device"])
        return function(*arguments, **named)

    def _redirected(self, value: object) -> object:
        is_device = isinstance(value, str | torch.device) or type(value) is int
        return self._device if is_device and str(value) != "meta" else value


@cache
def load_onto_cpu() -> None:
    """From now on `torch.load` puts on the CPU what was saved on a GPU. Only for a child."""

    def stay(storage: Any, location: str) -> Any:
        return storage if location.startswith("cuda") else None

    torch.serialization.register_package(0, lambda _: None, stay)


def stand_in_for_gpu() -> None:
    """From now on, code that was written for a GPU runs on the CPU. Only for a child."""
    ExitStack().enter_context(Redirect(CPU))
    for name in ("synchronize", "set_device"):
        setattr(torch.cuda, name, lambda *_, **__: None)
