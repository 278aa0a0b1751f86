"""Files saved elsewhere, against what their own libraries gave for them."""

import json
import shutil

import numpy as np
import pytest

from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.errors import UnreadableAgent
from arena.games.registry import load_game
from arena.local.check import check_agent
from arena.local.play import play_match
from arena.local.readings import open_agent
from arena.reports.result import summarise
from tests.support.file_agents import UPLOAD, Spaces, asked, box, load, role, vector

pytestmark = pytest.mark.slow

GAMES = {"c4": "connect_four", "ttt": "tic_tac_toe", "kuhn": "kuhn_poker", "leduc": "leduc_poker"}
STATE_DICTS = ["c4_cleanrl_agent.pt", "c4_train_checkpoint.pt", "c4_sequential.safetensors"]
FILES = [
    *STATE_DICTS,
    *(f"c4_maskableppo{end}" for end in (".zip", "_tutorial.zip", ".pt2", "_torchscript.pt")),
    *(f"c4_maskableppo_{form}.onnx" for form in ("dynamic", "batch1", "default", "sb3docs")),
    *("c4_conv_nchw.onnx", "c4_lstm.onnx", "ttt_dqn.zip"),
    *("kuhn_mlp.onnx", "kuhn_cfrplus.json", "leduc_mlp.onnx", "leduc_cfrplus.json"),
]
EPISODES = 10_000


@pytest.fixture(scope="module")
def folder(reference_dir):
    return reference_dir / "checkpoints"


@pytest.fixture(scope="module")
def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())["files"]


def assert_scores_as_listed(game, agent, listed):
    agents = [agent, load_agent(AgentSpec("house", "random"), game)]
    plan = plan_match(game, [each.profile for each in agents], episodes=EPISODES, seed=0)
    outcome = play_match(game, plan, agents)
    mine = summarise(game, plan, ["a", "b"], outcome.tally, distinct_episodes=0).agents[0]
    error = (mine.interval[1] - mine.interval[0]) / 3.92
    if "score" in listed:
        expected, error = 2 * listed["score"] - 1, np.hypot(error, 2 * listed["stderr"])
    else:
        expected = listed["exact_mean_return"]
    assert mine.mean_return == pytest.approx(expected, abs=3 * error)
    assert sum(mine.faults.values()) / EPISODES == pytest.approx(
        listed.get("illegal_moves", 0) / 1000, rel=0.15
    )


@pytest.mark.parametrize("name", FILES)
def test_an_upload_plays_as_its_own_library_played_it(name, folder, manifest, tmp_path):
    entry, game = manifest[name], load_game(GAMES[name.split("_")[0]])
    for each in (name, *entry.get("companion_files", [])):
        shutil.copy(folder / each, tmp_path)
    options = {"activation": entry["activation"]} if name in STATE_DICTS else {}
    scores = entry["reference"]["vs_random"]
    spec = AgentSpec("file", str(tmp_path), options)
    with open_agent(spec, game, lambda each: load_agent(each, game, UPLOAD)) as opened:
        agent = opened.agent
        for position in entry["reference"]["positions"]:
            found = check_agent(game, agent, name, after=position["actions"], trial=False)
            assert found.probabilities == pytest.approx(position["probs"], abs=1e-4)
        assert "one move a call" not in agent.profile.details.get("batching", "")
        assert_scores_as_listed(game, agent, scores.get("sampled") or scores["greedy"])
        rebuilt = agent.rebuilt()
    if rebuilt:
        (tmp_path / "rebuilt").write_bytes(rebuilt)
        greedy = load(tmp_path / "rebuilt", game, mode="greedy")
        assert_scores_as_listed(game, greedy, scores["greedy"])


def test_the_whole_module_gets_the_export_message(folder):
    with pytest.raises(UnreadableAgent, match=r"(?s)whole module.*torch\.onnx\.export"):
        load(folder / "c4_whole_module.pt")


def test_the_spread_policies_match_on_their_stored_observations(folder, manifest):
    def stored(name, field):
        return np.array([each[field] for each in manifest[name]["reference"]["positions"]])

    name = "spread_ppo.zip"
    agent = load(folder / name, Spaces(role(vector(18), 5)))
    found = agent.probabilities(asked(stored(name, "observation"), 5))
    np.testing.assert_allclose(found, stored(name, "probs"), atol=1e-5)
    assert any("No normalisation" in each for each in agent.profile.assumptions)

    name = "spread_continuous.onnx"
    with load(folder / name, Spaces(role(vector(18), box(5, 0, 1)))) as agent:
        actions = agent.act(asked(stored(name, "observation"))).actions
        assert agent.profile.details["batching"].startswith("batched")
    np.testing.assert_allclose(actions, stored(name, "clipped_action"), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("spread_ppo.zip", "simple_spread"),
        ("spread_continuous.onnx", "simple_spread(continuous_actions=true)"),
    ],
)
def test_the_spread_policies_are_asked_nothing(name, game, folder):
    with open_agent(AgentSpec("file", str(folder / name)), load_game(game)) as opened:
        best = opened.readings[0]
        (taken,) = [s for s in opened.readings if s.read_as == opened.agent.profile.read_as]
    assert taken.options["action_order"] == "0,1,2,3,4"
    assert taken.options.get("squash", "clip") == "clip"
    assert taken.mean_return > best.interval[0]
