"""Each function gives what its command does, as something that shows and tabulates."""

import csv
import inspect
import json
from importlib import import_module
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pettingzoo.test import api_test

import arena
from arena.errors import BadInput, UnknownGame
from tests.support.commands import run

HOSTILE = "<img src=x onerror=alert(1)>$x$\x1b[2J\u202e"
GAMES = [
    {"model_a": first, "model_b": second, "winner": winner}
    for first, second in ("xy", "yz", "zx")
    for winner in ("model_a", "model_a", "model_b", "tie")[first == "z" :]
]


def uniform(observation, legal_actions):
    return dict.fromkeys(legal_actions, 1)


def document(result):
    return {**json.loads(result.model_dump_json()), "seconds": None}


@pytest.mark.parametrize(
    ("name", "agents", "terms"),
    [
        ("play", ["cfr", "random"], {"episodes": 50, "seed": 4}),
        ("tournament", ["cfr", "random"], {"episodes": 50, "seed": 4}),
        ("compare", ["cfr", "random"], {"seed": 4}),
        ("exploit", ["random"], {"seed": 4}),
    ],
)
def test_a_function_agrees_with_its_command(name, agents, terms):
    flags = [f"--{flag}={value}" for flag, value in terms.items()]
    printed = run(name, "kuhn_poker", *agents, *flags, "--json").json
    found = getattr(arena, name)("kuhn_poker", *agents, **terms)
    assert document(found) == {**printed, "seconds": None}


# What only a command takes, and what only its function does.
DIFFERENCES = {
    "check": ({"agents", "package"}, {"agent", "packages"}),
    "compare": ({"export", "more"}, {"progress"}),
    "exploit": (set(), {"progress"}),
    "play": (set(), {"progress"}),
    "tournament": ({"export"}, {"progress"}),  # A board has `save`.
    "rate": ({"export", "file", "payoffs", "tasks"}, {"results", "kind"}),
}


@pytest.mark.parametrize("name", DIFFERENCES)
def test_a_function_has_the_options_and_defaults_of_its_command(name):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return {each.name: each.default or None for each in parameters if each.name != "as_json"}

    command = defaults(getattr(import_module(f"arena.cli.{name}"), name))
    function = defaults(getattr(arena, name))
    assert (command.keys() - function, function.keys() - command) == DIFFERENCES[name]
    assert all(command[option] == function[option] for option in command.keys() & function)


def test_a_function_plays_in_this_process_whatever_the_workers():
    alone, together = (
        arena.play(
            "kuhn_poker",
            lambda observation, legal_actions: 1,
            "cfr",
            episodes=30_000,
            seed=0,
            workers=workers,
        )
        for workers in (1, 2)
    )
    assert document(alone) == document(together)


@pytest.mark.parametrize(
    "line", ["tournament kuhn_poker cfr random --seed=1", "check tic_tac_toe random --no-trial"]
)
def test_a_document_prints_as_its_command_does(line):
    command, *given = line.split()
    terms = {"seed": 1} if command == "tournament" else {"trial": False}
    printed = [each.rstrip() for each in run(command, *given).out.splitlines()]
    assert str(getattr(arena, command)(*given[:-1], **terms)).splitlines() == printed


def test_an_exploiter_is_saved_as_an_agent(tmp_path):
    report = arena.exploit("kuhn_poker", uniform, save=tmp_path / "nemesis")
    assert report.notes == [f"Saved the exploiter as {tmp_path / 'nemesis.json'}."]
    result = arena.play("kuhn_poker", tmp_path / "nemesis.json", uniform, episodes=4000, seed=0)
    low, high = result.agents[0].interval
    assert low < report.exploitability < high


def test_a_uniform_function_is_as_exploitable_as_openspiel_says():
    # OpenSpiel's exploitability of the uniform policy in Kuhn poker is 11/24.
    assert arena.exploit("kuhn_poker", uniform).exploitability == pytest.approx(11 / 24)


