"""`hf:` against a small hub on loopback, through the real `huggingface_hub`."""

import hashlib
import socket
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from fastapi import FastAPI, Response
from huggingface_hub import constants

import arena as library
from arena.agents.sandbox.confinement import confinement
from arena.agents.spec import parse_spec
from arena.client import Client
from arena.errors import BadInput, UnreadableAgent
from arena.local.agents import specs_of
from tests.support.commands import run
from tests.support.serving import listening, serving

COMMITS = {"main": "a" * 40, "old": "b" * 40}
needs_confinement = pytest.mark.skipif(confinement().method is None, reason="cannot confine")


@pytest.fixture
def database_url():
    """The databases do not differ here."""


def point_at(url, monkeypatch):
    """The library reads HF_ENDPOINT into these when it is imported."""
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The files of ada/bots, by branch."""
    branches, app = {"main": {}, "old": {}}, FastAPI()

    @app.api_route("/{owner}/{repo}/resolve/{revision}/{file:path}", methods=["GET", "HEAD"])
    def resolve(owner: str, repo: str, revision: str, file: str):
        branch = next((b for b, commit in COMMITS.items() if revision in (b, commit)), None)
        if repo != "bots":
            error = "GatedRepo" if repo == "gated" else "RepoNotFound"
            return Response(status_code=401, headers={"X-Error-Code": error})
        if branch is None:
            return Response(status_code=404, headers={"X-Error-Code": "RevisionNotFound"})
        headers = {"X-Repo-Commit": COMMITS[branch]}
        if (data := branches[branch].get(file)) is None:
            return Response(status_code=404, headers={**headers, "X-Error-Code": "EntryNotFound"})
        return Response(data, headers={**headers, "ETag": hashlib.sha256(data).hexdigest()})

    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE", "HF_HOME", "HF_TOKEN_PATH"):
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "assets")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.delenv("HF_TOKEN", raising=False)
    with listening(app) as url:
        point_at(url, monkeypatch)
        yield branches


def gathered(text):
    spec = parse_spec(text)
    return {each.name: each.read_bytes() for each in Path(spec.source).parent.iterdir()}, spec


def test_side_files_come_from_the_same_revision(hub):
    hub["main"] |= {"a/net.onnx": b"new", "a/net.onnx.data": b"new data", "a/other.onnx": b"no"}
    hub["old"] |= {"a/net.onnx": b"old", "a/net.onnx.data": b"old data"}
    files, spec = gathered("hf:ada/bots/a/net.onnx,mode=greedy")
    assert files == {"net.onnx": b"new", "net.onnx.data": b"new data"}
    assert (spec.name, spec.options) == ("net", {"mode": "greedy", "model": "net.onnx"})
    for text in ("hf:ada/bots/a/net.onnx@old", "hf:ada/bots@old/a/net.onnx"):
        assert gathered(text)[0] == {"net.onnx": b"old", "net.onnx.data": b"old data"}


def test_options_name_local_files_or_else_the_repositorys(hub, tmp_path):
    hub["main"] |= {"a/w.pt": b"w", "a/net.py": b"net", "code/enc.py": b"enc", "a/s.json": b"hub"}
    (tmp_path / "s.json").write_bytes(b"mine")
    options = f"module=net.py:Net,encoder=code/enc.py:f,normalize={tmp_path / 's.json'}"
    files, spec = gathered(f"hf:ada/bots/a/w.pt,{options}")
    assert files == {"w.pt": b"w", "net.py": b"net", "enc.py": b"enc", "s.json": b"mine"}
    named = {"module": "net.py:Net", "encoder": "enc.py:f", "normalize": "s.json"}
    assert spec.options == {**named, "model": "w.pt"}


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("ada/bots", "Write hf:OWNER/REPO/FILE"),
        ("ada/bots/../w.pt", "Write hf:OWNER/REPO/FILE"),
        ("a da/bots/w.pt", "cannot be a repository's name"),
        ("ada/bots/absent.pt", "has no file absent.pt"),
        ("ada/bots/w.pt@v9", "no branch, tag or commit v9"),
        ("ada/absent/w.pt", "no model repository ada/absent"),
        ("ada/gated/w.pt", "is gated.*hf auth login"),
        ("ada/bots/w.pt,module=net.py:Net", "neither on this machine nor in the repository"),
    ],
)
def test_a_refusal_names_its_cause(hub, address, words):
    hub["main"]["w.pt"] = b"w"
    with pytest.raises(BadInput, match=words):
        parse_spec(f"hf:{address}")


def test_without_a_network_the_cache_serves(hub, monkeypatch):
    hub["main"]["net.onnx"] = b"net"
    online = parse_spec("hf:ada/bots/net.onnx")
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda seconds: None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        point_at(f"http://127.0.0.1:{deaf.getsockname()[1]}", monkeypatch)
        assert parse_spec("hf:ada/bots/net.onnx") == online
        with pytest.raises(BadInput, match=r"not in the cache.*Check the network"):
            parse_spec("hf:ada/bots/other.onnx")


@needs_confinement
def test_code_from_the_hub_runs_confined(hub, tmp_path):
    (tmp_path / "diary").write_text("private")
    hub["main"]["bot.py"] = f"""
