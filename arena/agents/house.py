"""Runs a game's house policy as an agent."""

import numpy as np

from arena.agents.base import Agent, Profile, answers_from_weights, merged_answers
from arena.agents.spec import AgentSpec
from arena.errors import NotFound
from arena.games.arrays import Floats
from arena.games.contract import Game, role_names
from arena.games.decisions import Answers, Decisions
from arena.games.options import parse_options
from arena.preemption import Slicer

FIRST_ROWS = 64


class HouseRunner(Agent):
    def __init__(self, spec: AgentSpec, game: Game) -> None:
        self.profile = house_profile(spec, game)
        house = game.house_agents()[spec.source]
        options = parse_options(house.options, spec.options, subject=spec.source)
        self._policy = house.build(game, options)
        self._deterministic = house.deterministic and not game.continuous
        self._slicer = Slicer(FIRST_ROWS)

    def act(self, decisions: Decisions) -> Answers:
        size = len(decisions)
        return merged_answers(
            [
                self._answer(decisions if rows == slice(0, size) else decisions.select(rows))
                for rows in self._slicer.slices(size)
            ]
        )

    def _answer(self, decisions: Decisions) -> Answers:
        choice = self._policy(decisions)
        return choice if isinstance(choice, Answers) else answers_from_weights(decisions, choice)

    def probabilities(self, decisions: Decisions) -> Floats | None:
        choice = self._policy(decisions)
        if not isinstance(choice, Answers):
            return np.asarray(choice / choice.sum(axis=1, keepdims=True, dtype=np.float64))
        if not self._deterministic:
            return None
        # A free-text move is the one action 0, and has no column in the mask.
        actions = np.arange(max(decisions.legal.shape[1], 1))
        return np.asarray(actions == choice.actions[:, None], np.float64)


def baseline_agent(game: Game) -> HouseRunner:
    return HouseRunner(AgentSpec("house", game.baseline), game)


def house_profile(spec: AgentSpec, game: Game) -> Profile:
    """Checks the name and options without building the policy, which may take a while."""
    houses = game.house_agents()
    if spec.source not in houses:
        raise NotFound(
            f"{spec.source!r} is neither a file nor a house agent of {game.name}. "
            f"Its house agents are: {', '.join(houses)}."
        )
    house = houses[spec.source]
    options = parse_options(house.options, spec.options, subject=spec.source)
    return Profile(
        format="house",
        view=house.view,
        mode="greedy" if house.deterministic else None if house.gives_moves else "sample",
        details={"description": house.description, **options.model_dump(mode="json")},
        roles=list(house.roles or role_names(game)),
        forgetful=True,
        deterministic=house.deterministic,
    )
