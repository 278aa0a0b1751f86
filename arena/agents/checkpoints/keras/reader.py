"""Reads a `.keras` or `.h5` file, and finds the policy among the model's outputs."""

import json
import re
from dataclasses import dataclass
from textwrap import indent
from typing import Any

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit, rescaled_unless_given
from arena.agents.checkpoints.bundle import Archive
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.graphs.graph import position_of
from arena.agents.checkpoints.graphs.outputs import POLICY_NAME, Q_NAME, VALUE_NAME, ask_for_output
from arena.agents.checkpoints.keras import KERAS_WEIGHTS, KERAS_WEIGHTS_ADVICE, Unsupported
from arena.agents.checkpoints.keras.graph import Graph, check_layers, input_shape
from arena.agents.checkpoints.keras.hdf5 import Hdf5, open_hdf5
from arena.agents.checkpoints.keras.model import (
    MODELS,
    Layer,
    load_legacy_weights,
    load_weights,
    parse_layer,
)
from arena.agents.checkpoints.keras.tensors import Tensor, Tensors
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import NETWORK_OPTIONS, Output
from arena.agents.checkpoints.refusals import misfit
from arena.agents.checkpoints.request import Request
from arena.agents.limits import parse_json
from arena.errors import BadInput, UnreadableAgent

REGRESSION = re.compile(r"mse|mae|mean_?(squared|absolute)|huber|log_?cosh", re.IGNORECASE)
CLASSIFICATION = re.compile(r"crossentropy|kl_?d", re.IGNORECASE)
MEAN_NAME = re.compile(r"mean|(^|_)(mu|loc)($|_)", re.IGNORECASE)
EXPORT = """\
import keras, numpy
model = keras.models.load_model(
    {name!r}, compile=False, safe_mode=False, custom_objects={{}}  # your own classes, by name
)
model([numpy.zeros([n or 2 for n in x.shape], x.dtype) for x in model.inputs])
model.export("policy.onnx", format="onnx")"""
EXPORT_FROM_KERAS_2 = """\
import tensorflow as tf, tf2onnx
model = tf.keras.models.load_model(
    {name!r}, compile=False, custom_objects={{}}  # your own classes, by name
)
tf2onnx.convert.from_keras(model, output_path="policy.onnx")"""


@dataclass(frozen=True)
class Description:
    model: dict[str, Any]
    loss: Any
    """As it was compiled: one for all outputs, a list or a dict. None if it was not."""
    version: str
    legacy: bool


def read_keras(request: Request, data: bytes) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "policy_output", "value_output"], "a Keras model")
    bundle, name = request.bundle, request.name
    if data.startswith(b"PK"):
        bundle, name = Archive(data, name), KERAS_WEIGHTS
        data = bundle.read(name) or b""
    with open_hdf5(data, request.name) as file:
        if config := file.text("model_config"):
            loss = parse_json(file.text("training_config") or b"{}").get("loss")
            described = Description(
                parse_json(config), loss, file.text("keras_version").decode(), legacy=True
            )
        elif config := bundle.read_beside(name, "config.json") or b"":
            model = parse_json(config)
            metadata = parse_json(bundle.read_beside(name, "metadata.json") or b"{}")
            loss = (model.get("compile_config") or {}).get("loss")
            described = Description(model, loss, metadata.get("keras_version", ""), legacy=False)
        else:
            raise UnreadableAgent(
                f"{request.name} does not describe a model's layers: {KERAS_WEIGHTS_ADVICE}."
            )
        try:
            return _rebuild(request, described, file)
        except Unsupported as part:
            recipe = EXPORT_FROM_KERAS_2 if described.version.startswith("2") else EXPORT
            raise UnreadableAgent(
                f"{request.name} has {part!s:.300}, which Arena cannot rebuild. Export it to ONNX "
                "where it was trained, and use policy.onnx:\n\n"
                + indent(recipe.format(name=request.name), "    ")
            ) from None


