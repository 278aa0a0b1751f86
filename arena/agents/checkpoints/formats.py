"""The kinds of file that can hold an agent. `detection.py` tells them apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    title: str
    """In the plural."""
    reader: str
    """A function of this package, from a request and the file's bytes to a checkpoint."""
    runs_code: bool = False
    needs_child: bool = False
    """It does not reduce to arrays, so a child process goes on running it."""
    fragile: bool = False
    """A damaged file can crash or hang its parser, so even a user's own is read in a child."""
    incidental: bool = False
    """Such a file is often only notes or data beside the model."""


FORMATS = {
    "sb3": Format("Stable-Baselines3 zips", "sb3.reader:read_sb3"),
    "onnx": Format("ONNX files", "graphs.onnx_graph:read_onnx", needs_child=True),
    "state_dict": Format("state dicts", "weights:read_torch_file"),
    "safetensors": Format("safetensors", "weights:read_safetensors"),
    "keras": Format("Keras models", "keras.reader:read_keras", fragile=True),
    "msgpack": Format("Flax msgpack files", "weights:read_msgpack"),
    "pickle": Format("pickles of arrays", "weights:read_pickle", incidental=True),
    "npz": Format("NumPy archives", "weights:read_npz", incidental=True),
    "torch_export": Format(
        "torch.export files", "graphs.torch_graph:read_exported", runs_code=True, needs_child=True
    ),
    "torchscript": Format(
        "TorchScript files", "graphs.torch_script:read_script", runs_code=True, needs_child=True
    ),
    # No file is told to be this: `module=` makes it of a state dict.
    "module": Format(
        "PyTorch classes (module=)", "module_file:read_module", runs_code=True, needs_child=True
    ),
    "table": Format("JSON policy tables", "tables:read_table", incidental=True),
    "python": Format("Python agents", "", runs_code=True, needs_child=True, incidental=True),
}
