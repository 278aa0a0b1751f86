"""What PettingZoo does not declare: the kind of game, its sides, its returns and its secrets."""

from typing import Annotated, Any, Self

from pydantic import Field, FiniteFloat, model_validator

from arena.games.contract import Kind
from arena.games.options import Options

PREFIX = "arena_"
"""A parameter that starts with this sets a trait, and is not passed to the environment."""
Name = Annotated[str, Field(pattern=r"^\w[\w -]{0,59}$")]


class Traits(Options):
    """Set in an environment's `metadata["arena"]`, or as parameters. The rest is inferred."""

    kind: Kind | None = None
    zero_sum: bool | None = None
    min_return: float | None = None
    max_return: float | None = None
    teams: tuple[int, ...] | None = None
    roles: tuple[Name, ...] | None = None
    share_rewards: bool | None = None
    weights: tuple[FiniteFloat, ...] | None = None
    objectives: tuple[Name, ...] | None = None
    hidden_information: bool = True
    check_bounds: bool = True
    max_turns: int = Field(10_000, ge=1, le=1_000_000)
    opening_length: int = Field(0, ge=0, le=100)
    rules: str | None = Field(None, max_length=20_000)

    @model_validator(mode="after")
    def _bounds_make_a_range(self) -> Self:
        low, high = self.min_return, self.max_return
        if (low is None) != (high is None) or (
            low is not None and high is not None and low >= high
        ):
            raise ValueError("give min_return and max_return together, the first below the second")
        return self


def known_traits(env_id: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """For PettingZoo's own environments and mpe2's, from their rules."""
    board = {**_zero_sum(1), "hidden_information": False}
    rivals = arguments.get("num_players", 2) - 1 if "holdem" in env_id else 1
    cooperative = {"kind": Kind.COOPERATIVE, "hidden_information": False}
    competitive = {"kind": Kind.COMPETITIVE, "zero_sum": False, "hidden_information": False}
    secret = {"hidden_information": True}
    table: dict[str, dict[str, Any]] = {
        "classic/chess": {**board, "opening_length": 4},
        "classic/connect_four": {**board, "opening_length": 4},
        "classic/go": {**board, "opening_length": 2},
        "classic/tictactoe": board,
        "classic/rps": {
            **_zero_sum(arguments.get("max_cycles") or 15),
            "hidden_information": False,
        },
        # In big blinds: one, and then every raise of every round.
        "classic/leduc_holdem": _zero_sum(1 + 2 * 1 + 2 * 2, rivals),
        "classic/texas_holdem": _zero_sum(1 + 2 * 4 * 1 + 2 * 4 * 2, rivals),
        "classic/texas_holdem_no_limit": _zero_sum(100, rivals),
        "classic/hanabi": {
            **cooperative,
            **secret,
            "min_return": 0,
            "max_return": arguments.get("colors", 5) * arguments.get("ranks", 5),
        },
        "mpe/collect_treasure": cooperative,
        "mpe/simple_adversary": competitive | secret,
        "mpe/simple_crypto": competitive | secret | {"teams": (0, 1, 1)},
        "mpe/simple_formation": cooperative,
        "mpe/simple_line": cooperative,
        "mpe/simple_push": competitive | secret,
        "mpe/simple_reference": cooperative | secret,
        "mpe/simple_speaker_listener": cooperative | secret,
        "mpe/simple_spread": cooperative,
        "mpe/simple_tag": competitive,
        "mpe/simple_world_comm": competitive | secret,
        "butterfly/cooperative_pong": cooperative,
        "butterfly/knights_archers_zombies": cooperative,
        "butterfly/pistonball": cooperative,
        "sisl/multiwalker": cooperative,
        "sisl/pursuit": cooperative,
    }
    return table.get(env_id, {})


def _zero_sum(stake: float, rivals: int = 1) -> dict[str, Any]:
    return {"zero_sum": True, "min_return": -stake, "max_return": stake * rivals}
