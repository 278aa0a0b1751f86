"""Every registered game with its versions and variants, and quick ways to play one."""

import os

import numpy as np
import pytest

from arena.agents.base import Agent
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.errors import MissingExtra
from arena.games.decisions import Answers
from arena.games.names import write_arguments
from arena.games.readiness import missing, require_ready
from arena.games.registry import game_ids, load_game


class IllegalMover(Agent):
    """Faults at every decision."""

    def __init__(self, game):
        self.profile = as_agent(game, game.baseline).profile

    def act(self, decisions):
        return Answers(decisions.tickets, np.full(len(decisions), -1))


def as_agent(game, agent):
    """An agent as it is, or the one that a name on the command line means."""
    return load_agent(parse_spec(agent), game) if isinstance(agent, str) else agent


def installed_game(name):
    """A missing library skips the test; in CI, which installs them all, it fails it."""
    try:
        return require_ready(load_game(name))
    except MissingExtra as refusal:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(refusal))


def ready_game_ids():
    """For a test with a loop of its own. It prints why it leaves a game out; in CI it fails."""
    ready = []
    for game in map(load_game, game_ids()):
        if lack := missing(game):
            (pytest.fail if os.environ.get("CI") else print)(lack.explain(game.id))
        else:
            ready.append(game.id)
    return ready


def all_game_names():
    names = []
    for newest in map(load_game, game_ids()):
        for rules in [newest, *newest.earlier_versions]:
            for variant in [{}, *rules.variants]:
                arguments = write_arguments(variant)
                names.append(load_game(f"{rules.id}-v{rules.version}({arguments})").name)
    return names


def record_of(game, *agents, episodes=8, seed=0, openings=False, lineup=None, **shard_options):
    """The first shard of a match. Agents are objects, or names as on the command line."""
    game = load_game(game) if isinstance(game, str) else game
    players = [as_agent(game, agent) for agent in agents or [game.baseline]]
    profiles = [player.profile for player in players]
    plan = plan_match(
        game, profiles, episodes=episodes, seed=seed, openings=openings, lineup=lineup
    )
    return play_shard(game, plan, 0, players, **shard_options)


def returns_of(record, agent=0):
    """Of every seat that the agent held."""
    return record.returns[record.plan.occupants(record.shard) == agent]
