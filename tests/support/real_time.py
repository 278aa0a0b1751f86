"""Scripted players and short cuts for the real-time games."""

import numpy as np

from arena.agents.base import Agent, Profile
from arena.games.contract import ONLY
from arena.games.decisions import Answers
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from tests.support.games import record_of, returns_of


class Player(Agent):
    """Answers with `choose(observations)`, and counts its decisions."""

    def __init__(self, game, view, choose):
        roles = [load_game(game).roles[0].name]
        self.profile = Profile(format="test", view=view, roles=roles)
        self.choose, self.asked = choose, 0

    def act(self, decisions):
        self.asked += len(decisions)
        return Answers(decisions.tickets, np.array(self.choose(decisions.observations)))


def first_offered(names, wishes):
    return next(wish for wish in wishes if wish in names)


def reader(game, *wishes):
    """A text agent that takes the first of these goals that is on offer."""
    return Player(
        game,
        "text",
        lambda turns: [turn.find(first_offered(turn.moves.values(), wishes)) for turn in turns],
    )


def batch_of(game, size=1):
    return load_game(game).start(derive(root_key(0), np.arange(size)))


def step(batch, *actions, times=1):
    for _ in range(times):
        batch.step(ONLY, np.array([actions]), {})


def mean_returns(game, *seated, episodes, openings=False):
    """Of each different agent. `seated` has an agent or a name for every seat."""
    members = list(dict.fromkeys(seated))
    lineup = [members.index(member) for member in seated]
    record = record_of(game, *members, episodes=episodes, openings=openings, lineup=lineup)
    assert not len(record.faults)
    return [returns_of(record, member).mean() for member in range(len(members))]
