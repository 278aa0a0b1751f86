"""Goals: one choice of a text agent that stands for several steps."""

import json

import numpy as np
import pytest

from arena.engine.record import Record
from arena.engine.replay import replay
from arena.games.catalog.kitchen.state import ACTIONS, WAIT
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.local.check import check_agent
from tests.support.endpoint import Endpoint, Says, always
from tests.support.games import record_of
from tests.support.hosted import hosted_record
from tests.support.real_time import Player, first_offered, reader

GAME = "kitchen(steps=100)"
FILLING = ("put onion in pot 1", "take onion from pile", "move away from partner", "wait")


class ListJournal(list):
    recall, store = list.copy, list.extend


def test_the_record_holds_plain_steps_and_the_notes_hold_the_goals():
    filler = reader(GAME, *FILLING)
    record = Record.from_bytes(record_of(GAME, filler, "waiter", episodes=2).to_bytes())
    assert record.actions.max() < len(ACTIONS)
    assert len(record.notes) == filler.asked < 100
    frames = replay(load_game(GAME), record.episode(0), informed=[], notes_of=[0])
    assert frames[1].moves[0].note == {"goal": "take onion from pile"}
    assert frames[-1].returns == record.returns[0].tolist() > [0, 0]


@pytest.mark.parametrize("share_kept", [0.3, 1])
def test_a_resumed_match_takes_the_same_steps_and_asks_nothing_twice(share_kept):
    journal, first, second = ListJournal(), reader(GAME, *FILLING), reader(GAME, *FILLING)
    whole = record_of(GAME, first, "waiter", episodes=2, journal=journal)
    del journal[int(share_kept * len(journal)) :]
    known = sum(move.action >= len(ACTIONS) for move in journal)
    resumed = record_of(GAME, second, "waiter", episodes=2, journal=journal)
    assert np.array_equal(resumed.actions, whole.actions)
    assert resumed.notes == whole.notes
    assert 0 < known == first.asked - second.asked


def test_a_network_may_not_name_a_goal():
    cheat = Player(GAME, "vector", lambda seen: [load_game(GAME).goals[0]] * len(seen))
    record = record_of(GAME, cheat, "idle", episodes=2)
    assert record.faults[:, 3].tolist() == [Fault.ILLEGAL] * 200


@pytest.mark.parametrize("answer", [-1, 17, 99, 0.5])
def test_a_goal_that_is_not_on_offer_is_a_fault_followed_by_a_rest(answer):
    confused = Player(GAME, "text", lambda turns: [answer] * len(turns))
    record = record_of(GAME, confused, "idle", episodes=2)
    assert record.faults[record.faults[:, 0] == 0, 1].tolist() == list(range(0, 100, 6))
    assert (record.actions == WAIT).all()


def test_a_model_plays_through_goals():
    def fill(request):
        return Says(json.dumps({"move": first_offered(request.legal, FILLING)}))

    with Endpoint(fill) as endpoint:
        record = hosted_record(endpoint.spec(), "waiter", game=GAME)
        assert len(endpoint.requests) < 100
    scripted = record_of(GAME, reader(GAME, *FILLING), "waiter", episodes=2)
    assert np.array_equal(record.actions, scripted.actions)


def test_a_model_that_only_faults_is_not_called_at_every_step():
    with Endpoint(always(Says("Soup!"))) as endpoint:
        record = hosted_record(endpoint.spec(), "idle", game=GAME)
        assert len(endpoint.requests) == 2 * len(record.faults) == 2 * 2 * 17


def test_a_script_is_given_the_goals_as_its_legal_actions(tmp_path):
    path = tmp_path / "keen.py"
    path.write_text("def act(observation, legal_actions):\n    return legal_actions[-1]\n")
    record = hosted_record(f"{path},view=text", "idle", game="kitchen(steps=10)")
    assert not len(record.faults)
    assert record.notes[0, 0, 0]["goal"] == "take dish from pile"


def test_check_lists_actions_for_a_network_and_goals_for_a_reader():
    game, walker = load_game(GAME), Player(GAME, "vector", lambda seen: [0])
    assert check_agent(game, walker, "walker", trial=False).moves == dict(enumerate(ACTIONS))
    report = check_agent(game, reader(GAME, *FILLING), "reader", trial=False)
    assert report.moves[report.action] == "take onion from pile"
