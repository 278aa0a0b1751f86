"""Two cooks make onion soup, by the classic rules of Overcooked-AI."""

from collections.abc import Mapping
from types import MappingProxyType

from pydantic import Field

from arena.games.arrays import Keys
from arena.games.catalog.kitchen import kernel, planner
from arena.games.catalog.kitchen import state as at
from arena.games.catalog.kitchen.batch import STATE_VIEW, KitchenBatch
from arena.games.catalog.kitchen.layouts import CLASSIC, HELD_OUT, Layout, LayoutName
from arena.games.catalog.kitchen.macro_actions import MACRO_ACTIONS, PATIENCE_STEPS, REST_STEPS
from arena.games.contract import Game, Kind
from arena.games.decisions import Answers, Decisions
from arena.games.house import RANDOM, HouseAgent, HousePolicy, Scenario, idle_agent
from arena.games.options import Options
from arena.games.spaces import TEXT_VIEW, VECTOR_VIEW, Discrete, Role, View

VIEWS = {
    VECTOR_VIEW: View(
        (kernel.VECTOR_SIZE,),
        "The seat's cook and then its partner: place, facing, surroundings, offsets to piles, "
        "hatch and pots, and the item held. Then the pots, the nearest counter with each item, "
        "the offset to the partner and the time left.",
        low=-1.0,
        binary=False,
    ),
    "grid": View(
        (at.ROWS, at.COLUMNS, kernel.PLANES),
        "Row, column, then 5 kinds of tile, the seat's cook by facing, its partner by facing, "
        "3 items, a pot's onions, progress and readiness, and the time left.",
        binary=False,
        channel_axis=-1,
    ),
}


class KitchenParameters(Options):
    layout: LayoutName = Field("cramped", description="The floor plan.")
    steps: int = Field(400, ge=1, le=2000, description="How long an episode lasts.")


class Kitchen(Game):
    id = "kitchen"
    version = 1
    title = "Kitchen"
    kind = Kind.COOPERATIVE
    Parameters = KitchenParameters
    variants = tuple({"layout": name} for name in CLASSIC if name != "cramped")
    held_out = tuple({"layout": name} for name in HELD_OUT)
    simultaneous = True
    goals = MACRO_ACTIONS
    shard_episodes = 2048
    large_views = MappingProxyType({"grid": 256, TEXT_VIEW: 64})
    drawing = "kitchen"
    roles = (Role("cook", Discrete(len(at.ACTIONS)), VIEWS),) * 2

    def __init__(self, parameters: KitchenParameters) -> None:
        super().__init__(parameters)
        self.layout, self.steps = Layout(parameters.layout), parameters.steps
        most_soups = len(self.layout.pots) * max(self.steps // at.COOKING_STEPS, 1)
        self.min_return, self.max_return = 0.0, float(at.SOUP_POINTS * most_soups)
        self.rules = (
            f"Two cooks share a kitchen and a score for {self.steps} steps, and act at the same "
            f"time. Put {at.RECIPE_ONIONS} onions in a pot, and it starts cooking by itself. "
            f"After {at.COOKING_STEPS} steps, collect the soup with a dish and serve it at a "
            f"hatch for {at.SOUP_POINTS} points. A cook carries one item, and a counter holds "
            "one, which either cook may take. Cooks cannot pass through each other or share a "
            "cell. In some kitchens a cook cannot reach everything, so items must be passed over "
            "a counter. You choose a goal, and your cook walks there by the shortest free path "
            "and does it; to collect a soup, it waits at the pot. You are asked again when the "
            f"goal is done or has become impossible, or after {PATIENCE_STEPS} steps. "
            f"Waiting lasts {REST_STEPS} steps, and longer while nothing else can be done. "
            "Distances are in steps. You cannot talk to your partner. Score as many points as you "
            "can together."
        )

    def start(self, deals: Keys) -> KitchenBatch:
        return KitchenBatch(self.layout, self.steps, len(deals))

    def seat_name(self, seat: int) -> str:
        return f"Cook {seat + 1}"

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, "idle": idle_agent(at.WAIT), **PARTNERS}

    def scenarios(self) -> list[Scenario]:
        partners = [Scenario.alone_among(name, self.seats) for name in PARTNERS]
        return [*partners, Scenario.self_play(self.seats)]


def _cook(description: str, convention: int, slip_chance: float = 0.0) -> HouseAgent:
    def build(game: Kitchen, options: Options) -> HousePolicy:
        def choose(decisions: Decisions) -> Answers:
            asked = (decisions.observations, decisions.seats, decisions.keys)
            actions = planner.house_actions(*asked, game.layout.plan, convention, slip_chance)
            return Answers(decisions.tickets, actions)

        return choose

    return HouseAgent(description, build, STATE_VIEW, gives_moves=True)


PARTNERS = {
    "novice": _cook("Cooks like chef, but 3 steps in 5 go astray.", planner.ALL_ROUND, 0.6),
    "apprentice": _cook("Cooks like chef, but 1 step in 4 goes astray.", planner.ALL_ROUND, 0.25),
    "chef": _cook("Does whatever is needed next, minding what you carry.", planner.ALL_ROUND),
    "filler": _cook("Only fills pots, and leaves the serving to you.", planner.ONIONS_ONLY),
    "waiter": _cook("Only serves soups, and leaves the onions to you.", planner.SERVING_ONLY),
    "passer": _cook("Leaves onions on a counter for you to put in the pot.", planner.PASSING),
}


GAME = Kitchen
