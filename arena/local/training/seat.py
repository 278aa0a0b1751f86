"""A learner's seat in many episodes at once: what the Gymnasium environments share."""

from typing import Any

import numpy as np
from gymnasium import spaces

from arena.engine.rollouts import LEARNER
from arena.errors import BadInput
from arena.games.arrays import Array, Bools, Floats, Ints
from arena.games.environment import action_space, observation_space, tensor_view
from arena.games.spaces import Continuous
from arena.local.training.opponents import Opponents


class LearnerSeat:
    """An episode that ends before the learner's first turn still takes a step, whose action is
    ignored. Leaving it out would bias the returns, as in poker, where the other may fold first.
    """

    def __init__(self, opponents: Opponents, view: str | None, slots: int) -> None:
        self.opponents, self.rollouts, game = opponents, opponents.rollouts, opponents.game
        role = game.roles[opponents.places[0][0]]
        self.view, self._actions = tensor_view(game, role, view), role.actions
        self.observation_space: spaces.Box = observation_space(role.views[self.view])
        self.action_space = action_space(role)
        self.slots = np.arange(slots)
        self._lineups = np.zeros((slots, game.seats), np.int64)
        self._seats, self._paid = np.zeros(slots, np.int64), np.zeros(slots)
        self._over = np.zeros(slots, np.bool_)

    def reset(self, rng: np.random.Generator, *, reseeded: bool) -> None:
        self.opponents.require_open()
        if reseeded:
            self.rollouts.redeal()
        self.restart(self.slots, rng)

    def restart(self, slots: Ints, rng: np.random.Generator) -> None:
        """Also lets the agents reply to the moves made in other slots."""
        if len(slots):
            self.rollouts.start(slots, rng)
            self._lineups[slots] = lineups = self.rollouts.lineups(slots)
            self._seats[slots], self._paid[slots] = (lineups == LEARNER).argmax(axis=1), 0.0
        self.rollouts.advance()
        self._over = self.rollouts.finished(self.slots)

    def step(
        self, actions: Any, spent: Bools, rng: np.random.Generator
    ) -> tuple[Floats, Bools, Bools]:
        """The rewards, terminations and truncations. The `spent` slots start anew instead."""
        self.opponents.require_running()
        moving = np.flatnonzero(~self._over)
        self.rollouts.submit(moving, self._seats[moving], self._checked(actions)[moving])
        self.restart(np.flatnonzero(spent), rng)
        earned = np.where(spent, 0.0, self.rollouts.returns(self.slots)[self.slots, self._seats])
        rewards, self._paid = earned - self._paid, earned
        ended, truncated = self._over & ~spent, np.zeros_like(spent)
        if len(slots := np.flatnonzero(ended)):
            by_seat = self.rollouts.truncated(slots)
            truncated[slots] = by_seat[np.arange(len(slots)), self._seats[slots]]
        return rewards, ended & ~truncated, truncated

    def observe(self) -> Array:
        seen = self.rollouts.observe(self.view, self.slots, self._seats)
        return seen.astype(self.observation_space.dtype, copy=False)

    def masks(self) -> Bools:
        """Where an episode is over, any action will do."""
        self.opponents.require_running()
        if isinstance(self._actions, Continuous):
            raise BadInput("Continuous actions have no mask. Use a learner that needs none.")
        masks = np.ones((len(self.slots), self._actions.count), np.bool_)
        if len(moving := np.flatnonzero(~self._over)):
            masks[moving] = self.rollouts.legal(moving, self._seats[moving])
        return masks

    def info(self) -> dict[str, Array]:
        others = self._lineups != LEARNER
        info = {
            "seat": self._seats.copy(),
            "opponents": self._lineups[others].reshape(len(others), others[0].sum()),
            "opponent_fault": (self.rollouts.offenders(self.slots) & others).any(axis=1),
        }
        if not isinstance(self._actions, Continuous):
            info["action_mask"] = self.masks().view(np.int8)
        return info

    def _checked(self, actions: Any) -> Array:
        return checked_actions(self.action_space, actions, len(self.slots))


def checked_actions(space: spaces.Space[Any], actions: Any, count: int) -> Array:
    """An action that is merely illegal is a fault, as in a match; one of no use is a mistake."""
    given, shape = np.asarray(actions), (count, *(space.shape or ()))
    discrete = isinstance(space, spaces.Discrete)
    fits = given.size == np.prod(shape) and (count == 1 or len(given) == count)
    if not fits or given.dtype.kind not in ("iu" if discrete else "iuf"):
        raise BadInput(
            f"Give {'an action' if count == 1 else f'{count} actions'} from {space}, not "
            f"{given.dtype} values of shape {given.shape[count == 1 :]}."
        )
    if not discrete and not np.isfinite(given).all():
        raise BadInput("An action is NaN or infinite. Check whether the learner has diverged.")
    return given.reshape(shape)
