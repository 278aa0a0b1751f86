"""How a checkpoint was read for a game, as a child sends it and a rebuilt file holds it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from arena.agents.checkpoints.options import (
    MOST_FRAMES,
    ActionOrder,
    Activation,
    Device,
    Mode,
    Output,
    Planes,
    Precision,
    Squash,
    StackAxis,
    StackPadding,
    ValueSide,
)
from arena.agents.sandbox.log import printable
from arena.games.arrays import Array

INPUT = "input"
"""What a layer calls the network's input."""
MOST_VARIANTS = 512

Operation = Literal[
    "linear",
    "scale",
    "layer_norm",
    "gru",
    "lstm",
    "identity",
    "add",
    "multiply",
    "concatenate",
    "slice",
    "flatten",
    "reshape",
    "permute",
    "pad",
    "max_pool",
    "mean_pool",
    "softmax",
]
Count = Annotated[int, Field(ge=0, le=2**24)]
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
    planes: Planes = []
    """If any, the view is a board of which these are made, with the two settings below."""
    top_first: bool = True
    by_column: bool = False
    move_channels: bool = False
    """To the other end than the one where the view has them."""
    frame_stack: int = Field(1, ge=1, le=MOST_FRAMES)
    stack_axis: StackAxis = "channels"
    stack_padding: StackPadding = "zeros"
    last_action: Count = 0
    """The width of the seat's previous action, which follows the flattened observation."""
    identities: int = Field(0, ge=0, le=1024)
    """The width of a one-hot id: of the seat among all seats, or among those of its role."""
    identity_first: bool = False
    clip: float | None = Field(None, gt=0)
    divisor: float = Field(1.0, gt=0)

    @property
    def observed_size(self) -> int:
        """How many of the inputs are the stacked observations."""
        return math.prod(self.shape) - self.last_action - self.identities


class Layer(StrictModel):
    """One step of a rebuilt network, followed by its activation."""

    name: Label
    """Its arrays are NAME.weight and NAME.bias; a recurrent one's also NAME.state.weight."""
    operation: Operation = "linear"
    """`linear` is a convolution if its weight has four axes. `concatenate` joins along the first
    axis, `softmax` works along the last, and `slice` flattens first."""
    inputs: list[Label] = Field([], max_length=64)
    """Earlier layers; none for the one before it."""
    activation: Activation = "none"
    slope: float = 0.01
    stride: int = Field(1, ge=1, le=64)
    padding: list[Annotated[int, Field(ge=0, le=64)]] = Field([], max_length=4)
    sizes: list[Count] = Field([], max_length=4)
    """The start and stop of a `slice`, the new shape, the new order of axes, a pool's window, or
    the zeros that `pad` adds to the left, right, top and bottom."""
    epsilon: float = Field(1e-5, ge=0)


class Search(StrictModel):
    simulations: int = Field(ge=1)
    exploration: float = Field(gt=0)
    value_side: ValueSide | None
    """Whose prospects the value head gives. None if that was not said: the mover's are assumed."""


class Variant(StrictModel):
    """Another way to read the same model, with the options that ask for it."""

    options: dict[Label, Sentence] = Field(max_length=20)
    feed: Feed
    factored: bool
    action_order: ActionOrder
    squash: Squash
    built_with: dict[Label, Sentence] = Field({}, max_length=20)
    activations: dict[Label, Activation] = Field({}, max_length=1024)
    """By layer, where they differ from those of the network as it was loaded."""


class ModelSpec(StrictModel):
    format: Label
    feed: Feed | None = None
    """None for a table."""
    output: Output
    actions: Size | None
    """How many it chooses among, or the size of a continuous action; unknown for an index."""
    factored: bool = False
    """It has a group of outputs for each choice of a MultiDiscrete action."""
    action_order: ActionOrder = []
    """The game's action for each output. Any other is played only when none of these is legal."""
    has_value: bool = False
    """The model's last output is the value of the position."""
    search: Search | None = None
    mode: Mode
    squash: Squash = "clip"
    mean_limit: float | None = Field(None, gt=0)
    noise_features: Count = 0
    """For state-dependent exploration: how many features follow the means. The array `noise`
    holds the deviation of each one's weight on each action."""
    noise_steps: Count = 0
    """How often those weights are drawn again; 0 for once an episode."""
    networks: list[Annotated[list[Layer], Field(min_length=1, max_length=1024)]] = Field(
        [], max_length=64
    )
    """One for all seats, or one each. Empty for a table, and for a model that stays in a child."""
    built_with: dict[Label, Sentence] = Field({}, max_length=20)
    """The options that set its activations, where the file does not record them."""
    mask_columns: MaskColumns | None = None
    """Where the legal mask joins the input of a rebuilt network."""
    state_size: int = Field(0, ge=0, le=2**14)
    parameters: int = Field(0, ge=0)
    multiply_adds: int = Field(0, ge=0)
    """For one move, roughly, of a model that stays in a child."""
    repeatable: bool = True
    """Provably gives the same outputs for the same inputs."""
    missing: Literal["uniform", "fault"] | None = None
    device: Device = "auto"
    precision: Precision = "single"
    members: int = Field(1, ge=1, le=64)
    """How many actors its file holds, of which this is one."""
    variants: list[Variant] = Field([], max_length=MOST_VARIANTS)
    """Every reading that fits, this one first; none if only this one does."""
    defaults: dict[Label, Sentence] = Field({}, max_length=20)
    """The options that it took a library's word for. Some variants have other values."""
    guessed: bool = False
    """Nothing but its place in the list speaks for this reading."""
    may_be_values: bool = False
    """Nothing in the file says that its logits are not Q-values."""
    assumptions: list[Sentence] = Field([], max_length=50)
    details: dict[Label, Sentence | int] = Field({}, max_length=50)

    @property
    def continuous(self) -> bool:
        return self.output in ("continuous", "gaussian")

    @property
    def policy_width(self) -> int:
        if self.output == "action" or self.actions is None:
            return 1
        if self.output == "gaussian":
            return self.actions + (self.noise_features or self.actions)
        return self.actions

    @property
    def output_width(self) -> int:
        return self.policy_width + self.has_value


@dataclass
class Checkpoint:
    spec: ModelSpec
    arrays: Mapping[str, Array] = field(default_factory=dict)
    run: Run | None = None
    """For a model that does not reduce to arrays."""
    run_on_gpu: Run | None = None
