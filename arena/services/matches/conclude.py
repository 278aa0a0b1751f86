"""How a match ends: finished, failed or cancelled."""

from sqlalchemy import func, select

from arena.engine.record import Record
from arena.engine.tally import Tally
from arena.errors import Conflict
from arena.evaluation.distinct import count_distinct
from arena.games.arrays import Keys
from arena.services.access import Viewer
from arena.services.attempt import Attempt, Commit
from arena.services.ladders.opening import request_publication
from arena.services.matches.create import ladder_priority
from arena.services.matches.events import add_event
from arena.store import jobs
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind, Priority
from arena.store.tables import OPEN, Match, Origin, Shard, Status

# A publication reads every result. Waiting a few times as long as that takes lets a burst of
# matches share one, and leaves the workers most of their time to play.
PUBLICATION_SECONDS_PER_MATCH = 0.001


def conclude(attempt: Attempt) -> Commit:
    """Adds the shards up in their own order, so that not even rounding depends on the workers."""
    site, match_id = attempt.site, attempt.lease.subject
    with site.database.reading() as db:
        shards = db.scalars(select(Shard).filter_by(match_id=match_id).order_by(Shard.number)).all()
    first, *others = (Tally(**shard.tally) for shard in shards)
    total = sum(others, first)

    def fingerprints(blob: str) -> Keys:
        attempt.check()
        return Record.from_bytes(site.blobs.get(blob)).fingerprints()

    distinct = count_distinct(fingerprints(shard.blob) for shard in shards if shard.blob)

    def commit(db: Transaction) -> None:
        match = fetch(db, Match, match_id, lock=True)
        if match.status in OPEN:
            match.tally, match.distinct_episodes = total.model_dump(), distinct
            end_match(db, match, Status.FINISHED if total.episodes else Status.FAILED, match.reason)

    return commit


def match_failed(db: Transaction, match_id: str, reason: str) -> None:
    match = fetch(db, Match, match_id, lock=True)
    if match.status in OPEN:
        end_match(db, match, Status.FAILED, f"Arena could not play it: {reason}")


def cancel_match(db: Transaction, match_id: str, viewer: Viewer) -> Match:
    viewer.require_member("cancel a match")
    match = fetch(db, Match, match_id, lock=True)
    viewer.require_owner(match.requester_id, "cancel a match")
    if match.status in OPEN:
        end_match(db, match, Status.CANCELLED, f"Cancelled by {viewer.name}.")
    elif match.status != Status.CANCELLED:
        raise Conflict(f"The match has already {match.status}, so there is nothing to cancel.")
    return match


def end_match(db: Transaction, match: Match, status: Status, reason: str | None) -> None:
    """The match must be locked."""
    match.status, match.reason = status, reason
    add_event(db, match, "end", {"status": status, "reason": reason})
    if status != Status.FINISHED:
        jobs.withdraw(db, [JobKind.PLAY, JobKind.CONCLUDE], match.id)
    if match.tournament_id:
        jobs.enqueue(db, JobKind.ADVANCE, match.tournament_id, priority=Priority.BOOKKEEPING)
    # Behind the matches that were booked with it, so that one publication serves them all.
    if match.origin == Origin.LADDER:
        request_publication(db, match.game, ladder_priority(match))
    elif match.rated and status == Status.FINISHED:
        soon = Priority.TOURNAMENT if match.tournament_id else Priority.BOOKKEEPING
        results = select(func.count()).where(Match.game == match.game, Match.status == status)
        delay = (db.scalar(results) or 0) * PUBLICATION_SECONDS_PER_MATCH
        request_publication(db, match.game, soon, delay=delay)
