"""An environment as a game. What it does not declare is inferred from a little random play."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pettingzoo import AECEnv, ParallelEnv

from arena.errors import BadInput, UnsupportedGame
from arena.games.adapters.common import blaming, require_seats, shard_size
from arena.games.adapters.pettingzoo import probing
from arena.games.adapters.pettingzoo.batch import EnvironmentGame
from arena.games.adapters.pettingzoo.generators import Globals, borrowed, call_apart, uses_globals
from arena.games.adapters.pettingzoo.magent import is_magent, magent_traits, paint
from arena.games.adapters.pettingzoo.objectives import known_objectives
from arena.games.adapters.pettingzoo.runners import make_environment, moves_at_once
from arena.games.adapters.pettingzoo.spaces import Translator
from arena.games.adapters.pettingzoo.traits import Traits
from arena.games.contract import TABLE_SEATS, Kind
from arena.games.names import stem_of
from arena.games.native import Numbering
from arena.games.options import Options, parse_options
from arena.games.particles.world import ORIGINAL_ORDER
from arena.games.spaces import PETTINGZOO_VIEW, TEXT_VIEW, Continuous, Discrete, Role

VERSION_SUFFIX = re.compile(r"[_-]v(\d{1,6})$")
MOST_AT_ONCE = 64
"""Episodes of a shard. A crowded game has fewer, so that its memory does not grow with it."""
OWN_METRICS = ("reward", "steps", "cut_short")


class PettingZooGame(EnvironmentGame):
    has_chance = True
    forkable = False
    slow_steps = True
    drawing = "picture"
    frames_show_secrets = True
    library = "PettingZoo"
    view_name = PETTINGZOO_VIEW
    solved_at: float | None = None
    """A return that good play reaches, which random play would not show."""

    def __init__(
        self,
        parameters: Options,
        *,
        game_id: str,
        version: int | None,
        make: Callable[..., Any],
        traits: Mapping[str, Any],
    ) -> None:
        super().__init__(parameters)
        self.id = game_id
        self.make = partial(make_environment, make)
        with blaming(self.id, "being made"):
            env = call_apart(self.make)
            metadata = dict(getattr(env, "metadata", None) or {})
            given = {**self._known_traits(env), **metadata.get("arena", {}), **traits}
            declared = parse_options(Traits, given, subject=self.id)
            self._read_spaces(env, declared)
            self._read_environment(env)
        env_name = str(metadata.get("name") or game_id.rpartition(":")[2])
        self.title = _readable(env_name)
        numbered = VERSION_SUFFIX.search(env_name)
        self.version = version if version is not None else int(numbered[1]) if numbered else 1
        self.hidden_information = declared.hidden_information
        self.turn_limit = declared.max_turns
        self.render_modes = list(metadata.get("render_modes") or [])
        self._name_roles(declared, alike=False)
        self.opening_length = 0 if self.continuous or self.free_text else declared.opening_length
        with borrowed():
            self._read_objectives(env, declared)
            self._require_repeatable()
        self._read_returns(declared)
        self._read_teams(declared)
        self._name_roles(declared, alike=self.zero_sum)

        self.string_views = (TEXT_VIEW,) if self._has_words() and not self.continuous else ()
        manner = "at the same time" if self.simultaneous else "in turn"
        players = "You play alone" if self.solo else f"{self.seats} agents act {manner}"
        move = "a line of text" if self.free_text else "the number of an action"
        self.rules = declared.rules or (
            f"This is the {self.library} environment {env_name}. {players}. A move is {move}. "
            "Earn as much reward as you can."
        )
        shapes = [view.shape for role in self.roles for view in role.views.values()]
        most = MOST_AT_ONCE * TABLE_SEATS // max(self.seats, TABLE_SEATS)
        self.shard_episodes = shard_size(sum(map(math.prod, shapes)), most=most)

    def seat_name(self, seat: int) -> str:
        return str(self.agents[seat])

    def numbering(self, seat: int) -> Numbering | None:
        return self.translators[seat].numbering

    def _known_traits(self, env: Any) -> dict[str, Any]:
        """Of other libraries' environments. MAgent2's small maps keep the traits that were
        inferred for them, since results may be stored under those."""
        known = isinstance(env, AECEnv | ParallelEnv) and is_magent(env)
        return magent_traits(env) if known and len(env.possible_agents) > TABLE_SEATS else {}

    def _read_environment(self, env: Any) -> None:
        self.paint = paint if is_magent(env) else None

    def _has_words(self) -> bool:
        drawn_in_text = "ansi" in self.render_modes and not self.hidden_information
        return drawn_in_text or self.free_text or all(each.reads_text for each in self.translators)

    def _read_spaces(self, env: Any, declared: Traits) -> None:
        if not isinstance(env, AECEnv | ParallelEnv):
            raise UnsupportedGame(
                f"{self.id} gives a {type(env).__name__}, which is neither a PettingZoo AECEnv "
                "nor a ParallelEnv. Name a function or class that makes one."
            )
        if not hasattr(env, "possible_agents"):
            raise UnsupportedGame(f"{self.id} has no fixed seats. Give it `possible_agents`.")
        self.agents = list(env.possible_agents)
        require_seats(self.id, len(self.agents))
        self.seat_of = {agent: seat for seat, agent in enumerate(self.agents)}
        self.simultaneous = moves_at_once(env)
        self.translators = [
            Translator(self.id, env, agent, check_bounds=declared.check_bounds)
            for agent in self.agents
        ]
        if len({type(each.actions) for each in self.translators}) > 1:
            raise UnsupportedGame(
                f"{self.id} gives some agents discrete actions and others continuous ones, or "
                "text. Wrap it so that all are of one sort."
            )

    def _name_roles(self, declared: Traits, *, alike: bool) -> None:
        """Agents share a role if their spaces match, and their names but for the number.

        Rivals in a zero-sum game, such as `black_0` and `white_0`, need only `alike` spaces.
        """
        forms = [(each.actions, each.view) for each in self.translators]
        stems = list(map(stem_of, self.agents))
        if declared.roles:
            stems = list(self._for_each_seat("roles", "name", declared.roles))
        elif alike and len(set(forms)) == 1 and len(set(stems)) > 1:
            stems = ["player"] * len(forms)
        roles, different = [], dict.fromkeys(zip(stems, forms, strict=True))
        for stem, (actions, view) in zip(stems, forms, strict=True):
            sorts = [form for each, form in different if each == stem]
            name = stem if len(sorts) == 1 else f"{stem}_{sorts.index((actions, view))}"
            if self.id.startswith("pettingzoo:mpe/") and _size(actions) == len(ORIGINAL_ORDER):
                actions = replace(actions, other_orders=(ORIGINAL_ORDER,))
            roles.append(Role(name, actions, {self.view_name: view} if view else {}))
        self.roles = tuple(roles)

    def _for_each_seat(self, trait: str, what: str, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(values) != (seats := len(self.agents)):
            raise BadInput(f"{self.id}: `{trait}` needs a {what} for each of {seats} seats.")
        return values

    def _read_objectives(self, env: Any, declared: Traits) -> None:
        count = probing.count_objectives(self)
        if count == 1 and not declared.weights:
            return
        if count == 1:
            raise BadInput(f"{self.id} has one objective, so it takes no weights. Leave them out.")
        weights = declared.weights or (1 / count,) * count
        if len(weights) != count or not any(weights):
            raise BadInput(
                f"{self.id} has {count} objectives. Give a weight for each, not all 0, such as "
                f"{[1, *[0] * (count - 1)]}."
            )
        names = declared.objectives or known_objectives(env, count)
        if len(names) != count or len({*names} - {*OWN_METRICS}) != count:
            raise BadInput(
                f"{self.id}: `objectives` needs {count} different names, other than "
                f"{', '.join(OWN_METRICS)}."
            )
        self.objectives, self.weights = names, np.array(weights, dtype=np.float64)

    def _require_repeatable(self) -> None:
        """Replays are rebuilt from the seed and the actions, so those must decide an episode."""
        if probing.repeats_itself(self):
            if not uses_globals(partial(probing.digest, self)):
                return
            self._globals = Globals.CARRIED
        else:
            self._globals = Globals.RESEEDED
        self.make = partial(call_apart, self.make)
        if probing.repeats_itself(self):
            return
        raise UnsupportedGame(
            f"{self.id} plays differently from the same seed and actions, so its results could "
            "not be repeated or replayed. Seed its generator in `reset(seed=...)`."
        )

    def _read_returns(self, declared: Traits) -> None:
        low, high = declared.min_return, declared.max_return
        kind, zero_sum = (Kind.SOLO, False) if self.solo else (declared.kind, declared.zero_sum)
        if kind is Kind.SOLO and not self.solo:
            raise BadInput(f"{self.id} has {self.seats} seats, so its `kind` cannot be solo.")
        self.bounded, self._scored_by_outcome = low is not None, False
        if low is None or high is None or not (kind or zero_sum):
            rewards, self.episode_moves = probing.sample_rewards(self)
            if zero_sum is None and kind in (None, Kind.COMPETITIVE):
                zero_sum = bool(rewards.any() and np.allclose(rewards.sum(axis=1), 0))
                if zero_sum and self.objectives:  # Elo would keep only who won.
                    kind, zero_sum = Kind.COMPETITIVE, False
            if not (kind or zero_sum) and rewards.any() and np.allclose(rewards, rewards[:, :1]):
                kind = Kind.COOPERATIVE
            if low is None or high is None:
                low, high = probing.likely_range(np.append(rewards, self.solved_at or 0))
        self.zero_sum = bool(zero_sum) and kind in (None, Kind.COMPETITIVE)
        self.kind = kind or (Kind.COMPETITIVE if self.zero_sum else Kind.MIXED_MOTIVE)
        if self.zero_sum and self.seats == 2 and not self.bounded:
            low, high, self.bounded, self._scored_by_outcome = -1, 1, True, True
        self.min_return, self.max_return = float(low), float(high)
        self.for_chips = self.zero_sum and self.max_return > 1

    def _read_teams(self, declared: Traits) -> None:
        """Undeclared, the sides are the roles; a `leadadversary` is among the adversaries."""
        sides = [role.name.removeprefix("lead") for role in self.roles]
        if declared.teams:
            self.teams = self._for_each_seat("teams", "number", declared.teams)
        elif len(set(sides)) > 1:
            self.teams = tuple(map(list(dict.fromkeys(sides)).index, sides))
        self.sides_share = (
            self.crowded if declared.share_rewards is None else declared.share_rewards
        )


def _size(actions: Discrete | Continuous) -> int:
    return actions.size if isinstance(actions, Continuous) else actions.count


def _readable(env_name: str) -> str:
    """`tug_of_war_v2` and `TugOfWar` both become "Tug of war"."""
    bare = VERSION_SUFFIX.sub("", env_name).rpartition("/")[2]
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda capital: f" {capital[0].lower()}", bare)
    words = " ".join(spaced.replace("_", " ").split()) or env_name
    return words[0].upper() + words[1:]
