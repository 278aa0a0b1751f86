"""mpe2's `simple_tag`, with its parameters, actions, observations and rewards."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from pydantic import Field

from arena.games.arrays import Floats, Ints, Keys
from arena.games.contract import Kind
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.particles.house import Surroundings, nearest, steering
from arena.games.particles.world import (
    DAMPING,
    PHYSICS,
    TIME_STEP,
    Body,
    ParticleBatch,
    ParticleGame,
    WorldParameters,
)

PREDATOR, PREY = "predator", "prey"
PREDATOR_BODY = Body("Predator", PREDATOR, radius=0.075, acceleration=3, top_speed=1)
PREY_BODY = Body("Prey", PREY, radius=0.05, acceleration=4, top_speed=1.3)
OBSTACLE_BODY = Body("Obstacle", "obstacle", radius=0.2, scatter=0.9)
TAG = 10.0
FREE_RANGE = 0.9
PREDATOR_AGENTS, PREY_AGENTS = ("random", "chase", "intercept"), ("random", "flee", "evade")
HEADINGS = np.array([[x, y] for x in (-1.0, 0.0, 1.0) for y in (-1.0, 0.0, 1.0) if not x * y])
FORESEEN_STEPS, PUSHED_STEPS = 6, 4


class TagParameters(WorldParameters):
    num_adversaries: int = Field(3, ge=1, le=8, description="How many predators.")
    num_good: int = Field(1, ge=1, le=4, description="How many prey.")
    num_obstacles: int = Field(2, ge=0, le=8, description="How many round obstacles.")


class SimpleTag(ParticleGame):
    id = "simple_tag"
    version = 1
    title = "Simple tag"
    kind = Kind.COMPETITIVE
    move_notation = 'A move is "wait", "left", "right", "down" or "up".'
    Parameters = TagParameters
    variants = ({"num_adversaries": 1, "num_good": 2, "max_cycles": 5, "continuous_actions": True},)

    def __init__(self, parameters: TagParameters) -> None:
        self.hunters, hunted = parameters.num_adversaries, parameters.num_good
        rocks = parameters.num_obstacles
        bodies = [
            *(replace(PREDATOR_BODY, name=f"Predator {n + 1}") for n in range(self.hunters)),
            *(replace(PREY_BODY, name=f"Prey {n + 1}") for n in range(hunted)),
            *(replace(OBSTACLE_BODY, name=f"Obstacle {n + 1}") for n in range(rocks)),
        ]
        super().__init__(parameters, bodies)
        layout = (
            "Its velocity and position; the offsets of the obstacles, then of the other players; "
            "and the velocities of the prey among those."
        )
        size = 2 + 2 * len(bodies) + 2 * hunted
        predator, prey = self.role(PREDATOR, size, layout), self.role(PREY, size - 2, layout)
        self.roles = (predator,) * self.hunters + (prey,) * hunted
        self.teams = (0,) * self.hunters + (1,) * hunted
        self.min_return, self.max_return = -TAG * self.steps, TAG * self.steps
        self.rules = (
            f"Predators ({self.hunters}) chase prey ({hunted}) for {self.steps} steps, among "
            f"obstacles ({rocks}) of radius 0.2. After each step, for each predator within 0.125 "
            "of a prey, every predator gains 10 and that prey loses 10. Prey also lose up to 10 "
            f"a step for each coordinate beyond ±{FREE_RANGE}, more the further out they are. "
            f"Bodies bounce off each other. {PHYSICS} A predator's push is worth 0.3 and its top "
            "speed is 1; for prey they are 0.4 and 1.3."
        )

    @property
    def head_to_head(self) -> bool:
        """Even one predator and one prey cannot swap seats."""
        return False

    def outcomes(self, returns: Floats) -> Floats:
        """The predators win with any touch, and the prey with none.

        A seat at `min_return` or below, where a fault is ranked, loses in any case.
        """
        caught = (returns[:, : self.hunters] > 0).any(axis=1, keepdims=True)
        won = caught == (np.arange(self.seats) < self.hunters)
        return np.where(won & (returns > self.min_return), 1.0, -1.0)

    def start(self, deals: Keys) -> "TagBatch":
        return TagBatch(self, self.scatter(deals))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "chase": steering("Runs at where the nearest prey is.", _chase, (PREDATOR,)),
            "intercept": steering("Runs at where the prey will be.", _intercept, (PREDATOR,)),
            "flee": steering("Runs from the nearest predator, within the field.", _flee, (PREY,)),
            "evade": steering("Looks ahead for the way that keeps most room.", _evade, (PREY,)),
        }

    def scenarios(self) -> list[Scenario]:
        hunters, hunted = self.hunters, self.seats - self.hunters
        return [
            *(Scenario(f"hunting {n}", (None,) * hunters + (n,) * hunted) for n in PREY_AGENTS),
            *(
                Scenario(f"hunted by {n}", (n,) * hunters + (None,) * hunted)
                for n in PREDATOR_AGENTS
            ),
        ]


class TagBatch(ParticleBatch):
    game: SimpleTag

    def score(self, episodes: Ints) -> tuple[Floats, Floats]:
        hunters, seats, radii = self.game.hunters, self.game.seats, self.game.radii
        distances = self.gaps(episodes)[1][:, :hunters, hunters:seats]
        tags = (distances < radii[0] + radii[hunters]).sum(axis=1)
        fines = _straying(self.positions[episodes, hunters:seats])
        gains = np.repeat(TAG * tags.sum(axis=1, keepdims=True), hunters, axis=1)
        return np.hstack([gains, -TAG * tags - fines]), tags.sum(axis=1)

    def tail(self, episodes: Ints, others: Ints) -> Floats:
        prey = others[others >= self.game.hunters].reshape(len(episodes), -1)
        return self.velocities[episodes[:, None], prey]

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        tags = self.contacts[episodes]
        return {"tags": tags, "prey_escaped": (tags == 0).astype(np.float64)}


def _straying(positions: Floats) -> Floats:
    """What a prey is fined for being here."""
    out = np.abs(positions)
    far = np.minimum(np.exp(2 * np.minimum(out, 3) - 2), TAG)
    return np.asarray(np.where(out < 1, 10 * np.maximum(out - FREE_RANGE, 0), far).sum(axis=-1))


def _full_push(way: Floats) -> Floats:
    return np.asarray(way / np.maximum(np.abs(way).max(axis=1, keepdims=True), 1e-9))


def _chase(game: SimpleTag, around: Surroundings) -> Floats:
    return _full_push(nearest(around.others[:, game.hunters - 1 :]))


def _intercept(game: SimpleTag, around: Surroundings) -> Floats:
    prey = around.others[:, game.hunters - 1 :]
    lead = np.clip(np.linalg.norm(prey, axis=2, keepdims=True), 0.25, 0.6)
    return _full_push(nearest(prey + lead * around.tail) - 0.3 * around.velocity)


def _flee(game: SimpleTag, around: Surroundings) -> Floats:
    away = _full_push(-nearest(around.others[:, : game.hunters]))
    ahead = around.position + 0.3 * around.velocity
    return _full_push(np.where(np.abs(ahead) > FREE_RANGE, -2 * np.sign(ahead), away))


def _evade(game: SimpleTag, around: Surroundings) -> Floats:
    """Tries each push held for some steps, against predators who close in steadily.

    The other figures only tune how much room it keeps from them, the obstacles and the edge.
    """
    shift, velocity = np.zeros((1, 1, 2)), around.velocity[:, None]
    danger = np.zeros((len(velocity), len(HEADINGS)))
    for step in range(1, FORESEEN_STEPS + 1):
        shift = shift + TIME_STEP * velocity
        push = PREY_BODY.acceleration * TIME_STEP * HEADINGS * (step <= PUSHED_STEPS)
        velocity = (1 - DAMPING) * velocity + push
        speed = np.linalg.norm(velocity, axis=2, keepdims=True)
        velocity = velocity / np.maximum(speed / PREY_BODY.top_speed, 1)
        hunters = np.linalg.norm(around.others[:, None, : game.hunters] - shift[:, :, None], axis=3)
        rocks = np.linalg.norm(around.landmarks[:, None] - shift[:, :, None], axis=3)
        danger += TAG * np.exp(-(hunters - 0.04 * step) / 0.15).sum(axis=2)
        danger += (rocks < 0.25).sum(axis=2) + _straying(1.1 * (around.position[:, None] + shift))
    return np.asarray(HEADINGS[danger.argmin(axis=1)])


GAME = SimpleTag
