"""Finds which modules are the policy and in what order, which parameters do not record.

Modules of one class are numbered as they were made, which is taken to be the order of their use.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise

from arena.agents.checkpoints.chaining import CRITIC_NAME
from arena.agents.checkpoints.fitting import fits_of
from arena.agents.checkpoints.jax.modules import Module
from arena.agents.checkpoints.options import Activation, Output
from arena.agents.checkpoints.request import Request
from arena.errors import BadInput, MissingOption

MOST_STEPS = 5_000
MOST_CHOICES = 8

Chain = list[Module]


@dataclass(frozen=True)
class Plan:
    policy: Chain
    critics: list[Chain] = field(default_factory=list)
    """The ways to reach its value from the input, which may start with layers of the policy."""
    known: bool = False
    """It is a JaxMARL baseline."""
    output: Output | None = None
    activations: list[Activation | None] | None = None
    """After each layer, where a baseline has them in unusual places. None is the chosen one."""
    configured: bool = False
    """This baseline takes its activation from its config; the others use ReLU."""

    @property
    def shares_trunk(self) -> bool:
        return any(critic[0] is self.policy[0] for critic in self.critics)


def names_of(chain: Sequence[Module]) -> str:
    return ",".join(module.name for module in chain)


def joins(chain: Sequence[Module]) -> bool:
    """A dense layer takes all the cells of an image, which only the game can count."""
    return all(
        second.inputs % first.outputs == 0 if flattens else first.outputs == second.inputs
        for (first, second), flattens in zip(
            pairwise(chain), (a and not b for a, b in pairwise(on_image(chain))), strict=True
        )
    )


def on_image(chain: Sequence[Module]) -> list[bool]:
    """Whether each module gives an image."""
    kinds = [module.kind for module in chain]
    flat = kinds.index("dense") if "dense" in kinds else len(kinds)
    return ["convolution" in kinds[:flat] and n < flat for n in range(len(chain))]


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
