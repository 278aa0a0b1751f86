"""What a user can say about a checkpoint."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from arena.agents.checkpoints.boards import PLANES
from arena.errors import BadInput
from arena.games.options import Options

Activation = Literal[
    "relu",
    "tanh",
    "elu",
    "gelu",
    "gelu_tanh",
    "silu",
    "leaky_relu",
    "selu",
    "mish",
    "sigmoid",
    "softplus",
    "relu6",
    "hardtanh",
    "hardswish",
    "softsign",
    "none",
]
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)
USUAL_ACTIVATIONS: tuple[Activation, ...] = ("relu", "tanh", "elu", "leaky_relu", "gelu", "silu")
"""Those that a trial weighs where a library's default is ReLU."""
AgentId = Literal["one_hot", "one_hot_first", "none"]
Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["single", "half"]
Layout = Literal["channels_first", "channels_last"]
# Not imported from `base`, which would add Numba to every child's start.
Mode = Literal["sample", "greedy"]
Output = Literal["logits", "probabilities", "q_values", "action", "continuous", "gaussian"]
Ending = Literal["none", "tanh"]
"""What a head's last layer goes through."""
ENDINGS: tuple[Ending, ...] = get_args(Ending)
ValueSide = Literal["mover", "first", "opponent"]
Squash = Literal["clip", "rescale", "tanh", "sigmoid"]
StackAxis = Literal["channels", "new"]
StackPadding = Literal["zeros", "repeat"]

MOST_FRAMES = 64
MOST_OUTPUTS = 2**17
UNUSED = -1
"""In an action order, an output that stands for none of the game's actions."""
ALIASES = {"leakyrelu": "leaky_relu", "swish": "silu", "identity": "none"}


def activation_name(text: str) -> str:
    """Takes torch's class names too."""
    return ALIASES.get(text.lower(), text.lower())


def _listed(value: Any) -> Any:
    return re.split(r"\s*[,+]\s*", value.strip()) if isinstance(value, str) else value


def _activation(value: Any) -> Any:
    return activation_name(value) if isinstance(value, str) else value


def _activations(value: Any) -> Any:
    names = _listed(value)
    return [activation_name(str(name)) for name in names] if isinstance(names, list) else names


def _text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Name = Annotated[str | None, BeforeValidator(_text)]
Numbers = Annotated[list[float] | float | None, Field(union_mode="left_to_right")]


def _numbers(value: Any) -> Any:
    return _listed(value.strip("[] ")) if isinstance(value, str) else value


def _planes(names: list[str]) -> list[str]:
    if not set(names) <= PLANES.keys():
        raise ValueError(f"The planes are: {', '.join(PLANES)}")
    return names


def _each_once(actions: list[int]) -> list[int]:
    used = [action for action in actions if action != UNUSED]
    if len(set(used)) < len(used):
        raise ValueError("It lists an action twice")
    if actions and not used:
        raise ValueError("It lists no action")
    return actions


def _json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _moves(value: Any) -> Any:
    return [] if value == "" else [value] if type(value) is int else _numbers(value)


def _positions(value: Any) -> Any:
    """One, or several as `3,3,4+3,2` or a list of lists."""
    if isinstance(value, str):
        return [_moves(each.strip()) for each in value.split("+")]
    nested = isinstance(value, list) and value and isinstance(value[0], list)
    return value if nested or value is None else [_moves(value)]


def _outputs(value: Any) -> Any:
    """As Python, NumPy or torch prints them."""
    if isinstance(value, str):
        return [each for each in re.split(r"(?<!e)\+|[\s,;\[\]()]+|tensor|array", value) if each]
    nested = isinstance(value, list) and all(isinstance(row, list) for row in value)
    return [each for row in value for each in row] if nested else value


def _order(value: Any) -> Any:
    """Takes `0..8` for a run of actions, and `none` for an output that is no action."""
    if not isinstance(listed := _moves(value), list):
        return listed
    order: list[Any] = []
    for each in listed:
        run = re.fullmatch(r"(\d{1,5})\.\.(\d{1,5})", str(each))
        if run and int(run[1]) <= int(run[2]) and len(order) <= MOST_OUTPUTS:
            order += range(int(run[1]), int(run[2]) + 1)
        else:
            order.append(UNUSED if each == "none" else each)
    return order


