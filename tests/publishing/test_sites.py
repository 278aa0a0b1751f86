"""Static sites of a study and of a running arena, read as files and in Chromium."""

import re
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

import arena
from arena.agents.spec import parse_spec
from arena.client import Client
from arena.errors import Conflict, ServerUnavailable
from arena.local.publishing import assets
from arena.local.studies.site import write_site
from tests.support.browser import chromium, watched_page
from tests.support.commands import run
from tests.support.endpoint import first_legal
from tests.support.serving import serving

HOUSE = ("house/random", "house/perfect")
HARNESS = """
def messages(turn, memory):
    return [{"role": "user", "content": "harness-canary\\n" + turn.prompt}]
"""


def everything(folder):
    return "".join(path.read_text() for path in folder.iterdir())


def broken_links(folder):
    pages = "".join(page.read_text() for page in folder.glob("*.html"))
    links = set(re.findall(r'(?:href|src)="(?!data:)([^"]+)"', pages))
    return links - {path.name for path in folder.iterdir()}


@contextmanager
def file_server(folder):
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_an_arena_is_copied_as_a_visitor_sees_it_unless_private_prompts_are_asked_for(
    server, owners, endpoint, tmp_path
):
    out, never = tmp_path / "site", ["key-canary", f":{endpoint.port}", "987654321"]
    never += ["bob-reply", "bob-system"]
    written = run("site", out, "--private-prompts", "--json").json
    assert (written["matches"], written["replays"], written["left_out"]) == (1, 4, 0)
    text = everything(out)
    assert "ada-reply &lt;b&gt;" in text
    assert "ada-system" in text
    assert [secret for secret in never if secret in text] == []
    assert (written["files"], broken_links(out)) == (len([*out.iterdir()]), set())

    assert arena.site(out, episodes=1).replays == 1
    text = everything(out)
    assert "adas" in text
    assert [secret for secret in [*never, "ada-reply", "ada-system"] if secret in text] == []


def test_it_has_boards_and_standings_and_no_unfinished_match(server, tmp_path):
    terms = {"game": "tic_tac_toe", "agents": HOUSE, "episodes": 20}
    server.post("/tournaments", name="<i>Cup</i>", **terms)
    server.work()
    server.post("/seats", game="kuhn_poker", agents=["house/random"])
    server.work()
    report = arena.site(out := tmp_path / "site")
    assert (report.matches, report.replays, broken_links(out)) == (1, 4, set())
    [cup] = out.glob("tournament-*.html")
    assert re.search(r"&lt;i&gt;Cup.*Standings.*>1</td><td[^>]*>perfect", cup.read_text(), re.S)
    assert "kuhn_poker" not in "".join(page.read_text() for page in out.glob("*.html"))
    assert arena.site(out, games=["kuhn_poker"]).matches == 0


def test_a_private_arena_is_published_only_on_request(make_arena, monkeypatch, tmp_path):
    with serving(private := make_arena(private=True), monkeypatch):
        private.played("tic_tac_toe", *HOUSE, episodes=2)
        assert "--private-prompts" in run("site", tmp_path / "site", status=2).err
        assert not (tmp_path / "site").exists()
        assert run("site", tmp_path / "site", "--private-prompts", "--json").json["replays"] == 2


def test_other_files_are_kept_and_a_failure_leaves_the_earlier_site(server, monkeypatch, tmp_path):
    server.played("tic_tac_toe", *HOUSE, episodes=2)
    (out := tmp_path / "site").mkdir()
    (out / "index.html").write_text("My own page")
    with pytest.raises(Conflict, match=r"index\.html would be lost"):
        arena.site(out)
    (out / "index.html").rename(out / "mine.html")
    arena.site(out)
    before = everything(out)
    assert "My own page" in before

    def fail(*arguments):
        raise ServerUnavailable("It went away.")

    monkeypatch.setattr(Client, "leaderboard", fail)
    with pytest.raises(ServerUnavailable):
        arena.site(out)
    assert everything(out) == before


