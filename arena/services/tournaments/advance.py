"""The job that moves a tournament on: standings after each match, then the next round."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import select

from arena.engine.plan import plan_match
from arena.engine.tally import Tally
from arena.games.contract import Game
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.leaderboards.pairwise import RESAMPLES, Entrant
from arena.matchmaking.fixtures import (
    Fixture,
    baselines,
    cross_play,
    examination,
    match_seed,
    pairing,
)
from arena.matchmaking.formats import Draw, Outcome
from arena.reports.leaderboard import name_some
from arena.services.access import ADMINISTRATOR
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.entries import agent_id_of, find_entry, key_of
from arena.services.ladders.results import played
from arena.services.matches.create import create_match, profiles_of, queue_remaining
from arena.services.tournaments.read import Pairing
from arena.store import jobs
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind, Priority
from arena.store.tables import (
    OPEN,
    Entry,
    Match,
    Origin,
    Status,
    Tournament,
)
from arena.store.tables import Outcome as MatchOutcome


@dataclass(frozen=True)
class _Planned:
    """A pairing to play, by entrants' names; a bye has no fixture, and a scenario no second."""

    first: str
    second: str | None
    fixture: Fixture | None


def advance(attempt: Attempt) -> Commit:
    with attempt.site.database.reading() as db:
        tournament = fetch(db, Tournament, attempt.lease.subject)
        if tournament.status not in OPEN:
            return nothing
        matches = {
            m.id: m for m in db.scalars(select(Match).filter_by(tournament_id=tournament.id))
        }
        entries = {
            tag["name"]: db.get_one(Entry, (tag["id"], tournament.game))
            for tag in tournament.entrants
        }
    game = load_game(tournament.game)
    pairings = [_scored(game, Pairing(**stored), matches) for stored in tournament.pairings]
    rounds = _rounds(pairings)
    withdrawn = sorted({name for each in pairings for name in each.failed})
    waiting = not all(each.decided for each in pairings)
    unplayed = [matches[each.match_id] for each in pairings if each.match_id and not each.decided]
    stuck = [match for match in unplayed if match.status not in OPEN]
    draw = Draw(tournament.format, list(entries), tournament.seed)  # type: ignore[arg-type]
    planned = [] if waiting else _next_round(game, draw, entries, rounds)
    over = not waiting and not planned

    standings = [asdict(row) for row in draw.standings(rounds)] if game.head_to_head else []
    finished = [matches[key] for key in sorted(matches) if matches[key].status == Status.FINISHED]
    if not game.head_to_head:
        # Here the board is the standings, which a good start and a withdrawal must not top.
        finished = [match for match in finished if match.outcome == MatchOutcome.PLAYED]
    board = build_board(
        game,
        {key_of(entry.agent_id): Entrant(name, entry.agent_id) for name, entry in entries.items()},
        [played(match.agents, match.plan, match.scenario, match.tally) for match in finished],
        resamples=RESAMPLES if over else 0,
        notes=[f"{name_some(withdrawn)} could not play on."] if withdrawn else [],
    )

    def commit(db: Transaction) -> None:
        row = fetch(db, Tournament, tournament.id, lock=True)
        if row.status not in OPEN:
            return
        row.status = Status.FINISHED if over else Status.WAITING if stuck else Status.RUNNING
        row.ended_at, row.reason = now() if over else None, _why_stuck(stuck)
        row.standings, row.leaderboard = standings, board.model_dump(mode="json")
        number = max((each.round for each in pairings), default=0) + 1
        fresh = [_arrange(db, game, row, number, each) for each in planned]
        row.pairings = [each.model_dump() for each in pairings + fresh]
        if fresh and not any(each.match_id for each in fresh):
            jobs.enqueue(db, JobKind.ADVANCE, row.id, priority=Priority.BOOKKEEPING)

    return commit


def _scored(game: Game, paired: Pairing, matches: dict[str, Match]) -> Pairing:
    """Only a match that was played, or a walkover, decides it; and then for good."""
    match = matches.get(paired.match_id or "")
    if match is None or paired.decided:
        return paired
    if match.outcome == MatchOutcome.WALKOVER:
        sides = dict(
            zip((tag["id"] for tag in match.agents), (paired.first, paired.second), strict=False)
        )
        paired.failed = [
            name for key, name in sides.items() if name and key in (match.failed or [])
        ]
    elif match.outcome == MatchOutcome.PLAYED:
        returns = Tally(**match.tally).agents[0].returns
        paired.score = returns.scaled(game.min_return, game.max_return).mean
        paired.mean_return = returns.mean
    paired.decided = match.outcome in (MatchOutcome.PLAYED, MatchOutcome.WALKOVER)
    return paired


def _why_stuck(stuck: Sequence[Match]) -> str | None:
    if not stuck:
        return None
    names = [" v ".join(tag["name"] for tag in match.agents) for match in stuck]
    return (
        f"It waits for {name_some(names)}, which Arena failed to play or which was cancelled. "
        "Its standings are not final until an administrator has resumed that, on the match's page."
    )


def _rounds(pairings: Sequence[Pairing]) -> list[list[Outcome]]:
    rounds: dict[int, list[Outcome]] = {}
    for each in pairings:
        outcomes = rounds.setdefault(each.round, [])
        if each.decided:
            outcomes.append(Outcome(each.first, each.second, each.score, tuple(each.failed)))
    return list(rounds.values())


def _next_round(
    game: Game,
    draw: Draw,
    entries: dict[str, Entry],
    rounds: list[list[Outcome]],
) -> list[_Planned]:
    keys = {name: key_of(entry.agent_id) for name, entry in entries.items()}
    if game.head_to_head:
        return [
            _Planned(first, second, pairing(game, keys[first], keys[second]) if second else None)
            for first, second in draw.next_round(rounds)
        ]
    if rounds:
        return []
    present = sorted(entries)
    roles = dict(
        zip(present, (p.roles for p in profiles_of([entries[n] for n in present])), strict=True)
    )
    planned = [
        _Planned(n, None, fixture)
        for n in present
        for fixture in examination(game, keys[n], roles[n])
    ]
    entered = [each.fixture for each in planned]
    planned += [_Planned(f.agents[0], None, f) for f in baselines(game) if f not in entered]
    for named in cross_play(game, present):
        first, second = named.agents
        planned.append(_Planned(first, second, named._replace(agents=(keys[first], keys[second]))))
    return planned


def _arrange(
    db: Transaction, game: Game, tournament: Tournament, number: int, planned: _Planned
) -> Pairing:
    fixture = planned.fixture
    unplayed = Pairing(
        round=number,
        first=planned.first,
        second=planned.second,
        scenario=fixture.scenario if fixture else None,
        match_id=None,
        decided=True,
        score=None,
    )
    if fixture is None:
        return unplayed
    # Even for an agent that cannot play just now: its match decides what comes of that.
    entries = [
        db.get(Entry, (agent_id_of(key), game.key)) or find_entry(db, game, key, ADMINISTRATOR)
        for key in fixture.agents
    ]
    plan = plan_match(
        game,
        profiles_of(entries),
        episodes=tournament.episodes,
        # From names, not ids, so that another arena can repeat the tournament.
        seed=match_seed(tournament.seed, number, planned.first, planned.second, fixture.scenario),
        openings=True,
        lineup=fixture.lineup,
    )
    match = create_match(
        db,
        entries,
        plan,
        origin=Origin.TOURNAMENT,
        rated=True,
        tournament_id=tournament.id,
        scenario=fixture.scenario,
    )
    queue_remaining(db, match)
    return unplayed.model_copy(update={"match_id": match.id, "decided": False})
