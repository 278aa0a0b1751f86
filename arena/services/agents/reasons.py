"""What people other than its owner are told of an agent's trouble."""

import re

from arena.engine.shard import REFUSALS
from arena.services.access import Viewer
from arena.store.tables import Agent

# Arena's own sentences. Any other may quote an address, a raw reply or a line of code.
HARMLESS = re.compile(
    r"(Paused|Retired|Cancelled|Deleted) by [\w. -]+\.|It is \w+\."
    r"|Its budget of ([\d,]+ calls or [\d,]+ tokens|\$[\d.e+-]+) [a-z ]+\. [\w ]+\."
)
HTTP_STATUS = re.compile(r"https?://\S+ answered (\d{3})\b")
WEIGHTS = re.compile(
    r".*\.(bin|ckpt|csv|data|flax|h5|hdf5|json|keras|msgpack|npz|onnx|pickle|pkl|pt[2h]?"
    r"|safetensors|ya?ml|zip)",
    re.I,
)


def reason_for(viewer: Viewer, agent: Agent, reason: str | None) -> str | None:
    return reason if not reason or viewer.manages(agent.owner_id) else public_reason(agent, reason)


def public_reason(agent: Agent, reason: str) -> str:
    """A checkpoint's trouble is with its shapes and format, which are no secret."""
    only_weights = not agent.deleted and all(WEIGHTS.fullmatch(file.name) for file in agent.files)
    if agent.kind == "file" and not only_weights:
        summary = "Its file could not be run."
    elif reason.startswith(REFUSALS):
        summary = REFUSALS
    elif agent.kind in ("llm", "remote"):
        status = HTTP_STATUS.match(reason)
        summary = f"Its endpoint {f'answered {status[1]}' if status else 'could not be used'}."
    else:
        return reason
    return reason if HARMLESS.fullmatch(reason) else f"{summary} Its owner can see the details."
