"""What only a few games have. A game or batch opts in by defining a protocol's member."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol, runtime_checkable

from arena.games.arrays import Array, Bools, Floats, Ints, Keys


@dataclass(frozen=True)
class Judge:
    """A solver or a strong searcher, against which moves are measured."""

    description: str
    view: str
    values: Callable[[Array], Array]
    """From movers' views to the worth of each action to its mover. Illegal ones are ignored."""
    positions: int
    """About how many positions of a match to judge, so that it takes seconds."""
    tolerance: float = 0.0
    """How far below the highest worth a move is still among the best."""


@dataclass(frozen=True)
class Notation:
    """A standard file format for episodes, such as PGN."""

    suffix: str
    media_type: str
    write: Callable[[Sequence[int], Sequence[str], Sequence[float] | None, date, int], str]
    """Takes an episode's actions, the name in each seat, the returns if it is over, the day of
    its match, and its number there.

    The texts of several episodes, one after another, make one file.
    """


@dataclass(frozen=True)
class Missing:
    """What a game needs that this machine lacks."""

    what: str
    """Such as `the package minigrid` or `Node.js`."""
    command: str
    """A line for the shell that installs it."""
    folder: str | None = None
    """Where to run the command, in words, if that matters."""

    def explain(self, subject: str) -> str:
        run = f"In {self.folder}, run" if self.folder else "Run"
        return f"{subject} is not ready: it needs {self.what}. {run}: {self.command}"


@runtime_checkable
class NeedsInstalling(Protocol):
    def missing(self) -> Missing | None:
        """None if all is installed. It is asked often, so it imports nothing and starts nothing.

        Ask through `readiness.missing`.
        """


@runtime_checkable
class HasJudge(Protocol):
    @property
    def judge(self) -> Judge:
        """For turn-based games with no chance and no secrets: it says which moves were best."""


@runtime_checkable
class HasNotation(Protocol):
    notation: Notation


@runtime_checkable
class HasHeldOut(Protocol):
    held_out: Sequence[Mapping[str, object]]
    """Parameters that agents should not train on. Their results are reported apart."""


@runtime_checkable
class HasObjectives(Protocol):
    objectives: Sequence[str]
    """The metrics of which a return is a weighted sum. More of each is better."""


@runtime_checkable
class HasOutcomes(Protocol):
    def outcomes(self, returns: Floats) -> Floats:
        """Who won (1), drew (0) or lost (-1), where a return above the mean is not the test."""


@runtime_checkable
class LimitsOpenings(Protocol):
    def opening_moves(self, episodes: Ints, seats: Ints) -> Bools:
        """Those of a batch's legal moves from which a random opening is drawn."""


@runtime_checkable
class MeasuresLuck(Protocol):
    def chance_luck(self, histories: Ints, lengths: Ints, deals: Keys) -> Floats:
        """Episodes by all seats but the last: what chance gave, in a zero-sum game's batch.

        Its mean is zero however the agents play. It takes the record's `actions` and `lengths`.
        """


@runtime_checkable
class ValuesMoves(MeasuresLuck, Protocol):
    def add_move_luck(self, luck: Floats, episodes: Ints, weights: Floats, actions: Ints) -> None:
        """Adds the luck of moves that were drawn from these weights, and are not yet played.

        A row without a finite, positive total adds nothing.
        """


@runtime_checkable
class SeatsTalkers(Protocol):
    def seat_talkers(self, talkers: Bools) -> None:
        """Episodes by seats: whose agents read the text view. Until told, assume nobody's do.

        A batch is told before the first move, so that turns only for talk can skip the rest.
        """


@runtime_checkable
class Truncates(Protocol):
    def truncated(self, episodes: Ints) -> Bools:
        """Finished episodes by seats: whom a time limit stopped in a state that is not terminal.

        A learner bootstraps from such a seat's last observation. Ask through `truncations`.
        """


@runtime_checkable
class WithholdsSpeech(Protocol):
    def audible(self, episode: int, seat: int, words: str) -> bool:
        """Whether others hear these words of a mover. A batch may withhold a spoken secret."""
