"""A scripted driver for Rocket League."""

from typing import Any

import numpy as np

from arena.games.adapters.rlgym.views import (
    BALL,
    BALL_VELOCITY,
    GOAL_Y,
    ON_GROUND,
    OWN_CAR,
    RLGYM_VIEW,
    bearing,
)
from arena.games.decisions import Answers, Decisions
from arena.games.house import HouseAgent, HousePolicy

STRAIGHT, BOOSTING, SLIDING = 0.08, 0.3, 1.7
"""In radians: it steers above the first, boosts below the second and slides above the last."""
RUN_UP = 0.35
"""How far behind the ball it aims, as a share of its distance."""


def _striker(game: Any, options: Any) -> HousePolicy:
    def action(pedal: str, side: str, slide: str = "") -> int:
        return int(game.action_names.index(" + ".join(filter(None, [pedal, side, slide]))))

    sides = ("left", "", "right")
    manners = [("boost", ""), ("drive", ""), ("drive", "handbrake")]
    table = np.array([[action(pedal, side, slide) for side in sides] for pedal, slide in manners])

    def choose(decisions: Decisions) -> Answers:
        seen = decisions.observations.astype(np.float64)
        car, ball = seen[:, OWN_CAR], seen[:, BALL][:, :2]
        distance = np.linalg.norm(ball - car[:, :2], axis=1, keepdims=True)
        ball = ball + seen[:, BALL_VELOCITY][:, :2] * np.minimum(distance, 0.5)
        shot = np.array([0, GOAL_Y + 0.1]) - ball
        shot /= np.linalg.norm(shot, axis=1, keepdims=True) + 1e-9
        angle = bearing(car, ball - RUN_UP * distance * shot)
        side = 1 + np.sign(angle).astype(np.int64) * (abs(angle) > STRAIGHT)
        manner = np.where(car[:, ON_GROUND] > 0, np.digitize(abs(angle), [BOOSTING, SLIDING]), 1)
        return Answers(decisions.tickets, table[manner, side])

    return choose


STRIKER = HouseAgent(
    "Drives round behind the ball, and pushes it towards the goal. It never jumps.",
    _striker,
    view=RLGYM_VIEW,
    deterministic=True,
)
