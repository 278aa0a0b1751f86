"""What a seat sees and what it can do."""

from collections.abc import Mapping
from dataclasses import dataclass

TEXT_VIEW = "text"
INFORMATION_STATE_VIEW = "information_state"
VECTOR_VIEW = "vector"
OPENSPIEL_VIEW = "openspiel"
PETTINGZOO_VIEW = "pettingzoo"
GYMNASIUM_VIEW = "gymnasium"
LONGEST_MOVE = 10_000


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
    parts: tuple[tuple[str, int], ...] = ()
    """For a flattened Dict: each key with its number of values, in order."""
    planes: tuple[str, ...] = ()
    """For a board of two players' stones: what each channel holds, as `planes=` names it."""
    top_first: bool = True
    """Whether such a board's first row is its top one."""


@dataclass(frozen=True)
class Discrete:
    count: int
    choices: tuple[int, ...] = ()
    """For a MultiDiscrete action: the size of each choice. In an id the last varies fastest."""
    other_orders: tuple[tuple[int, ...], ...] = ()
    """How other implementations of the game number its actions, as `action_order=` lists them."""


@dataclass(frozen=True)
class FreeText(Discrete):
    """A move is a line of text, and nothing lists the legal ones.

    To the engine it is the one action 0, with the text travelling beside it as speech does.
    """

    count: int = 1
    max_length: int = 2000
    """In characters, up to `LONGEST_MOVE`."""


@dataclass(frozen=True)
class Continuous:
    low: tuple[float, ...]
    high: tuple[float, ...]
    other_orders: tuple[tuple[int, ...], ...] = ()
    """As for discrete actions, of the numbers that make up one."""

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
