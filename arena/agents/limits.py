"""Limits on what is uploaded or asked for. Each is set by ARENA_ and its name in capitals."""

import json
import os
import re
from functools import lru_cache
from itertools import accumulate
from typing import Any, Literal

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from arena.errors import BadInput, UnreadableAgent
from arena.machine import memory_limit

MEGABYTE = 2**20
BANKED_MOVES = 60
JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)


class Limits(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ARENA_", frozen=True, allow_inf_nan=False)

    confinement: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    move_seconds: float = Field(10, gt=0)
    # It follows the deadline, or a bank would be a way around a short one.
    max_time_bank_seconds: float = Field(
        default_factory=lambda limits: BANKED_MOVES * limits.get("move_seconds", 0), ge=0
    )
    load_seconds: float = Field(60, gt=0)
    child_memory_mb: int = Field(4096, gt=0)
    # The other half is for Arena's own processes, and for children that grow during a move.
    children_memory_mb: int = Field(default_factory=lambda: memory_limit() // 2 // MEGABYTE, gt=0)
    child_threads: int = Field(64, gt=0)
    child_output_mb: int = Field(16, gt=0)
    child_log_kb: int = Field(64, gt=0)
    max_children: int = Field(16, gt=0)
    max_children_per_agent: int = Field(2, gt=0)
    max_unpacked_mb: int = Field(1024, gt=0)
    max_archive_members: int = Field(10_000, gt=0)
    max_json_depth: int = Field(32, gt=0)
    max_multiply_adds: int = Field(200_000_000, gt=0)
    max_simulations: int = Field(800, gt=0)
    max_game_parameter: int = Field(100_000, gt=0)
    gpu_parameters: int = Field(1_000_000, gt=0)

    def cite(self, name: str) -> str:
        """How a refusal names a limit."""
        return f"ARENA_{name.upper()}={getattr(self, name):.12g}"

    def as_environment(self) -> dict[str, str]:
        return {f"ARENA_{name.upper()}": str(value) for name, value in self}


def current_limits() -> Limits:
    ours = (name for name in os.environ if name.upper().startswith("ARENA_"))
    return _limits_under(frozenset((name, os.environ[name]) for name in ours))


@lru_cache(1)
def _limits_under(variables: frozenset[tuple[str, str]]) -> Limits:
    """Reading them takes milliseconds, and each reading of a checkpoint asks."""
    try:
        return Limits()
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"ARENA_{str(problem['loc'][0]).upper()}"
        raise BadInput(f"{name} cannot take that value. {problem['msg']}.") from None


def parse_json(data: bytes) -> Any:
    """Depth is measured first, as the parser recurses. Raises ValueError if it is not JSON."""
    text, limits = data.decode(json.detect_encoding(data)), current_limits()
    brackets = re.finditer(r"[\[\]{}]", JSON_STRING.sub("", text))
    depths = accumulate(1 if bracket[0] in "[{" else -1 for bracket in brackets)
    if any(depth > limits.max_json_depth for depth in depths):
        raise UnreadableAgent(
            f"The file's JSON is nested deeper than the limit, {limits.cite('max_json_depth')}."
        )
    return json.loads(text)
