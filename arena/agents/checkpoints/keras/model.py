"""Reads a model's description, and gives each layer its weights from either kind of file."""

import re
from dataclasses import dataclass, field
from typing import Any

from arena.agents.checkpoints.keras import Unsupported
from arena.agents.checkpoints.keras.hdf5 import Hdf5
from arena.games.arrays import Array

MODELS = ("Sequential", "Functional", "Model")
OWN_PACKAGES = ("keras", "tf_keras", "tensorflow")
OPERATIONS = ("Add", "Subtract", "Multiply")
"""Keras 3 names the operators of tensors as it does the layers that do the same."""
LAYER_FOLDERS = ("layers", "_layer_checkpoint_dependencies")
"""The second is Keras 2.13's."""


@dataclass
class Layer:
    """A model is a layer too."""

    kind: str
    name: str
    config: dict[str, Any]
    calls: list[Any] = field(default_factory=list)
    """Its `inbound_nodes`."""
    layers: "list[Layer]" = field(default_factory=list)
    weights: dict[str, Array] = field(default_factory=dict)

    def refusal(self, detail: str = "") -> Unsupported:
        return Unsupported(f"the {self.kind} layer {self.name!r}{detail and f' with {detail}'}")


def parse_layer(described: dict[str, Any]) -> Layer:
    kind, config = described["class_name"], described["config"]
    # Before Keras 2.2.3, a Sequential was only its list of layers.
    config = {"layers": config} if isinstance(config, list) else config
    name = str(described.get("name") or config.get("name", kind))
    module = str(described.get("module", "keras"))
    if module.partition(".")[0] not in OWN_PACKAGES:
        kind = f"custom {kind}"
    elif ".ops" in module and kind not in OPERATIONS:
        kind = f"ops.{kind}"
    layers = [parse_layer(each) for each in config["layers"]] if kind in MODELS else []
    return Layer(kind, name, config, described.get("inbound_nodes") or [], layers)


def _own_weights(layer: Layer) -> tuple[list[str], list[str]]:
    """The names of those that training changes, and of the others, as Keras orders them."""
    config = layer.config
    affine = ["gamma"] * bool(config.get("scale")) + ["beta"] * bool(config.get("center"))
    match layer.kind:
        case "Dense" | "Conv2D":
            return ["kernel", "bias"] if config["use_bias"] else ["kernel"], []
        case "BatchNormalization":
            return affine, ["moving_mean", "moving_variance"]
        case "LayerNormalization":
            return affine, []
        case "Normalization" if config.get("mean") is None:
            return [], ["mean", "variance", "count"]
        case "PReLU":
            return ["alpha"], []
    return [], []


def _slots(layer: Layer) -> tuple[list[tuple[Layer, str]], list[tuple[Layer, str]]]:
    """Its trainable weights and its other ones, with those of the layers inside it."""
    trained, fixed = ([(layer, name) for name in names] for names in _own_weights(layer))
    for inner_trained, inner_fixed in map(_slots, layer.layers):
        trained += inner_trained
        fixed += inner_fixed
    return (trained, fixed) if layer.config.get("trainable", True) else ([], trained + fixed)


def load_legacy_weights(model: Layer, file: Hdf5) -> None:
    """An `.h5` file lists the weights of each outermost layer, the trainable ones first."""
    for layer in model.layers:
        trained, fixed = _slots(layer)
        if not (slots := trained + fixed):
            continue
        group = f"model_weights/{layer.name}"
        names = file.names(group, "weight_names")
        found = [re.sub(r".*/|(_\d+)?(:\d+)?$", "", name) for name in names]
        if found != [part for _, part in slots]:
            raise layer.refusal("other weights than its settings call for")
        for (owner, part), name in zip(slots, names, strict=True):
            owner.weights[part] = file.array(f"{group}/{name}")


def load_weights(model: Layer, file: Hdf5) -> None:
    """A `.keras` file numbers the layers of each class in their order, whatever their names."""
    tree: dict[str, Any] = {}
    for path in file.paths:
        *folders, last = path.split("/")
        branch = tree
        for folder in folders:
            branch = branch.setdefault(folder, {})
        branch[last] = path
    _load_folder(model, file, tree)


def _load_folder(model: Layer, file: Hdf5, tree: dict[str, Any]) -> None:
    folders: dict[str, Any] = next((tree[name] for name in LAYER_FOLDERS if name in tree), {})
    saved: dict[str, list[Any]] = {}
    for name in sorted(folders, key=lambda name: (len(name), name)):
        saved.setdefault(re.sub(r"_\d+$|_", "", name), []).append(folders[name])
    classes: dict[str, list[Layer]] = {}
    for layer in model.layers:
        if any(_slots(layer)):
            classes.setdefault(layer.kind.lower(), []).append(layer)
    for kind, layers in classes.items():
        if len(saved.get(kind, [])) != len(layers):
            raise Unsupported(
                f"{layers[0].kind} layers whose weights are missing, or shared with a nested model"
            )
        for layer, folder in zip(layers, saved[kind], strict=True):
            trained, fixed = _own_weights(layer)
            paths = folder.get("vars", {})
            if len(paths) != len(trained + fixed):
                raise layer.refusal("other weights than its settings call for")
            layer.weights = {p: file.array(paths[str(n)]) for n, p in enumerate(trained + fixed)}
            _load_folder(layer, file, folder)
