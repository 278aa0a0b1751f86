"""Flax's and Haiku's parameters: trees of (in, out) kernels that record no order or activation."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from arena.agents.checkpoints.assembly import assemble_checkpoint, choose_fit
from arena.agents.checkpoints.chaining import CRITIC_NAME, DEVIATION_NAME
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.graphs.outputs import POLICY_NAME, Q_NAME
from arena.agents.checkpoints.jax import ordering, selecting
from arena.agents.checkpoints.jax.baselines import known_plan
from arena.agents.checkpoints.jax.modules import GATES, dotted, find_modules, without_collections
from arena.agents.checkpoints.jax.ordering import Chain, Plan, names_of, on_image
from arena.agents.checkpoints.jax.selecting import Config, read_config
from arena.agents.checkpoints.layers import Builder
from arena.agents.checkpoints.model_spec import INPUT, Checkpoint
from arena.agents.checkpoints.options import (
    ACTIVATIONS,
    NETWORK_OPTIONS,
    Activation,
    Output,
    activation_name,
)
from arena.agents.checkpoints.refusals import misfit
from arena.agents.checkpoints.request import Request
from arena.agents.checkpoints.saved import Saved
from arena.agents.checkpoints.state_dicts import (
    ask_for_activation,
    relu_unless_given,
    value_activation,
)
from arena.errors import ArenaError, BadInput, MissingOption, UnreadableAgent
from arena.games.arrays import Array

SKIP_NAME = re.compile(r"resid|resnet|(^|[._])res($|[\d._])|block|skip|attention|attn", re.I)
MOST_MODULES = 256
NORMS_NOTE = (
    " A single activation is applied after a layer's normalisation, and not after a recurrent "
    "cell; otherwise list one for each layer, with none where there is none."
)


def recognises(saved: Saved) -> bool:
    matrices = [dotted(key) for key, array in saved.tensors.items() if array.ndim > 1]
    # RLlib's TensorFlow policies have kernels too, but also filters that would be passed over.
    from_rllib = isinstance(saved.content, dict) and "global_timestep" in saved.content
    from_torch = any(key.endswith(".weight") for key in matrices)
    return any(map(selecting.MATRIX.search, matrices)) and not (from_torch or from_rllib)


def read(request: Request, saved: Saved) -> Checkpoint:
    allowed = [*NETWORK_OPTIONS, "activation", "layers", "value_output", "value_activation"]
    request.options.allow_only(allowed, "Flax or Haiku parameters")
    config = read_config(request)
    tensors = selecting.acting_tensors(request, saved)
    tensors, members = selecting.unstacked(request, tensors, config)
    found, others = find_modules(tensors)
    if len(found) > MOST_MODULES:
        raise selecting.export_advice(request, f"has more than {MOST_MODULES} layers")
    unknown = selecting.unexplained(request, others, tensors)
    plan = _plan(request, list(found.values()), unknown, config)
    if bare := [module.name for module in plan.policy if module.lacks_statistics]:
        raise UnreadableAgent(
            f"{request.name} lacks the running mean and variance of {bare[0]}, without which it "
            'cannot be played. Save {"params": state.params, "batch_stats": state.batch_stats}.'
        )
    width = plan.policy[-1].outputs
    doubled = request.options.output == "gaussian" and width not in request.action_sizes
    actions = width // 2 if doubled else width
    fit = choose_fit(request, _input_shape(request, plan.policy), actions)
    activations = _activations(request, plan, config, saved.metadata)
    builder, built = Builder(), [INPUT]
    for module, after, image in zip(plan.policy, activations, on_image(plan.policy), strict=True):
        built.append(module.build(builder, built[-1], after, image=image))
    last, value, told = built[-1], None, True
    output: Output
    if request.continuous:
        output, last = _continuous_head(request, builder, last, others, width, doubled=doubled)
    else:
        output, told = _discrete_output(request, plan, saved, list(found))
        duelling = output == "q_values" and plan.shares_trunk
        if duelling or (request.wants_value and output != "q_values"):
            modules = list(found.values())
            value = _value(request, plan, modules, builder, built, activations, duelling=duelling)
        if duelling and value:
            centred = builder.linear(last, np.eye(width) - 1 / width)
            last = builder.apply("add", centred, builder.linear(value, np.ones((width, 1))))
            value = None
    checkpoint = assemble_checkpoint(
        request,
        fit,
        format=saved.format,
        output=output,
        actions=actions,
        network=builder.finish(last, value),
        may_be_values=not told,
    )
    if members:
        checkpoint.spec.members = members
        checkpoint.spec.details["part"] = f"number {request.options.member or 0}"
    return checkpoint


def _plan(request: Request, modules: Chain, unknown: list[str], config: Config) -> Plan:
    """`layers=` lists the policy's layers, or the parts of the tree that hold them."""
    names = [selecting.layer_name(each) for each in request.options.layers or ()]
    modules = [m for m in modules if not DEVIATION_NAME.search(m.name) or m.name in names]
    scopes = tuple(f"{name}." for name in names)
    if names and all(any(m.name.startswith(scope) for m in modules) for scope in scopes):
        modules = [module for module in modules if module.name.startswith(scopes)]
        unknown = [key for key in unknown if without_collections(key).startswith(scopes)]
    elif names:
        chain = ordering.listed_chain(request, "layers", names, modules)
        if known := known_plan(request, modules, config, chain):
            return known
        left = [module.name for module in ordering.others(chain, modules)] + unknown
        if left and not request.wants_value:
            request.assume(f"As layers= leaves them out, it does not act on: {', '.join(left)}.")
        return Plan(chain, ordering.critics(chain, modules))
    if unknown or not modules:
        raise selecting.export_advice(
            request,
            f"has {', '.join(unknown[:4]) or 'no dense layers'}, and parameters do not record "
            "strides, padding or how such parts connect",
        )
    return known_plan(request, modules, config) or _inferred_plan(request, modules)