@pytest.mark.parametrize(("limit", "room"), [("MOST_REPLAYS", 6), ("MOST_REPLAY_BYTES", 40_000)])
def test_matches_share_the_room_for_replays(server, monkeypatch, tmp_path, limit, room):
    for _ in range(3):
        server.played("tic_tac_toe", *HOUSE, episodes=20)
    monkeypatch.setattr(f"arena.local.publishing.site.{limit}", room)
    report = arena.site(out := tmp_path / "site", episodes=20)
    replays = [path for path in out.iterdir() if re.fullmatch(r"\w{16}-\d+\.html", path.name)]
    used = len(replays) if limit == "MOST_REPLAYS" else sum(p.stat().st_size for p in replays)
    assert room / 2 < used <= room
    assert len({path.name[:16] for path in replays}) == 3
    assert (report.left_out, broken_links(out)) == (60 - len(replays), set())


def test_a_study_shows_its_own_prompts_only_on_request(study, endpoint, tmp_path, monkeypatch):
    (harness := tmp_path / "h.py").write_text(HARNESS)
    spec = endpoint.spec(system="system-canary", api_key="key-canary", harness=harness)
    given = []
    monkeypatch.setattr(
        "arena.local.studies.run.write_site", lambda *first, **rest: given.extend(first[:4])
    )
    arena.run(study(["kuhn_poker"], {"small": spec, "cfr": "cfr"}, episodes=2), tmp_path / "out")
    canaries = ("system-canary", "harness-canary", "key-canary", f":{endpoint.port}")
    write_site(*given, private_prompts={"small": parse_spec(spec)})
    assert [each in everything(given[0]) for each in canaries] == [True, True, False, False]
    write_site(*given)
    assert [each for each in canaries if each in everything(given[0])] == []
    assert broken_links(given[0]) == set()


def test_every_module_that_the_viewer_imports_is_packed():
    script = assets.script()
    assert set(re.findall(r'from \\"([^"]+)\\"', script)) <= set(re.findall(r'"(\S+)": "', script))


@pytest.mark.slow
def test_replays_are_drawn_under_any_path_and_are_text_without_scripts(study, endpoint, tmp_path):
    endpoint.behaviour = lambda request: "</script><b>Hm.</b>" + first_legal(request)
    agents = {"<i>small</i>": endpoint.spec(), "random": "random"}
    arena.run(study(["connect_four"], agents, episodes=2), tmp_path / "a b" / "out")
    with chromium() as browser, file_server(tmp_path) as origin:
        with watched_page(browser, origin) as page:
            page.goto("/a%20b/out/site/")
            for link in ("connect_four", "small", "Episode 0"):
                page.locator("main").get_by_role("link", name=link).first.click()
            expect(page.locator(".stage svg")).to_be_visible()
            page.keyboard.press("End")
            expect(page.locator(".viewer")).to_have_attribute("data-over", "true")
            row = page.locator(".moves a:has([title*=small]):not(:has(.badge))").first
            row.click()
            expect(page.locator(".transcript")).to_contain_text("</script><b>Hm.</b>")
            page.keyboard.press("ArrowRight")
            expect(page.locator(".transcript")).to_contain_text("no transcript")
            page.wait_for_url(f"**?move={(move := int(row.get_attribute('data-index')) + 1)}")
            page.reload()
            expect(page.locator(".viewer")).to_have_attribute("data-index", str(move))
            address = page.url
        with watched_page(browser, origin, java_script_enabled=False) as page:
            page.goto(address)
            expect(page.get_by_text("</script><b>Hm.</b>").first).to_be_visible()
            expect(page.locator(".viewer")).to_be_hidden()
        with watched_page(browser, "file://") as page:
            page.goto(address.replace(origin, tmp_path.as_uri()))
            expect(page.locator(".stage svg")).to_be_visible()
