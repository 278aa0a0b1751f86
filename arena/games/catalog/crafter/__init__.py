"""Crafter (Hafner, 2022), scored as BALROG does: by the share of its achievements."""

from collections.abc import Mapping

from pydantic import Field

from arena.games.catalog.crafter.house import FORAGER, SURVIVOR
from arena.games.catalog.crafter.sight import ACHIEVEMENTS, CELLS, ITEMS, MOVES, VECTOR_SIZE
from arena.games.house import RANDOM, HouseAgent
from arena.games.optional import Missing
from arena.games.options import Options
from arena.games.readiness import missing_extra, require_ready
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View
from arena.games.worlds import HISTORY, World, WorldGame

VIEWS = {
    VECTOR_VIEW: View(
        (VECTOR_SIZE,),
        "The 9 × 7 cells around the player, by columns from the west and rows from the north, each "
        f"with flags for {', '.join(CELLS)}. Then a ninth of its {', '.join(ITEMS)}; its heading "
        "(west, east, north, south); whether it sleeps; and the daylight.",
        binary=False,
    ),
    "pixels": View(
        (64, 64, 3),
        "Crafter's own observation, in RGB.",
        high=255,
        binary=False,
        channel_axis=-1,
        dtype="uint8",
    ),
}


class CrafterParameters(Options):
    steps: int = Field(2000, ge=1, le=10_000, description="The most that an episode lasts.")
    history: int = Field(HISTORY, ge=1, le=128, description="The observations in a prompt.")


class Crafter(WorldGame):
    id, version, title = "crafter", 1, "Crafter"
    roles = (Role("player", Discrete(len(MOVES)), VIEWS),)
    moves, default_action = MOVES, MOVES.index("wait")
    shard_episodes, usual_episodes = 16, 30
    drawing = "crafter"
    Parameters = CrafterParameters
    parameters: CrafterParameters

    def __init__(self, parameters: CrafterParameters) -> None:
        super().__init__(parameters)
        self.episode_moves = parameters.steps
        self.rules = (
            "Survive in a world of forests, lakes and mountains, and unlock as many of its "
            f"{len(ACHIEVEMENTS)} achievements as you can in {parameters.steps} steps. You earn "
            f"the share that you unlock, even if you then die. They are: {', '.join(ACHIEVEMENTS)}."
            "\nHealth, food, drink and energy go up to 9. The last three run down, and while one "
            "is 0 you lose health. Zombies, which gather at night, and skeletons' arrows hurt you, "
            "and lava kills. You see 4 cells to the west and east and 3 to the north and south, "
            "and are told of the nearest of each kind. The moves:\n"
            "- wait.\n"
            "- go west, go east, go north, go south: face that way, and step there if it is free "
            "grass, sand, path or lava.\n"
            "- do: act on the cell that you face. It hits a creature, eats a ripe plant, drinks "
            "water, cuts wood from a tree, and may find a sapling in grass. It mines stone and "
            "coal with a wood pickaxe, iron with a stone pickaxe, and diamond with an iron "
            "pickaxe. A cow that you kill is eaten, and swords hit harder.\n"
            "- sleep: your moves then do nothing until your energy is full or you are hurt.\n"
            "- place stone (1 stone), place table (2 wood), place furnace (4 stone), place plant "
            "(1 sapling, on grass): on the free cell that you face.\n"
            "- make wood pickaxe, make wood sword (1 wood); make stone pickaxe, make stone sword "
            "(1 wood, 1 stone); make iron pickaxe, make iron sword (1 wood, 1 coal, 1 iron). Each "
            "needs a table in one of the 8 cells around you, and iron a furnace there too.\n"
            "A move that cannot be carried out still takes a step."
        )

    def missing(self) -> Missing | None:
        return missing_extra("crafter", "crafter")

    def new_world(self, seed: int) -> World:
        require_ready(self)
        from arena.games.catalog.crafter.world import CrafterWorld

        return CrafterWorld(seed, self.parameters.steps, self.parameters.history)

    def seat_name(self, seat: int) -> str:
        return "Player"

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {"random": RANDOM, "forager": FORAGER, "survivor": SURVIVOR}


GAME = Crafter
