"""Finds which of a state dict's layers are the policy, in what order, and where its norms sit."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, pairwise

from arena.games.arrays import Array

# `actor_critic` and `policy_value_net` name a whole model; Tianshou's `_actor_critic` repeats one.
CRITIC_NAME = re.compile(
    r"(?<!actor)(?<!actor_)critic|(?<!policy)(?<!policy_)value|target|baseline|\b_actor_critic\."
    r"|(^|[._])(v|vf|val|qf)\d*($|[._])",
    re.IGNORECASE,
)
DEVIATION_NAME = re.compile(r"log_?std|log_?sigma|log_?var", re.IGNORECASE)
TWIN_NAME = re.compile(r"target|(^|\.)(model_old|_actor_critic)\.")
"""A second copy of a network."""
ADVANTAGE_NAME = re.compile(r"advantage|(^|[._])adv\d*($|[._])", re.IGNORECASE)
BRANCH_NAME = re.compile(r"actor|policy|action|adv|(^|[._])(pi|a)\d*($|[._])", re.IGNORECASE)
SKIP_NAME = re.compile(
    r"resid|resnet|block|skip|shortcut|highway|(^|[._])res(?![a-z])|(^|[._])res_?(layer|fc|lin)",
    re.IGNORECASE,
)
MOST_STEPS = 20_000

Chain = list[str]


def natural_order(name: str) -> list[tuple[str, int]]:
    """So that layer 10 follows layer 2."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def numbered(name: str) -> tuple[str, int] | None:
    """For a member of a Sequential: the path to that, and its index."""
    found = re.fullmatch(r"(.*\.|)(\d{1,9})", name)
    return (found[1], int(found[2])) if found else None


def parents(name: str) -> list[str]:
    """The paths that lead to it, from the empty one on. The others end in a dot."""
    return ["", *(name[: dot.end()] for dot in re.finditer(r"\.", name))]


def shared_parent(names: Chain) -> str:
    return max(set.intersection(*(set(parents(name)) for name in names)), key=len)


def policy_layers(weights: Mapping[str, Array], actions: Collection[int]) -> list[str]:
    """Without critics, targets and deviations, unless nothing else is there."""
    names = [name for name in weights if not DEVIATION_NAME.search(name)]
    acting = [name for name in names if not CRITIC_NAME.search(name)]
    names = acting or [name for name in names if "target" not in name] or names
    if 1 in actions:
        return names
    critics = _critic_layers(weights, names, actions)
    return [name for name in names if name not in critics] or names


def _families(names: list[str]) -> list[Chain]:
    """Layers whose names differ only in their numbers, in the order of those numbers."""
    families: dict[str, Chain] = {}
    for name in names:
        families.setdefault(re.sub(r"\d+", "#", name), []).append(name)
    return [sorted(family, key=natural_order) for family in families.values()]


def _critic_layers(
    weights: Mapping[str, Array], names: list[str], actions: Collection[int]
) -> set[str]:
    """By shape, so that whatever a critic is called, its hidden layers stay out of the policy.

    A family that ends in one output is a branch, not the trunk, if another layer takes its input.
    """
    branches = [
        family
        for family in _families(names)
        if len(weights[family[-1]]) == 1 and not any(len(weights[n]) in actions for n in family)
    ]
    other_inputs = {weights[name].shape[1] for name in set(names).difference(*branches)}
    heads = {name for name in names if len(weights[name]) == 1}
    return heads.union(*(each for each in branches if weights[each[0]].shape[1] in other_inputs))


def chains(weights: Mapping[str, Array], names: list[str]) -> list[Chain]:
    """The orders in which these layers could be applied, each as long as it can be.

    A family of layers keeps its order. Other ties are broken by the order in the file.
    """
    runs: list[Chain] = []
    for family in _families(names):
        runs.append([])
        for name in family:
            if runs[-1] and not _joins(weights, runs[-1], [name]):
                runs.append([])
            runs[-1].append(name)
    found = (chain for run in runs for chain in _extend(weights, run, runs))
    return [chain for chain in islice(found, MOST_STEPS) if chain]


def _joins(weights: Mapping[str, Array], first: Chain, second: Chain) -> bool:
    return bool(len(weights[first[-1]]) == weights[second[0]].shape[1])


def _extend(weights: Mapping[str, Array], chain: Chain, runs: list[Chain]) -> Iterator[Chain]:
    following = [run for run in runs if run[0] not in chain and _joins(weights, chain, run)]
    # An empty chain marks a step, so that the caller can bound the search.
    yield [] if following else chain
    for run in following:
        yield from _extend(weights, chain + run, runs)


