"""A phase's standings: those of its tournaments, by team, and added up over the games."""

from collections import Counter, defaultdict
from statistics import fmean

from pydantic import BaseModel, Field
from sqlalchemy import select

from arena.errors import NotFound
from arena.games.registry import load_game
from arena.reports.exports import csv_table
from arena.reports.tournament import Place
from arena.services.access import Viewer
from arena.services.teams.roster import Roster
from arena.services.tournaments.read import places_without
from arena.store.competitions import Phase, Team
from arena.store.database import Transaction
from arena.store.statuses import Status
from arena.store.tables import Match, Tournament, User

FIRST_COLUMNS = ("place", "team", "members", "name", "owner", "points", "faults")


class TeamPlace(Place):
    place: int | None = Field(description="Null for a team that did not play, or is disqualified.")
    name: str = Field(description="Its entry's. Empty if it has none.")
    team: str
    members: list[str]
    version: int | None = None
    faults: int = Field(0, description="Illegal moves, timeouts and crashes, in all its matches.")
    games: dict[str, float | None] = Field({}, description="Its points in each.")
    note: str = ""


class Mark(BaseModel):
    """An agent that the entries met, and that has no place."""

    name: str
    agent_id: str
    game: str
    opponent: bool = Field(description="Whether matches against it give points.")
    score: float | None = Field(description="Its mean score; in scenarios, its mean return.")


class PhaseStandings(BaseModel):
    phase: str
    final: bool
    practice: bool = Field(description="They are of a practice round, and decide nothing.")
    tournaments: dict[str, str] = Field(description="Their ids, by game.")
    items: list[TeamPlace]
    marks: list[Mark]

    def to_csv(self) -> str:
        rows = [
            each.model_dump(exclude={"games"})
            | {"members": ", ".join(each.members)}
            | {f"points in {g}": each.games.get(g) for g in self.tournaments if len(each.games) > 1}
            for each in self.items
        ]
        return csv_table(rows, [*FIRST_COLUMNS, *Place.model_fields])


def get_standings(
    db: Transaction, competition_id: str, name: str | None, viewer: Viewer
) -> PhaseStandings:
    roster = Roster(db, competition_id)
    phase = _phase(roster, name, viewer)
    if phase.hidden and not viewer.admin:
        raise NotFound(f"{phase.name} has no standings until the organiser publishes it.")
    tournaments = _counting_round(roster, phase)
    team_of = {each.id: key for key, uploads in roster.uploads.items() for each in uploads}
    out = {key for key, team_id in team_of.items() if roster.teams[team_id].disqualified}
    tables: list[tuple[Tournament, list[Place]]] = []
    for tournament in tournaments:
        by_role = defaultdict(list)
        for row in places_without(tournament, out):
            by_role[row.role].append(row)
        tables += [(tournament, rows) for rows in by_role.values()]
    results = _added_up(tables)
    played = {team_of[tag.id]: tag.id for each in tournaments for tag in each.entrants}
    faults = _faults(db, tournaments)
    items = [
        _row(roster, phase, team, played.get(team.id), results, faults)
        for team in roster.teams.values()
        if team.id in played or _members(roster, phase, team)
    ]
    items.sort(key=lambda row: (row.place is None, row.place, row.team.casefold()))
    settled = bool(phase.frozen_at) and not phase.starting
    return PhaseStandings(
        phase=phase.name,
        final=settled and all(each.status == Status.FINISHED for each in tournaments),
        practice=phase.final is None,
        tournaments={load_game(each.game).name: each.id for each in tournaments},
        items=items,
        marks=[
            Mark(name=g.name, agent_id=g.id, game=game, opponent=g.counts, score=g.score)
            for each in tournaments
            for game in [load_game(each.game).name]
            for g in sorted(each.guests, key=lambda guest: -(guest.score or 0))
        ],
    )


def phase_name(db: Transaction, competition_id: str, name: str | None, viewer: Viewer) -> str:
    return _phase(Roster(db, competition_id), name, viewer).name


