"""Opens torch's files on another device than the one that they were saved on."""

import copy
import io
import json
import zipfile
from typing import Any

import torch

from arena.agents.checkpoints.devices import load_onto_cpu

MOVES = ("aten::cuda", "aten::cpu")


def open_script(data: bytes, device: torch.device) -> Any:
    """A trace holds the devices that it saw as constants, which `map_location` leaves alone."""
    module = torch.jit.load(io.BytesIO(data), map_location=device).eval()
    if not hasattr(module, "forward"):
        return module
    graph = module.forward.graph
    torch._C._jit_pass_inline(graph)
    for node in graph.findAllNodes("prim::Constant"):
        if isinstance(node.output().type(), torch._C.DeviceObjType) and node.hasAttribute("value"):
            node.s_("value", str(device))
    for node in graph.findAllNodes("aten::device"):
        with graph.insert_point_guard(node):
            node.output().replaceAllUsesWith(graph.insertConstant(device))
        node.destroy()
    for node in (each for kind in MOVES for each in graph.findAllNodes(kind)):
        node.output().replaceAllUsesWith(node.inputsAt(0))
        node.destroy()
    return module


def open_program(data: bytes, device: torch.device) -> torch.export.ExportedProgram:
    """`torch.export.load` has no `map_location`, so the archive is told of the CPU first."""
    from torch.export.passes import move_to_device_pass

    load_onto_cpu()
    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as saved, zipfile.ZipFile(rewritten, "w") as archive:
        for name in saved.namelist():
            content = saved.read(name)
            if name.endswith(".json") and content.startswith(b"{"):
                content = json.dumps(json.loads(content, object_hook=_on_cpu)).encode()
            archive.writestr(name, content)
    rewritten.seek(0)
    return move_to_device_pass(torch.export.load(rewritten), device)


def _on_cpu(value: dict[str, Any]) -> dict[str, Any]:
    return {"type": "cpu", "index": None} if value.keys() == {"type", "index"} else value


def copy_module(module: torch.nn.Module, device: torch.device) -> torch.nn.Module:
    """With the tensors that its author did not register as buffers."""
    twin = copy.deepcopy(module).to(device)
    for part in twin.modules():
        own = vars(part)
        own |= {name: each.to(device) for name, each in own.items() if torch.is_tensor(each)}
    return twin
