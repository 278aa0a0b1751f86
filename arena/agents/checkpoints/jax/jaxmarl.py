"""The networks of JaxMARL's baselines whose order and activation are fixed in their code."""

import posixpath

from arena.agents.checkpoints.jax.config import Config
from arena.agents.checkpoints.jax.modules import Module
from arena.agents.checkpoints.jax.ordering import Chain, Plan, joins, names_of
from arena.agents.checkpoints.request import Request

CELLS = ("ScannedRNN_0.GRUCell_0", "ScannedRNN_0.GRUCell_1")
"""In the PPO scripts, a cell that only makes the initial state takes the first name."""


def known_plan(
    request: Request, modules: Chain, config: Config, listed: Chain | None = None
) -> Plan | None:
    """Recurrent IPPO's configs name an activation that its code ignores, so none is read here.

    None if it is no baseline, or not the layers that the user `listed`.
    """
    first = next((m.name for m in modules if m.name.rpartition(".")[2] == "Dense_0"), "")
    own = {m.name.removeprefix(first.removesuffix("Dense_0")): m for m in modules}
    cell = [own.pop(name) for name in CELLS if name in own]
    dense, layer_norms, batch_norms = (
        _numbered(own, name) for name in ("Dense", "LayerNorm", "BatchNorm")
    )
    if own or len(cell) > 1 or len(dense) < 2:
        return None
    algorithm = config.settings.get("alg_name") or posixpath.basename(request.name).lower()
    plan, title = None, "PQN"
    if batch_norms:
        if _is_untouched(batch_norms[0]) or cell or algorithm.startswith("pqn"):
            plan = _pqn(dense, cell, batch_norms[0], layer_norms + batch_norms[1:])
    elif cell and not layer_norms:
        plan, title = _recurrent(dense, cell)
    elif algorithm.startswith("vdn_ff") and not layer_norms:
        plan, title = Plan(dense, activation="relu", output="q_values"), "VDN"
    if plan is None or not all(map(joins, [plan.policy, *plan.critics])):
        return None
    if listed not in (None, plan.policy):
        return None
    request.assume(
        f"It is read as JaxMARL's {title}: the layers {names_of(plan.policy)}, with ReLU, "
        f"giving {'Q-values' if plan.output else 'a policy'}. Set layers=, activation= or "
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
        return Plan([*trunk, dense[1]], activation="relu", output="q_values"), "IQL, VDN or QMIX"
    if len(dense) == 3:
        return Plan(trunk + dense[1:], activation="relu"), "recurrent MAPPO"
    if len(dense) == 5 and dense[4].outputs == 1:
        return Plan(trunk + dense[1:3], [trunk + dense[3:]], "relu"), "recurrent IPPO"
    return None, ""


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
    return Plan([*trunk, *cell, advantage], critics, "relu", "q_values")


def _is_untouched(norm: Module) -> bool:
    """No gradient reaches a layer whose output is not used."""
    own = norm.arrays
    return own.keys() >= {"scale", "bias"} and (own["scale"] == 1).all() and not own["bias"].any()
