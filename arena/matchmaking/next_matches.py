"""What a ladder should play next, for any kind of game."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from arena.agents.base import Profile
from arena.engine.tally import Sums
from arena.games.contract import Game
from arena.matchmaking.fixtures import (
    HOUSE_PREFIX,
    Fixture,
    Played,
    cross_play,
    examination,
    pair_totals,
    pairing,
    seat_holders,
)
from arena.matchmaking.ladder import LadderPolicy, plan_matches
from arena.matchmaking.sides import two_sides
from arena.ratings.pairs import Z95

UNKNOWN_BLOCK_SECONDS = 0.005
# An LLM's calls overlap, and cost money as well as time, so its clock time understates it.
SLOW_BLOCK_SECONDS = 60.0

SCENARIO_MARGIN = 0.005
"""A scenario is settled when its mean is known to this share of the range of returns."""
SCENARIO_SECONDS = 2.0
FIRST_SCENARIO_BLOCKS, MOST_SCENARIO_BLOCKS, SLOW_SCENARIO_BLOCKS = 24, 2000, 2
UNSEEN_ROOM = 3.7
"""n results that never vary have an interval of about this over n: see `mean_interval`."""
LEAST_GROWTH = 1.5
"""Only a shortfall this large is worth another match, so that the ladder comes to rest."""
MOST_CROSS_PLAYERS = 8


@dataclass(frozen=True)
class Contender:
    profile: Profile
    active: bool


class Booking(NamedTuple):
    fixture: Fixture
    blocks: int


def next_matches(
    game: Game,
    contenders: Mapping[str, Contender],
    results: Sequence[Played],
    booked: Sequence[Booking],
    *,
    wanted: int,
    policy: LadderPolicy,
) -> list[Booking]:
    """`booked` are the matches under way. With none, an empty answer means the ladder rests."""
    if not game.head_to_head:
        return list(islice(_examinations(game, contenders, results, booked), wanted))
    keys = list(contenders)
    queued = np.zeros((len(keys), len(keys)), dtype=np.int64)
    for fixture, blocks in booked:
        if len(set(fixture.agents) & contenders.keys()) == 2:
            queued[tuple(map(keys.index, fixture.agents))] += blocks
    planned = plan_matches(
        pair_totals(game, keys, results),
        active=[contender.active for contender in contenders.values()],
        block_seconds=_block_seconds(contenders, results),
        queued=queued,
        wanted=wanted,
        chips=game.for_chips,
        policy=policy,
    )
    return [Booking(pairing(game, keys[i], keys[j]), blocks) for i, j, blocks in planned]


def _block_seconds(contenders: Mapping[str, Contender], results: Sequence[Played]) -> list[float]:
    """An agent costs no more than its quickest match did."""
    quickest: dict[str, float] = {}
    for fixture, tally, _ in results:
        for key in fixture.agents:
            quickest[key] = min(quickest.get(key, math.inf), tally.seconds / max(tally.blocks, 1))
    return [
        max(quickest.get(key, UNKNOWN_BLOCK_SECONDS), SLOW_BLOCK_SECONDS * contender.profile.slow)
        for key, contender in contenders.items()
    ]


def _examinations(
    game: Game,
    contenders: Mapping[str, Contender],
    results: Sequence[Played],
    booked: Sequence[Booking],
) -> Iterator[Booking]:
    """Every scenario once, newest agent first; then until precise; then the cross-play table."""
    returns: dict[Fixture, Sums] = defaultdict(Sums)
    seconds: dict[Fixture, float] = defaultdict(float)
    settled = {fixture for fixture, _ in booked}
    for fixture, tally, exact in results:
        returns[fixture] += tally.agents[0].rated_returns
        seconds[fixture] += tally.seconds
        if exact:
            settled.add(fixture)
    active = {key: each.profile for key, each in reversed([*contenders.items()]) if each.active}
    fixtures = [f for key, profile in active.items() for f in examination(game, key, profile.roles)]
    fixtures += _cross_play(game, active, fixtures)
    for fixture in sorted(fixtures, key=lambda f: (f.scenario is None, returns[f].count > 0)):
        if fixture not in settled:
            slow = any(active[key].slow for key in fixture.agents if key in active)
            if blocks := _blocks_lacking(game, returns[fixture], seconds[fixture], slow=slow):
                yield Booking(fixture, blocks)


def _cross_play(game: Game, active: Mapping[str, Profile], exams: list[Fixture]) -> list[Fixture]:
    """Among the newest of each side, and without the cells that the scenarios fill."""
    sides = two_sides(game)
    # The table grows with the square of its agents, so house agents are the first to be left out.
    newest = sorted(active, key=lambda key: key.startswith(HOUSE_PREFIX))
    roles: dict[str, set[str]] = defaultdict(set)
    for needed in sides.roles if sides else [frozenset[str]()]:
        for key in [k for k in newest if needed <= {*active[k].roles}][:MOST_CROSS_PLAYERS]:
            roles[key] |= needed
    met = {seat_holders(each) for each in exams if len(each.agents) == 2}
    if sides.alike if sides else game.seats == 2:
        met |= {seat_holders(each._replace(agents=each.agents[::-1])) for each in exams}
    crossing = cross_play(game, dict(sorted(roles.items())))
    return [each for each in crossing if seat_holders(each) not in met]


def _blocks_lacking(game: Game, returns: Sums, seconds: float, *, slow: bool) -> int:
    if slow:
        return max(SLOW_SCENARIO_BLOCKS - returns.count, 0)
    if returns.count < FIRST_SCENARIO_BLOCKS:
        return FIRST_SCENARIO_BLOCKS - returns.count
    scores = returns.scaled(game.min_return, game.max_return)
    variance = scores.squares / scores.count - (scores.total / scores.count) ** 2
    affordable = SCENARIO_SECONDS * returns.count / max(seconds, 1e-9)
    if returns.varied:
        precise = variance * (Z95 / SCENARIO_MARGIN) ** 2
    else:
        precise = UNSEEN_ROOM / SCENARIO_MARGIN
    needed = min(precise, affordable, MOST_SCENARIO_BLOCKS)
    return math.ceil(needed - returns.count) if needed > LEAST_GROWTH * returns.count else 0
