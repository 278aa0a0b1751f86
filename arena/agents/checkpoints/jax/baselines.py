"""The networks of JaxMARL's baselines, whose order and activations are fixed in their code."""

import posixpath

from arena.agents.checkpoints.jax.modules import Module
from arena.agents.checkpoints.jax.ordering import Chain, Plan, joins, names_of
from arena.agents.checkpoints.jax.selecting import Config
from arena.agents.checkpoints.options import Activation
from arena.agents.checkpoints.request import Request
from arena.errors import MissingOption

CELLS = ("ScannedRNN_0.GRUCell_0", "ScannedRNN_0.GRUCell_1")
"""In the PPO scripts, a cell that only makes the initial state takes the first name."""


def known_plan(
    request: Request, modules: Chain, config: Config, listed: Chain | None = None
) -> Plan | None:
    """None if it is no baseline, or not the layers that the user `listed`.

    Recurrent IPPO's configs name an activation that its code ignores, except in Overcooked.
    """
    firsts = [m.name for m in modules if m.name.rpartition(".")[2] == "Dense_0"]
    first = min(firsts, key=len, default="")
    own = {m.name.removeprefix(first.removesuffix("Dense_0")): m for m in modules}
    cell = [own.pop(name) for name in CELLS if name in own]
    dense, layer_norms, batch_norms = (
        _numbered(own, name) for name in ("Dense", "LayerNorm", "BatchNorm")
    )
    encoder = _numbered(own, "CNN_0.Conv") + _numbered(own, "CNN_0.Dense")
    encoder_norms = _numbered(own, "CNN_0.LayerNorm") + _numbered(own, "CNN_0.BatchNorm")
    if own or len(cell) > 1 or len(dense) < 2:
        return None
    algorithm = config.settings.get("alg_name") or posixpath.basename(request.name).lower()
    plan, title = None, "PQN"
    if batch_norms:
        if _is_untouched(batch_norms[0]) or cell or algorithm.startswith("pqn"):
            norms = encoder_norms + layer_norms + batch_norms[1:]
            plan = _pqn(encoder + dense, cell, batch_norms[0], norms)
    elif encoder_norms:
        return None
    elif encoder and len(dense) == 2 and not (cell or layer_norms):
        if joins(chain := encoder + dense) and listed in (None, chain):
            plan, title = _overcooked_q(request, chain, algorithm), "IQL or VDN for Overcooked"
    elif encoder:
        plan, title = _overcooked_ippo(encoder, layer_norms + cell, dense), "IPPO for Overcooked"
    elif cell and not layer_norms:
        plan, title = _recurrent(dense, cell)
    elif algorithm.startswith("vdn_ff") and not layer_norms:
        plan, title = Plan(dense, known=True, output="q_values"), "VDN"
    if plan is None or not all(map(joins, [plan.policy, *plan.critics])):
        return None
    if listed not in (None, plan.policy):
        return None
    request.assume(
        f"It is read as JaxMARL's {title}: the layers {names_of(plan.policy)}, "
        f"giving {'Q-values' if plan.output else 'a policy'}. Set layers= or "
        "output= if you changed that network."
    )
    return plan


def _numbered(modules: dict[str, Module], name: str) -> Chain:
    """Takes them out."""
    found: Chain = []
    while module := modules.pop(f"{name}_{len(found)}", None):
        found.append(module)
    return found


def _recurrent(dense: Chain, cell: Chain) -> tuple[Plan | None, str]:
    trunk = [dense[0], *cell]
    if len(dense) == 2:
        return Plan([*trunk, dense[1]], known=True, output="q_values"), "IQL, VDN or QMIX"
    if len(dense) == 3:
        return Plan(trunk + dense[1:], known=True), "recurrent MAPPO"
    if len(dense) == 5 and dense[4].outputs == 1:
        return Plan(trunk + dense[1:3], [trunk + dense[3:]], known=True), "recurrent IPPO"
    return None, ""


def _overcooked_ippo(encoder: Chain, memory: Chain, dense: Chain) -> Plan | None:
    """Version 2's has a layer norm and a cell, and ReLU in its heads whatever the config says."""
    kinds = [module.kind for module in memory]
    if len(dense) != 4 or dense[3].outputs != 1 or kinds not in ([], ["layer_norm", "gru"]):
        return None
    heads: list[Activation | None] = ["none", "none", "relu", "none"] if memory else [None, "none"]
    trunk, after = encoder + memory, [*(None for _ in encoder), *heads]
    return Plan(trunk + dense[:2], [trunk + dense[2:]], True, activations=after, configured=True)


def _overcooked_q(request: Request, chain: Chain, algorithm: str) -> Plan:
    """IQL's and VDN's have the same parameters, but IQL's head has no activation."""
    vdn = algorithm.startswith("vdn")
    if not (vdn or algorithm.startswith("iql") or len(request.options.activation or ()) > 1):
        both = tuple("relu," * (len(chain) - 2) + last for last in ("none", "relu"))
        raise MissingOption(
            f"{request.name} has the layers of both JaxMARL's IQL and its VDN for Overcooked. Add "
            f"activation={both[0]} for IQL, or activation={both[1]} for VDN.",
            "activation",
            both,
        )
    after: list[Activation | None] = [*(None for _ in chain[2:]), None if vdn else "none", "none"]
    return Plan(chain, known=True, output="q_values", activations=after)


def _pqn(dense: Chain, cell: Chain, input_norm: Module, norms: Chain) -> Plan | None:
    """It always makes a batch norm for its input, but may throw that one's output away."""
    heads = 2 if dense[-1].outputs == 1 else 1
    hidden, (advantage, *value) = dense[:-heads], dense[-heads:]
    if len(norms) not in (0, len(hidden)) or input_norm.inputs != dense[0].inputs:
        return None
    trunk = [] if _is_untouched(input_norm) else [input_norm]
    for n, layer in enumerate(hidden):
        trunk += [layer, *norms[n : n + 1]]
    critics = [trunk + cell + value] if value else []
    return Plan([*trunk, *cell, advantage], critics, known=True, output="q_values")


def _is_untouched(norm: Module) -> bool:
    """No gradient reaches a layer whose output is not used."""
    own = norm.arrays
    return own.keys() >= {"scale", "bias"} and (own["scale"] == 1).all() and not own["bias"].any()
