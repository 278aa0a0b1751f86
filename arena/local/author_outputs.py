"""Finds the readings under which a model gives the outputs that its author gets at a position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arena.agents.base import Agent
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.spec import AgentSpec
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Floats
from arena.games.contract import Game
from arena.games.options import parse_options
from arena.local.walk import Walk

OPTIONS = ("position", "outputs")
TOLERANCE = 1e-3
"""Beyond the rounding of the numbers as they were typed."""

Candidate = tuple[dict[str, str], Agent]


@dataclass(frozen=True)
class AuthorOutputs:
    game: Game
    positions: list[list[int]]
    outputs: Floats
    """A row for each position."""

    @classmethod
    def take_from(cls, spec: AgentSpec, game: Game) -> tuple[Self | None, AgentSpec]:
        """With the spec that is left. Only a network's author has outputs to give."""
        given = {name: spec.options[name] for name in OPTIONS if name in spec.options}
        if "outputs" not in given or spec.kind not in ("file", "object"):
            return None, spec
        parsed = parse_options(CheckpointOptions, given, subject=spec.name)
        if not (parsed.position and parsed.outputs) or len(parsed.outputs) % len(parsed.position):
            raise BadInput(
                "Give outputs= with position=, the action ids that lead to where your model gave "
                "them, as in position=3,3,4,outputs=0.1,0.7,…."
            )
        rest = {name: value for name, value in spec.options.items() if name not in OPTIONS}
        return cls(
            game, parsed.position, np.reshape(parsed.outputs, (len(parsed.position), -1))
        ), replace(spec, options=rest)

    def reproduced_by(self, candidates: Sequence[Candidate], name: str) -> list[Candidate]:
        cases = list(zip(self.positions, self.outputs, strict=True))
        errors = [max(self._error(agent, name, *case) for case in cases) for _, agent in candidates]
        rounding = next((10.0**-n for n in range(1, 6) if self._has_digits(n)), 0.0)
        # Coarse numbers let several pass, of which those that come much closer are meant.
        allowed = min(TOLERANCE + rounding, TOLERANCE + 3 * min(errors))
        if found := [
            each for each, error in zip(candidates, errors, strict=True) if error <= allowed
        ]:
            return found
        raise IncompatibleAgent(
            f"No reading of {name} gives those outputs at that position: "
            f"the nearest of {len(errors)} is off by {min(errors):.3g}. Check the position, and "
            "that your model was in eval mode. If it encodes the game another way, give the "
            "function that does so, as encoder=encode.py:encode."
        )

    def _has_digits(self, digits: int) -> bool:
        return bool(np.allclose(self.outputs, self.outputs.round(digits), rtol=0, atol=1e-12))

    def _error(self, agent: Agent, name: str, position: list[int], given: Floats) -> float:
        """The numbers may be the model's own, their softmax or its logarithm, masked or not."""
        walk = Walk(self.game, agent)
        walk.follow(position)
        decisions = walk.decisions()
        found = agent.policy_outputs(decisions)
        if found is None:
            raise BadInput(f"{name} is not one network, so outputs= does not apply. Leave it out.")
        own = found[0].astype(np.float64)
        if len(own) != len(given):
            raise BadInput(f"outputs= lists {len(given)} numbers, but {name} gives {len(own)}.")
        if (given >= 0).all() and abs(given.sum() - 1) < 0.05:
            is_distribution = (own >= 0).all() and abs(own.sum() - 1) < 0.01
            weights = own if is_distribution else np.exp(own - own.max())
            masks = [1, decisions.legal[0]] if decisions.legal.shape[1] == len(own) else [1]
            with np.errstate(invalid="ignore"):
                forms = [weights * mask / (weights * mask).sum() for mask in masks]
        else:
            forms = [own, own - np.logaddexp.reduce(own)]
        errors = [abs(form - given).max() / max(abs(given).max(), 1) for form in forms]
        return float(np.nan_to_num(errors, nan=np.inf).min())
