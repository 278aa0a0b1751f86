"""Translates between Gymnasium's spaces and Arena's."""

import copy
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from arena.errors import UnsupportedGame
from arena.games.adapters.pettingzoo.membership import OutsideSpace, conformer
from arena.games.adapters.pettingzoo.text_actions import TextActions
from arena.games.arrays import Array, Bools
from arena.games.native import Numbering
from arena.games.spaces import Continuous, Discrete, View

MOST_ACTIONS = 2**17
MASK = "action_mask"


class Translator:
    """For one agent of an environment."""

    def __init__(self, subject: str, env: Any, agent: Any, *, check_bounds: bool) -> None:
        self._subject, self._agent = subject, agent
        self._action_space: spaces.Space[Any] = env.action_space(agent)
        observation_space: spaces.Space[Any] = env.observation_space(agent)
        self._declared = observation_space
        parts = observation_space.spaces if isinstance(observation_space, spaces.Dict) else {}
        self._nested = set(parts) - {MASK} == {"observation"}
        if self._nested:
            observation_space = parts["observation"]
        elif MASK in parts:
            observation_space = spaces.Dict(
                [(key, part) for key, part in parts.items() if key != MASK]
            )
        self._observation_space = observation_space
        self.reads_text = isinstance(observation_space, spaces.Text)
        self.view = None if self.reads_text else self._describe_observations()
        written = self._action_space
        self.writes = TextActions(written, env) if isinstance(written, spaces.Text) else None
        self.actions = self.writes.actions if self.writes else self._describe_actions()
        self.numbering = self._describe_numbering()
        self._conform = conformer(observation_space, check_bounds=check_bounds)

    def content(self, observation: Any) -> Any:
        """The observation without the wrapping that carries its mask, if it is in its space."""
        try:
            content = self._unwrapped(observation)
            # Few environments declare the characters that their text uses.
            as_it_is = self.reads_text and isinstance(content, str)
            return content if as_it_is else self._conform(content)
        except OutsideSpace as outside:
            part = f" at {outside.path}," if outside.path else ""
            raise UnsupportedGame(
                f"{self._subject} gave {self._agent} an observation outside its declared space:"
                f"{part} {outside}: {outside.reason}. Correct the observation, or "
                "`observation_space`."
            ) from None

    def native(self, observation: Any) -> Any:
        """A copy, since an environment may reuse its arrays."""
        self.content(observation)
        return copy.deepcopy(observation)

    def tensor(self, observation: Any) -> Array:
        """Other spaces than boxes are flattened as Gymnasium does it, so choices are one-hot."""
        assert self.view is not None
        content = self.content(observation)
        if not isinstance(self._observation_space, spaces.Box):
            content = spaces.flatten(self._observation_space, content)
        return np.array(content, dtype=self.view.dtype).reshape(self.view.shape)

    def mask(self, observation: Any, info: Mapping[str, Any]) -> Bools:
        assert isinstance(self.actions, Discrete)
        carried = isinstance(observation, Mapping) and MASK in observation
        given = observation[MASK] if carried else info.get(MASK)
        if given is None or self.writes:
            return np.ones(self.actions.count, dtype=np.bool_)
        if isinstance(given, tuple) and isinstance(self._action_space, spaces.MultiDiscrete):
            given = np.prod(np.meshgrid(*given, indexing="ij"), axis=0)
        mask = np.array(given, dtype=np.bool_).reshape(self.actions.count)
        if not mask.any():
            raise ValueError("an agent is to move, but its mask allows no action")
        return mask

    def action(self, chosen: Array, text: str | None = None) -> Any:
        """A compound of discrete choices has one id, in which the last choice varies fastest."""
        space = self._action_space
        if self.writes:
            return text or self.writes.default
        if isinstance(space, spaces.Box):
            return chosen[: space.low.size].astype(space.dtype).reshape(space.shape)
        if isinstance(space, spaces.Discrete):
            return int(chosen) + int(space.start)
        choices = np.array(np.unravel_index(chosen, self._choice_counts()), dtype=space.dtype)
        return choices.reshape(space.shape or ()) + getattr(space, "start", 0)

    def _unwrapped(self, observation: Any) -> Any:
        keyed = isinstance(observation, Mapping)
        if self._nested:
            if not keyed or observation.keys() - {MASK} != {"observation"}:
                reason = f"it must have the key 'observation', and no other but {MASK!r}"
                raise OutsideSpace(observation, self._declared, reason)
            return observation["observation"]
        if keyed and MASK in observation and isinstance(self._declared, spaces.Dict):
            return {key: part for key, part in observation.items() if key != MASK}
        return observation

    def _describe_numbering(self) -> Numbering | None:
        space = self._action_space
        if isinstance(space, spaces.Box | spaces.Text):
            return None
        starts = np.broadcast_to(getattr(space, "start", 0), space.shape or ()).ravel().tolist()
        return Numbering(self._choice_counts(), starts, not isinstance(space, spaces.Discrete))

    def _describe_observations(self) -> View:
        box, description = self._observation_space, "The environment's observation."
        if not isinstance(box, spaces.Box):
            if not box.is_np_flattenable:
                raise self._refusal(f"its observations, {box}, have no fixed size")
            box, description = spaces.flatten_space(box), "Its observation, flattened."
        assert isinstance(box, spaces.Box)
        keyed = self._observation_space
        parts = keyed.spaces if isinstance(keyed, spaces.Dict) else {}
        low, high = float(box.low.min()), float(box.high.max())
        return View(
            box.shape or (1,),
            description,
            low,
            high,
            binary=(low, high) == (0, 1) and box.low.dtype.kind != "f",
            channel_axis=-1 if len(box.shape) == 3 else None,
            dtype="uint8" if box.dtype == np.uint8 and high > 1 else "float32",
            parts=tuple((str(key), spaces.flatdim(part)) for key, part in parts.items()),
        )

    def _describe_actions(self) -> Discrete | Continuous:
        space = self._action_space
        if isinstance(space, spaces.Box):
            if not space.is_bounded() or space.low.dtype.kind != "f":
                raise self._refusal(f"its actions, {space}, are not real numbers within bounds")
            return Continuous(tuple(space.low.ravel().tolist()), tuple(space.high.ravel().tolist()))
        choices = self._choice_counts()
        count = math.prod(choices)
        if count > MOST_ACTIONS:
            raise self._refusal(f"it has {count:,} actions, and the most is {MOST_ACTIONS:,}")
        return Discrete(count, tuple(choices) if len(choices) > 1 else ())

    def _choice_counts(self) -> list[int]:
        space = self._action_space
        if isinstance(space, spaces.Discrete):
            return [int(space.n)]
        if isinstance(space, spaces.MultiDiscrete):
            return [int(count) for count in space.nvec.ravel()]
        if isinstance(space, spaces.MultiBinary):
            return [2] * math.prod(space.shape)
        raise self._refusal(
            f"its actions are {space}, not Discrete, MultiDiscrete, MultiBinary, Box or Text"
        )

    def _refusal(self, reason: str) -> UnsupportedGame:
        return UnsupportedGame(
            f"{self._subject} cannot be supported: {reason}. Wrap it to change that space."
        )
