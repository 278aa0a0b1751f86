"""Opens a user's own agent as a server would open its upload."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from arena.agents.hosting import Hosting
from arena.agents.layout import check_names
from arena.agents.loading import load_agent
from arena.agents.packages import build_packages, validate_packages
from arena.agents.sandbox.confinement import confinement
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game
from arena.local.readings import Opened, open_agent
from arena.local.uploads import upload_of


@contextmanager
def open_confined(spec: AgentSpec, game: Game, packages: Sequence[str]) -> Iterator[Opened]:
    """From a copy of just the files that `arena submit` would send."""
    if spec.kind not in ("file", "team"):
        raise BadInput(f"Only files are confined, and {spec.name} is none. Leave out --confined.")
    files, options = upload_of(spec)
    check_names(list(files))
    offered = validate_packages(packages)
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arena" / "packages"
    hosting = Hosting(
        isolated=True,
        trusted_owner=not spec.downloaded,
        packages=offered,
        packages_folder=build_packages(offered, cache.resolve()),
        admitting=True,
    )
    with tempfile.TemporaryDirectory(prefix="arena-upload-") as folder:
        for name, path in files.items():
            (copy := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            copy.chmod(0o755)
        upload = AgentSpec("file", folder, options, spec.name)
        with open_agent(upload, game, lambda each: load_agent(each, game, hosting)) as opened:
            if (found := confinement()).method is None:
                opened.agent.profile.assumptions.append(
                    f"It had a server's limits, but was not confined. {found.reason}"
                )
            yield opened