def _phase(roster: Roster, name: str | None, viewer: Viewer) -> Phase:
    """By default, the last of which this viewer can see results."""
    if name:
        return roster.phase(name)
    shown = [phase for phase in roster.phases if viewer.admin or not phase.hidden] or roster.phases
    return next((phase for phase in reversed(shown) if phase.rounds), shown[0])


def _counting_round(roster: Roster, phase: Phase) -> list[Tournament]:
    """While a practice round is being played, the one before it is the better guide."""
    newest = roster.tournaments(phase, phase.final or phase.rounds)
    if phase.final or all(each.status == Status.FINISHED for each in newest):
        return newest
    return roster.tournaments(phase, phase.rounds - 1) or newest


def _added_up(tables: list[tuple[Tournament, list[Place]]]) -> dict[str, dict[str, object]]:
    """By agent. One table is taken as it is, with its format's tie-breaks."""
    rows: dict[str, list[Place]] = defaultdict(list)
    points: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for tournament, table in tables:
        game = load_game(tournament.game)
        scored = [row.points for row in table if row.points is not None]
        for row in table:
            rows[key := row.agent_id or ""].append(row)
            if (own := row.points) is not None:
                # Returns have no common scale, so each counts as a match against every other team.
                met = sum((own > other) + (own == other) / 2 for other in scored) - 0.5
                points[key][game.name] += own if game.head_to_head or len(tables) == 1 else met
    if len(tables) == 1:
        return {key: dict(row) | {"games": points[key]} for key, [row] in rows.items()}
    scores = {k: [r.mean_score for r in own if r.mean_score is not None] for k, own in rows.items()}
    merits = {k: (sum(points[k].values()), round(fmean(scores[k] or [0]), 12)) for k in rows}
    return {
        key: {
            "place": 1 + sum(other > merits[key] for other in merits.values()),
            "points": merits[key][0],
            "mean_score": fmean(scores[key]) if scores[key] else None,
            "withdrawn": any(row.withdrawn for row in own),
            "games": points[key],
            **{
                field: sum(getattr(row, field) or 0 for row in own) if scores[key] else None
                for field in ("wins", "draws", "losses", "byes")
            },
        }
        for key, own in rows.items()
    }


def _faults(db: Transaction, tournaments: list[Tournament]) -> Counter[str]:
    own = Match.tournament_id.in_([each.id for each in tournaments])
    faults: Counter[str] = Counter()
    for agents, tally in db.execute(select(Match.agents, Match.tally).where(own)):
        for tag, each in zip(agents, tally.agents, strict=True):
            faults[tag.id] += sum(each.faults.values())
    return faults


def _members(roster: Roster, phase: Phase, team: Team) -> dict[str, str]:
    """Those whom it had at the close: to join later earns nothing."""
    if not roster.is_frozen(phase, team):
        return roster.members[team.id]
    slot, known = roster.slots.get((phase.id, team.id)), roster.members[team.id]
    ids = slot.members if slot else []
    return {key: known.get(key) or roster.db.get_one(User, key).name for key in ids}


def _row(
    roster: Roster,
    phase: Phase,
    team: Team,
    agent_id: str | None,
    results: dict[str, dict[str, object]],
    faults: Counter[str],
) -> TeamPlace:
    played = (each for each in roster.uploads[team.id] if each.id == agent_id)
    entry, members = next(played, None) or roster.entry(phase, team), _members(roster, phase, team)
    if phase.opens > roster.moment:
        entry = None
    row: dict[str, object] = {"place": None, "points": None, **results.get(agent_id or "", {})}
    row |= {"team": team.name, "members": list(members.values()), "name": ""}
    if entry:
        owner = members.get(entry.owner_id) or roster.db.get_one(User, entry.owner_id).name
        row |= {"name": entry.name, "version": entry.version, "agent_id": entry.id, "owner": owner}
        row["faults"] = faults[entry.id]
    if team.disqualified:
        row["note"] = "Disqualified"
    elif not entry:
        row["note"] = "No entry"
    elif not agent_id:
        row["note"] = "Did not play" if phase.final else "Yet to play"
    return TeamPlace.model_validate(row)
