"""Plays a network in a compiled tree, asking it once about each information state."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from arena.agents.base import Agent, Profile, answers_from_weights
from arena.games.arrays import Floats
from arena.games.decisions import Answers, Decisions
from arena.games.trees.game import INDEX_VIEW
from arena.games.trees.tree import Tree


class LookUp(Agent):
    """Only for a policy that is known to depend on its seat's tensor and nothing else."""

    def __init__(self, profile: Profile, tree: Tree, weigh: Callable[[Decisions], Floats]) -> None:
        self.profile = profile.model_copy(update={"view": INDEX_VIEW})
        self._tree, self._weigh = tree, weigh
        self._weights = np.zeros(tree.legal.shape, np.float32)
        self._known = np.zeros(len(tree.legal), np.bool_)

    def act(self, decisions: Decisions) -> Answers:
        states = decisions.observations
        if not (known := self._known.take(states)).all():
            self._fill_in(decisions.select(~known))
        return answers_from_weights(decisions, self._weights.take(states, axis=0))

    def _fill_in(self, decisions: Decisions) -> None:
        states, firsts = np.unique(decisions.observations, return_index=True)
        asked = replace(decisions.select(firsts), observations=self._tree.tensors[states])
        # In this order, so that another thread never reads a row before it is written.
        self._weights[states] = self._weigh(asked)
        self._known[states] = True
