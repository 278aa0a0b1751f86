"""Imports a library that one of Arena's extras installs."""

import importlib
from typing import Any

from arena.errors import MissingExtra


def import_extra(module: str, extra: str, subject: str) -> Any:
    """The module, or else a refusal that says how to install it. `subject` is what needs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        missing = (error.name or module).partition(".")[0]
        raise MissingExtra(
            f"{subject} needs {missing}, which is not installed. {how_to_install(extra)}"
        ) from None


def how_to_install(extra: str) -> str:
    return f"In Arena's folder, run: {install_command(extra)}"


def install_command(extra: str) -> str:
    return f"pip install -c constraints.txt '.[{extra}]'"
