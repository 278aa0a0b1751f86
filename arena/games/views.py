"""Builds what an agent is shown: its seats' views and nothing else."""

from typing import Any

import numpy as np

from arena.games.arrays import Ints, Keys, objects
from arena.games.contract import Batch, Game
from arena.games.decisions import Decisions
from arena.games.spaces import TEXT_VIEW


def show(
    game: Game,
    batch: Batch,
    view: str | None,
    episodes: Ints,
    seats: Ints,
    *,
    keys: Keys,
    memory: dict[str, Any],
) -> Decisions:
    if view is None:
        observations = np.empty((len(episodes), 0))
    elif view == TEXT_VIEW:
        pairs = zip(episodes.tolist(), seats.tolist(), strict=True)
        turns = [batch.text(episode, seat) for episode, seat in pairs]
        observations = objects(turns)
    else:
        observations = batch.observe(view, episodes, seats)
    listed = not (game.continuous or game.free_text)
    legal = batch.legal(episodes, seats) if listed else np.empty((len(seats), 0), np.bool_)
    if game.goals and view == TEXT_VIEW:
        legal = np.zeros((len(seats), game.goals.stop), np.bool_)
        for offered, turn in zip(legal, turns, strict=True):
            offered[list(turn.moves)] = True
    tickets = episodes * game.seats + seats
    return Decisions(tickets, seats, observations, legal, keys, memory, batch)
