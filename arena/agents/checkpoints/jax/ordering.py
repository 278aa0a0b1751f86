"""Finds which modules are the policy and in what order, which parameters do not record.

Modules of one class are numbered as they were made, which is taken to be the order of their use.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.jax.modules import Module
from arena.agents.checkpoints.jax.selecting import Config
from arena.agents.checkpoints.options import Output
from arena.agents.checkpoints.request import Request
from arena.errors import BadInput, MissingOption

MOST_STEPS = 5_000
MOST_CHOICES = 8

Chain = list[Module]
CELLS = ("ScannedRNN_0.GRUCell_0", "ScannedRNN_0.GRUCell_1")
"""In the PPO scripts, a cell that only makes the initial state takes the first name."""


@dataclass(frozen=True)
class Plan:
    policy: Chain
    critics: list[Chain] = field(default_factory=list)
    """The ways to reach its value from the input, which may start with layers of the policy."""
    known: bool = False
    """It is a JaxMARL baseline."""
    output: Output | None = None

    @property
    def shares_trunk(self) -> bool:
        return any(critic[0] is self.policy[0] for critic in self.critics)


def names_of(chain: Sequence[Module]) -> str:
    return ",".join(module.name for module in chain)


def joins(chain: Sequence[Module]) -> bool:
    return all(first.outputs == second.inputs for first, second in pairwise(chain))


def listed_chain(request: Request, option: str, names: list[str], modules: Chain) -> Chain:
    known = {module.name: module for module in modules}
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"{option}= names {unknown[0]!r}, which {request.name} lacks. Its layers are: "
            f"{', '.join(list(known)[:50])}."
        )
    chain = [known[name] for name in names]
    if not joins(chain) or len(set(names)) < len(names) or not chain:
        shapes = ", ".join(f"{m.name} ({m.inputs} to {m.outputs})" for m in chain[:50])
        raise BadInput(
            f"The layers in {option}= do not follow each other: {shapes}. List each once, from "
            "the input to the output."
        )
    return chain


def policies(request: Request, modules: Chain) -> tuple[list[Chain], list[Chain]]:
    """The chains from the game's input to its actions, the longest first.

    First come those that leave nothing over but a critic, and then all of them.
    """
    acting = [m for m in modules if not CRITIC_NAME.search(m.name)] or modules
    acting = [module for module in acting if not module.is_norm]
    doubled = request.options.output == "gaussian"
    widths = {size * n for size in request.action_sizes for n in (1, 1 + doubled)}
    inputs = {n for n in {module.inputs for module in acting} if fits_of(request, [n])}
    walks = (chain for m in acting if m.inputs in inputs for chain in _walks([m], acting))
    tried = list(islice(walks, MOST_STEPS))
    found = sorted((c for c in tried if c[-1].outputs in widths), key=len, reverse=True)
    if len(acting) == len(modules) or not any(len(chain) == len(acting) for chain in found):
        whole = [chain for chain in found if _is_critic(others(chain, acting))]
    else:
        whole = [chain for chain in found if len(chain) == len(acting)]
    # A search that was cut short shows a reading to be the only one if no critic takes a share.
    sure = len(tried) < MOST_STEPS or (
        all(module.outputs != 1 for module in acting) and len(set(map(_family, acting))) == 1
    )
    return whole if sure else [], found


def others(chain: Chain, modules: Chain) -> Chain:
    names = {module.name for module in chain}
    return [module for module in modules if module.name not in names]


def _is_critic(rest: Chain) -> bool:
    return not rest or (joins(rest) and rest[-1].outputs == 1)


def critics(policy: Chain, modules: Chain) -> list[Chain]:
    rest = others(policy, modules)
    if not rest or any(module.kind != "dense" for module in rest) or not _is_critic(rest):
        return []
    widths = [policy[0].inputs, *(module.outputs for module in policy[:-1])]
    starts = [n for n, width in enumerate(widths) if width == rest[0].inputs]
    return [policy[:n] + rest for n in reversed(starts) if not policy[n].is_norm]


def _family(module: Module) -> str:
    return re.sub(r"_?\d+", "", module.name)


def _walks(chain: Chain, modules: Chain) -> Iterator[Chain]:
    """`modules` are in the order of their names, and lose those that can no longer follow."""
    yield chain
    last = chain[-1]
    family, place = _family(last), [module.name for module in modules].index(last.name)
    left = [m for m in modules[:place] if _family(m) != family] + modules[place + 1 :]
    for module in left:
        if module.inputs == last.outputs:
            yield from _walks([*chain, module], left)


def with_norms(chain: Chain, modules: Chain) -> Chain:
    """A suggestion: each normalisation follows the first free layer of its width."""
    norms = [m for m in modules if m.is_norm and not CRITIC_NAME.search(m.name)]
    result: Chain = []
    for module in chain:
        norm = next((each for each in norms if each.inputs == module.inputs), None)
        if norm and (result or all(each.inputs != norm.inputs for each in chain[1:])):
            norms = others([norm], norms)
            result.append(norm)
        result.append(module)
    return result


def ask_for_layers(request: Request, chains: list[Chain], note: str = "") -> MissingOption:
    choices = tuple(dict.fromkeys(names_of(chain) for chain in chains[:MOST_CHOICES]))
    return MissingOption(
        f"{request.name} does not show which layers are the policy, or in what order. List them "
        f"with layers=, such as {' or '.join(f'layers={each}' for each in choices[:3])}.{note} "
        "If they do not simply follow each other, export the model to ONNX.",
        "layers",
        choices,
    )


def known_plan(
    request: Request, modules: Chain, config: Config, listed: Chain | None = None
) -> Plan | None:
    """That of a JaxMARL baseline whose order and activation are fixed in its code.

    Recurrent IPPO's configs name an activation that its code ignores, so none is read here.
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
