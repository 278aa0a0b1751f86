"""A batch whose episodes are played in a child."""

import itertools
import logging
import threading
import weakref
from collections.abc import Collection, Sequence
from typing import Any, cast

import numpy as np

from arena.errors import GameFailed
from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.children.process import Call, ChildLost, child_of
from arena.games.children.programs import Program
from arena.games.contract import Batch, Game, Speech
from arena.games.decisions import TextTurn
from arena.games.free_text import free_turn
from arena.games.spaces import Continuous, Discrete, FreeText

SEEDS = 2**53
"""JavaScript's numbers hold no more."""

logger = logging.getLogger(__name__)
_numbers = itertools.count()


class ChildBatch(Batch):
    """It keeps each episode's seed and moves, so a child that is lost costs only time.

    `parameters` are what the child's `start` is given beside the seed.
    """

    def __init__(self, game: Game, program: Program, parameters: Json, deals: Keys) -> None:
        self.game, self._program = game, program
        self._numbers = [next(_numbers) for _ in deals]
        # A lock, since an LLM's moves are checked from other threads.
        self._lock = threading.RLock()
        self._history: list[list[Call]] = [[] for _ in deals]
        self._statuses: list[Json] = [{} for _ in deals]
        self._attach()
        seeds = (deals % SEEDS).tolist()
        self._advance([[n, "start", parameters, seed] for n, seed in enumerate(seeds)])

    def call(self, calls: Sequence[Call]) -> list[Any]:
        """Each begins with an episode of this batch. For calls that change nothing."""
        with self._lock:
            try:
                return self._send(calls)
            except ChildLost as loss:
                logger.warning("%s Its episodes are being replayed in another.", loss)
            self._attach()
            self._restore()
            return self._send(calls)

    def movers(self, episodes: Ints) -> Bools:
        movers = np.zeros((len(episodes), self.game.seats), np.bool_)
        for row, status in zip(movers, self._statuses_of(episodes), strict=True):
            row[status["movers"]] = True
        return movers

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        count = cast(Discrete, self.game.roles[seats[0]].actions).count
        masks = np.zeros((len(episodes), count), np.bool_)
        for mask, status, seat in zip(masks, self._statuses_of(episodes), seats, strict=True):
            listed = status.get("legal")
            mask[listed[status["movers"].index(seat)] if listed else slice(None)] = True
        return masks

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        pairs = zip(episodes.tolist(), seats.tolist(), strict=True)
        seen = self.call([[episode, "observe", view, seat] for episode, seat in pairs])
        form = self.game.roles[seats[0]].views.get(view)
        return np.array(seen, form.dtype).reshape(-1, *form.shape) if form else objects(seen)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        calls = []
        for episode, joint in zip(episodes.tolist(), actions.tolist(), strict=True):
            movers = self._statuses[episode]["movers"]
            words = [speech.get((episode, seat)) for seat in movers]
            if self.game.free_text:
                calls.append([episode, "step", words])
            else:
                moves = [joint[seat] for seat in movers]
                calls.append([episode, "step", moves, *([words] if self.game.has_speech else [])])
        self._advance(calls)

    def returns(self, episodes: Ints) -> Floats:
        earned = [status["returns"] for status in self._statuses_of(episodes)]
        return np.array(earned, np.float64).reshape(-1, self.game.seats)

    def truncated(self, episodes: Ints) -> Bools:
        flags = [status.get("truncated", False) for status in self._statuses_of(episodes)]
        return np.repeat(np.array(flags, np.bool_)[:, None], self.game.seats, axis=1)

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        measured = [status.get("metrics", {}) for status in self._statuses_of(episodes)]
        names = measured[0] if measured else ()
        return {name: np.array([each[name] for each in measured], np.float64) for name in names}

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        return cast(Json, self._ask(episode, "frame", sorted(map(int, informed))))

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        return [seat] if self.game.hidden_information else None

    def text(self, episode: int, seat: int) -> TextTurn:
        turn, space = self._ask(episode, "text", int(seat)), self.game.roles[seat].actions
        if isinstance(space, FreeText):
            return free_turn(self, episode, seat, turn["situation"], space.max_length)
        limit = turn.get("speech_limit", 0)
        return TextTurn(turn["situation"], dict(turn["moves"]), speech_limit=limit)

    def speech_limit(self, episode: int, seat: int) -> int:
        return self.text(episode, seat).speech_limit if self.game.has_speech else 0

    def objection(self, episode: int, seat: int, move: str) -> str | None:
        return cast(str | None, self._ask(episode, "objection", int(seat), move))

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        space = self.game.roles[seats[0]].actions
        if isinstance(space, Continuous):
            return np.tile(np.clip(0, space.low, space.high), (len(episodes), 1))
        return super().default_actions(episodes, seats)

    def _ask(self, episode: int, method: str, *arguments: Any) -> Any:
        return self.call([[episode, method, *arguments]])[0]

    def _statuses_of(self, episodes: Ints) -> list[Json]:
        return [self._statuses[episode] for episode in episodes.tolist()]

    def _advance(self, calls: Sequence[Call]) -> None:
        with self._lock:
            for call, status in zip(calls, self.call(calls), strict=True):
                self._history[call[0]].append(call)
                self._statuses[call[0]] = status

    def _attach(self) -> None:
        self._child = child_of(self._program)
        self._child.users.add(self)
        weakref.finalize(self, self._child.ended.extend, self._numbers)

    def _restore(self) -> None:
        for history, status in zip(self._history, self._statuses, strict=True):
            if history and self._send(history)[-1] != status:
                raise GameFailed(
                    f"{self._program.title} played differently from the same seed and moves, so "
                    "its episodes could not be restored."
                )

    def _send(self, calls: Sequence[Call]) -> list[Any]:
        return self._child.call([[self._numbers[episode], *rest] for episode, *rest in calls])
