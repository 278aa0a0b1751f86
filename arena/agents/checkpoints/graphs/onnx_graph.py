"""Runs an ONNX file with ONNX Runtime, which is never left to open a file itself."""

import copy
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np

from arena.agents.checkpoints.graphs.graph import STATE_NAME, Call, Graph, Port, Wire
from arena.agents.checkpoints.graphs.onnx_batching import batched_models, parts_of
from arena.agents.checkpoints.graphs.onnx_layers import as_layers, varying_nodes
from arena.agents.checkpoints.graphs.onnx_messages import messages as onnx
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.layers import Layers
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.agents.layout import check_size
from arena.errors import UnreadableAgent
from arena.games.arrays import Array

RANDOM_OPERATORS = ("Random", "Multinomial", "Bernoulli", "Dropout")
CUDA = "CUDAExecutionProvider"
INPUT_TYPES = {
    "FLOAT": "float32",
    "DOUBLE": "float64",
    **{
        name.upper(): name
        for name in ("float16", "bool", "uint8", "int8", "int16", "int32", "int64")
    },
}


def read_onnx(request: Request, data: bytes) -> Checkpoint:
    return read_graph(request, OnnxGraph(request, data))


class OnnxGraph(Graph):
    format = "onnx"

    def __init__(self, request: Request, data: bytes) -> None:
        self._model = model = onnx.ModelProto.FromString(data)
        self._last_inputs: Sequence[Array] = []
        tensors = list(parts_of(model, onnx.TensorProto))
        _take_in_side_files(request, tensors)
        self.parameters = sum(math.prod(tensor.dims) for tensor in tensors)
        self.kernel_parameters = sum(math.prod(t.dims) for t in tensors if len(t.dims) == 4)
        self.repeatable = not any(
            node.op_type.startswith(RANDOM_OPERATORS) or node.domain not in ("", "ai.onnx")
            for node in parts_of(model, onnx.NodeProto)
        )
        self._session = session = self._open(model)
        self.output_names = [
            output.name for output in session.get_outputs() if output.type.startswith("tensor")
        ]
        declared = {each.name: each.shape[-1] for each in session.get_outputs() if each.shape}
        policies = [size for name, size in declared.items() if not STATE_NAME.search(name)]
        self.head_size = max((n for n in policies if isinstance(n, int) and n > 1), default=None)
        required = {each.name for each in session.get_inputs()}
        self.inputs = [_port(each) for each in model.graph.input if each.name in required]

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        self._last_inputs = inputs
        return self._run(self._session, self.output_names, inputs)

    def batched(self, wires: Sequence[Wire], outputs: Sequence[int]) -> Iterator[Call]:
        names = [self.output_names[n] for n in outputs]
        example = self._last_inputs

        def trace(model: onnx.ModelProto) -> list[Array]:
            return self._run(self._open(model), [], example)

        for model in batched_models(self._model, wires, names, trace):
            session = None
            with suppress(Exception):
                session = self._open(model)
            if session:
                yield partial(self._run, session, names)
        yield partial(self._run, self._session, names)

    def as_layers(self, observation: Wire, outputs: Sequence[int]) -> Layers | None:
        source, names = observation.port.name, [self.output_names[n] for n in outputs]
        if not self.repeatable or observation.port.shape[1:] != observation.shape:
            return None
        nodes = varying_nodes(self._model.graph, source, names)
        used = {name for node in nodes for name in (*node.input, node.output[0])} - {"", source}
        traced = onnx.ModelProto()
        traced.CopyFrom(self._model)
        del traced.graph.output[:]
        for name in used:
            traced.graph.output.add(name=name)
        example = np.zeros((1, *observation.shape), observation.port.dtype)
        values = dict(zip(used, self._run(self._open(traced), list(used), [example]), strict=True))
        return as_layers(nodes, source, names, values | {source: example})

    def on_gpu(self, *, half: bool) -> Graph | None:
        """ONNX Runtime computes in the file's own types, so `half` changes nothing."""
        import onnxruntime

        if CUDA not in onnxruntime.get_available_providers():
            return None
        twin = copy.copy(self)
        twin.device = "cuda"
        twin._session = twin._open(self._model)
        return twin if CUDA in twin._session.get_providers() else None

    def _run(self, session: Any, names: list[str], inputs: Sequence[Array]) -> list[Array]:
        feed = {port.name: values for port, values in zip(self.inputs, inputs, strict=True)}
        return list(session.run(names, feed))

    def _open(self, model: onnx.ModelProto) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        # Its errors are raised as well, and failed guesses at a batched form are no news.
        settings.log_severity_level = 4
        providers: list[Any] = ["CPUExecutionProvider"]
        if self.device == "cuda":
            onnxruntime.preload_dlls()
            providers.insert(0, (CUDA, {"use_tf32": 0}))
        return onnxruntime.InferenceSession(model.SerializeToString(), settings, providers)


def _port(value: onnx.ValueInfoProto) -> Port:
    tensor = value.type.tensor_type
    shape = tuple(axis.dim_value if axis.dim_value > 0 else None for axis in tensor.shape.dim)
    kind = onnx.TensorProto.DataType.Name(tensor.elem_type)
    if kind not in INPUT_TYPES:
        raise UnreadableAgent(
            f"The model's input {value.name!r} is of type {kind}, which Arena cannot supply. "
            "Export it with float32 tensors as inputs."
        )
    return Port(value.name, shape, np.dtype(INPUT_TYPES[kind]))


def _take_in_side_files(request: Request, tensors: list[onnx.TensorProto]) -> None:
    read, total = cache(partial(request.bundle.read_beside, request.name)), 0
    for tensor in tensors:
        if tensor.data_location != onnx.TensorProto.EXTERNAL:
            continue
        place = {entry.key: entry.value for entry in tensor.external_data}
        location = place.get("location", "")
        if location.startswith(("/", "\\")) or ".." in location.replace("\\", "/").split("/"):
            raise UnreadableAgent(
                f"{request.name} names a file outside its folder, {location!r}. "
                "Export it with external_data=False."
            )
        # Both files are often renamed, while the model goes on naming the old one, which may by
        # now be another model's.
        own = f"{request.name.rpartition('/')[2]}.data"
        data = (location.endswith(".onnx.data") and read(own)) or read(location) or read(own)
        if data is None:
            raise UnreadableAgent(
                f"{request.name} keeps its weights in {location}, which is missing. Put or upload "
                "that file beside it, zip the two, or export with external_data=False."
            )
        start = int(place.get("offset", 0))
        end = start + int(place["length"]) if "length" in place else len(data)
        if not 0 <= start <= end <= len(data):
            raise UnreadableAgent(
                f"{location} has {len(data):,} bytes, but {request.name} expects at least "
                f"{end:,}. Use the file that was exported with it."
            )
        check_size(request.name, total := total + end - start)
        tensor.raw_data, tensor.data_location = data[start:end], onnx.TensorProto.DEFAULT
        del tensor.external_data[:]
