"""How much one member may ask of the arena. Administrators have no quotas."""

from datetime import timedelta

from sqlalchemy import func, select, update

from arena.errors import BadInput, TooMany
from arena.reports.numbers import duration
from arena.services.access import Viewer
from arena.services.site import Site
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.shares import Priority, metered_seconds, start_of_day
from arena.store.statuses import OPEN
from arena.store.tables import Agent, Entry, Job, Match, Report, User

DAY = timedelta(days=1)


def require_upload_allowance(db: Transaction, site: Site, viewer: Viewer, *, size: int) -> None:
    """Rejected agents count too, since they were stored and tried."""
    if viewer.admin:
        return
    submitted = select(Agent.created_at, Agent.files).where(
        Agent.owner_id == viewer.id,
        Agent.created_at > now() - DAY,
        Agent.entries.any(Entry.on_ladder) | Agent.team_id.is_not(None),
    )
    rows = db.execute(submitted.order_by(Agent.created_at)).all()
    wait = (rows[0].created_at + DAY - now() if rows else DAY).total_seconds()
    remedy = f"Try again in {wait / 3600:.1f} hours, or ask the operator to raise it."
    most, most_bytes = site.settings.max_uploads_per_day, site.settings.max_upload_bytes_per_day
    if len(rows) >= most:
        raise TooMany(
            f"A member submits at most {most:,} agents a day (ARENA_MAX_UPLOADS_PER_DAY). {remedy}",
            wait,
        )
    if size + sum(file.size for row in rows for file in row.files) > most_bytes:
        raise TooMany(
            f"A member uploads at most {most_bytes:,} bytes a day "
            f"(ARENA_MAX_UPLOAD_BYTES_PER_DAY). {remedy}",
            wait,
        )


def require_work_allowance(
    db: Transaction, site: Site, viewer: Viewer, *, episodes: int = 1
) -> None:
    """Call it in the transaction that adds the match or the report."""
    if viewer.admin:
        return
    if episodes > site.settings.max_member_episodes:
        raise BadInput(
            f"A member's match has at most {site.settings.max_member_episodes:,} episodes "
            "(ARENA_MAX_MEMBER_EPISODES). Ask for fewer."
        )
    lock_allowance(db, viewer)
    most = site.settings.max_member_seconds_per_day
    if metered_seconds(db).get(viewer.id or "", 0.0) >= most:
        raise TooMany(
            f"{time_used_up()} A member's matches and reports get {duration(most)} of the "
            "workers' time a day, unless the operator raises it.",
            _seconds_until_renewal(),
        )
    matches = select(func.count()).where(Match.requester_id == viewer.id, Match.status.in_(OPEN))
    own_reports = select(func.count(Report.id)).join(Agent, Agent.id == Report.agent_id)
    asked = Report.id.in_(select(Job.subject).filter_by(priority=int(Priority.REPORT)))
    reports = own_reports.where(Agent.owner_id == viewer.id, Report.status.in_(OPEN), asked)
    if sum(db.scalar(query) or 0 for query in (matches, reports)) >= site.settings.max_open_work:
        raise TooMany(
            f"A member has at most {site.settings.max_open_work:,} unfinished matches and reports "
            "(ARENA_MAX_OPEN_WORK). Wait for one to end, or cancel one."
        )


def time_used_up() -> str:
    """Why a member's new work is refused, and why their queued work waits."""
    return (
        "Whoever asked for it has had today's share (ARENA_MAX_MEMBER_SECONDS_PER_DAY), and gets "
        f"more of the workers' time in about {duration(_seconds_until_renewal())}."
    )


def _seconds_until_renewal() -> float:
    return (start_of_day() + DAY - now()).total_seconds()


def review_quotas(site: Site) -> None:
    """The scheduler's duty: a member's queued work waits while today's seconds are spent."""
    most = site.settings.max_member_seconds_per_day
    with site.database.reading() as db:
        spent = [account for account, seconds in metered_seconds(db).items() if seconds >= most]
        over = User.id.in_(spent) & ~User.admin
        changed = db.scalars(select(User.id).where(User.over_quota != over)).all()
    if changed:
        with site.database.writing() as db:
            db.execute(update(User).where(User.id.in_(changed)).values(over_quota=over))


def lock_allowance(db: Transaction, viewer: Viewer) -> None:
    """Requests that arrive together are then counted one after another."""
    if not viewer.admin:
        fetch(db, User, viewer.id or "", lock=True)
