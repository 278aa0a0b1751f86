import json
import pickle
import shutil
from pathlib import Path

import pytest
import torch

import arena
from arena.agents import patterns
from arena.errors import BadInput
from arena.local.agents import specs_of
from tests.support.commands import run


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*paths, content="weights"):
    for path in map(Path, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def names(*agents, **more):
    with specs_of(agents, **more) as specs:
        return [spec.name for spec in specs]


def test_a_pattern_is_several_agents_in_natural_order_with_the_same_options():
    touch(*(f"runs/seed{n}/models/actor.pt" for n in (10, 2, 1)))
    specs = arena.expand("runs/*/models/actor.pt,activation=tanh")
    assert [spec.name for spec in specs] == ["seed1", "seed2", "seed10"]
    assert [spec.options for spec in specs] == [{"activation": "tanh"}] * 3
    assert specs[2].source == str(Path("runs/seed10/models/actor.pt"))
    for same in ("runs/**/actor.pt", "runs", "runs/*", Path("runs"), Path("runs/*/*/*.pt")):
        assert names(same) == ["seed1", "seed2", "seed10"]


def test_files_of_one_name_are_told_apart_whoever_expanded_them():
    files = [f"{method}/{seed}/actor.pt" for method in "ab" for seed in (0, 1)]
    touch(*files, "base.onnx", "base.pt")
    expected = ["a/0", "a/1", "b/0", "b/1"]
    assert names(*files) == names("a/*/actor.pt", "b/*/actor.pt") == expected
    assert names("a", "b", "base.onnx", "random") == [*expected, "base", "random"]
    assert names("base.onnx", "base.pt") == ["base.onnx", "base.pt"]
    assert names(files[0], f"./{files[0]}") == ["actor", "actor"]
    assert names(f"{files[0]},name=x", f"{files[1]},name=x") == ["x", "x"]


def test_a_name_goes_before_each_match():
    touch("a/0/actor.pt", "a/1/actor.pt")
    assert names("a,name=ppo") == names(arena.Agent("a", name="ppo")) == ["ppo/0", "ppo/1"]
    assert names("a/[0]/*.pt,name=ppo") == ["ppo"]


def test_the_folders_of_a_sweep_may_look_like_options():
    touch("lr=1,seed=1/a.pt", "lr=1,seed=2/a.pt", "[odd].pt")
    specs = arena.expand("lr=1,seed=*/a.pt,mode=greedy")
    assert [(spec.name, spec.options) for spec in specs] == [
        (f"lr=1,seed={n}", {"mode": "greedy"}) for n in (1, 2)
    ]
    assert names("[odd].pt", "llm:m,system=Why?") == ["[odd]", "m"]


def test_what_lies_beside_checkpoints_is_not_entered():
    touch("run/m_900.onnx", "run/m_1000.onnx", "run/m_900.onnx.data", "run/critic.pt")
    touch("run/log.txt", "run/train.py", "run/vecnormalize.pkl", "run/.m_1100.onnx")
    touch("run/config.json", "tables/1.json", "tables/2.json", content="{}")
    assert names("run") == names("run/*") == ["m_900", "m_1000"]
    assert names("tables") == ["1", "2"]


def test_weights_a_level_down_win_over_a_runs_settings():
    touch("run/models/1.pt", "run/models/2.pt")
    Path("run/args.pkl").write_bytes(pickle.dumps({"lr": 1}))
    assert names("run") == ["1", "2"]
    for name in ("algorithm_state.pkl", "policies/main/policy_state.pkl"):
        touch(f"rllib/{name}")
        shutil.copy("run/args.pkl", f"rllib/{name}")
    assert names("rllib") == ["policy_state"]


def test_each_checkpoint_gets_its_own_statistics():
    touch(*(f"run/m_{n}_steps.zip" for n in (10, 100)), "run/m_vecnormalize_10_steps.pkl")
    with pytest.raises(BadInput, match=r"m_100_steps\.zip, 0 files"):
        arena.expand("run,normalize=*vecnormalize*.pkl")
    touch("run/m_vecnormalize_100_steps.pkl")
    specs = arena.expand("run,normalize=*vecnormalize*.pkl")
    assert [Path(spec.options["normalize"]).name for spec in specs] == [
        f"m_vecnormalize_{n}_steps.pkl" for n in (10, 100)
    ]


def test_a_house_agent_wins_over_a_folder_of_its_name():
    touch("random/1.pt", "random/2.pt")
    assert arena.play("tic_tac_toe", "random", episodes=2).agents[0].name == "random"
    assert names("./random", house=["random"]) == ["1", "2"]


def test_a_team_of_patterns_is_a_team_for_each_run():
    touch(*(f"{m}/{seed}/{seat}.pt" for m in "ab" for seed in (0, 1) for seat in "xy"))
    for team in ("team:a/*/x.pt+a/*/y.pt", arena.Agent(["a/*/x.pt", "a/*/y.pt"])):
        last = arena.expand(team)[-1]
        assert [Path(each.source) for each in last.members] == [Path("a/1/x.pt"), Path("a/1/y.pt")]
    assert names("team:a/*/x.pt+idle", "team:b/*/x.pt+idle") == ["a/0", "a/1", "b/0", "b/1"]
    touch("a/2/x.pt", "a/3/y.pt")
    with pytest.raises(BadInput, match="the same runs"):
        arena.expand("team:a/*/x.pt+a/*/y.pt")


def test_what_names_no_agents_or_too_many_is_refused(monkeypatch):
    touch("empty/notes.txt", "many/1.pt", "many/2.pt", "many/3.pt")
    for agent, message in [
        ("runs/*.pt,mode=greedy", "matches no agent's file"),
        ("./empty", "no checkpoint"),
    ]:
        with pytest.raises(BadInput, match=message):
            arena.expand(agent)
    for function in (arena.check, arena.exploit):
        with pytest.raises(BadInput, match="names 3 agents"):
            function("tic_tac_toe", "many")
    monkeypatch.setattr(patterns, "MOST_FILES", 2)
    with pytest.raises(BadInput, match="Narrow"):
        arena.expand("many/*.pt")


def test_commands_take_patterns():
    Path("runs/a").mkdir(parents=True)
    torch.save(torch.nn.Linear(18, 9).state_dict(), "runs/a/actor.pt")
    shutil.copytree("runs/a", "runs/b")
    pattern = "runs/*/actor.pt,view=pettingzoo,mode=sample"
    board = json.loads(run("tournament", "tic_tac_toe", pattern, "--episodes", 4, "--json").out)
    assert {entry["name"] for entry in board["entries"]} == {"a", "b"}
    touch("runs/c/actor.pt")
    checked = run("check", "tic_tac_toe", pattern, "--no-trial", "--json", status=2)
    items = json.loads(checked.out)["items"]
    assert [(each["name"], "error" in each) for each in items] == [
        ("a", False),
        ("b", False),
        ("c", True),
    ]
