import random
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from arena.agents.base import Agent, AgentFault
from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.record import Record
from arena.engine.replay import replay
from arena.engine.tally import tally_record
from arena.errors import AgentUnavailable, BadInput
from arena.games.decisions import Answers, Fault
from arena.games.registry import load_game
from tests.support.games import record_of


class Scripted(Agent):
    """A house agent whose answers pass through `change`; it keeps what it was asked."""

    def __init__(self, game, change=None, house="random", **profile):
        self.inner = load_agent(parse_spec(house), load_game(game))
        self.profile = self.inner.profile.model_copy(update=profile)
        self.change = change or (lambda answers: answers)
        self.asked, self.watched = [], []

    def act(self, decisions):
        self.asked.append(decisions)
        return self.change(self.inner.act(decisions))

    def watch(self, decisions):
        self.watched.append(decisions)

    @property
    def answered(self):
        return sum(map(len, self.asked))


def one_by_one(answers):
    return [
        Answers(answers.tickets[[row]], answers.actions[[row]])
        for row in range(len(answers.tickets))
    ]


class ListJournal(list):
    recall, store = list.copy, list.extend


@pytest.mark.parametrize(
    "game", ["tic_tac_toe", "leduc_poker", "prisoners_dilemma(players=3,rounds=4)"]
)
def test_answers_that_come_late_and_out_of_order_change_nothing(game):
    delays = random.Random(0)
    with ThreadPoolExecutor(8) as pool:

        def late(answers):
            return [
                pool.submit(
                    lambda part, delay: time.sleep(delay) or part, part, delays.random() / 300
                )
                for part in one_by_one(answers)
            ]

        slow = record_of(game, Scripted(game, late), "random", episodes=18)
    quick = record_of(game, "random", "random", episodes=18)
    assert np.array_equal(slow.actions, quick.actions)
    assert np.array_equal(slow.returns, quick.returns)


def test_one_silent_seat_holds_up_no_other_episode():
    def all_but_the_first_episode(answers):
        promises = []
        for part in one_by_one(answers):
            if part.tickets[0] >= 2:
                promises.append(Future())
                promises[-1].set_result(part)
        return promises

    record = record_of(
        "connect_four", Scripted("connect_four", all_but_the_first_episode), "random"
    )
    assert record.finished.tolist() == [False] + [True] * 7
    assert record.outage is None


@pytest.mark.parametrize("order", [1, -1])
def test_results_belong_to_agents_not_to_seats(order):
    names = ["heuristic", "random"][::order]
    tally = tally_record(load_game("connect_four"), record_of("connect_four", *names, episodes=200))
    strong, weak = tally.agents[::order]
    assert strong.wins == weak.losses > 180
    assert strong.returns.total == -weak.returns.total > 0
    assert sum(tally.pentanomial) == tally.blocks == 100


@pytest.mark.parametrize(
    "actions",
    [
        lambda n: np.full(n, 7),
        lambda n: np.full(n, -1),
        lambda n: np.full(n, 3.0),
        lambda n: np.full(n, 2**64 - 1, dtype=np.uint64),
        lambda n: np.full((n, 2), 3),
        lambda n: np.array([type("Sly", (int,), {})(3)] * n, dtype=object),
    ],
)
def test_anything_but_a_legal_plain_integer_forfeits(actions):
    cheat = Scripted("connect_four", lambda a: replace(a, actions=actions(len(a.tickets))))
    record = record_of("connect_four", cheat, "random")
    offender, other = tally_record(load_game("connect_four"), record).agents
    assert (offender.losses, offender.faults) == (8, {"illegal": 8})
    assert (other.wins, other.faults) == (8, {})
    ending = replay(load_game("connect_four"), record.episode(1), informed=[])[-1]
    assert (ending.over, ending.returns) == (True, [1, -1])
    assert [(move.seat, move.fault) for move in ending.moves] == [(1, "illegal")]


def test_a_full_column_is_illegal():
    stubborn = Scripted("connect_four", lambda a: replace(a, actions=a.actions * 0))
    record = record_of("connect_four", stubborn, episodes=2)
    assert record.faults.tolist() == [[0, 6, 0, Fault.ILLEGAL], [1, 6, 0, Fault.ILLEGAL]]


def crash(answers):
    raise AgentFault(Fault.CRASH, "It fell over.")


