"""How a match ends: played, as a walkover, by Arena's failure or cancelled. It keeps its score."""

from collections.abc import Iterator

from sqlalchemy import func, select

from arena.engine.record import Record
from arena.engine.tally import Tally, tally_record
from arena.errors import Conflict
from arena.games.arrays import Keys
from arena.games.registry import load_game
from arena.local.compare import judge
from arena.local.distinct import count_distinct
from arena.services.access import Viewer
from arena.services.attempt import Attempt, Commit
from arena.services.entries import request_publication
from arena.services.matches.create import ladder_priority, queue_conclusion
from arena.services.matches.events import add_event
from arena.services.matches.journal import read_moves, resume
from arena.store import jobs
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shares import Priority
from arena.store.statuses import OPEN, UNDER_WAY, Origin, Outcome, Status
from arena.store.tables import Job, Match, Shard

# A publication fits every result. Waiting a few times as long as that takes lets a burst of
# matches share one, and leaves the workers most of their time to play.
PUBLICATION_SECONDS_PER_MATCH = 0.0003
LADDER_PUBLICATION_SECONDS = 2.0


def sum_up(attempt: Attempt, match: Match) -> tuple[Tally, int]:
    """What counts of a match, and how many distinct episodes that has.

    Shards are added in their own order, so that not even rounding depends on the workers, and
    only up to the first that is missing. Of that one, a slow match's journal gives the beginning.
    """
    site, plan = attempt.site, match.plan
    with site.database.reading() as db:
        rows = db.scalars(select(Shard).filter_by(match_id=match.id).order_by(Shard.number)).all()
        shards = [row for number, row in enumerate(rows) if row.number == number]
        moves = read_moves(db, match.id, len(shards))
    total = sum((shard.tally for shard in shards), Tally.empty(plan.agent_count))
    begun = [resume(game := load_game(match.game), plan, len(shards), moves)[0]] if moves else []
    total = sum((tally_record(game, record) for record in begun), total)

    def fingerprints() -> Iterator[Keys]:
        for blob in filter(None, (shard.blob for shard in shards)):
            attempt.check()
            yield Record.from_bytes(site.blobs.get(blob)).fingerprints()
        yield from (record.fingerprints() for record in begun)

    # A comparison that has its answer leaves nothing undone.
    if match.terms is None or begun:
        total.void_episodes = plan.episodes - total.episodes
    return total, count_distinct(fingerprints())


def conclude(attempt: Attempt) -> Commit:
    """Also for a match that was cancelled or has failed, whose score so far is kept."""
    with attempt.site.database.reading() as db:
        seen = fetch(db, Match, attempt.lease.subject)
    total, distinct = sum_up(attempt, seen)

    def commit(db: Transaction) -> None:
        match = fetch(db, Match, seen.id, lock=True)
        # It may have been reopened since this job was asked for.
        if (match.status, match.shards_done) != (seen.status, seen.shards_done):
            return
        if match.status in OPEN and not is_played_out(match, total):
            return
        match.tally, match.distinct_episodes = total, distinct
        if match.status in OPEN:
            end_match(db, match, Status.FINISHED, None, Outcome.PLAYED)

    return commit


def is_played_out(match: Match, total: Tally) -> bool:
    if match.shards_done == match.plan.shards:
        return True
    if match.terms is None:
        return False
    verdict = judge(load_game(match.game), ["new", "old"], total, match.terms, match.plan)
    return verdict.decision != "undecided"


def match_failed(db: Transaction, match_id: str, reason: str) -> None:
    match = fetch(db, Match, match_id, lock=True)
    if match.status in OPEN:
        end_match(db, match, Status.FAILED, f"Arena could not play it: {reason}", Outcome.ERROR)


def cancel_match(db: Transaction, match_id: str, viewer: Viewer) -> Match:
    viewer.require_member("cancel a match")
    match = fetch(db, Match, match_id, lock=True)
    viewer.require_owner(match.requester_id, "cancel a match")
    if match.status in OPEN:
        end_match(db, match, Status.CANCELLED, f"Cancelled by {viewer.name}.", Outcome.CANCELLED)
    elif match.status != Status.CANCELLED:
        raise Conflict(f"The match has already {match.status}, so there is nothing to cancel.")
    return match


def end_match(
    db: Transaction, match: Match, status: Status, reason: str | None, outcome: Outcome
) -> None:
    """The match must be locked. One that was cancelled is not rated: its score had been seen."""
    was_counted = match.rated and match.stoppage is not None
    match.status, match.reason, match.outcome, match.stoppage = status, reason, outcome, None
    add_event(db, match, "end", {"status": status, "reason": reason})
    if status != Status.FINISHED:
        jobs.withdraw(db, [JobKind.PLAY], match.id)
    if match.distinct_episodes is None and not _failed_to_conclude(db, match):
        queue_conclusion(db, match)
    if match.tournament_id:
        jobs.enqueue(db, JobKind.ADVANCE, match.tournament_id, priority=Priority.BOOKKEEPING)
    if match.origin == Origin.CURVE and outcome == Outcome.PLAYED:
        jobs.enqueue(db, JobKind.CURVE, match.id, priority=Priority.BOOKKEEPING)
    if match.origin == Origin.LADDER:
        # The last of the matches that were booked together asks for it at once.
        alike = select(Match.id).filter_by(game=match.game, account=match.account, slow=False)
        others = alike.where(Match.origin == Origin.LADDER, Match.status.in_(UNDER_WAY))
        delay = LADDER_PUBLICATION_SECONDS if db.scalar(others.limit(1)) else 0.0
        request_publication(db, match.game, ladder_priority(match), delay=delay)
    elif was_counted or (match.rated and status == Status.FINISHED):
        soon = Priority.TOURNAMENT if match.tournament_id else Priority.BOOKKEEPING
        results = select(func.count()).where(Match.game == match.game, Match.status == status)
        delay = (db.scalar(results) or 0) * PUBLICATION_SECONDS_PER_MATCH
        request_publication(db, match.game, soon, delay=delay)


def _failed_to_conclude(db: Transaction, match: Match) -> bool:
    job = select(Job.id).filter_by(kind=JobKind.CONCLUDE, subject=match.id, status=Status.FAILED)
    return db.scalar(job) is not None
