"""An OpenSpiel game: its traits, read from the library, and its states in lockstep."""

import copy
import math
from array import array
from collections import Counter, deque
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from arena.errors import UnsupportedGame
from arena.games.adapters.common import AdaptedGame, blaming, require_seats, shard_size
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import CHANCE, Batch, Kind, Speech
from arena.games.decisions import TextTurn
from arena.games.history import first_told
from arena.games.options import Options
from arena.games.spaces import (
    INFORMATION_STATE_VIEW,
    OPENSPIEL_VIEW,
    TEXT_VIEW,
    Discrete,
    Role,
    View,
)

SEED_PARAMETER = "rng_seed"
LONGEST_EPISODE = 100_000
PARTNERSHIP_GAMES = ("bridge", "euchre", "spades", "tiny_bridge_4p", "python_team_dominoes")
"""Four seats, of which those that face each other are partners."""

GameType = pyspiel.GameType
OBSERVATION_VIEW = "openspiel_observation"
AT_CHANCE, OVER = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
SIMULTANEOUS = int(pyspiel.PlayerId.SIMULTANEOUS)
FEW_ACTIONS = 32
"""Up to here a whole mask is quicker to fetch than a list of the legal actions."""
FRAME_CHARACTERS = 4000


class OpenSpielGame(AdaptedGame):
    """`settings` holds OpenSpiel's `name` for the game, and its parameters."""

    binary_tensors = False
    planes: tuple[str, ...] = ()

    def __init__(self, parameters: Options, settings: Mapping[str, Any]) -> None:
        super().__init__(parameters)
        self.settings = settings
        self.library = library = self._load({})
        self.traits = traits = library.get_type()
        self._refuse_the_unplayable()
        self.simultaneous = traits.dynamics == GameType.Dynamics.SIMULTANEOUS
        self.has_chance = traits.chance_mode != GameType.ChanceMode.DETERMINISTIC
        self.hidden_information = traits.information == GameType.Information.IMPERFECT_INFORMATION
        # Copies of a state would share the generator of its game.
        self.forkable = traits.chance_mode != GameType.ChanceMode.SAMPLED_STOCHASTIC
        self.turn_limit = min(library.max_game_length(), LONGEST_EPISODE)
        self._read_returns()

        views = self._tensor_views()
        self.action_count = library.num_distinct_actions()
        self.roles = (Role("player", Discrete(self.action_count), views),) * library.num_players()
        recalls = traits.provides_information_state_string
        has_words = recalls or traits.provides_observation_string
        offered = {INFORMATION_STATE_VIEW: recalls, TEXT_VIEW: has_words}
        self.string_views = tuple(view for view, available in offered.items() if available)
        sizes = [math.prod(view.shape) for view in views.values()]
        widest = max(self.action_count, library.max_chance_outcomes(), self.turn_limit, *sizes)
        self.shard_episodes = shard_size(widest, most=2048)

    def start(self, deals: Keys) -> "OpenSpielBatch":
        return OpenSpielBatch(self, self.new_states(deals))

    def new_states(self, deals: Keys) -> list[Any]:
        """A game that samples its own chance is loaded anew for each episode, with its seed."""
        if self.forkable:
            return [self.library.new_initial_state() for _ in deals]
        seeds = (deals % (2**31 - 1)).tolist()
        return [self._load({SEED_PARAMETER: seed}).new_initial_state() for seed in seeds]

    def introduction(self, seat: int) -> str:
        """The first line of a seat's text view."""
        return f"You are {self.seat_name(seat)}."

    def make_observer(self, view: str) -> Any:
        recall = view == OPENSPIEL_VIEW and self.traits.provides_information_state_tensor
        kind = pyspiel.IIGObservationType(perfect_recall=True) if recall else None
        return make_observation(self.library, kind)

    def _load(self, more: Mapping[str, Any]) -> Any:
        settings = {**self.settings, **more}
        return pyspiel.load_game(settings.pop("name"), settings)

    def _refuse_the_unplayable(self) -> None:
        traits = self.traits
        if traits.dynamics == GameType.Dynamics.MEAN_FIELD:
            raise UnsupportedGame(
                f"{self.id} is a mean-field game: one player against a distribution. "
                "Arena needs a game with seats."
            )
        require_seats(self.id, self.library.num_players())
        samples = traits.chance_mode == GameType.ChanceMode.SAMPLED_STOCHASTIC
        wraps = any(isinstance(value, Mapping) for value in self.settings.values())
        if samples and (wraps or SEED_PARAMETER not in traits.parameter_specification):
            raise UnsupportedGame(
                f"{self.id} samples its own chance and takes no {SEED_PARAMETER}, so its "
                "episodes could not be replayed. If it wraps another game, play that one."
            )

    def _read_returns(self) -> None:
        library, utility = self.library, self.traits.utility
        alone = library.num_players() == 1
        cancels = utility in (GameType.Utility.ZERO_SUM, GameType.Utility.CONSTANT_SUM)
        self.zero_sum = cancels and not alone
        self.offset = (library.utility_sum() or 0) / library.num_players() if self.zero_sum else 0
        self.min_return = library.min_utility() - self.offset
        self.max_return = library.max_utility() - self.offset
        if not 0 < self.max_return - self.min_return < math.inf:
            raise UnsupportedGame(
                f"{self.id} has returns from {self.min_return} to {self.max_return}, which cannot "
                "be rated. Change its parameters."
            )
        if self.settings["name"] in PARTNERSHIP_GAMES:
            self.teams = (0, 1, 0, 1)
        if alone:
            self.kind = Kind.SOLO
        elif self.zero_sum or self.teams:
            self.kind = Kind.COMPETITIVE
        else:
            identical = utility == GameType.Utility.IDENTICAL
            self.kind = Kind.COOPERATIVE if identical else Kind.MIXED_MOTIVE
        self.for_chips = self.zero_sum and self.max_return > 1

    def _tensor_views(self) -> dict[str, View]:
        """The first is the one that OpenSpiel's `rl_environment` trains on."""
        shapes = {}
        # A game written in Python may declare tensors that its observer does not make.
        in_python = hasattr(self.library, "make_py_observer")
        if in_python and getattr(self.make_observer(OPENSPIEL_VIEW), "tensor", None) is None:
            return {}
        if self.traits.provides_information_state_tensor:
            shapes["information-state"] = self.library.information_state_tensor_shape()
        if self.traits.provides_observation_tensor:
            shapes["observation"] = self.library.observation_tensor_shape()
        low, high = (0, 1) if self.binary_tensors else (-math.inf, math.inf)
        planes_first = self.library.observation_tensor_layout() == pyspiel.TensorLayout.CHW
        return {
            name: View(
                tuple(shape),
                f"OpenSpiel's {tensor} tensor.",
                low,
                high,
                self.binary_tensors,
                channel_axis=(0 if planes_first else -1) if len(shape) == 3 else None,
                planes=self.planes,
            )
            for name, (tensor, shape) in zip(
                (OPENSPIEL_VIEW, OBSERVATION_VIEW), shapes.items(), strict=False
            )
        }