def _input_shape(request: Request, chain: Chain) -> list[int]:
    """Parameters record no strides, but convolutions that keep every cell can have none."""
    if not (flat := sum(on_image(chain))):
        return [chain[0].inputs]
    cells = chain[flat].inputs // chain[flat - 1].outputs if flat < len(chain) else 0
    images = [fit.feed.shape for fit in fits_of(request, [None, None, chain[0].inputs])]
    if not (shapes := [shape for shape in images if shape[0] * shape[1] == cells]):
        raise selecting.export_advice(
            request,
            f"has {names_of(chain[:flat])}, from {chain[0].inputs} channels to {cells} cells, and "
            f"{request.game} has no such image. It was made for another game or layout, or it has "
            "strides, padding or pooling that parameters do not record",
        )
    request.assume("Its convolutions pad with zeros and are not dilated, as by default.")
    return shapes[0]


def _inferred_plan(request: Request, modules: Chain) -> Plan:
    acting = [module for module in modules if not CRITIC_NAME.search(module.name)] or modules
    if blocks := [module.name for module in acting if SKIP_NAME.search(module.name)]:
        raise selecting.export_advice(
            request,
            f"has {blocks[0]}, which suggests skip connections, and parameters do not record "
            "them (if there are none, list its layers with layers=)",
        )
    if convolutions := [module for module in acting if module.kind == "convolution"]:
        rest = [m for m in ordering.others(convolutions, acting) if m.outputs > 1 and not m.is_norm]
        chain = ordering.with_norms(convolutions + rest, acting)
        raise ordering.ask_for_layers(request, [chain], NORMS_NOTE)
    whole, found = ordering.policies(request, modules)
    if not whole and all(len(chain) == 1 for chain in found):
        raise _no_chain(request, [module for module in acting if not module.is_norm] or acting)
    if any(module.kind != "dense" for module in acting):
        chains = [ordering.with_norms(chain, acting) for chain in whole or found]
        raise ordering.ask_for_layers(request, chains, NORMS_NOTE)
    if len(whole) != 1:
        raise ordering.ask_for_layers(request, whole or found)
    request.assume(
        f"The policy is the layers {names_of(whole[0])}, in that order, with the activation "
        "between each two and no skip connections. Set layers= to list others."
    )
    return Plan(whole[0], ordering.critics(whole[0], modules))


def _no_chain(request: Request, layers: Chain) -> ArenaError:
    if ordering.joins(layers[::-1]) and not ordering.joins(layers):
        # In Dense(a)(relu(Dense(b)(x))), the outer layer is made first.
        return ordering.ask_for_layers(request, [layers[::-1]])
    ends = [first.outputs for first, second in pairwise(layers) if first.outputs != second.inputs]
    heads = [width for width in (*ends, layers[-1].outputs) if width > 1] or [1]
    if fits_of(request, [layers[0].inputs]) and set(heads) & set(request.action_sizes):
        shapes = ", ".join(f"{m.name} ({m.inputs} to {m.outputs})" for m in layers[:8])
        return selecting.export_advice(
            request, f"has layers that form no single chain, unless layers= lists one: {shapes}"
        )
    return misfit(request, [layers[0].inputs], heads[0])


