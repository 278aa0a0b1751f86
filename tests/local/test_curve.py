import csv
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import arena
from arena.agents.steps import choose_steps, runs_of, steps_in_names
from arena.errors import BadInput
from arena.local import curve as curve_module
from benchmarks.curve import RUNS, as_planned, measure, round_robin
from tests.support.checkpoints import connect_four_sb3
from tests.support.commands import run
from tests.support.learners import READING, save_learner

GAME, RUN = "connect_four", f"run/*.pt,{READING}"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def curve(*agents, game=GAME, **more):
    return arena.curve(game, *agents, **{"episodes": 800, "seed": 0, "cache": "kept"} | more)


def save_run(*skills):
    for n, skill in enumerate(skills):
        save_learner(f"run/step_{500 * (n + 1)}.pt", skill)


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        ("c4_900.pt c4_1000.pt", [900, 1000]),
        ("ppo_2048_steps.zip", [2048]),
        ("m_500k.pt m_1.5M.pt m_2e6.pt best.pt", [500_000, 1_500_000, 2_000_000, None]),
        ("epoch=1-step=50.ckpt epoch=2-step=99.ckpt", [50, 99]),
        ("m_10_0.93.pt m_20_0.95.pt", [10, 20]),
        ("m_10_seed1.pt m_20_seed2.pt", [10, 20]),
        ("m_10_v2.pt m_20_v2.pt", [10, 20]),
        ("r1/50/agent.th r1/700/agent.th", [50, 700]),
        ("r1/50/agent.th", [50]),
        ("r1/ckpt_0.pt", [0]),
    ],
)
def test_steps_in_names(names, steps):
    assert steps_in_names(names.split()) == steps


def test_a_counter_that_was_reset_gives_way_to_the_names():
    assert choose_steps([64, 64], ["m_1.zip", "m_2.zip"]) == [1, 2]
    assert choose_steps([64, 128], ["m_1.zip", "m_2.zip"]) == [64, 128]


def test_folders_that_repeat_steps_are_runs():
    assert runs_of(["a/1.pt", "a/2.pt", "b/1.pt"], [1, 2, 1]) == ["a", "a", "b"]
    assert runs_of(["a/1/x.th", "a/2/x.th", "b/1/x.th"], [1, 2, 1]) == ["a", "a", "b"]
    assert runs_of(["1/x.th", "2/x.th", "resumed/3.th"], [1, 2, 3]) == [None] * 3


def test_steps_come_from_the_files():
    save_learner("run/a.pt", 1, global_step=np.int64(300), optimizer={"step": 7})
    save_learner("run/b.pt", 0.5, step=torch.tensor(200), epoch=9)
    save_learner("run/c.pt", 0.2, step="soon")
    found = curve(RUN, connect_four_sb3(Path("fresh.zip")), "heuristic,step=400", episodes=20)
    steps = [(point.name, point.step) for point in found.points]
    assert steps == [("fresh", 0), ("b", 200), ("a", 300), ("heuristic", 400), ("c", None)]
    assert "lack of a step: c" in " ".join(found.notes)


def test_the_curve_agrees_with_a_round_robin_and_shows_a_collapse():
    save_run(0.0, 0.4, 0.8, 1.2, -0.3, 1.3)
    found = curve(RUN, episodes=2000)
    assert found.episodes == found.total_episodes <= 6 * 2000
    board = arena.tournament(GAME, RUN, "random", episodes=4000, seed=1)
    elo = {entry.name: entry.elo for entry in board.entries}
    for point in found.points:
        reach = np.ptp(point.elo_interval) / 2
        assert 5 < reach < 30
        assert point.elo - 1000 == pytest.approx(elo[point.name] - elo["random"], abs=2 * reach)
    [fall] = found.regressions
    assert (fall.later, fall.earlier) == ("step_2500", "step_2000")
    assert fall.score < 0.35


def test_a_long_run_is_smoothed_and_still_shows_a_collapse():
    skills = [-0.5 if n == 6 else 0.1 * n for n in range(10)]
    save_run(*skills)
    shutil.copy("run/step_500.pt", "run/step_600.pt")
    found = curve(RUN, "heuristic")
    assert "smooths" in found.basis
    moved = {point.name: abs(point.elo - point.smoothed_elo) for point in found.points}
    assert 1 < max(moved.values()) < 40
    assert min(found.points, key=lambda point: point.smoothed_elo).name == "step_3500"
    assert [each.later for each in found.regressions] == ["step_3500"]


def test_only_new_content_plays():
    save_run(0.0, 0.4, 0.8)
    first = curve(RUN)
    Path("run/step_500.pt").rename("run/step_100.pt")
    again = curve(RUN)
    assert again.episodes == 0
    assert [point.elo for point in again.points] == pytest.approx([p.elo for p in first.points])
    Path("run/step_100.pt").unlink()
    save_learner("run/step_1500.pt", 1.5)
    for path in Path("kept").rglob("*.jsonl"):
        path.write_text(path.read_text() + '\n{"match": [1, [')
    later = curve(RUN)
    assert 600 < later.episodes <= 800
    assert later.total_episodes == first.episodes + later.episodes
    assert curve(RUN).episodes == 0
    assert curve(f"{RUN},mode=greedy").episodes > 0
    assert curve(RUN, episodes=1600).episodes > 1200
    assert curve(RUN, cache=False).total_episodes <= 1600


