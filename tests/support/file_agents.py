"""Loads agents that are files, and games with the spaces that no small real game has."""

import numpy as np

from arena.agents.checkpoints.agent import NetworkAgent
from arena.agents.hosting import Hosting
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.games.contract import Batch, Game, Kind, blank_actions
from arena.games.decisions import Decisions, Fault
from arena.games.keys import derive, root_key
from arena.games.options import Options
from arena.games.registry import load_game
from arena.games.sampling import sample
from arena.games.spaces import Continuous, Discrete, Role, View
from arena.games.views import show

UPLOAD = Hosting(isolated=True, trusted_owner=False)


def load(path, game="connect_four", hosting=None, **options):
    game = load_game(game) if isinstance(game, str) else game
    return load_agent(AgentSpec("file", str(path), options), game, hosting)


def vector(size):
    return View((size,), "Numbers.", low=-np.inf, high=np.inf, binary=False)


def role(view, actions, name="player"):
    return Role(name, Discrete(actions) if isinstance(actions, int) else actions, {"own": view})


def box(size, low=-1.0, high=1.0):
    return Continuous((low,) * size, (high,) * size)


class Spaces(Game):
    """One simultaneous move, which earns each seat the first number of its action."""

    id, version, title, rules = "spaces", 1, "Spaces", ""
    kind = Kind.COOPERATIVE
    min_return, max_return = -10.0, 10.0
    simultaneous = True
    string_views = ()

    def __init__(self, *roles):
        super().__init__(Options())
        self.roles = roles if len(roles) > 1 else roles * 2

    def start(self, deals):
        return SpacesBatch(self, len(deals))


class SpacesBatch(Batch):
    def __init__(self, game, size):
        self.game = game
        self.waiting = np.ones((size, game.seats), bool)
        self.earned = np.zeros((size, game.seats))

    def movers(self, episodes):
        return self.waiting[episodes]

    def legal(self, episodes, seats):
        return np.ones((len(seats), self.game.roles[seats[0]].actions.count), bool)

    def observe(self, view, episodes, seats):
        view = self.game.roles[seats[0]].views[view]
        return np.ones((len(seats), *view.shape), view.dtype)

    def default_actions(self, episodes, seats):
        return blank_actions(self.game, len(seats))

    def step(self, episodes, actions, speech):
        self.waiting[episodes] = False
        self.earned[episodes] = actions.reshape(len(episodes), self.game.seats, -1)[..., 0]

    def returns(self, episodes):
        return self.earned[episodes]

    def frame(self, episode, informed):
        return {"text": ""}


def asked(observations, actions=0, *, seat=0, memory=None, tickets=None):
    """Decisions about these observations, with every action legal."""
    rows = np.arange(len(observations))
    return Decisions(
        rows if tickets is None else np.array(tickets),
        np.full(len(rows), seat),
        np.asarray(observations),
        np.ones((len(rows), actions), bool),
        derive(root_key(1), rows),
        {} if memory is None else memory,
    )


def positions(view="pettingzoo", game="connect_four", *, count=300, moves=14):
    """Decisions after some random moves, in the episodes that last that long."""
    game, episodes = load_game(game), np.arange(count)
    keys = derive(root_key(2), episodes)
    batch = game.start(keys)
    for move in range(moves):
        legal = batch.legal(episodes, np.full(len(episodes), move % 2))
        actions = sample(legal.astype(np.float32), derive(keys[episodes], move))
        batch.step(episodes, np.stack([actions, actions], axis=1), {})
        episodes = episodes[batch.movers(episodes).any(axis=1)]
    seats = np.full(len(episodes), moves % 2)
    return show(game, batch, view, episodes, seats, keys=keys[episodes], memory={})


def masked_softmax(logits, legal):
    logits = np.asarray(logits.detach() if hasattr(logits, "detach") else logits, np.float64)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True)) * legal
    return weights / weights.sum(axis=1, keepdims=True)


def play(agent, game="connect_four", episodes=2):
    """The record of one shard against `random`."""
    game = load_game(game) if isinstance(game, str) else game
    agents = [agent, load_agent(AgentSpec("house", "random"), game)]
    plan = plan_match(game, [each.profile for each in agents], episodes=episodes, seed=0)
    return play_shard(game, plan, 0, agents)


def faults_of(record):
    return [Fault(number) for number in record.faults[:, -1]]


def errors_of(record):
    return " ".join(note.get("error", "") for note in record.notes.values())


def plain_agent(model, game, encoder, *_, **__):
    """In place of `network_agent`, it shows a value head in a game that cannot be searched."""
    return NetworkAgent(model, game, encoder)
