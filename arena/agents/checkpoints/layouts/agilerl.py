"""AgileRL's checkpoints, which keep each network's settings beside its state dict.

Up to 1.0 an actor is a `feature_net`, perhaps with heads; from 2.0 an `encoder` and a `head_net`.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit, rescaled_unless_given
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    Squash,
    activation_name,
)
from arena.agents.checkpoints.refusals import library_advice
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved, members, walk
from arena.agents.checkpoints.state_dicts import StateDict, choose_part
from arena.errors import UnreadableAgent

LIBRARY = "AgileRL"
SIGNS = ("actor_init_dict", "actors_init_dict", "agilerl_version", "network_info")
ACTOR = re.compile(r"(network_info\.modules\.)?(actor_state_dict\.|actors_state_dict\.[^.]+\.)")
LAYER = re.compile(r"(conv_layer|linear_layer|layer_norm|linear)_(\d+|output)$")
SOFTMAXES = ("Softmax", "GumbelSoftmax")
LEAST_PROBABILITY = 1e-3
"""To which Rainbow raises that of each atom."""


@dataclass(frozen=True)
class Block:
    """One of the library's MLPs or CNNs."""

    scope: str
    activation: Any
    output_activation: Any = None
    output_norm: bool = False
    strides: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Design:
    """The blocks of a network. One with `advantage` is Rainbow's, whose `head` gives the value."""

    trunk: Block | None
    head: Block
    advantage: Block | None = None
    image: tuple[int, ...] = ()


def recognises(saved: Saved) -> bool:
    return not members(saved.content).keys().isdisjoint(SIGNS)


def _algorithm(content: dict[str, Any]) -> str:
    """The first versions did not record it, but their other networks tell its kind."""
    if "algo" in content:
        return str(content["algo"])
    if not any(str(key).startswith("critic") for key in content):
        return "DQN"
    return "DDPG" if any("target" in str(key) for key in content) else "PPO"


