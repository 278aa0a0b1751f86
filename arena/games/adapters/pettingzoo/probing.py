"""Learns what an environment does not declare, from a little seeded random play.

The play is counted in moves, never in seconds, so that every machine infers the same game.
"""

import hashlib
import math

import numpy as np

from arena.errors import UnsupportedGame
from arena.games.adapters.pettingzoo.batch import EnvironmentGame, PettingZooBatch
from arena.games.arrays import Array, Bools, Floats, Keys
from arena.games.contract import ONLY, TABLE_SEATS, blank_actions
from arena.games.keys import derive, root_key, uniform
from arena.games.native import NATIVE_VIEW
from arena.games.sampling import sample_continuous
from arena.games.spaces import Continuous

SAMPLED_MOVES = 1000
SAMPLED_EPISODES = 32
REPEATED_TURNS = 30
REPEATS = 3


def repeats_itself(game: EnvironmentGame) -> bool:
    """Whether one seed and the same actions give the same observations and rewards."""
    return len({digest(game) for _ in range(REPEATS)}) == 1


def count_objectives(game: EnvironmentGame) -> int:
    """The numbers in a reward. A wrapper may have summed those that the environment declares."""
    key = root_key(0)
    batch = _start(game, key)
    _step_at_random(batch, key)
    return max(np.size(batch.runners[0].total(agent, cut=True)) for agent in game.agents)


def sample_rewards(game: EnvironmentGame) -> tuple[Floats, int]:
    """Episodes by seats; and the most moves that an episode had."""
    rewards: list[Floats] = []
    moves = longest = 0
    while moves < SAMPLED_MOVES and len(rewards) < SAMPLED_EPISODES:
        key = root_key(len(rewards))
        batch = _start(game, key)
        while (movers := batch.movers(ONLY)[0]).any():
            # An observation outside its space is better refused now than in a match.
            for seat in _some(movers, batch.runners[0].turns):
                batch.observe(NATIVE_VIEW, ONLY, np.array([seat]))
            _step_at_random(batch, key)
        rewards.append(batch.rewards(ONLY)[0])
        lasted = batch.runners[0].turns * (game.seats if game.simultaneous else 1)
        moves, longest = moves + lasted, max(longest, lasted)
    return np.array(rewards), longest


def _some(movers: Bools, turn: int) -> list[int]:
    """All, but of a crowd only a few, in turn."""
    seats = np.flatnonzero(movers)
    if len(seats) > TABLE_SEATS:
        seats = np.roll(seats, -turn)[:: len(seats) // 2]
    return [*seats.tolist()]


def likely_range(rewards: Floats) -> tuple[float, float]:
    """Zero and what random play earned, widened by half and rounded outwards to one digit."""
    low, high = min(float(rewards.min()), 0.0), max(float(rewards.max()), 0.0)
    room = (high - low) / 2 or 1.0
    unit = 10.0 ** math.floor(math.log10(room))
    bottom, top = math.floor((low - room) / unit), math.ceil((high + room) / unit)
    return round(bottom * unit, 12), round(top * unit, 12)


def digest(game: EnvironmentGame) -> bytes:
    """Of all that the agents see, do and earn in the first turns."""
    key, trace = root_key(0), hashlib.sha256()
    batch = _start(game, key)
    while batch.runners[0].turns < REPEATED_TURNS and (movers := batch.movers(ONLY)[0]).any():
        for seat in _some(movers, batch.runners[0].turns):
            if view := next(iter(game.roles[seat].views), None):
                trace.update(batch.observe(view, ONLY, np.array([seat])).tobytes())
            else:
                trace.update(batch.text(0, seat).situation.encode())
        trace.update(_step_at_random(batch, key).tobytes())
        trace.update(batch.rewards(ONLY).tobytes())
    return trace.digest()


def _start(game: EnvironmentGame, key: Keys) -> PettingZooBatch:
    batch = game.start(key)
    if not batch.movers(ONLY).any():
        raise UnsupportedGame(f"{game.id} is over before anyone moves. Check its parameters.")
    return batch


def _step_at_random(batch: PettingZooBatch, key: Keys) -> Array:
    """Returns the actions played, by seat."""
    game = batch.game
    joint, texts = blank_actions(game, game.seats), {}
    movers = np.flatnonzero(batch.movers(ONLY))
    draws = derive(key, batch.runners[0].turns, movers)
    for row, (seat, share) in enumerate(zip(movers.tolist(), uniform(draws), strict=True)):
        if isinstance(space := game.roles[seat].actions, Continuous):
            joint[seat, : space.size] = sample_continuous(space, draws[row : row + 1])[0]
        elif writes := game.translators[seat].writes:
            texts[0, seat] = writes.sample(int(draws[row]))
        else:
            legal = batch.legal(ONLY, movers[row : row + 1])[0].nonzero()[0]
            joint[seat] = legal[int(share * len(legal))]
    batch.step(ONLY, joint[None], texts)
    return joint
