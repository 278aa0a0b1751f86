"""The layers of each algorithm's stock policy."""

import re
from collections.abc import Mapping
from typing import cast

import numpy as np

from arena.agents.checkpoints.options import ACTIVATIONS, Activation, activation_name
from arena.agents.checkpoints.sb3.saved import ACTOR_CRITICS, Q_LEARNERS, SOFT_ACTORS, SavedModel
from arena.agents.checkpoints.state_dicts import StateDict
from arena.errors import BadInput
from arena.games.arrays import Array

STOCK_EXTRACTOR = re.compile(
    r"stable_baselines3\.common\.torch_layers\.(FlattenExtractor|NatureCNN|CombinedExtractor)'"
)
NATURE_CNN = {"cnn.0": 4, "cnn.2": 2, "cnn.4": 1, "linear.0": 1}
"""Its layers, with their strides."""
OWNERS = {"DQN": "q_net.", "QRDQN": "quantile_net."} | dict.fromkeys(
    [*SOFT_ACTORS, "TD3"], "actor."
)
"""The part of the policy that acts, where that has a feature extractor of its own."""
SEQUENCES = {
    "DQN": "q_net.q_net",
    "QRDQN": "quantile_net.quantile_net",
    "TD3": "actor.mu",
    "ARS": "action_net",
}
"""For the policies that are one sequence of layers, head and all."""
SDE_MEAN_LIMIT = 2.0
SDE_EPSILON = 1e-6
BATCH_RENORM_EPSILON = 1e-3


class NotStock(Exception):
    """Says what the policy has that only its own code can run."""


