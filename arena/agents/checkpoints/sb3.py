"""Rebuilds the acting part of a Stable-Baselines3 zip from its JSON and its weights."""

import base64
import re
from typing import Any, cast

import numpy as np

from arena.agents.checkpoints.advice import sb3_advice
from arena.agents.checkpoints.assembly import assemble_checkpoint
from arena.agents.checkpoints.bundle import Archive
from arena.agents.checkpoints.fitting import Fit, choose_fit
from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    Squash,
    activation_name,
)
from arena.agents.checkpoints.pickles import Inert, TorchFile, as_array, read_pickle
from arena.agents.checkpoints.reading import INPUT, Checkpoint, MaskColumns
from arena.agents.checkpoints.refusals import check_output
from arena.agents.checkpoints.request import Request
from arena.agents.limits import parse_json
from arena.errors import BadInput, IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.arrays import Array, Json
from arena.games.spaces import Continuous

FAMILIES = {
    "stable_baselines3.common.policies": "PPO",
    "sb3_contrib.common.maskable.policies": "MaskablePPO",
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
}
OTHER_FAMILIES = {
    "sb3_contrib.common.recurrent.policies": "RecurrentPPO",
    "sb3_contrib.qrdqn.policies": "QRDQN",
    "sb3_contrib.tqc.policies": "TQC",
}
EXTRACTOR_PREFIXES = {"DQN": "q_net.", "SAC": "actor.", "TD3": "actor."}
STOCK_EXTRACTOR = re.compile(
    r"stable_baselines3\.common\.torch_layers\.(FlattenExtractor|NatureCNN|CombinedExtractor)'"
)
NATURE_CNN = {"cnn.0": 4, "cnn.2": 2, "cnn.4": 1, "linear.0": 1}
"""Its layers, with their strides."""
SDE_MEAN_LIMIT = 2.0
ARRAY_SPACES = ("Box", "MultiBinary")


def read_sb3(request: Request, data: bytes) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "activation"], "a Stable-Baselines3 zip")
    archive = Archive(data, request.name)
    # Browsers unpack a zip, and zipping it again puts its files in a folder.
    policy = min((name for name in archive.names if name.endswith("policy.pth")), key=len)
    saved = parse_json(archive.read_beside(policy, "data") or b"")
    weights = TorchFile(archive.read(policy) or b"", request.name)
    return _SavedModel(request, saved, weights.tensors(weights.content)).rebuild()