def _rebuild(request: Request, described: Description, file: Hdf5) -> Checkpoint:
    model = parse_layer(described.model)
    if model.kind not in MODELS:
        raise Unsupported(f"a model class of its own ({model.kind.removeprefix('custom ')})")
    if file.text("backend") == b"theano" and "Conv2D" in json.dumps(described.model):
        raise Unsupported("Theano's mirrored convolutions")
    check_layers(model)
    (load_legacy_weights if described.legacy else load_weights)(model, file)
    shape = input_shape(model)
    _settle_layout(request, model, shape)
    if None in shape:
        shape = list(choose_fit(request, shape, None).feed.shape)
    tensors = Tensors(request.name)
    outputs = Graph(tensors).outputs(model, tensors.made(INPUT, [n or 1 for n in shape]))
    name = _policy(request, outputs, shape)
    policy, value = outputs[name], _value(request, outputs, name)
    gaussian = request.options.output == "gaussian"
    actions = policy.size // 2 if gaussian else policy.size
    fit = choose_fit(request, shape, actions)
    output, told = _meaning(request, name, outputs, described.loss)
    rescaled = request.continuous and policy.activation == "tanh"
    heads = [tensors.reshape(each, [each.size]).name for each in (policy, value) if each]
    return assemble_checkpoint(
        request,
        fit,
        format="keras",
        output=output,
        actions=actions,
        network=tensors.builder.finish(*heads),
        squash=rescaled_unless_given(request) if rescaled else None,
        may_be_values=not told,
    )


def _settle_layout(request: Request, model: Layer, shape: list[int | None]) -> None:
    """The shape of a cube does not tell where its channels are, but a convolution on it does."""
    first = next((each for each in model.layers if each.kind != "InputLayer"), model)
    if len(shape) == 3 and len(set(shape)) == 1 and first.kind == "Conv2D":
        layout = request.options.layout or first.config["data_format"]
        request.options = request.options.model_copy(update={"layout": layout})
        request.candidates = None


def _policy(request: Request, outputs: dict[str, Tensor], shape: list[int | None]) -> str:
    names, options = list(outputs), request.options
    if options.policy_output:
        return names[position_of(names, options.policy_output, "policy_output")]
    widths = [n * (2 if options.output == "gaussian" else 1) for n in request.action_sizes]
    found = [name for name in names if outputs[name].size in widths]
    if not found or not fits_of(request, shape):
        raise misfit(request, shape, max(outputs[name].size for name in found or names))
    named = [name for name in found if POLICY_NAME.search(name) and "std" not in name]
    means = [name for name in found if MEAN_NAME.search(name)] if request.continuous else []
    best = _only(request, "policy", means or named or found)
    if len(found) > 1:
        request.assume(f"Its policy is the output {best!r}. Set policy_output= to choose another.")
    return best


def _value(request: Request, outputs: dict[str, Tensor], policy: str) -> Tensor | None:
    names = [name for name, each in outputs.items() if each.size == 1 and name != policy]
    if not request.wants_value:
        return None
    if wanted := request.options.value_output:
        name = list(outputs)[position_of(list(outputs), wanted, "value_output")]
        if name not in names:
            raise BadInput(f"value_output={wanted} is not a single number. Name the value head.")
        return outputs[name]
    named = [name for name in names if VALUE_NAME.search(name)]
    return outputs[_only(request, "value", named or names)] if names else None


def _only(request: Request, role: str, names: list[str]) -> str:
    if len(names) > 1:
        raise ask_for_output(request, role, names[:20])
    return names[0]


def _meaning(
    request: Request, name: str, outputs: dict[str, Tensor], loss: Any
) -> tuple[Output, bool]:
    """With whether the file or the user tells it."""
    if (given := request.options.meaning) == "action":
        raise BadInput("A Keras model's last layer gives scores. Set output=logits or q_values.")
    if given or request.continuous:
        return given or "continuous", True
    activation, loss = outputs[name].activation, _loss_name(loss, name, list(outputs))
    output: Output
    if REGRESSION.search(loss) and (activation != "softmax" or len(outputs) == 1):
        output, reason = "q_values", f"it was trained with the loss {loss}"
    elif activation == "softmax" or (activation == "sigmoid" and CLASSIFICATION.search(loss)):
        output, reason = "probabilities", f"it ends in {activation}"
    elif CLASSIFICATION.search(loss):
        output, reason = "logits", f"it was trained with the loss {loss}"
    elif Q_NAME.search(name):
        output, reason = "q_values", "its name says so"
    elif activation in ("tanh", "sigmoid"):
        output, reason = "q_values", f"it ends in {activation}, which is too narrow for logits"
    else:
        request.assume(f"The output {name!r} gives logits. Set output=q_values for a Q-network.")
        return "logits", len(outputs) > 1 or bool(POLICY_NAME.search(name))
    words = "Q-values" if output == "q_values" else output
    request.assume(f"The output {name!r} gives {words}, since {reason}. Set output= if not.")
    return output, True


def _loss_name(loss: Any, name: str, names: list[str]) -> str:
    if isinstance(loss, list) and len(loss) == len(names):
        loss = loss[names.index(name)]
    elif isinstance(loss, dict) and "class_name" not in loss:
        loss = loss.get(name)
    if isinstance(loss, dict):
        loss = loss.get("config" if loss.get("class_name") == "function" else "class_name")
    return loss if isinstance(loss, str) else ""
