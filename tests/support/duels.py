"""Small games and scripted agents whose best responses can be worked out by hand."""

import copy

import numpy as np

from arena.agents.base import Agent, Profile, answers_from_weights
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.games.arrays import objects
from arena.games.contract import Batch, Game, Kind
from arena.games.keys import uniform
from arena.games.options import Options
from arena.games.spaces import INFORMATION_STATE_VIEW, Continuous, Discrete, Role, View
from tests.support.games import record_of

STRIKES = np.array([[1.0, -1.0, 0.5], [-1.0, 1.0, 0.0]])
"""What the striker earns from the keeper: its two moves by the keeper's three."""


class Penalties(Game):
    """Rounds of one matrix game: moves are simultaneous, and the roles' spaces differ."""

    id, version, title, rules = "penalties", 1, "Penalties", ""
    kind, zero_sum, simultaneous = Kind.COMPETITIVE, True, True
    string_views = (INFORMATION_STATE_VIEW,)
    roles = (
        Role("striker", Discrete(2), {"vector": View((2,), "")}),
        Role("keeper", Discrete(3), {"vector": View((3,), "")}),
    )

    def __init__(self, rounds=2):
        super().__init__(Options())
        self.rounds, self.min_return, self.max_return = rounds, -float(rounds), float(rounds)

    def payoffs(self, actions, deals):
        return STRIKES[actions[:, 0], actions[:, 1], None] * [1, -1]

    def start(self, deals):
        return Rounds(self, deals)


class WindyPenalties(Penalties):
    """Its luck comes from the deal's key, and is no chance event."""

    has_chance = True

    def payoffs(self, actions, deals):
        return super().payoffs(actions, deals) * uniform(deals)[:, None]


class FriendlyPenalties(Penalties):
    """Both earn what the striker does, so a fault is no forfeit."""

    kind, zero_sum = Kind.COOPERATIVE, False

    def payoffs(self, actions, deals):
        return super().payoffs(actions, deals) * [1, -1]


class Darts(Penalties):
    """Each throws a number from 10 to 20, and the nearer to 18 wins the difference."""

    roles = (Role("player", Continuous((10.0,), (20.0,)), {"vector": View((2,), "")}),) * 2

    def __init__(self):
        super().__init__(rounds=1)

    def payoffs(self, actions, deals):
        misses = np.abs(actions[..., 0] - 18) / 8
        return misses[:, ::-1] - misses


class Rounds(Batch):
    def __init__(self, game, deals):
        self.game, self.deals = game, deals
        self.played, self.points = np.zeros(len(deals), int), np.zeros((len(deals), 2))
        self.story = objects([""] * len(deals))

    def movers(self, episodes):
        return np.repeat(self.played[episodes, None] < self.game.rounds, 2, axis=1)

    def legal(self, episodes, seats):
        return np.ones((len(episodes), self.game.roles[seats[0]].actions.count), bool)

    def observe(self, view, episodes, seats):
        if view == INFORMATION_STATE_VIEW:
            return objects([f"{s}:{t}" for s, t in zip(seats, self.story[episodes], strict=True)])
        size = self.game.roles[seats[0]].views[view].shape[0]
        return np.eye(size, dtype=np.float32)[self.played[episodes] % size]

    def step(self, episodes, actions, speech):
        self.points[episodes] += self.game.payoffs(actions, self.deals[episodes])
        self.story[episodes] += objects([str(joint) for joint in actions.tolist()])
        self.played[episodes] += 1

    def returns(self, episodes):
        return self.points[episodes]

    def frame(self, episode, informed):
        return {"text": self.story[episode] or "nothing yet"}

    def fork(self, episodes):
        twin = copy.copy(self)
        for name in ("deals", "played", "points", "story"):
            setattr(twin, name, getattr(self, name)[episodes])
        return twin


class Scripted(Agent):
    """Plays the weights that a function gives for the decisions."""

    def __init__(self, game, weigh, *, view=None, tells=True, **profile):
        self.weigh, self.tells, self.asked = weigh, tells, 0
        profile = {"roles": [role.name for role in game.roles], **profile}
        mode = "sample" if tells else None
        self.profile = Profile(format="scripted", view=view, mode=mode, **profile)

    def act(self, decisions):
        self.asked += len(decisions)
        return answers_from_weights(decisions, np.asarray(self.weigh(decisions), float))

    def probabilities(self, decisions):
        return np.asarray(self.weigh(decisions), float) if self.tells else None


def lowest_legal(decisions):
    return np.eye(decisions.legal.shape[1])[decisions.legal.argmax(axis=1)]


def named(game, name):
    return load_agent(parse_spec(str(name)), game)


def saved(game, exploiter, folder):
    """An exploiter, loaded as any user's file would be."""
    path = folder / f"{exploiter.roles[0]}{exploiter.suffix}"
    path.write_bytes(exploiter.data)
    return named(game, path)


def first_agents_returns(game, *agents, episodes):
    record = record_of(game, *agents, episodes=episodes)
    return record.returns[record.plan.occupants(0) == 0]
