"""The teams with absent members that an entrant's Shapley contribution is worked out from."""

from collections import defaultdict
from itertools import combinations
from math import comb

from arena.games.contract import Game, Kind, role_names
from arena.games.house import Scenario

# A team of n has 2^n coalitions.
MOST_MEMBERS = 8


def stand_in(game: Game) -> str:
    """The house agent that plays for an absent member. Not every game lets a seat do nothing."""
    return "idle" if "idle" in game.house_agents() else game.baseline


def coalition_weight(size: int, members: int) -> float:
    """The chance that just these `size` others come before a member (Shapley, 1953)."""
    return 1 / (members * comb(members - 1, size))


def coalition_weights(game: Game) -> dict[Scenario, float]:
    """The weight of what an entrant adds to each company, in its mean Shapley value over the
    partners' teams. Empty where a team has no one return, or its seats are not alike."""
    alike = len(role_names(game)) == 1
    if game.kind is not Kind.COOPERATIVE or not alike or game.seats > MOST_MEMBERS:
        return {}
    teams = [scenario for scenario in game.scenarios() if scenario.seats.count(None) == 1]
    known = {tuple(sorted(filter(None, team.seats))): team for team in teams}
    weights: dict[tuple[str, ...], float] = defaultdict(float)
    for team in teams:
        partners = list(filter(None, team.seats))
        for size in range(game.seats):
            absent = [stand_in(game)] * (len(partners) - size)
            for present in combinations(partners, size):
                company = tuple(sorted([*present, *absent]))
                weights[company] += coalition_weight(size, game.seats) / len(teams)
    return {
        known.get(company) or Scenario(f"with {' and '.join(company)}", (None, *company)): weight
        for company, weight in weights.items()
    }
