"""What submissions expect of Kaggle: their folder, and a little of `kaggle_environments`.

That package is not a dependency, since it brings in dozens of other games and their libraries.
"""

import random
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

PACKAGE = "kaggle_environments"
AGENT_FOLDER = "/kaggle_simulations/agent"


class Struct(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class _Fields(dict[str, Any]):
    """Kaggle's typed helpers, which spell `actTimeout` as `act_timeout`."""

    def __getattr__(self, name: str) -> Any:
        key = re.sub(r"(?<=[a-z])_([a-z])", lambda letter: letter[1].upper(), name)
        if key not in self:
            raise AttributeError(name)
        return self[key]


def structify(value: Any) -> Any:
    if isinstance(value, dict):
        return Struct({key: structify(part) for key, part in value.items()})
    return [structify(part) for part in value] if isinstance(value, list) else value


def play(board: list[int], column: int, mark: int, config: Struct) -> None:
    board[_cells(board, column, 0, config)[-1]] = mark


def is_win(
    board: list[int], column: int, mark: int, config: Struct, has_played: bool = True
) -> bool:
    """Whether the highest disc of `mark` in the column, or else its next one, makes a line."""
    cell = (
        _cells(board, column, mark, config)[0]
        if has_played
        else _cells(board, column, 0, config)[-1]
    )

    def run(down: int, right: int) -> int:
        for length in range(config.inarow):
            row, col = cell // config.columns + down * (length + 1), column + right * (length + 1)
            inside = 0 <= row < config.rows and 0 <= col < config.columns
            if not inside or board[row * config.columns + col] != mark:
                break
        return length

    lines = [run(1, 0), *(run(down, 1) + run(-down, -1) for down in (-1, 0, 1))]
    return bool(max(lines) + 1 >= config.inarow)


def random_agent(obs: Struct, config: Struct) -> int:
    return random.choice([column for column in range(config.columns) if not obs.board[column]])


def _cells(board: list[int], column: int, mark: int, config: Struct) -> list[int]:
    """Those of a column that hold this mark, from the top."""
    cells = [cell for cell in range(column, len(board), config.columns) if board[cell] == mark]
    if not cells:
        raise ValueError(f"column {column} has no cell that holds {mark}")
    return cells


def relocated(code: CodeType, folder: Path) -> CodeType:
    """With the folder in which Kaggle unpacks a submission changed to the one that it is in."""

    def move(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return relocated(constant, folder)
        if isinstance(constant, str) and constant.startswith(AGENT_FOLDER):
            return str(folder) + constant.removeprefix(AGENT_FOLDER)
        return tuple(map(move, constant)) if isinstance(constant, tuple) else constant

    return code.replace(co_consts=move(code.co_consts))


def _needs_package(*arguments: Any, **named: Any) -> NoReturn:
    raise ImportError("this call needs the package itself: pip install kaggle-environments")


def offer_helpers() -> None:
    """For a child, whose modules are the agent's alone."""
    if PACKAGE in sys.modules or find_spec(PACKAGE):
        return
    # Notebooks leave these imports behind in files that never call them.
    unused = dict.fromkeys(["make", "evaluate", "agent"], _needs_package)
    rules = {"EMPTY": 0, "play": play, "is_win": is_win, "random_agent": random_agent}
    contents: dict[str, dict[str, Any]] = {
        "": {**unused, "structify": structify},
        ".utils": {"Struct": Struct, "structify": structify},
        ".helpers": {"Observation": _Fields, "Configuration": _Fields},
        ".envs": {},
        ".envs.connectx": {},
        ".envs.connectx.connectx": {**rules, "negamax_agent": _needs_package},
    }
    for path, names in contents.items():
        module = sys.modules[PACKAGE + path] = ModuleType(PACKAGE + path)
        vars(module).update(names, __path__=[])
        parent, _, name = module.__name__.rpartition(".")
        if parent:
            setattr(sys.modules[parent], name, module)
