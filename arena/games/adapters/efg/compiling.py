"""Turns an extensive form into a tree of arrays.

Action ids, information-state strings and tensors are those of OpenSpiel's `load_efg_game`, so
that policies which were made with it play unchanged.
"""

from collections import Counter
from typing import NamedTuple

import numpy as np

from arena.errors import BadInput
from arena.games.adapters.efg.parser import ExtensiveForm, InformationSet
from arena.games.arrays import Floats, objects
from arena.games.contract import CHANCE
from arena.games.trees.tree import TERMINAL, Tree

MOST_NUMBERS = 2**25
"""In the table of nodes by actions, and in that of the tensors."""
LONGEST_NAME = 80


class Compiled(NamedTuple):
    tree: Tree
    action_names: list[str]
    moves: dict[InformationSet, list[str]]
    """A different name for each action of a set."""


def compile_form(form: ExtensiveForm, offset: float, subject: str) -> Compiled:
    """`offset` is taken off every return."""
    nodes, seats = form.nodes, len(form.players)
    sets = list(dict.fromkeys(node.information for node in nodes if node.information))
    moves = {each: _distinct(each.actions) for each in sets}
    own = [each for each in sets if each.player != CHANCE]
    if not own:
        raise BadInput(f"{subject} has no move for any player. Choose a game that has.")
    ids = {name: n for n, name in enumerate(dict.fromkeys(m for s in own for m in moves[s]))}
    width = max(len(ids), *(len(each.actions) for each in sets))
    if len(nodes) * width > MOST_NUMBERS:
        raise BadInput(
            f"{subject} is too large: it has {len(nodes):,} nodes and {width:,} different "
            f"actions, and their product may be {MOST_NUMBERS:,}. Give like actions one name."
        )
    arrival, odds = np.zeros(len(nodes), np.int64), np.ones(len(nodes))
    for index, node in enumerate(nodes[1:], 1):
        above = nodes[node.parent].information
        assert above
        if above.player == CHANCE:
            arrival[index], odds[index] = node.branch, above.odds[node.branch]
        else:
            arrival[index] = ids[moves[above][node.branch]]
    mover = np.array([node.mover for node in nodes])
    parent = np.array([node.parent for node in nodes])
    children = np.zeros((len(nodes), width), np.int32)
    children[parent[1:], arrival[1:]] = np.arange(1, len(nodes))
    # The file says nothing of what a seat knows out of turn, so each has one state for that.
    information = np.tile(len(own) + np.arange(seats), (len(nodes), 1))
    legal = np.zeros((len(own) + seats, len(ids)), np.bool_)
    for state, each in enumerate(own):
        information[each.nodes, each.player] = state
        legal[state, [ids[name] for name in moves[each]]] = True
    strings = [f"{s.player}-{s.player}-{s.number}-{s.name}" for s in own]
    returns = (np.array([node.payoffs for node in nodes]) - offset) * (mover == TERMINAL)[:, None]
    tree = Tree(
        mover=mover,
        parent=parent,
        arrival=arrival,
        odds=odds,
        children=children,
        returns=returns + 0.0,
        information=information,
        strings=objects([*strings, *(f"{seat}-waiting" for seat in range(seats))]),
        tensors=_tensors(own, seats),
        legal=legal,
    )
    return Compiled(tree, list(ids), moves)


def has_perfect_recall(tree: Tree) -> bool:
    """Whether all nodes of an information state follow the same last choice of its seat."""
    parents, movers, arrivals = (each.tolist() for each in (tree.parent, tree.mover, tree.arrival))
    information: list[list[int]] = tree.information.tolist()
    last: list[tuple[object, ...]] = [(None,) * len(information[0])]
    before: dict[int, object] = {}
    for node, seat in enumerate(movers):
        if node:
            choices, chooser = [*last[parents[node]]], movers[parents[node]]
            if chooser >= 0:
                choices[chooser] = (information[parents[node]][chooser], arrivals[node])
            last.append(tuple(choices))
        own = last[node][seat] if seat >= 0 else None
        if seat >= 0 and before.setdefault(information[node][seat], own) != own:
            return False
    return True


def tidy(name: str) -> str:
    """On one line, and of a length that fits a button."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name[:1000])
    return " ".join(printable.split())[:LONGEST_NAME]


def _distinct(actions: list[str]) -> list[str]:
    """Gambit lets actions have no name, or the same one. A reply names one in any case."""
    names = [tidy(name) or str(place) for place, name in enumerate(actions, 1)]
    uses = Counter(name.casefold() for name in names)
    if max(uses.values()) == 1:
        return names
    return [f"{name} #{place}" for place, name in enumerate(names, 1)]


def _tensors(own: list[InformationSet], seats: int) -> Floats:
    """One-hot: the observer, the mover (after chance), and the information set's number."""
    ranks: dict[InformationSet, int] = {}
    for seat in range(seats):
        ordered = sorted((each for each in own if each.player == seat), key=lambda s: s.number)
        ranks |= {each: rank for rank, each in enumerate(ordered)}
    size = 2 * seats + 2 + max(ranks.values())
    if (len(own) + seats) * size > MOST_NUMBERS:
        return np.zeros((len(own) + seats, 0), np.float32)
    tensors = np.zeros((len(own) + seats, size), np.float32)
    for state, each in enumerate(own):
        tensors[state, [each.player, seats + 1 + each.player, 2 * seats + 1 + ranks[each]]] = 1
    tensors[len(own) + np.arange(seats), np.arange(seats)] = 1
    return tensors