def _activations(
    request: Request, plan: Plan, config: Config, metadata: Mapping[str, str]
) -> list[Activation]:
    """One after each layer."""
    chain, chosen = plan.policy, request.options.activation
    # A layer's activation waits for the normalisation that follows it.
    weighted = [n for n, module in enumerate(chain) if not module.is_norm]
    hidden = [after - 1 for n, after in pairwise(weighted) if chain[n].kind not in GATES]
    recorded = activation_name(config.settings.get("activation") or metadata.get("activation", ""))
    if plan.known and not plan.configured:
        chosen = relu_unless_given(request, "JaxMARL")
    elif not chosen and recorded in ACTIVATIONS:
        chosen = [recorded]
        source = config.name if "activation" in config.settings else "its metadata"
        request.assume(f"Its activation is {recorded}, as {source} says. Set activation= if not.")
    if not chosen and hidden:
        raise ask_for_activation(request, "holds parameters, which do not record their activation")
    if "gelu" in (chosen := chosen or ["none"]):
        request.assume("Its gelu is JAX's, which is the tanh approximation.")
        chosen = ["gelu_tanh" if each == "gelu" else each for each in chosen]
    if len(chosen) == 1 and plan.activations:
        return [each or chosen[0] for each in plan.activations]
    if len(chosen) == 1:
        return [chosen[0] if n in hidden else "none" for n in range(len(chain))]
    if len(chosen) not in (len(chain) - 1, len(chain)):
        raise BadInput(
            f"activation= lists {len(chosen)}, but the policy is the {len(chain)} layers "
            f"{names_of(chain)}. Give one for all, or one for each."
        )
    return [*chosen, "none"][: len(chain)]


def _discrete_output(
    request: Request, plan: Plan, saved: Saved, names: list[str]
) -> tuple[Output, bool]:
    """With whether the file or the user tells it."""
    if (given := request.options.meaning) == "action":
        raise BadInput("The last layer gives scores. Set output=logits or q_values.")
    if given or plan.known:
        # A softmax is not among the parameters.
        return "logits" if given == "probabilities" else given or plan.output or "logits", True
    head = plan.policy[-1].name
    if POLICY_NAME.search(head) or selecting.AVERAGE.search(head):
        return "logits", True
    duels = plan.shares_trunk
    has_critic = bool(plan.critics) or any(map(CRITIC_NAME.search, names))
    has_target = any("target" in key for key in saved.tensors) and "target" not in head
    if (
        Q_NAME.search(head)
        or re.search("dqn|adv", head)
        or (has_target and (duels or not has_critic))
    ):
        request.assume(
            f"Layer {head} gives Q-values, going by the names. Set output=logits if not."
        )
        return "q_values", True
    if duels and not request.wants_value:
        raise MissingOption(
            f"{request.name} has a head for the actions and one for a value, as both an "
            "actor-critic and a duelling Q-network do. Add output=logits or output=q_values.",
            "output",
            ("logits", "q_values"),
        )
    request.assume(f"Layer {head} gives logits. Set output=q_values if it is a Q-network.")
    return "logits", has_critic


def _value(
    request: Request,
    plan: Plan,
    modules: Chain,
    builder: Builder,
    built: list[str],
    activations: list[Activation],
    *,
    duelling: bool,
) -> str | None:
    """`value_output=` lists the layers from the input to the value."""
    critics = plan.critics
    if listed := request.options.value_output:
        names = [selecting.layer_name(each) for each in re.split(r"[,+]", listed)]
        critics = [ordering.listed_chain(request, "value_output", names, modules)]
        if (critics[0][0].inputs, critics[0][-1].outputs) != (plan.policy[0].inputs, 1):
            raise BadInput("value_output= must list layers from the input to a single number.")
    if not critics:
        return None
    if len(critics) > 1 and request.wants_value:
        choices = tuple(map(names_of, critics))
        raise MissingOption(
            f"{request.name} does not show where its value branches off. List the layers from the "
            f"input, as in {' or '.join(f'value_output={each}' for each in choices[:3])}.",
            "value_output",
            choices,
        )
    critic = critics[0]
    if request.wants_value and not listed:
        request.assume(f"Its value is the layers {names_of(critic)}. Set value_output= otherwise.")
    shared = next(n for n, m in enumerate(critic) if plan.policy[n : n + 1] != [m])
    usual: Activation = next((each for each in activations[::-1] if each != "none"), "none")
    last, images = built[shared], on_image(critic)[shared:]
    for (module, after), image in zip(pairwise(critic[shared:]), images, strict=False):
        plain = after.is_norm or module.kind in GATES
        last = module.build(builder, last, "none" if plain else usual, image=image)
    # Neither a duelling network nor JaxMARL's critic squashes its value.
    end = request.options.value_activation or "none"
    if not (duelling or plan.known):
        end = value_activation(request, critic[-1].name)
    return critic[-1].build(builder, last, end, image=False)


def _continuous_head(
    request: Request,
    builder: Builder,
    last: str,
    others: Mapping[str, Array],
    width: int,
    *,
    doubled: bool,
) -> tuple[Output, str]:
    given = request.options.meaning
    if doubled:
        return "gaussian", last
    found = [k for k, array in others.items() if re.search("log_?std$", k) and array.size == width]
    if len(found) == 1 and given in (None, "gaussian"):
        request.assume(
            f"It is a Gaussian with the log deviation {found[0]}. Set mode=greedy to play its mean."
        )
        constant = builder.linear(last, np.zeros((width, width)), others[found[0]])
        return "gaussian", builder.apply("concatenate", last, constant)
    if given == "gaussian":
        raise BadInput(f"{request.name} holds no log_std for its actions. Leave out output.")
    if not given:
        request.assume("Its last layer gives the action, which is played without noise.")
    return given or "continuous", last
