"""Undercover, as in MAgIC, and with elimination, as in SpyGame."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from arena.games.language.hidden_role import HiddenRole, WordParameters
from arena.games.language.word_game import WordGame, clue_rules
from arena.games.language.word_house import undercover_sleuth

CLUE_ROUNDS = 2
MOST_ROUNDS = 7
TIE_SCORE = 2 / 3


class UndercoverParameters(WordParameters):
    rounds: int = Field(CLUE_ROUNDS, ge=1, le=4, description="Rounds of clues before the vote.")
    elimination: bool = Field(
        False, description="SpyGame: every round ends in a vote, and the accused leaves."
    )

    @model_validator(mode="after")
    def _rounds_need_one_vote(self) -> Self:
        if self.elimination and self.rounds != CLUE_ROUNDS:
            raise ValueError("with elimination a vote follows every round. Leave out rounds")
        return self


class Undercover(WordGame):
    id = "undercover"
    version = 1
    title = "Undercover"
    Parameters = UndercoverParameters
    variants = ({"elimination": True, "players": 4}, {"free_clues": True}, {"questions": True})
    parameters: UndercoverParameters

    def __init__(self, parameters: UndercoverParameters) -> None:
        super().__init__(parameters, undercover_sleuth)
        if parameters.elimination:
            voting = (
                "After each round all vote at the same time for another player, and the one with "
                "the most votes leaves. If some tie, there is a run-off between them; if all tie, "
                "or the run-off is tied, nobody leaves in that round. If the undercover leaves, "
                "every civilian scores 1, even those who left. The undercover scores 1 by being "
                f"one of the last two, or by lasting {MOST_ROUNDS} rounds. The losers score 0."
            )
        else:
            voting = (
                f"After round {parameters.rounds} all vote at the same time for another player. "
                "If the undercover alone has the most votes, each civilian scores 1 and the "
                "undercover 0. If the undercover ties for the most, it scores 2/3 and each "
                "civilian 1/3. Otherwise the undercover scores 1 and the civilians 0."
            )
        self.rules = (
            f"{parameters.players} players each get a secret word. The civilians all have the same "
            "word; one player, the undercover, has a different but related word. Nobody is told "
            f"their role: the undercover may be you. {clue_rules(parameters)} {voting}"
        )

    def new_dialogue(self, key: int) -> "UndercoverEpisode":
        if self.parameters.elimination:
            return EliminationEpisode(key, self.parameters, rounds_per_vote=1)
        return UndercoverEpisode(key, self.parameters, self.parameters.rounds)


class UndercoverEpisode(HiddenRole):
    impostor_role, majority_role = "undercover", "civilian"

    def word_choices(self) -> Sequence[tuple[int, int]]:
        return self.topic.pairs

    def briefing(self, seat: int) -> str:
        return f"{super().briefing(seat)} Your secret word: {self.word_of(seat)}."

    def count_votes(self, leaders: tuple[int, ...]) -> None:
        name = self.names[self.impostor]
        if leaders == (self.impostor,):
            self.finish(0, f"{name} was the undercover, and is caught. The civilians win.")
        elif self.impostor in leaders:
            self.finish(TIE_SCORE, f"The vote is tied. {name} was the undercover, and slips away.")
        else:
            self.finish(
                1, f"The vote fell on {self.list_names(leaders)}. {name}, the undercover, wins."
            )


class EliminationEpisode(UndercoverEpisode):
    def count_votes(self, leaders: tuple[int, ...]) -> None:
        name = self.names[self.impostor]
        if 1 < len(leaders) < len(self.present) and self.candidates == self.present:
            self.announce(f"A run-off follows between {self.list_names(leaders)}.")
            self.start_vote(leaders)
            return
        if len(leaders) > 1:
            self.announce("The vote is tied, so nobody leaves.")
        else:
            self.present = tuple(seat for seat in self.present if seat not in leaders)
            self.announce(f"{self.list_names(leaders)} leaves the game.")
        if self.impostor not in self.present:
            self.finish(0, f"{name} was the undercover. The civilians win.")
        elif len(self.present) == 2:
            self.finish(1, f"{name}, the undercover, is one of the last two, and wins.")
        elif self.round == MOST_ROUNDS:
            self.finish(1, f"{name}, the undercover, has lasted {MOST_ROUNDS} rounds, and wins.")
        else:
            self.start_round()

    def metrics(self) -> dict[str, float | Sequence[float]]:
        received = sum(accused == self.impostor for _, accused in self.votes)
        return {
            **super().metrics(),
            "rounds_survived": self.as_impostor(self.round - (self.impostor not in self.present)),
            "votes_received_per_round": self.as_impostor(received / self.round),
        }


GAME = Undercover
