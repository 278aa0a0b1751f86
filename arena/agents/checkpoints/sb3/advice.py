"""The refusal for a zip whose policy only its own code can run, with the lines that export it."""

from textwrap import indent

from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.sb3.inputs import Inputs
from arena.agents.checkpoints.sb3.saved import ACTOR_CRITICS, SavedModel, Space
from arena.errors import UnreadableAgent

CORE = ("PPO", "A2C", "DQN", "SAC", "TD3", "YourAlgorithm")
EXPORT = """\
import torch
from {library} import {algorithm}

class Actor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.policy = {algorithm}.load({name!r}, device="cpu").policy

    def forward(self, {arguments}):
{forward}

model = Actor().eval()
examples = ({examples},)
torch.onnx.export(model, examples, "policy.onnx", input_names={names}, dynamo=False)"""
FEATURES = [
    "features = self.policy.extract_features(observation)",
    "features = features[0] if isinstance(features, tuple) else features",
]
LSTM = "features, (h, c) = self.policy.lstm_actor(features[None], (h, c))"
LOGITS = "self.policy.action_net(self.policy.mlp_extractor.forward_actor({}))"
Q_VALUES = {
    "DQN": "return self.policy.q_net(observation)",
    "QRDQN": "return self.policy.quantile_net(observation).mean(dim=1)",
}
ACTION = "return self.policy._predict(observation, deterministic=True)"


def export_advice(
    request: Request, model: SavedModel, inputs: Inputs, problem: str
) -> UnreadableAgent:
    examples = {"observation": f"torch.zeros(1, {', '.join(map(str, inputs.shape))})"}
    if inputs.mask:
        examples["mask"] = f"torch.ones(1, {model.observations.parts[inputs.mask].size})"
    if model.family == "RecurrentPPO":
        examples |= dict.fromkeys("hc", "torch.zeros(model.policy.lstm_hidden_state_shape)")
    forward, options = _forward(model)
    lines = EXPORT.format(
        library="stable_baselines3" if model.algorithm in CORE else "sb3_contrib",
        algorithm=model.algorithm,
        name=request.name,
        arguments=", ".join(examples),
        forward=indent("\n".join([*_unflattening(request, inputs), *forward]), " " * 8),
        examples=", ".join(examples.values()),
        names=list(examples),
    )
    return UnreadableAgent(
        f"{request.name} {problem}. Export it to ONNX where its code can be imported, and use "
        f"policy.onnx{f' with {options}' if options else ''}:\n\n{indent(lines, '    ')}"
    )


def _forward(model: SavedModel) -> tuple[list[str], str]:
    """Its lines, and the options with which the export plays as the zip does."""
    continuous = model.actions.kind == "Box"
    if model.family in Q_VALUES:
        return [Q_VALUES[model.family]], "output=q_values"
    if model.family not in ACTOR_CRITICS:
        return [ACTION], "squash=rescale" if continuous and model.squashes else ""
    options = "squash=tanh" if model.squashes else ""
    if len(model.actions.choices) > 1 or model.actions.kind == "MultiBinary":
        options = "output=factored" if model.actions.size > 1 else ""
    recurrent = model.family == "RecurrentPPO"
    lines = [*FEATURES, *[LSTM] * recurrent]
    lines.append(f"scores = {LOGITS.format('features[0]' if recurrent else 'features')}")
    if model.actions.kind == "MultiBinary":
        lines.append("scores = torch.stack([0 * scores, scores], 2).flatten(1)")
    return [*lines, f"return scores{', h, c' * recurrent}"], options


def _unflattening(request: Request, inputs: Inputs) -> list[str]:
    """From Arena's view back to the policy's own space."""
    if inputs.by_key:
        sizes = dict((request.candidates or [])[0].view.parts)
        parts, start = {}, 0
        for key, size in sizes.items():
            cut = f"observation[:, {start}:{(start := start + size)}]"
            parts[key] = _restored(request, inputs.parts[key], cut, flat=True)
    else:
        parts = dict.fromkeys(inputs.parts, _restored(request, inputs.whole, "observation"))
    parts |= {inputs.mask: "mask"} if inputs.mask else {}
    whole = parts.get("") or f"{{{', '.join(f'{key!r}: {part}' for key, part in parts.items())}}}"
    return [] if whole == "observation" else [f"observation = {whole}"]


def _restored(request: Request, space: Space, values: str, *, flat: bool = False) -> str:
    if space.choices:
        return f"torch.stack([each.argmax(1) for each in {values}.split({space.choices}, 1)], 1)"
    if flat and space.is_image and request.options.layout != "channels_first":
        return f"{values}.unflatten(1, {[*space.shape[1:], space.shape[0]]}).movedim(3, 1)"
    return f"{values}.unflatten(1, {space.shape})" if flat else values
