"""Arena's own checkpoint: a safetensors file with its reading in the metadata."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from arena.agents.checkpoints.layers import Builder, measure
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint, Feed, ModelSpec
from arena.agents.checkpoints.options import Activation, CheckpointOptions, Mode
from arena.agents.checkpoints.pickles import from_bfloat16
from arena.agents.limits import parse_json
from arena.errors import BadInput, UnreadableAgent
from arena.games.arrays import Array

VERSION = "2"
READABLE_VERSIONS = ("1", "2")
"""The second only added fields."""
VERSION_KEY, READING_KEY = "arena_version", "arena_reading"
NUMBER_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "BOOL": "?", "U8": "u1"}
NUMBER_TYPES |= {"I64": "<i8", "I32": "<i4", "I16": "<i2", "I8": "i1"}

Mlp = tuple[Sequence[Array], Sequence[Array]]
"""Weights, outputs by inputs as torch has them, and biases."""


def read_safetensors(data: bytes) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata."""
    header = parse_json(data[8 : 8 + int.from_bytes(data[:8], "little")])
    arrays = {}
    for name, tensor in safetensors.deserialize(data):  # type: ignore[no-untyped-call]
        if tensor["dtype"] not in NUMBER_TYPES:
            raise ValueError(f"it holds {tensor['dtype']} tensors")
        array = np.frombuffer(tensor["data"], NUMBER_TYPES[tensor["dtype"]])
        array = from_bfloat16(array) if tensor["dtype"] == "BF16" else array
        arrays[name] = array.reshape(tensor["shape"])
    return arrays, header.get("__metadata__") or {}


def read_rebuilt(
    arrays: Mapping[str, Array], metadata: Mapping[str, str], options: CheckpointOptions
) -> Checkpoint:
    allowed = ["device", "precision", "deadline"]
    options.allow_only(allowed, "a file that Arena rebuilt, whose options are fixed")
    if metadata[VERSION_KEY] not in READABLE_VERSIONS:
        raise UnreadableAgent(
            f"This checkpoint is in version {metadata[VERSION_KEY][:20]} of Arena's format, but "
            f"this Arena reads up to version {VERSION}. Upgrade Arena, or use the original file."
        )
    spec = ModelSpec.model_validate_json(metadata[READING_KEY])
    spec.mode, spec.device = options.mode or spec.mode, options.device or spec.device
    spec.precision = options.precision or spec.precision
    return Checkpoint(spec, arrays)


def to_bytes(checkpoint: Checkpoint) -> bytes:
    spec = checkpoint.spec
    metadata = {VERSION_KEY: VERSION, READING_KEY: spec.model_dump_json()}
    if spec.networks:
        metadata["activation"] = spec.networks[0][0].activation
    data = safetensors.numpy.save(dict(checkpoint.arrays), metadata)
    # The library writes metadata in any order, but equal checkpoints should be equal files.
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.dumps(json.loads(data[8:end]), sort_keys=True).encode()
    header += b" " * (-len(header) % 8)
    return len(header).to_bytes(8, "little") + header + data[end:]


def mlp_checkpoint(
    networks: Sequence[Mlp], *, activation: Activation, view: str, mode: Mode
) -> Checkpoint:
    """A checkpoint of MLPs from the flattened view to logits: one for all seats, or one each."""
    stacks = []
    for seat, (weights, biases) in enumerate(networks):
        builder, last = Builder(f"{seat}."), INPUT
        for n, (weight, bias) in enumerate(zip(weights, biases, strict=True), start=1):
            after = activation if n < len(weights) else "none"
            last = builder.linear(last, np.asarray(weight), np.asarray(bias), after)
        stacks.append(builder.finish(last))
    first = networks[0][0]
    spec = ModelSpec(
        format="safetensors",
        feed=Feed(view=view, shape=[first[0].shape[1]]),
        output="logits",
        actions=len(first[-1]),
        mode=mode,
        networks=[stack.layers for stack in stacks],
    )
    arrays = {name: array for stack in stacks for name, array in stack.arrays.items()}
    try:
        for layers in spec.networks:
            measure(layers, arrays, [first[0].shape[1]])
    except ValueError as error:
        raise BadInput(f"These are not MLPs of one input size: {error}.") from None
    return Checkpoint(spec, arrays)


def save_mlp(
    path: Path,
    weights: Sequence[Array],
    biases: Sequence[Array],
    *,
    activation: Activation,
    view: str,
    mode: Mode = "sample",
) -> None:
    checkpoint = mlp_checkpoint([(weights, biases)], activation=activation, view=view, mode=mode)
    path.write_bytes(to_bytes(checkpoint))
