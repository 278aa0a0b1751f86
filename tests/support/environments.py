"""Small PettingZoo environments, as users write them: sound ones and faulty ones."""

import random
from typing import ClassVar

import numpy as np
import pettingzoo
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from pettingzoo.utils.conversions import parallel_to_aec, turn_based_aec_to_parallel

NAME = "pettingzoo:tests.support.environments"


class Race(ParallelEnv):
    """Each runner advances by its action, earns that much, and leaves at the finish."""

    metadata: ClassVar = {"name": "race_v3", "render_modes": ["ansi"]}
    render_mode = None

    def __init__(self, length=6, agents=3):
        self.length = length
        self.possible_agents = [f"runner_{n}" for n in range(agents)]

    def observation_space(self, agent):
        return spaces.Box(0, np.inf, (2,))

    def action_space(self, agent):
        return spaces.Discrete(2, start=1)

    def reset(self, seed=None, options=None):
        self.generator = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self.places = dict.fromkeys(self.agents, 0)
        return self.look(), {agent: {} for agent in self.agents}

    def noise(self):
        return self.generator.random()

    def look(self):
        return {a: np.array([self.places[a], self.noise()], np.float32) for a in self.agents}

    def stride(self, action):
        return action

    def reward(self, strides):
        return strides

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(self.action_space(agent).contains(actions[agent]) for agent in actions)
        strides = {agent: self.stride(action) for agent, action in actions.items()}
        for agent, stride in strides.items():
            self.places[agent] += stride
        seen, done = self.look(), {a: self.places[a] >= self.length for a in self.agents}
        self.agents = [agent for agent in self.agents if not done[agent]]
        return seen, self.reward(strides), done, dict.fromkeys(done, False), {a: {} for a in done}

    def render(self):
        return f"Places: {list(self.places.values())}"


def race_in_turns(length=6):
    return parallel_to_aec(Race(length))


def named(name):
    race = Race()
    race.metadata = {"name": name}
    return race


class Endless(Race):
    def stride(self, action):
        return 0

    def reward(self, strides):
        return dict.fromkeys(strides, 1)


class Timed(Race):
    """Whoever has not finished after four steps is truncated. A finisher then gets both flags."""

    def reset(self, seed=None, options=None):
        self.played = 0
        return super().reset(seed)

    def step(self, actions):
        seen, rewards, done, _, infos = super().step(actions)
        self.played += 1
        self.agents = self.agents if self.played < 4 else []
        return seen, rewards, done, dict.fromkeys(done, self.played == 4), infos


def timed_in_turns():
    return parallel_to_aec(Timed())


class TugOfWar(Race):
    """Zero-sum for three steps, between the agents named `red` and the rest."""

    def __init__(self, side=1):
        self.length = 3
        self.possible_agents = [f"{team}_{n}" for team in ("red", "blue") for n in range(side)]

    def step(self, actions):
        lead = sum(pull * (1 if "red" in agent else -1) for agent, pull in actions.items())
        seen, _, *rest = super().step(dict.fromkeys(actions, 1))
        return seen, {agent: 7 * lead * (1 if "red" in agent else -1) for agent in actions}, *rest


class GlobalDice(Race):
    def noise(self):
        return np.random.random() + random.random()  # noqa: NPY002


class SeedsGlobalDice(GlobalDice):
    def reset(self, seed=None, options=None):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        return super().reset(seed, options)

    def reward(self, strides):
        return {agent: self.noise() for agent in strides}


class Unseeded(Race):
    def noise(self):
        return np.random.default_rng().random()


class Compound(Race):
    """Observes a dictionary with a mask, and acts with two choices at once."""

    def observation_space(self, agent):
        mask = spaces.Tuple([spaces.MultiBinary(2), spaces.MultiBinary(3)])
        place, flag = spaces.Discrete(20), spaces.MultiBinary(2)
        return spaces.Dict({"place": place, "flag": flag, "action_mask": mask})

    def action_space(self, agent):
        return spaces.MultiDiscrete([2, 3])

    def look(self):
        mask = (np.array([0, 1]), np.array([1, 1, 0]))
        return {
            agent: {"place": self.places[agent], "flag": np.array([1, 0]), "action_mask": mask}
            for agent in self.agents
        }

    def stride(self, action):
        assert action.tolist() in ([1, 0], [1, 1])
        return int(action.sum())


