"""Reads the settings that a training script saved beside its parameters."""

import posixpath
import re
from dataclasses import dataclass, field

import yaml

from arena.agents.checkpoints.request import Request
from arena.errors import UnreadableAgent

USUAL_NAMES = ("config.yaml", "config.yml", "config.json")
LARGEST_CONFIG = 2**18


@dataclass(frozen=True)
class Config:
    name: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    """In lower case."""


def read_config(request: Request) -> Config:
    """The one that is named after the model, or else one that was handed over with it."""
    folder, model = posixpath.split(request.name)
    stem = re.sub(r"(_vmap\d+)?\.\w+$", "", model)
    handed = [n for n in USUAL_NAMES if posixpath.join(folder, n) in request.bundle.names]
    for name in (f"{stem}_config.yaml", *handed):
        if data := request.bundle.read_beside(request.name, name):
            return Config(name, _settings(name, data))
    return Config()


def _settings(name: str, data: bytes) -> dict[str, str]:
    if len(data) > LARGEST_CONFIG:
        raise UnreadableAgent(f"{name} is over {LARGEST_CONFIG // 1024} KB. Leave it out.")
    try:
        # This loader makes only text, lists and dicts, whatever the tags say.
        tree = yaml.load(data, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise UnreadableAgent(f"{name} is not valid YAML. Mend it, or leave it out.") from None
    if not isinstance(tree, dict):
        return {}
    # JaxMARL's Q-learners nest theirs under `alg`; Weights & Biases wraps each in `value`.
    tree |= tree["alg"] if isinstance(tree.get("alg"), dict) else {}
    values = {k: v.get("value") if isinstance(v, dict) else v for k, v in tree.items()}
    return {key.lower(): value.lower() for key, value in values.items() if isinstance(value, str)}
