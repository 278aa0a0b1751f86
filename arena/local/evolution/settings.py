"""What an evolution can be asked for, and the defaults of each kind."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from arena.errors import BadInput
from arena.games.arrays import Floats, Ints
from arena.games.options import Options

Dynamics = Literal["cultural", "moran", "replicator"]

UNUSED: dict[Dynamics, tuple[str, ...]] = {
    "cultural": ("population", "selection"),
    "moran": (),
    "replicator": ("population", "runs"),
}
DEFAULTS: dict[Dynamics, dict[str, int]] = {
    "cultural": {"generations": 10, "episodes": 2},
    "moran": {"runs": 200},
    "replicator": {},
}


class Settings(Options):
    dynamics: Dynamics
    generations: int = Field(100, ge=1, le=10_000)
    runs: int = Field(1, ge=1, le=10_000)
    population: int = Field(50, ge=2, le=10_000)
    selection: float = Field(1, ge=0, le=100)
    mutation: float = Field(0, ge=0, le=1)
    episodes: int | None = Field(None, ge=1, le=10**7)
    shares: list[Annotated[float, Field(ge=0, le=1e9)]] | None = None

    @model_validator(mode="after")
    def _all_are_used(self) -> Self:
        for name in UNUSED[self.dynamics]:
            if name in self.model_fields_set:
                raise ValueError(
                    f"{self.dynamics} dynamics have no {name}. Leave it out, or choose moran"
                )
        return self

    def starting_shares(self, agents: int) -> Floats:
        weights = np.ones(agents) if self.shares is None else np.array(self.shares)
        if len(weights) != agents or not weights.any():
            raise BadInput(
                f"The shares must be a number for each of the {agents} agents, not all 0. "
                f"Write them as in {','.join(['9', *['1'] * (agents - 1)])}."
            )
        return np.asarray(weights / weights.sum())

    def starting_counts(self, agents: int, population: int) -> Ints:
        """The shares as whole members, by largest remainder."""
        quotas = self.starting_shares(agents) * population
        counts = np.floor(quotas).astype(np.int64)
        counts[np.argsort(counts - quotas, kind="stable")[: population - counts.sum()]] += 1
        if (counts[quotas > 0] == 0).any():
            raise BadInput(
                f"A population of {population} has no room for every agent at its share. "
                "Name fewer agents, or even out the shares."
            )
        return counts
