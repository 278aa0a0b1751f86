"""Removes what would otherwise grow without bound. Results and records stay for ever."""

import tempfile
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import delete, select, text, update

from arena.errors import ArenaError
from arena.games.optional import NeedsInstalling
from arena.games.registry import is_adapted, load_game
from arena.services.agents.files import blobs_in_use, remove_unused, review_files
from arena.services.agents.running import remove_unpacked, unpacked_agents
from arena.services.entries import request_publication, turned_away
from arena.services.site import Site
from arena.store.columns import now
from arena.store.database import Transaction
from arena.store.shares import Priority
from arena.store.statuses import OPEN, AgentStatus, Status
from arena.store.tables import (
    Agent,
    Entry,
    Event,
    Job,
    KeyedRequest,
    Ladder,
    Match,
    Token,
    Usage,
)

EVERY_SECONDS = 3600.0
KEEP_KEYS = timedelta(days=1)
KEEP_USAGE = timedelta(days=2)
KEEP_EVENTS = timedelta(days=7)
KEEP_ORPHANS = timedelta(days=7)
KEEP_REJECTED = timedelta(days=14)
KEEP_FAILED_JOBS = timedelta(days=30)
MATCHES_AT_ONCE = 200


def tidy_arena(site: Site) -> None:
    with site.database.writing() as db:
        db.execute(delete(Token).where(Token.expires_at < now()))
        db.execute(delete(KeyedRequest).where(KeyedRequest.created_at < now() - KEEP_KEYS))
        db.execute(delete(Usage).where(Usage.at < now() - KEEP_USAGE))
        long_failed = (Job.status == Status.FAILED) & (Job.run_at < now() - KEEP_FAILED_JOBS)
        db.execute(delete(Job).where(long_failed))
        _clear_rejected(db)
        _republish_outdated(db)
        _wake_ladders(db)
        if site.database.is_sqlite:
            _gather_statistics(db)
        damaged = db.scalars(select(Agent.id).where(Agent.damaged)).all()
    review_files(site, damaged)
    _shorten_streams(site)
    # The blobs of refused uploads, and of attempts that lost their lease.
    cutoff = now() - KEEP_ORPHANS
    old = [digest for digest, blob in site.blobs.stored().items() if blob.written_at < cutoff]
    remove_unused(site, old, written_before=cutoff)


def tidy_machine(site: Site) -> None:
    """The caches in this machine's data directory."""
    in_play = Agent.status.not_in([AgentStatus.REJECTED, AgentStatus.RETIRED])
    unpacked = [folder.name for folder in unpacked_agents(site).glob("*")]
    with site.database.reading() as db:
        wanted, needed = set(db.scalars(select(Agent.id).where(in_play))), blobs_in_use(db)
    site.blobs.tidy(needed)
    for name in unpacked:
        if name not in wanted and not name.startswith(tempfile.gettempprefix()):
            remove_unpacked(site, name)


def _clear_rejected(db: Transaction) -> None:
    """Their blobs are then orphans."""
    unmarked = update(Agent).where(turned_away(), Agent.cleared_at.is_(None))
    db.execute(unmarked.values(cleared_at=now() + KEEP_REJECTED))
    due = select(Agent.id).where(turned_away(), Agent.cleared_at < now()).with_for_update()
    for agent_id in db.scalars(due).all():
        db.execute(delete(Job).filter_by(subject=agent_id))
        db.execute(delete(Entry).filter_by(agent_id=agent_id))
        db.execute(delete(Agent).filter_by(id=agent_id))


def _republish_outdated(db: Transaction) -> None:
    """A ladder at rest would keep the ranks and Nash averages of release 0.1.0 for ever."""
    outdated = Ladder.board.contains('"rank":') & ~Ladder.board.contains('"rank_range":')
    for game_key in db.scalars(select(Ladder.game).where(outdated)).all():
        request_publication(db, game_key, Priority.BACKGROUND)


def _wake_ladders(db: Transaction) -> None:
    """One books nothing while its game is not ready, and nobody tells it of an installation."""
    for key in db.scalars(select(Ladder.game)).all():
        with suppress(ArenaError):
            game = None if is_adapted(key) else load_game(key)
            if isinstance(game, NeedsInstalling) and not game.missing():
                request_publication(db, key, Priority.BACKGROUND)


def _gather_statistics(db: Transaction) -> None:
    """PostgreSQL does this itself. Without them, SQLite reads all matches to find one agent's."""
    for statement in ("PRAGMA analysis_limit=1000", "ANALYZE matches", "ANALYZE participants"):
        db.execute(text(statement))


def _shorten_streams(site: Site) -> None:
    """An old match's stream keeps only its `end`. Replays come from the record."""
    old = Match.status.not_in(OPEN) & (Match.updated_at < now() - KEEP_EVENTS)
    long = select(Match.id).join(Event).where(old, Event.number == 1, Event.kind != "end")
    with site.database.reading() as db:
        match_ids = db.scalars(long).all()
    for first in range(0, len(match_ids), MATCHES_AT_ONCE):
        some = select(Match.id).where(old, Match.id.in_(match_ids[first : first + MATCHES_AT_ONCE]))
        with site.database.writing() as db:
            db.execute(delete(Event).where(Event.match_id.in_(some), Event.kind != "end"))
