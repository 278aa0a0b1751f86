"""Which program serves a game. Only the machine's settings decide, never a game's name."""

import os
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

from arena.errors import MissingExtra
from arena.extras import how_to_install
from arena.games.optional import Missing
from arena.settings import Settings

SERVE = Path(__file__).with_name("serve.py")
INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "LD_LIBRARY_PATH", "SYSTEMROOT", "NLTK_DATA")
"""A library has no use for the rest, which may hold keys."""
FIXED = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "OMP_NUM_THREADS": "1"}
"""Without a fixed hash seed, a set's order would differ between a match and its replay."""


def _variables() -> tuple[tuple[str, str], ...]:
    return (*((name, os.environ[name]) for name in INHERITED if name in os.environ), *FIXED.items())


@dataclass(frozen=True)
class Program:
    title: str
    command: tuple[str, ...]
    remedy: str
    """A sentence that says how to install what it needs."""
    variables: tuple[tuple[str, str], ...] = field(default_factory=_variables)
    """All of its environment."""


def environment_folder(name: str) -> Path:
    """Where the user keeps what this library needs: a virtual environment, or `node_modules`."""
    chosen = Settings.from_environment().environments_dir
    return (chosen or Path("~/.local/share/arena/environments")).expanduser().absolute() / name


def shell_path(path: Path) -> str:
    """For a command that a server's visitors may see, and so without the account's name."""
    home = Path("~").expanduser()
    if sys.platform == "win32" or not path.is_relative_to(home):
        return shlex.quote(str(path))
    return f"~/{shlex.quote(str(path.relative_to(home)))}"


def missing_environment(name: str, module: str, requirement: str) -> Missing | None:
    """For a game's `missing`: whether the environment of this name has this top-level module."""
    folder = environment_folder(name)
    python = _python_in(folder)
    places = ("lib*/*/site-packages", "Lib/site-packages")
    found = (any(folder.glob(f"{place}/{module}{end}")) for place in places for end in ("", ".py"))
    if python.exists() and any(found):
        return None
    return Missing(f"{module} in a Python environment of its own", _install(folder, requirement))


def python_program(title: str, name: str, driver: Path, requirement: str | None = None) -> Program:
    """A driver under the interpreter of the environment of this name.

    Without a `requirement` for pip, the library fits beside Arena as the extra of that name, and
    Arena's own interpreter serves unless there is such an environment.
    """
    folder = environment_folder(name)
    python = _python_in(folder)
    if requirement is None and not folder.exists():
        command = (sys.executable, str(SERVE), str(driver))
        paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        path = "PYTHONPATH", os.pathsep.join(str(Path(each).absolute()) for each in paths)
        return Program(title, command, how_to_install(name), (*_variables(), path))
    install = _install(folder, requirement or name)
    if not python.exists():
        raise MissingExtra(
            f"{title} runs in a Python environment of its own, and there is none yet. "
            f"Run: {install}"
        )
    return Program(title, (str(python), str(SERVE), str(driver)), f"Run: {install}")


def _python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def _install(folder: Path, requirement: str) -> str:
    python = _python_in(folder)
    install = f"{shell_path(python)} -m pip install {shlex.join(requirement.split())}"
    return install if python.exists() else f"python3 -m venv {shell_path(folder)} && {install}"
