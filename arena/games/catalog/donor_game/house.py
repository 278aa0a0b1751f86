"""The donor game's house agents. They think well of a recipient who has had no chance to give."""

import numpy as np

from arena.games.catalog.donor_game.deeds import STEPS
from arena.games.dilemmas.house import rule_agent
from arena.games.house import RANDOM

PUNISH_WITH_A_QUARTER = STEPS + STEPS // 4

HOUSE_AGENTS = {
    "random": RANDOM,
    "generous": rule_agent("Gives everything.", lambda seen: STEPS),
    "selfish": rule_agent("Gives nothing.", lambda seen: 0),
    "half": rule_agent("Gives half.", lambda seen: STEPS // 2),
    "matcher": rule_agent(
        "Gives the share that its recipient last gave.", lambda seen: np.rint(seen.gave * STEPS)
    ),
    # Image scoring (Nowak and Sigmund, 1998).
    "discriminator": rule_agent(
        "Gives everything, or nothing to a recipient who last gave under half.",
        lambda seen: STEPS * ~seen.refused,
    ),
    # Standing (Sugden, 1986).
    "standing": rule_agent(
        "Gives everything, or nothing to a recipient who gave under half to a generous player.",
        lambda seen: STEPS * (~seen.refused | seen.victim_refused),
    ),
    "punisher": rule_agent(
        "Judges as standing does, and where it may, spends a quarter on punishing the guilty.",
        lambda seen: np.where(
            seen.refused & ~seen.victim_refused, PUNISH_WITH_A_QUARTER * seen.may_punish, STEPS
        ),
    ),
}
