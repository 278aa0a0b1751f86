"""Patterns and folders, which name several files, and the names that tell those files apart."""

import glob
import logging
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from arena.agents.layout import ENTRY_POINT, KAGGLE_ENTRY, MANIFEST, entry_files
from arena.errors import BadInput

MOST_FILES = 2000
DEEPEST_FOLDER = 3
WILDCARD = re.compile(r"[*?]|\[.+\]")
WEIGHTS = (
    *(".zip", ".pt", ".pth", ".pt2", ".th", ".ckpt", ".cleanrl_model"),
    *(".onnx", ".safetensors", ".keras", ".h5"),
)
"""These always count, so that a damaged checkpoint is refused rather than passed over."""
LARGEST_SNIFFED = 2**28

logger = logging.getLogger("arena.readings")


def natural_key(text: str) -> list[str | int]:
    """Puts `step_900` before `step_1000`."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", text))]


def files_of(source: str) -> list[Path]:
    """The agents' files that a pattern matches or a folder holds, in natural order."""
    source = os.path.expanduser(source)  # noqa: PTH111
    # Unlike Path's method, this does not raise on text too long to be a path.
    if os.path.isdir(source):  # noqa: PTH112
        found = _in_folder(Path(source), DEEPEST_FOLDER)
    elif WILDCARD.search(source):
        found = _matching(source)
    else:
        return []
    _check_count(found, source)
    return sorted(set(found), key=lambda path: [natural_key(part) for part in path.parts])


def _check_count(paths: Sequence[Path], source: str) -> None:
    if len(paths) > MOST_FILES:
        raise BadInput(f"{source} names more than {MOST_FILES:,} files. Narrow the pattern.")


def _matching(pattern: str) -> list[Path]:
    matches = glob.iglob(pattern, recursive=True)  # noqa: PTH207
    paths = [Path(each) for each in islice(matches, MOST_FILES + 1)]
    _check_count(paths, pattern)
    files = [path for path in paths if path.is_file()]
    if pattern.endswith("*"):
        files = _agents_among(files)
    if files:
        return _without_companions(files)
    return [file for path in paths if path.is_dir() for file in _in_folder(path, DEEPEST_FOLDER)]


def _in_folder(folder: Path, depth: int) -> list[Path]:
    """Itself if it is one agent; or its own checkpoints; or else those of the folders in it."""
    try:
        inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    except OSError as error:
        raise BadInput(f"{folder} cannot be read: {error.strerror}.") from None
    files = [path for path in inside if path.is_file()]
    if _is_one_agent(folder, inside):
        return [folder]
    found = _without_companions(_agents_among([path for path in files if path.suffix != ".py"]))
    if depth and min(map(_doubt, found), default=1):
        deeper: list[Path] = []
        for path in filter(Path.is_dir, inside):
            deeper += _in_folder(path, depth - 1)
            _check_count(deeper, str(folder))
        least = min(map(_doubt, found + deeper), default=0)
        own, below = ([path for path in each if _doubt(path) == least] for each in (found, deeper))
        return own or below
    return found


def _is_one_agent(folder: Path, inside: Sequence[Path]) -> bool:
    """It has a manifest, or `act` in a file at its top or in a Python package there."""
    if (folder / MANIFEST).is_file():
        return True
    packages = [path for path in inside if (path / "__init__.py").is_file()]
    # Beside weights a package is the run's source, and several are several agents.
    has_weights = any(path.suffix.lower() in WEIGHTS for path in inside)
    places = [[folder], *([] if has_weights else [packages])]
    for folders in places:
        scripts = [path.as_posix() for each in folders for path in sorted(each.glob("[!.]*.py"))]
        entries = entry_files(scripts, lambda name: _content(Path(name)))
        if folders == [folder] and not entries:
            entries = [name for name in scripts if _is_script(Path(name))]
        if len({Path(name).parent for name in entries}) == 1:
            return True
    return False


def _doubt(path: Path) -> int:
    """A run's folder often has its settings as a pickle or JSON, and its weights a level down."""
    from arena.agents.checkpoints.formats import COMPANIONS

    if path.name in COMPANIONS:
        return 3
    return 0 if path.suffix.lower() in WEIGHTS or path.is_dir() else 1 + (path.suffix == ".json")


def _is_script(path: Path) -> bool:
    code = _content(path) if path.suffix == ".py" else b""
    return bool(ENTRY_POINT.search(code) or KAGGLE_ENTRY.search(code))


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.stat().st_size <= LARGEST_SNIFFED else b""
    except OSError:
        return b""


def _agents_among(files: Sequence[Path]) -> list[Path]:
    """Beside weights, JSON and pickles are taken for settings, statistics and replay buffers."""
    from arena.agents.checkpoints.formats import FORMATS, detect

    sure = [path for path in files if path.suffix.lower() in WEIGHTS or _is_script(path)]
    if sure:
        tables = [path.name for path in files if path.suffix == ".json"]
        if tables:
            logger.info(f"Not entered: {', '.join(sorted(set(tables)))}. Name a table to enter it.")
        return sure
    kinds = {path: detect(path.name, _content(path)) for path in files if path.suffix != ".py"}
    # A README that quotes an agent is none.
    models = [path for path, kind in kinds.items() if kind in FORMATS and kind != "python"]
    return [path for path in models if kinds[path] != "table"] or models


def _without_companions(files: list[Path]) -> list[Path]:
    from arena.agents.checkpoints.formats import COMPANIONS

    return [path for path in files if path.name not in COMPANIONS] or files


def telling_names(files: Sequence[str | Path], *, suffixes: bool = False) -> list[str]:
    """The parts of each path that differ among them: `seed1` for `runs/seed1/actor.pt`.

    Suffixes stay where they alone differ, or with `suffixes`, as suits folders.
    """
    paths = [Path(os.path.abspath(each)) for each in files]  # noqa: PTH100
    if len(set(paths)) < 2:
        return [path.stem for path in paths]
    if not suffixes and len({path.with_suffix("") for path in paths}) == len(set(paths)):
        paths = [path.with_suffix("") for path in paths]
    rows = [list(path.parts) for path in paths]
    for end in (0, -1):
        while all(len(row) > 1 and row[end] == rows[0][end] for row in rows):
            for row in rows:
                del row[end]
    if len(set(map(len, rows))) == 1:
        differs = [len(set(column)) > 1 for column in zip(*rows, strict=True)]
        rows = [[part for part, keep in zip(row, differs, strict=True) if keep] for row in rows]
    return ["/".join(row) for row in rows]
