"""The contract between a game and the engine.

A `Game` is the rules. A `Batch` is many episodes of it, which advance independently: every
method names the episodes it is about. At any time an episode waits for chance, waits for its
movers, or is over. What only a few games have is in `optional.py`.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import ClassVar, Literal, Self

import numpy as np

from arena.errors import BadInput
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.decisions import TextTurn
from arena.games.guessing import guesser
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.names import write_arguments
from arena.games.optional import Truncates
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, Continuous, FreeText, Role

CHANCE = -1
ONLY = np.array([0])
"""The episodes of a batch of one."""
TABLE_SEATS = 12
"""A game with more is crowded."""

Speech = Mapping[tuple[int, int], str]
"""What was said with a step's moves, by episode and seat. A free-text move is itself here, and a
mover without one has faulted."""


class Kind(StrEnum):
    COMPETITIVE = "competitive"
    COOPERATIVE = "cooperative"
    MIXED_MOTIVE = "mixed_motive"
    SOLO = "solo"
    """Every game of one seat, and no other."""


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
        """Expands a macro action into primitive steps, at least one. See `Game.goals`.

        Each is drawn when its turn has come, and must follow from the seat's view alone.
        """
        raise NotImplementedError

    def move_name(self, episode: int, seat: int, action: int) -> str:
        """How a replay lists the move that `seat` is about to make."""
        return self.text(episode, seat).moves[action]

    def speech_limit(self, episode: int, seat: int) -> int:
        """How many characters a mover may say with this move."""
        return 0

    def objection(self, episode: int, seat: int, move: str) -> str | None:
        """Why a mover's free text is no legal move, or None if it is one. It changes nothing."""
        return None

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        """What is played for a seat that faults, in games that play on."""
        return np.asarray(self.legal(episodes, seats).argmax(axis=1))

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
    earlier_versions: ClassVar[tuple[type["Game"], ...]] = ()
    """The rules of every released version before this one, through which their matches replay."""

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
    frames_show_secrets: bool = False
    """A frame for all seats shows more than they know together, so a lone player gets none."""
    simultaneous: bool = False
    has_speech: bool = False
    forkable: bool = True
    """Whether its batches can `fork`."""
    string_views: tuple[str, ...] = (TEXT_VIEW,)
    move_notation: str | None = None
    """How a move is written, for an LLM that is not told the legal ones. It is empty if the rules
    say so, and None if only the list can. It is versioned, as the rules are."""
    board_style: Literal["marks", "discs", "chess", "terrain", "picture"] | None = None
    """How the `board` of its text view is drawn for an LLM with `view=image`. With `picture`, the
    text view has one of its own instead."""
    goals: range = range(0)
    """The ids of the macro actions that the text view offers in place of primitive actions. They
    follow the actions' ids, and the first is played after a fault."""
    opening_length: int = 0
    """Random moves that start a rated block, so that deterministic agents vary."""
    shard_episodes: int = 8192
    """How many episodes to step together."""
    slow_steps: bool = False
    """Python steps its episodes one by one, so a trial of readings plays fewer."""
    episode_moves: int = 0
    """About how many moves an episode of such a game has, if that is known."""
    usual_episodes: int = 1000
    """How many a command plays unless it is told. Fewer where each takes a second."""
    large_views: ClassVar[Mapping[str, int]] = {}
    """Views that are costly to show and to read, each with a lower `shard_episodes`."""
    drawing: str | None = None
    """The module in `web/static/drawings` that draws this game's frames."""
    first_seat: int = 0
    """The seat that moves first, which a person is offered."""

    def __init__(self, parameters: Options) -> None:
        self.parameters = parameters

    @abstractmethod
    def start(self, deals: Keys) -> Batch:
        """One episode per key. Randomness that is no recorded chance event comes from the key."""

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {self.baseline: guesser() if self.free_text else RANDOM}

    def scenarios(self) -> list[Scenario]:
        """By default: alone among copies of each house agent, and, unless competing, self-play."""
        if self.solo:
            return [Scenario("alone", (None,))]
        if self.crowded and self.kind is not Kind.COMPETITIVE:
            return [Scenario.self_play(self.seats)]
        scenarios = [Scenario.alone_among(name, self.seats) for name in self.house_agents()]
        if self.kind is not Kind.COMPETITIVE:
            scenarios.append(Scenario.self_play(self.seats))
        return scenarios

    def seat_name(self, seat: int) -> str:
        return f"Player {seat + 1}"

    @property
    def seats(self) -> int:
        return len(self.roles)

    @property
    def solo(self) -> bool:
        """Agents then never meet, and are compared on the same deals."""
        return self.seats == 1

    @property
    def crowded(self) -> bool:
        """One seat among so many tells little, so an entrant holds a whole side."""
        return self.seats > TABLE_SEATS

    @property
    def continuous(self) -> bool:
        return isinstance(self.roles[0].actions, Continuous)

    @property
    def free_text(self) -> bool:
        return isinstance(self.roles[0].actions, FreeText)

    @property
    def baseline(self) -> str:
        """The house agent that anchors Elo, meets newcomers in a trial and stands in for others."""
        return "guess" if self.free_text else "random"

    @property
    def head_to_head(self) -> bool:
        """Whether results are pairwise, so that Elo and Nash averages apply."""
        return self.kind is Kind.COMPETITIVE and self.seats == 2

    @cached_property
    def name(self) -> str:
        """The shortest name that loads these rules. The registry gives old versions their key."""
        return unversioned_name(self)

    @property
    def key(self) -> str:
        """The name with the version: what is stored, since it always means the same rules."""
        return f"{self.id}-v{self.version}{_arguments(self)}"


