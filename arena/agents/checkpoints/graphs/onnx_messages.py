"""ONNX's protobuf classes, without the rest of its package.

Importing `onnx` imports `ml_dtypes`, which takes twice as long as all else in a child's start.
"""

from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["messages"]


def _load() -> ModuleType:
    """The generated module is no public name of ONNX's, so without it the package is imported."""
    package = find_spec("onnx")
    spec = package and PathFinder.find_spec("onnx_ml_pb2", package.submodule_search_locations)
    if spec and spec.loader:
        with suppress(ImportError):
            spec.loader.exec_module(module := module_from_spec(spec))
            if hasattr(module, "ModelProto"):
                return module
    return import_module("onnx")


if TYPE_CHECKING:
    import onnx as messages
else:
    messages = _load()
