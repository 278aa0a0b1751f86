"""A whole game tree as arrays."""

import json
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, objects
from arena.games.contract import CHANCE
from arena.games.trees.cache import cached_arrays

TERMINAL = -2


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 is the root, and every node comes after its parent."""

    mover: Ints
    """By node: a seat, CHANCE or TERMINAL."""
    parent: Ints
    arrival: Ints
    """By node: the action or chance outcome that leads to it."""
    odds: Floats
    """By node: the probability of its arrival if that is chance's, else 1."""
    children: Ints
    """Nodes by actions or outcomes; 0, the root, where there is none."""
    returns: Floats
    """Nodes by seats."""
    information: Ints
    """Nodes by seats: the information state, which indexes the arrays below."""
    strings: Array
    tensors: Floats
    legal: Bools

    @cached_property
    def moving(self) -> Bools:
        """Nodes by seats: whether the seat is to move."""
        return np.asarray(self.mover[:, None] == np.arange(self.returns.shape[1]))

    def outcome_odds(self, nodes: Ints) -> Floats:
        """Chance nodes by outcomes."""
        rows, odds = self._chance_table
        return odds.take(rows.take(nodes), axis=0)

    @cached_property
    def _chance_table(self) -> tuple[Ints, Floats]:
        dealing = self.mover == CHANCE
        children = self.children[dealing]
        return np.cumsum(dealing) - 1, self.odds[children] * (children > 0)

    def history(self, node: int) -> list[int]:
        moves = []
        while node:
            moves.append(int(self.arrival[node]))
            node = int(self.parent[node])
        return moves[::-1]


@cache
def compile_tree(openspiel_name: str) -> Tree:
    arrays = cached_arrays(openspiel_name, lambda: _walk(openspiel_name))
    actions, outcomes = arrays.pop("widths").tolist()
    strings = objects(json.loads(arrays.pop("strings").tobytes()))
    mover, parent, arrival = arrays["mover"], arrays["parent"], arrays["arrival"]
    children = np.zeros((len(mover), max(actions, outcomes)), dtype=np.int32)
    children[parent[1:], arrival[1:]] = np.arange(1, len(mover))
    deciding = np.flatnonzero(mover >= 0)
    legal = np.zeros((len(strings), actions), dtype=np.bool_)
    legal[arrays["information"][deciding, mover[deciding]]] = children[deciding, :actions] > 0
    return Tree(**arrays, children=children, strings=strings, legal=legal)


def _walk(openspiel_name: str) -> dict[str, Array]:
    import pyspiel

    game = pyspiel.load_game(openspiel_name)
    seats = range(game.num_players())
    states, parent, arrival, odds = [game.new_initial_state()], [0], [0], [1.0]
    # Flat lists: with a list for each node, the garbage collector took longer than the walk.
    mover, information = [], []
    returns: list[float] = []
    tensors: list[float] = []
    strings: list[str] = []
    ids: list[dict[str, int]] = [{} for _ in seats]
    # The list grows as it is read, which makes the walk breadth-first.
    for node, state in enumerate(states):
        states[node] = None
        returns.extend(state.returns())
        for seat in seats:
            string = state.information_state_string(seat)
            if string not in ids[seat]:
                ids[seat][string] = len(strings)
                strings.append(string)
                tensors.extend(state.information_state_tensor(seat))
            information.append(ids[seat][string])
        if state.is_chance_node():
            mover.append(CHANCE)
            branches = state.chance_outcomes()
        else:
            mover.append(TERMINAL if state.is_terminal() else state.current_player())
            branches = [(action, 1.0) for action in state.legal_actions()]
        for action, probability in branches:
            states.append(state.child(action))
            parent.append(node)
            arrival.append(action)
            odds.append(probability)

    return {
        "mover": np.array(mover),
        "parent": np.array(parent),
        "arrival": np.array(arrival),
        "odds": np.array(odds),
        "returns": np.reshape(returns, (-1, len(seats))),
        "information": np.reshape(information, (-1, len(seats))),
        "strings": np.frombuffer(json.dumps(strings).encode(), dtype=np.uint8),
        "tensors": np.array(tensors, dtype=np.float32).reshape(len(strings), -1),
        "widths": np.array([game.num_distinct_actions(), game.max_chance_outcomes()]),
    }
