"""A Gymnasium environment as a game, with its observations and moves in words."""

import math
import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from arena.games.adapters.gymnasium.manuals import Manual
from arena.games.adapters.pettingzoo.batch import PettingZooBatch
from arena.games.adapters.pettingzoo.game import PettingZooGame
from arena.games.arrays import Json, Keys
from arena.games.decisions import TextTurn
from arena.games.spaces import GYMNASIUM_VIEW

MOST_WORDS = 256
"""An observation of more numbers has no text view."""
COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class GymnasiumGame(PettingZooGame):
    library = "Gymnasium"
    view_name = GYMNASIUM_VIEW
    manual: Manual

    def start(self, deals: Keys) -> "GymnasiumBatch":
        return GymnasiumBatch(self, super().start(deals).runners)

    def seat_name(self, seat: int) -> str:
        return "Player" if self.solo else super().seat_name(seat)

    def _known_traits(self, env: Any) -> dict[str, Any]:
        return {}

    def _read_environment(self, env: Any) -> None:
        self.manual = env.manual
        self.solved_at = env.env.spec.reward_threshold

    def _has_words(self) -> bool:
        sizes = [math.prod(each.view.shape) for each in self.translators if each.view]
        return super()._has_words() or max(sizes) <= MOST_WORDS


class GymnasiumBatch(PettingZooBatch):
    game: GymnasiumGame

    def text(self, episode: int, seat: int) -> TextTurn:
        game = self.game
        if game.translators[seat].reads_text or game.free_text:
            return super().text(episode, seat)
        legal = self.legal(np.array([episode]), np.array([seat]))[0].nonzero()[0].tolist()
        drawn = None if game.hidden_information else self._render(episode, "ansi")
        lines = [
            "" if game.solo else f"You are {game.seat_name(seat)}.",
            f"Step {self.runners[episode].turns + 1}.",
            COLOURS.sub("", drawn).rstrip() if drawn else self._numbers(episode, seat),
        ]
        moves = {action: self.move_name(episode, seat, action) for action in legal}
        return TextTurn("\n".join(filter(None, lines)), moves)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        names = self.game.manual.moves
        return names[action] if action < len(names) else super().move_name(episode, seat, action)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        frame = super().frame(episode, informed)
        frame["text"] = COLOURS.sub("", frame["text"])
        if self.game.manual.parts and not self.game.hidden_information:
            frame["text"] += f"\n{self._numbers(episode, 0)}"
        return frame

    def _numbers(self, episode: int, seat: int) -> str:
        observation = self.runners[episode].observation(self.game.agents[seat])
        content, parts = self.game.translators[seat].content(observation), self.game.manual.parts
        if len(parts) and len(parts) == len(content):
            named = zip(parts, content, strict=True)
            return "\n".join(f"{name}: {_written(value)}" for name, value in named)
        return f"Observation: {_written(content)}"


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key}: {_written(part)}' for key, part in value.items())}}}"
    if isinstance(value, tuple) or np.ndim(value):
        return f"[{', '.join(map(_written, value))}]"
    number = np.asarray(value).item()
    return f"{number:.4g}" if isinstance(number, float) else str(number)
