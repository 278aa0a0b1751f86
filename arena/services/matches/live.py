"""What there is to watch."""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import func, select

from arena.services.access import Viewer
from arena.services.matches.read import MatchDocument, describe_match
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.statuses import UNDER_WAY, Origin, Status
from arena.store.tables import Match

MOST_LISTED = 30
RECENT_CANDIDATES = 200
# A person who has not moved for this long has probably left.
LONGEST_THOUGHT = timedelta(minutes=5)


class LiveMatches(BaseModel):
    playing: list[MatchDocument]
    """Slow matches first, since those can be followed move by move."""
    waiting: int
    """How many matches are queued, or running beyond those listed."""
    recent: list[MatchDocument]
    """Finished lately, with as many different games as there are."""


def live_matches(db: Transaction, viewer: Viewer, *, recent: int = 6) -> LiveMatches:
    attended = (Match.origin != Origin.HUMAN) | (Match.updated_at > now() - LONGEST_THOUGHT)
    running = select(Match).filter_by(status=Status.RUNNING).where(attended).limit(MOST_LISTED)
    playing = db.scalars(running.order_by(Match.slow.desc(), Match.updated_at.desc())).all()
    unfinished = db.scalar(select(func.count()).where(Match.status.in_(UNDER_WAY), attended)) or 0
    finished = select(Match.id, Match.game).where(
        Match.status == Status.FINISHED, Match.origin != Origin.EXPLOIT
    )
    lately = finished.order_by(Match.id.desc()).limit(RECENT_CANDIDATES).subquery()
    place = func.row_number().over(partition_by=lately.c.game, order_by=lately.c.id.desc())
    varied = db.scalars(select(lately.c.id).order_by(place, lately.c.id.desc()).limit(recent)).all()
    return LiveMatches(
        playing=[describe_match(db, match, viewer) for match in playing],
        waiting=max(unfinished - len(playing), 0),
        recent=[describe_match(db, db.get_one(Match, key), viewer) for key in varied],
    )
