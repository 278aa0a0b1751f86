"""Plays and replays every environment of JaxMARL and Pgx, and counts those that play.

    python -m tests.support.jax_sweep jaxmarl pgx

It compiles each one, which takes too long for the test suite. Names of games work too.
"""

import json
import sys
import time

import numpy as np

from arena.engine.replay import positions
from arena.errors import ArenaError
from arena.games.adapters.jax.runtime import import_library
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of

TURNS_INSPECTED = 10


def names_of(library):
    module = import_library(library, library)
    ids = module.registered_envs if library == "jaxmarl" else module.available_envs()
    return [f"{library}:{each}" for each in ids]


def play_and_replay(name):
    """Returns the record. The episode that is replayed alone was the last of its batch."""
    game = load_game(name)
    record = record_of(game, episodes=4)
    assert record.finished.all()
    assert not len(record.faults)
    assert game.min_return < game.max_return
    for position in positions(game, record.episode(len(record) - 1)):
        batch = position.batch
        if game.zero_sum:
            assert abs(batch.totals.sum()) < 1e-6
        if position.turn < TURNS_INSPECTED or not position.movers:
            for informed in ([], [0], range(game.seats)):
                json.dumps(batch.frame(0, informed), allow_nan=False)
            for seat in position.movers:
                [(view, form)] = game.roles[seat].views.items()
                assert batch.observe(view, ONLY, np.array([seat])).shape == (1, *form.shape)
                if game.string_views:
                    turn = batch.text(0, seat)
                    assert all(turn.find(move) == action for action, move in turn.moves.items())
    assert batch.returns(ONLY)[0].tolist() == record.returns[-1].tolist()
    return record


def main(asked):
    for each in asked:
        names, played = [each] if ":" in each else names_of(each), 0
        for name in names:
            start = time.process_time()
            try:
                returns = play_and_replay(name).returns.mean(axis=0).round(2)
                outcome, played = f"mean returns {returns[:4]}", played + 1
            except ArenaError as error:
                outcome = f"REFUSED: {error}"
            except Exception as error:
                outcome = f"FAILED: {error!r}"
            print(f"{name} ({time.process_time() - start:.0f} s): {outcome}", flush=True)
        print(f"{each}: {played} of {len(names)} play", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
