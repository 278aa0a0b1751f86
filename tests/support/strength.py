"""Measures house agents against each other."""

import numpy as np

from arena.engine.tally import tally_record
from arena.games.registry import load_game
from arena.reports.result import return_interval
from tests.support.games import record_of


def interval_of(game_name, *agents, episodes):
    """The 95% interval of the first agent's mean return, with openings where the game has them."""
    game = load_game(game_name)
    record = record_of(game, *agents, episodes=episodes, openings=True)
    return return_interval(game, tally_record(game, record).agents[0].returns, exact=False)


def scenario_score(game, entrant, *, episodes):
    """The mean over the scenarios, with faults penalised as on a leaderboard."""
    means = []
    for seed, scenario in enumerate(game.scenarios()):
        houses = list(dict.fromkeys(filter(None, scenario.seats)))
        lineup = [[None, *houses].index(seat) for seat in scenario.seats]
        record = record_of(game, entrant, *houses, episodes=episodes, seed=seed, lineup=lineup)
        means.append(tally_record(game, record).agents[0].returns.mean)
    return np.mean(means)
