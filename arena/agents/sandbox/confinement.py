"""Chooses how uploads are confined on this machine, by trying each way."""

import os
import shutil
import sys
import tempfile
import threading
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from arena.agents.limits import Limits, current_limits
from arena.agents.sandbox.child import Child
from arena.agents.sandbox.launch import Method, isolated_launch, runtime_paths
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.wire import Message
from arena.errors import ArenaError

METHODS: tuple[Method, ...] = ("bubblewrap", "landlock")
TITLES = {"bubblewrap": "bubblewrap", "landlock": "Landlock"}


@dataclass(frozen=True)
class Confinement:
    method: Method | None
    """None where children cannot be confined."""
    reason: str


_found: dict[str, Confinement] = {}
_lock = threading.Lock()


def confinement() -> Confinement:
    """The self-test runs once in a process."""
    wanted = current_limits().confinement
    with _lock:
        if wanted not in _found:
            _found[wanted] = _choose(wanted)
        return _found[wanted]


def _choose(wanted: str) -> Confinement:
    if wanted == "none":
        return Confinement(None, "ARENA_CONFINEMENT=none switches confinement off.")
    if sys.platform != "linux":
        return Confinement(None, "bubblewrap and Landlock exist only on Linux.")
    data = Path(os.environ.get("ARENA_DATA_DIR", "/")).resolve()
    for path in runtime_paths(gpu=True):
        if data.is_relative_to(Path(path).resolve()):
            return Confinement(
                None, f"ARENA_DATA_DIR is inside {path}, which agents must read. Move it elsewhere."
            )
    findings = []
    for method in METHODS:
        if wanted in ("auto", method):
            problem = _self_test(method)
            verdict = f"failed the self-test: {problem}" if problem else "passed the self-test."
            findings.append(f"{TITLES[method]} with seccomp {verdict}")
            if not problem:
                return Confinement(method, " ".join(findings))
    return Confinement(None, " ".join(findings))


def _self_test(method: Method) -> str | None:
    if method == "bubblewrap" and not shutil.which("bwrap"):
        return "bwrap is not installed."
    with tempfile.TemporaryDirectory() as folder:
        upload, canary = Path(folder, "upload", "model"), Path(folder, "canary")
        upload.parent.mkdir()
        upload.touch()
        canary.touch()
        # Default limits, so that a tight one is not mistaken for a lack of confinement.
        limits = Limits.model_construct()
        launch = isolated_launch("arena.agents.sandbox.self_test", limits, method, upload.parent)
        request = Message({"do": "try_out", "upload": str(upload), "canary": str(canary)})
        try:
            with closing(Child(launch, Log(4096))) as child:
                could = child.load(request).body["could"]
        except ArenaError as error:
            return str(error).strip().rstrip(".") + "."
    return f"a child could {', '.join(could)}." if could else None
