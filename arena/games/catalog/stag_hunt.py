"""The repeated stag hunt: cooperating pays best, and going it alone is safest."""

from typing import ClassVar

from arena.games.dilemmas.house import Populations
from arena.games.dilemmas.matrix import MatrixGame


class StagHunt(MatrixGame):
    id = "stag_hunt"
    version = 1
    title = "Stag hunt"
    move_notation = 'A move is "stag" or "hare".'
    moves = ("stag", "hare")
    payoffs = ((4, 0), (3, 2))
    premise = (
        "In each round all choose at the same time, in secret, to hunt stag or hare; then the "
        "choices are shown. With another player you earn 4 points if you both hunt stag, 2 if you "
        "both hunt hare, 3 if only you hunt hare and 0 if only you hunt stag."
    )
    strategies = (
        "tit_for_tat",
        "always_cooperate",
        "always_defect",
        "grudger",
        "win_stay_lose_shift",
        "suspicious_tit_for_tat",
        "tit_for_two_tats",
        "go_by_majority",
    )
    reciprocators: ClassVar[Populations] = {
        "copiers": ["tit_for_tat"],
        "grudgers": ["grudger"],
        "doubters": ["suspicious_tit_for_tat"],
    }
    mix = ("go_by_majority", "suspicious_tit_for_tat", "always_defect", "always_cooperate")


GAME = StagHunt
