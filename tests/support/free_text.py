"""Environments whose moves are text."""

import random
import string

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec
from pettingzoo.utils.wrappers import AssertOutOfBoundsWrapper

from arena.games.children.batch import SEEDS

WORDS = ("north", "south", "east", "west")


class Riddle(ParallelEnv):
    """Each round, both write a word backwards. A right answer earns 1."""

    possible_agents = ("writer_0", "writer_1")
    metadata = {"name": "riddle_v0", "arena": {"hidden_information": False}}  # noqa: RUF012
    render_mode = None

    def __init__(self, charset=string.ascii_lowercase + " "):
        self.actions = spaces.Text(20, charset=charset) if charset else spaces.Text(20)
        self.possible_agents = list(self.possible_agents)

    def observation_space(self, agent):
        return spaces.Text(200)

    def action_space(self, agent):
        return self.actions

    def reset(self, seed=None, options=None):
        self.draws, self.agents, self.rounds = random.Random(seed), self.possible_agents[:], 0
        return self.ask({}), {agent: {} for agent in self.agents}

    def ask(self, answers):
        self.word = self.draws.choice(WORDS)
        return dict.fromkeys(self.agents, f"Last answers: {answers}. Reverse {self.word}")

    def step(self, actions):
        assert all(type(each) is str for each in actions.values())
        rewards = {agent: float(actions[agent] == self.word[::-1]) for agent in self.agents}
        seen, self.rounds = self.ask(actions), self.rounds + 1
        over = dict.fromkeys(self.agents, self.rounds == 3)
        self.agents = [] if self.rounds == 3 else self.agents
        return seen, rewards, over, dict.fromkeys(over, False), {agent: {} for agent in over}


class NumberedRiddle(Riddle):
    """It shows the word's number."""

    def observation_space(self, agent):
        return spaces.Box(0, 3, (1,))

    def ask(self, answers):
        super().ask(answers)
        return dict.fromkeys(self.agents, np.array([WORDS.index(self.word)], np.float32))


def lax_riddle():
    return Riddle(charset=None)


def guarded_riddle():
    return AssertOutOfBoundsWrapper(parallel_to_aec(lax_riddle()))


def textarena_twin(game, deal):
    """The library's own environment, reset as for this deal. It seeds the global generator."""
    import textarena

    seed = int(deal[0] % SEEDS)
    random.seed(seed)
    env = textarena.make(game.setup["id"], **game.setup["options"])
    env.reset(num_players=game.seats, seed=seed)
    return env
