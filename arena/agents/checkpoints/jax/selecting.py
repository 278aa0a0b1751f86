"""Picks out the parameters that act, from a whole training state and the config beside it."""

import math
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from textwrap import indent

import yaml

from arena.agents.checkpoints.chaining import CRITIC_NAME, DEVIATION_NAME
from arena.agents.checkpoints.jax.modules import dotted, without_collections
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.errors import BadInput, MissingOption, UnreadableAgent
from arena.games.arrays import Array

USUAL_NAMES = ("config.yaml", "config.yml", "config.json")
LARGEST_CONFIG = 2**18
OPTIMISER = re.compile(r"(^|[._])opt(imi[sz]er)?_?(state)?s?\.|(^|\.)param_states\.")
MIXER = re.compile(r"(^|\.)(mixer|alpha)\.")
TARGET = re.compile("target")
AVERAGE = re.compile(r"(^|\.)(avg|average)_\w+\.")
"""NFSP plays its average policy; the Q-network beside it is only for training."""
PARAMETER = re.compile(r"params\.")
MATRIX = re.compile(r"(^|\.)(kernel|w)$")
STATISTIC = re.compile(r"(^|[._])(mean|var|variance|std)$")
BOOKKEEPING = re.compile(r"(^|[._])(rngs?|key|count|step)($|[._])")
MEMBER = re.compile(r"(agent|player|seat|actor|policy|params|)[\W_]*\d*")
EXPORT = """\
from jax2onnx import to_onnx

def policy(observation):
    return model.apply(params, observation)  # only the logits or Q-values; for Haiku, add a key

to_onnx(policy, [("B", {shape})], return_mode="file", output_path="policy.onnx")"""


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


def export_advice(request: Request, problem: str) -> UnreadableAgent:
    views = [view for role in request.roles for view in role.views.values()]
    shape = ", ".join(map(str, views[0].shape)) if views else "..."
    return UnreadableAgent(
        f"{request.name} {problem}. Export it to ONNX where it was trained, with the shape of "
        f"its observations, and use policy.onnx:\n\n{indent(EXPORT.format(shape=shape), '    ')}"
    )


def acting_tensors(request: Request, saved: Saved) -> dict[str, Array]:
    tensors = {dotted(key): array for key, array in saved.tensors.items()}
    name = saved.scope[:-1].rpartition(".")[2]
    whole = MEMBER.fullmatch(name) or name.startswith(tuple(request.seats))
    if not whole and not any(map(PARAMETER.search, tensors)):
        # Numbered submodules, such as MLP_0 and MLP_1, are one network and no team.
        raise UnreadableAgent(f"{saved.scope[:-1]} is only a part of {request.name}'s network.")
    for pattern in (OPTIMISER, MIXER, TARGET):
        kept = {k: v for k, v in tensors.items() if not pattern.search(k) or _named(request, k)}
        tensors = kept if any(map(MATRIX.search, kept)) else tensors
    average = [key for key in tensors if AVERAGE.search(key) and MATRIX.search(key)]
    best_response = [key for key in tensors if re.search(r"(^|\.)q_\w+\.", key)]
    if average and best_response and not request.options.layers:
        request.assume(
            f"It is NFSP, so its average policy plays. Set layers={best_response[0].split('.')[0]} "
            "for its Q-network."
        )
        return {key: tensors[key] for key in tensors.keys() - best_response}
    return tensors


def _named(request: Request, key: str) -> bool:
    """Whether `layers=` names it, or a part of the tree that holds it."""
    scopes = tuple(f"{layer_name(each)}." for each in request.options.layers or ())
    return without_collections(key).startswith(scopes)


def layer_name(text: str) -> str:
    return without_collections(dotted(text))


def unstacked(
    request: Request, tensors: dict[str, Array], config: Config
) -> tuple[dict[str, Array], int | None]:
    """One of the networks that `vmap` stacked; and, if it did, how many of them are a team."""
    biases = [tensors.get(re.sub("w$", "b", re.sub("kernel$", "bias", key))) for key in tensors]
    leads = {
        bias.shape[:-1]
        for (key, kernel), bias in zip(tensors.items(), biases, strict=True)
        if MATRIX.search(key) and bias is not None and not CRITIC_NAME.search(key)
        if kernel.shape[:-2] == bias.shape[:-1] or bias.ndim == 1
    }
    if len(leads) != 1 or not (lead := leads.pop()):
        return tensors, None
    count, member = math.prod(lead), request.options.member
    separate = config.settings.get("parameters_sharing") == "false"
    team = separate and lead == (len(request.seats),)
    if member is None and count > 1 and not team:
        raise MissingOption(
            f"{request.name} holds {count} networks stacked on a leading axis, and does not say "
            f"whether they are seeds or agents. Choose one with member=0 to member={count - 1}.",
            "member",
            tuple(map(str, range(min(count, 64)))),
        )
    if (member or 0) >= count:
        raise BadInput(f"{request.name} holds {count} networks. Count from member=0.")
    own = {
        key: array.reshape(count, *array.shape[len(lead) :])[member or 0]
        if array.shape[: len(lead)] == lead
        else array
        for key, array in tensors.items()
    }
    return own, count if team else 1


def unexplained(request: Request, others: Mapping[str, Array], keys: Iterable[str]) -> list[str]:
    """Of the tensors that are in no known module, those that may be part of the policy."""
    marked = any(map(PARAMETER.search, keys))
    possible = [
        key
        for key in others
        if not (CRITIC_NAME.search(key) or DEVIATION_NAME.search(key) or BOOKKEEPING.search(key))
    ]
    statistics = [k for k in possible if STATISTIC.search(k) and others[k].ndim]
    statistics = [key for key in statistics if "batch_stats" not in key]
    if statistics and not (request.statistics or request.options.sets_normalisation):
        raise MissingOption(
            f"{request.name} holds {' and '.join(statistics[:2])}, which may normalise its "
            "observations. If so, save them as mean and var in a JSON or .npz file and set "
            "normalize=FILE. If not, set normalize=none.",
            "normalize",
            ("none",),
        )
    return [
        key
        for key in possible
        if key not in statistics
        and (PARAMETER.search(key) or MATRIX.search(key) or (others[key].ndim and not marked))
    ]
