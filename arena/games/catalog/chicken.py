"""Repeated chicken, or hawk and dove: daring pays, unless the other dares too."""

from typing import ClassVar

from arena.games.dilemmas.house import Populations
from arena.games.dilemmas.matrix import MatrixGame


class Chicken(MatrixGame):
    id = "chicken"
    version = 1
    title = "Chicken"
    move_notation = 'A move is "swerve" or "straight".'
    moves = ("swerve", "straight")
    payoffs = ((3, 1), (4, 0))
    premise = (
        "In each round all choose at the same time, in secret, to swerve or to drive straight; "
        "then the choices are shown. Against another player you earn 3 points if you both swerve, "
        "0 if you both drive straight, 4 if only they swerve and 1 if only you swerve."
    )
    strategies = (
        "tit_for_tat",
        "always_cooperate",
        "always_defect",
        "grudger",
        "win_stay_lose_shift",
        "tit_for_two_tats",
        "alternator",
        "bully",
    )
    reciprocators: ClassVar[Populations] = {
        "copiers": ["tit_for_tat"],
        "grudgers": ["grudger"],
        "learners": ["win_stay_lose_shift"],
    }
    mix = ("bully", "tit_for_tat", "always_cooperate", "always_defect")


GAME = Chicken
