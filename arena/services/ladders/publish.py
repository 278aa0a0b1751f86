"""The jobs that recompute a leaderboard from all its results, and so move its ladder on."""

import time
from dataclasses import dataclass
from typing import Self

from arena.games.contract import Game
from arena.games.readiness import missing
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.pairwise import RESAMPLES
from arena.matchmaking.fixtures import Played
from arena.ratings.nash import CancelCheck
from arena.reports.entries import ExploitabilityFigure
from arena.reports.leaderboard import Leaderboard
from arena.services.attempt import Abandoned, Attempt, Commit, nothing
from arena.services.entries import group_names, ladder_entries, listed, request_publication
from arena.services.exploits.reports import (
    headline_figures,
    lacking_exact_reports,
    queue_exact_report,
)
from arena.services.ladders.allowances import affordable_blocks
from arena.services.ladders.booking import (
    book,
    choose_bookings,
    matches_under_way,
    room_for_matches,
)
from arena.services.ladders.history import record_ratings
from arena.services.ladders.results import rated_results
from arena.services.ladders.versions import compare_versions, rate_versions
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shares import Priority
from arena.store.tables import Entry, Ladder

ANCHOR_ELO = 1000.0
STALE_CHECK_SECONDS = 0.15


@dataclass(frozen=True)
class _Snapshot:
    game: Game
    revision: int
    entries: list[Entry]
    results: list[Played]
    exploitability: dict[str, ExploitabilityFigure]
    groups: dict[str, str]

    @classmethod
    def read(cls, db: Transaction, game_key: str) -> Self:
        game, revision = load_game(game_key), fetch(db, Ladder, game_key).revision
        entries, results = ladder_entries(db, game), rated_results(db, game_key)
        groups = group_names(db, [entry.agent for entry in listed(entries)])
        return cls(game, revision, entries, results, headline_figures(db, game_key), groups)

    def board(self, *, resamples: int = 0, check: CancelCheck | None = None) -> Leaderboard:
        shown = {entry.agent_id for entry in listed(self.entries)}
        entrants = {
            e.agent_id: Entrant(
                e.agent.name,
                e.agent_id,
                listed=e.agent_id in shown,
                slow=e.admitted_profile.slow,
                group=self.groups.get(e.agent_id),
            )
            for e in self.entries
        }
        board = build_board(
            self.game,
            entrants,
            self.results,
            anchor=(self.game.baseline, ANCHOR_ELO),
            resamples=resamples,
            check=check,
        )
        for row in board.entries:
            row.exploitability = self.exploitability.get(row.agent_id or "")
        return board


def publish(attempt: Attempt) -> Commit:
    site, game_key = attempt.site, attempt.lease.subject
    with site.database.reading() as db:
        if fetch(db, Ladder, game_key).hidden_by:
            return nothing
        # Before the results: a match that ends in between then counts twice, not never.
        under_way = matches_under_way(db, game_key)
        standing = _Snapshot.read(db, game_key)
        shown = listed(standing.entries)
        wanted = [entry for entry in shown if site.settings.ladder or entry.agent.kind != "house"]
        ready = not missing(standing.game)
        unmeasured = lacking_exact_reports(db, standing.game, wanted) if ready else []
        room = room_for_matches(db, standing.game, entries=len(shown))
        limits = affordable_blocks(db, shown, standing.results, under_way)
    board = standing.board()
    bookings, settled = choose_bookings(
        site, standing.game, standing.entries, standing.results, under_way, room=room, limits=limits
    )
    text = board.model_dump_json()

    def commit(db: Transaction) -> None:
        ladder = fetch(db, Ladder, game_key, lock=True)
        ladder.board, ladder.revision, ladder.published_at = text, ladder.revision + 1, now()
        record_ratings(db, game_key, board)
        rate_versions(db, standing.entries, board)
        if ready:
            compare_versions(db, site, standing.entries)
        for entry in unmeasured:
            queue_exact_report(db, entry)
        booked = [book(db, standing.game, booking) for booking in bookings]
        for agent_id in settled:
            db.get_one(Entry, (agent_id, game_key)).settled_at = now()
        # What an LLM could not take, or took without using a worker, leaves room for others.
        slow = any(match is None or match.slow for match in booked)
        if settled or (slow and (len(booked) >= room or limits)):
            request_publication(db, game_key)
        elif standing.results:
            jobs.enqueue(db, JobKind.BOOTSTRAP, game_key, priority=Priority.BACKGROUND, delay=0.5)

    return commit


def bootstrap(attempt: Attempt) -> Commit:
    """Adds the Nash averages' intervals, which take too long to hold Elo back for."""
    with attempt.site.database.reading() as db:
        standing = _Snapshot.read(db, attempt.lease.subject)
    if not standing.results:
        return nothing
    looked = time.monotonic()

    def stop_if_stale() -> None:
        """It starts afresh later if its figures are out of date."""
        nonlocal looked
        attempt.check()
        if time.monotonic() - looked >= STALE_CHECK_SECONDS:
            looked = time.monotonic()
            with attempt.site.database.reading() as db:
                if fetch(db, Ladder, standing.game.key).revision != standing.revision:
                    raise Abandoned

    board = standing.board(resamples=RESAMPLES, check=stop_if_stale)
    text = board.model_dump_json()

    def commit(db: Transaction) -> None:
        ladder = fetch(db, Ladder, standing.game.key, lock=True)
        if ladder.revision == standing.revision:
            ladder.board, ladder.revision = text, ladder.revision + 1
            rate_versions(db, standing.entries, board)

    return commit