def act(observation, legal_actions, column):
    try:
        open({str(tmp_path / "diary")!r})
    except OSError:
        return column
""".encode()
    assert run("check", "connect_four", "hf:ada/bots/bot.py,column=4", "--json").json["action"] == 4
    agent = library.Agent("hf:ada/bots/bot.py", column=2)
    assert library.check("connect_four", agent, trial=False).action == 2


def test_an_option_from_python_brings_its_file_from_the_hub(hub):
    hub["main"] |= {"w.pt": b"w", "net.py": b"net"}
    with specs_of([library.Agent("hf:ada/bots/w.pt", module="net.py:Net")]) as [spec]:
        assert spec.downloaded
        assert Path(spec.source).with_name("net.py").read_bytes() == b"net"


def test_code_from_the_hub_is_refused_where_it_cannot_be_confined(hub, monkeypatch):
    hub["main"]["bot.py"] = b"def act(observation, legal_actions): return 0"
    monkeypatch.setenv("ARENA_CONFINEMENT", "none")
    with pytest.raises(UnreadableAgent, match="can run code"):
        library.check("connect_four", "hf:ada/bots/bot.py")


@pytest.mark.slow
def test_statistics_beside_an_sb3_zip_apply_here_and_on_a_server(hub, arena, tmp_path, monkeypatch):
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (18,))
    env.action_space = gymnasium.spaces.Discrete(5)
    wrapped = VecNormalize(DummyVecEnv([lambda: env]))
    wrapped.obs_rms.mean += 3
    PPO("MlpPolicy", wrapped, seed=0).save(tmp_path / "ppo.zip")
    wrapped.save(tmp_path / "vec_normalize.pkl")
    hub["main"] |= {n: (tmp_path / n).read_bytes() for n in ("ppo.zip", "vec_normalize.pkl")}

    local = library.Agent(tmp_path / "ppo.zip", normalize=tmp_path / "vec_normalize.pkl")
    expected = library.check("simple_spread", local, trial=False).probabilities
    found = library.check("simple_spread", "hf:ada/bots/ppo.zip", trial=False)
    assert found.probabilities == pytest.approx(expected, abs=1e-7)
    with serving(arena, monkeypatch), Client() as client:
        entry = client.wait(client.submit("simple_spread", "hf:ada/bots/ppo.zip"))
    assert entry.name == "ppo"
    assert "vec_normalize.pkl" in " ".join(entry.assumptions)


def test_a_server_fetches_nothing(arena):
    assert "upload its file" in str(arena.member("ada").register("hf:ada/bots/bot.py", status=422))
