"""The particle world of Lowe et al. (2017), with the constants of mpe2.

mpe2 steps one world at a time, which is too slow for a ladder. These arrays follow it step for
step, and the tests hold them to it.
"""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import ArrayBatch, Game, Speech, blank_actions
from arena.games.decisions import TextTurn
from arena.games.keys import derive, uniform
from arena.games.options import Options
from arena.games.spaces import PETTINGZOO_VIEW, TEXT_VIEW, Continuous, Discrete, Role, View

TIME_STEP = 0.1
DAMPING = 0.25
CONTACT_FORCE, CONTACT_MARGIN = 100.0, 1e-3
MOVES = ("wait", "left", "right", "down", "up")
ORIGINAL_ORDER = (0, 2, 1, 4, 3)
"""OpenAI's multiagent-particle-envs numbers the moves wait, right, left, up, down."""
PUSHES = np.array([[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]], dtype=np.float64)
PHYSICS = (
    "At each step all push at the same time: left, right, down or up, or wait. A push adds to "
    "your velocity; your position then changes by a tenth of your velocity at each later step, "
    "and your velocity falls by a quarter. Positions are (x, y), with x to the right and y up."
)


class WorldParameters(Options):
    max_cycles: int = Field(25, ge=1, le=1000, description="Steps in an episode.")
    continuous_actions: bool = Field(False, description="Five pushes from 0 to 1, not a choice.")


@dataclass(frozen=True)
class Body:
    name: str
    kind: str
    radius: float
    solid: bool = True
    acceleration: float = 0.0
    top_speed: float = np.inf
    scatter: float = 1.0
    """It starts this far from the centre at most, along each axis."""


class ParticleGame(Game):
    """`bodies` lists the seats, and then what does not move."""

    simultaneous = has_chance = True
    bounded = False
    drawing = "particles"
    shard_episodes = 2048

    def __init__(self, parameters: WorldParameters, bodies: Sequence[Body]) -> None:
        super().__init__(parameters)
        self.bodies, self.steps = bodies, parameters.max_cycles
        self.radii = np.array([body.radius for body in bodies])
        self.string_views = () if parameters.continuous_actions else (TEXT_VIEW,)
        count = len(MOVES)
        self._actions = (
            Continuous((0.0,) * count, (1.0,) * count, other_orders=(ORIGINAL_ORDER,))
            if parameters.continuous_actions
            else Discrete(count, other_orders=(ORIGINAL_ORDER,))
        )

    def role(self, name: str, size: int, layout: str) -> Role:
        view = View((size,), layout, -np.inf, np.inf, binary=False)
        return Role(name, self._actions, {PETTINGZOO_VIEW: view})

    def seat_name(self, seat: int) -> str:
        return self.bodies[seat].name

    def scatter(self, deals: Keys) -> Floats:
        """Episodes by bodies by axes: where everything starts."""
        shares = uniform(derive(deals[:, None], np.arange(2 * len(self.bodies))))
        reach = np.array([[body.scatter] for body in self.bodies])
        return np.asarray((2 * shares.reshape(len(deals), -1, 2) - 1) * reach)


class ParticleBatch(ArrayBatch):
    def __init__(self, game: ParticleGame, positions: Floats) -> None:
        self.game, self.positions = game, positions
        self.velocities = np.zeros((len(positions), game.seats, 2))
        self.played = np.zeros(len(positions), dtype=np.int64)
        self.earned = np.zeros((len(positions), game.seats))
        self.contacts = np.zeros(len(positions))

    @abstractmethod
    def score(self, episodes: Ints) -> tuple[Floats, Floats]:
        """Each seat's reward for the step just played, and how many contacts counted in it."""

    @abstractmethod
    def tail(self, episodes: Ints, others: Ints) -> Floats:
        """What an observation ends with, after the velocity and the positions."""

    def movers(self, episodes: Ints) -> Bools:
        return np.repeat(self.played[episodes, None] < self.game.steps, self.game.seats, axis=1)

    def truncated(self, episodes: Ints) -> Bools:
        return np.ones((len(episodes), self.game.seats), dtype=np.bool_)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.ones((len(episodes), len(MOVES)), dtype=np.bool_)

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        return blank_actions(self.game, len(episodes))

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        game, seats = self.game, self.game.seats
        movers = game.bodies[:seats]
        pushes = actions @ PUSHES if game.continuous else PUSHES[actions]
        forces = pushes * [[body.acceleration] for body in movers]
        offsets, distances = self.gaps(episodes)
        overlaps = game.radii[:seats, None] + game.radii - distances
        depths = np.logaddexp(0, overlaps / CONTACT_MARGIN) * CONTACT_MARGIN
        depths *= [body.solid for body in game.bodies]
        # A body's offset from itself is zero, so it does not push itself.
        overlap_vectors = offsets * (depths / np.maximum(distances, 1e-12))[..., None]
        forces -= CONTACT_FORCE * overlap_vectors.sum(axis=2)

        self.positions[episodes, :seats] += self.velocities[episodes] * TIME_STEP
        velocities = self.velocities[episodes] * (1 - DAMPING) + forces * TIME_STEP
        excess = np.linalg.norm(velocities, axis=2) / [body.top_speed for body in movers]
        self.velocities[episodes] = velocities / np.maximum(excess, 1)[..., None]
        rewards, contacts = self.score(episodes)
        self.earned[episodes] += rewards
        self.contacts[episodes] += contacts
        self.played[episodes] += 1

    def gaps(self, episodes: Ints) -> tuple[Floats, Floats]:
        """Episodes by seats by bodies: the offsets from a seat to a body, and their lengths."""
        positions = self.positions[episodes]
        offsets = positions[:, None] - positions[:, : self.game.seats, None]
        return offsets, np.hypot(offsets[..., 0], offsets[..., 1])

    def returns(self, episodes: Ints) -> Floats:
        return self.earned[episodes]

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        count, rows = self.game.seats, episodes[:, None]
        others = np.arange(count - 1) + (np.arange(count - 1) >= seats[:, None])
        own = self.positions[rows, seats[:, None]]
        parts = [
            self.velocities[episodes, seats],
            own,
            self.positions[episodes, count:] - own,
            self.positions[rows, others] - own,
            self.tail(episodes, others),
        ]
        return np.hstack([part.reshape(len(episodes), -1) for part in parts], dtype=np.float32)

    def text(self, episode: int, seat: int) -> TextTurn:
        across, up = self.velocities[episode, seat].round(2) + 0.0
        situation = (
            f"You are {self.game.seat_name(seat)}, with velocity ({across:.2f}, {up:.2f}). "
            f"This is step {self.played[episode] + 1} of {self.game.steps}.\n{self._where(episode)}"
        )
        return TextTurn(situation, dict(enumerate(MOVES)))

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return MOVES[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        places = zip(self.game.bodies, self.positions[episode].round(3).tolist(), strict=True)
        return {
            "text": self._where(episode),
            "step": [int(self.played[episode]), self.game.steps],
            "bodies": [{"kind": b.kind, "radius": b.radius, "at": at} for b, at in places],
            "velocities": self.velocities[episode].round(3).tolist(),
        }

    def _where(self, episode: int) -> str:
        places = zip(self.game.bodies, self.positions[episode].round(2) + 0.0, strict=True)
        return "\n".join(f"{body.name} is at ({x:.2f}, {y:.2f})." for body, (x, y) in places)
