"""Grounds a domain of one size and lists all its states, each a bit for every fact."""

from collections.abc import Container, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from arena.games.arrays import Array, Bools, Ints, Keys
from arena.games.catalog.planning.domains import DOMAINS, Domain, DomainName, World


class Operator(NamedTuple):
    name: str
    needs: frozenset[str]
    adds: frozenset[str]
    deletes: frozenset[str]


class Space:
    def __init__(self, domain: Domain, size: int) -> None:
        self.domain, self.world = domain, domain.world(size)
        operators = _possible(list(_ground(domain, self.world)), set(self.world.facts))
        self.facts = sorted({fact for each in operators for fact in each.adds})
        """Those that can change: at most 64."""
        self.constants = [fact for fact in self.world.facts if fact not in self.facts]
        self.names = [each.name for each in operators]
        masks = [[self.mask(part) for part in each[1:]] for each in operators]
        self.needs, self.adds, self.deletes = np.array(masks, np.uint64).T
        self.goal_bits = self.mask([each for each in self.facts if each.startswith(domain.goals)])

    def mask(self, facts: Container[str]) -> np.uint64:
        return np.uint64(sum(1 << n for n, fact in enumerate(self.facts) if fact in facts))

    def listed(self, state: int) -> list[str]:
        return [fact for n, fact in enumerate(self.facts) if int(state) >> n & 1]

    def legal(self, states: Keys) -> Bools:
        return np.asarray(states[:, None] & self.needs == self.needs)

    def after(self, states: Keys, actions: Ints) -> Keys:
        return np.asarray(states & ~self.deletes[actions] | self.adds[actions])

    @cached_property
    def states(self) -> Keys:
        """In order."""
        known: Keys = np.array([self.mask(self.world.facts)])
        frontier = known
        while len(frontier):
            rows, actions = self.legal(frontier).nonzero()
            frontier = np.setdiff1d(self.after(frontier[rows], actions), known)
            known = np.sort(np.concatenate([known, frontier]))
        return known

    @cached_property
    def at_rest(self) -> Keys:
        """The states from which starts and goals are drawn."""
        busy = self.mask([fact for fact in self.facts if fact.startswith(self.domain.resting)])
        return self.states.compress(self.states & busy == 0)

    def distances(self, goal: int) -> Array:
        """For each of `states`: the length of its shortest plan."""
        from scipy.sparse.csgraph import dijkstra

        ends = np.flatnonzero(self.states & np.uint64(goal) == goal)
        return np.asarray(dijkstra(self._backwards, indices=ends, min_only=True), np.uint8)

    @cached_property
    def _backwards(self) -> Any:
        from scipy.sparse import csr_array

        parts = np.array_split(self.states, len(self.states) // 4096 + 1)
        rows, actions = np.concatenate([self.legal(part) for part in parts]).nonzero()
        ends = np.searchsorted(self.states, self.after(self.states[rows], actions))
        return csr_array((np.ones(len(rows)), (ends, rows)), shape=(len(self.states),) * 2)


@cache
def space_of(name: DomainName, size: int) -> Space:
    return Space(DOMAINS[name], size)


def _ground(domain: Domain, world: World) -> Iterator[Operator]:
    for schema in domain.schemas:
        verb, *parameters = schema.action.split()
        variables, kinds = zip(*(each.split(":") for each in parameters), strict=True)
        for objects in product(*(world.objects[kind] for kind in kinds)):
            if len(set(objects)) == len(objects):
                given = dict(zip(variables, objects, strict=True))
                parts = (
                    frozenset(
                        " ".join(given.get(word, word) for word in fact.split())
                        for fact in part.split(", ")
                    )
                    for part in schema[1:]
                )
                yield Operator(" ".join([verb, *objects]), *parts)


def _possible(operators: Sequence[Operator], reached: set[str]) -> list[Operator]:
    """Those whose needs could be met if nothing were ever deleted."""
    while True:
        possible = [each for each in operators if each.needs <= reached]
        if all(each.adds <= reached for each in possible):
            return possible
        reached = reached.union(*(each.adds for each in possible))
