"""Makes a house agent of a rule that names one action for each row of its view."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.games.arrays import Array
from arena.games.decisions import Answers, Decisions
from arena.games.house import HouseAgent, HousePolicy
from arena.games.options import Options

SUMMARY_VIEW = "summary"
"""The house agents' own view: a few named facts that the seat knows."""

Rule = Callable[[Any], Any]
"""Takes summaries as a record array, whose facts it reads by name, and gives a value for each."""


def rule_agent(description: str, rule: Rule) -> HouseAgent:
    def build(game: object, options: Options) -> HousePolicy:
        def choose(decisions: Decisions) -> Answers:
            actions = np.zeros(len(decisions), dtype=np.int64)
            actions[:] = rule(decisions.observations)
            return Answers(decisions.tickets, actions)

        return choose

    return HouseAgent(description, build, SUMMARY_VIEW, deterministic=True)


def summary(**facts: Any) -> Array:
    columns = [(name, values.dtype) for name, values in facts.items()]
    return np.rec.fromarrays(list(facts.values()), dtype=columns)
