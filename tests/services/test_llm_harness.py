"""An LLM's own harness, on a server."""

import json

import pytest

from arena import transcript
from arena.agents.sandbox.confinement import confinement
from tests.agents.llm.test_asking import received

KEY = "sk-a-very-secret-key"
HARNESS = """
import os

def messages(turn, memory):
    try:
        seen = open({path!r}).read()
    except OSError:
        seen = "Confined"
    memory["asked"] = memory.get("asked", 0) + 1
    known = f"{{seen}} {{memory}} {{dict(os.environ)}} {{turn}}"
    return [dict(role="system", content=known), dict(role="user", content=turn.prompt)]
"""


@pytest.mark.slow
@pytest.mark.skipif(confinement().method is None, reason="cannot confine")
def test_it_is_confined_and_private_and_its_requests_are_rebuilt(
    arena, endpoint, tmp_path, monkeypatch
):
    (secret := tmp_path / "secret").write_text(KEY)
    monkeypatch.setenv("MY_KEY", KEY)
    options = {"harness_code": HARNESS.format(path=str(secret)), "system": "Think hard."}
    registered = arena.register("llm:scripted", base_url=endpoint.url, api_key=KEY, **options)
    agent = arena.admitted(registered)
    assert agent["status"] == "active"
    endpoint.requests.clear()
    match = arena.played("tic_tac_toe", agent["id"], "house/random", episodes=2)
    sent = received(endpoint)
    assert any("Confined {'asked': 2}" in body for body in sent)
    assert KEY not in "".join(sent)

    lines = arena.request("GET", f"/matches/{match['id']}/episodes.jsonl").text.splitlines()
    rebuilt = [
        json.dumps(body)
        for episode in map(json.loads, lines)
        for each in episode["notes"]
        for body in transcript(episode["game"], "llm:scripted", each["note"], **agent["options"])
    ]
    assert sorted(rebuilt) == sent
    paths = [f"/agents/{agent['id']}", f"/matches/{match['id']}/episodes/0"]
    public = json.dumps([arena.nobody.get(path) for path in paths])
    assert "Confined" not in public
    assert "Think hard" not in public
    page = arena.client.get(f"/agents/{agent['id']}", headers=arena.headers)
    assert (page.status_code, "Harness" in page.text) == (200, True)


@pytest.mark.slow
def test_one_that_always_fails_is_turned_away_with_the_line(arena, endpoint):
    code = "def messages(turn, memory):\n    return memory['plan']"
    agent = arena.admitted(arena.register("llm:m", base_url=endpoint.url, harness_code=code))
    assert (agent["status"], endpoint.requests) == ("rejected", [])
    assert "KeyError: 'plan'. See line 2" in agent["reason"]


@pytest.mark.slow
def test_a_path_is_refused(arena, endpoint):
    refused = arena.register("llm:m", base_url=endpoint.url, harness="h.py", status=422)
    assert "Give the code itself as harness_code" in refused["detail"]
