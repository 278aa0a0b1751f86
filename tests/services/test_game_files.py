"""Games that an administrator uploads as files."""

import pytest

from arena.client import Client
from arena.games.files import MOST_BYTES, digest_in
from arena.games.registry import load_named
from arena.services.agents.files import blobs_in_use
from tests.support.commands import run
from tests.support.efg import BLUFF
from tests.support.pages import Visitor
from tests.support.serving import serving


@pytest.fixture
def text(request):
    """Content that no other test has left in this machine's cache."""
    return BLUFF.replace("A bluff", request.node.name).encode()


def upload(api, content, status=202):
    return api.call("POST", "/game-files", status, files={"file": ("bluff.efg", content)})


def test_an_upload_is_a_blob_from_which_any_worker_loads_the_game(arena, text):
    name = upload(arena, text)["name"]
    assert upload(arena, text)["name"] == name
    load_named.cache_clear()
    with arena.site.database.reading() as db:
        assert digest_in(name) in blobs_in_use(db)
    match = arena.played(name, "house/cfr", "house/random", episodes=20)
    assert arena.get(f"/matches/{match['id']}/episodes/0")["finished"]
    assert arena.nobody.request("GET", f"/game-files/{name}").content == text
    arena.post("/agents/house-cfr/exploitability", game=name)
    arena.work()
    assert arena.get("/agents/house-cfr/exploitability")["items"][0]["exploitability"] < 1e-3


def test_refusals_store_nothing(arena, text, tmp_path):
    before = arena.site.blobs.stored()
    upload(arena.member("ada"), text, 403)
    assert "bluff.efg, line" in upload(arena, text[:-9], 422)["detail"]
    upload(arena, b" " * (MOST_BYTES + 10_000), 413)
    (path := tmp_path / "bluff.efg").write_bytes(text)
    assert "uploads its file" in arena.post("/games", 404, game=f"efg:{path}")["detail"]
    arena.get("/game-files/tic_tac_toe", 404)
    assert arena.site.blobs.stored() == before


def test_the_page_uploads_it(arena, text):
    visitor = Visitor(arena)
    (form,) = visitor.get("/games").all("form", action="/game-files")
    name = visitor.submit(form, files={"file": ("bluff.efg", text)})["path"].rpartition("/")[2]
    assert "Download its Gambit file" in visitor.get(f"/games/{name}").text


def test_the_client_names_it_by_its_file(arena, text, tmp_path, monkeypatch):
    (path := tmp_path / "bluff.efg").write_bytes(text)
    with serving(arena, monkeypatch), Client() as client:
        name = run("add-game", f"efg:{path}", "--json").json["name"]
        assert client.leaderboard(f"efg:{path}").game == name
        assert client.start_match(f"efg:{path}", "house/cfr").game == name
