"""What a seat sees and what it can do."""

from collections.abc import Mapping
from dataclasses import dataclass

TEXT_VIEW = "text"
INFORMATION_STATE_VIEW = "information_state"
VECTOR_VIEW = "vector"
OPENSPIEL_VIEW = "openspiel"
PETTINGZOO_VIEW = "pettingzoo"


@dataclass(frozen=True)
class View:
    """One encoding of what a seat may see, as a tensor that networks take."""

    shape: tuple[int, ...]
    description: str
    low: float = 0.0
    high: float = 1.0
    binary: bool = True
    """Only zeros and ones, so nobody would have normalised it in training."""
    channel_axis: int | None = None
    """For boards and images: 0 where the channels come first, -1 where they come last."""
    dtype: str = "float32"


@dataclass(frozen=True)
class Discrete:
    count: int


@dataclass(frozen=True)
class Continuous:
    low: tuple[float, ...]
    high: tuple[float, ...]

    @property
    def size(self) -> int:
        return len(self.low)


@dataclass(frozen=True)
class Role:
    """Seats of one role share their spaces, so an agent that fits one fits them all."""

    name: str
    actions: Discrete | Continuous
    views: Mapping[str, View]
    """In order of preference, for a model whose input fits more than one."""
