"""What a zip records beside its weights: the algorithm, its settings and its spaces."""

import base64
import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from arena.agents.checkpoints.pickles import Inert, as_array, read_pickle
from arena.games.arrays import Array, Json

FAMILIES = {
    "stable_baselines3.common.policies": "PPO",
    "stable_baselines3.dqn.policies": "DQN",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "sb3_contrib.common.maskable.policies": "MaskablePPO",
    "sb3_contrib.common.recurrent.policies": "RecurrentPPO",
    "sb3_contrib.qrdqn.policies": "QRDQN",
    "sb3_contrib.tqc.policies": "TQC",
    "sb3_contrib.crossq.policies": "CrossQ",
    "sb3_contrib.ars.policies": "ARS",
}
"""By the module of the policy's class."""
ACTOR_CRITICS = ("PPO", "MaskablePPO", "RecurrentPPO")
Q_LEARNERS = ("DQN", "QRDQN")
SOFT_ACTORS = ("SAC", "TQC", "CrossQ")


@dataclass(frozen=True)
class Space:
    """A Gymnasium space, from its pickle. The readable form beside that abridges bounds."""

    kind: str
    fields: dict[str, Any]

    @classmethod
    def of(cls, pickled: Inert) -> "Space":
        return cls(pickled.origin.rpartition(".")[2], pickled.fields)

    @property
    def parts(self) -> dict[str, "Space"]:
        """A Dict's, in the order in which the policy joins them. Any other is one nameless part."""
        if self.kind != "Dict":
            return {"": self}
        return {str(key): Space.of(part) for key, part in self.fields["spaces"].items()}

    @property
    def choices(self) -> list[int]:
        """How many values each of a Discrete's or a MultiDiscrete's numbers can take."""
        name = {"Discrete": "n", "MultiDiscrete": "nvec"}.get(self.kind)
        return [int(count) for count in self.numbers(name).ravel()] if name else []

    @property
    def shape(self) -> list[int]:
        """As a network gets it, so with choices one-hot."""
        if choices := self.choices:
            return [sum(choices)]
        sides = self.fields["_shape" if "_shape" in self.fields else "shape"]
        return [int(_numbers(side)) for side in sides] or [1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bounds(self) -> tuple[Array, Array]:
        if self.kind != "Box":
            return np.zeros(1), np.ones(1)
        return self.numbers("low"), self.numbers("high")

    @property
    def is_supported(self) -> bool:
        """SB3 itself takes no account of a `start`."""
        if self.choices:
            return "start" not in self.fields or not self.numbers("start").any()
        return self.kind in ("Box", "MultiBinary")

    @property
    def is_image(self) -> bool:
        """As SB3 tells one: three axes of bytes that span 0 to 255."""
        low, high = self.bounds
        return high.ndim == 3 and high.dtype == np.uint8 and not low.any() and high.min() == 255

    def numbers(self, name: str) -> Array:
        return _numbers(self.fields[name])


class SavedModel:
    def __init__(self, data: Json, tensors: dict[str, Array]) -> None:
        self.data, self.tensors = data, tensors
        self.settings: Json = data.get("policy_kwargs") or {}
        self.policy_module: str = data["policy_class"].get("__module__", "unknown")
        self.family = FAMILIES.get(self.policy_module, "")
        self.observations = Space.of(self.unpickled("observation_space"))
        self.actions = Space.of(self.unpickled("action_space"))

    def unpickled(self, name: str) -> Any:
        value = self.data.get(name)
        pickled = isinstance(value, dict) and ":serialized:" in value
        return read_pickle(base64.b64decode(self.data[name][":serialized:"])) if pickled else value

    def seen(self, name: str) -> dict[str, Array]:
        """A stored observation by part, with a row for each environment; empty if it is unset."""
        value = self.unpickled(name)
        parts = value if isinstance(value, dict) else {"": value}
        arrays = {str(key): as_array(part) for key, part in parts.items()}
        return {key: array for key, array in arrays.items() if array is not None}

    @property
    def algorithm(self) -> str:
        """The zip names only the policy, which several algorithms may share."""
        if self.family == "PPO" and "clip_range" not in self.data:
            return "TRPO" if "cg_max_steps" in self.data else "A2C"
        return self.family or "YourAlgorithm"

    @property
    def off_policy(self) -> bool:
        return "buffer_size" in self.data

    @property
    def squashes(self) -> bool:
        if self.family == "ARS":
            linear = self.unpickled("policy_class").origin.endswith("LinearPolicy")
            return bool(self.settings.get("squash_output", not linear))
        return self.family in (*SOFT_ACTORS, "TD3") or bool(self.settings.get("squash_output"))

    @property
    def noise_steps(self) -> int:
        """How long one draw of gSDE's noise lasted in training; 0 for an episode.

        It was drawn every `sde_sample_freq` steps, and at the start of each rollout.
        """
        rollout = self.data.get("n_steps", 0)
        if self.off_policy:
            count, unit = self.unpickled("train_freq").arguments
            rollout = count if "step" in unit.arguments else 0
        periods = [int(n) for n in (self.data.get("sde_sample_freq", -1), rollout) if n > 0]
        return min(periods, default=0)


def _numbers(value: Any) -> Array:
    return cast(Array, as_array(value)) if isinstance(value, Inert) else np.asarray(value)