def unversioned_name(game: Game) -> str:
    """The id with any parameters that differ from the defaults: what agents are told."""
    return game.id + _arguments(game)


def _arguments(game: Game) -> str:
    changed = game.parameters.model_dump(mode="json", exclude_defaults=True)
    return f"({write_arguments(changed)})" if changed else ""


def require_company(game: Game, purpose: str) -> None:
    """Refuses what makes no sense alone. `purpose` starts a sentence."""
    if game.solo:
        raise BadInput(
            f"{purpose} needs other players, and {game.name} has one seat. To rank agents in it, "
            "hold a tournament or compare them."
        )


def role_names(game: Game) -> list[str]:
    """Each once, in the order of the seats."""
    return list(dict.fromkeys(role.name for role in game.roles))


def seats_in_words(game: Game, names: Sequence[str] = ()) -> str:
    """A name for each seat, by default its role's. A crowd's are counted."""
    names = names or [role.name for role in game.roles]
    runs = (f"{len([*run])} × {name}" for name, run in groupby(names))
    return ", ".join(runs if game.crowded else names)


def view_names(game: Game) -> list[str]:
    tensors = dict.fromkeys(name for role in game.roles for name in role.views)
    return [*tensors, *game.string_views]


def blank_actions(game: Game, rows: int) -> Array:
    """Room for some actions. Continuous ones are padded to the widest role's."""
    sizes = [role.actions.size for role in game.roles if isinstance(role.actions, Continuous)]
    return np.zeros((rows, max(sizes)), np.float32) if sizes else np.zeros(rows, np.int64)


def truncations(batch: Batch, episodes: Ints) -> Bools:
    """Episodes by seats: who was truncated. Any other ending is a termination.

    That includes a forfeit, whose returns are final: it leaves a batch that still has movers.
    """
    movers = batch.movers(episodes)
    flags, over = np.zeros_like(movers), ~movers.any(axis=1)
    if over.any() and isinstance(batch, Truncates):
        flags[over] = batch.truncated(episodes[over])
    return flags


def forfeit_returns(game: Game, offenders: Bools) -> Floats:
    """Episodes by seats. The others share what the offenders lose; if all fault, all draw."""
    if game.teams:
        offenders = offenders @ np.equal.outer(game.teams, game.teams)
    guilty = offenders.sum(axis=1, keepdims=True)
    innocent = game.seats - guilty
    winnings = np.minimum(-game.min_return * guilty / np.maximum(innocent, 1), game.max_return)
    return np.where(innocent == 0, 0.0, np.where(offenders, game.min_return, winnings))
