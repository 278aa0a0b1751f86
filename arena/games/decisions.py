"""All that crosses between the engine and an agent: decisions out, answers back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys


class Fault(IntEnum):
    """What an agent can be blamed for. The numbers are stored in records."""

    ILLEGAL = 1
    UNPARSABLE = 2
    TRUNCATED = 3
    EMPTY = 4
    TIMEOUT = 5
    CRASH = 6
    NAN = 7

    @property
    def label(self) -> str:
        return self.name.lower()


class Board(NamedTuple):
    """The part of a situation that an image can show instead."""

    text: str
    """As the situation writes it."""
    cells: Sequence[str]
    """A character for each cell, in rows from the top."""
    rows: str = ""
    columns: str = ""
    """A character to label each."""


@dataclass(frozen=True)
class TextTurn:
    """The `text` view of one decision."""

    situation: str
    moves: Mapping[int, str]
    """The legal actions, or the macro actions on offer, each with its name in the prompt."""
    aliases: Mapping[str, int] = field(default_factory=dict)
    """Other exact notations of those actions, such as UCI beside SAN."""
    speech_limit: int = 0
    """How many characters the seat may say with this move."""
    board: Board | None = None
    move_limit: int = 0
    """Where the move is free text, how many characters it may have. `moves` is then empty."""
    objection: Callable[[str], str | None] = field(default=lambda move: None, compare=False)
    """Why the game would not take this text now; None if it would. Only for Arena's own code."""
    picture: Callable[[], Array] | None = field(default=None, compare=False)
    """Draws what the seat sees, as rows by columns by RGB. It is valid until the seat has moved."""

    def find(self, name: str) -> int | None:
        """The legal action with this name. Letter case counts only where it tells moves apart."""
        names = {**self.aliases, **{move: action for action, move in self.moves.items()}}
        name = " ".join(name.split())
        if name in names:
            return names[name]
        alike = {action for move, action in names.items() if move.casefold() == name.casefold()}
        return alike.pop() if len(alike) == 1 else None


@dataclass(frozen=True)
class Decisions:
    """The decisions waiting on one agent, a row each. All of them are for one role."""

    tickets: Ints
    """Names a seat of an episode, and stays the same for all of that seat's decisions."""
    seats: Ints
    observations: Array
    """Each seat's view; a `TextTurn` per row for the text view; empty rows for no view."""
    legal: Bools
    """Rows by actions. It has no columns where actions are continuous or free text, and goes on to
    the macro actions where a text view offers those instead."""
    keys: Keys
    """For sampling. Never pass these, or the tickets, to code from outside Arena."""
    memory: dict[str, Any] = field(default_factory=dict)
    """Kept for this agent until the shard ends, so the agent itself can serve many shards."""
    batch: Any = None
    """The episodes' `Batch`, only for Arena's own search and teams: it holds every secret."""
    last_notes: Mapping[int, Json] = field(default_factory=dict)
    """By ticket: the seat's latest note, also if it came from a journal. It holds every seat's."""

    def __len__(self) -> int:
        return len(self.tickets)

    def select(self, rows: Ints | Bools | slice) -> Self:
        return replace(
            self,
            tickets=self.tickets[rows],
            seats=self.seats[rows],
            observations=self.observations[rows],
            legal=self.legal[rows],
            keys=self.keys[rows],
        )


@dataclass(frozen=True)
class Answers:
    """Answers to any subset of the decisions asked. The engine checks that they are legal."""

    tickets: Ints
    actions: Array
    """An action id per row, or a row of numbers where actions are continuous."""
    faults: Ints | None = None
    """A `Fault` per row, or 0. The action of a row with a fault is ignored."""
    speech: Mapping[int, str] = field(default_factory=dict)
    """By ticket. Where moves are free text, it is the move, and the action is 0."""
    notes: Mapping[int, Json] = field(default_factory=dict)
    """By ticket, kept with the replay. `error` explains a fault; `usage` is summed by key."""
    weights: Floats | None = None
    """Rows by actions: what Arena drew the actions from. A row of zeros where it drew none."""

    @classmethod
    def failed(cls, tickets: Ints, fault: Fault, reason: str) -> Self:
        return cls(
            tickets,
            actions=np.zeros(len(tickets), dtype=np.int64),
            faults=np.full(len(tickets), fault, dtype=np.int8),
            # One note is enough to explain a whole batch.
            notes={int(ticket): {"error": reason} for ticket in tickets[:1]},
        )
