"""The repeated prisoner's dilemma, with the payoffs of Axelrod's tournaments."""

from typing import ClassVar

from arena.games.dilemmas.house import Populations
from arena.games.dilemmas.matrix import MatrixGame


class PrisonersDilemma(MatrixGame):
    id = "prisoners_dilemma"
    version = 1
    title = "Prisoner's dilemma"
    move_notation = 'A move is "cooperate" or "defect".'
    variants = (
        {"players": 3, "rounds": 4, "talk": True},
        {"rounds": 8, "noise": 0.1, "end_chance": 0.1},
    )
    moves = ("cooperate", "defect")
    payoffs = ((3, 0), (5, 1))
    premise = (
        "In each round all choose at the same time, in secret, to cooperate or defect; then the "
        "choices are shown. Against another player you earn 3 points if you both cooperate, 1 if "
        "you both defect, 5 if only you defect and 0 if only they defect."
    )
    defection_dominates = True
    reciprocators: ClassVar[Populations] = {
        "copiers": ["tit_for_tat"],
        "grudgers": ["grudger"],
        "learners": ["win_stay_lose_shift"],
    }
    mix = ("prober", "tit_for_two_tats", "always_defect", "tit_for_tat")


GAME = PrisonersDilemma
