"""Reads RLGym's default observation, in which each car attacks towards positive y."""

import math
from collections.abc import Sequence

import numpy as np

from arena.games.arrays import Array

RLGYM_VIEW = "rlgym"
SIZE = 92
UNITS = 2300
"""Positions and velocities are divided by this many centimetres."""
GOAL_Y = 5120 / UNITS

BALL, BALL_VELOCITY = slice(0, 3), slice(3, 6)
OWN_CAR, OTHER_CAR = slice(52, 72), slice(72, 92)
POSITION, FORWARD, VELOCITY = slice(0, 3), slice(3, 6), slice(9, 12)
BOOST, RESPAWN_SECONDS, ON_GROUND = 15, 16, 17


def bearing(car: Array, target: Array) -> Array:
    """In radians from the car's nose, seen from above. Steering right turns to a positive one."""
    way, nose = target[..., :2] - car[..., :2], car[..., FORWARD]
    across = nose[..., 0] * way[..., 1] - nose[..., 1] * way[..., 0]
    return np.asarray(np.arctan2(across, (nose[..., :2] * way).sum(axis=-1)))


def situation(observation: Array, seconds_left: float) -> str:
    own, other = observation[OWN_CAR], observation[OTHER_CAR]

    def seen(target: Array) -> str:
        degrees = round(math.degrees(bearing(own, target)))
        side = f"{abs(degrees)}° to your {'right' if degrees > 0 else 'left'}"
        metres = np.linalg.norm(target[:2] - own[:2]) * UNITS / 100
        return f"{metres:.0f} m away, {side if degrees else 'straight ahead'}"

    ball = observation[BALL]
    return "\n".join(
        [
            f"{seconds_left:.1f} s are left.",
            f"You: {_car(own)}",
            f"Opponent: {_car(other)} It is {seen(other)}.",
            f"Ball: at {_metres(ball)}, velocity {_metres(observation[BALL_VELOCITY])}. "
            f"It is {seen(ball)}.",
            f"The goal that you attack is {seen(np.array([0, GOAL_Y]))}.",
        ]
    )


def action_name(controls: Sequence[int]) -> str:
    throttle, steer, pitch, yaw, roll, jump, boost, handbrake = controls
    if pitch or roll or jump:
        words = [
            "jump" if jump else "air",
            ("nose down", "", "nose up")[pitch + 1],
            ("yaw left", "", "yaw right")[yaw + 1],
            ("roll left", "", "roll right")[roll + 1],
            "boost" * boost,
        ]
    else:
        words = [
            "boost" if boost else ("reverse", "coast", "drive")[throttle + 1],
            ("left", "", "right")[steer + 1],
            "handbrake" * handbrake,
        ]
    return " + ".join(filter(None, words))


def _car(car: Array) -> str:
    if car[RESPAWN_SECONDS] > 0:
        return f"demolished, and back in {car[RESPAWN_SECONDS]:.1f} s."
    return (
        f"at {_metres(car[POSITION])}, velocity {_metres(car[VELOCITY])}, "
        f"{'on its wheels' if car[ON_GROUND] else 'in the air'}, with {100 * car[BOOST]:.0f} boost."
    )


def _metres(vector: Array) -> str:
    return f"({', '.join(str(round(float(each) * UNITS / 100)) for each in vector)})"
