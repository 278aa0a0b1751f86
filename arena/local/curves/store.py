"""Keeps what each checkpoint has played, under a digest of its content."""

import hashlib
import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from arena import __version__
from arena.agents.spec import AgentSpec
from arena.engine.tally import Tally
from arena.games.contract import Game
from arena.local.kept.identity import identity
from arena.matchmaking.fixtures import HOUSE_PREFIX, Fixture, Played

CURVE_FORMAT = 1
PASSING = "passing-"
"""Starts the key of an agent that may have changed unseen by the next call."""
SIDE_FILES = ("normalize", "module", "encoder")


class Facts(BaseModel):
    """What loading it showed."""

    step: int | None
    roles: list[str]
    slow: bool


class _Line(BaseModel):
    facts: Facts | None = None
    rated: dict[str, int] = {}
    """By anchor, the episodes that it was given."""
    match: tuple[int, Fixture, Tally, bool] | None = None
    """Its seed first."""


def _with_side_files(spec: AgentSpec) -> AgentSpec:
    """Found as when it is loaded: from the working directory, or else beside the model."""
    members = (replace(each, options={**spec.options, **each.options}) for each in spec.members)
    options = dict(spec.options)
    for name in options.keys() & SIDE_FILES if spec.kind == "file" else ():
        value = str(options[name])
        file = value if name == "normalize" else value.rpartition(":")[0]
        beside = Path(spec.source).parent
        if not Path(file).expanduser().is_file() and (beside / file).is_file():
            options[name] = str(beside / value)
    return replace(spec, options=options, members=tuple(map(_with_side_files, members)))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


class Store:
    """A file of JSON lines for each checkpoint. Lines are only added, and a torn one is skipped."""

    def __init__(self, game: Game, seed: int | None, folder: Path | None, *, keep: bool) -> None:
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "arena" / "curves"
        # A folder that the user chose may hold results that were paid for, so it outlasts upgrades.
        version = CURVE_FORMAT if folder else __version__
        self.folder = (folder or home) / _digest([version, game.key, seed])
        self.keep, self.trouble = keep, ""
        # An endpoint may serve other weights tomorrow, so keeping its results is the user's choice.
        self._passing = ("object",) if folder else ("object", "llm", "remote")
        self.facts: dict[str, Facts] = {}
        self.rated: dict[tuple[str, str], int] = {}
        self._matches: dict[tuple[int, Fixture], Played] = {}
        self._read: set[str] = set()

    @property
    def results(self) -> list[Played]:
        return list(self._matches.values())

    def key_of(self, spec: AgentSpec, place: int) -> str:
        """`place` tells apart passing agents of one name, in a way that a seeded call repeats."""
        if spec.kind == "house" and not spec.options:
            return HOUSE_PREFIX + spec.source
        if any(each.kind in self._passing for each in spec.members or [spec]):
            return PASSING + _digest([spec.name, place])
        return _digest(identity(_with_side_files(spec)))

    def recall(self, key: str) -> None:
        """Also those of the checkpoints that it met, which may be its only link to the anchor."""
        waiting = [key]
        while self.keep and waiting:
            if (key := waiting.pop()) in self._read:
                continue
            self._read.add(key)
            with suppress(OSError):
                for text in self._path(key).read_bytes().splitlines():
                    with suppress(ValidationError):
                        self._take(key, line := _Line.model_validate_json(text))
                        waiting += line.match[1].agents if line.match else ()

    def add_facts(self, key: str, facts: Facts) -> None:
        self._add([key], _Line(facts=facts), [key])

    def add_match(self, seed: int, played: Played, checkpoints: Collection[str]) -> None:
        keys = played.fixture.agents
        self._add([key for key in keys if key in checkpoints], _Line(match=(seed, *played)), keys)

    def mark_rated(self, key: str, anchor: str, episodes: int) -> None:
        self._add([key], _Line(rated={anchor: episodes}), [key, anchor])

    def _take(self, key: str, line: _Line) -> None:
        if line.facts:
            self.facts[key] = line.facts
        self.rated |= {(key, anchor): episodes for anchor, episodes in line.rated.items()}
        if line.match:
            seed, fixture, tally, exact = line.match
            self._matches[seed, fixture] = Played(fixture, tally, exact)

    def _add(self, owners: Collection[str], line: _Line, involved: Collection[str]) -> None:
        text = "\n" + line.model_dump_json(exclude_defaults=True)
        for key in owners:
            self._take(key, line)
            if self.keep and not any(each.startswith(PASSING) for each in involved):
                try:
                    self.folder.mkdir(parents=True, exist_ok=True)
                    with self._path(key).open("a", encoding="utf-8") as file:
                        file.write(text)
                except OSError as error:
                    self.trouble = f"The results are not kept in {self.folder}: {error.strerror}."

    def _path(self, key: str) -> Path:
        return self.folder / f"{_digest(key)}.jsonl"
