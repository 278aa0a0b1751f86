"""Two partners and a scripted third party on a map of rooms. Everyone sees everything."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import permutations
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.options import Options
from arena.games.sampling import even_chances
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

WAIT = 0
"""A room's number is the action that goes there, and the last action uses what is in a room."""
STATE_VIEW = "state"
NAMES = ("Alder", "Birch")


class State(NamedTuple):
    rooms: tuple[int, int]
    """The partners'."""
    rival: int
    """The thief's room, or the killer's."""
    marks: tuple[int, ...]
    """The game's own counters, such as for its doors."""
    won: bool | None = None


class PursuitParameters(Options):
    turns: int = Field(30, ge=1, le=200, description="After this many, the partners have lost.")
    random_start: bool = Field(False, description="All three start in different rooms, at random.")


class Pursuit(Game):
    kind = Kind.COOPERATIVE
    min_return, max_return = 0.0, 1.0
    simultaneous = True
    move_notation = 'A move is like "go to 3", or "wait".'
    drawing = "pursuit"
    shard_episodes = 1024
    variants = ({"random_start": True},)
    held_out: Sequence[Mapping[str, object]] = variants
    Parameters = PursuitParameters
    parameters: PursuitParameters

    exits: ClassVar[Mapping[int, tuple[int, ...]]]
    places: ClassVar[Mapping[int, tuple[int, int]]]
    """Where each room is drawn."""
    first: ClassVar[State]
    mark_sizes: ClassVar[tuple[int, ...]]
    marks_layout: ClassVar[str]
    rival_name: ClassVar[str]
    use_name: ClassVar[str]
    success: ClassVar[str]
    """What winning is called in metrics."""

    def __init__(self, parameters: PursuitParameters) -> None:
        super().__init__(parameters)
        self.use, rooms = len(self.exits) + 1, len(self.exits)
        layout = (
            f"One-hot: its room, its partner's and the {self.rival_name}'s; {self.marks_layout}; "
            "its seat. Then the share of turns left."
        )
        view = View((3 * rooms + sum(self.mark_sizes) + 3,), layout, binary=False)
        self.roles = (Role("partner", Discrete(self.use + 1), {VECTOR_VIEW: view}),) * 2
        self.has_chance |= parameters.random_start

    @abstractmethod
    def open_exits(self, state: State, room: int) -> Sequence[int]: ...

    @abstractmethod
    def can_use(self, state: State, room: int) -> bool: ...

    @abstractmethod
    def successors(self, state: State, moves: tuple[int, int]) -> list[State]:
        """All equally likely."""

    @abstractmethod
    def facts(self, state: State) -> list[str]:
        """Sentences on all but where the three are."""

    @abstractmethod
    def scenery(self, state: State) -> Json:
        """For the drawing: `notes` by room, and the `doors`."""

    @abstractmethod
    def reward(self, turns: Ints) -> Floats:
        """For winning in that many turns."""

    def actions(self, state: State, seat: int) -> list[int]:
        room = state.rooms[seat]
        return [
            WAIT,
            *sorted(self.open_exits(state, room)),
            *[self.use] * self.can_use(state, room),
        ]

    def destinations(self, state: State, moves: tuple[int, int]) -> tuple[int, int]:
        first, second = (
            m if m in self.exits else r for m, r in zip(moves, state.rooms, strict=True)
        )
        return first, second

    @cached_property
    def starts(self) -> list[State]:
        if not self.parameters.random_start:
            return [self.first]
        trios = permutations(self.exits, 3)
        return [self.first._replace(rooms=(one, two), rival=rival) for one, two, rival in trios]

    def map_in_words(self) -> str:
        ways = (f"{room} to {', '.join(map(str, sorted(to)))}" for room, to in self.exits.items())
        return f"The rooms lead: {'; '.join(ways)}."

    def start(self, deals: Keys) -> "PursuitBatch":
        return PursuitBatch(self, len(deals))

    def seat_name(self, seat: int) -> str:
        return NAMES[seat]


