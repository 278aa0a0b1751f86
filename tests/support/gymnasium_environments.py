"""Gymnasium environments as users write them. Importing this registers them."""

import gymnasium
import numpy as np
from gymnasium import spaces

NAME = f"gymnasium:{__name__}"


class Safe(gymnasium.Env):
    """Guess a digit in three tries, never the same twice. Its rendering gives the digit away."""

    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012
    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(10)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.digit, self.tried = int(self.np_random.integers(10)), []
        return 0, {}

    def action_masks(self):
        return ~np.isin(np.arange(10), self.tried)

    def step(self, action):
        self.tried.append(action)
        found = action == self.digit
        return len(self.tried), float(found), found, len(self.tried) == 3, {}

    def render(self):
        return f"The digit is {self.digit}."


class Dials(gymnasium.Env):
    """One player, whose spaces are tuples. With `seats`, each dial is a player's."""

    observation_space = action_space = spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)])

    def __init__(self, seats=False):
        self.seats = seats

    def reset(self, *, seed=None, options=None):
        return (0, 0), {}

    def step(self, action):
        assert isinstance(action, tuple)
        return action, list(action) if self.seats else sum(action), True, False, {}


class Shop(gymnasium.Env):
    """One choice among goods, each with a reward in two objectives."""

    GOODS = np.array([[1, 0], [0, 1], [0.4, 0.4], [0.3, 0.1]])
    metadata = {"render_modes": [], "arena": {"objectives": ["taste", "health"]}}  # noqa: RUF012
    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.GOODS[action], True, False, {}


gymnasium.register("Safe-v2", Safe)
gymnasium.register("Dials", Dials)
gymnasium.register("Shop-v0", Shop)