def skip_suspects(weights: Mapping[str, Array], chain: Chain) -> Chain:
    """The layers whose names or shapes suggest a connection that goes round them."""
    root = shared_parent(chain)
    widths = {weights[name].shape[1] for name in chain}
    # A skip adds like to like, so a block that only changes the width has none.
    repeats = len(widths) < len(chain)
    if named := [name for name in chain if repeats and SKIP_NAME.search(name)]:
        return named
    blocks: dict[str, Chain] = {}
    for name in chain:
        if re.search(r"\d", block := parents(name)[-1].removeprefix(root)):
            blocks.setdefault(block, []).append(name)
    closed = [each for each in blocks.values() if len(each) > 1 and _joins(weights, each, each)]
    return [name for each in closed for name in each] if len(closed) > 1 else []


def value_branch(
    weights: Mapping[str, Array], chain: Chain, atoms: int
) -> tuple[int, Chain] | None:
    """How many of the policy's layers the value head shares, and its own. None if in doubt."""
    others = [
        name
        for name in weights
        if name not in chain and not (TWIN_NAME.search(name) or DEVIATION_NAME.search(name))
    ]
    if nearby := [name for name in others if name.startswith(shared_parent(chain))]:
        others = nearby
    found = [each for each in chains(weights, others) if len(each) == len(others)]
    found = [each for each in found if len(weights[each[-1]]) == atoms]
    if len(found) != 1:
        return None
    branch, root = found[0], shared_parent([*chain, *found[0]])
    head = next(family for family in _families(chain) if chain[-1] in family)
    # Layers that are named for the policy, or numbered with its head, are not the trunk.
    own = [name for name in chain if BRANCH_NAME.search(name.removeprefix(root))]
    own += head if chain[0] not in head else chain[-1:]
    trunk = min(map(chain.index, own))
    widths = [weights[name].shape[1] for name in chain]
    taken = weights[branch[0]].shape[1]
    places = [place for place in range(trunk + 1) if widths[place] == taken]
    if places == [0] or (
        trunk in places and (len(places) == 1 or len(branch) in (1, len(chain) - trunk))
    ):
        return places[-1], branch
    return None


@dataclass
class Norms:
    of_input: str | None = None
    before_activation: dict[str, str] = field(default_factory=dict)
    """By the linear layer that each follows."""
    after_activation: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        hidden = [*self.before_activation.values(), *self.after_activation.values()]
        return [self.of_input, *hidden] if self.of_input else hidden


def norm_widths(tensors: Mapping[str, Array]) -> dict[str, int]:
    """Batch and layer norms. A weight alone may as well be an RMSNorm's or a PReLU's."""
    found = {}
    for key, array in tensors.items():
        name, _, part = key.rpartition(".")
        partner = {"weight": "bias", "running_var": "num_batches_tracked"}.get(part)
        if partner and array.ndim == 1 and f"{name}.{partner}" in tensors:
            found[name] = len(array)
    return found


def place_norms(chain: Chain, weights: Mapping[str, Array], widths: Mapping[str, int]) -> Norms:
    """In a Sequential, an index without weights is where the activation sits."""
    norms = Norms()
    siblings: dict[str, list[tuple[int, str]]] = {}
    for name in widths:
        if place := numbered(name):
            siblings.setdefault(place[0], []).append((place[1], name))
    for layer, following in pairwise(chain):
        if not (place := numbered(layer)):
            continue
        parent, start = place
        after = numbered(following)
        stop = after[1] if after and after[0] == parent else None
        between = [
            (index, name)
            for index, name in siblings.get(parent, [])
            if start < index and (stop is None or index < stop)
        ]
        if len(between) != 1 or widths[between[0][1]] != len(weights[layer]):
            continue
        index, name = between[0]
        if index == start + 1 and stop != index + 1:
            norms.before_activation[layer] = name
        elif index > start + 1 and (stop == index + 1 or (not stop and norms.after_activation)):
            norms.after_activation[layer] = name
    inputs, first = weights[chain[0]].shape[1], numbered(chain[0])
    distinctive = all(len(weights[layer]) != inputs for layer in chain)
    fitting = []
    for name in (name for name, width in widths.items() if width == inputs):
        place = numbered(name)
        if place and first and place[0] == first[0]:
            fitting += [name] * (place[1] == first[1] - 1)
        elif distinctive:
            fitting.append(name)
    norms.of_input = fitting[0] if len(fitting) == 1 else None
    return norms
