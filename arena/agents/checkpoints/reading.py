"""How a checkpoint was read for a game, as a child sends it and a rebuilt file holds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from arena.agents.checkpoints.options import (
    MOST_FRAMES,
    Activation,
    Device,
    Mode,
    Output,
    Squash,
    StackAxis,
    StackPadding,
)
from arena.agents.children.log import printable
from arena.games.arrays import Array

MaskColumns = Literal["before", "after"]
Size = Annotated[int, Field(ge=1, le=2**24)]
Label = Annotated[str, Field(max_length=100), AfterValidator(printable)]
Sentence = Annotated[str, Field(max_length=2000), AfterValidator(printable)]

Run = Callable[[Array, Array, Array], tuple[Array, Array]]
"""From inputs, legal masks and recurrent states to outputs and new states, a row each."""


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Feed(StrictModel):
    """How a view becomes a model's input. The arrays `mean` and `std` normalise it, if present."""

    view: Label
    shape: list[Size] = Field(max_length=8)
    """Of one row of input."""
    move_channels: bool = False
    """To the other end than the one where the view has them."""
    frame_stack: int = Field(1, ge=1, le=MOST_FRAMES)
    stack_axis: StackAxis = "channels"
    stack_padding: StackPadding = "zeros"
    clip: float | None = Field(None, gt=0)
    divisor: float = Field(1.0, gt=0)


class Layer(StrictModel):
    """A convolution if its weight has four axes, otherwise a linear layer."""

    name: Label
    """Its arrays are NAME.weight and NAME.bias."""
    activation: Activation = "none"
    stride: int = Field(1, ge=1, le=64)


class Reading(StrictModel):
    format: Label
    feed: Feed | None = None
    """None for a table."""
    output: Output
    actions: Size | None
    """How many it chooses among, or the size of a continuous action; unknown for an index."""
    mode: Mode
    squash: Squash = "clip"
    mean_limit: float | None = Field(None, gt=0)
    networks: list[Annotated[list[Layer], Field(min_length=1, max_length=256)]] = Field(
        [], max_length=64
    )
    """One for all seats, or one each. Empty for a table, and for a model that stays in a child."""
    mask_columns: MaskColumns | None = None
    """Where the legal mask joins the input of a rebuilt network."""
    state_size: int = Field(0, ge=0, le=2**14)
    parameters: int = Field(0, ge=0)
    repeatable: bool = True
    """Provably gives the same outputs for the same inputs."""
    missing: Literal["uniform", "fault"] | None = None
    device: Device = "auto"
    assumptions: list[Sentence] = Field([], max_length=50)
    details: dict[Label, Sentence | int] = Field({}, max_length=50)

    @property
    def continuous(self) -> bool:
        return self.output in ("continuous", "gaussian")

    @property
    def output_width(self) -> int:
        if self.output == "action" or self.actions is None:
            return 1
        return 2 * self.actions if self.output == "gaussian" else self.actions


@dataclass
class Checkpoint:
    reading: Reading
    arrays: Mapping[str, Array] = field(default_factory=dict)
    run: Run | None = None
    """For a model that does not reduce to arrays."""
