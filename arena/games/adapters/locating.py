"""Finds where in an environment's own code an error arose."""

import sys
import traceback
from pathlib import Path
from types import FrameType

PLUMBING = ("arena", "gymnasium", "supersuit", "pettingzoo.utils", "pettingzoo.env_registry")
"""These call an environment, or are called by it, and are never the place to mend it."""


def place_of(error: BaseException) -> str:
    """Words such as ` (race/env.py, line 12)`; empty if none of the environment's code ran."""
    if isinstance(error, SyntaxError) and error.filename and error.filename.endswith(".py"):
        return f" ({Path(error.filename).name}, line {error.lineno})"
    frames = [each for each in traceback.walk_tb(error.__traceback__) if not _is_plumbing(each[0])]
    if not frames:
        return ""
    # Its own code is the package that was called, and whatever is not an installed library.
    package = _module(frames[0][0]).partition(".")[0]
    frame, line = next(
        (frame, line)
        for frame, line in reversed(frames)
        if _module(frame).partition(".")[0] == package or not _is_installed(frame)
    )
    # Only the path within the package, since a server shows this to its members.
    path = Path(frame.f_code.co_filename)
    depth = _module(frame).count(".") + 1 + (path.name == "__init__.py")
    return f" ({'/'.join(path.parts[-depth:])}, line {line})"


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _is_plumbing(frame: FrameType) -> bool:
    module = _module(frame)
    return module.partition(".")[0] in sys.stdlib_module_names or any(
        f"{module}.".startswith(f"{name}.") for name in PLUMBING
    )


def _is_installed(frame: FrameType) -> bool:
    """A compiled extension's frames name its source, which need not be in site-packages."""
    file = frame.f_globals.get("__file__") or "site-packages"
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