@pytest.mark.parametrize(
    "call",
    [
        lambda agent: arena.play("kuhn_poker", agent, "random", episodes=20),
        lambda agent: arena.tournament("kuhn_poker", agent, "random", episodes=20),
        lambda agent: arena.tournament("prisoners_dilemma(rounds=3)", agent, episodes=2),
        lambda agent: arena.compare("kuhn_poker", agent, "random", max_episodes=20),
        lambda agent: arena.exploit("kuhn_poker", agent),
        lambda agent: arena.check("kuhn_poker", agent),
    ],
)
def test_results_show_with_names_inert_and_make_flat_records(call):
    result = call(arena.Agent(uniform, name=HOSTILE))
    page = ElementTree.fromstring(result._repr_html_())
    tags = {"div", "p", "pre", "table", "thead", "tbody", "tr", "th", "td"}
    assert {each.tag for each in page.iter()} <= tags
    assert "mathjax_ignore" in page.get("class")
    for text in ("".join(page.itertext()), repr(result)):
        assert "<img src=x onerror=alert(1)>$x$" in text
        assert not {"\x1b", "\u202e"} & set(text)
    records = result.to_records()
    assert len(pd.DataFrame(records)) > 0
    assert all(isinstance(v, str | int | float | None) for row in records for v in row.values())


def test_records_hold_the_figures_in_full():
    result = arena.play("kuhn_poker", "cfr", "random", episodes=np.int64(30), seed=np.int64(1))
    first = pd.DataFrame(result.to_records()).iloc[0]
    assert (first["name"], first.mean_return) == ("cfr", result.agents[0].mean_return)
    assert (first.mean_return_low, first.mean_return_high) == result.agents[0].interval


def test_a_board_saves_what_its_records_hold(tmp_path):
    board = arena.rate(GAMES)
    board.save(str(tmp_path / "board.csv"))
    saved = list(csv.DictReader((tmp_path / "board.csv").read_text().splitlines()))
    for row, record in zip(saved, board.to_records(), strict=True):
        assert row == {name: "" if record[name] is None else str(record[name]) for name in row}
    with pytest.raises(BadInput, match="cannot be exported"):
        board.save(tmp_path / "board.docx")
    with pytest.raises(BadInput, match="no folder"):
        board.save(tmp_path / "missing" / "board.csv")


def test_each_role_has_its_records():
    board = arena.tournament("simple_tag(max_cycles=2)", "random", episodes=2, seed=0)
    assert [row["role"] for row in board.to_records()] == [part.role for part in board.by_role()]
    assert [type(part) for part in board.other_roles] == [arena.Leaderboard]


def test_rate_takes_a_file_a_frame_or_dicts(tmp_path):
    pd.DataFrame(GAMES).to_csv(path := tmp_path / "games.csv", index=False)
    expected = run("rate", path, "--anchor", "x=1000", "--json").json["entries"]
    for results in (path, str(path), pd.DataFrame(GAMES), iter(GAMES)):
        assert document(arena.rate(results, anchor=("x", 1000)))["entries"] == expected


@pytest.mark.parametrize("draw", ["stalemate", ["stalemate"]])
def test_rate_takes_further_labels_for_a_draw(draw):
    games = [{"model_a": "x", "model_b": "y", "winner": "stalemate"}]
    assert [entry.mean_return for entry in arena.rate(games, draw=draw).entries] == [0, 0]


def test_rate_takes_a_frame_of_payoffs():
    names = ["rock", "paper", "scissors"]
    table = pd.DataFrame([[0, -1, 1], [1, 0, -1], [-1, 1, 0]], names, names)
    weights = [entry.nash_weight for entry in arena.rate(table, kind="payoffs").entries]
    assert weights == pytest.approx([1 / 3] * 3, abs=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_game_is_a_pettingzoo_environment():
    api_test(arena.environment("kuhn_poker(players=3)"), num_cycles=20)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: arena.play("conect_four", "random"), UnknownGame, "Did you mean connect_four"),
        (lambda: arena.play(uniform, "random"), BadInput, "a game's name"),
        (lambda: arena.tournament("prisoners_dilemma"), BadInput, "No agent"),
        (lambda: arena.play("kuhn_poker", "random", episodes=0.5), BadInput, "'episodes'"),
        (lambda: arena.play("kuhn_poker", "random", seed=-1), BadInput, "'seed'"),
        (lambda: arena.exploit("kuhn_poker", "random", method="best"), BadInput, "'method'"),
        (lambda: arena.compare("kuhn_poker", "cfr", "random", alpha=2), BadInput, "'alpha'"),
        (lambda: arena.environment("kuhn_poker", view="x"), BadInput, "no tensor view"),
        (lambda: arena.rate("missing.csv"), BadInput, "Cannot read"),
        (lambda: arena.rate([1, 2]), BadInput, "cannot be rated"),
        (lambda: arena.rate([]), BadInput, "is empty"),
        (lambda: arena.rate(GAMES, kind="wins"), BadInput, "'kind'"),
    ],
)
def test_bad_arguments_are_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