class OpenSpielBatch(Batch):
    """A move costs a few calls into C++, so nothing is asked twice."""

    def __init__(self, game: OpenSpielGame, states: list[Any]) -> None:
        self.game = game
        self.states = objects(states)
        # Mapping a class's methods over the states keeps the loops out of Python.
        self._api: Any = type(states[0]) if states else pyspiel.State
        self.turns = np.zeros(len(states), dtype=np.int64)
        self.player = np.zeros(len(states), dtype=np.int64)
        # Where players take turns, the one mask of an episode is its mover's.
        masks = game.seats if game.simultaneous else 1
        self.masks = np.zeros((len(states), masks, game.action_count), dtype=np.bool_)
        self._observers: dict[str, Any] = {}
        self._note_movers(np.arange(len(states)), states)

    def movers(self, episodes: Ints) -> Bools:
        if self.game.simultaneous:
            return np.asarray(self.masks[episodes].any(axis=2))
        return np.asarray(self.player[episodes, None] == np.arange(self.game.seats))

    def truncated(self, episodes: Ints) -> Bools:
        """Only Arena's own limit on turns. A cap in the game's rules gives a terminal state."""
        cut = np.array([not state.is_terminal() for state in self.states[episodes]], np.bool_)
        return cut[:, None].repeat(self.game.seats, axis=1)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return np.asarray(self.masks[episodes, seats if self.game.simultaneous else 0])

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        states, players = self.states[episodes].tolist(), self.player[episodes]
        with blaming(self.game.id, "playing a move"):
            if self.game.simultaneous:
                joint = np.where(self.movers(episodes), actions, pyspiel.INVALID_ACTION).tolist()
                for state, player, moves in zip(states, players.tolist(), joint, strict=True):
                    if player == SIMULTANEOUS:
                        state.apply_actions(moves)
                    else:
                        state.apply_action(moves[player])
            else:
                chosen = actions[np.arange(len(episodes)), players].tolist()
                deque(map(self._api.apply_action, states, chosen), maxlen=0)
            self.turns[episodes] += 1
            self._note_movers(episodes, states)

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        waiting = episodes[self.player[episodes] == AT_CHANCE]
        if not len(waiting):
            return waiting, np.empty((0, 0))
        lotteries = [state.chance_outcomes() for state in self.states[waiting]]
        flat = chain.from_iterable(chain.from_iterable(lotteries))
        outcomes, chances = np.fromiter(flat, dtype=np.float64).reshape(-1, 2).T
        width = max(self.game.library.max_chance_outcomes(), int(outcomes.max()) + 1)
        odds = np.zeros((len(waiting), width))
        rows = np.repeat(np.arange(len(waiting)), list(map(len, lotteries)))
        np.add.at(odds, (rows, outcomes.astype(np.int64)), chances)
        return waiting, odds

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        states = self.states[episodes].tolist()
        with blaming(self.game.id, "dealing"):
            deque(map(self._api.apply_action, states, outcomes.tolist()), maxlen=0)
            self._note_movers(episodes, states)

    def returns(self, episodes: Ints) -> Floats:
        flat = chain.from_iterable(state.returns() for state in self.states[episodes])
        earned: Floats = np.fromiter(flat, dtype=np.float64)
        earned = earned.reshape(len(episodes), self.game.seats)
        if self.game.offset:
            earned -= self.game.offset * earned.any(axis=1, keepdims=True)
        return earned

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        pairs = zip(self.states[episodes].tolist(), seats.tolist(), strict=True)
        with blaming(self.game.id, f"making its {view} view"):
            if view == INFORMATION_STATE_VIEW:
                return objects([state.information_state_string(seat) for state, seat in pairs])
            if view not in self._observers:
                self._observers[view] = self.game.make_observer(view)
            observer = self._observers[view]
            # An observer in C++ lies behind a Python wrapper that only passes the call on.
            fill = getattr(observer, "_observation", observer).set_from
            source, size = memoryview(observer.tensor), len(observer.tensor)
            tensors = np.empty(len(episodes) * size, dtype=observer.tensor.dtype)
            # Memory views copy a row in a fraction of the time that arrays take.
            rows, start = memoryview(tensors), 0  # type: ignore[arg-type]
            for state, seat in pairs:
                fill(state, seat)
                rows[start : start + size] = source
                start += size
        shape = self.game.roles[0].views[view].shape
        return tensors.astype(np.float32, copy=False).reshape(len(episodes), *shape)

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        """OpenSpiel does not say who sees a move, so a replay shows it to its maker alone."""
        if not self.game.hidden_information:
            return None
        return [] if seat == CHANCE else [seat]

    def text(self, episode: int, seat: int) -> TextTurn:
        actions = self.legal(np.array([episode]), np.array([seat]))[0].nonzero()[0].tolist()
        names = [self.move_name(episode, seat, action) for action in actions]
        uses = Counter(names)
        moves = {
            action: name if uses[name] == 1 else f"{name} #{action}"
            for action, name in zip(actions, names, strict=True)
        }
        seen = self._seen_by(episode, seat)
        return TextTurn(f"{self.game.introduction(seat)}\n{seen}".rstrip(), moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        name = self.states[episode].action_to_string(seat, action)
        return " ".join(name.split()).strip(", ") or str(action)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        """Some games, such as the repeated ones, print their whole history."""
        text, over = self._description(episode, informed), self.states[episode].is_terminal()
        first = first_told(len(text), FRAME_CHARACTERS, over=over)
        return {"text": f"…{text[first:]}" if first else text}

    def _description(self, episode: int, informed: Collection[int]) -> str:
        game = self.game
        # A lone player is all the seats, and must not see the cards to come.
        playing_alone = game.solo and not self.states[episode].is_terminal()
        if not game.hidden_information or (len(set(informed)) == game.seats and not playing_alone):
            return str(self.states[episode]).rstrip()
        shares = [
            f"{game.seat_name(seat)} sees:\n{self._seen_by(episode, seat)}"
            for seat in (sorted(informed) if game.string_views else [])
        ]
        return "\n\n".join(shares) or "The position holds secrets, so it is not shown."

    def fork(self, episodes: Ints) -> Self:
        if not self.game.forkable:
            raise NotImplementedError
        twin = copy.copy(self)
        twin.states = objects([state.clone() for state in self.states[episodes]])
        twin.turns, twin.player = self.turns[episodes], self.player[episodes]
        twin.masks, twin._observers = self.masks[episodes], {}
        return twin

    def _note_movers(self, episodes: Ints, states: list[Any]) -> None:
        """Note who is to move and what is legal. An episode that outlasts its limit is over."""
        players = np.fromiter(map(self._api.current_player, states), np.int64, len(states))
        players[(self.turns[episodes] >= self.game.turn_limit) & (players != AT_CHANCE)] = OVER
        self.player[episodes] = players
        if not self.game.simultaneous:
            self._note_legal(episodes[players >= 0], 0)
            return
        self.masks[episodes] = False
        for seat in range(self.game.seats):
            asked = episodes[(players == seat) | (players == SIMULTANEOUS)]
            self._note_legal(asked, seat, repeat(seat))

    def _note_legal(self, episodes: Ints, slot: int, *seats: Iterable[int]) -> None:
        """No list outlives its turn of the loop: thousands would keep the collector busy."""
        states, count = self.states[episodes].tolist(), self.game.action_count
        if count <= FEW_ACTIONS:
            flags = b"".join(map(bytes, map(self._api.legal_actions_mask, states, *seats)))
            self.masks[episodes, slot] = np.frombuffer(flags, np.bool_).reshape(-1, count)
            return
        actions, counts = array("q"), array("q")
        for legal in map(self._api.legal_actions, states, *seats):
            actions.fromlist(legal)
            counts.append(len(legal))
        self.masks[episodes, slot] = False
        self.masks[np.repeat(episodes, np.asarray(counts)), slot, np.asarray(actions)] = True

    def _seen_by(self, episode: int, seat: int) -> str:
        """With nothing hidden, the information state is a list of ids; the board reads better.

        So it does alone, where there is no other player's history to recall.
        """
        state, traits = self.states[episode], self.game.traits
        secrets = self.game.hidden_information and not self.game.solo
        recall = secrets or not traits.provides_observation_string
        if recall and traits.provides_information_state_string:
            return str(state.information_state_string(seat)).rstrip()
        return str(state.observation_string(seat)).rstrip()
