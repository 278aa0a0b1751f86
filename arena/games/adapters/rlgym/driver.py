"""In a child: one-against-one episodes of RLGym on RocketSim. It imports nothing of Arena's."""

from __future__ import annotations

import random
from typing import Any

import numpy as np
from rlgym.api import RLGym
from rlgym.rocket_league.action_parsers import LookupTableAction, RepeatAction
from rlgym.rocket_league.common_values import TICKS_PER_SECOND
from rlgym.rocket_league.done_conditions import GoalCondition, TimeoutCondition
from rlgym.rocket_league.obs_builders import DefaultObs
from rlgym.rocket_league.reward_functions import GoalReward
from rlgym.rocket_league.sim import RocketSimEngine
from rlgym.rocket_league.state_mutators import (
    FixedTeamSizeMutator,
    KickoffMutator,
    MutatorSequence,
)

CARS = ("blue-0", "orange-0")


def controls() -> Any:
    """For each action: throttle, steer, pitch, yaw, roll, jump, boost and handbrake."""
    return LookupTableAction.make_lookup_table()


class Episode:
    def __init__(self, parameters: dict[str, Any], seed: int) -> None:
        self.engine, self.ticks = RocketSimEngine(), parameters["tick_skip"]
        self.env = RLGym(
            state_mutator=MutatorSequence(FixedTeamSizeMutator(1, 1), KickoffMutator()),
            obs_builder=DefaultObs(zero_padding=None),
            action_parser=RepeatAction(LookupTableAction(), repeats=self.ticks),
            reward_fn=GoalReward(),
            transition_engine=self.engine,
            termination_cond=GoalCondition(),
            truncation_cond=TimeoutCondition(parameters["seconds"]),
        )
        # The kickoff is drawn from the global generator, and nothing later is.
        random.seed(seed)
        self.observations = self.env.reset()
        self.respawns = random.Random(seed)
        self.returns, self.touches = [0.0, 0.0], [0, 0]
        self.terminated = self.truncated = False

    def status(self) -> dict[str, Any]:
        if not (self.terminated or self.truncated):
            return {"movers": [0, 1], "returns": self.returns}
        return {
            "movers": [],
            "returns": self.returns,
            "truncated": not self.terminated,
            "metrics": {"touches": self.touches, "seconds": self._seconds},
        }

    def step(self, moves: list[int]) -> None:
        self._respawn()
        actions = {car: np.array([moves[seat]]) for seat, car in enumerate(CARS)}
        self.observations, rewards, terminated, truncated = self.env.step(actions)
        self.terminated, self.truncated = any(terminated.values()), any(truncated.values())
        for seat, car in enumerate(CARS):
            self.returns[seat] += rewards[car]
            self.touches[seat] += self.env.state.cars[car].ball_touches > 0

    def observe(self, view: str, seat: int) -> Any:
        return self.observations[CARS[seat]]

    def frame(self, informed: list[int]) -> dict[str, Any]:
        state = self.env.state
        cars = [state.cars[car] for car in CARS]
        return {
            "seconds": round(self._seconds, 2),
            "ball": state.ball.position.round().astype(int),
            "cars": [
                {
                    "position": car.physics.position.round().astype(int),
                    "heading": round(float(np.degrees(car.physics.yaw))),
                    "boost": round(car.boost_amount),
                    "boosting": bool(car.is_boosting),
                    "demolished": bool(car.is_demoed),
                }
                for car in cars
            ],
            "scorer": self.returns.index(1) if self.terminated else None,
        }

    @property
    def _seconds(self) -> float:
        return float(self.env.state.tick_count / TICKS_PER_SECOND)

    def _respawn(self) -> None:
        """RocketSim would choose the place with an unseeded generator, within the coming step."""
        for car in CARS:
            left = self.env.state.cars[car].demo_respawn_timer
            if 0 < left <= (self.ticks + 1) / TICKS_PER_SECOND:
                self.engine._cars[car].respawn(self.respawns.randrange(2**31))
