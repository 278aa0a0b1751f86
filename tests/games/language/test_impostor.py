"""The deal is the impostor's seat, which is 0 here."""

from itertools import pairwise

import numpy as np
import pytest

from arena.engine.replay import replay
from arena.engine.tally import tally_record
from arena.games.registry import load_game
from arena.reports.result import return_interval
from tests.support.dialogues import TextEpisode
from tests.support.games import record_of

GALLEY, BRIDGE, HOLD, ENGINES = range(4)


def placed(*rooms, settings="cooldown=0"):
    game = TextEpisode(f"impostor(players={len(rooms)},{settings})", 0)
    (episode,) = game.batch.dialogues
    episode.players = tuple(p._replace(room=r) for p, r in zip(episode.players, rooms, strict=True))
    return game


def after_a_kill(*rooms):
    game = placed(*rooms)
    return game.play(f"kill {game.names[1]}", *["wait"] * (len(rooms) - 1))


def at_the_vote():
    game = after_a_kill(GALLEY, GALLEY, GALLEY, HOLD, ENGINES)
    game.play("wait", "wait", "report", "wait", "wait")
    speakers = []
    while len(game.movers) == 1:
        speakers += game.movers
        game.play("pass")
    assert sorted(speakers) == [0, 0, 2, 2, 3, 3, 4, 4]
    return game


def test_only_those_in_the_room_learn_of_a_kill():
    rooms = (GALLEY, GALLEY, GALLEY, HOLD, ENGINES)
    killed, spared = after_a_kill(*rooms), placed(*rooms).play(*["wait"] * 5)
    assert killed.movers == spared.movers
    assert killed.batch.frame(0, []) == spared.batch.frame(0, [])
    assert [killed.shown_to(seat) == spared.shown_to(seat) for seat in range(5)] == [0, 0, 0, 1, 1]
    assert f"{killed.names[0]}: kill {killed.names[1]}" in killed.turn(2).situation
    assert "You are a ghost" in killed.turn(1).situation
    assert [bool(killed.turn(seat).find("report")) for seat in range(5)] == [1, 0, 1, 0, 0]


def test_a_ghost_is_unseen_and_a_killer_is_met_in_the_doorway():
    game = after_a_kill(GALLEY, GALLEY, BRIDGE, HOLD, ENGINES)
    game.play("go to bridge", "go to hold", "go to galley", "wait", "wait")
    assert "You are in hold, with nobody" in game.turn(3).situation
    assert f"{game.names[0]} passed you, leaving galley" in game.turn(2).situation


def test_a_kill_needs_the_cooldown_to_pass():
    game = placed(GALLEY, GALLEY, GALLEY, GALLEY, GALLEY, settings="cooldown=2")
    for victim in (1, 2):
        for _ in range(2):
            assert game.turn(0).find(f"kill {game.names[victim]}") is None
            game.play(*["wait"] * 5)
        game.play(f"kill {game.names[victim]}", *["wait"] * 4)


def test_the_crew_win_by_the_vote_and_the_dead_with_them():
    game = at_the_vote().vote(2, 0, 0, 3)
    assert game.returns == [0, 1, 1, 1, 1]
    assert game.metric("judgement") == [None, None, 1, 1, 0]
    assert game.metric("win_rate_as_impostor") == [0, None, None, None, None]


@pytest.mark.parametrize("votes", [(2, 0, 0, 2), (None, 0, 0, None), (None, 0, None, None)])
def test_a_tie_or_enough_skips_send_nobody_away(votes):
    game = at_the_vote()
    game.play(*("skip" if seat is None else f"vote {game.names[seat]}" for seat in votes))
    assert "Nobody is sent away" in game.turn().situation
    assert len(game.movers) == 5


def test_the_impostor_wins_against_one_or_on_time():
    game = at_the_vote().vote(2, 0, 2, 2)
    (episode,) = game.batch.dialogues
    episode.players = tuple(each._replace(room=HOLD) for each in episode.players)
    assert game.play(f"kill {game.names[3]}", *["wait"] * 4).returns == [1, 0, 0, 0, 0]
    assert placed(0, 1, 2, 3, settings="turns=1").play(*["wait"] * 4).returns == [1, 0, 0, 0]


def test_the_crew_win_by_their_work():
    game = placed(GALLEY, GALLEY, GALLEY, GALLEY, settings="tasks=1")
    (episode,) = game.batch.dialogues
    assert [sum(each.work) for each in episode.players] == [0, 3, 3, 3]
    episode.players = tuple(p._replace(room=np.argmax(p.work)) for p in episode.players)
    for _ in range(3):
        game.play(*["work"] * 4)
    assert game.returns == [0, 1, 1, 1]


def test_a_seats_replay_shows_no_other_move_in_the_rooms():
    record = record_of("impostor", "sleuth", episodes=1)
    frames = replay(load_game("impostor"), record.episode(0), informed=[2])
    for before, frame in pairwise(frames):
        shown = {move.seat for move in frame.moves if move.name}
        assert shown == ({move.seat for move in frame.moves} if before.state["meeting"] else {2})


@pytest.mark.slow
def test_house_players_differ_in_strength():
    game, intervals = load_game("impostor"), []
    for entrant in ("random", "careless", "sleuth"):
        records = [
            record_of(game, entrant, "sleuth", episodes=255, seed=seed, lineup=[0, 1, 1, 1, 1])
            for seed in range(6)
        ]
        first, *others = (tally_record(game, record).agents[0].returns for record in records)
        intervals.append(return_interval(game, sum(others, first), exact=False))
    assert intervals[0][1] < intervals[1][0]
    assert intervals[1][1] < intervals[2][0]
