"""How libraries arrange a policy in a file of plain weights, which records no computation.

Each module here is one layout, and is found by being here. It defines:

- `recognises(saved)`: whether the file is its library's. No two layouts may claim one file.
- `read(request, saved)`: the checkpoint, from `assembly.assemble_checkpoint`.

What no layout claims is read as a plain MLP.
"""

import pkgutil
from importlib import import_module
from typing import cast

from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved

FALLBACK = "mlp"


def read_layout(request: Request, saved: Saved) -> Checkpoint:
    names = sorted((each.name for each in pkgutil.iter_modules(__path__)), key=FALLBACK.__eq__)
    layouts = (import_module(f"{__name__}.{name}") for name in names)
    layout = next(each for each in layouts if each.recognises(saved))
    return cast(Checkpoint, layout.read(request, saved))
