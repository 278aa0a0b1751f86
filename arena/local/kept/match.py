"""One match's part of the folder: a record for each shard, and a journal of a slow one's moves."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
        for shard in range(self.plan.shards):
            if (record := self._stored(self.plan, shard)) is None:
                return
            yield record
            if len(record) < len(self.plan.episodes_of(shard)) or not record.complete:
                return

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
        record = self._stored(plan, shard)
        if record is not None and record.complete and len(record) == len(plan.episodes_of(shard)):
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

    def _stored(self, plan: MatchPlan, shard: int) -> Record | None:
        if not (path := self.folder / f"{shard}.npz").exists():
            return None
        record = Record.from_bytes(path.read_bytes())
        # A longer one is of a run that asked for more episodes.
        fits = len(record) <= len(plan.episodes_of(shard))
        return record if fits and record.plan.shard_blocks == plan.shard_blocks else None
