import json
import re
from pathlib import Path

import numpy as np
import pyspiel
import pytest

import arena
from arena.engine.replay import positions
from arena.games import files
from arena.games.adapters.efg import parser
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.commands import run
from tests.support.efg import BLUFF
from tests.support.games import record_of


@pytest.fixture
def named(tmp_path):
    def write(text, name="game (1).efg"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return f"efg:{tmp_path / name}"

    return write


def test_a_game_is_named_by_its_content(named):
    first = load_game(named(BLUFF))
    assert load_game(named(BLUFF, "copy.efg")).key == first.key == load_game(first.key).key
    assert load_game(named(BLUFF.replace("1/2", "0.5"))).key != first.key
    with pytest.raises(arena.ArenaError, match="lacks the file"):
        load_game(f"efg:{'0' * 64}")


@pytest.mark.parametrize("text", [pyspiel.get_kuhn_poker_efg_data(), pyspiel.get_sample_efg_data()])
def test_it_agrees_with_openspiel_step_by_step(named, text):
    game, library = load_game(named(text)), pyspiel.load_efg_game(text)
    record = record_of(game, episodes=40)
    for episode in map(record.episode, range(40)):
        state, steps = library.new_initial_state(), positions(game, episode)
        for action in episode.actions.tolist():
            if state.is_chance_node():
                state.apply_action(state.legal_actions()[action])
                continue
            batch, seat = next(steps).batch, np.array([state.current_player()])
            assert batch.movers(ONLY)[0, seat]
            assert batch.legal(ONLY, seat)[0].tolist() == state.legal_actions_mask()
            assert (
                batch.observe("information_state", ONLY, seat) == state.information_state_string()
            )
            assert (
                batch.observe("openspiel", ONLY, seat)[0].tolist()
                == state.information_state_tensor()
            )
            state.apply_action(action)
        assert episode.returns == state.returns()


def test_exploitability_is_exact_and_cfr_nears_an_equilibrium(named):
    """OpenSpiel's exploitability of uniform play in Kuhn poker is 11/24."""
    kuhn = named(pyspiel.get_kuhn_poker_efg_data())
    report = arena.exploit(kuhn, "random")
    assert (report.method, report.exploitability) == ("exact", pytest.approx(11 / 24))
    assert arena.exploit(kuhn, "cfr").exploitability < 1e-3


def test_a_table_plays_the_known_equilibrium(named, tmp_path):
    """The weak hand bluffs a third of the time, and the caller calls two times in three."""
    table = {"0-0-1-strong": [1, 0, 0, 0], "0-0-2-weak": [1 / 3, 2 / 3, 0, 0]}
    (tmp_path / "nash.json").write_text(json.dumps(table | {"1-1-1-": [0, 0, 2 / 3, 1 / 3]}))
    report = arena.exploit(named(BLUFF), tmp_path / "nash.json")
    assert report.exploitability == pytest.approx(0, abs=1e-6)


def test_a_seat_reads_the_same_at_every_node_of_its_information_set(named):
    game = load_game(named(BLUFF))
    assert game.describe([0, 0], 1) == game.describe([1, 0], 1)
    assert game.picture([0, 0], [1]) == game.picture([1, 0], [1])
    assert "Chance: king" in game.describe([0], 0).situation
    assert "Chance: jack, Alice: bet, Bob: call" in game.rules


@pytest.mark.parametrize(
    ("players", "payoffs", "kind", "returns"),
    [
        ('"A" "B"', ("3, 1", "0, 4"), "competitive", {(1, -1), (-2, 2)}),
        ('"A" "B"', ("3 3", "1/2 .5"), "cooperative", {(3, 3), (0.5, 0.5)}),
        ('"A" "B"', ("3 0", "1 1e0"), "mixed_motive", {(3, 0), (1, 1)}),
        ('"A"', ("1", "2"), "solo", {(1,), (2,)}),
    ],
)
def test_the_payoffs_decide_the_kind(named, players, payoffs, kind, returns):
    leaves = "".join(f't "" {n} "" {{ {each} }} ' for n, each in enumerate(payoffs, 1))
    game = load_game(named(f'EFG 2 R "" {{ {players} }} p "" 1 1 "" {{ "" "" }} 0 {leaves}'))
    assert game.kind == kind
    assert set(map(tuple, record_of(game, episodes=40).returns.tolist())) == returns
    assert game.describe([], 0).moves == {0: "1", 1: "2"}


def test_a_game_that_forgets_plays_but_has_no_solver(named):
    driver = named(
        'EFG 2 R "Absent-minded" { "A" "B" } p "" 1 1 "" { "on" "off" } 0 p "" 1 1 0 '
        't "" 1 "" { 1 -1 } t "" 2 "" { 4 -4 } t "" 0'
    )
    assert list(load_game(driver).house_agents()) == ["random"]
    assert arena.play(driver, "random", episodes=10).episodes == 10
    assert "forget" in run("exploit", driver, "random", "--method", "exact", status=2).err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_are_the_same_game(named, encoding):
    text = BLUFF.replace("A bluff", "Café").replace("\n", "\r\n")
    assert load_game(named(text.encode(encoding))).title.startswith("Caf")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("EFG", "NFG", "save it as a tree"),
        ('"jack" 1/2', '"jack" 1/3', "line 3: chance's probabilities must add up to 1"),
        ('"jack" 1/2', '"jack" 1/0', "a number between"),
        ("{ 2 -2 }", "{ 2 }", "a payoff for each player"),
        ("{ 2 -2 }", "{ 2 -2 0 }", "the end of the payoffs"),
        ("{ 2 -2 }", "{ nan -2 }", "'nan' where it needs a payoff"),
        ("{ 2 -2 }", "{ 1e999 -2 }", "a number between"),
        ('p "" 1 2', 'p "" 3 2', "no player 3"),
        ('p "" 2 1 0', 'p "" 2 7 0', "information set 7 is new"),
        ('p "" 2 1 0', 'p "" 2 1 "" { "call" } 0', "had other actions before"),
        ('t "" 4 "" { 2', 't "" 2 "" { 2', "outcome 2 had other payoffs"),
        ('"Alice"', '"Alice', "line"),
    ],
)
def test_damage_is_refused_with_its_line(named, old, new, reason):
    assert old in BLUFF
    assert reason in run("play", named(BLUFF.replace(old, new, 1)), "random", status=2).err


