"""The refusal for a model that only its own code can run, with the lines that export it."""

from collections.abc import Sequence
from textwrap import indent

from arena.agents.checkpoints.request import Request
from arena.errors import UnreadableAgent

WHOLE_MODULE = 'model = torch.load({name!r}, map_location="cpu", weights_only=False)'
STATE_DICT = """\
model = YourNetwork()
model.load_state_dict(weights)  # from {name!r}"""
SB3 = """\
from {library} import {algorithm}

class Actor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.policy = {algorithm}.load({{name!r}}, device="cpu").policy

    def forward(self, observation):
{forward}

model = Actor()"""
SB3_ACTOR_CRITIC = """\
features = self.policy.extract_features(observation)
features = features[0] if isinstance(features, tuple) else features
return self.policy.action_net(self.policy.mlp_extractor.forward_actor(features))"""
SB3_Q_VALUES = "return self.policy.q_net(observation)"
SB3_ACTION = "return self.policy._predict(observation, deterministic=True)"
EXPORT = """\
import torch
{loading}
example = torch.zeros(2, {shape})  # two observations, shaped as in training
torch.onnx.export(
    model.eval(), (example,), "policy.onnx",
    dynamic_shapes=[{{0: "batch"}}], external_data=False,
)"""


def export_advice(
    request: Request, problem: str, loading: str, shape: Sequence[int] = (), options: str = ""
) -> UnreadableAgent:
    views = [view for role in request.roles for view in role.views.values()]
    sizes = ", ".join(map(str, shape or (views[0].shape if views else ()))) or "..."
    lines = EXPORT.format(loading=loading.format(name=request.name), shape=sizes)
    return UnreadableAgent(
        f"{request.name} {problem}. Export it to ONNX where its code can be imported, and use "
        f"policy.onnx{f' with {options}' if options else ''}:\n\n{indent(lines, '    ')}"
    )


def sb3_advice(request: Request, problem: str, algorithm: str, shape: list[int]) -> UnreadableAgent:
    if algorithm == "RecurrentPPO":
        return UnreadableAgent(
            f"{request.name} is a RecurrentPPO zip, which Arena cannot rebuild. Export its actor "
            "to ONNX, from (observation, h, c) to (logits, h, c); docs/checkpoints.md shows how."
        )
    forward, options = SB3_ACTION, "squash=rescale" if request.continuous else ""
    if algorithm in ("PPO", "A2C", "TRPO", "MaskablePPO"):
        forward, options = SB3_ACTOR_CRITIC, ""
    elif algorithm == "DQN":
        forward, options = SB3_Q_VALUES, "output=q_values"
    core = algorithm in ("PPO", "A2C", "DQN", "SAC", "TD3", "YourAlgorithm")
    loading = SB3.format(
        library="stable_baselines3" if core else "sb3_contrib",
        algorithm=algorithm,
        forward=indent(forward, " " * 8),
    )
    return export_advice(request, problem, loading, shape, options)
