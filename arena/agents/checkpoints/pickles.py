"""Reads the data in a pickle without running it.

No name in the pickle is ever imported. Each becomes an inert stand-in that only keeps what it is
given, apart from a few that describe arrays, which are built here from the bytes. This also
spares a child the seconds that importing torch takes, and reads checkpoints that hold other
objects beside their weights, which `torch.load(weights_only=True)` refuses.
"""

import io
import math
import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar

import numpy as np

from arena.agents.checkpoints.bundle import Archive
from arena.agents.layout import check_size
from arena.games.arrays import Array

STORAGE_TYPES = {
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "HalfStorage": "<f2",
    "BFloat16Storage": "<u2",
    "LongStorage": "<i8",
    "IntStorage": "<i4",
    "ShortStorage": "<i2",
    "CharStorage": "i1",
    "ByteStorage": "u1",
    "BoolStorage": "?",
}
MAPPINGS = {
    ("collections", "OrderedDict"),
    ("flax.core.frozen_dict", "FrozenDict"),
    ("haiku._src.data_structures", "FlatMapping"),
    ("haiku._src.data_structures", "frozendict"),
}
"""Classes that are pickled as a dict is, or as a call with one."""


class Inert:
    """Stands in for any class or function, and for whatever calling it would have made."""

    origin: ClassVar[str] = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **keywords: Any) -> "Inert":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __call__(self, *arguments: Any) -> "Inert":
        return Inert(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.state = self.state if isinstance(self.state, dict) else {}
        self.state[key] = value

    def extend(self, items: Any) -> None:
        pass

    append = add = extend

    @property
    def fields(self) -> dict[Any, Any]:
        return self.state if isinstance(self.state, dict) else {}


class _OrderedDict(dict[Any, Any]):
    def __setstate__(self, state: Any) -> None:
        """A state dict's `_metadata` is of no use here."""


class _Reader(pickle.Unpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, encoding="latin1")
        self.storage_types: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in MAPPINGS:
            return type(name, (_OrderedDict,), {})
        return type("Inert", (Inert,), {"origin": f"{module}.{name}"})

    def persistent_load(self, reference: Any) -> Any:
        if reference[0] == "module":
            return reference[1]
        _, kind, key, *_ = reference
        self.storage_types[str(key)] = kind.origin.rpartition(".")[2]
        return str(key)


def read_pickle(data: bytes) -> Any:
    return _Reader(io.BytesIO(data)).load()


def as_array(value: Any) -> Array | None:
    """The numbers of a pickled NumPy or JAX array or scalar; None for anything else."""
    if not isinstance(value, Inert):
        return None
    match value.origin.rpartition(".")[2], value.arguments, value.state:
        case "_reconstruct", _, (_, shape, kind, fortran, data):
            order = "F" if fortran else "C"
        case "_reconstruct_array" | "_create_array", (_, _, (_, shape, kind, fortran, data), *_), _:
            # JAX and dill wrap what NumPy would have pickled.
            order = "F" if fortran else "C"
        case "_frombuffer", (data, kind, shape, order, *_), _:
            pass
        case "scalar", (kind, data), _:
            shape, order = (), "C"
        case _:
            return None
    dtype = np.dtype(str(kind.arguments[0])).newbyteorder(kind.state[1])
    if isinstance(data, Inert):
        # The second protocol has no bytes, and spells them as text.
        data = data.arguments[0].encode("latin1") if data.arguments else b""
    if dtype.kind not in "biuf":
        return None
    return np.frombuffer(data, dtype).reshape(shape, order="F" if order == "F" else "C")


class TorchFile:
    """What `torch.save` wrote, in the zip format or the one before it."""

    def __init__(self, data: bytes, name: str) -> None:
        self._name, self._built = name, 0
        self._storage: Callable[[str], bytes | None]
        self._opened: dict[str, Array] = {}
        if data.startswith(b"PK"):
            archive = Archive(data, name)
            index = next(each for each in archive.names if each.endswith("/data.pkl"))
            reader = _Reader(io.BytesIO(archive.read(index) or b""))
            self.content = reader.load()
            self._storage = lambda key: archive.read_beside(index, f"data/{key}")
        else:
            stream = io.BytesIO(data)
            for _ in ("magic number", "protocol", "system"):
                _Reader(stream).load()
            reader = _Reader(stream)
            self.content = reader.load()
            storages = {}
            for key in _Reader(stream).load():
                width = np.dtype(STORAGE_TYPES[reader.storage_types[key]]).itemsize
                storages[key] = stream.read(int.from_bytes(stream.read(8), "little") * width)
            self._storage = storages.get
        self._types = reader.storage_types

    def tensors(self, mapping: dict[Any, Any]) -> dict[str, Array]:
        arrays = {str(key): self.tensor(value) for key, value in mapping.items()}
        return {key: array for key, array in arrays.items() if array is not None}

    def tensor(self, value: Any) -> Array | None:
        """As float32; None if the value is no tensor."""
        if not isinstance(value, Inert) or not value.origin.startswith("torch._utils._rebuild"):
            return as_array(value)
        if "_rebuild_parameter" in value.origin:
            return self.tensor(value.arguments[0])
        if not value.origin.endswith(("_rebuild_tensor", "_rebuild_tensor_v2")):
            raise ValueError("it holds quantised, sparse or 8-bit tensors")
        key, offset, shape, strides, *_ = value.arguments
        self._built += 4 * math.prod(shape)
        check_size(self._name, self._built)
        if key not in self._opened:
            stored = np.frombuffer(self._storage(key) or b"", STORAGE_TYPES[self._types[key]])
            bfloat = self._types[key] == "BFloat16Storage"
            self._opened[key] = from_bfloat16(stored) if bfloat else stored.astype(np.float32)
        if 0 in shape:
            return np.zeros(shape, np.float32)
        # NumPy checks that every element lies within the buffer.
        steps = [4 * stride for stride in strides]
        return np.ndarray(shape, np.float32, self._opened[key], 4 * offset, steps).copy()


def from_bfloat16(bits: Array) -> Array:
    return (bits.astype(np.uint32) << 16).view(np.float32)
