"""Moves stored as they are accepted, so that a slow match resumes without asking twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from arena.games.arrays import Ints, Json
from arena.games.decisions import Answers


@dataclass(frozen=True)
class Move:
    ticket: int
    turn: int
    action: int | list[float]
    fault: int = 0
    speech: str | None = None
    note: Json | None = None
    refused: bool = False
    """It is no move: the provider would not answer, and the block was dropped."""
    weights: list[float] | None = None
    """What the action was drawn from, so that a resumed match measures the same luck."""


class Journal(Protocol):
    def recall(self) -> Iterable[Move]: ...

    def store(self, moves: Sequence[Move]) -> None: ...


def to_moves(answers: Answers, turns: Ints) -> list[Move]:
    faults = np.zeros(len(turns), np.int8) if answers.faults is None else answers.faults
    columns = (answers.tickets, turns, answers.actions, faults)
    moves = [
        Move(ticket, turn, action, fault, answers.speech.get(ticket), answers.notes.get(ticket))
        for ticket, turn, action, fault in zip(*(each.tolist() for each in columns), strict=True)
    ]
    if answers.weights is None:
        return moves
    # JSON has no NaN, and nothing was drawn from a row with one.
    return [
        replace(move, weights=row.tolist()) if np.isfinite(row).all() else move
        for move, row in zip(moves, answers.weights, strict=True)
    ]


def to_answers(move: Move) -> Answers:
    return Answers(
        tickets=np.array([move.ticket]),
        actions=np.array([move.action]),
        faults=np.array([move.fault]),
        speech={move.ticket: move.speech} if move.speech else {},
        notes={move.ticket: move.note} if move.note else {},
        weights=None if move.weights is None else np.array([move.weights]),
    )
