"""For the games of one seat in a world: single steps, and a digest of all that a match showed."""

import hashlib
import os
import subprocess
import sys

import numpy as np

from arena.engine.replay import positions
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.manual import ROOT

SEAT = np.array([0])


def play(batch, action):
    batch.step(ONLY, np.array([[action]]), {})


def digest_here(name, agent):
    """Of two episodes, which are played and then replayed."""
    game, digest = load_game(name), hashlib.sha256()
    record = record_of(game, agent, episodes=2)
    for number in range(2):
        for position in positions(game, record.episode(number)):
            digest.update(repr(position.batch.frame(0, [0])).encode())
        assert position.batch.returns(ONLY)[0] == record.returns[number]
        assert not position.movers
    return digest.hexdigest()


def digest_elsewhere(name, agent, **variables):
    """All that the other process printed, so a library's own output would spoil it."""
    code = f"import {__name__} as it; print(it.digest_here({name!r}, {agent!r}), end='')"
    environment = {**os.environ, "PYTHONHASHSEED": "123", **variables}
    return subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=environment, text=True
    )
