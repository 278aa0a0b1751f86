"""Chooses the convention by which a file or a function is called."""

import os
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from arena.agents.checkpoints.bundle import Folder
from arena.agents.checkpoints.formats import Found
from arena.agents.python.kaggle.helpers import offer_helpers, relocated
from arena.agents.python.kaggle.submission import Submission, is_submission
from arena.agents.python.script import Script, Source
from arena.agents.sandbox.serving import report
from arena.errors import UnreadableAgent
from arena.games.arrays import Json


def open_file(found: Found, setup: Json) -> Script:
    """In a child. `setup` is what `script_setup` made."""
    assert isinstance(found.bundle, Folder)
    root = found.bundle.path
    path, text = root / found.name, found.data.decode(errors="replace")
    sys.path[:0] = dict.fromkeys([str(path.parent), str(root)])
    if setup["isolated"]:
        os.chdir(found.bundle.path)
    offer_helpers()
    try:
        code = compile(found.data, path, "exec", dont_inherit=True)
        package = ".".join(Path(found.name).parts[:-1])
        if not package and len(found.bundle.names) > 1:
            package = _offer_as_package(root)
        source = Source(path, relocated(code, path.parent), package)
        module = source.run()
    except (Exception, SystemExit) as error:
        problem = f"{found.name} could not be imported. {report(error)}"
        if isinstance(error, ModuleNotFoundError) and setup["isolated"]:
            problem += (
                " An upload installs nothing. If that module is yours, upload the folder that has "
                "both; if not, ask the organiser to offer its package."
            )
        raise UnreadableAgent(problem) from None
    return open_script(found.name, vars(module), setup, source, text)


def _offer_as_package(folder: Path) -> str:
    """So that `from . import search` works in `mybot/`, and `from mybot import search` too."""
    name = folder.name
    if not name.isidentifier() or name in sys.modules or find_spec(name):
        name = "arena_package"
    sys.meta_path.append(_FolderFinder(name, folder))
    return name


class _FolderFinder(MetaPathFinder):
    """The folder around it stays off the path, as a server has only the agent's own."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name, self._folder = name, folder

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name != self._name:
            return None
        start = self._folder / "__init__.py"
        spec = spec_from_file_location(name, start) if start.is_file() else None
        spec = spec or ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(self._folder)]
        return spec


def open_script(
    name: str, names: dict[str, Any], setup: Json, source: Source | None = None, text: str = ""
) -> Script:
    """Without a source, `names` holds one function of this process."""
    convention = setup["convention"]
    if convention is None and setup["view"] is None and is_submission(name, names, text):
        convention = "kaggle"
    return (Submission if convention == "kaggle" else Script)(name, names, setup, source)
