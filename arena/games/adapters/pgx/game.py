"""Any Pgx environment as a game, and the families that have no board of Arena's drawing."""

import base64
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from arena.games.adapters.common import blaming
from arena.games.adapters.jax.batch import (
    JaxBatch,
    JaxGame,
    Snapshot,
    fits_in_words,
    in_words,
    view_of,
)
from arena.games.adapters.jax.runtime import Vectorised, fixed_settings
from arena.games.arrays import Array, Bools, Ints, Json, Keys
from arena.games.contract import Kind
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, Discrete, Role


class Seated(NamedTuple):
    own: Any
    """Pgx's state, less its observation."""
    first: Any
    """The player that moved first. Pgx draws one, and Arena gives that one the first seat."""


class PgxGame(JaxGame):
    view_name = "pgx"
    drawing = "picture"
    has_chance = True
    stake = 1.0
    """The most that a player wins or loses."""
    summary = ""

    def __init__(self, parameters: Options, game_id: str, env: Any, turn_limit: int) -> None:
        super().__init__(parameters, game_id, env, turn_limit)
        self.version = int(env.version.removeprefix("v"))
        self.title = f"{self.env_id.replace('_', ' ').capitalize()} (Pgx)"
        example = jax.eval_shape(env.init, np.zeros(2, np.uint32))
        self._observation = example.observation
        view = view_of(example.observation, "Pgx's own observation, from the seat's side.")
        actions = Discrete(example.legal_action_mask.shape[0])
        self.roles = (Role("player", actions, {self.view_name: view}),) * env.num_players
        self.kind = Kind.SOLO if self.solo else Kind.COMPETITIVE
        self.zero_sum = self.bounded = not self.solo
        self.known_range = None if self.solo else (-self.stake, self.stake)
        self.for_chips = self.zero_sum and (self.stake > 1 or self.seats > 2)
        self.forkable = not self.has_chance
        self.frames_show_secrets = self.hidden_information
        self.string_views = (TEXT_VIEW,) if self.has_words or fits_in_words(view) else ()
        players = "You play alone" if self.solo else f"{self.seats} players move in turn"
        self.rules = f"This is the Pgx game {self.env_id}. {players}. {self.summary}".strip()
        self.trace()

    def start(self, deals: Keys) -> "PgxBatch":
        return PgxBatch(self, deals)

    def begin(self, key: Any) -> Snapshot:
        state = self.env.init(key)
        return self._snapshot(state, state.current_player)

    def advance(self, state: Seated, actions: Any, key: Any) -> Snapshot:
        blank = jnp.zeros(self._observation.shape, self._observation.dtype)
        action = actions[self.mover(state)]
        after = self.env.step(state.own.replace(observation=blank), action, key)
        return self._snapshot(after, state.first)

    def _snapshot(self, own: Any, first: Any) -> Snapshot:
        state = Seated(own.replace(observation=None), first)
        movers = (jnp.arange(self.seats) == self.mover(state)) & ~(own.terminated | own.truncated)
        rewards = own.rewards[self.player(state, jnp.arange(self.seats))]
        seen, legal = own.observation.reshape(1, -1), own.legal_action_mask[None]
        return Snapshot(state, seen, legal, movers, rewards)

    def mover(self, state: Seated) -> Any:
        return (state.own.current_player - state.first) % self.seats

    def player(self, state: Seated, seat: Any) -> Any:
        return (seat + state.first) % self.seats

    @cached_property
    def look(self) -> Vectorised:
        """What a seat sees out of turn. Few callers ask, so a step does not work it out."""
        with fixed_settings():
            example = jax.eval_shape(self.begin, np.zeros(2, np.uint32))
        arrays, structure = jax.tree.flatten(example.state)

        def observe(seat: Any, *leaves: Any) -> list[Any]:
            state = jax.tree.unflatten(structure, leaves)
            return [self.env.observe(state.own, self.player(state, seat))]

        return Vectorised(observe, [np.int32(0), *arrays], self.width)

    def timed_out(self, ends: Snapshot) -> Bools:
        return np.asarray(ends.state.own.truncated)

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        """Pgx's own picture, which shows everything."""
        if self.hidden_information and len(set(informed)) < self.seats:
            return {"text": f"Move {turn}. The position holds secrets, so it is not shown."}
        with blaming(self.id, "being drawn"), fixed_settings():
            drawn = self._drawable(now.state.own).to_svg()
        picture = base64.b64encode(drawn.encode()).decode()
        return {"text": f"Move {turn}.", "image": f"data:image/svg+xml;base64,{picture}"}

    def _drawable(self, own: Any) -> Any:
        """NumPy's arrays are far quicker to draw than JAX's."""
        return own

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        return in_words(now.seen[0])

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        return self.action_names[action] if self.action_names else str(action)