class _SavedModel:
    def __init__(self, request: Request, saved: Json, tensors: dict[str, Array]) -> None:
        self.request, self.saved, self.tensors = request, saved, tensors
        self.settings = saved.get("policy_kwargs", {})
        self.module = saved["policy_class"].get("__module__", "unknown")
        self.family = FAMILIES.get(self.module, "")
        self.builder, self.last = Builder(), INPUT
        self.shape: list[int] = []

    def rebuild(self) -> Checkpoint:
        request = self.request
        observations, mask_columns = self._observation_space()
        self.shape = [int(n) for n in observations.get("_shape") or observations["shape"]]
        if not self.family:
            raise self._needs_export(f"has a policy that Arena cannot rebuild ({self.module})")
        actions, bounds = self._action_space()
        output = self._output(continuous=bounds is not None)
        check_output(request, output)
        fit = choose_fit(request, self.shape, actions)
        self._add_extractor()
        mean_limit = self._add_actor(output)
        if self.saved.get("use_sde"):
            request.assume(
                "Its state-dependent exploration noise is left out, so it plays its mean action "
                "(mode=greedy)."
            )
        checkpoint = assemble_checkpoint(
            request,
            fit,
            format="sb3",
            output=output,
            actions=actions,
            squash=self._squash(fit, bounds) if bounds else None,
            divisor=self._divisor(observations, fit),
            network=self.builder.finish(self.last),
        )
        reading = checkpoint.reading
        reading.mask_columns, reading.mean_limit = mask_columns, mean_limit
        reading.details["algorithm"] = self._algorithm()
        if type(steps := self.saved.get("num_timesteps")) is int:
            reading.details["training_steps"] = steps
        return checkpoint

    def _observation_space(self) -> tuple[dict[str, Any], MaskColumns | None]:
        """The fields of the space that it sees, and where a mask joins it."""
        space = _space(self.saved["observation_space"])
        if _kind(space) in ARRAY_SPACES:
            return space.fields, None
        parts = space.fields.get("spaces", {}) if _kind(space) == "Dict" else {}
        boxes = [name for name in parts if "mask" not in name]
        if len(boxes) == 1 and len(parts) <= 2 and _kind(parts[boxes[0]]) in ARRAY_SPACES:
            side: MaskColumns = "after" if next(iter(parts)) == boxes[0] else "before"
            return parts[boxes[0]].fields, side if len(parts) == 2 else None
        raise IncompatibleAgent(
            f"{self.request.name} observes a {_kind(space)} space, but Arena gives a Box or a "
            "MultiBinary, alone or in a Dict with an action mask. Wrap it in a Python agent."
        )

    def _action_space(self) -> tuple[int, tuple[Array, Array] | None]:
        readable = self.saved["action_space"]
        space = _space(readable)
        if _kind(space) == "Discrete" and int(readable.get("start", 0)) == 0:
            return int(readable["n"]), None
        if _kind(space) == "Box":
            low, high = (cast(Array, as_array(space.fields[end])) for end in ("low", "high"))
            return low.size, (low.ravel(), high.ravel())
        raise IncompatibleAgent(
            f"{self.request.name} acts in a {_kind(space)} space, but Arena's games take a Box, "
            "or a Discrete that starts at 0. Enter it in the game it was trained on."
        )

    def _output(self, *, continuous: bool) -> Output:
        chosen = self.request.options.meaning
        if chosen and (continuous or chosen not in ("logits", "q_values")):
            raise BadInput(
                f"output={chosen} does not apply to {self.request.name}, which records what its "
                "outputs are. Leave it out."
            )
        if not continuous:
            return chosen or ("q_values" if self.family == "DQN" else "logits")
        return "continuous" if self.family == "TD3" or self.saved.get("use_sde") else "gaussian"

    def _activation(self) -> Activation:
        if chosen := self.request.options.activation:
            if len(set(chosen)) > 1:
                raise BadInput("A Stable-Baselines3 policy has one activation. Give only that one.")
            return chosen[0]
        if "activation_fn" not in self.settings:
            return "relu" if self.family in ("DQN", "SAC", "TD3") else "tanh"
        text = str(self.settings["activation_fn"])
        stock = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
        if not stock or activation_name(stock[1]) not in ACTIVATIONS:
            raise self._needs_export(f"has an activation that Arena cannot rebuild ({text})")
        return cast(Activation, activation_name(stock[1]))

    def _add_extractor(self) -> None:
        named = self.settings.get("features_extractor_class")
        if named and not STOCK_EXTRACTOR.search(str(named)):
            raise self._needs_export(f"has a custom feature extractor ({named})")
        prefix = f"{EXTRACTOR_PREFIXES.get(self.family, '')}features_extractor."
        if any(key.startswith(f"pi_{prefix}") for key in self.tensors):
            prefix = f"pi_{prefix}"
        keys = [key.removeprefix(prefix) for key in self.tensors if key.startswith(prefix)]
        if keys and {key.rpartition(".")[0] for key in keys} != set(NATURE_CNN):
            raise self._needs_export("has a custom feature extractor")
        for name, stride in NATURE_CNN.items() if keys else ():
            weight, bias = (self.tensors[f"{prefix}{name}.{part}"] for part in ("weight", "bias"))
            self.last = self.builder.convolution(self.last, weight, bias, "relu", stride=stride)

    def _add_actor(self, output: Output) -> float | None:
        """Returns the bound that the policy puts on its mean, if any."""
        activation, builder, tensors = self._activation(), self.builder, self.tensors
        if self.family in ("DQN", "TD3"):
            *hidden, head = self._sequence("q_net.q_net" if self.family == "DQN" else "actor.mu")
        elif self.family == "SAC":
            hidden, head = self._sequence("actor.latent_pi"), "actor.mu"
            head = head if f"{head}.weight" in self.tensors else f"{head}.0"
        else:
            # Before version 1.8, the actor and the critic could share layers.
            hidden = self._sequence("mlp_extractor.shared_net")
            hidden, head = hidden + self._sequence("mlp_extractor.policy_net"), "action_net"
        for name in hidden:
            self.last = builder.named(self.last, tensors, name, activation)
        latent, self.last = self.last, builder.named(self.last, tensors, head)
        if output == "gaussian" and self.family == "SAC":
            log_std = builder.named(latent, tensors, "actor.log_std")
            self.last = builder.apply("concatenate", self.last, log_std)
        elif output == "gaussian":
            log_std = builder.linear(latent, 0 * tensors[f"{head}.weight"], tensors["log_std"])
            self.last = builder.apply("concatenate", self.last, log_std)
        limit = self.settings.get("clip_mean", SDE_MEAN_LIMIT)
        return float(limit) if head == "actor.mu.0" and self.family == "SAC" else None

    def _sequence(self, prefix: str) -> list[str]:
        pattern = re.compile(rf"{re.escape(prefix)}\.(\d+)\.weight")
        numbers = sorted(int(found[1]) for key in self.tensors if (found := pattern.fullmatch(key)))
        names = [f"{prefix}.{number}" for number in numbers]
        if any(self.tensors[f"{name}.weight"].ndim != 2 for name in names):
            raise self._needs_export("has layers that Arena cannot rebuild")
        return names

    def _squash(self, fit: Fit, bounds: tuple[Array, Array]) -> Squash:
        request, space = self.request, cast(Continuous, fit.role.actions)
        squashed = self.family in ("SAC", "TD3") or self.settings.get("squash_output")
        if not request.options.squash and not np.allclose(bounds, (space.low, space.high)):
            difference = (
                f"was trained on actions from {bounds[0].min():g} to {bounds[1].max():g}, but "
                f"those of {request.game} run from {min(space.low):g} to {max(space.high):g}"
            )
            if not squashed:
                raise MissingOption(
                    f"{request.name} {difference}. Set squash=rescale to map -1..1 onto them, "
                    "or squash=clip to use its actions as they are.",
                    "squash",
                    ("rescale", "clip"),
                )
            request.assume(f"It {difference}, onto which they are rescaled. Set squash= otherwise.")
        return "tanh" if squashed else "clip"

    def _divisor(self, box: dict[str, Any], fit: Fit) -> float:
        """SB3 scales what it takes for an image: three axes of bytes that span 0 to 255."""
        low, high = as_array(box.get("low")), as_array(box.get("high"))
        if low is None or high is None or not self.settings.get("normalize_images", True):
            return 1
        if high.ndim != 3 or high.dtype != np.uint8 or low.any() or (high != 255).any():
            return 1
        if fit.view.high != 255 and not self.request.options.obs_divisor:
            self.request.assume(
                f"It divides its input by 255, though the view only reaches {fit.view.high:g}. "
                "If you scaled the view up to 255 in training, set obs_divisor=1."
            )
        return 255

    def _algorithm(self) -> str:
        """The zip names only the policy, which several algorithms may share."""
        if self.family == "PPO" and "clip_range" not in self.saved:
            return "TRPO" if "cg_max_steps" in self.saved else "A2C"
        return self.family or OTHER_FAMILIES.get(self.module, "YourAlgorithm")

    def _needs_export(self, problem: str) -> UnreadableAgent:
        return sb3_advice(self.request, problem, self._algorithm(), self.shape)


def _space(saved: Json) -> Inert:
    """The readable form beside it abridges bounds, and gives a Dict only as prose."""
    return cast(Inert, read_pickle(base64.b64decode(saved[":serialized:"])))


def _kind(space: Inert) -> str:
    return space.origin.rpartition(".")[2]