def test_a_forfeit_among_three_costs_the_most_and_is_shared():
    game = "kuhn_poker(players=3)"
    record = record_of(game, Scripted(game, crash), "random", "random")
    assert record.returns[0].tolist() == [-2, 1, 1]


def test_in_a_dilemma_play_goes_on_and_the_offender_is_ranked_on_the_minimum():
    game = "prisoners_dilemma"
    record = record_of(game, Scripted(game, crash), "tit_for_tat", episodes=4)
    offender, other = tally_record(load_game(game), record).agents
    assert (offender.returns.mean, offender.raw_returns.mean, other.returns.mean) == (0, 60, 60)
    assert (offender.faults, offender.first_error) == ({"crash": 80}, "It fell over.")


def test_an_outage_voids_the_blocks_from_the_first_open_one_and_blames_nobody():
    def away_from_the_third_episode(answers):
        promises = []
        for part in one_by_one(answers):
            promises.append(Future())
            if part.tickets[0] // 2 == 2:
                promises[-1].set_exception(AgentUnavailable("The provider is down."))
            else:
                promises[-1].set_result(part)
        return promises

    game = "prisoners_dilemma(rounds=1)"
    record = record_of(game, "random", Scripted(game, away_from_the_third_episode), episodes=6)
    tally = tally_record(load_game(game), record)
    assert (record.outage.agent, record.outage.reason) == (1, "The provider is down.")
    assert record.finished[4:].all()
    assert (tally.episodes, tally.void_episodes) == (2, 4)
    assert [agent.faults for agent in tally.agents] == [{}, {}]


def test_a_resumed_shard_asks_nothing_twice():
    whole = Scripted("connect_four")
    undisturbed = record_of("connect_four", whole, "random", openings=True)

    def die(table):
        if table.turns.max() > 8:
            raise KeyboardInterrupt

    journal, before, after = ListJournal(), Scripted("connect_four"), Scripted("connect_four")
    with pytest.raises(KeyboardInterrupt):
        record_of("connect_four", before, "random", openings=True, journal=journal, observer=die)
    resumed = record_of("connect_four", after, "random", openings=True, journal=journal)
    assert np.array_equal(resumed.actions, undisturbed.actions)
    assert resumed.moves == undisturbed.moves
    assert 0 < before.answered == whole.answered - after.answered
    assert sum(map(len, after.watched)) == before.answered + sum(map(len, whole.watched))


def test_a_block_shares_its_opening_and_blocks_differ():
    record = record_of("connect_four", episodes=40, openings=True)
    openings = [tuple(record.episode(index).actions[:4]) for index in range(40)]
    assert openings[::2] == openings[1::2]
    assert len(set(openings)) >= 19


@pytest.mark.parametrize("forgetful", [True, False])
def test_a_deal_is_replayed_only_to_agents_that_cannot_remember_it(forgetful):
    record = record_of(
        "leduc_poker", Scripted("leduc_poker", forgetful=forgetful), "cfr", episodes=200
    )
    deals = np.array([record.episode(index).actions[:2] for index in range(200)])
    repeated = (deals[::2] == deals[1::2]).all(axis=1).mean()
    assert repeated == 1 if forgetful else repeated < 0.1


def test_foreign_code_never_gets_two_seats_of_an_episode_in_one_call():
    game = "prisoners_dilemma(players=3,rounds=2)"
    agent = Scripted(game, forgetful=False)
    record_of(game, agent)
    assert agent.answered == 9 * 3 * 2
    assert all(len(set(asked.tickets // 3)) == len(asked) for asked in agent.asked)


def test_a_record_is_small_and_survives_storage():
    record = record_of("connect_four", episodes=4000)
    stored = record.to_bytes()
    assert len(stored) / 4000 < 20
    game = load_game("connect_four")
    assert tally_record(game, Record.from_bytes(stored)) == tally_record(game, record)


def test_a_record_from_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("arena.engine.record.RECORD_FORMAT", 99)
        stored = record_of("kuhn_poker").to_bytes()
    with pytest.raises(BadInput, match="Upgrade"):
        Record.from_bytes(stored)


def test_a_spectator_sees_no_card_before_the_showdown():
    game, record = load_game("leduc_poker"), record_of("leduc_poker", episodes=20)
    for index in range(20):
        *during, _ = replay(game, record.episode(index), informed=[])
        assert all(frame.state["cards"] == [None, None] for frame in during)
        own = replay(game, record.episode(index), informed=[1])[0].state["cards"]
        assert (own[0], bool(own[1])) == (None, True)
