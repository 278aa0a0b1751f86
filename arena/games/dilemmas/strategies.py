"""The classic strategies of Axelrod's tournaments and their successors.

Each gives the probability of defecting. At a larger table, the others count as one opponent
who defects whenever any of them does.
"""

from typing import Any, NamedTuple

import numpy as np

from arena.games.arrays import Floats
from arena.games.decisions import Decisions
from arena.games.dilemmas.house import SUMMARY_VIEW, Rule
from arena.games.house import HouseAgent


class Strategy(NamedTuple):
    description: str
    """With {C} and {D} for the game's names of the moves."""
    defects: Rule
    deterministic: bool = True


def _memory_one(*cooperates: float) -> Rule:
    """Opens by cooperating, then by the last moves, its own first: CC, CD, DC and DD."""
    odds = np.array(cooperates)
    return lambda seen: (seen.played > 0) * (1 - odds[2 * seen.defected + seen.provoked])


def _prober(seen: Any) -> Any:
    return np.where(seen.played < 3, seen.played == 0, seen.provoked | ~seen.answered_probe)


def _detective(seen: Any) -> Any:
    return np.where(seen.played < 4, seen.played == 1, seen.provoked | ~seen.provoked_in_opening)


def _tester(seen: Any) -> Any:
    unopposed = np.where(seen.played < 3, seen.played == 0, ~seen.defected)
    # It answers the first defection with an apology.
    return np.where(seen.provocations == 0, unopposed, seen.provoked & (seen.provocations > 1))


STRATEGIES = {
    "tit_for_tat": Strategy(
        "Plays {C}, unless another player chose {D} in the last round.",
        lambda seen: seen.provoked,
    ),
    "always_cooperate": Strategy("Plays {C} in every round.", lambda seen: np.zeros(len(seen))),
    "always_defect": Strategy("Plays {D} in every round.", lambda seen: np.ones(len(seen))),
    "grudger": Strategy(
        "Plays {C} until another player chooses {D}, and {D} ever after.",
        lambda seen: seen.provocations > 0,
    ),
    "win_stay_lose_shift": Strategy(
        "Opens with {C}, and changes its move whenever another player chose {D}.",
        _memory_one(1, 0, 0, 1),
    ),
    "tit_for_two_tats": Strategy(
        "Plays {D} only after two rounds running in which it met {D}.",
        lambda seen: seen.provoked & seen.provoked_before,
    ),
    "two_tits_for_tat": Strategy(
        "Answers each {D} with two rounds of {D}.",
        lambda seen: seen.provoked | seen.provoked_before,
    ),
    "suspicious_tit_for_tat": Strategy(
        "Tit for tat that opens with {D}.", lambda seen: seen.provoked | (seen.played == 0)
    ),
    "generous_tit_for_tat": Strategy(
        "Tit for tat that overlooks one {D} in three.",
        _memory_one(1, 1 / 3, 1, 1 / 3),
        deterministic=False,
    ),
    "go_by_majority": Strategy(
        "Plays {D} while it has met {D} in more than half of the rounds.",
        lambda seen: 2 * seen.provocations > seen.played,
    ),
    "alternator": Strategy(
        "Plays {C} and {D} by turns.", lambda seen: (seen.played > 0) & ~seen.defected
    ),
    "bully": Strategy("Plays {D}, unless it met {D} in the last round.", lambda s: ~s.provoked),
    "prober": Strategy(
        "Opens {D}, {C}, {C}. If that went unanswered it plays {D} for good; else tit for tat.",
        _prober,
    ),
    "detective": Strategy(
        "Opens {C}, {D}, {C}, {C}. If it met no {D} it plays {D} for good; else tit for tat.",
        _detective,
    ),
    "tester": Strategy(
        "Plays {D} about every other round until it meets {D}; then makes up, and is tit for tat.",
        _tester,
    ),
    "joss": Strategy(
        "Tit for tat that slips in a {D} one time in ten.",
        _memory_one(0.9, 0, 0.9, 0),
        deterministic=False,
    ),
    # Extort-2 of Stewart and Plotkin (2012), for the payoffs 3, 0, 5 and 1.
    "extortioner": Strategy(
        "In the long run it gains twice as much as its partner does over mutual {D}.",
        _memory_one(8 / 9, 1 / 2, 1 / 3, 0),
        deterministic=False,
    ),
}


def house_agent(name: str, moves: tuple[str, str]) -> HouseAgent:
    strategy = STRATEGIES[name]

    def weigh(decisions: Decisions) -> Floats:
        defects = strategy.defects(decisions.observations).astype(np.float32)
        return np.stack([1 - defects, defects], axis=1)

    return HouseAgent(
        strategy.description.format(C=moves[0], D=moves[1]),
        lambda game, options: weigh,
        SUMMARY_VIEW,
        deterministic=strategy.deterministic,
    )