class PgxBatch(JaxBatch):
    game: PgxGame

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        game, seen = self.game, super().observe(view, episodes, seats)
        movers = self.all.state.own.current_player[episodes] - self.all.state.first[episodes]
        if len(rows := np.flatnonzero(movers % game.seats != seats)):
            states = [array[episodes[rows]] for array in self.arrays[: game.state_arrays]]
            looks = game.look.empty(len(rows))
            game.look.run([seats[rows].astype(np.int32), *states], np.arange(len(rows)), looks)
            seen[rows] = looks[0]
        return seen


class AnimalShogi(PgxGame):
    has_chance = False
    opening_length = 2


class Backgammon(PgxGame):
    stake = 3.0
    summary = (
        "You move from point 1 towards 24, a die at a time. The first 24 numbers are the points, "
        "with your checkers positive; then come the bars, those borne off, and how many of each "
        "die you have left to play."
    )

    def _drawable(self, own: Any) -> Any:
        return own.replace(_board=jnp.asarray(own._board))

    def move_name(self, now: Snapshot, seat: int, action: int) -> str:
        source, die = divmod(action, 6)
        if not source:
            return f"pass {die + 1}"
        return f"{'bar' if source == 1 else source - 1} by {die + 1}"


class SparrowMahjong(PgxGame):
    hidden_information = True


class KuhnPoker(PgxGame):
    stake = 2.0
    hidden_information = has_words = True
    action_names: Sequence[str] = ("bet", "pass")
    summary = (
        "Each antes 1 and gets one of J, Q and K. A bet is 1. After a bet, to bet is to call and "
        "to pass is to fold. The higher card wins a showdown."
    )

    def _table(self, own: Any) -> tuple[Any, str]:
        """Each player's chips in the pot, and what else is public."""
        return own._pot + 1, ""

    def frame(self, now: Snapshot, turn: int, informed: Collection[int]) -> Json:
        chips, public = self._table(now.state.own)
        lines = []
        for seat in range(self.seats):
            player = self.player(now.state, seat)
            card = "JQK"[now.state.own._cards[player]] if seat in informed else "a hidden card"
            lines.append(f"{self.seat_name(seat)} holds {card}, and has put in {chips[player]}.")
        return {"text": "\n".join(lines) + public}

    def situation(self, now: Snapshot, turn: int, seat: int) -> str:
        return str(self.frame(now, turn, [seat])["text"])


class LeducHoldem(KuhnPoker):
    stake = 13.0
    action_names = ("call", "raise", "fold")
    summary = (
        "The deck has two each of J, Q and K. Each antes 1 and gets a card, and a public card "
        "follows the first round. A round has at most two raises, of 2 and then of 4. A pair wins "
        "a showdown, or else the higher card."
    )

    def _table(self, own: Any) -> tuple[Any, str]:
        return own._chips, f"\nThe public card is {'JQK'[own._cards[2]]}." if own._round else ""


FAMILIES: dict[str, type[PgxGame]] = {
    "animal_shogi": AnimalShogi,
    "backgammon": Backgammon,
    "kuhn_poker": KuhnPoker,
    "leduc_holdem": LeducHoldem,
    "sparrow_mahjong": SparrowMahjong,
}