Planes = Annotated[list[str], Field(max_length=64), AfterValidator(_planes)]
ActionIds = list[Annotated[int, Field(ge=0)]]
ActionOrder = Annotated[
    list[Annotated[int, Field(ge=UNUSED)]],
    Field(max_length=MOST_OUTPUTS),
    AfterValidator(_each_once),
]
Code = Annotated[str, Field(pattern=r"^.+\.py:[A-Za-z_][\w.]*$")]
"""A name in a Python file, as in `net.py:Net`."""


class CheckpointOptions(Options):
    model: str | None = None
    mode: Mode | None = None
    view: str | None = None
    layout: Layout | None = None
    activation: Annotated[list[Activation] | None, BeforeValidator(_activations)] = None
    head_activation: Annotated[Activation | None, BeforeValidator(_activation)] = None
    mean_activation: Ending | None = None
    layers: Annotated[
        list[Annotated[str, BeforeValidator(_text)]] | None, BeforeValidator(_listed)
    ] = None
    module: Code | None = None
    module_args: Annotated[dict[str, Any] | None, BeforeValidator(_json)] = None
    member: int | None = Field(None, ge=0)
    planes: Annotated[Planes | None, BeforeValidator(_listed)] = None
    rows: Literal["top", "bottom"] | None = None
    cells: Literal["by_row", "by_column"] | None = None
    agent_id: AgentId | None = None
    last_action: Literal["one_hot", "none"] | None = None
    encoder: Code | None = None
    output: Output | Literal["factored", "joint"] | None = None
    action_order: Annotated[ActionOrder | None, BeforeValidator(_order)] = None
    search: Literal["puct"] | None = None
    simulations: int | None = Field(None, ge=1)
    exploration: float | None = Field(None, gt=0)
    value_output: Name = None
    value_side: ValueSide | None = None
    value_activation: Ending | None = None
    position: Annotated[list[ActionIds] | None, BeforeValidator(_positions)] = None
    outputs: Annotated[list[float] | None, BeforeValidator(_outputs)] = None
    squash: Squash | None = None
    policy_output: Name = None
    observation_input: Name = None
    mask_input: Name = None
    mask_marks: Literal["legal", "illegal"] | None = None
    states: Annotated[list[str] | None, BeforeValidator(_listed)] = None
    normalize: str | None = None
    obs_mean: Annotated[Numbers, BeforeValidator(_numbers)] = None
    obs_var: Annotated[Numbers, BeforeValidator(_numbers)] = None
    obs_clip: float | None = Field(None, gt=0)
    obs_divisor: float | None = Field(None, gt=0)
    frame_stack: int = Field(1, ge=1, le=MOST_FRAMES)
    stack_axis: StackAxis | None = None
    stack_padding: StackPadding | None = None
    missing: Literal["uniform", "fault"] | None = None
    device: Device | None = None
    precision: Precision | None = None
    deadline: float | None = Field(None, gt=0)
    time_bank: float | None = None
    """The loader takes it out, since it is no part of the model."""

    @property
    def meaning(self) -> Output | None:
        """What `output` says of the numbers themselves, apart from how they are grouped."""
        return None if self.output == "factored" or self.output == "joint" else self.output

    @property
    def sets_normalisation(self) -> bool:
        """Whether the user has given statistics, or said that there are none."""
        return bool(self.normalize) or self.obs_mean is not None

    def allow_only(self, names: Sequence[str], title: str) -> None:
        """An option that would be ignored is refused: its user believes it has an effect."""
        allowed = ["model", "mode", *names]
        for name in self.model_dump(exclude_defaults=True):
            if name not in allowed:
                raise BadInput(
                    f"The option {name!r} does not apply to {title}. "
                    f"Choose from: {', '.join(allowed[1:])}."
                )


NETWORK_OPTIONS = (
    *("view", "layout", "output", "squash", "normalize", "obs_mean", "obs_var", "obs_clip"),
    *("obs_divisor", "frame_stack", "stack_axis", "stack_padding", "device", "deadline"),
    *("planes", "rows", "cells", "agent_id", "last_action", "encoder", "action_order", "member"),
    *("search", "simulations", "exploration", "value_side", "precision"),
)
