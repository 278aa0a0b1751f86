"""One match's part of the folder: a record for each shard, and a journal of a slow one's moves."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, takewhile
from pathlib import Path

from arena.agents.base import Agent
from arena.engine.plan import MatchPlan
from arena.engine.record import Episode, Record
from arena.engine.shard import Observer, play_shard
from arena.games.contract import Game
from arena.local.kept.folder import FileJournal, write_whole
from arena.matchmaking.fixtures import Fixture

ABOUT = "match.json"


def match_folder(out: Path, fixture: Fixture, plan: MatchPlan) -> Path:
    """The same however long the match is. Names are text that not every file system takes."""
    facts = [plan.game, fixture.agents, plan.seed, plan.seating, plan.opening_length]
    return out / "matches" / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def records_in(folder: Path) -> Iterator[Record]:
    """Up to the first that is not whole. Any after it are of a run that was cut differently."""
    done = 0
    for shard in count():
        record = _read(folder, shard)
        if record is None or record.plan.episodes_of(shard).start != done:
            return
        yield record
        if not record.complete:
            return
        done += len(record)


def _read(folder: Path, shard: int) -> Record | None:
    path = folder / f"{shard}.npz"
    return Record.from_bytes(path.read_bytes()) if path.exists() else None


def _fits(plan: MatchPlan, record: Record) -> bool:
    """A longer one is of a run that asked for more episodes."""
    same_shards = record.plan.shard_blocks == plan.shard_blocks
    return same_shards and len(record) <= len(plan.episodes_of(record.shard))


@dataclass(eq=False)
class KeptMatch:
    game: Game
    fixture: Fixture
    names: Sequence[str]
    plan: MatchPlan
    slow: bool
    folder: Path

    def records(self) -> Iterator[Record]:
        """As far as it has been played."""
        stored = islice(records_in(self.folder), self.plan.shards)
        return takewhile(partial(_fits, self.plan), stored)

    def episodes(self) -> Iterator[tuple[int, Episode]]:
        """Those that count, with their numbers."""
        for record in self.records():
            yield from record.counted_episodes()

    def play_shard(
        self,
        game: Game,
        plan: MatchPlan,
        shard: int,
        agents: Sequence[Agent],
        *,
        observer: Observer | None = None,
        droppable: Sequence[int] = (),
    ) -> Record:
        """As the engine's, except that no move in the folder is asked of a slow agent again."""
        record = _read(self.folder, shard)
        whole = record is not None and len(record) == len(plan.episodes_of(shard))
        if record is not None and whole and record.complete and _fits(plan, record):
            return record
        self.folder.mkdir(parents=True, exist_ok=True)
        about = {"game": game.key, "names": self.names, "scenario": self.fixture.scenario}
        write_whole(self.folder / ABOUT, json.dumps(about).encode())
        journal = FileJournal(self.folder / f"{shard}.jsonl") if self.slow else None
        record = play_shard(
            game, plan, shard, agents, observer=observer, journal=journal, droppable=droppable
        )
        write_whole(self.folder / f"{shard}.npz", record.to_bytes())
        return record
