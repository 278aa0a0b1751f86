"""What the reader needs of a model, whatever runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from arena.games.arrays import Array

Call = Callable[[Sequence[Array]], list[Array]]
"""From every input, in the model's order, to outputs."""


@dataclass(frozen=True)
class Port:
    name: str
    shape: tuple[int | None, ...]
    """None for an axis of any length."""
    dtype: np.dtype


@dataclass(frozen=True)
class Wire:
    """What one input is given."""

    port: Port
    source: Literal["observation", "legal", "illegal", "state", "zeros", "ones"]
    shape: tuple[int, ...]
    """Of one row, without the batch axis."""
    axis: int | None
    """The batch axis, if it has one."""


class Graph(ABC):
    format: str
    inputs: list[Port]
    output_names: list[str]
    """Known once it has been called."""
    head_size: int | None = None
    """Of its widest output, if the file declares that."""
    parameters: int
    repeatable: bool = False
    device: str

    @abstractmethod
    def call(self, inputs: Sequence[Array]) -> list[Array]:
        """As it was saved."""

    @abstractmethod
    def batched(self, wires: Sequence[Wire], outputs: Sequence[int]) -> Iterator[Call]:
        """Guesses at a form that takes any number of rows and gives only these outputs.

        An input without a batch axis gets one in front. The caller checks each guess.
        """