def test_a_checkpoint_can_be_the_anchor_and_copies_share_a_rating():
    save_run(0.5, 1.0)
    shutil.copy("run/step_1000.pt", "run/step_2000.pt")
    first, second, copy = curve(RUN, anchor=f"run/step_500.pt,{READING}").points
    assert first.elo_interval == pytest.approx((1000, 1000))
    assert second.elo == copy.elo > 1000


def test_objects_are_rated_anew_each_time():
    agents = [arena.Agent(lambda seen, legal: legal[0], step=n, name="f") for n in (5, 9)]
    first, second = curve(*agents, episodes=20), curve(*agents, episodes=20)
    assert [point.step for point in first.points] == [5, 9]
    assert second == first
    assert second.episodes > 0


def test_where_there_is_no_elo_a_point_is_a_mean_return():
    agents = ["random,step=1", "tit_for_tat,step=2", "always_defect,step=3"]
    found = curve(*agents, game="prisoners_dilemma")
    board = arena.tournament("prisoners_dilemma", "tit_for_tat", "always_defect", episodes=200)
    assert found.points[1].elo is None
    assert found.points[1].mean_return == pytest.approx(board.entries[0].mean_return, abs=0.5)
    assert [(each.later, each.earlier) for each in found.regressions] == [
        ("always_defect", "tit_for_tat")
    ]
    assert curve(*agents, game="prisoners_dilemma").episodes == 0
    own = curve(*agents, game="prisoners_dilemma", partners="always_cooperate")
    assert [point.mean_return for point in own.points[1:]] == [60, 100]
    own = curve(*agents, game="prisoners_dilemma", partners="self")
    assert [point.mean_return for point in own.points[1:]] == [60, 20]


def test_a_fifth_of_the_games_in_few_pairings_rate_a_run_that_levels_off():
    random, ratings = np.random.default_rng(0), np.append(0, RUNS["Levels off at 2000"])
    curves, full = ([way(random, ratings) for _ in range(8)] for way in (as_planned, round_robin))
    assert all(5 * each.blocks.sum() <= full[0].blocks.sum() for each in curves)
    assert all(each.played.sum() / 2 < 130 for each in curves)
    assert measure(curves, ratings, smooth=True)[0] < measure(full, ratings, smooth=False)[0]


def test_watching_waits_for_files_to_be_whole(monkeypatch):
    whole = Path(save_learner("elsewhere.pt", 1.0)).read_bytes()
    Path("run").mkdir()
    latest = Path("run/step_2.pt")
    events = [
        lambda: save_learner("run/step_1.pt", 0.0),
        lambda: latest.write_bytes(whole[: len(whole) // 2]),
        lambda: (latest.write_bytes(whole), Path("run/step_1.pt").unlink()),
        lambda: None,
    ]

    def between_looks(seconds):
        if not events:
            raise KeyboardInterrupt
        events.pop(0)()
        for path in Path("run").iterdir():
            os.utime(path, (1, 1))

    monkeypatch.setattr(curve_module, "sleep", between_looks)
    seen = []
    last = curve(f"run,{READING}", watch=seen.append)
    assert [[point.step for point in each.points] for each in seen] == [[1], [1, 2]]
    assert last.points[1].elo > last.points[0].elo


def test_a_damaged_file_is_left_out_and_named():
    save_run(0.0, 1.0)
    Path("run/step_1000.pt").write_bytes(b"PK\3\4")
    found = curve(RUN, episodes=20)
    assert [point.step for point in found.points] == [500]
    assert "step_1000 is left out" in " ".join(found.notes)
    with pytest.raises(BadInput, match="damaged"):
        curve("run/step_1000.pt")


def test_the_command_writes_tables_a_figure_and_events():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    save_run(0.0, 1.0)
    save_learner("run/step_5000000000.pt", 1.2)
    terms = ["--episodes", 200, "--cache", "kept", "--tensorboard", "events", "--json"]
    for _ in range(2):
        printed = run("curve", GAME, RUN, *terms, "--export", "c.csv", "--export", "c.svg").out
    points = json.loads(printed)["points"]
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert [float(row["elo_low"]) for row in rows] == [each["elo_interval"][0] for each in points]
    assert "Training step" in Path("c.svg").read_text()
    events = EventAccumulator("events").Reload()
    assert [each.step for each in events.Scalars("arena/elo")] == [500, 1000, 5 * 10**9]
    highs = [each.value for each in events.Scalars("arena/elo_high")]
    assert highs == pytest.approx([each["elo_interval"][1] for each in points])


def test_a_chosen_folder_outlasts_an_upgrade_and_the_default_cache_does_not(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    save_run(0.3)
    assert all(curve(RUN, episodes=40, cache=cache).episodes for cache in ("kept", True))
    monkeypatch.setattr("arena.local.curves.store.__version__", "99.0.0")
    assert curve(RUN, episodes=40).episodes == 0
    assert curve(RUN, episodes=40, cache=True).episodes > 0
