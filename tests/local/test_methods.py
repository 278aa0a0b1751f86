import csv
import json
from pathlib import Path

import pytest

import arena
from arena.errors import BadInput
from tests.support.commands import run
from tests.support.learners import READING, save_learner

GAME = "connect_four"
STRONG, WEAK = (f"{name}/*/actor.pt,{READING}" for name in ("strong", "=weak_$1"))


@pytest.fixture(autouse=True)
def seeds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in range(4):
        save_learner(f"strong/seed{seed}/actor.pt", 1 + seed / 10)
        save_learner(f"=weak_$1/seed{seed}/actor.pt", seed / 20)


@pytest.mark.slow
def test_two_patterns_are_two_methods():
    exports = [f"--export=m.{kind}" for kind in ("csv", "md", "tex", "svg", "png", "pdf")]
    terms = ["--episodes", 200, "--seed", 0, "--json"]
    found = json.loads(run("compare", GAME, STRONG, WEAK, *terms, *exports).out)
    assert (found["new"], found["old"], found["decision"]) == ("strong", "=weak_$1", "better")
    assert (found["seeds"], found["episodes"]) == ([4, 4], 28 * 200)
    assert found["probability_of_improvement"] == 1
    assert 0.5 < found["probability_interval"][0] < 0.8
    assert 0 < found["elo_interval"][0] < found["elo"] < found["elo_interval"][1]
    assert found["methods"][0]["scores"][3]["name"] == "strong/seed3"
    rows = list(csv.DictReader(Path("m.csv").read_text().splitlines()))
    assert [row["method"] for row in rows] == ["strong", "'=weak_$1"]
    assert float(rows[0]["iqm"]) == found["methods"][0]["iqm"]
    assert r"=weak\_\$1 & 4 &" in Path("m.tex").read_text()
    assert "P(strong &gt; =weak_$1)" in Path("m.svg").read_text()
    assert b"/Type3" not in Path("m.pdf").read_bytes()


def test_it_says_when_there_are_too_few_seeds():
    for old in (WEAK.replace("*", "seed[01]"), WEAK.replace("*", "seed[0]")):
        found = arena.compare(GAME, STRONG.replace("*", "seed[01]"), old, episodes=100, seed=0)
        assert (found.decision, found.too_few_seeds) == ("undecided", True)
        assert f"too few seeds (2 and {found.seeds[1]})" in str(found)


def test_a_method_is_named_by_its_folder_against_a_baseline():
    found = arena.compare(GAME, STRONG, "random", episodes=20, seed=0)
    assert (found.new, found.old, found.seeds) == ("strong", "random", (4, 1))


def test_opponents_replace_the_field():
    found = arena.compare(GAME, STRONG, WEAK, opponents="random", max_episodes=3200, seed=0)
    assert (found.decision, found.episodes, found.elo) == ("better", 3200, None)
    assert "random" in found.basis
    assert found.methods[1].scores[0].score == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize(
    ("game", "new", "old"),
    [
        ("simple_spread", "matching", "random"),
        ("prisoners_dilemma", "tit_for_tat", "always_defect"),
        ("simple_tag", "intercept", "chase"),
    ],
)
@pytest.mark.slow
def test_agents_and_methods_are_compared_in_every_kind_of_game(game, new, old):
    found = arena.compare(game, new, old, seed=0)
    assert (found.decision, found.elo, found.seeds) == ("better", None, (1, 1))
    assert arena.compare(game, old, new, seed=0).decision == "not_better"
    board = arena.tournament(game, new, old, episodes=300, seed=1)
    means = {entry.name: entry.mean_return for entry in board.entries}
    assert found.mean_return == pytest.approx(means[new] - means[old], rel=0.25)
    methods = arena.compare(game, [new] * 3, [old] * 3, episodes=200, seed=0)
    assert (methods.decision, methods.seeds) == ("better", (3, 3))
    assert methods.mean_return == pytest.approx(found.mean_return, rel=0.25)


def test_a_company_replaces_the_house_scenarios():
    pair = ("prisoners_dilemma", "always_defect", "tit_for_tat")
    assert arena.compare(*pair, partners="always_cooperate", seed=0).mean_return == 100 - 60
    assert arena.compare(*pair, partners="self", seed=0).mean_return == 20 - 60


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((GAME, "random", "random", "random"), "in quotes"),
        ((GAME, "random", "random", "--export", "a.svg"), "no figure"),
        ((GAME, STRONG, WEAK, "--export", "a.doc"), ".pdf"),
        ((GAME, STRONG, WEAK, "--max-episodes", 10), "Raise --max-episodes"),
        (("kitchen", "chef", "novice", "--opponents", "chef"), "--partners"),
        (("simple_tag", "flee", "chase"), "one role"),
    ],
)
def test_refusals(arguments, message):
    assert message in run("compare", *arguments, status=2).err


def test_a_file_is_not_two_seeds():
    with pytest.raises(BadInput, match="twice"):
        arena.compare(GAME, [STRONG, STRONG], WEAK)
