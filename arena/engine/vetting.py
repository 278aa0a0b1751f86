"""Checks answers before a game sees them, so that a game only ever gets legal, plain moves."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from numba import njit

from arena.games.arrays import Array, Bools, Ints
from arena.games.contract import Batch, Game, blank_actions
from arena.games.decisions import Answers, Fault
from arena.games.free_text import check_move
from arena.games.spaces import Continuous, FreeText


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


def vet_free_text(
    game: Game, batch: Batch, answers: Answers, episodes: Ints, seats: Ints
) -> Answers:
    """The answers with only the texts that the game takes, and a fault for each of the rest."""
    limit = cast(FreeText, game.roles[seats[0]].actions).max_length
    faults = np.zeros(len(seats), np.int8) if answers.faults is None else answers.faults.copy()
    moves, notes = {}, dict(answers.notes)
    for row in np.flatnonzero(faults == 0).tolist():
        ticket = int(answers.tickets[row])
        objection = partial(batch.objection, int(episodes[row]), int(seats[row]))
        moves[ticket], fault, problem = check_move(answers.speech.get(ticket, ""), limit, objection)
        if fault:
            faults[row], notes[ticket] = fault, {**notes.get(ticket, {}), "error": problem}
    actions = np.zeros(len(seats), np.int64)
    return replace(answers, actions=actions, faults=faults, speech=moves, notes=notes)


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
