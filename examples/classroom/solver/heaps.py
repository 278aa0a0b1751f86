"""Solves Nim backwards over its graph, with a package that the competition offers."""

import networkx as nx  # type: ignore[import-untyped]

MOVES = nx.DiGraph((heap, heap - taken) for heap in range(22) for taken in (1, 2, 3)[:heap])
LOST: set[int] = set()
for heap in reversed(list(nx.topological_sort(MOVES))):
    if LOST.isdisjoint(MOVES.successors(heap)):
        LOST.add(heap)
