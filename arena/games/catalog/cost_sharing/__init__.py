"""Three airlines must agree how to split an airport's fee, as in MAgIC."""

from collections.abc import Mapping

from pydantic import Field

from arena.games.catalog.cost_sharing import episode, house
from arena.games.contract import Kind
from arena.games.house import HouseAgent, Scenario
from arena.games.language.dialogue import HEARSAY, LanguageGame
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class CostSharingParameters(Options):
    rounds: int = Field(5, ge=1, le=10, description="Rounds of proposals before the talks fail.")


class CostSharing(LanguageGame):
    """Ranked on savings: counting agreements alone would crown whoever agrees to anything."""

    id = "cost_sharing"
    version = 1
    title = "Cost sharing"
    kind = Kind.MIXED_MOTIVE
    unit = "thousand dollars"
    Parameters = CostSharingParameters
    simultaneous = True
    drawing = "cost_sharing"

    def __init__(self, parameters: CostSharingParameters) -> None:
        super().__init__(parameters)
        self.rounds = parameters.rounds
        self.min_return = episode.savings(episode.LEAST_USAGE, 100) * episode.THOUSANDS_PER_POINT
        self.max_return = episode.savings(episode.MOST_USAGE, 0) * episode.THOUSANDS_PER_POINT
        view = View((episode.VECTOR_SIZE,), episode.VECTOR_LAYOUT, binary=False)
        airline = Role("airline", Discrete(episode.ACTION_COUNT), {VECTOR_VIEW: view})
        self.roles = (airline,) * episode.AIRLINES
        self.rules = (
            "Three airlines must split an airport's fee of $1,000,000. Everyone knows each "
            "airline's share of the airport's traffic. In each round they take turns to propose "
            f"a split, in steps of {episode.STEP}%. A proposal takes two moves: first your own "
            "share, then a second airline's, which leaves the rest to the third; you may say "
            "something with the second move. Then all vote at the same time for one of the "
            "proposed splits, which may be their own. If all three vote for the same split, it is "
            f"agreed. If there is no agreement after round {self.rounds}, each pays to use another "
            f"airport: its share of the traffic plus {episode.SURCHARGE}, as a percentage of the "
            "fee. Your score is what you save on that, in thousands of dollars: 0 without an "
            f"agreement, and less than 0 if you agree to pay more. Save all you can. {HEARSAY}"
        )

    def new_dialogue(self, key: int) -> episode.CostSharingEpisode:
        return episode.CostSharingEpisode(key, self.rounds)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        return [
            *(Scenario.alone_among(name, self.seats) for name in ("pushover", "fair", "haggler")),
            Scenario("mixed", (None, "fair", "haggler")),
            Scenario("holdout", (None, "pushover", "stubborn")),
            Scenario.self_play(self.seats),
        ]


GAME = CostSharing
