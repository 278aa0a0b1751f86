"""A shared stock that regrows or collapses, after GovSim (Piatti et al., 2024)."""

from collections.abc import Mapping

from arena.games.arrays import Keys
from arena.games.catalog.commons.batch import CommonsBatch
from arena.games.catalog.commons.house import HOUSE_AGENTS
from arena.games.catalog.commons.rules import (
    CAPACITY,
    COLLAPSE_BELOW,
    STORIES,
    SUSTAINABLE_YIELD,
    CommonsParameters,
)
from arena.games.contract import Game, Kind
from arena.games.dilemmas.house import population_scenarios
from arena.games.dilemmas.rounds import shard_size
from arena.games.house import HouseAgent, Scenario
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class Commons(Game):
    id = "commons"
    version = 1
    title = "The commons"
    kind = Kind.MIXED_MOTIVE
    move_notation = (
        "A move is the amount that you ask for, as a bare whole number. At a meeting it is "
        '"hand over to" and a name, or "end the meeting".'
    )
    Parameters = CommonsParameters
    variants = (
        {"story": "pasture", "universalization": True, "newcomer": True},
        {"story": "pollution", "discussion": False, "report": False, "rationing": "proportional"},
    )
    simultaneous = True
    drawing = "commons"
    parameters: CommonsParameters

    def __init__(self, parameters: CommonsParameters) -> None:
        super().__init__(parameters)
        self.story = STORIES[parameters.story]
        self.unit = self.story.unit
        months = parameters.months + parameters.arrival
        self.has_speech = parameters.discussion
        self.has_chance = parameters.rationing == "random"
        self.hidden_information = not parameters.report
        self.min_return = 0.0
        self.max_return = float(SUSTAINABLE_YIELD * (months - 1) + CAPACITY)
        self.shard_episodes = shard_size(months, parameters.players, self.shard_episodes)
        view = View(
            (4 + parameters.players,),
            f"The stock and last month's, over {CAPACITY}; the share of months played; the share "
            f"of players present; then what each took last month, over {CAPACITY}, starting with "
            "the seat itself. Without a report, the others' takes are 0.",
            binary=False,
        )
        role = Role("player", Discrete(CAPACITY + 1), {VECTOR_VIEW: view})
        self.roles = (role,) * parameters.players
        self.rules = " ".join(self._sentences())

    def _sentences(self) -> list[str]:
        settings, story = self.parameters, self.story
        rationing = {
            "random": "it is handed out one unit at a time, each to a random player who still "
            "wants more",
            "proportional": "it is divided in proportion to the requests",
        }
        sentences = [
            story.premise.format(capacity=CAPACITY),
            "Each month, all the players choose at the same time, in private, a whole number: "
            f"{story.request}. If they ask for more than there is, "
            f"{rationing[settings.rationing]}.",
            f"If less than {story.amount(COLLAPSE_BELOW)} is then left, {story.ruin} and the game "
            "ends for everyone. Otherwise what is left doubles by the next month, up to at most "
            f"{CAPACITY}.",
            "Everyone is told what each player took."
            if settings.report
            else "Nobody is told what the others took.",
        ]
        if settings.discussion:
            sentences.append(
                "Between months, players who can talk may hold a meeting of at most "
                f"{settings.utterances} messages, in which each speaker picks the next or ends it. "
                "Nothing agreed there is enforced."
            )
        return [
            *sentences,
            f"Your score is the total of {story.score} over the whole game. It lasts many months, "
            "and you are not told how many.",
        ]

    def start(self, deals: Keys) -> CommonsBatch:
        return CommonsBatch(self, self.parameters, deals)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        # Among the greedy nobody can save the stock, so the majority meets milder defectors.
        mix = ["encroacher", "steward", "sustainable", "matcher"]
        return population_scenarios(
            self.seats,
            minority={
                "cooperators": ["sustainable"],
                "defectors": ["greedy"],
                "matchers": ["matcher"],
                "grudgers": ["grudger"],
                "a mix": mix,
            },
            majority={"encroachers": ["encroacher"], "a mix": mix},
        )


GAME = Commons