class _Network(StateDict):
    def __init__(self, request: Request, saved: Saved) -> None:
        self.request, self.saved = request, saved
        self.paths = dict(walk(saved.content))
        super().__init__({saved.scope + key: array for key, array in saved.tensors.items()})

    def refusal(self, problem: str) -> UnreadableAgent:
        return library_advice(self.request, LIBRARY, problem)

    def settings(self, scope: str) -> dict[str, Any]:
        return members(self.paths.get(scope.replace("_state_dict.", "_init_dict.", 1)))

    def integers(self, values: Any) -> tuple[int, ...]:
        """Mutations leave NumPy's numbers among the settings."""
        arrays = ((value, self.saved.array(value)) for value in values)
        return tuple(int(value if array is None else array) for value, array in arrays)

    def activated(self, source: str, name: Any) -> str:
        known = activation_name(str(name))
        if known not in ACTIVATIONS:
            raise self.refusal(f"has the activation {str(name)[:60]}")
        return source if known == "none" else self.activate(source, cast(Activation, known))

    def hidden(self, source: str, block: Block) -> tuple[str, str | None]:
        """What its output layer is given, and that layer, if it has one."""
        names = [name for name in self.layers_in(block.scope) if LAYER.search(name)]
        if not names:
            raise self.refusal("has a network that is no evolvable MLP or CNN")
        output = names.pop() if names[-1].endswith("_output") else None
        strides = iter(self.integers(block.strides))
        for name, following in zip(names, [*names[1:], ""], strict=False):
            if "layer_norm" in name:
                source = self.norm(source, name)
            elif self.weight(name).ndim == 4:
                source = self.convolution(source, *self.affine(name), stride=next(strides))
            elif self.weight(name).ndim == 2:
                source = self.dense(source, name)
            else:
                raise self.refusal("has a convolution that is not over two dimensions")
            if "layer_norm" not in following:
                source = self.activated(source, block.activation)
        return source, output

    def before_activation(self, source: str, block: Block) -> str:
        source, output = self.hidden(source, block)
        source = self.dense(source, output) if output else source
        if output and block.output_norm:
            ones = np.ones(len(self.weight(output)))
            source = self.layer_norm(source, ones, 0 * ones)
        return source

    def run(self, source: str, block: Block | None) -> str:
        if block is None:
            return source
        return self.activated(self.before_activation(source, block), block.output_activation)

    def design(self, scope: str) -> Design:
        settings = self.settings(scope)
        if "encoder_config" in settings:
            return self._second_design(scope, settings)
        if "hidden_size" not in settings or "mlp_layer_info" in settings:
            raise self.refusal("has a network that is no evolvable MLP or CNN")
        activation = settings.get("mlp_activation") or settings["activation"]
        image = self.integers(settings.get("input_shape", ()))
        # The first CNNs always ended in a softmax, and did not record it.
        usual = settings.get("output_activation", "Softmax")
        head = Block(f"{scope}value_net.", activation, settings.get("mlp_output_activation", usual))
        trunk = Block(f"{scope}feature_net.", activation)
        if image:
            trunk = Block(trunk.scope, settings["cnn_activation"], strides=settings["stride_size"])
        if settings.get("rainbow"):
            if self.has(f"{trunk.scope}linear_layer_output"):
                raise self.refusal("is the Rainbow MLP of a version before 1.0")
            return Design(trunk, head, Block(f"{scope}advantage_net.", activation), image)
        return (
            Design(trunk, head, None, image) if image else Design(None, replace(head, scope=scope))
        )

    def _second_design(self, scope: str, settings: dict[str, Any]) -> Design:
        if any(map(settings.get, ("encoder_cls", "simba", "recurrent"))):
            raise self.refusal("has an encoder that is no evolvable MLP or CNN")

        def block(name: str, config: Any) -> Block:
            own = members(config)
            activation = own.get("activation", "ReLU")
            return Block(
                scope + name,
                "gelu_tanh" if activation == "GELU" and own.get("new_gelu") else activation,
                own.get("output_activation"),
                bool(own.get("output_layernorm")),
                own.get("stride_size", ()),
            )

        trunk = block("encoder.model.", settings["encoder_config"])
        head, advantage = block("head_net.", settings["head_config"]), None
        if self.layers_in(f"{scope}head_net.advantage_net."):
            advantage = replace(head, scope=f"{scope}head_net.advantage_net.")
            head = replace(head, scope=f"{scope}head_net.model.")
        shape = members(settings["observation_space"]).get("_shape")
        return Design(trunk, head, advantage, self.integers(shape) if trunk.strides else ())


def read(request: Request, saved: Saved) -> Checkpoint:
    request.options.allow_only([*NETWORK_OPTIONS, "layers"], f"a checkpoint of {LIBRARY}")
    net, content = _Network(request, saved), members(saved.content)
    scopes = list(dict.fromkeys(found[0] for key in net.tensors if (found := ACTOR.match(key))))
    if not scopes or saved.scope not in ("", *scopes):
        raise net.refusal("holds no actor of the usual kind")
    options = request.options
    wrapper = getattr(content.get("wrapper_cls"), "origin", "")
    if wrapper.endswith("RSNorm") and not options.sets_normalisation:
        raise net.refusal("normalises its observations with RSNorm")
    scope = choose_part(request, scopes)
    design, settings, algorithm = net.design(scope), net.settings(scope), _algorithm(content)
    source = _normalised(net, settings, design) if content.get("normalize_images") else INPUT
    features = net.run(source, design.trunk)
    if design.advantage:
        last, actions = _rainbow(net, features, design, settings)
    else:
        last = net.before_activation(features, design.head)
        actions = len(net.weight(net.layers_in(design.head.scope)[-1]))
    shape = design.image or net.weight(net.layers_in(scope)[0]).shape[1:]
    fit = choose_fit(request, shape, actions)
    ending, squash = design.head.output_activation, None
    output: Output = "q_values" if "DQN" in algorithm or algorithm == "CQN" else "logits"
    if request.continuous and output == "logits":
        last, output, squash = _continuous(net, scope, last, actions, ending, algorithm)
    elif output == "q_values" and not design.advantage:
        last = net.apply("softmax", last) if ending == "Softmax" else net.activated(last, ending)
    elif output == "logits":
        last = last if ending in SOFTMAXES else net.activated(last, ending)
        if "PPO" not in algorithm and ending != "GumbelSoftmax" and not options.mode:
            # It plays the best of its outputs, with no noise among them.
            request = replace(request, options=options.model_copy(update={"mode": "greedy"}))
    if unused := net.unused(scope):
        raise net.refusal(f"has {', '.join(key.removeprefix(scope) for key in unused[:4])}")
    value = None
    if request.wants_value and algorithm == "PPO":
        critic = net.design(scope.replace("actor_", "critic_"))
        shared = features if content.get("share_encoders") else net.run(source, critic.trunk)
        value = net.run(shared, critic.head) if critic.head.output_activation != "Softmax" else None
    choices = "nvec" in members(settings.get("action_space"))
    return assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=output,
        actions=actions,
        network=net.finish(last, value),
        squash=squash,
        divisor=255 if settings.get("normalize") else None,
        factored=choices and output == "logits",
    )


