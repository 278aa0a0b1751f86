"""The agents that a learner meets: loads them, and draws a lineup for each episode."""

import copy
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from arena.agents.loading import is_module
from arena.agents.spec import AgentSpec, distinct_names, parse_spec
from arena.engine.rollouts import LEARNER, Rollouts
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Floats, Ints
from arena.games.contract import Game, role_names
from arena.local.agents import AgentLike, specs_of
from arena.local.arguments import keeping_torch_settings
from arena.local.play import loaded
from arena.reports.leaderboard import Leaderboard, name_some

Weights: TypeAlias = Sequence[float] | Floats | Mapping[str, float] | Leaderboard | None

LEAST_NASH_WEIGHT = 1e-6
"""Anything smaller is the solver's rounding."""


class Opponents:
    """`places` lists the ways to seat the learner, each a list of seats. One is drawn for each
    episode. By default they are the single seats of the first role that the agents leave room for.
    """

    def __init__(
        self,
        game: Game,
        agents: Sequence[AgentLike],
        weights: Weights,
        *,
        places: list[list[int]] | None,
        mixed: bool,
        openings: bool,
        slots: int,
    ) -> None:
        self.game, self._mixed = game, mixed
        with ExitStack() as stack, keeping_torch_settings():
            named = stack.enter_context(specs_of(agents, house=game.house_agents()))
            specs = [_frozen(spec) for spec in named]
            if isinstance(weights, Leaderboard):
                specs += _house_agents_of(weights, game, _names(specs))
            self.names = _names(specs)
            table = _weight_table(game, self.names, weights)
            players = stack.enter_context(loaded(specs, game))
            self._fits = np.array(
                [[role.name in each.profile.roles for each in players] for role in game.roles]
            ).reshape(table.shape)
            self.places = places or _default_places(game, table * self._fits)
            self._shares = self._cumulative_shares(table)
            self.rollouts = Rollouts(
                game, players, self.names, self._draw, slots=slots, openings=openings
            )
            self.close = weakref.finalize(self, stack.pop_all().close)

    def set_weights(self, weights: Weights) -> None:
        self._shares = self._cumulative_shares(_weight_table(self.game, self.names, weights))
        self.rollouts.redeal()

    def require_open(self) -> None:
        if not self.close.alive:
            raise BadInput("This environment is closed, and so are its opponents. Make another.")

    def require_running(self) -> None:
        self.require_open()
        if not self.rollouts.running:
            raise BadInput("No episode is under way. Call reset() first.")

    def _cumulative_shares(self, table: Floats) -> Floats:
        running = np.cumsum(table * self._fits, axis=1)
        for seat, role in enumerate(self.game.roles):
            if not running[seat].any() and any(seat not in place for place in self.places):
                raise IncompatibleAgent(
                    f"No opponent with a weight above 0 can play {role.name} in {self.game.name}. "
                    "Add one that can, or give that seat to the learner."
                )
        return np.asarray(running / np.where(running[:, -1:] > 0, running[:, -1:], 1))

    def _draw(self, rng: np.random.Generator, count: int) -> Ints:
        # One number for the whole table seats the same agent wherever the weights are alike.
        numbers = rng.random((count, self.game.seats if self._mixed else 1))
        lineups: Ints = (numbers[:, :, None] >= self._shares).sum(axis=2)
        own = np.array(self.places)[rng.integers(len(self.places), size=count)]
        np.put_along_axis(lineups, own, LEARNER, axis=1)
        return lineups


def _names(specs: Sequence[AgentSpec]) -> list[str]:
    """As a tournament of them would have."""
    ordered = (replace(spec, options=dict(sorted(spec.options.items()))) for spec in specs)
    return distinct_names([spec.name for spec in ordered])


def _frozen(spec: AgentSpec) -> AgentSpec:
    """A module plays in evaluation mode, which must not reach one that is still being trained."""
    if spec.members:
        return replace(spec, members=tuple(map(_frozen, spec.members)))
    if not is_module(spec.target):
        return spec
    try:
        return replace(spec, target=copy.deepcopy(spec.target))
    except (RuntimeError, TypeError) as error:
        raise BadInput(
            f"{spec.name} cannot be copied to play as an opponent: {error} Save it as a file."
        ) from None


def _default_places(game: Game, table: Floats) -> list[list[int]]:
    vacant = {seat for seat in range(game.seats) if not table[seat].any()}
    seats = [seat for seat in range(game.seats) if vacant <= {seat}] or [min(vacant)]
    return [[seat] for seat in seats if game.roles[seat].name == game.roles[seats[0]].name]


def _nash_mixture(board: Leaderboard) -> dict[str, float]:
    weighed = {e.name: e.nash_weight or 0.0 for e in board.entries}
    return {name: weight * (weight > LEAST_NASH_WEIGHT) for name, weight in weighed.items()}


def _house_agents_of(board: Leaderboard, game: Game, given: Sequence[str]) -> list[AgentSpec]:
    """Those in its mixture that were not given. A board has only the names of the others."""
    mixtures = map(_nash_mixture, board.by_role())
    wanted = dict.fromkeys(name for each in mixtures for name in each if each[name])
    houses = game.house_agents()
    return [parse_spec(n) for n in wanted if n not in given and n.partition(",")[0] in houses]


def _weight_table(game: Game, names: Sequence[str], weights: Weights) -> Floats:
    """Seats by agents."""
    if not isinstance(weights, Leaderboard):
        return np.tile(_weight_row(names, weights), (game.seats, 1))
    mixtures = {board.role: _nash_mixture(board) for board in weights.by_role()}
    if not any(any(each.values()) for each in mixtures.values()):
        raise BadInput(
            "This leaderboard has no Nash mixture: only agents that have met head to head have "
            "one. Give the weights as numbers."
        )
    if unlisted := [n for n in names if all(n not in each for each in mixtures.values())]:
        raise BadInput(
            f"The leaderboard has no entry for {name_some(unlisted)}. Give each opponent its "
            "name there, as in arena.Agent(source, name=...)."
        )
    rows = {}
    for role in role_names(game):
        mixture = mixtures.get(role) or _nash_mixture(weights)
        rows[role] = _weight_row(names, {name: each for name, each in mixture.items() if each})
    return np.array([rows[role.name] for role in game.roles])


def _weight_row(names: Sequence[str], weights: object) -> Floats:
    if isinstance(weights, Mapping):
        if absent := [str(name) for name in weights if name not in names]:
            raise BadInput(
                f"There is a weight for {name_some(absent)}, but the opponents are: "
                f"{name_some(names, 20) or 'none'}. Add each to `opponents`, under that name."
            )
        weights = [weights.get(name, 0.0) for name in names]
    if not names:
        raise BadInput("No opponent was given. Name some, as in opponents=['random'].")
    try:
        row = np.ones(len(names)) if weights is None else np.array(weights, dtype=np.float64)
    except (TypeError, ValueError):
        row = np.empty(0)
    if row.shape != (len(names),) or not (np.isfinite(row).all() and row.min() >= 0 < row.max()):
        raise BadInput(
            f"The weights must be {len(names)} numbers, one for each opponent, none below 0 and "
            "not all 0; or such numbers by name; or a Leaderboard."
        )
    return np.asarray(row / row.max())
