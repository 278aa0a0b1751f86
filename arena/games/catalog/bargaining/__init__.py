"""A seller and a buyer haggle over a balloon, as in GPT-Bargaining."""

from collections.abc import Mapping

from pydantic import Field

from arena.games.catalog.bargaining import episode, house
from arena.games.contract import Kind
from arena.games.house import HouseAgent, Scenario
from arena.games.language.dialogue import HEARSAY, LanguageGame
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

PARTNERS = ("eager", "steady", "mirror", "hardliner")


class BargainingParameters(Options):
    exchanges: int = Field(10, ge=1, le=30, description="How many turns each side has.")
    dealt_values: bool = Field(
        False, description="The seller's cost and the buyer's value are dealt in secret."
    )


class Bargaining(LanguageGame):
    """Ranked on surplus, not price: a high price is worth nothing if it loses the deal."""

    id = "bargaining"
    version = 1
    title = "Bargaining"
    kind = Kind.MIXED_MOTIVE
    move_notation = (
        'A move is "offer" and a price, such as "offer $15.50"; or "accept"; or "walk away".'
    )
    teams = (episode.SELLER, episode.BUYER)  # So that a block leaves each agent in its role.
    unit = "dollars"
    Parameters = BargainingParameters
    variants = ({"dealt_values": True, "exchanges": 4},)
    drawing = "bargaining"

    def __init__(self, parameters: BargainingParameters) -> None:
        super().__init__(parameters)
        self.exchanges, self.hidden_information = parameters.exchanges, parameters.dealt_values
        margins = episode.DEALT_MARGINS if parameters.dealt_values else (episode.MARGIN,)
        self.min_return = float(min(0, *margins))
        self.max_return = float(max(margins) + episode.HIGHEST - episode.LOWEST)
        view = View((episode.VECTOR_SIZE,), episode.VECTOR_LAYOUT, binary=False)
        self.roles = tuple(
            Role(name, Discrete(episode.ACTION_COUNT), {VECTOR_VIEW: view})
            for name in episode.SIDES
        )
        self.rules = (
            f"A seller and a buyer haggle over one balloon. The seller has asked "
            f"${episode.HIGHEST} and the buyer has offered ${episode.LOWEST}. They now take "
            f"{self.exchanges} turns each, the seller first. On your turn you offer a price, which "
            "replaces your last offer; or accept the other's last offer; or walk away. You may "
            "say something with your move. On the very last turn the buyer can only accept or "
            "walk away. After a deal the seller earns the price minus the balloon's cost, and the "
            "buyer earns what the balloon is worth to them minus the price. Each is told only "
            f"their own figure. Without a deal both earn 0. Earn as much as you can. {HEARSAY}"
        )

    def new_dialogue(self, key: int) -> episode.BargainingEpisode:
        return episode.BargainingEpisode(key, self.exchanges, dealt_values=self.hidden_information)

    def seat_name(self, seat: int) -> str:
        return episode.SIDES[seat].capitalize()

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.HOUSE_AGENTS

    def scenarios(self) -> list[Scenario]:
        selling = [Scenario(f"selling to {name}", (None, name)) for name in PARTNERS]
        return selling + [Scenario(f"buying from {name}", (name, None)) for name in PARTNERS]


GAME = Bargaining
