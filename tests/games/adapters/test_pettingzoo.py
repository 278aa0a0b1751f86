import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from arena.agents.base import Agent, Profile
from arena.engine.replay import positions, replay
from arena.engine.tally import tally_record
from arena.errors import ArenaError
from arena.games.contract import ONLY, Kind, forfeit_returns, view_names
from arena.games.decisions import Answers
from arena.games.keys import root_key
from arena.games.registry import load_game
from arena.games.spaces import Continuous, Discrete
from arena.local.play import play
from tests.support.environments import NAME
from tests.support.games import record_of


def own(factory):
    return load_game(f"{NAME}:{factory}")


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("classic/connect_four-v3", "classic/connect_four-v3"),
        ("connect_four_v3", "classic/connect_four-v3"),
        ("classic/rps(max_cycles=15,num_actions=5)", "classic/rps-v2(num_actions=5)"),
        ("tests.support.environments:Race(length=6)", "tests.support.environments:Race-v3"),
        (
            "tests.support.environments:Race(arena_teams=[0,0,1],arena_zero_sum=False)",
            "tests.support.environments:Race-v3(arena_teams=[0, 0, 1],arena_zero_sum=false)",
        ),
    ],
)
def test_one_game_has_one_key(given, key):
    game = load_game(f"pettingzoo:{given}")
    assert game.key == load_game(game.key).key == load_game(game.name).key == f"pettingzoo:{key}"


@pytest.mark.parametrize(
    ("name", "title"),
    [
        (f"{NAME}:Race", "Race"),
        (f"{NAME}:named(name=tug_of_war_v12)", "Tug of war"),
        (f"{NAME}:named(name=TugOfWar)", "Tug of war"),
        (f"{NAME}:named(name=Two-heap Nim)", "Two-heap Nim"),
        ("pettingzoo:classic/connect_four", "Connect four (PettingZoo)"),
    ],
)
def test_its_title_is_readable(name, title):
    assert load_game(name).title == title


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("pettingzoo:classic/conect_four", "Did you mean pettingzoo:classic/connect_four"),
        ("pettingzoo:classic/connect_four-v1", "no version 1"),
        ("pettingzoo:classic/rps(colour=red)", "unexpected keyword argument 'colour'"),
        ("pettingzoo:classic/rps(render_mode=human)", "Arena sets render_mode"),
        ("pettingzoo:no_such_module:env", "needs the module 'no_such_module'"),
        ("pettingzoo:my_game.py/:env", "does not name a factory"),
        (f"{NAME}:missing", "no function or class 'missing'"),
        (f"{NAME}:not_an_environment", "gives a dict"),
        (f"{NAME}:Race(map_file=track)", "names a file"),
        (f"{NAME}:Race(length=maps/track.txt)", "names a file"),
        (f"{NAME}:Race(agents=1025)", "is for 1,025 players"),
        (f"{NAME}:Race(arena_knd=cooperative)", "no option 'knd'"),
        (f"{NAME}:Race(arena_min_return=0)", "together"),
        (f"{NAME}:Race(arena_teams=[0,1])", "a number for each of 3 seats"),
        (f"{NAME}:Unseeded", "plays differently from the same seed"),
        (f"{NAME}:Mixed", "discrete actions and others continuous"),
        (f"{NAME}:Unlimited", "not real numbers within bounds"),
        (f"{NAME}:Ragged", "no fixed size"),
        (f"{NAME}:Crashing", "failed while playing a move: ZeroDivisionError"),
        (f"{NAME}:Priceless", "failed while rewarding"),
    ],
)
def test_a_refusal_gives_its_reason(name, reason):
    with pytest.raises(ArenaError, match=reason):
        load_game(name)


@pytest.mark.parametrize("factory", ["Race", "race_in_turns"])
def test_agents_leave_early_and_keep_what_they_earned(factory):
    game = own(factory)
    record = record_of(game, episodes=12)
    assert set(record.returns.ravel()) == {6, 7}
    moves = np.zeros((len(record), 3))
    for index in range(len(record)):
        strides = np.zeros(3)
        for position in positions(game, record.episode(index)):
            if position.movers:
                strides[position.movers] += position.actions + 1
                moves[index, position.movers] += 1
        assert strides.tolist() == record.returns[index].tolist()
    assert (moves.min(axis=1) < moves.max(axis=1)).any()


def test_an_episode_that_never_ends_is_cut_short_and_says_so():
    game = own("Endless(arena_max_turns=9)")
    tally = tally_record(game, record_of(game, episodes=3))
    assert (game.kind, tally.agents[0].returns.mean) == (Kind.COOPERATIVE, 9)
    assert tally.metrics["cut_short"].mean == 1