def test_a_file_that_is_cut_anywhere_is_refused_and_not_kept(named):
    for end in [found.start() for found in re.finditer(r"\s", BLUFF.strip())]:
        with pytest.raises(arena.ArenaError):
            load_game(named(BLUFF[:end]))
        with pytest.raises(arena.ArenaError, match="lacks the file"):
            load_game(files.name_for(BLUFF[:end].encode()))


def test_the_limits(named, monkeypatch):
    with pytest.raises(arena.ArenaError, match="There is no file"):
        load_game(f"efg:{Path.cwd()}")
    with pytest.raises(arena.ArenaError, match="at most 16 MB"):
        load_game(named(b" " * (files.MOST_BYTES + 1)))
    with pytest.raises(arena.ArenaError, match="1,000 moves in a row"):
        load_game(named('EFG 2 R "" { "A" }' + 'p "" 1 1 "" { "on" } 0 ' * 2000))
    monkeypatch.setattr(parser, "MOST_NODES", 5)
    with pytest.raises(arena.ArenaError, match="at most 5 nodes"):
        load_game(named(BLUFF))


@pytest.mark.slow
def test_other_processes_find_it_by_its_name(named):
    game = named(BLUFF)
    alone, shared = (arena.play(game, "cfr", episodes=20_000, seed=0, workers=n) for n in (1, 2))
    assert alone.agents[0].wins == shared.agents[0].wins
