"""Chooses the convention by which a file or a function is called."""

import os
import sys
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
    if not isinstance(found.bundle, Folder):
        raise UnreadableAgent(f"{found.name} is in a zip archive. Give its files as they are.")
    path, text = found.bundle.path / found.name, found.data.decode(errors="replace")
    sys.path.insert(0, str(found.bundle.path))
    if setup["isolated"]:
        os.chdir(found.bundle.path)
    offer_helpers()
    try:
        code = compile(found.data, path, "exec", dont_inherit=True)
        source = Source(path, relocated(code, path.parent))
        module = source.run()
    except (Exception, SystemExit) as error:
        raise UnreadableAgent(f"{found.name} could not be imported. {report(error)}") from None
    return open_script(found.name, vars(module), setup, source, text)


def open_script(
    name: str, names: dict[str, Any], setup: Json, source: Source | None = None, text: str = ""
) -> Script:
    """Without a source, `names` holds one function of this process."""
    convention = setup["convention"]
    if convention is None and setup["view"] is None and is_submission(name, names, text):
        convention = "kaggle"
    return (Submission if convention == "kaggle" else Script)(name, names, setup, source)
