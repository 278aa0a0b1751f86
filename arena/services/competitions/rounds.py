"""Starts a phase's tournaments: for practice while it is open, and its final once it has closed."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from arena.engine.plan import fresh_seed
from arena.errors import AgentUnavailable, ArenaError, StoreUnavailable
from arena.games.contract import Game, role_names
from arena.games.registry import load_game
from arena.matchmaking.fixtures import HOUSE_PREFIX, match_seed
from arena.reports.leaderboard import name_some
from arena.services.agents.running import load_stored, stored_spec
from arena.services.attempt import Attempt, Commit, nothing
from arena.services.entries import enter_house_agent, house_spec, name_tags, open_ladder
from arena.services.site import Site
from arena.services.teams.roster import Roster
from arena.services.tournaments.start import queue_tournament, stop_tournament
from arena.store import jobs
from arena.store.columns import now
from arena.store.competitions import Phase
from arena.store.database import Transaction, fetch, upsert
from arena.store.jobs import JobKind
from arena.store.shapes import Guest
from arena.store.shares import Priority
from arena.store.statuses import OPEN, AgentStatus, Status
from arena.store.tables import Agent, Entry, Job, Tournament


def review_phases(site: Site) -> None:
    """The scheduler's duty. Looking first keeps it off the write lock while nothing is due.

    The freeze and the job that starts the final commit together, under the competition's lock, so
    neither a restart nor a second scheduler can start a final twice.
    """
    begun = select(Phase).where(Phase.opens <= now(), Phase.frozen_at.is_(None))
    with site.database.reading() as db:
        phases = db.scalars(begun.order_by(Phase.closes)).all()
        due = [p for p in phases if _next_step(Roster(db, p.competition_id), p)]
    for seen in due:
        with site.database.writing() as db:
            roster = Roster(db, seen.competition_id, lock=True)
            phase = roster.phase(seen.id)
            if (step := _next_step(roster, phase)) is None:
                continue
            if step == "freeze":
                _freeze(roster, phase)
            phase.lineup = roster.lineup(phase)
            jobs.enqueue(db, JobKind.ROUND, phase.id, priority=Priority.TOURNAMENT)


def awaited_uploads(roster: Roster, phase: Phase) -> list[str]:
    """The names of those that were in time, and that Arena has yet to check or failed to."""
    teams = (t for t in roster.teams.values() if not (t.disqualified or roster.is_frozen(phase, t)))
    uploads = [each for team in teams for each in roster.in_time(phase, team)]
    failures = select(Job.subject).filter_by(kind=JobKind.ADMIT, status=Status.FAILED)
    failed = set(roster.db.scalars(failures))
    opponents = roster.db.scalars(select(Agent).where(Agent.id.in_(phase.opponents))).all()
    return [
        name
        for key, name, status in (
            *((each.id, each.name, each.status) for each in uploads),
            *((each.id, each.name, each.status) for each in opponents),
        )
        if status == AgentStatus.CHECKING or (status == AgentStatus.REJECTED and key in failed)
    ]


def _next_step(roster: Roster, phase: Phase) -> str | None:
    if phase.frozen_at:
        return None
    if roster.moment >= roster.last_deadline(phase):
        return None if awaited_uploads(roster, phase) else "freeze"
    if phase.hidden or phase.final or not phase.practice:
        return None
    # Practice rests for as long as it played, which leaves the workers half of their time.
    for each in roster.tournaments(phase, phase.rounds):
        if not each.ended_at or roster.moment - each.ended_at < each.ended_at - each.created_at:
            return None
    return "practice" if roster.lineup(phase) != phase.lineup else None


def _freeze(roster: Roster, phase: Phase) -> None:
    for team in roster.teams.values():
        if not roster.is_frozen(phase, team):
            entry, slot = roster.entry(phase, team), roster.slot(phase, team)
            slot.agent_id, slot.frozen = entry.id if entry else None, True
            slot.members = list(roster.members[team.id])
    phase.frozen_at, phase.starting = roster.moment, True


def start_round(attempt: Attempt) -> Commit:
    """The job. It first loads each entry for the variants that it was not admitted to."""
    with attempt.site.database.reading() as db:
        if (seen := db.get(Phase, attempt.lease.subject)) is None:
            return nothing
        loads = (joinedload(Agent.owner), joinedload(Agent.entries))
        wanted = select(Agent).where(Agent.id.in_([*seen.lineup, *seen.opponents]), ~Agent.deleted)
        agents = db.scalars(wanted.options(*loads).order_by(Agent.id)).unique().all()
    notes = [
        note
        for agent in agents
        for key in seen.games
        if agent.kind != "house" and agent.admitted
        if key not in {entry.game for entry in agent.entries}
        if (note := _load_for(attempt, seen, agent, load_game(key)))
    ]

    def commit(db: Transaction) -> None:
        roster = Roster(db, seen.competition_id, lock=True)
        phase = roster.phase(seen.id)
        # Whatever changed it has asked for this job again.
        if _state(phase) != _state(seen):
            return
        if not phase.starting and (phase.frozen_at or phase.final):
            return
        stop_round(roster, phase, "A later round took its place.")
        phase.rounds += 1
        for key in phase.games:
            _start_tournament(roster, phase, load_game(key))
        phase.reason = " ".join(notes) or None
        if phase.starting:
            phase.starting, phase.final = False, phase.rounds

    return commit


def round_failed(db: Transaction, phase_id: str, reason: str) -> None:
    fetch(db, Phase, phase_id).reason = f"Its round could not start: {reason} Retry its job."


def stop_round(roster: Roster, phase: Phase, reason: str) -> None:
    for each in roster.tournaments(phase, phase.rounds):
        if (tournament := fetch(roster.db, Tournament, each.id, lock=True)).status in OPEN:
            stop_tournament(roster.db, tournament, Status.CANCELLED, reason)


def _state(phase: Phase) -> tuple[object, ...]:
    return phase.lineup, phase.rounds, phase.frozen_at


def _load_for(attempt: Attempt, phase: Phase, agent: Agent, game: Game) -> str | None:
    """Says why, if it cannot play that game. Its owner must learn nothing of a hidden one."""
    site = attempt.site
    attempt.check()
    try:
        with load_stored(site, agent, stored_spec(site, agent), game) as player:
            profile, rebuilt = player.profile, player.rebuilt()
    except ArenaError as error:
        machines_trouble = isinstance(error, AgentUnavailable) and agent.kind == "file"
        if isinstance(error, StoreUnavailable) or machines_trouble:
            raise
        return f"{agent.name} could not be loaded for {game.name}: {str(error)[:300]}"
    with site.database.reading() as db:
        admitted = db.scalars(select(Entry.profile).filter_by(agent_id=agent.id)).all()
    profile.needs_gpu = any(each and each.needs_gpu for each in admitted)
    entry = {"agent_id": agent.id, "game": game.key, "on_ladder": False, "profile": profile}
    blob = site.blobs.put(rebuilt) if rebuilt else None
    attempt.persist(partial(_store, phase=phase, game=game, entry={**entry, "rebuilt": blob}))
    return None


def _store(db: Transaction, *, phase: Phase, game: Game, entry: dict[str, object]) -> None:
    open_ladder(db, game, hidden_by=phase.secret)
    db.execute(upsert(db, Entry).values(**entry, hidden_by=phase.secret).on_conflict_do_nothing())


def _start_tournament(roster: Roster, phase: Phase, game: Game) -> None:
    db, terms = roster.db, roster.terms
    open_ladder(db, game, hidden_by=phase.secret)
    if not (entrants := _able(db, phase, game, phase.lineup)):
        return
    named = _able(db, phase, game, phase.opponents)
    opponents = [entry for entry in named if entry.agent.status != AgentStatus.RETIRED]
    house = [HOUSE_PREFIX + name for name in game.house_agents()]
    wanted = house if terms.marks is None else terms.marks
    marks = [entry for entry in _able(db, phase, game, wanted) if entry not in opponents]
    if len(entrants) + len(opponents) + len(marks) == 1:
        marks = _able(db, phase, game, house)[:1]
    entries = [*entrants, *opponents, *marks]
    if not phase.hidden:
        for entry in entries:
            entry.hidden_by = None
    tags = name_tags([entry.agent for entry in entries])
    counting = {entry.agent_id for entry in opponents}
    title = f"{roster.competition.name}: {phase.name}"
    tournament = Tournament(
        name=title if phase.starting else f"{title}, practice {phase.rounds}",
        game=game.key,
        format=terms.format,
        episodes=phase.episodes,
        seed=_seed(terms.seed, phase, game),
        entrants=tags[: len(entrants)],
        guests=[Guest(**dict(tag), counts=tag.id in counting) for tag in tags[len(entrants) :]],
        phase_id=phase.id,
        round=phase.rounds,
        practice=not phase.starting,
        hidden_by=phase.secret,
    )
    queue_tournament(db, tournament)


def _seed(given: int | None, phase: Phase, game: Game) -> int:
    """A finished round shows its deals, so no two may share them."""
    if given is None:
        return fresh_seed()
    which = ("final", phase.replays) if phase.starting else ("practice", phase.rounds)
    return match_seed(given, phase.name, *which, game.key)


def _able(db: Transaction, phase: Phase, game: Game, agent_ids: Sequence[str]) -> list[Entry]:
    """An agent that cannot take every seat would stop a tournament of pairs for everybody."""

    def entry_of(agent_id: str) -> Entry | None:
        if not agent_id.startswith(HOUSE_PREFIX):
            return db.get(Entry, (agent_id, game.key))
        if (spec := house_spec(agent_id)).source not in game.house_agents():
            return None
        return enter_house_agent(db, game, spec, hidden_by=phase.secret)

    needed = set(role_names(game) if game.head_to_head else ())
    entries = filter(None, map(entry_of, dict.fromkeys(agent_ids)))
    return [entry for entry in entries if entry.profile and needed <= set(entry.profile.roles)]


def why_held_up(roster: Roster, phase: Phase) -> str | None:
    if phase.frozen_at or roster.moment < roster.last_deadline(phase):
        return None
    if not (names := awaited_uploads(roster, phase)):
        return None
    return (
        f"Its final waits for the admission of {name_some(names)}. If that job has failed, retry "
        "or cancel it under Operations."
    )
