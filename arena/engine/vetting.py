"""Checks answers before a game sees them, so that a game only ever gets legal, plain numbers."""

import numpy as np
from numba import njit

from arena.games.arrays import Array, Bools, Ints
from arena.games.contract import Batch, Game, blank_actions
from arena.games.decisions import Answers, Fault
from arena.games.spaces import Continuous


def vet(
    game: Game, batch: Batch, answers: Answers, episodes: Ints, seats: Ints
) -> tuple[Array, Ints | None]:
    """The actions, and a `Fault` or 0 for each if there is any."""
    space = game.roles[seats[0]].actions
    if isinstance(space, Continuous):
        actions, wrong, fault = _vet_continuous(game, space, answers.actions, len(seats))
    else:
        actions, wrong, fault = _vet_discrete(batch.legal(episodes, seats), answers.actions)
    if answers.faults is None:
        return actions, np.where(wrong, fault, 0) if wrong.any() else None
    faults = np.where(answers.faults > 0, answers.faults, wrong * fault)
    return actions, faults if faults.any() else None


def _vet_discrete(legal: Bools, given: Array) -> tuple[Array, Bools, Fault]:
    rows = len(legal)
    if given.shape != (rows,) or given.dtype.kind not in "iu":
        return np.zeros(rows, np.int64), np.ones(rows, np.bool_), Fault.ILLEGAL
    actions = given.astype(np.int64)
    return actions, _replace_illegal(np.ascontiguousarray(legal), actions), Fault.ILLEGAL


@njit(cache=True, nogil=True)
def _replace_illegal(legal: Bools, actions: Ints) -> Bools:
    """Which actions were illegal. Those become 0, so that nothing is indexed by them."""
    wrong = np.zeros(len(actions), np.bool_)
    for row, action in enumerate(actions):
        if not (0 <= action < legal.shape[1] and legal[row, action]):
            wrong[row], actions[row] = True, 0
    return wrong


def _vet_continuous(
    game: Game, space: Continuous, given: Array, rows: int
) -> tuple[Array, Bools, Fault]:
    actions = blank_actions(game, rows)
    if given.shape != (rows, space.size) or given.dtype.kind not in "iuf":
        return actions, np.ones(rows, np.bool_), Fault.ILLEGAL
    actions[:, : space.size] = np.clip(given, space.low, space.high)
    return actions, np.asarray(~np.isfinite(given).all(axis=1)), Fault.NAN
