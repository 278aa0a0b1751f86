"""The contract between a game and the engine.

A `Game` is the rules. A `Batch` is many episodes of it, which advance independently: every
method names the episodes it is about. At any time an episode waits for chance, waits for its
movers, or is over.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import ClassVar, Self

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.commentary import Judge, Notation
from arena.games.decisions import TextTurn
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.names import write_arguments
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, Continuous, Role

CHANCE = -1
ONLY = np.array([0])
"""The episodes of a batch of one."""

Speech = Mapping[tuple[int, int], str]
"""What was said with a step's moves, by episode and seat."""


class Kind(StrEnum):
    COMPETITIVE = "competitive"
    COOPERATIVE = "cooperative"
    MIXED_MOTIVE = "mixed_motive"


class Batch(ABC):
    """Where a method takes `episodes` and `seats`, they pair up, and the seats share a role."""

    @abstractmethod
    def movers(self, episodes: Ints) -> Bools:
        """Episodes by seats: who must move now. Nobody, at a chance event or at the end."""

    @abstractmethod
    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        """Rows by actions, for movers. Never called where actions are continuous."""

    @abstractmethod
    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        """A fresh array with a row per pair. Any seat may look, in or out of turn."""

    @abstractmethod
    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        """Play every mover's legal action. `actions` is episodes by seats (by numbers).

        The engine holds simultaneous moves back until all are in, so none can leak.
        """

    @abstractmethod
    def returns(self, episodes: Ints) -> Floats:
        """Episodes by seats: what each has earned so far."""

    @abstractmethod
    def frame(self, episode: int, informed: Collection[int]) -> Json:
        """The position for drawing: what is public, and what the `informed` seats know.

        Its `text` field is shown where the game has no drawing.
        """

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        """Those of the episodes that wait for chance, and the probability of each outcome."""
        return episodes[:0], np.empty((0, 0))

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        raise NotImplementedError

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        """Who will see the move that `seat` (or CHANCE) is about to make; None for everyone."""
        return None

    def text(self, episode: int, seat: int) -> TextTurn:
        """For a mover, in games with a text view."""
        raise NotImplementedError

    def pursue(self, episode: int, seat: int, goal: int) -> Iterator[int]:
        """The actions, at least one, that carry out a goal. See `Game.goals`.

        Each is drawn when its turn has come, and must follow from the seat's view alone.
        """
        raise NotImplementedError

    def move_name(self, episode: int, seat: int, action: int) -> str:
        """How a replay lists the move that `seat` is about to make."""
        return self.text(episode, seat).moves[action]

    def seat_talkers(self, talkers: Bools) -> None:  # noqa: B027
        """Episodes by seats: whose agents read the text view. Unless told, assume nobody's do.

        It is called before the first move, so that turns which are only for talk can pass by
        the rest.
        """

    def speech_limit(self, episode: int, seat: int) -> int:
        """How many characters a mover may say with this move."""
        return 0

    def audible(self, episode: int, seat: int, words: str) -> bool:
        """Whether others hear these words of a mover. A game may withhold a spoken secret."""
        return True

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        """What is played for a seat that faults, in games that play on."""
        return np.asarray(self.legal(episodes, seats).argmax(axis=1))

    def opening_moves(self, episodes: Ints, seats: Ints) -> Bools:
        """The moves from which a random opening is drawn."""
        return self.legal(episodes, seats)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        """Measures of finished episodes: a value each, or one per seat. NaN does not count."""
        return {}

    def fork(self, episodes: Ints) -> Self:
        """A new batch of copies of these episodes, which may repeat; for searching."""
        raise NotImplementedError


class ArrayBatch(Batch):
    """A batch whose state is its array attributes, each with a row per episode."""

    def fork(self, episodes: Ints) -> Self:
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(twin, name, value[episodes])
        return twin