class Policy:
    def __init__(
        self, model: SavedModel, builder: StateDict, chosen: list[Activation] | None
    ) -> None:
        self._model, self._builder, self._tensors = model, builder, model.tensors
        self._family, self._settings = model.family, model.settings
        named = self._settings.get("features_extractor_class")
        if not model.family:
            raise NotStock(f"a policy that Arena cannot rebuild ({model.policy_module})")
        if named and not STOCK_EXTRACTOR.search(str(named)):
            raise NotStock(f"a custom feature extractor ({named})")
        if any("sde_features_extractor" in key for key in self._tensors):
            raise NotStock("a network of its own for its exploration noise")
        if len(set(chosen or ())) > 1:
            raise BadInput("A Stable-Baselines3 policy has one activation. Give only that one.")
        self._activation = chosen[0] if chosen else self._saved_activation()
        self._made: dict[tuple[str, str], str] = {}

    def _saved_activation(self) -> Activation:
        if "activation_fn" not in self._settings:
            return "tanh" if self._family in ACTOR_CRITICS else "relu"
        text = str(self._settings["activation_fn"])
        stock = re.fullmatch(r"<class 'torch\.nn\.modules\.\w+\.(\w+)'>", text)
        if not stock or activation_name(stock[1]) not in ACTIVATIONS:
            raise NotStock(f"an activation that Arena cannot rebuild ({text})")
        return cast(Activation, activation_name(stock[1]))

    def actor(self, parts: Mapping[str, str], *, scale_images: bool) -> str:
        """From the layers that give the observation's parts, to scores or a distribution."""
        builder, tensors, family = self._builder, self._tensors, self._family
        last = self._features(parts, "pi_", scale_images)
        if family in SEQUENCES:
            *hidden, head = self._sequence(SEQUENCES[family])
            return self._head(self._hidden(last, hidden), head)
        if family in SOFT_ACTORS:
            latent = self._hidden(last, self._sequence("actor.latent_pi"))
            head = "actor.mu" if "actor.mu.weight" in tensors else "actor.mu.0"
        else:
            last = self._lstm(last, "lstm_actor")
            latent, head = self._hidden(last, self._branch("policy_net")), "action_net"
        mean, weight = self._head(latent, head), tensors[f"{head}.weight"]
        if self._model.actions.kind != "Box":
            return mean
        if self._model.data.get("use_sde"):
            spread = builder.apply("reshape", latent, sizes=weight.shape[1:])
        elif family in SOFT_ACTORS:
            spread = builder.dense(latent, "actor.log_std")
        else:
            spread = builder.linear(latent, 0 * weight, tensors["log_std"])
        return builder.apply("concatenate", mean, spread)

    def critic(self, parts: Mapping[str, str], *, scale_images: bool) -> str | None:
        if self._family not in ACTOR_CRITICS:
            return None
        last = self._features(parts, "vf_", scale_images)
        if "critic.weight" in self._tensors:
            last = self._builder.dense(last, "critic")
        else:
            own = "lstm_critic.weight_ih_l0" in self._tensors
            last = self._lstm(last, "lstm_critic" if own else "lstm_actor")
        last = self._hidden(last, self._branch("value_net"))
        return self._builder.dense(last, "value_net")

    @property
    def noise(self) -> Array | None:
        """For gSDE: the deviation of each latent feature's weight on each action."""
        if not self._model.data.get("use_sde") or self._model.actions.kind != "Box":
            return None
        log_std = self._tensors[f"{OWNERS.get(self._family, '')}log_std"].astype(np.float64)
        std = np.exp(log_std)
        if self._settings.get("use_expln"):
            std = np.where(log_std > 0, np.log1p(abs(log_std) + SDE_EPSILON) + 1, std)
        return np.broadcast_to(std, (len(std), self._model.actions.size)).astype(np.float32, "C")

    @property
    def mean_limit(self) -> float | None:
        clipped = self._family in SOFT_ACTORS and "actor.mu.0.weight" in self._tensors
        return float(self._settings.get("clip_mean", SDE_MEAN_LIMIT)) if clipped else None

    def _features(self, parts: Mapping[str, str], side: str, scale_images: bool) -> str:
        prefix = f"{OWNERS.get(self._family, '')}features_extractor."
        if (
            self._settings.get("share_features_extractor") is False
            and self._family in ACTOR_CRITICS
        ):
            prefix = side + prefix
        if (prefix, "") in self._made:
            return self._made[prefix, ""]
        unused = {key.rpartition(".")[0] for key in self._tensors if key.startswith(prefix)}
        features = []
        for key, space in self._model.observations.parts.items():
            last, own = parts[key], f"{prefix}extractors.{key}." if key else prefix
            divisor = 255 if scale_images and space.is_image else 1
            for name, stride in NATURE_CNN.items() if f"{own}cnn.0" in unused else ():
                weight, bias = (self._tensors[f"{own}{name}.{end}"] for end in ("weight", "bias"))
                last = self._builder.convolution(
                    last, weight / divisor, bias, "relu", stride=stride
                )
                unused.remove(own + name)
                divisor = 1
            features.append(last)
        if unused:
            raise NotStock("a custom feature extractor")
        last, *others = features
        for other in others:
            last = self._builder.apply("concatenate", last, other)
        self._made[prefix, ""] = last
        return last

    def _lstm(self, last: str, name: str) -> str:
        depth = sum(key.startswith(f"{name}.weight_ih_l") for key in self._tensors)
        for n in range(depth):
            if (key := (f"{name}.{n}", last)) not in self._made:
                self._made[key] = self._builder.recurrent(
                    last,
                    "lstm",
                    self._tensors[f"{name}.weight_ih_l{n}"],
                    self._tensors.get(f"{name}.bias_ih_l{n}"),
                    self._tensors[f"{name}.weight_hh_l{n}"],
                    self._tensors.get(f"{name}.bias_hh_l{n}"),
                )
            last = self._made[key]
        return last

    def _branch(self, name: str) -> list[str]:
        """Before version 1.8, the actor and the critic could share their first layers."""
        return self._sequence("mlp_extractor.shared_net") + self._sequence(f"mlp_extractor.{name}")

    def _sequence(self, prefix: str) -> list[str]:
        pattern = re.compile(rf"{re.escape(prefix)}\.(\d+)\.(?:weight|ra_mean)")
        found = {int(m[1]): key for key in self._tensors if (m := pattern.fullmatch(key))}
        if any(key.endswith("weight") and self._tensors[key].ndim != 2 for key in found.values()):
            raise NotStock("layers that Arena cannot rebuild")
        return [f"{prefix}.{number}" for number in sorted(found)]

    def _hidden(self, last: str, names: list[str]) -> str:
        for name in names:
            if f"{name}.ra_mean" in self._tensors:
                last = self._batch_renorm(last, name)
            else:
                last = self._builder.dense(last, name, self._activation)
        return last

    def _batch_renorm(self, last: str, name: str) -> str:
        mean, variance, scale, bias = (
            self._tensors[f"{name}.{end}"] for end in ("ra_mean", "ra_var", "scale", "bias")
        )
        epsilon = self._settings.get("batch_norm_eps", BATCH_RENORM_EPSILON)
        factor = scale / np.sqrt(variance + epsilon)
        flat = self._builder.apply("reshape", last, sizes=mean.shape)
        return self._builder.scale(flat, factor, bias - mean * factor)

    def _head(self, last: str, name: str) -> str:
        weight = self._tensors[f"{name}.weight"]
        bias = self._tensors.get(f"{name}.bias", np.zeros(len(weight)))
        rows, actions = np.column_stack([weight, bias]), self._model.actions
        if self._family in Q_LEARNERS:
            # The mean of QR-DQN's quantiles is as linear as each of them.
            rows = rows.reshape(-1, actions.size, rows.shape[1]).mean(axis=0)
        elif actions.kind == "MultiBinary":
            # A Bernoulli's logit is that of 1 where that of 0 is zero.
            rows = np.stack([0 * rows, rows], axis=1).reshape(2 * len(rows), -1)
        return self._builder.linear(last, rows[:, :-1], rows[:, -1])
