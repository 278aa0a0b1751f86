"""Opens TorchScript files. Loading one can run code, so only a child does it."""

import io
import warnings

import torch

from arena.agents.checkpoints.devices import torch_device
from arena.agents.checkpoints.graphs.graph import Graph
from arena.agents.checkpoints.graphs.probing import probe_module
from arena.agents.checkpoints.graphs.reader import read_graph
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.errors import UnreadableAgent


def read_script(request: Request, data: bytes) -> Checkpoint:
    with warnings.catch_warnings(action="ignore"):
        graph = _open_script(request, data, torch_device(request.options.device))
    return read_graph(request, graph)


def _open_script(request: Request, data: bytes, device: torch.device) -> Graph:
    module = torch.jit.load(io.BytesIO(data), map_location=device).eval()
    if not hasattr(module, "forward"):
        raise UnreadableAgent(
            f"{request.name} has no `forward` method. Trace or script a module whose `forward` "
            "takes an observation and returns logits."
        )
    observation = next(iter(module.forward.schema.arguments[1:]), None)
    if observation and not isinstance(observation.type, torch.TensorType):
        raise UnreadableAgent(
            f"{request.name} takes {observation.name} as {observation.type}, but Arena gives "
            "TorchScript the observation and the mask as separate tensors. Save it that way, or "
            "with torch.export or ONNX, which may take a dict."
        )
    return probe_module(request, module, "torchscript", device)
