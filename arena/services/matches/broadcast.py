"""Shows spectators a shard while it is being played."""

import time

from arena.engine.record import Record
from arena.engine.shard_state import ShardState
from arena.engine.tally import tally_record
from arena.games.contract import Game
from arena.services.attempt import Attempt
from arena.services.matches import events
from arena.services.matches.create import stored_total
from arena.store.database import Transaction, fetch
from arena.store.statuses import UNDER_WAY, Status
from arena.store.tables import Json, Match

LIVE_SECONDS = 0.25
# However long a replay takes to build, watching costs a tenth of the time at most.
PLAY_PER_BROADCAST = 10


class Broadcast:
    """Streams the first shard's sample episode, at most a few times a second."""

    def __init__(self, attempt: Attempt, game: Game, match: Match) -> None:
        self.attempt, self.game, self.match = attempt, game, match
        self.due = 0.0 if match.slow else time.monotonic() + LIVE_SECONDS
        self.moves_seen = -1
        self.episodes_told = 0
        self.sample_over = attempt.lease.part > 0

    def observe(self, state: ShardState) -> None:
        self.attempt.check()
        if time.monotonic() < self.due or state.moves == self.moves_seen:
            return
        started, self.moves_seen = time.monotonic(), state.moves
        if self.match.slow or not self.sample_over:
            self._publish(state.record())
        elif self.match.status == Status.QUEUED:
            self._publish(None)
        spent = time.monotonic() - started
        self.due = time.monotonic() + max(LIVE_SECONDS, PLAY_PER_BROADCAST * spent)

    def frames(self, record: Record) -> list[Json]:
        if self.sample_over:
            return []
        first, follow = self.match.shown_episode, self.match.slow
        since = self.match.shown_frames
        frames = events.sample_frames(self.game, record, first, since=since, follow=follow)
        self.sample_over = not follow and frames[-1]["over"]
        return frames

    def _publish(self, record: Record | None) -> None:
        frames = self.frames(record) if record else []
        so_far = tally_record(self.game, record) if record and self.match.slow else None

        def show(db: Transaction) -> None:
            self.match = show_frames(db, match_id=self.match.id, frames=frames)
            if so_far and so_far.episodes > self.episodes_told and self.match.status in UNDER_WAY:
                self.episodes_told, total = so_far.episodes, stored_total(db, self.match) + so_far
                # A shard that runs again comes through the episodes that it had already.
                if total.episodes > self.match.tally.episodes:
                    self.match.tally = total
                    events.add_progress(db, self.match, total)

        self.attempt.persist(show)


def show_frames(db: Transaction, *, match_id: str, frames: list[Json]) -> Match:
    match = fetch(db, Match, match_id, lock=True)
    if match.status in UNDER_WAY:
        match.status = Status.RUNNING
        events.add_frames(db, match, frames)
    return match