class Wordy(Race):
    def observation_space(self, agent):
        return spaces.Text(40)

    def look(self):
        return {agent: f"You are at {self.places[agent]}." for agent in self.agents}


class Flying(Race):
    """Continuous actions, of another shape for each runner."""

    def action_space(self, agent):
        return spaces.Box(1, 2, (1, 1 + self.possible_agents.index(agent)))

    def stride(self, action):
        return float(action.mean())


class Mixed(Flying):
    def action_space(self, agent):
        return super().action_space(agent) if agent == "runner_0" else spaces.Discrete(2)


class Unlimited(Race):
    def action_space(self, agent):
        return spaces.Box(-np.inf, np.inf, (1,))


class Ragged(Race):
    def observation_space(self, agent):
        return spaces.Sequence(spaces.Discrete(2))


class Crashing(Race):
    def stride(self, action):
        return 1 / 0


class Priceless(Race):
    def reward(self, strides):
        return dict.fromkeys(strides, float("nan"))


def not_an_environment():
    return {}


class Tithe(AECEnv):
    """Each move pays the mover 1 and the other 10. After `moves`, both are truncated at once."""

    metadata: ClassVar = {"name": "tithe_v0"}
    possible_agents: ClassVar = ["player_0", "player_1"]
    render_mode = None

    def __init__(self, moves=1000, abrupt=False):
        self.moves, self.abrupt = moves, abrupt

    def observation_space(self, agent):
        return spaces.Discrete(2)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.played = self.possible_agents[:], "player_0", 0
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations = (
            dict.fromkeys(self.agents, 0) for _ in range(4)
        )
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.truncations[mover]:
            self._was_dead_step(action)
            return
        self.played += 1
        self._cumulative_rewards[mover] = 0
        self.rewards = {agent: 1 if agent == mover else 10 for agent in self.agents}
        self._accumulate_rewards()
        self.agent_selection = self.agents[self.played % 2]
        if self.played == self.moves:
            self.truncations = dict.fromkeys(self.agents, True)
            self.agents = [] if self.abrupt else self.agents


def endless_in_turns():
    return parallel_to_aec(Endless())


def tic_tac_toe(form):
    env = pettingzoo.make("aec", "classic/tictactoe-v3")
    if form == "aec":
        return env
    env = turn_based_aec_to_parallel(env)
    return BaseParallelWrapper(env) if form == "wrapped" else env


class Skirmish(ParallelEnv):
    """Each earns 1 a step for the action that its observation shows. All spaces differ."""

    metadata: ClassVar = {"name": "skirmish_v1"}
    possible_agents: ClassVar = ["red_0", "blue_0", "green_0"]

    def observation_space(self, agent):
        aim = spaces.Dict({"target": spaces.Box(0, 2, (1,), np.int16), "ammo": spaces.Discrete(2)})
        pair = spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)])
        return {"red_0": aim, "blue_0": pair, "green_0": spaces.MultiBinary([2, 2])}[agent]

    def action_space(self, agent):
        return {
            "red_0": spaces.MultiDiscrete([3, 2], start=[0, 5]),
            "blue_0": spaces.Discrete(3, start=-1),
            "green_0": spaces.MultiBinary([2, 2]),
        }[agent]

    def look(self):
        target, ammo, step = self.generator.integers([3, 2, 3]).tolist()
        lights = self.generator.integers(2, size=(2, 2), dtype=np.int8)
        self.wanted = {"red_0": [target, 5 + ammo], "blue_0": step - 1, "green_0": lights}
        return {
            "red_0": {"target": np.array([target], np.int16), "ammo": np.int64(ammo)},
            "blue_0": (step - 1, [0, 1]),
            "green_0": lights,
        }

    def reset(self, seed=None, options=None):
        self.generator, self.steps = np.random.default_rng(seed), 0
        self.agents = self.possible_agents[:]
        return self.look(), {agent: {} for agent in self.agents}

    def step(self, actions):
        hits = {a: float(np.array_equal(actions[a], self.wanted[a])) for a in actions}
        self.steps += 1
        done = dict.fromkeys(actions, self.steps == 5)
        self.agents = [] if self.steps == 5 else self.agents
        return self.look(), hits, done, dict.fromkeys(done, False), {a: {} for a in done}
