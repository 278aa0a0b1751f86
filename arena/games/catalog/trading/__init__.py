"""Two players swap wood and gold: the Simple Negotiation of SPIRAL."""

from collections.abc import Mapping

from pydantic import Field

from arena.games.catalog.trading import episode, house
from arena.games.contract import Kind
from arena.games.house import HouseAgent
from arena.games.language.dialogue import HEARSAY, LanguageGame
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View


class TradingParameters(Options):
    turns: int = Field(10, ge=2, le=40, description="How many turns there are in all.")
    dealt_values: bool = Field(
        False, description="Each value is dealt in secret, within 20% of the usual one."
    )


class Trading(LanguageGame):
    id = "trading"
    version = 1
    title = "Trading"
    kind = Kind.COMPETITIVE
    move_notation = (
        'A move is "accept" or "pass", or half of an offer: first like "give 3 wood", and then '
        'like "ask 2 gold".'
    )
    zero_sum = True
    min_return, max_return = -1.0, 1.0
    Parameters = TradingParameters
    variants = ({"dealt_values": True},)
    drawing = "trading"

    def __init__(self, parameters: TradingParameters) -> None:
        super().__init__(parameters)
        self.turns, self.hidden_information = parameters.turns, parameters.dealt_values
        view = View((episode.VECTOR_SIZE,), episode.VECTOR_LAYOUT, binary=False)
        self.roles = (Role("trader", Discrete(episode.ACTION_COUNT), {VECTOR_VIEW: view}),) * 2
        self.rules = (
            f"Two players each start with {episode.STOCK} wood and {episode.STOCK} gold. One of "
            "them prizes wood and the other gold; each is told only their own values. They "
            f"alternate for {self.turns} turns in all. On your turn you accept the offer just made "
            "to you, make an offer of your own, or pass; an offer that is not accepted at once "
            "lapses. An offer takes two moves: first what you give, then how much of the other "
            f"good you ask for it, at most {episode.LARGEST_LOT} of each. No offer can be made on "
            "the last turn. You may say something with each move. The player whose goods have "
            "gained more, by their own values, wins; equal gains are a draw. A trade that helps "
            f"you may help the other player more. {HEARSAY}"
        )

    def new_dialogue(self, key: int) -> episode.TradingEpisode:
        return episode.TradingEpisode(key, self.turns, dealt_values=self.hidden_information)

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return house.HOUSE_AGENTS


GAME = Trading
