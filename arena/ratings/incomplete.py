"""Which Nash averages a payoff table with unplayed pairs decides."""

import numpy as np

from arena.ratings.nash import nash_averages
from arena.ratings.pairs import Bools, Floats

# A Nash weight below this is rounding.
LEAST_WEIGHT = 1e-6
# Each costs a solve. A table that needs more is too sparse for Nash averaging to say much.
_MOST_SET_ASIDE = 32


def decided_field(payoffs: Floats, played: Bools, established: Bools) -> Bools:
    """A set of agents whose Nash averages, among themselves, rest on no unplayed pair.

    If all of a set have met every member of its Nash mixture, the mixture is an equilibrium
    whatever the other pairs would give. So guesses in the unplayed cells of `payoffs` only guide
    the search. Where a member has not met some agents, either they are left out or it is: the
    choice that keeps most `established` agents wins, and then the one that keeps most agents.
    """
    met = played | np.eye(len(played), dtype=np.bool_)
    candidates, best = np.ones(len(met), dtype=np.bool_), np.zeros(len(met), dtype=np.bool_)

    def size(field: Bools) -> tuple[int, int]:
        return int((field & established).sum()), int(field.sum())

    for _ in range(_MOST_SET_ASIDE):
        if size(candidates) <= size(best):
            break
        weights = nash_averages(payoffs[np.ix_(candidates, candidates)]).weights
        members = np.flatnonzero(candidates)[weights > LEAST_WEIGHT]
        unmet = ~met[:, members] & candidates[:, None]
        field = candidates & ~unmet.any(axis=1)
        # Alone, an agent would be the best by default.
        if field[members].all() and field.sum() >= min(len(met), 2):
            best = max(best, field, key=size)
        candidates[members[unmet.sum(axis=0).argmax()]] = False
    return best
