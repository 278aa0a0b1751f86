"""Plans a tournament from its entrants, its seed and its results, on a server or without one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from arena.agents.base import Profile
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.tally import Tally
from arena.errors import BadInput
from arena.games.contract import Game
from arena.matchmaking.coalitions import stand_in
from arena.matchmaking.fixtures import (
    Fixture,
    baselines,
    cross_play,
    examination,
    match_seed,
    pairing,
)
from arena.matchmaking.formats import FORMATS, Outcome, RoundRobin, Standing, TournamentFormat
from arena.reports.leaderboard import Leaderboard
from arena.reports.tournament import Pairing, Place

SCENARIO_RULES = (
    "Each entrant plays every scenario of the game, and is ranked by its mean return over them. "
    "The entrants also play each other, for the cross-play table."
)
SOLO_RULES = "Each entrant plays alone, on the same seeds, and is ranked by its mean return."


class Contestant(NamedTuple):
    key: str
    """By which fixtures name it."""
    roles: Sequence[str]


class Planned(NamedTuple):
    pairing: Pairing
    fixture: Fixture | None
    """None for a bye."""


def check_entrants(game: Game, format_name: str, entrants: Sequence[str]) -> None:
    if format_name not in FORMATS:
        raise BadInput(f"There is no format {format_name!r}. Choose from {', '.join(FORMATS)}.")
    if not game.head_to_head and FORMATS[format_name] is not RoundRobin:
        raise BadInput(
            f"A {FORMATS[format_name].title} tournament turns on who beat whom, which does not "
            f"rank {game.name}. Use round_robin."
        )
    if len(set(entrants)) != len(entrants):
        raise BadInput("An agent is entered twice. List each entrant once.")
    # Scenarios bring their own company, so one entrant is enough there.
    if len(entrants) < 1 + game.head_to_head:
        needed = "two entrants" if game.head_to_head else "one entrant"
        raise BadInput(f"A tournament of {game.name} needs {needed} or more. Name another agent.")


@dataclass
class Planner:
    """It keeps nothing between calls: `pairings` is always all that have been planned so far."""

    game: Game
    format_name: str
    entrants: Mapping[str, Contestant]
    """By name, as entered."""
    seed: int
    guests: Mapping[str, Contestant] = field(default_factory=dict)
    """Each entrant meets them in the first round. They have no place."""
    marks: Collection[str] = ()
    """The guests whose matches count for nothing."""
    apart: Collection[str] = ()
    """In a game of one seat: those who could be told of the others' deals, and so get their own."""

    def __post_init__(self) -> None:
        self._everyone = {**self.entrants, **self.guests}
        check_entrants(self.game, self.format_name, list(self._everyone))
        self.format = FORMATS[self.format_name](list(self.entrants), self.seed)

    def next_round(self, pairings: Sequence[Pairing]) -> list[Planned]:
        """Empty while a pairing is undecided, and once the tournament is over."""
        if not all(each.decided for each in pairings):
            return []
        if not self.game.head_to_head:
            return [] if pairings else self._scenarios()
        rounds = _rounds(pairings, self.marks)
        visits = [] if rounds else product(self.entrants, self.guests)
        return [
            Planned(
                Pairing(round=len(rounds) + 1, first=first, second=second, decided=second is None),
                None if second is None else pairing(self.game, *self._keys(first, second)),
            )
            for first, second in [*self.format.next_round(rounds), *visits]
        ]

    def plan(
        self, paired: Pairing, fixture: Fixture, profiles: Sequence[Profile], episodes: int
    ) -> MatchPlan:
        # From names, not ids, so that any arena can repeat the tournament.
        first = None if self.game.solo and paired.first not in self.apart else paired.first
        seed = match_seed(self.seed, paired.round, first, paired.second, paired.scenario)
        return plan_match(
            self.game, profiles, episodes=episodes, seed=seed, openings=True, lineup=fixture.lineup
        )

    def standings(self, pairings: Sequence[Pairing]) -> list[Standing]:
        """Scenarios have no matches to win, so there the leaderboard gives the places."""
        return standings_of(self.format, pairings, self.marks) if self.game.head_to_head else []

    def _keys(self, *names: str) -> tuple[str, ...]:
        return tuple(self._everyone[name].key for name in names)

    def _scenarios(self) -> list[Planned]:
        game, names = self.game, sorted(self.entrants)
        everyone = sorted(self._everyone.items())
        examined = {f: name for name, each in everyone for f in examination(game, *each)}
        for fixture in baselines(game):
            # Seeds are derived from this name, so it must never change.
            examined.setdefault(fixture, f"house/{stand_in(game)}")
        planned = [
            Planned(Pairing(round=1, first=name, second=None, scenario=fixture.scenario), fixture)
            for fixture, name in examined.items()
        ]
        for named in cross_play(game, {name: self.entrants[name].roles for name in names}):
            first, second = named.agents
            fixture = named._replace(agents=self._keys(first, second))
            planned.append(Planned(Pairing(round=1, first=first, second=second), fixture))
        return planned


def standings_of(
    format_: TournamentFormat, pairings: Sequence[Pairing], ignored: Collection[str]
) -> list[Standing]:
    """As if nobody had met those who are `ignored`."""
    return format_.standings(_rounds(pairings, ignored))


def scored(game: Game, paired: Pairing, tally: Tally) -> Pairing:
    """The pairing, decided by a match that was played to its end."""
    returns = tally.agents[0].returns
    score = returns.scaled(game.min_return, game.max_return).mean
    return paired.model_copy(update={"decided": True, "score": score, "mean_return": returns.mean})


def walked_over(paired: Pairing, failing: Sequence[bool]) -> Pairing:
    """The pairing, lost by those of its match's agents that could not play on."""
    sides = zip((paired.first, paired.second), failing, strict=False)
    failed = [name for name, fails in sides if name and fails]
    return paired.model_copy(update={"decided": True, "failed": failed})


def places(
    standings: Sequence[Standing],
    pairings: Sequence[Pairing],
    board: Leaderboard | None,
    *,
    without: Collection[str] = (),
) -> list[Place]:
    """The standings in one shape for every kind of game, best first."""
    if standings or board is None:
        return [Place(place=row.rank, name=row.entrant, **vars(row)) for row in standings]
    withdrawn, rows = {name for each in pairings for name in each.failed}, []
    for part in board.by_role():
        entries = [entry for entry in part.entries if entry.name not in without]
        # An entrant that missed a scenario has no mean return.
        means = [entry.mean_return for entry in entries if entry.mean_return is not None]
        for entry in entries:
            mean, name = entry.mean_return, entry.name
            place = None if mean is None else 1 + sum(other > mean for other in means)
            gone = name in withdrawn
            rows.append(Place(place=place, name=name, points=mean, withdrawn=gone, role=part.role))
    return rows


def _rounds(pairings: Sequence[Pairing], ignored: Collection[str]) -> list[list[Outcome]]:
    rounds: dict[int, list[Outcome]] = {}
    for each in pairings:
        outcomes = rounds.setdefault(each.round, [])
        if each.decided and each.first not in ignored and each.second not in ignored:
            outcomes.append(Outcome(each.first, each.second, each.score, tuple(each.failed)))
    return list(rounds.values())
