"""The folder's files. What is paid for is written at once, so that `kill -9` loses none of it."""

import json
import platform
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from arena import __version__
from arena.engine.journal import Move
from arena.errors import BadInput, Conflict
from arena.games.arrays import Json
from arena.reports.leaderboard import name_some

STUDY_FORMAT = 1
MANIFEST, REPORT, EPISODES, LOCK = "study.json", "report.json", "episodes.jsonl", ".lock"
LIBRARIES = ("numpy", "torch", "onnxruntime", "open_spiel", "pettingzoo", "genai-prices")
OTHER_FOLDER = "or give another folder with --out"


class Log:
    """A file of JSON Lines that only grows."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock, self._whole = path, threading.Lock(), False

    def read(self) -> list[Any]:
        """A last line without its end was cut off while it was written."""
        lines = self.path.read_bytes().split(b"\n")[:-1] if self.path.exists() else []
        try:
            return [json.loads(line) for line in lines]
        except ValueError:
            raise BadInput(f"{self.path} is damaged. Restore it, {OTHER_FOLDER}.") from None

    def append(self, rows: Iterable[object]) -> None:
        text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
        with self._lock, self.path.open("a+b") as file:
            if not self._whole:
                file.seek(0)
                file.truncate(file.read().rfind(b"\n") + 1)
            self._whole = False
            file.write(text.encode())
            file.flush()
            self._whole = True


class FileJournal:
    def __init__(self, path: Path) -> None:
        self._log = Log(path)

    def recall(self) -> Iterable[Move]:
        return [Move(**row) for row in self._log.read()]

    def store(self, moves: Sequence[Move]) -> None:
        self._log.append(map(asdict, moves))


def write_whole(path: Path, content: bytes) -> None:
    (draft := path.with_name(f".{path.name}.draft")).write_bytes(content)
    draft.replace(path)


def read_manifest(out: Path, command: str) -> Json | None:
    """None if nothing has been played in the folder."""
    path = out / MANIFEST
    if not path.exists():
        if taken := [n for n in ("site", EPISODES, REPORT) if (out / n).exists()]:
            raise Conflict(
                f"{out} is not Arena's, and has a {taken[0]}. Move that, {OTHER_FOLDER}."
            )
        return None
    try:
        manifest: Json = json.loads(path.read_bytes())
        newer, owner = manifest["format"] > STUDY_FORMAT, manifest["command"]
        manifest |= {"seed": int(manifest["seed"]), "agents": dict(manifest["agents"])}
    except (ValueError, KeyError, TypeError):
        raise BadInput(f"{path} is not Arena's. Restore it, {OTHER_FOLDER}.") from None
    if newer:
        raise BadInput(f"{out} is from a newer Arena. Upgrade Arena.")
    if not any((out / "matches").glob("*/[0-9]*")):
        return None
    if owner != command:
        raise Conflict(f"{out} has the work of `arena {owner}`. Use that command, {OTHER_FOLDER}.")
    return manifest


def check_unchanged(
    out: Path, earlier: Json, seed: int, agents: Mapping[str, Json], unheard: Collection[str]
) -> None:
    """Refuses whatever would mix two kinds of result.

    `unheard` are the LLMs that have never answered, whose options may still be corrected.
    """
    if earlier["seed"] != seed:
        raise Conflict(f"{out} was played with seed = {earlier['seed']}. Use that, {OTHER_FOLDER}.")
    for name, facts in agents.items():
        before = earlier["agents"].get(name, facts)
        if name in unheard and before["source"].startswith("llm:"):
            continue
        if changed := [key for key in before | facts if before.get(key) != facts.get(key)]:
            raise Conflict(
                f"The agent {name!r} has changed since its results in {out}: {name_some(changed)}. "
                f"Change it back, enter it under a new name, {OTHER_FOLDER}."
            )


def write_manifest(out: Path, settings: Json) -> None:
    versions = {"arena": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in LIBRARIES}
    manifest = {"format": STUDY_FORMAT, **settings, "versions": versions}
    write_whole(out / MANIFEST, json.dumps(manifest, indent=2).encode())


@contextmanager
def holding(out: Path) -> Iterator[None]:
    """Two runs in one folder would pay for everything twice."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with FileLock(out / LOCK, timeout=0):
            yield
    except Timeout:
        raise Conflict(f"Another run is using {out}. Wait for it, or stop it.") from None
    except OSError as error:
        raise BadInput(
            f"{error.filename or out} cannot be written: {error.strerror}. Mend that, and run the "
            "command again."
        ) from error
