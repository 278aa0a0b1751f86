"""SMAX: two armies, of which the second is played by agents or by JaxMARL's script."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from arena.games.adapters.jax.batch import Snapshot
from arena.games.adapters.jaxmarl.game import JaxMarlGame
from arena.games.arrays import Bools, Floats, Json
from arena.games.contract import Kind

MOVES = ("north", "east", "south", "west", "stop")


class Smax(JaxMarlGame):
    drawing = "smax"
    has_words = bounded = True
    summary = (
        "You are one unit of an army. Your side earns up to 1 for the damage that it deals, and a "
        "bonus for destroying every unit of the other. North adds to y, and east to x."
    )

    def read_traits(self) -> None:
        env = self.env
        self.allies, self.units = int(env.num_allies), int(env.num_allies + env.num_enemies)
        self.scripted = len(self.agents) < self.units
        self.kind = Kind.COOPERATIVE if self.scripted else Kind.COMPETITIVE
        self.teams = None if self.scripted else (0,) * self.allies + (1,) * env.num_enemies
        if env.walls_cause_death:
            self.summary += " Touching the map's edge kills."
        bonus = float(env.won_battle_bonus)
        lowest = -abs(bonus) if env.use_self_play_reward else min(bonus, 0.0)
        self.known_range = (lowest, abs(bonus) + 1.0)
        self.has_words = env.observation_type == "unit_list"
        self.health, self.sight, self.reach, self.radius = (
            np.asarray(getattr(env, f"unit_type_{name}"))
            for name in ("health", "sight_ranges", "attack_ranges", "radiuses")
        )

    def _battle(self, state: Any) -> Any:
        return state.state if self.scripted else state

    def masks(self, state: Any) -> Mapping[str, Any]:
        masks: Mapping[str, Any] = self.env.get_avail_actions(state)
        return masks

    def acting(self, state: Any) -> Any:
        """The dead can only stop. They still share their side's rewards."""
        return self._battle(state).unit_alive[: self.seats]

    def _standing(self, ends: Snapshot) -> Bools:
        """Episodes by sides."""
        sides = np.split(self._battle(ends.state).unit_alive, [self.allies], axis=1)
        return np.stack([side.any(axis=1) for side in sides], axis=1)

    def timed_out(self, ends: Snapshot) -> Bools:
        return np.asarray(self._standing(ends).all(axis=1))

    def measures(self, ends: Snapshot) -> dict[str, Floats]:
        standing = self._standing(ends)
        won = (standing & ~standing[:, ::-1]).astype(np.float64)
        return {"won": won[:, list(self.teams)] if self.teams else won[:, 0]}

    def _unit_name(self, unit: int) -> str:
        return f"ally {unit}" if unit < self.allies else f"enemy {unit - self.allies}"

    def _target(self, unit: int, action: int) -> int | None:
        """The second army numbers its targets backwards."""
        if (place := action - len(MOVES)) < 0:
            return None
        return self.allies + place if unit < self.allies else self.allies - 1 - place

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        target = self._target(seat, action)
        return MOVES[action] if target is None else f"attack {self._unit_name(target)}"

    def _in_sight(self, battle: Any, seats: Collection[int]) -> list[int]:
        seen = np.zeros(self.units, np.bool_)
        for seat in (seat for seat in seats if battle.unit_alive[seat]):
            distances = np.linalg.norm(battle.unit_positions - battle.unit_positions[seat], axis=1)
            # A conic observation leaves out some of those in range.
            seen |= self.has_words & (distances < self.sight[battle.unit_types[seat]])
            seen[seat] = True
        return [*(seen & battle.unit_alive).nonzero()[0].tolist()]

    def _describe(self, battle: Any, unit: int) -> str:
        sort, (x, y) = battle.unit_types[unit], battle.unit_positions[unit]
        return (
            f"{self._unit_name(unit)}: {self.env.unit_type_names[sort]} at ({x:.1f}, {y:.1f}), "
            f"health {battle.unit_health[unit]:.0f} of {self.health[sort]:.0f}"
        )

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        battle, env = self._battle(now.state), self.env
        sort = battle.unit_types[seat]
        heading = (
            f"Step {turn} of {env.max_steps + 1}. The map is {env.map_width} by {env.map_height}. "
            f"You see {self.sight[sort]:g} far and shoot {self.reach[sort]:g} far. In sight:"
        )
        units = (self._describe(battle, unit) for unit in self._in_sight(battle, [seat]))
        return "\n".join([heading, *units])

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        battle, env, whole = self._battle(now.state), self.env, self.sees_all(informed)
        shown = list(range(self.units)) if whole else self._in_sight(battle, informed)
        sides = {seat >= self.allies for seat in informed}

        def draw(unit: int) -> Json:
            sort, side = battle.unit_types[unit], unit >= self.allies
            target = self._target(unit, int(battle.prev_attack_actions[unit]))
            watched = whole or side in sides or env.see_enemy_actions
            aims = watched and battle.unit_alive[unit] and target in shown
            return {
                "unit": unit,
                "side": int(side),
                "number": unit - self.allies * side,
                "type": env.unit_type_names[sort],
                "at": battle.unit_positions[unit].astype(float).round(2).tolist(),
                "radius": round(float(self.radius[sort]), 3),
                "health": round(float(battle.unit_health[unit] / self.health[sort]), 3),
                "target": target if aims else None,
                "sight": float(self.sight[sort]) if unit in informed and not whole else None,
            }

        living = [self._describe(battle, unit) for unit in shown if battle.unit_alive[unit]]
        return {
            "text": "\n".join([f"Step {turn}.", *living]),
            "size": [env.map_width, env.map_height],
            "step": [turn, env.max_steps + 1],
            "armies": [self.allies, self.units - self.allies],
            "whole": whole,
            "units": list(map(draw, shown)),
        }
