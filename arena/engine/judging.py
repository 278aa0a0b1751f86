"""The share of an agent's moves that were best, as SPIN-Bench reports it.

It is worked out from a record after the match, so playing pays nothing for it.
"""

from typing import NamedTuple

import numpy as np

from arena.engine.plan import DEAL_STREAM
from arena.engine.record import Record
from arena.errors import BadInput
from arena.games.arrays import Ints
from arena.games.contract import Game
from arena.games.keys import derive, root_key
from arena.games.optional import HasJudge, Judge


class Verdict(NamedTuple):
    best: int
    judged: int

    @property
    def share(self) -> float | None:
        return self.best / self.judged if self.judged else None


def require_judge(game: Game) -> Judge:
    if not isinstance(game, HasJudge):
        raise BadInput(
            f"{game.name} has no solver or searcher that could judge its moves. Ask for best "
            "moves in tic_tac_toe, connect_four, othello or chess."
        )
    return game.judge


def judge_moves(game: Game, record: Record, *, positions: int | None = None) -> list[Verdict]:
    """A verdict for each agent, on a random sample of at most `positions` of the moves.

    Openings are left out. So are positions in which every move is as good as any other, such as
    lost ones: they would flatter whoever loses.
    """
    judge = require_judge(game)
    starts = np.cumsum(record.lengths, dtype=np.int64) - record.lengths
    owners = np.repeat(np.arange(len(record)), record.lengths)
    turns = np.arange(len(owners)) - starts[owners]
    chosen = np.flatnonzero(record.counted[owners] & (turns >= record.plan.opening_length))
    shuffled = np.argsort(derive(root_key(record.plan.seed), chosen))
    chosen = chosen[shuffled[: positions or judge.positions]]
    if not len(chosen):
        return [Verdict(0, 0)] * record.plan.agent_count

    episodes, rows = np.unique(owners[chosen], return_inverse=True)
    batch = game.start(record.plan.keys(record.shard, DEAL_STREAM)[episodes])
    seats = np.zeros(len(chosen), dtype=np.int64)
    order, views, masks = [], [], []
    for turn in range(turns[chosen].max() + 1):
        due = np.flatnonzero(turns[chosen] == turn)
        if len(due):
            seats[due] = batch.movers(rows[due]).argmax(axis=1)
            order.append(due)
            views.append(batch.observe(judge.view, rows[due], seats[due]))
            masks.append(batch.legal(rows[due], seats[due]))
        going = np.unique(rows[turns[chosen] > turn])
        if len(going):
            played = record.actions[starts[episodes[going]] + turn].astype(np.int64)
            batch.step(going, np.repeat(played[:, None], game.seats, axis=1), {})

    legal, met = np.concatenate(masks), np.concatenate(order)
    values = np.where(legal, judge.values(np.concatenate(views)), -np.inf)
    good = values >= values.max(axis=1, keepdims=True) - judge.tolerance
    mattered = (good != legal).any(axis=1)
    was_best = good[np.arange(len(met)), record.actions[chosen[met]]] & mattered
    agents = record.plan.occupants(record.shard)[owners[chosen[met]], seats[met]]

    def count(moves: Ints) -> list[int]:
        return [int(n) for n in np.bincount(moves, minlength=record.plan.agent_count)]

    return list(map(Verdict, count(agents[was_best]), count(agents[mattered])))