def _normalised(net: _Network, settings: dict[str, Any], design: Design) -> str:
    """An image is brought from the bounds of its space to between 0 and 1."""
    if not design.image:
        return INPUT
    space = members(settings["observation_space"])
    low, high = (
        np.unique(np.asarray(net.saved.array(space[end]), float)) for end in ("low", "high")
    )
    if not np.isfinite([*low, *high]).all():
        return INPUT
    if len(low) > 1 or len(high) > 1:
        raise net.refusal("scales each pixel by bounds of its own")
    net.request.bounds, span = (low.item(), high.item()), high.item() - low.item()
    return net.stretch(INPUT, design.image[0], 1 / span, -low.item() / span)


def _rainbow(
    net: _Network, features: str, design: Design, settings: dict[str, Any]
) -> tuple[str, int]:
    """With the number of actions."""
    heads = [net.hidden(features, block) for block in (design.head, design.advantage) if block]
    value, advantage = ((source, str(layer)) for source, layer in heads)
    support = np.asarray(net.saved.array(settings["support"]))
    actions, logits = len(net.weight(advantage[1])) // support.size, net.dueling(value, advantage)
    if "encoder_config" not in settings and not design.image:
        return net.expectation(logits, actions, support), actions
    odds = net.apply("softmax", net.apply("reshape", logits, sizes=[actions, support.size]))
    excess = net.activate(net.stretch(odds, actions, 1, -LEAST_PROBABILITY), "relu")
    floor = np.full(actions, LEAST_PROBABILITY * support.sum())
    return net.linear(excess, np.kron(np.eye(actions), support), floor), actions


def _continuous(
    net: _Network, scope: str, last: str, actions: int, ending: Any, algorithm: str
) -> tuple[str, Output, Squash]:
    if f"{scope}head_net.log_std" in net.tensors:
        last = net.with_deviation(last, net.take(f"{scope}head_net.log_std"))
        return last, "gaussian", "tanh" if net.settings(scope).get("squash_output") else "clip"
    if "PPO" in algorithm or ending not in ("Tanh", "Softsign", "Sigmoid", "Softmax"):
        raise net.refusal(f"is a continuous actor of {algorithm[:40]} that ends in {ending}")
    last = net.apply("softmax", last) if ending == "Softmax" else net.activated(last, ending)
    if "encoder_config" not in net.settings(scope) and ending in ("Tanh", "Softsign"):
        # AgileRL stretches them to the game's bounds only from 1.0 on.
        return last, "continuous", rescaled_unless_given(net.request)
    last = net.stretch(last, actions, 2, -1) if ending in ("Sigmoid", "Softmax") else last
    return last, "continuous", "rescale"
