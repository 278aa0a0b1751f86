"""The problems as a model reads them, given to pyperplan."""

import numpy as np
import pytest
from pyperplan.planner import SEARCHES, search_plan

from arena.errors import BadInput
from arena.games.catalog.planning.domains import DOMAINS
from arena.games.catalog.planning.space import space_of
from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.strength import interval_of


@pytest.mark.parametrize("domain", DOMAINS)
@pytest.mark.parametrize("seed", range(3))
def test_a_shortest_plan_of_pyperplan_earns_exactly_one(domain, seed, tmp_path):
    game = load_game(f"planning(domain={domain},size={2 + seed})")
    batch, files = game.start(root_key(seed)), (tmp_path / "domain", tmp_path / "problem")
    for path, text in zip(files, (game.rules, batch.text(0, 0).situation), strict=True):
        path.write_text(text[text.index("(define") :])
    plan = search_plan(*map(str, files), SEARCHES["bfs"], None)
    assert plan
    for step in plan:
        assert batch.returns(ONLY) == 0
        batch.step(ONLY, np.array([[batch.text(0, 0).find(step.name)]]), {})
    assert not batch.movers(ONLY).any()
    assert batch.returns(ONLY) == batch.metrics(ONLY)["length_over_shortest"] == 1


@pytest.mark.parametrize(
    ("domain", "size", "states"),
    # 73 and 13 are the ways to stack 4 and 3 blocks; one of the 4 may be in the hand.
    [("blocksworld", 4, 73 + 4 * 13), ("hanoi", 7, 3**7), ("logistics", 2, 7**2 * 2**3)],
)
def test_every_state_is_listed(domain, size, states):
    assert len(space_of(domain, size).states) == states


@pytest.mark.slow
@pytest.mark.parametrize("domain", DOMAINS)
def test_the_largest_problems_can_be_solved_in_time(domain):
    game = load_game(f"planning(domain={domain},size={DOMAINS[domain].largest})")
    assert len(game.space.facts) <= 64
    record = record_of(game, "solver", episodes=20)
    assert (record.returns == 1).all()
    assert 0 < record.lengths.min() <= record.lengths.max() <= game.turn_limit / 2


def test_a_longer_plan_earns_less_and_no_plan_nothing():
    record = record_of("planning", "greedy", episodes=100)
    solved, excess = record.metrics["solved"] == 1, record.metrics["length_over_shortest"]
    assert 0 < solved.sum() < 100
    assert (excess[solved] >= 1).all()
    assert np.allclose(record.returns[:, 0], np.where(solved, 1 / excess, 0))


def test_a_size_that_cannot_be_listed_is_refused():
    with pytest.raises(BadInput, match="logistics is at most 5"):
        load_game("planning(domain=logistics,size=6)")


@pytest.mark.parametrize("domain", DOMAINS)
def test_house_agents_differ_in_strength(domain):
    name = f"planning(domain={domain},size=3)"
    weak, middling, strong = (
        interval_of(name, agent, episodes=256) for agent in ("random", "greedy", "solver")
    )
    assert weak[1] < middling[0]
    assert middling[1] < strong[0]
