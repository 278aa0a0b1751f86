"""Finds which of a state dict's layers are the policy, and their order, from names and shapes."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from arena.games.arrays import Array

# `actor_critic` and `policy_value_net` name a whole model; Tianshou's `_actor_critic` repeats one.
CRITIC_NAME = re.compile(
    r"(?<!actor)(?<!actor_)critic|(?<!policy)(?<!policy_)value|target|baseline|\b_actor_critic\."
    r"|(^|[._])(v|vf|val|qf)\d*($|[._])",
    re.IGNORECASE,
)
DEVIATION_NAME = re.compile(r"log_?std|log_?sigma|log_?var", re.IGNORECASE)
MOST_STEPS = 20_000

Chain = list[str]


def natural_order(name: str) -> list[tuple[str, int]]:
    """So that layer 10 follows layer 2."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", name)]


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
