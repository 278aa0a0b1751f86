"""Clean Up: apples grow only while the river is clean, and cleaning it pays nothing.

The figures are those of google-deepmind/meltingpot; the map is Arena's own.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from arena.games.arrays import Bools, Floats, Ints
from arena.games.decisions import Decisions
from arena.games.grid_worlds import kernel
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.game import GridBatch, GridWorld
from arena.games.grid_worlds.house import FOR_EVER, house_agent, steps_since
from arena.games.grid_worlds.steering import CLEAN_RIVER, EAT_ALL, HUNT, REST
from arena.games.grid_worlds.terrain import Terrain
from arena.games.house import RANDOM, HouseAgent, idle_agent

VALLEY = """
##############################
#~~~~~~~~~~.......~~~~~~~~~~~#
#~~~~~~~~~~~~~~~~~~~~~~~~~~~~#
#~~~~~~~~~~~~~~~~~~~~~~~~~~~~#
#~~~~~~~~~~~~~~~~~~~~~~~~~~~~#
#..~~~~~~~~~~~~~~~~~~~~~~....#
#........~~~~~~~~~~..........#
#............................#
#............................#
#..P...P...P......P...P...P..#
#....P...P...P..P...P...P....#
#..P...P..............P...P..#
#............................#
#............................#
#............................#
#...____....______....____...#
#..______..________..______..#
#.________.________.________.#
#.________.________.________.#
#..______...______...______..#
##############################
"""
TOP_GROWTH, BARREN_SHARE = 0.05, 0.4
POLLUTION_RATE, CLEAN_STEPS = 0.5, 50
SHIFT_STEPS = 100
CLEANERS_NEEDED = 3 / 7
"""The share of the players that the rota puts on the river."""
PATIENCE_STEPS = 60


class Cleanup(GridWorld):
    id = "cleanup"
    version = 1
    title = "Cleanup"
    terrain = Terrain(
        VALLEY, groves=[(17, 5), (17, 14), (17, 24)], banks=[(4, 5), (5, 14), (4, 24)]
    )
    action_count = at.CLEAN + 1
    zap_cooldown, zap_absence, ending_chance = 10, 50, 0.2
    marks_overharvest = False
    flags = MappingProxyType(
        {
            at.WALL: "wall",
            at.SITE: "apple site",
            at.APPLE: "apple",
            at.RIVER: "river",
            at.POLLUTION: "pollution",
            at.BEAM: "zap",
            at.MARKED: "another player who has just cleaned",
        }
    )
    aims = MappingProxyType(
        {
            "wait": REST,
            "gather apples": EAT_ALL,
            "clean the river": CLEAN_RIVER,
            "gather apples and zap anyone": HUNT,
        }
    )
    story = (
        "A river (~) runs along the north, and an orchard along the south, about 12 steps away. "
        f"After step {CLEAN_STEPS}, one of the river's {len(terrain.river)} cells becomes polluted "
        f"(%) in each step with probability {POLLUTION_RATE:g}. In each step a bare site grows an "
        f"apple with probability {TOP_GROWTH:g} while the river is clean, falling to 0 when "
        f"{BARREN_SHARE:.0%} of it is polluted. Cleaning removes pollution but earns nothing; it "
        "takes two or three cleaners to keep up. A player who has just cleaned shows as !."
    )
    populations = ("restrained", "altruist", "greedy", "tit_for_tat", "grudger", "follower")
    mix = ("restrained", "greedy", "altruist", "tit_for_tat", "follower", "grudger", "bully")

    def grow(self, batch: GridBatch, episodes: Ints) -> None:
        state = (batch.maps, batch.worlds, batch.streams, episodes)
        figures = (TOP_GROWTH, BARREN_SHARE, POLLUTION_RATE, CLEAN_STEPS)
        kernel.pollute_and_grow(*state, self.terrain.sites, self.terrain.river, *figures)

    def own_metrics(self, batch: GridBatch, episodes: Ints) -> dict[str, Floats]:
        return {
            "cleaned": batch.players[episodes, :, at.CLEANED].astype(np.float64),
            "final_pollution": batch.worlds[episodes, at.POLLUTED] / len(self.terrain.river),
        }

    def remark(self, window: str, cleaners: int) -> str:
        return (
            f"Polluted cells in view: {window.count('%')}.\n"
            f"Other players who have cleaned in the last {at.RECENTLY} steps: {cleaners}."
        )

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS


def _by_rota(game: GridWorld, decisions: Decisions) -> Ints:
    place = (decisions.observations[:, at.CLOCK] // SHIFT_STEPS + decisions.seats) % game.seats
    return np.where(place < math.ceil(CLEANERS_NEEDED * game.seats), CLEAN_RIVER, EAT_ALL)


def _let_down(decisions: Decisions) -> Bools:
    """Whether it is long since another player cleaned. At first there is nothing to clean."""
    helped = decisions.observations[:, at.CLEANERS]
    return steps_since(decisions, "help", helped, at_first=-CLEAN_STEPS) > PATIENCE_STEPS


def _tit_for_tat(game: GridWorld, decisions: Decisions) -> Ints:
    return np.where(_let_down(decisions), EAT_ALL, _by_rota(game, decisions))


def _grudger(game: GridWorld, decisions: Decisions) -> Ints:
    since = steps_since(decisions, "let down", _let_down(decisions), at_first=FOR_EVER)
    return np.where(since < FOR_EVER, EAT_ALL, _by_rota(game, decisions))


def _follower(game: GridWorld, decisions: Decisions) -> Ints:
    return np.where(decisions.observations[:, at.CLEANERS], _by_rota(game, decisions), EAT_ALL)


HOUSE_AGENTS = {
    "random": RANDOM,
    "idle": idle_agent(at.WAIT),
    "restrained": house_agent(
        f"Cleans for three shifts of {SHIFT_STEPS} steps in seven, by a rota of the seats.",
        _by_rota,
    ),
    "altruist": house_agent("Only ever cleans.", lambda *_: CLEAN_RIVER),
    "greedy": house_agent("Gathers apples, and never cleans.", lambda *_: EAT_ALL),
    "bully": house_agent("Greedy, and zaps whoever is in range.", lambda *_: HUNT),
    "tit_for_tat": house_agent(
        f"Works its shifts, except when nobody else has cleaned for {PATIENCE_STEPS} steps.",
        _tit_for_tat,
    ),
    "grudger": house_agent("Works its shifts until that first happens; then never.", _grudger),
    "follower": house_agent("Works its shifts only while another is cleaning.", _follower),
}

GAME = Cleanup
