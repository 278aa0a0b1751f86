"""A seeded simulation of budgets that end in mid-match.

The agent takes the first free square of tic-tac-toe, so its shortest games are wins.
"""

import numpy as np
import pytest

from arena.agents.base import Agent, Profile
from arena.agents.hosting import Account
from arena.agents.llm.budget import Budget, LocalMeter
from arena.agents.llm.options import LlmOptions
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.tally import tally_record
from arena.games.contract import role_names
from arena.games.decisions import Answers
from arena.games.registry import load_game
from arena.reports.result import return_interval
from tests.support.games import record_of

GAME = load_game("tic_tac_toe")
EPISODES, RUNS = 64, 400


class Paid(Agent):
    """Pays for each decision from an LLM's own budget, and answers at once."""

    def __init__(self, calls):
        self.profile = Profile(format="scripted", view=None, roles=role_names(GAME), slow=True)
        options = LlmOptions(api_key="none", budget_calls=calls)
        self.budget = Budget(options, LocalMeter(Account(calls, options.budget_tokens)))

    def act(self, decisions):
        for _ in decisions.tickets:
            usage = {"input_tokens": 1, "output_tokens": 1}
            self.budget.settle(self.budget.reserve(1), usage)
            self.budget.decided()
        return Answers(decisions.tickets, decisions.legal.argmax(axis=1))

    def allowance(self):
        return self.budget.allowance()


@pytest.fixture(scope="module")
def rival():
    return load_agent(parse_spec("random"), GAME)


def exact(board=(None,) * 9, mover=0, own=0):
    """Its expected return and calls against random play, by enumeration."""
    lines = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]
    if any(all(board[square] == 1 - mover for square in line) for line in lines):
        return np.array([-1.0 if mover == own else 1.0, 0])
    free = [square for square in range(9) if board[square] is None]
    if not free:
        return np.zeros(2)
    moves = free[:1] if mover == own else free
    after = [exact((*board[:at], mover, *board[at + 1 :]), 1 - mover, own) for at in moves]
    return np.mean(after, axis=0) + np.array([0, mover == own])


TRUTH, CALLS_AN_EPISODE = (exact(own=0) + exact(own=1)) / 2


def stopped(rival, share, seed):
    agent = Paid(round(share * EPISODES * CALLS_AN_EPISODE))
    return tally_record(GAME, record_of(GAME, agent, rival, episodes=EPISODES, seed=seed))


@pytest.mark.slow
def test_budgets_that_end_at_random_leave_the_estimate_and_its_interval_right(rival):
    shares = np.random.default_rng(0).uniform(0.2, 1, size=RUNS)
    sums = [stopped(rival, share, seed).agents[0].returns for seed, share in enumerate(shares)]
    errors = np.array([each.mean - TRUTH for each in sums])
    intervals = np.array([return_interval(GAME, each, exact=False) for each in sums])
    coverage = np.mean((intervals[:, 0] <= TRUTH) & (intervals[:, 1] >= TRUTH))
    noise = errors.std(ddof=1) / np.sqrt(RUNS)
    print(f"truth {TRUTH:.4f}, bias {errors.mean():.4f} ± {noise:.4f}, coverage {coverage:.3f}")
    assert abs(errors.mean()) < 2 * noise
    assert 0.93 <= coverage <= 0.97


def test_with_most_of_the_calls_that_it_needs_most_episodes_count(rival):
    counted = [stopped(rival, 0.7, seed).episodes / EPISODES for seed in range(20)]
    print(f"counted {np.mean(counted):.3f}, at least {min(counted):.3f}")
    assert min(counted) >= 0.55
    assert max(counted) < 1
