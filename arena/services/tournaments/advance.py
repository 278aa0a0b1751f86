"""The job that moves a tournament on: standings after each match, then the next round."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from sqlalchemy import select

from arena.games.contract import Game
from arena.games.registry import load_game
from arena.leaderboards.kinds import Entrant
from arena.leaderboards.tournaments import tournament_board
from arena.matchmaking.fixtures import Played
from arena.matchmaking.planner import Contestant, Planned, Planner, places, scored, walked_over
from arena.reports.leaderboard import name_some
from arena.reports.tournament import Pairing
from arena.services.access import ADMINISTRATOR
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.entries import find_entry, group_names
from arena.services.ladders.results import played
from arena.services.matches.create import create_match, profiles_of
from arena.services.matches.seeds import SEALED
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.shapes import Guest
from arena.store.shares import Priority
from arena.store.statuses import OPEN, Origin, Outcome, Status
from arena.store.tables import Entry, Match, Tournament


def advance(attempt: Attempt) -> Commit:
    with attempt.site.database.reading() as db:
        tournament = fetch(db, Tournament, attempt.lease.subject)
        if tournament.status not in OPEN:
            return nothing
        own = db.scalars(select(Match).filter_by(tournament_id=tournament.id))
        matches: dict[str | None, Match] = {match.id: match for match in own}
        tags = [*tournament.entrants, *tournament.guests]
        entries = {tag.name: db.get_one(Entry, (tag.id, tournament.game)) for tag in tags}
        stored = tournament.pairings
        groups = group_names(db, [entry.agent for entry in entries.values()])
    game = load_game(tournament.game)
    entrants = {n: Contestant(e.agent_id, e.admitted_profile.roles) for n, e in entries.items()}
    guests = {guest.name: entrants.pop(guest.name) for guest in tournament.guests}
    marks = {guest.name for guest in tournament.guests if not guest.counts}
    apart = {name for name, entry in entries.items() if entry.agent.kind not in SEALED}
    planner = Planner(game, tournament.format, entrants, tournament.seed, guests, marks, apart)
    pairings = [_decided(game, each, matches) for each in stored]
    planned, standings = planner.next_round(pairings), planner.standings(pairings)
    unplayed = [matches[each.match_id] for each in pairings if not each.decided]
    stuck = [match for match in unplayed if match.status not in OPEN]
    over = not unplayed and not planned
    withdrawn = sorted({name for each in pairings for name in each.failed})
    results = [
        (each, played(match.agents, match.plan, match.scenario, match.tally))
        for each in pairings
        if each.decided and (match := matches.get(each.match_id))
    ]
    board = tournament_board(
        game,
        {key: Entrant(name, key, group=groups.get(key)) for name, (key, _) in entrants.items()}
        | {key: Entrant(name, key, listed=False) for name, (key, _) in guests.items()},
        results,
        final=over,
        notes=[f"{name_some(withdrawn)} could not play on."] if withdrawn else [],
    )
    scored_guests = _with_scores(game, tournament.guests, results)

    def commit(db: Transaction) -> None:
        row = fetch(db, Tournament, tournament.id, lock=True)
        if row.status not in OPEN:
            return
        row.status = Status.FINISHED if over else Status.WAITING if stuck else Status.RUNNING
        row.ended_at, row.reason = now() if over else None, _why_stuck(stuck)
        row.standings, row.leaderboard, row.guests = standings, board, scored_guests
        fresh = [_arrange(db, planner, row, each) for each in planned]
        row.pairings = pairings + fresh
        if fresh and not any(each.match_id for each in fresh):
            jobs.enqueue(db, JobKind.ADVANCE, row.id, priority=Priority.BOOKKEEPING)

    return commit


def _with_scores(
    game: Game, guests: Sequence[Guest], results: Sequence[tuple[Pairing, Played]]
) -> list[Guest]:
    """Each one's mean score against the entrants, or its mean return in the scenarios."""
    scores: dict[str, list[float]] = defaultdict(list)
    if game.head_to_head:
        for pairing, _ in results:
            if pairing.second and pairing.score is not None:
                scores[pairing.second].append(1 - pairing.score)
    elif guests:
        examined = [(pairing, each) for pairing, each in results if pairing.scenario]
        alone = {guest.id: Entrant(guest.name, guest.id) for guest in guests}
        for row in places([], [], tournament_board(game, alone, examined, final=False, notes=[])):
            scores[row.name] += [] if row.points is None else [row.points]
    means = {name: fmean(own) for name, own in scores.items() if own}
    return [guest.model_copy(update={"score": means.get(guest.name)}) for guest in guests]


def _decided(game: Game, pairing: Pairing, matches: dict[str | None, Match]) -> Pairing:
    """Only a match that was played, or a walkover, decides it; and then for good."""
    if pairing.decided:
        return pairing
    match = matches[pairing.match_id]
    if match.outcome == Outcome.WALKOVER:
        return walked_over(pairing, [tag.id in (match.failed or []) for tag in match.agents])
    if match.outcome == Outcome.PLAYED:
        return scored(game, pairing, match.tally)
    return pairing


def _why_stuck(stuck: Sequence[Match]) -> str | None:
    if not stuck:
        return None
    names = [" v ".join(tag.name for tag in match.agents) for match in stuck]
    return (
        f"It waits for {name_some(names)}, which Arena failed to play or which was cancelled. "
        "Its standings are not final until an administrator has resumed that, on the match's page."
    )


def _arrange(
    db: Transaction, planner: Planner, tournament: Tournament, planned: Planned
) -> Pairing:
    pairing, fixture = planned
    if fixture is None:
        return pairing
    # Even for an agent that cannot play just now: its match decides what comes of that.
    entries = [
        db.get(Entry, (key, tournament.game)) or find_entry(db, planner.game, key, ADMINISTRATOR)
        for key in fixture.agents
    ]
    match = create_match(
        db,
        entries,
        planner.plan(pairing, fixture, profiles_of(entries), tournament.episodes),
        origin=Origin.TOURNAMENT,
        # A competition has a leaderboard of its own, and moves no ladder.
        rated=tournament.phase_id is None,
        tournament_id=tournament.id,
        scenario=fixture.scenario,
    )
    match.hidden_by = tournament.hidden_by
    return pairing.model_copy(update={"match_id": match.id})
