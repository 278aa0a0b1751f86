"""The decisions of some random play, by which an agent's file is checked against its game."""

from collections.abc import Collection, Iterator

import numpy as np

from arena.games.arrays import Ints
from arena.games.contract import Game, blank_actions
from arena.games.decisions import Decisions
from arena.games.keys import derive, root_key
from arena.games.sampling import sample, sample_continuous
from arena.games.spaces import Continuous
from arena.games.views import show


def survey(
    game: Game, view: str | None, count: int, steps: int, roles: Collection[str]
) -> Iterator[Decisions]:
    """Seat by seat, those of these roles in the first steps of `count` episodes."""
    episodes: Ints = np.arange(count)
    keys, memory = derive(root_key(0), episodes), dict[str, object]()
    batch = game.start(keys)
    for step in range(steps):
        dealing, odds = batch.chance(episodes)
        if len(dealing):
            batch.deal(dealing, sample(odds, derive(keys[dealing], step)))
        movers = batch.movers(episodes)
        actions = blank_actions(game, movers.size)
        actions = actions.reshape(*movers.shape, *actions.shape[1:])
        for seat, role in enumerate(game.roles):
            if len(moving := episodes[movers[:, seat]]):
                seats, draws = np.full(len(moving), seat), derive(keys[moving], step, seat)
                if role.name in roles:
                    yield show(game, batch, view, moving, seats, keys=draws, memory=memory)
                if isinstance(space := role.actions, Continuous):
                    actions[movers[:, seat], seat, : space.size] = sample_continuous(space, draws)
                else:
                    legal = batch.legal(moving, seats).astype(np.float32)
                    actions[movers[:, seat], seat] = sample(legal, draws)
        if (stepping := movers.any(axis=1)).any():
            batch.step(episodes[stepping], actions[stepping], {})
        if not len(episodes := np.union1d(dealing, episodes[stepping])):
            return
