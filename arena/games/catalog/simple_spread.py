"""mpe2's `simple_spread`, with its parameters, actions and observations."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from arena.games.arrays import Floats, Ints, Keys
from arena.games.contract import Kind
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.particles.house import Surroundings, nearest, steering
from arena.games.particles.world import (
    PHYSICS,
    Body,
    ParticleBatch,
    ParticleGame,
    WorldParameters,
)

RADIUS = 0.15
COVERED_WITHIN = 0.1
COASTING = 0.4
"""Without a push, a body drifts this many times its velocity."""
EAGERNESS = 5.0
PARTNERS = ("random", "nearest", "by_number", "matching")


class SpreadParameters(WorldParameters):
    N: int = Field(3, ge=2, le=6, description="How many agents, and how many landmarks.")
    local_ratio: float = Field(0.5, ge=0, le=1, description="The weight of collisions.")


class SimpleSpread(ParticleGame):
    id = "simple_spread"
    version = 1
    title = "Simple spread"
    kind = Kind.COOPERATIVE
    move_notation = 'A move is "wait", "left", "right", "down" or "up".'
    Parameters = SpreadParameters
    variants = ({"continuous_actions": True},)

    def __init__(self, parameters: SpreadParameters) -> None:
        count, self.local_ratio = parameters.N, parameters.local_ratio
        agents = [Body(f"Agent {n + 1}", "agent", RADIUS, acceleration=5.0) for n in range(count)]
        marks = [Body(f"Landmark {n + 1}", "landmark", 0.05, solid=False) for n in range(count)]
        super().__init__(parameters, agents + marks)
        layout = (
            "Its velocity and position; the offsets of the landmarks, then of the other agents; "
            "and two zeros for each of those, who are silent."
        )
        self.roles = (self.role("agent", 6 * count, layout),) * count
        self.min_return, self.max_return = -float(count * self.steps), 0.0
        self.rules = (
            f"{count} agents share one score, and have {self.steps} steps to cover {count} "
            f"landmarks. After each step the team loses {1 - self.local_ratio:g} times the sum, "
            "over the landmarks, of the distance to the nearest agent; and "
            f"{2 * self.local_ratio / count:.3g} for each pair of agents less than {2 * RADIUS} "
            f"apart, who also bounce off each other. {PHYSICS} A push is worth 0.5."
        )

    def start(self, deals: Keys) -> "SpreadBatch":
        return SpreadBatch(self, self.scatter(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "idle": steering("Never moves.", lambda game, around: 0 * around.velocity),
            "nearest": steering("Goes to its nearest landmark, whoever else does.", _nearest),
            "by_number": steering("Goes to the landmark that has its own number.", _by_number),
            "matching": steering("Leaves each landmark to whoever is nearer to it.", _matching),
        }

    def scenarios(self) -> list[Scenario]:
        alone = [Scenario.alone_among(name, self.seats) for name in PARTNERS]
        return [*alone, Scenario.self_play(self.seats)]


class SpreadBatch(ParticleBatch):
    game: SimpleSpread

    def score(self, episodes: Ints) -> tuple[Floats, Floats]:
        """Everyone gets the mean of mpe2's rewards, which charge a collision to its parties."""
        count, ratio = self.game.seats, self.game.local_ratio
        distances = self.gaps(episodes)[1]
        collisions = ((distances[:, :, :count] < 2 * RADIUS).sum(axis=(1, 2)) - count) / 2
        uncovered = distances[:, :, count:].min(axis=1).sum(axis=1)
        reward = -(1 - ratio) * uncovered - ratio * 2 * collisions / count
        return reward[:, None], collisions

    def tail(self, episodes: Ints, others: Ints) -> Floats:
        return np.zeros((*others.shape, 2))

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        distances = self.gaps(episodes)[1][:, :, self.game.seats :].min(axis=1)
        covered = (distances < COVERED_WITHIN).mean(axis=1)
        return {"landmarks_covered": covered, "collisions": self.contacts[episodes]}


def _approach(around: Surroundings, target: Floats) -> Floats:
    return EAGERNESS * (target - COASTING * around.velocity)


def _nearest(game: SimpleSpread, around: Surroundings) -> Floats:
    return _approach(around, nearest(around.landmarks))


def _by_number(game: SimpleSpread, around: Surroundings) -> Floats:
    return _approach(around, around.landmarks[np.arange(len(around.seats)), around.seats])


def _matching(game: SimpleSpread, around: Surroundings) -> Floats:
    """Pairs the closest agent and landmark, then the closest of the rest, and so on."""
    rows = np.arange(len(around.seats))
    agents = np.concatenate([0 * around.others[:, :1], around.others], axis=1)
    costs = np.linalg.norm(agents[:, :, None] - around.landmarks[:, None], axis=3)
    own = np.zeros(len(rows), dtype=np.int64)
    for _ in range(game.seats):
        agent, landmark = np.divmod(costs.reshape(len(rows), -1).argmin(axis=1), game.seats)
        own = np.where(agent == 0, landmark, own)
        costs[rows, agent], costs[rows, :, landmark] = np.inf, np.inf
    return _approach(around, around.landmarks[rows, own])


GAME = SimpleSpread
