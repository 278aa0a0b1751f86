"""The lineups that a game's leaderboard needs played."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, permutations, product
from typing import NamedTuple

import numpy as np

from arena.engine.tally import Sums, Tally
from arena.games.contract import Game, role_names
from arena.matchmaking.coalitions import coalition_weights, stand_in
from arena.matchmaking.company import COMPANY_PREFIX
from arena.matchmaking.sides import two_sides
from arena.ratings.pairs import PairTotals

HOUSE_PREFIX = "house-"
"""With its name, a house agent's id: on a server, and as a fixture's key anywhere."""


class Fixture(NamedTuple):
    agents: tuple[str, ...]
    """Entrants, by whatever key the caller knows them; a scenario's company is by id."""
    lineup: tuple[int, ...]
    """For each seat, an index into `agents`."""
    scenario: str | None = None
    """If set, the first agent is being examined."""


class Played(NamedTuple):
    fixture: Fixture
    tally: Tally
    exact: bool


def pairing(game: Game, first: str, second: str) -> Fixture:
    """The first agent in one seat, and the second in all the others."""
    return Fixture((first, second), (0, *[1] * (game.seats - 1)))


def is_pairing(fixture: Fixture) -> bool:
    """Whether it has one agent alone among copies of another, as some scenarios do too."""
    return len(fixture.agents) == len(set(fixture.agents)) == 2 and fixture.lineup.count(0) == 1


def cross_play(game: Game, entrants: Mapping[str, Collection[str]]) -> list[Fixture]:
    """Every pair of these agents, given with their roles. With two sides, each holds one."""
    if game.solo:
        return []
    if sides := two_sides(game):
        first, second = ([k for k in entrants if sides.fits(side, entrants[k])] for side in (0, 1))
        across = combinations_with_replacement(first, 2) if sides.alike else product(first, second)
        return [Fixture(pair, sides.lineup) for pair in across]
    # Two agents have no one result where three roles differ, and one seat is lost in a crowd.
    if game.crowded or (not game.head_to_head and len(role_names(game)) > 1):
        return []
    pairs = combinations if game.seats == 2 else permutations
    return [pairing(game, first, second) for first, second in pairs(entrants, 2)]


def seat_holders(fixture: Fixture) -> tuple[str, ...]:
    return tuple(fixture.agents[agent] for agent in fixture.lineup)


def examination(game: Game, entrant: str, roles: Collection[str]) -> list[Fixture]:
    """The scenarios whose open seats the entrant fits."""
    fixtures = []
    for scenario in dict.fromkeys([*game.scenarios(), *coalition_weights(game)]):
        seated = zip(game.roles, scenario.seats, strict=True)
        if all(role.name in roles for role, house in seated if house is None):
            company = [None, *dict.fromkeys(filter(None, scenario.seats))]
            agents = tuple(entrant if name is None else _company_key(name) for name in company)
            lineup = tuple(map(company.index, scenario.seats))
            fixtures.append(Fixture(agents, lineup, scenario.name))
    return fixtures


def _company_key(name: str) -> str:
    return name if name.startswith(COMPANY_PREFIX) else HOUSE_PREFIX + name


def baselines(game: Game) -> list[Fixture]:
    """The stand-in's own examination, against which Shapley contributions are measured."""
    needed = {scenario.name for scenario in coalition_weights(game)}
    fixtures = examination(game, HOUSE_PREFIX + stand_in(game), [game.roles[0].name])
    return [fixture for fixture in fixtures if fixture.scenario in needed]


def match_seed(tournament_seed: int, *labels: object) -> int:
    """Each match of a tournament gets its own seed, which tells nothing of the others."""
    digest = hashlib.sha256(repr((tournament_seed, *labels)).encode()).digest()
    return int.from_bytes(digest[:8]) >> 11


def pair_totals(game: Game, entrants: Sequence[str], results: Sequence[Played]) -> PairTotals:
    """With luck taken out, except for a pair whose score would then not lie between 0 and 1.

    Elo needs that, and a clean sweep should stay one.
    """
    index = {key: position for position, key in enumerate(entrants)}
    pairs = [
        each
        for each in results
        if len(keys := each.fixture.agents) == 2 and keys[0] in index and keys[1] in index
    ]

    def totals_of(returns: Iterable[Sums]) -> PairTotals:
        records = []
        for ((keys, _, _), tally, exact), own in zip(pairs, returns, strict=True):
            sums = tally.blocks, tally.episodes, *own.scaled_sums(game.min_return, game.max_return)
            records.append((index[keys[0]], index[keys[1]], *sums, exact))
        return PairTotals.from_records(len(entrants), records)

    firsts = [each.tally.agents[0] for each in pairs]
    totals = totals_of(own.returns for own in firsts)
    if not any(own.adjusted_returns for own in firsts):
        return totals
    steadier = totals_of(own.rated_returns for own in firsts)
    inside = np.maximum(abs(totals.advantage()), abs(steadier.advantage())) < 0.5 - 1e-9
    return replace(
        totals,
        score_sum=np.where(inside, steadier.score_sum, totals.score_sum),
        score_squares=np.where(inside, steadier.score_squares, totals.score_squares),
    )
