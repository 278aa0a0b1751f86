"""Against the engine playing one unbroken game, and against positions worked out by hand."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from arena.engine.record import Record, outcomes_of
from arena.engine.replay import positions, replay
from arena.engine.tally import tally_record
from arena.games.catalog.diplomacy import board, position, tensor
from arena.games.catalog.diplomacy.orders import ACTION_NAMES, Verb
from arena.games.children.process import ask, child_of
from arena.games.children.programs import python_program
from arena.games.contract import ONLY
from arena.games.registry import load_game
from arena.reports.result import return_interval
from tests.support.commands import run
from tests.support.dialogues import TextEpisode
from tests.support.diplomacy import Table
from tests.support.games import record_of

NAMES = [power.upper() for power in board.POWERS]


def ask_engine(function, *arguments):
    driver = Path(__file__).with_name("unbroken_game.py")
    return ask(python_program("The engine", "diplomacy", driver, "diplomacy"), function, *arguments)


def test_the_map_is_the_engines():
    theirs = ask_engine("moves")
    assert {unit: list(to) for unit, to in board.MOVES.items()} == theirs["moves"]
    assert list(board.CENTRES) == theirs["centres"]
    assert [list(homes) for homes in board.HOMES] == [theirs["homes"][name] for name in NAMES]


def phases_of(game, episode):
    """Each position, and the outcomes of the orders that were given in it."""
    seen = {}
    for at in positions(game, episode):
        known = at.batch.dialogues[0].known_to([])
        seen.setdefault(known.position.phase, [known.position, None])
        for report in known.reports:
            seen[report.phase][1] = report.outcomes
    return zip(*seen.values(), strict=True)


def spin_bench_measures(states, orders, name):
    """From the engine's own history, in the way of the paper's evaluation."""
    tried, done = Counter(), Counter()
    for state, given in zip(states, orders, strict=False):
        foreign = {u[2:5] for p, units in state["units"].items() if p != name for u in units}
        for words in map(str.split, given[name] if state["name"].endswith("M") else ()):
            kinds = []
            if words[2] == "-":
                kinds = ["move", "attack"][: 1 + (words[3][:3] in foreign)]
            elif words[2] == "S":
                kinds = ["foreign_support" if words[4][:3] in foreign else "own_support"]
            tried.update(kinds)
            done.update(() if state["results"][" ".join(words[:2])] else kinds)
    rates = {f"{kind}_success": done[kind] / count for kind, count in tried.items()}
    return {"centres": len(states[-1]["centers"][name]), **rates}


@pytest.mark.slow
def test_every_phase_and_measure_agrees_with_an_unbroken_game():
    game, met = load_game("diplomacy(years=8)"), set()
    record = record_of(game, "tactician", "random", "greedy", lineup=[0, 1, 1, 2, 1, 0, 1])
    for index in range(7):
        ours, outcomes = phases_of(game, record.episode(index))
        orders = [
            {
                name: [o.order.text for o in each if o.seat == seat]
                for seat, name in enumerate(NAMES)
            }
            for each in outcomes[:-1]
        ]
        states = ask_engine("play", orders)
        for at, state, results in zip(ours, states, outcomes, strict=True):
            assert at.phase == state["name"]
            for seat, name in enumerate(NAMES):
                dislodged = [f"*{unit}" for unit in at.retreats[seat]]
                assert sorted([*at.units[seat], *dislodged]) == sorted(state["units"][name])
                assert at.centres[seat] == sorted(state["centers"][name])
                legal = {re.sub(r"( S .* - \w+)/\w+", r"\1", o) for o in state["legal"][name]}
                assert {o.text for each in at.options[seat].values() for o in each} == legal
            for _, order, failures in results or ():
                met |= {order.verb, *failures}
                if at.stage == "M":
                    assert set(failures) == set(state["results"][order.unit])
        for seat, name in enumerate(NAMES):
            measured = {key: values[index, seat] for key, values in record.metrics.items()}
            del measured["provinces"], measured["solo_rate"]
            measured = {key: value for key, value in measured.items() if not np.isnan(value)}
            assert measured == pytest.approx(spin_bench_measures(states, orders, name))
    assert met >= {*Verb, "bounce", "cut", "void", "dislodged", "no convoy"}


def first_year(parameters):
    table = Table(parameters).write(
        Austria="A VIE - TYR",
        England="F EDI - NTH; A LVP - YOR",
        France="A PAR - BUR; F BRE - MAO",
        Germany="A MUN - BUR",
    )
    return table.write(
        Austria="A TYR - MUN; F TRI - VEN",
        England="A YOR - NWY VIA; F NTH C A YOR - NWY",
        France="F MAO - SPA/NC; A PAR - BUR; A MAR S A PAR - BUR",
        Italy="A VEN S A TYR; A ROM S A VEN",
    )


def test_a_year_worked_out_by_hand():
    table = first_year("years=1")
    assert table.metric("centres") == [3, 4, 4, 3, 3, 4, 3]
    assert table.returns == pytest.approx(np.array([9, 16, 16, 9, 9, 16, 9]) / 84)
    assert table.metric("provinces") == [4, 6, 6, 3, 3, 4, 3]
    assert table.metric("move_success") == pytest.approx([1 / 3, 1, 3 / 4, 0, None, None, None])
    assert table.metric("attack_success") == [0, *[None] * 6]
    assert table.metric("own_support_success") == [None, None, 1, None, 1, None, None]
    assert table.metric("foreign_support_success") == [None] * 4 + [0, None, None]


def test_only_the_most_centres_win():
    returns = np.array([[4, 3, 3, 0, 0, 0, 0], [4, 4, 2, 0, 0, 0, 0]]) / 10
    outcomes = outcomes_of(load_game("diplomacy"), returns)
    assert outcomes.tolist() == [[1, *[-1] * 6], [0, 0, *[-1] * 5]]


def test_retreats_builds_and_disbands():
    table = Table().write(Austria="A VIE - TYR", France="A PAR - BUR")
    table.write(Austria="A TYR - MUN", France="A BUR S A TYR - MUN")
    assert table.movers == [3]
    assert "MUN: A MUN R BOH, A MUN R RUH, A MUN R SIL, A MUN D" in table.situation("Germany")
    assert "Germany: A BER H, F KIE H, A MUN H (dislodged)." in table.situation("Germany")
    table.write(Germany="a mun-ruh")
    assert table.movers == [0, 3]
    assert table.objection("Germany", "pass") == "You must disband exactly 1."
    assert table.objection("Germany", "A BER D; A RUH D") == "You must disband exactly 1."
    assert table.objection("Austria", "A VIE B; WAIVE") == "You may build at most 1."
    table.write(Austria="A VIE B", Germany="F KIE D")
    assert table.units("Austria") == ["A BUD", "A MUN", "A VIE", "F TRI"]
    assert table.units("Germany") == ["A BER", "A RUH"]


def test_a_power_that_faults_holds_and_the_game_goes_on():
    table = Table().write(Austria="A VIE - TYR", France="A PAR - BUR")
    table.write(Austria="A TYR - MUN", France="A BUR S A TYR - MUN").write().write()
    assert "Spring 1902, movement" in table.situation("Germany")
    assert table.units("Germany") == ["A BER", "F KIE"]
    assert table.units("Austria") == ["A BUD", "A MUN", "F TRI"]


@pytest.mark.parametrize(
    ("reply", "objection"),
    [
        ("a mos -> ukr, F STP/SC\u2013BOT;", None),
        ("F STP - FIN.", None),
        ("Pass.", None),
        ("A MOS - PAR", '"A MOS - PAR" is not one of your legal orders.'),
        ("A PAR - BUR", '"A PAR - BUR" is not one of your legal orders.'),
        ("A MOS H; A MOS - UKR", "There are two orders for MOS."),
        ("WAIVE", '"WAIVE" is not one of your legal orders.'),
    ],
)
def test_written_orders_are_read_loosely_and_never_guessed(reply, objection):
    assert Table().objection("Russia", reply) == objection


def test_a_coast_or_a_convoy_is_implied_only_where_there_is_no_choice():
    table = Table().write(England="F EDI - NTH; A LVP - YOR", France="F BRE - MAO")
    assert table.objection("France", "F MAO - SPA")
    table.write(
        England="A YOR - BEL; F NTH C A YOR - BEL",
        France="F MAO - SPA/NC; A MAR S F MAO - SPA/NC",
    )
    assert "A BEL" in table.units("England")
    assert "F SPA/NC" in table.units("France")
    assert "A MAR S F MAO - SPA," in table.situation("France")


def test_actions_and_the_tensor_are_laid_out_as_the_manual_says():
    episode = TextEpisode("diplomacy(years=4)")
    turn = episode.turn(2)
    assert {ACTION_NAMES[a]: name for a, name in turn.moves.items()}["S PAR - PIC"] == (
        "F BRE S A PAR - PIC"
    )
    episode.play(
        "A BUD H", "F EDI H", "F BRE S A PAR-PIC", "A BER H", "F NAP H", "A MOS H", "F ANK H"
    )
    seen = episode.batch.observe("vector", ONLY, np.array([2]))[0]
    rows = dict(zip(board.PROVINCES, seen[: 75 * 36].reshape(75, 36), strict=True))
    flags = {province: row.nonzero()[0].tolist() for province, row in rows.items()}
    assert flags["BRE"] == [2, 9, 21, 23, 25, 26, 30]
    assert flags["MAR"] == [2, 9, 23, 25, 26, 27]
    assert flags["PAR"] == [2, 9, 23, 25, 26, 34]
    assert (flags["PIC"], flags["STP"], flags["BEL"]) == ([35], [5, 12, 21, 22, 23], [23])
    assert seen[75 * 36 :] == pytest.approx([0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 2 / 18])
    assert (len(ACTION_NAMES), *tensor.VIEW.shape) == (4068, 2715)


@pytest.mark.slow
def test_eighteen_centres_take_the_whole_score():
    game = load_game("diplomacy(years=20,press=1,orders=text)")
    record = record_of(game, "tactician", "idle", lineup=[0, *[1] * 6], episodes=1)
    winners = record.metrics["centres"] >= 18
    assert winners.sum() > 3
    won = winners.any(axis=1)
    assert np.array_equal(record.returns[won], winners[won])
    assert np.array_equal(record.metrics["solo_rate"], winners)
    last = replay(game, record.episode(int(won.argmax())), informed=[])[-1]
    assert re.match(r"\w+ has won, in 19[01]\d\.\n(.*\n)*\w+ is out\.", last.state["text"])


@pytest.mark.slow
def test_a_seeded_game_repeats_and_replays_in_a_fresh_child():
    game = load_game("diplomacy(years=3,press=1,orders=text)")
    record = record_of(game, "tactician", "random", episodes=1, seed=5)
    frames = replay(game, record.episode(0), informed=range(7))
    (first_child := child_of(position.engine())).stop()
    stored = Record.from_bytes(record.to_bytes())
    assert replay(game, stored.episode(0), informed=range(7)) == frames
    assert child_of(position.engine()) is not first_child
    again = record_of(game, "tactician", "random", episodes=1, seed=5)
    assert (again.speech, again.returns.tolist()) == (record.speech, record.returns.tolist())


def test_a_child_that_is_lost_in_the_middle_costs_nothing():
    table = Table().write(France="A PAR - BUR")
    child_of(position.engine()).stop()
    assert "A BEL" in table.write(France="A BUR - BEL").units("France")


@pytest.mark.slow
def test_another_process_plays_the_same_game_and_never_imports_the_engine():
    script = (
        "import sys; from tests.support.games import record_of\n"
        "record = record_of('diplomacy(years=3)', 'tactician', 'greedy', episodes=1, seed=5)\n"
        "print(record.actions.tolist(), 'diplomacy' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    record = record_of("diplomacy(years=3)", "tactician", "greedy", episodes=1, seed=5)
    assert printed.stdout == f"{record.actions.tolist()} False\n", printed.stderr


def test_without_its_environment_the_message_has_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(tmp_path))
    folder = tmp_path / "diplomacy"
    command = f"python3 -m venv {folder} && {folder}/bin/python -m pip install diplomacy==1.1.2"
    refused = run("play", "diplomacy", "random", status=2)
    assert command in refused.err
    [listed] = [game for game in run("games", "--json").json["games"] if game["id"] == "diplomacy"]
    assert (listed["ready"], listed["missing"]["command"]) == (False, command)


@pytest.mark.slow
@pytest.mark.parametrize(("stronger", "weaker"), [("tactician", "greedy"), ("greedy", "random")])
def test_the_stronger_house_agent_beats_the_weaker(stronger, weaker):
    game = load_game("diplomacy(years=5,orders=text)")
    record = record_of(game, stronger, weaker, episodes=21, lineup=[0, 1, 1, 0, 1, 1, 1])
    ours, theirs = (
        return_interval(game, agent.returns, exact=False)
        for agent in tally_record(game, record).agents
    )
    assert ours[0] > theirs[1]


def test_the_tactician_never_voids_its_own_support_or_convoy():
    game = load_game("diplomacy(years=3)")
    episode = record_of(game, "tactician", episodes=1).episode(0)
    _, phases = phases_of(game, episode)
    helps = [each for outcomes in phases[:-1] for each in outcomes if each.order.source]
    assert len(helps) > 10
    assert not [each for each in helps if "void" in each.failures]
