"""A replay grows no faster than its length, in bytes and in calls."""

import sys
from dataclasses import replace

import pytest

from arena.engine.replay import last_frame, positions, replay
from arena.games.language import dialogue
from arena.games.registry import load_game
from tests.support.games import IllegalMover, record_of


def talkative(game, agent):
    episode = record_of(game, agent, episodes=1).episode(0)
    turns = [(p.turn, seat) for p in positions(game, episode) for seat in p.movers]
    return replace(episode, speech=dict.fromkeys(turns, "Trust me.") if game.has_speech else {})


def cost(name, agent):
    """The bytes of its frames, and the calls of functions that made them."""
    game, calls = load_game(name), 0
    episode = talkative(game, agent)

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        frames = replay(game, episode, informed=range(game.seats))
    finally:
        sys.setprofile(None)
    return sum(len(frame.model_dump_json()) for frame in frames), calls


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agent", "length", "most"),
    [
        ("prisoners_dilemma(rounds={},talk=true,noise=0.1)", "random", 200, 5.5),
        ("rock_paper_scissors(rounds={})", "random", 200, 5.5),
        # The first frames have less to tell, which counts for more in so short an episode.
        ("public_goods(rounds={},talk=true,punishment=true)", "random", 20, 6.5),
        ("commons(months={})", "sustainable", 24, 6.5),
        ("openspiel:repeated_game(stage_game=matrix_pd(),num_repetitions={})", "random", 200, 6.5),
        ("kitchen(steps={})", "random", 40, 5.5),
        ("simple_tag(max_cycles={})", "random", 40, 5.5),
    ],
)
def test_five_times_the_length_costs_about_five_times_as_much(name, agent, length, most):
    short, long = cost(name.format(length), agent), cost(name.format(5 * length), agent)
    assert [4 < more / less < most for less, more in zip(short, long, strict=True)] == [True] * 2


@pytest.mark.parametrize(
    ("name", "agent", "history"),
    [
        ("chicken(rounds=30)", "random", "choices"),
        ("rock_paper_scissors(rounds=30)", "random", "throws"),
        ("public_goods(rounds=30)", "random", "contributions"),
        ("commons(months=30)", "sustainable", "takes"),
        ("cost_sharing", "random", "lines"),
    ],
)
def test_the_last_frame_holds_the_history_and_the_others_its_end(name, agent, history, monkeypatch):
    monkeypatch.setattr(dialogue, "FRAME_LINES", 3)
    game = load_game(name)
    *during, last = (f.state for f in replay(game, talkative(game, agent), informed=[]))
    assert (last["first"], during[0]["first"], during[-1]["first"] > 0) == (0, 0, True)
    for state in during:
        assert state[history] == last[history][state["first"] :][: len(state[history])]


@pytest.mark.parametrize("forfeit", [False, True])
def test_a_replay_can_begin_at_any_turn(forfeit):
    game = load_game("leduc_poker")
    episode = record_of(game, "random", IllegalMover(game) if forfeit else "random").episode(0)
    frames = replay(game, episode, informed=[0, 1])
    for since in range(len(frames) - forfeit):
        assert replay(game, episode, informed=[0, 1], since=since) == frames[since:]
    assert last_frame(game, episode) == frames[-1]
