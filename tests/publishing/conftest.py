import json

import pytest

from tests.support.endpoint import Endpoint
from tests.support.serving import serving


@pytest.fixture
def database_url():
    """Nothing here makes a query of its own, so one kind of database is enough."""


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def server(make_arena, endpoint, monkeypatch):
    """ARENA_URL and ARENA_TOKEN point at it."""
    arena = make_arena(allowed_endpoints=f"127.0.0.1:{endpoint.port}")
    with serving(arena, monkeypatch):
        yield arena


@pytest.fixture
def owners(server, endpoint, monkeypatch):
    """Ada's and Bob's LLMs have played each other, and the token is Ada's."""
    endpoint.behaviour = lambda request: (
        f"{request.body['model']}-reply <b>" + json.dumps({"move": request.legal[0]})
    )
    members, ids = {name: server.member(name) for name in ("ada", "bob")}, []
    for name, member in members.items():
        options = {"base_url": endpoint.url, "api_key": "key-canary", "system": f"{name}-system"}
        entered = member.register(f"llm:{name}", name=f"{name}s", game="kuhn_poker", **options)
        ids.append(server.admitted(entered)["id"])
    endpoint.requests.clear()
    monkeypatch.setenv("ARENA_TOKEN", members["ada"].headers["Authorization"].split()[1])
    return members, server.played("kuhn_poker", *ids, episodes=4, seed=987654321)


@pytest.fixture
def study(tmp_path):
    def write(games, agents, **terms):
        top = [f"{key} = {json.dumps(value)}" for key, value in {"games": games, **terms}.items()]
        listed = [f"{json.dumps(name)} = {json.dumps(spec)}" for name, spec in agents.items()]
        (path := tmp_path / "study.toml").write_text("\n".join([*top, "[agents]", *listed]))
        return path

    return write
