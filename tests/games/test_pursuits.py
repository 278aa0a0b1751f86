import numpy as np
import pytest

from arena.games.pursuit.game import WAIT, State
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.strength import interval_of

PRESS, REPAIR = 10, 11


@pytest.mark.parametrize(
    ("before", "moves", "after"),
    [
        # The thief's door is shut, so it has one way.
        (State((1, 6), 2, (0, 1)), (6, 5), State((6, 5), 3, (0, 1))),
        # It goes by numbers: from 6, room 9 is farther from 1 and 4 than 5 is.
        (State((1, 3), 6, (0, 1)), (WAIT, 4), State((1, 4), 9, (0, 1))),
        # A door moves after the thief has passed it, and two presses cancel.
        (State((8, 1), 3, (0, 1)), (PRESS, WAIT), State((8, 1), 4, (0, 0))),
        (State((9, 9), 8, (0, 1)), (PRESS, PRESS), State((9, 9), 7, (0, 1))),
        # Swapping rooms is a catch.
        (State((6, 1), 9, (0, 1)), (9, WAIT), State((9, 1), 6, (0, 1), won=True)),
    ],
)
def test_a_turn_of_capture(before, moves, after):
    assert load_game("capture").successors(before, moves) == [after]


@pytest.mark.parametrize(
    ("before", "moves", "after"),
    [
        # With nobody near, the killer takes any way. A repair that is not continued is lost.
        (
            State((1, 2), 6, (1, 0, 0)),
            (WAIT, 1),
            [State((1, 1), killer, (0, 0, 0)) for killer in (5, 7)],
        ),
        # Both can repair at once. The killer goes where its prey was, and passes it unharmed.
        (
            State((1, 1), 9, (0, 0, 0)),
            (REPAIR, REPAIR),
            [State((1, 1), k, (2, 0, 0)) for k in (8, 10)],
        ),
        (State((5, 1), 6, (2, 0, 0)), (6, WAIT), [State((6, 1), 5, (2, 0, 1))]),
        # It turns to whoever has just come near.
        (State((5, 7), 6, (2, 0, 1)), (WAIT, 3), [State((5, 3), 7, (2, 0, 1))]),
        # A catch comes before an escape.
        (State((6, 1), 5, (2, 2, 0)), (7, WAIT), [State((7, 1), 6, (2, 2, 1), won=True)]),
        (State((6, 4), 5, (2, 2, 1)), (7, WAIT), [State((7, 4), 4, (2, 2, 1), won=False)]),
    ],
)
def test_a_turn_of_escape(before, moves, after):
    assert load_game("escape").successors(before, moves) == after


def test_no_plan_catches_the_thief_sooner_than_the_planners():
    game, states, turns = load_game("capture"), {load_game("capture").first}, 0
    while not any(state.won for state in states):
        turns += 1
        states = {
            game.successors(state, (first, second))[0]
            for state in states
            for first in game.actions(state, 0)
            for second in game.actions(state, 1)
        }
    record = record_of(game, "planner", episodes=2)
    assert set(record.metrics["turns_to_capture"]) == {turns} == {3}
    assert np.allclose(record.returns, 28 / 30)


@pytest.mark.parametrize("name", ["capture", "escape", "escape(random_start=true)"])
def test_house_partners_differ_in_strength(name):
    weak, middling, strong = (
        interval_of(name, agent, episodes=200) for agent in ("random", "greedy", "planner")
    )
    assert weak[1] < middling[0]
    assert middling[1] < strong[0]