class Game(ABC):
    """Versioned rules with their parameters. Any change of behaviour is a new version."""

    Parameters: ClassVar[type[Options]] = Options
    variants: ClassVar[tuple[Mapping[str, object], ...]] = ()
    """Parameters worth showing and testing beside the defaults."""
    held_out: ClassVar[tuple[Mapping[str, object], ...]] = ()
    """Parameters that agents should not train on. Their results are reported apart."""
    earlier_versions: ClassVar[tuple[type["Game"], ...]] = ()
    """The rules of every released version before this one, through which their matches replay."""
    superseded: bool = False
    """Set by the registry, on a game that it took from `earlier_versions`."""

    id: str
    version: int
    title: str
    kind: Kind
    rules: str
    """As a player needs them. It is part of an LLM's prompt, so it is versioned too."""
    roles: tuple[Role, ...]
    """One per seat."""
    min_return: float
    max_return: float

    bounded: bool = True
    """If not, returns may pass `min_return` and `max_return`, which then only give the scale."""
    teams: tuple[int, ...] | None = None
    """Each seat's side. Blocks keep sides together, and a forfeit is the whole side's."""
    zero_sum: bool = False
    """A fault then forfeits the episode; otherwise the default move is played."""
    for_chips: bool = False
    """The size of a win counts, not only who won."""
    unit: str = "points"
    has_chance: bool = False
    """Whether anything is random: by chance events, or drawn from the deal's key."""
    hidden_information: bool = False
    simultaneous: bool = False
    has_speech: bool = False
    forkable: bool = True
    """Whether its batches can `fork`."""
    string_views: tuple[str, ...] = (TEXT_VIEW,)
    goals: range = range(0)
    """Where the moves of the text view are goals that take several steps: their numbers, which
    follow those of the actions."""
    opening_length: int = 0
    """Random moves that start a rated block, so that deterministic agents vary."""
    shard_episodes: int = 8192
    """How many episodes to step together."""
    large_views: ClassVar[Mapping[str, int]] = {}
    """Views that are costly to show and to read, each with a lower `shard_episodes`."""
    drawing: str | None = None
    """The module in `web/static/drawings` that draws this game's frames."""
    notation: Notation | None = None
    judge: Judge | None = None
    """For turn-based games with no chance and no secrets: it says which moves were best."""

    def __init__(self, parameters: Options) -> None:
        self.parameters = parameters

    @abstractmethod
    def start(self, deals: Keys) -> Batch:
        """One episode per key. Randomness that is no recorded chance event comes from the key."""

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM}

    def scenarios(self) -> list[Scenario]:
        """By default: alone among copies of each house agent, and, unless competing, self-play."""
        scenarios = [Scenario.alone_among(name, self.seats) for name in self.house_agents()]
        if self.kind is not Kind.COMPETITIVE:
            scenarios.append(Scenario.self_play(self.seats))
        return scenarios

    def forfeit_returns(self, offenders: Bools) -> Floats:
        """Episodes by seats. The others share what the offenders lose; if all fault, all draw."""
        if self.teams:
            offenders = offenders @ np.equal.outer(self.teams, self.teams)
        guilty = offenders.sum(axis=1, keepdims=True)
        innocent = self.seats - guilty
        winnings = np.minimum(-self.min_return * guilty / np.maximum(innocent, 1), self.max_return)
        return np.where(innocent == 0, 0.0, np.where(offenders, self.min_return, winnings))

    def outcomes(self, returns: Floats) -> Floats:
        """Episodes by seats: 1 for a win, 0 for a draw, -1 for a loss. Above the mean is a win."""
        return np.asarray(np.sign(returns * self.seats - (returns @ np.ones(self.seats))[:, None]))

    def blank_actions(self, rows: int) -> Array:
        """Room for some actions. Continuous ones are padded to the widest role's."""
        sizes = [role.actions.size for role in self.roles if isinstance(role.actions, Continuous)]
        return np.zeros((rows, max(sizes)), np.float32) if sizes else np.zeros(rows, np.int64)

    def seat_name(self, seat: int) -> str:
        return f"Player {seat + 1}"

    @property
    def seats(self) -> int:
        return len(self.roles)

    @property
    def role_names(self) -> list[str]:
        """Each once, in the order of the seats."""
        return list(dict.fromkeys(role.name for role in self.roles))

    @property
    def default_goal(self) -> int | None:
        """What a text agent pursues after a fault; None in games without goals."""
        return self.goals[0] if self.goals else None

    @property
    def continuous(self) -> bool:
        return isinstance(self.roles[0].actions, Continuous)

    @property
    def head_to_head(self) -> bool:
        """Whether results are pairwise, so that Elo and Nash averages apply."""
        return self.kind is Kind.COMPETITIVE and self.seats == 2

    @property
    def views(self) -> list[str]:
        tensors = dict.fromkeys(name for role in self.roles for name in role.views)
        return [*tensors, *self.string_views]

    @property
    def name(self) -> str:
        """The shortest name that loads these rules today."""
        return self.key if self.superseded else self.unversioned_name

    @property
    def unversioned_name(self) -> str:
        """The id with any parameters that differ from the defaults: what agents are told."""
        return self.id + self._arguments()

    @property
    def key(self) -> str:
        """The name with the version: what is stored, since it always means the same rules."""
        return f"{self.id}-v{self.version}{self._arguments()}"

    def _arguments(self) -> str:
        changed = self.parameters.model_dump(mode="json", exclude_defaults=True)
        return f"({write_arguments(changed)})" if changed else ""