class PursuitBatch(ArrayBatch):
    def __init__(self, game: Pursuit, size: int) -> None:
        self.game = game
        self.states = objects([game.first] * size)
        self.undecided = objects([game.starts if len(game.starts) > 1 else []] * size)
        """The states among which chance is about to choose."""
        self.turns = np.zeros(size, np.int64)
        self.last = np.zeros((size, 2), np.int64)

    def movers(self, episodes: Ints) -> Bools:
        going = [self.states[e].won is None and not self.undecided[e] for e in episodes.tolist()]
        moving = np.array(going, np.bool_) & (self.turns[episodes] < self.game.parameters.turns)
        return np.stack([moving, moving], axis=1)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        legal = np.zeros((len(episodes), self.game.use + 1), np.bool_)
        for row, state, seat in zip(legal, self.states[episodes], seats.tolist(), strict=True):
            row[self.game.actions(state, seat)] = True
        return legal

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.turns[episodes] += 1
        self.last[episodes] = actions
        for episode, (first, second) in zip(episodes.tolist(), actions.tolist(), strict=True):
            outcomes = self.game.successors(self.states[episode], (first, second))
            if len(outcomes) > 1:
                self.undecided[episode] = outcomes
            else:
                self.states[episode] = outcomes[0]

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        counts = np.array([len(each) for each in self.undecided[episodes]], np.int64)
        return even_chances(episodes, counts)

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        for episode, outcome in zip(episodes.tolist(), outcomes.tolist(), strict=True):
            self.states[episode], self.undecided[episode] = self.undecided[episode][outcome], []

    def returns(self, episodes: Ints) -> Floats:
        earned = self._won(episodes) * self.game.reward(self.turns[episodes])
        return np.stack([earned, earned], axis=1)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        won, turns, success = self._won(episodes), self.turns[episodes], self.game.success
        return {
            f"{success}_rate": won.astype(np.float64),
            f"turns_to_{success}": np.where(won, turns, np.nan),
            "turns": turns.astype(np.float64),
        }

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        if view == STATE_VIEW:
            return self.states[episodes]
        game = self.game
        sizes = [*[len(game.exits)] * 3, *game.mark_sizes, 2]
        places = [
            (state.rooms[seat] - 1, state.rooms[1 - seat] - 1, state.rival - 1, *state.marks, seat)
            for state, seat in zip(self.states[episodes], seats.tolist(), strict=True)
        ]
        vectors = np.zeros((len(episodes), sum(sizes) + 1), np.float32)
        columns = np.array(places, np.int64).reshape(-1, len(sizes)) + np.cumsum([0, *sizes[:-1]])
        np.put_along_axis(vectors, columns, 1, axis=1)
        vectors[:, -1] = 1 - self.turns[episodes] / game.parameters.turns
        return vectors

    def text(self, episode: int, seat: int) -> TextTurn:
        game, turn = self.game, int(self.turns[episode])
        lines = [f"You are {NAMES[seat]}. It is turn {turn + 1} of {game.parameters.turns}."]
        if turn:
            first, second = (self.move_name(episode, 0, move) for move in self.last[episode])
            lines.append(f"Last turn's moves: {NAMES[0]}, {first}; {NAMES[1]}, {second}.")
        actions = game.actions(self.states[episode], seat)
        moves = {action: self.move_name(episode, seat, action) for action in actions}
        return TextTurn("\n".join([*lines, self._position(episode)]), moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return {WAIT: "wait", self.game.use: self.game.use_name}.get(action, f"go to {action}")

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        game, state = self.game, self.states[episode]
        return {
            "text": self._position(episode),
            "map": [[room, *game.places[room], list(exits)] for room, exits in game.exits.items()],
            "rooms": list(state.rooms),
            "rival": [game.rival_name, state.rival],
            **game.scenery(state),
        }

    def _position(self, episode: int) -> str:
        state = self.states[episode]
        return (
            f"{NAMES[0]} is in room {state.rooms[0]}, {NAMES[1]} in room {state.rooms[1]}, and the "
            f"{self.game.rival_name} in room {state.rival}. {' '.join(self.game.facts(state))}"
        )

    def _won(self, episodes: Ints) -> Bools:
        return np.array([bool(state.won) for state in self.states[episodes]], np.bool_)
