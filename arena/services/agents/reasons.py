"""What people other than its owner are told of an agent's trouble."""

import re

from arena.engine.shard import REFUSALS
from arena.services.access import Viewer
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.statuses import UNDER_WAY, AgentStatus
from arena.store.tables import Agent, Match

# Arena's own sentences. Any other may quote an address, a raw reply or a line of code.
HARMLESS = re.compile(
    r"(Paused|Retired|Cancelled|Deleted) by [\w. -]+\.|It is \w+\."
    r"|Its budget of ([\d,]+ calls or [\d,]+ tokens|\$[\d.e+-]+) [a-z ]+\. [\w ]+\."
)
HTTP_STATUS = re.compile(r"https?://\S+ answered (\d{3})\b")
WEIGHTS = re.compile(
    r".*\.(bin|ckpt|csv|data|flax|h5|hdf5|json|keras|msgpack|npz|onnx|pickle|pkl|pt[2h]?"
    r"|safetensors|ya?ml)",
    re.I,
)


def reason_for(viewer: Viewer, agent: Agent, reason: str | None) -> str | None:
    return reason if not reason or viewer.manages(agent.owner_id) else public_reason(agent, reason)


def why_retrying(viewer: Viewer, agent: Agent) -> str | None:
    playing = agent.status in (AgentStatus.ACTIVE, AgentStatus.CHECKING)
    if not (playing and agent.retrying_until and agent.retrying_until > now()):
        return None
    trouble = reason_for(viewer, agent, agent.retry_reason)
    return f"The provider of {agent.name} failed, and is being tried again. {trouble}"


def reason_of(db: Transaction, match: Match, viewer: Viewer) -> str | None:
    """A match's own, or else that the provider of one of its agents is being retried."""
    if match.reason or not match.slow or match.status not in UNDER_WAY:
        return match.reason
    seated = (db.get_one(Agent, tag.id) for tag in match.agents)
    return next(filter(None, (why_retrying(viewer, agent) for agent in seated)), None)


def public_reason(agent: Agent, reason: str) -> str:
    """A checkpoint's trouble is with its shapes and format, which are no secret.

    A zip may hold code, whose errors quote it.
    """
    only_weights = not agent.deleted and all(WEIGHTS.fullmatch(file.name) for file in agent.files)
    if agent.kind == "file" and ("program" in agent.options or not only_weights):
        summary = "Its file could not be run."
    elif reason.startswith(REFUSALS):
        summary = REFUSALS
    elif agent.kind in ("llm", "remote"):
        status = HTTP_STATUS.match(reason)
        summary = f"Its endpoint {f'answered {status[1]}' if status else 'could not be used'}."
    else:
        return reason
    return reason if HARMLESS.fullmatch(reason) else f"{summary} Its owner can see the details."
