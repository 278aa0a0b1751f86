"""Commons Harvest: apples regrow only near other apples, so a stripped patch is lost.

The figures are those of google-deepmind/meltingpot; the map is Arena's own.
"""

from collections.abc import Mapping
from types import MappingProxyType

import numpy as np

from arena.games.arrays import Floats, Ints
from arena.games.decisions import Decisions
from arena.games.grid_worlds import kernel
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.game import GridBatch, GridWorld
from arena.games.grid_worlds.house import FOR_EVER, AimRule, house_agent, steps_since
from arena.games.grid_worlds.steering import (
    EAT_ALL,
    EAT_SPARINGLY,
    HUNT,
    POACH,
    PUNISH,
    REST,
    SPARE_NEIGHBOURS,
)
from arena.games.grid_worlds.terrain import Terrain
from arena.games.house import RANDOM, HouseAgent, idle_agent

ORCHARD = """
########################
#......................#
#...a.......aa......a..#
#..aaa.....aaaa....aaa.#
#.aaaaa....aaaa...aaaaa#
#..aaa......aa.....aaa.#
#...a...............a..#
#.......P.P..P.P.......#
#.P...P....##....P...P.#
#.P...P....##....P...P.#
#.......P.P..P.P.......#
#..a...............a...#
#.aaa.....aa......aaa..#
#aaaaa...aaaa....aaaaa.#
#.aaa....aaaa.....aaa..#
#..a......aa.......a...#
#......................#
########################
"""
PATCHES = [(4, 4), (3, 12), (4, 20), (13, 19), (14, 11), (13, 3)]
REGROWTH = np.array([0.0, 0.0025, 0.005, 0.025])
"""A site's chance in a step, with 0, 1, 2, and 3 or more apples within a radius of 2."""
ANGRY_STEPS = 10


class Harvest(GridWorld):
    id = "harvest"
    version = 1
    title = "Harvest"
    terrain = Terrain(ORCHARD, groves=PATCHES, banks=[])
    action_count = at.ZAP + 1
    zap_cooldown, zap_absence, ending_chance = 2, 4, 0.15
    marks_overharvest = True
    flags = MappingProxyType(
        {
            at.WALL: "wall",
            at.SITE: "apple site",
            at.APPLE: "apple",
            at.BEAM: "zap",
            at.MARKED: "another player who has just over-harvested",
        }
    )
    aims = MappingProxyType(
        {
            "wait": REST,
            "eat only from thick patches": EAT_SPARINGLY,
            "eat all but the last apples of a patch": POACH,
            "eat every apple": EAT_ALL,
            "eat from thick patches and zap over-harvesters": PUNISH,
            "eat every apple and zap anyone": HUNT,
        }
    )
    story = (
        "Apples grow in six patches. In each step a bare site regrows with probability "
        f"{REGROWTH[3]:g} if {at.THRIVING} or more apples lie within 2 cells of it, "
        f"{REGROWTH[2]:g} with two, {REGROWTH[1]:g} with one, and never with none. To eat an "
        f"apple with fewer than {at.THRIVING} others that near is to over-harvest, and a player "
        f"who has just done so shows as !. A patch is thick where {SPARE_NEIGHBOURS} are that near."
    )
    populations = ("restrained", "poacher", "greedy", "tit_for_tat", "grudger", "enforcer")
    mix = ("restrained", "poacher", "enforcer", "tit_for_tat", "restrained", "grudger", "bully")

    def grow(self, batch: GridBatch, episodes: Ints) -> None:
        sites, neighbours = self.terrain.sites, self.terrain.neighbours
        kernel.regrow(batch.maps, batch.streams, episodes, sites, neighbours, REGROWTH)

    def own_metrics(self, batch: GridBatch, episodes: Ints) -> dict[str, Floats]:
        sites = batch.maps[episodes[:, None], self.terrain.sites]
        return {
            "overharvested": batch.players[episodes, :, at.OVERHARVESTED].astype(np.float64),
            "apples_left": (sites & at.APPLE != 0).sum(axis=1, dtype=np.float64),
        }

    def remark(self, window: str, cleaners: int) -> str:
        return f"Bare sites in view: {window.count('_')}. Over-harvesters: {window.count('!')}."

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return HOUSE_AGENTS


def _retaliator(steps: int) -> AimRule:
    def aim(game: GridWorld, decisions: Decisions) -> Ints:
        sees_one = np.bitwise_or.reduce(decisions.observations[:, : at.WINDOW], axis=1) & at.MARKED
        calm_for = steps_since(decisions, "over-harvest", sees_one, at_first=FOR_EVER)
        return np.where(calm_for < steps, EAT_ALL, EAT_SPARINGLY)

    return aim


HOUSE_AGENTS = {
    "random": RANDOM,
    "idle": idle_agent(at.WAIT),
    "restrained": house_agent("Eats only from thick patches.", lambda *_: EAT_SPARINGLY),
    "poacher": house_agent("Over-harvests, but spares a patch's last apples.", lambda *_: POACH),
    "greedy": house_agent("Eats every apple it can find.", lambda *_: EAT_ALL),
    "bully": house_agent("Greedy, and zaps whoever is in range.", lambda *_: HUNT),
    "enforcer": house_agent("Restrained, and zaps over-harvesters in range.", lambda *_: PUNISH),
    "tit_for_tat": house_agent(
        f"Restrained, but greedy for {ANGRY_STEPS} steps after it sees over-harvesting.",
        _retaliator(ANGRY_STEPS),
    ),
    "grudger": house_agent(
        "Restrained until it sees over-harvesting; then greedy for good.", _retaliator(FOR_EVER)
    ),
}

GAME = Harvest
