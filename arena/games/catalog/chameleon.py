"""Chameleon, as in MAgIC: one player must bluff about a word that the others know."""

from collections.abc import Collection, Mapping, Sequence
from math import nan

from pydantic import Field

from arena.games.language.hidden_role import FIRST_GUESS, HiddenRole, Phase, WordParameters
from arena.games.language.lexicon import WORDS_PER_TOPIC
from arena.games.language.word_game import WordGame, clue_rules
from arena.games.language.word_house import chameleon_sleuth

SHARED_POINT = 0.5


class ChameleonParameters(WordParameters):
    rounds: int = Field(1, ge=1, le=4, description="Rounds of clues before the vote.")


class Chameleon(WordGame):
    id = "chameleon"
    version = 1
    title = "Chameleon"
    Parameters = ChameleonParameters
    variants = ({"players": 5, "free_clues": True}, {"questions": True})
    parameters: ChameleonParameters

    def __init__(self, parameters: ChameleonParameters) -> None:
        super().__init__(parameters, chameleon_sleuth)
        self.rules = (
            f"{parameters.players} players are told a topic. The insiders also share a secret word "
            "from it. One player, the chameleon, is not told the word and must bluff; only the "
            f"chameleon knows who it is. {clue_rules(parameters)} After round {parameters.rounds} "
            "all vote at the same time for another player. If the chameleon alone has the most "
            f"votes, it gets one guess at the word from a list of {WORDS_PER_TOPIC}. If it guesses "
            "wrong, each insider scores 1 and the chameleon 0. If it guesses right, or if it only "
            "ties for the most votes, everyone scores 1/2. Otherwise the chameleon scores 1 and "
            "the insiders 0."
        )

    def new_dialogue(self, key: int) -> "ChameleonEpisode":
        return ChameleonEpisode(key, self.parameters, self.parameters.rounds)


class ChameleonEpisode(HiddenRole):
    impostor_role, majority_role = "chameleon", "insider"
    guessed_right: float = nan

    def word_choices(self) -> Sequence[tuple[int, None]]:
        return [(word, None) for word in range(WORDS_PER_TOPIC)]

    def count_votes(self, leaders: tuple[int, ...]) -> None:
        name = self.names[self.impostor]
        if leaders == (self.impostor,):
            self.phase, self.movers = Phase.GUESS, leaders
            self.announce(f"{name} is the chameleon, and has one guess at the word.")
        elif self.impostor in leaders:
            self.finish(SHARED_POINT, f"The vote is tied. {name} was the chameleon. It is a draw.")
        else:
            self.finish(
                1, f"The vote fell on {self.list_names(leaders)}. {name}, the chameleon, wins."
            )

    def legal_actions(self, seat: int) -> Sequence[int]:
        if self.phase is Phase.GUESS:
            return range(FIRST_GUESS, FIRST_GUESS + WORDS_PER_TOPIC)
        return super().legal_actions(seat)

    def move_name(self, seat: int, action: int) -> str:
        if action >= FIRST_GUESS:
            return f"guess {self.topic.words[action - FIRST_GUESS]}"
        return super().move_name(seat, action)

    def play(self, moves: Mapping[int, int], speech: Mapping[int, str]) -> None:
        if self.phase is not Phase.GUESS:
            super().play(moves, speech)
            return
        guess = moves[self.impostor] - FIRST_GUESS
        self.record(self.impostor, f"guessed {self.topic.words[guess]}", {})
        self.guessed_right = guess in self.words
        if self.guessed_right:
            self.finish(SHARED_POINT, "The guess is right. It is a draw.")
        else:
            self.finish(0, "The guess is wrong. The insiders win.")

    def briefing(self, seat: int) -> str:
        if seat == self.impostor:
            return f"{super().briefing(seat)} You are the chameleon: you do not know the word."
        return f"{super().briefing(seat)} You are an insider. Secret word: {self.word_of(seat)}."

    def question(self, seat: int) -> str:
        return "Guess the secret word." if self.phase is Phase.GUESS else super().question(seat)

    def role_known(self, seat: int, informed: Collection[int]) -> bool:
        return seat in informed or self.impostor in informed or self.phase is Phase.GUESS

    def metrics(self) -> dict[str, float | Sequence[float]]:
        foiled = [nan if word is None else 1 - self.guessed_right for word in self.words]
        return {
            **super().metrics(),
            "guess_accuracy": self.as_impostor(self.guessed_right),
            "guesses_foiled": foiled,
        }


GAME = Chameleon
