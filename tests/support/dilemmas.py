"""Plays a dilemma by hand, a joint move at a time."""

import numpy as np

from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.registry import load_game


def played(game, *joint_moves, talkers=()):
    """A batch of one, after these moves. Each has an action per seat; only the movers' count."""
    game = load_game(game)
    batch = game.start(root_key(0))
    if talkers:
        batch.seat_talkers(np.isin([range(game.seats)], talkers))
    for joint in joint_moves:
        assert movers(batch), "The episode ended before its moves did."
        batch.step(ONLY, np.array([joint]), {})
    return batch


def movers(batch):
    return np.flatnonzero(batch.movers(ONLY)).tolist()


def returns(batch):
    return batch.returns(ONLY)[0].tolist()


def measured(batch):
    return {name: values[0].tolist() for name, values in batch.metrics(ONLY).items()}
