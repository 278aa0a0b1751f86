"""The `native` view: an environment's own observations and actions, for Python agents."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, runtime_checkable

NATIVE_VIEW = "native"

NativeAction = int | tuple[int, ...]


@dataclass(frozen=True)
class Numbering:
    """How an environment writes the discrete actions that Arena numbers from 0."""

    sizes: Sequence[int]
    starts: Sequence[int]
    compound: bool
    """Whether an action is an array of choices. In an id the last varies fastest."""

    @cached_property
    def actions(self) -> list[NativeAction]:
        """By id."""
        ranges = [range(a, a + n) for a, n in zip(self.starts, self.sizes, strict=True)]
        return [*itertools.product(*ranges)] if self.compound else [*ranges[0]]

    @cached_property
    def ids(self) -> dict[NativeAction, int]:
        return {action: number for number, action in enumerate(self.actions)}


@runtime_checkable
class NativeGame(Protocol):
    """Its batches' `observe` takes NATIVE_VIEW, and gives an object for each row."""

    def numbering(self, seat: int) -> Numbering | None:
        """None where actions are continuous."""
