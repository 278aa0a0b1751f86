"""Reads a game's traits from OpenSpiel."""

import math
from collections.abc import Mapping
from typing import Any

import pyspiel
from open_spiel.python.observation import make_observation

from arena.errors import UnsupportedGame
from arena.games.adapters.common import AdaptedGame, require_seats, shard_size
from arena.games.adapters.openspiel.batch import OBSERVATION_VIEW, OpenSpielBatch
from arena.games.arrays import Keys
from arena.games.contract import Kind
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
OPENING_LENGTH = 2

GameType = pyspiel.GameType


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

    def start(self, deals: Keys) -> OpenSpielBatch:
        return OpenSpielBatch(self, self.new_states(deals))

    def new_states(self, deals: Keys) -> list[Any]:
        """A game that samples its own chance is loaded anew for each episode, with its seed."""
        if self.forkable:
            return [self.library.new_initial_state() for _ in deals]
        seeds = (deals % (2**31 - 1)).tolist()
        return [self._load({SEED_PARAMETER: seed}).new_initial_state() for seed in seeds]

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
        self.zero_sum = utility in (GameType.Utility.ZERO_SUM, GameType.Utility.CONSTANT_SUM)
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
        if self.zero_sum or self.teams:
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


class AnyOpenSpielGame(OpenSpielGame):
    """A game that Arena knows nothing more of than OpenSpiel declares."""

    version = 1

    def __init__(self, parameters: Options, settings: Mapping[str, Any]) -> None:
        self.id = f"openspiel:{settings['name']}"
        super().__init__(parameters, settings)
        self.title = self.traits.long_name
        manner = "at the same time" if self.simultaneous else "in turn"
        self.rules = (
            f"This is {self.title}, as OpenSpiel implements it ({self.library}). "
            f"{self.seats} players move {manner}. Your return lies between {self.min_return:g} "
            f"and {self.max_return:g}; make it as high as you can."
        )
        is_board = not (self.has_chance or self.hidden_information or self.simultaneous)
        # In a short game, such as tic-tac-toe or nim, random moves would decide the episode.
        if is_board and self.zero_sum and self.turn_limit >= 10 * OPENING_LENGTH:
            self.opening_length = OPENING_LENGTH

    def seat_name(self, seat: int) -> str:
        """Counted from 0, as in the library's own text."""
        return f"Player {seat}"