def test_unknown_bounds_give_finite_intervals_that_are_never_empty():
    for game, episodes in (
        (own("Race"), 1),
        (own("Race"), 30),
        (own("Endless(arena_max_turns=9)"), 9),
    ):
        result = play(game, "random", episodes=episodes, seed=0)
        json.dumps(result.model_dump(), allow_nan=False)
        low, high = result.agents[0].interval
        assert not game.bounded
        assert low < result.agents[0].mean_return < high


def test_a_fault_never_ranks_above_what_was_earned():
    class Illegal(Agent):
        profile = Profile(format="test", view=None, roles=["runner"])

        def act(self, decisions):
            return Answers(decisions.tickets, np.full(len(decisions), 5))

    game = own("Race")
    agent = tally_record(game, record_of(game, Illegal(), episodes=1)).agents[0]
    assert agent.returns.mean == game.min_return < 0 < agent.raw_returns.mean


def test_a_duel_of_unknown_stakes_is_won_or_lost_and_declared_stakes_are_chips():
    duel, chips = own("TugOfWar"), own("TugOfWar(arena_min_return=-21,arena_max_return=21)")
    assert (duel.head_to_head, duel.for_chips, chips.head_to_head, chips.for_chips) == (1, 0, 1, 1)
    outcomes, margins = record_of(duel, episodes=20), record_of(chips, episodes=20)
    assert np.array_equal(outcomes.returns, np.sign(margins.returns))
    assert np.array_equal(outcomes.metrics["reward"], margins.returns)
    assert margins.returns.max() > 1


def test_teams_are_found_swap_ends_and_forfeit_together():
    game = own("TugOfWar(side=2)")
    assert (game.teams, game.zero_sum) == ((0, 0, 1, 1), True)
    assert record_of(game, "random", "random").plan.seating == [[0, 0, 1, 1], [1, 1, 0, 0]]
    forfeit = forfeit_returns(game, np.array([[False, True, False, False]]))
    assert np.sign(forfeit).tolist() == [[-1, -1, 1, 1]]
    assert forfeit.sum() == 0


def test_global_generators_are_seeded_by_episode_and_left_as_they_were():
    game, before = own("GlobalDice"), np.random.get_state()[1].copy()  # noqa: NPY002
    together = game.start(np.concatenate([root_key(1), root_key(2)]))
    alone = game.start(root_key(2))
    together.step(np.arange(2), np.zeros((2, 3), dtype=int), {})
    alone.step(ONLY, np.zeros((1, 3), dtype=int), {})
    seen = together.observe("pettingzoo", np.arange(2), np.zeros(2, dtype=int))
    assert seen[0, 1] != seen[1, 1] == alone.observe("pettingzoo", ONLY, ONLY)[0, 1]
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


def test_an_environment_that_seeds_the_global_generators_replays_as_in_the_first_release():
    """The returns are those of release 0.1.0, for this episode alone."""
    batch = own("SeedsGlobalDice").start(np.concatenate([root_key(3), root_key(4)]))
    for _ in range(3):
        batch.step(np.arange(2), np.zeros((2, 3), dtype=int), {})
    assert batch.returns(ONLY)[0] == pytest.approx([2.23184433, 2.40952548, 3.38584264])


def test_compound_spaces_are_flattened():
    game = own("Compound")
    batch = game.start(root_key(0))
    assert game.roles[0].actions == Discrete(6, choices=(2, 3))
    assert batch.legal(ONLY, ONLY)[0].nonzero()[0].tolist() == [3, 4]
    assert batch.observe("pettingzoo", ONLY, ONLY)[0].tolist() == [1, 0, 1, *[0] * 19]
    assert record_of(game).finished.all()


def test_continuous_roles_keep_their_own_shapes():
    game = own("Flying")
    assert [role.actions for role in game.roles] == [
        Continuous((1.0,) * size, (2.0,) * size) for size in (1, 2, 3)
    ]
    assert len({role.name for role in game.roles}) == len(game.scenarios()) == 3
    record = record_of(game)
    assert replay(game, record.episode(1), informed=[])[-1].returns == record.returns[1].tolist()


def test_strings_make_a_text_view_unless_they_may_hold_secrets():
    assert view_names(own("Race")) == ["pettingzoo"]
    turn = own("Wordy").start(root_key(0)).text(0, 1)
    assert (turn.situation, turn.moves) == ("You are runner_1.\nYou are at 0.", {0: "1", 1: "2"})
    board = own("Race(arena_hidden_information=false)").start(root_key(0))
    assert board.text(0, 0).situation.endswith("Places: [0, 0, 0]")
    assert "Places" not in own("Race").start(root_key(0)).frame(0, [0])["text"]


def test_a_replay_has_the_librarys_pictures():
    game = load_game("pettingzoo:mpe/simple_push(max_cycles=3)")
    frames = replay(game, record_of(game, episodes=1).episode(0), informed=range(game.seats))
    data = [base64.b64decode(frame.state["image"].partition(",")[2]) for frame in frames]
    assert Image.open(io.BytesIO(data[0])).size == (420, 420)
    assert data[0] != data[-1]
