"""Gives a ladder's leaders an exploitability report unasked, when a worker has nothing to do."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import func, select

from arena.errors import BadInput, NotFound
from arena.exploitability.report import fitting_seats
from arena.games.contract import Game
from arena.games.readiness import require_ready
from arena.games.registry import load_game
from arena.local.exploit import choose_method
from arena.reports.exploitability import Exploitability
from arena.services.exploits.reports import is_usual, queue_report
from arena.services.ladders.read import get_leaderboard
from arena.services.site import Site
from arena.services.workers import live_workers
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind, is_ready
from arena.store.shapes import ReportTerms
from arena.store.shares import Priority
from arena.store.statuses import AgentStatus, Status
from arena.store.tables import Agent, Entry, Job, Ladder, Report

SECONDS = 30.0


def measure_a_leader(site: Site) -> None:
    """The scheduler's duty. It queues one report at most, so that they never crowd the workers."""
    settings = site.settings
    if not (settings.ladder and settings.idle_reports):
        return
    with site.database.reading() as db:
        waiting = list(_unmeasured_leaders(db, site)) if _has_idle_worker(db) else []
    for _, game, entry in sorted(waiting, key=lambda each: each[0]):
        if (method := choose_method(game, entry.admitted_profile)) is None:
            continue
        terms = ReportTerms(method=method, seconds=min(SECONDS, settings.max_exploit_seconds))
        with site.database.writing() as db:
            # Another scheduler may have chosen the same.
            fetch(db, Ladder, game.key, lock=True)
            current = db.get(Entry, (entry.agent_id, game.key))
            if current and _is_due(db, game, current):
                queue_report(db, current, terms, Priority.BACKGROUND, game.key)
        return


def _has_idle_worker(db: Transaction) -> bool:
    """Jobs that only wait for an endpoint hold no worker."""
    working = (Job.queue != "llm") & (is_ready() | (Job.status == Status.RUNNING))
    unasked = (Job.kind == JobKind.EXPLOIT) & (Job.priority == int(Priority.BACKGROUND))
    if db.scalar(select(Job.id).where(unasked, Job.status != Status.FAILED).limit(1)):
        return False
    workers = sum("cpu" in worker.queues.split(",") for worker in live_workers(db))
    return (db.scalar(select(func.count(Job.id)).where(working)) or 0) < workers


def _unmeasured_leaders(db: Transaction, site: Site) -> Iterator[tuple[int, Game, Entry]]:
    """Each with its place. A ladder of house agents alone is nobody's competition yet."""
    rested = now() - timedelta(seconds=site.settings.idle_reports_after_seconds)
    entered = select(Entry.game).join(Agent).where(Entry.on_ladder, Agent.kind != "house")
    ladders = select(Ladder.game).where(Ladder.published_at <= rested, Ladder.game.in_(entered))
    for key in db.scalars(ladders.order_by(Ladder.game)).all():
        # A game's package may have been uninstalled.
        with suppress(BadInput, NotFound):
            game = require_ready(load_game(key))
            rated = [row for row in get_leaderboard(db, game).entries if row.episodes]
            for place, row in enumerate(rated[: site.settings.idle_reports]):
                entry = db.get(Entry, (row.agent_id, key))
                if entry and _is_due(db, game, entry):
                    yield place, game, entry


def _is_due(db: Transaction, game: Game, entry: Entry) -> bool:
    """Once a version, however that report ended; and never where a move costs its owner."""
    agent, profile = entry.agent, entry.admitted_profile
    free = agent.kind in ("house", "file") and not profile.slow and profile.queue != "llm"
    playing = agent.status == AgentStatus.ACTIVE and not agent.on_request and not game.solo
    if not (free and playing and len(fitting_seats(game, profile)) == game.seats):
        return False
    earlier = db.scalars(select(Report.findings).filter_by(agent_id=agent.id, game=game.key))
    return all(isinstance(found, Exploitability) and not is_usual(game, found) for found in earlier)
