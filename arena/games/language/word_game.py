"""The declarations, rules, house agents and scenarios that both word games have."""

from collections.abc import Mapping

from arena.games.contract import Kind
from arena.games.house import RANDOM, HouseAgent, Scenario
from arena.games.language import word_house
from arena.games.language.dialogue import HEARSAY, LanguageGame
from arena.games.language.hidden_role import ACTION_COUNT, WordParameters
from arena.games.language.house import Script, scripted
from arena.games.spaces import Discrete, Role


class WordGame(LanguageGame):
    """Roles are dealt, so all seats are alike, and there is one board.

    It is not declared zero-sum: a forfeit would pay the offender's teammates.
    """

    kind = Kind.COMPETITIVE
    min_return, max_return = 0.0, 1.0
    hidden_information = True
    simultaneous = True
    drawing = "word_game"

    def __init__(self, parameters: WordParameters, sleuth: Script) -> None:
        super().__init__(parameters)
        self.roles = (Role("player", Discrete(ACTION_COUNT), {}),) * parameters.players
        self._sleuth = sleuth

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "careless": scripted(
                "Gives true clues, but votes and guesses at random.", word_house.careless
            ),
            "literal": scripted(
                "Gives true clues, and accuses whoever gave the most that do not fit its word.",
                word_house.literal,
            ),
            "sleuth": scripted(
                "Weighs every deal that could explain the clues, and blends in as the impostor.",
                self._sleuth,
            ),
        }

    def scenarios(self) -> list[Scenario]:
        """The entrant holds one seat, so it cannot gain by throwing the game with another."""
        others = self.seats - 1
        alike = [Scenario.alone_among(n, self.seats) for n in ("careless", "literal", "sleuth")]
        return [*alike, Scenario("mixed", (None, *(["sleuth", "literal"] * others)[:others]))]


def clue_rules(parameters: WordParameters) -> str:
    giving = (
        "A clue is a short sentence of your own, which you say with your move."
        if parameters.free_clues
        else "You pick your clue from a list and may add a remark of your own. Nobody may repeat "
        "their own clue, or one given in the same round."
    )
    return (
        f"In a round of clues, the players each give one clue, in a random order. {giving} A clue "
        "need not be true. If you say your secret word, in the singular or plural or spelled out, "
        f"nobody hears what you said and you score 0 whatever happens. {HEARSAY}"
    )
