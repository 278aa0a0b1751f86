"""Members upload packages and programs."""

import io
import zipfile
from pathlib import Path
from textwrap import dedent

import pytest

from arena.client import Client
from arena.errors import AgentUnavailable, BadInput
from arena.services.access import ADMINISTRATOR
from arena.services.agents.submit import Submission, store_files, submit_agent
from arena.services.site import Site
from arena.settings import Settings
from arena.store.tables import Agent
from tests.support.commands import run
from tests.support.entries import PACKAGE, compiled, lay_out, offer_wheel, zipped
from tests.support.programs import find_program
from tests.support.serving import serving

NEEDY = {
    "agent.py": "from .own import centre\nact = lambda seen, legal: centre.nearest(legal)",
    "own/__init__.py": "import centre",
    "requirements.txt": "centre>=1\nnumpy",
}
CENTRE = {"centre.py": "def nearest(legal): return min(legal, key=lambda a: abs(a - 3))"}


def token_of(member):
    return member.headers["Authorization"].removeprefix("Bearer ")


def parts(files, prefix=""):
    return [("file", (prefix + name, dedent(text).encode())) for name, text in files.items()]


@pytest.mark.slow
def test_a_package_with_a_dependency_and_a_c_program_are_ranked(make_arena, tmp_path, monkeypatch):
    offer_wheel(tmp_path / "index", monkeypatch, "centre", CENTRE)
    arena = make_arena(packages="centre==1.0")
    sources = {
        "ann": lay_out(tmp_path / "mybot", NEEDY),
        "bo": f"exec:{compiled(tmp_path / 'c' / 'bot')}",
    }
    ids = []
    with serving(arena, monkeypatch):
        for name, source in sources.items():
            monkeypatch.setenv("ARENA_TOKEN", token_of(arena.member(name)))
            ids.append(run("submit", "connect_four", source, "--no-wait", "--json").json["id"])
    agents = [arena.admitted({"id": each}) for each in ids]
    assert [(a["name"], a["owner"], a["status"]) for a in agents] == [
        ("mybot", "ann", "active"),
        ("bot", "bo", "active"),
    ], agents
    for each in ids:
        match = arena.played("connect_four", each, "house/random", episodes=60)
        assert not any(match["result"]["agents"][0]["faults"].values())
    board = arena.board("connect_four")
    assert min(board["bot"]["elo"], board["mybot"]["elo"]) > board["random"]["elo"]


@pytest.mark.slow
def test_a_requirement_that_is_not_offered_is_refused_with_the_remedy(arena, tmp_path):
    agent = arena.admitted(arena.upload(zipped(tmp_path / "bot.zip", NEEDY)))
    assert agent["status"] == "rejected"
    assert "centre>=1, which is not offered" in agent["reason"]
    assert "centre" not in arena.nobody.get(f"/agents/{agent['id']}")["reason"]
    assert not (arena.site.settings.data_dir / "cache" / "packages").exists()


@pytest.mark.slow
def test_a_failed_build_is_the_arenas_failure(arena, tmp_path, monkeypatch):
    offer_wheel(tmp_path / "index", monkeypatch, "other", {})
    files = [(name, io.BytesIO(text.encode())) for name, text in NEEDY.items()]
    submission = store_files(arena.site, Submission("", ["connect_four"]), files, ADMINISTRATOR)
    with arena.site.database.writing() as db:
        agent_id = submit_agent(db, arena.site, submission, ADMINISTRATOR, packages=["Centre"]).id
    with pytest.raises(AgentUnavailable, match="could not install"):
        arena.work()
    with arena.site.database.reading() as db:
        agent = db.get_one(Agent, agent_id)
    assert (agent.status, agent.packages) == ("checking", ["centre"])


def test_the_route_keeps_the_folders_of_files(arena):
    files = parts(PACKAGE | {".env": "KEY"}, "mybot/")
    data = {"game": "connect_four"}
    agent = arena.admitted(arena.call("POST", "/agents", 202, data=data, files=files))
    assert (agent["name"], agent["status"]) == ("mybot", "active"), agent["reason"]
    assert [file["name"] for file in agent["files"]] == [f"mybot/{name}" for name in PACKAGE]
    assert arena.request("GET", f"/agents/{agent['id']}/files/mybot/data/öffnung.txt").text == "5"


@pytest.mark.parametrize("name", ["../b.py", "/b.py", "a.py", "a.py/b.py", "c//b.py"])
def test_a_path_that_is_no_place_of_its_own_is_refused(arena, name):
    files = [*parts({"a.py": ""}), *parts({name: ""})]
    arena.call("POST", "/agents", 422, data={"game": "connect_four"}, files=files)


def test_a_servers_kit_has_its_limits_and_packages(make_arena, tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MOVE_SECONDS", "3")
    arena = make_arena(packages="centre==1.0")
    reply = arena.nobody.request("GET", "/games/kuhn_poker(players=3)/starter-kit")
    assert (
        "kuhn_poker_players_3_agent/agent.py"
        in zipfile.ZipFile(io.BytesIO(reply.content)).namelist()
    )
    with serving(arena, monkeypatch), Client() as client:
        check = (client.starter_kit("kuhn_poker", tmp_path / "kit").folder / "check.py").read_text()
    assert "'ARENA_MOVE_SECONDS': '3.0'" in check
    assert "PACKAGES = ['centre==1.0']" in check


def test_a_server_does_not_start_with_a_bad_list(tmp_path):
    with pytest.raises(BadInput, match="ARENA_PACKAGES"):
        Site.open(Settings(data_dir=tmp_path, packages="numpy<1"))


@pytest.mark.slow
def test_a_member_uploads_a_chess_engine(arena):
    files = [("file", ("engine", Path(find_program("stockfish")).read_bytes()))]
    data = {"game": "chess", "source": "uci:engine", "options": '{"depth": 1, "Hash": 1}'}
    agent = arena.admitted(arena.member("ann").call("POST", "/agents", 202, data=data, files=files))
    assert agent["status"] == "active", agent["reason"]
    match = arena.played("chess", agent["id"], "house/random", episodes=2)
    assert match["result"]["agents"][0]["mean_return"] > 0
    text = arena.request("GET", f"/matches/{match['id']}/episodes.pgn").text
    assert f'[Date "{match["created_at"][:10].replace("-", ".")}"]\n[Round "2"]' in text
    assert arena.client.get(f"/agents/{agent['id']}").status_code == 200
