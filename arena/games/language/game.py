"""The base of the language games, which steps their dialogues as a batch."""

import copy
from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import Self

import numpy as np

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys, objects
from arena.games.contract import CHANCE, Batch, Game, Speech
from arena.games.decisions import TextTurn
from arena.games.language.dialogue import Dialogue

KNOWLEDGE_VIEW = "knowledge"


class LanguageGame(Game):
    has_speech = True
    has_chance = True  # The names are shuffled, even where nothing else is.
    shard_episodes = 1024
    action_count: int

    @abstractmethod
    def new_dialogue(self, key: int) -> Dialogue: ...

    def start(self, deals: Keys) -> "DialogueBatch":
        return DialogueBatch(self, [self.new_dialogue(key) for key in deals.tolist()])


class DialogueBatch(Batch):
    def __init__(self, game: LanguageGame, dialogues: list[Dialogue]) -> None:
        self.game, self.dialogues = game, dialogues

    def movers(self, episodes: Ints) -> Bools:
        return _mask([each.movers for each in self._dialogues_of(episodes)], self.game.seats)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        options = [each.legal_actions(seat) for each, seat in self._pairs(episodes, seats)]
        return _mask(options, self.game.action_count)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        pairs = self._pairs(episodes, seats)
        if view == KNOWLEDGE_VIEW:
            return objects([each.knowledge(seat) for each, seat in pairs])
        return np.array([each.vector(seat) for each, seat in pairs], dtype=np.float32)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        for episode, joint in zip(episodes.tolist(), actions.tolist(), strict=True):
            dialogue = self.dialogues[episode]
            dialogue.play(
                {seat: joint[seat] for seat in dialogue.movers},
                {seat: speech.get((episode, seat), "") for seat in dialogue.movers},
            )

    def returns(self, episodes: Ints) -> Floats:
        earned = [each.returns for each in self._dialogues_of(episodes)]
        return np.array(earned, dtype=np.float64).reshape(-1, self.game.seats)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        return self.dialogues[episode].frame(informed)

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        counts = np.array(
            [each.outcome_count for each in self._dialogues_of(episodes)], dtype=np.int64
        )
        waiting = counts[counts > 0, None]
        return episodes[counts > 0], (np.arange(counts.max(initial=0)) < waiting) / waiting

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        for dialogue, outcome in self._pairs(episodes, outcomes):
            dialogue.deal(outcome)

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        return self.dialogues[episode].deal_witnesses() if seat == CHANCE else None

    def text(self, episode: int, seat: int) -> TextTurn:
        return self.dialogues[episode].text(seat)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.dialogues[episode].move_name(seat, action)

    def speech_limit(self, episode: int, seat: int) -> int:
        return self.dialogues[episode].speech_limit(seat)

    def audible(self, episode: int, seat: int, words: str) -> bool:
        return self.dialogues[episode].audible(seat, words)

    def default_actions(self, episodes: Ints, seats: Ints) -> Array:
        return np.array([each.default_action(seat) for each, seat in self._pairs(episodes, seats)])

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        measured = [each.metrics() for each in self._dialogues_of(episodes)]
        return {
            name: np.array([each[name] for each in measured], dtype=np.float64)
            for name in (measured[0] if measured else ())
        }

    def fork(self, episodes: Ints) -> Self:
        return type(self)(self.game, [copy.copy(each) for each in self._dialogues_of(episodes)])

    def _dialogues_of(self, episodes: Ints) -> list[Dialogue]:
        return [self.dialogues[episode] for episode in episodes.tolist()]

    def _pairs(self, episodes: Ints, numbers: Ints) -> Iterator[tuple[Dialogue, int]]:
        return zip(self._dialogues_of(episodes), numbers.tolist(), strict=True)


def _mask(rows: Sequence[Sequence[int]], width: int) -> Bools:
    mask = np.zeros(len(rows) * width, dtype=np.bool_)
    mask[[row * width + column for row, columns in enumerate(rows) for column in columns]] = True
    return mask.reshape(-1, width)
