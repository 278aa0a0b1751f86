"""No request is answered with a 500. It all runs in this process, which can connect to nothing."""

import re
import socket
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from arena.agents.endpoints import sockets
from tests.support.route_rules import PAGES, RULES, request_for

pytestmark = pytest.mark.slow

EXAMPLES = 25
ODD_VALUES = ["", "\0", "-1", "9" * 30, "1e400", "nan", "é\u202e%ff", "a" * 3000, "((", "\\'\""]
QUERIES = {
    "/agents": "game name owner cursor",
    "/agents/new": "game name",
    "/agents/{agent_id}": "game",
    "/charts/history.svg": "game agent",
    "/competitions": "cursor",
    "/competitions/{competition_id}": "phase",
    "/leaderboards/{name:path}": "role q page",
    "/matches": "game agent cursor tournament",
    "/matches/new": "game agent",
    "/matches/{match_id}": "agent cursor episode move seat",
    "/overall": "game",
    "/play": "game agent",
    "/set-password": "code",
    "/sign-in": "token next",
    "/sign-up": "invitation",
    "/tournaments": "game schedule cursor",
    "/users": "name cursor",
}


@pytest.fixture(autouse=True)
def _cut_off(crowded, monkeypatch):
    """Endpoints resolve to nothing, and no socket connects. No job runs either."""

    def no_such_host(host, port):
        raise OSError

    def refuse(connection, address):
        pytest.fail("The server tried to connect somewhere.")

    monkeypatch.setattr(sockets, "resolve", no_such_host)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture(scope="module")
def schema(crowded):
    import schemathesis

    return schemathesis.openapi.from_asgi("/api/v1/openapi.json", crowded.arena.client.app)


def make_nearly_valid(case, route, crowded, kept):
    """Invented ids and games stop at the first check, so only one invented field is `kept`."""
    _, path, body = request_for(route, crowded)
    pattern = re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", case.operation.path)
    case.path_parameters = re.fullmatch(pattern, path.partition("?")[0]).groupdict()
    if file := RULES[route].file:
        body["file"] = [file[1]] if "agents" in route else file[1]
    if isinstance(case.body, dict):
        fields = list(case.body.items())
        case.body = body | dict(fields[kept % (len(fields) + 1) :][:1])


@pytest.mark.parametrize("route", [r for r in RULES if "/api/" in r and "openapi" not in r])
def test_schemathesis_finds_no_server_error(crowded, schema, route):
    from schemathesis import GenerationMode
    from schemathesis.checks import not_a_server_error

    method, path = route.replace(":path", "").split()
    cases = st.one_of([schema[path][method].as_strategy(mode) for mode in GenerationMode])

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=EXAMPLES,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.sampled_from(["administrator", "owner"]), st.none() | st.integers(0, 9))
    def probe(case, role, kept):
        if kept is not None:
            make_nearly_valid(case, route, crowded, kept)
        case.call_and_validate(headers=crowded.apis[role].headers, checks=[not_a_server_error])

    probe()


@pytest.mark.parametrize("route", PAGES)
def test_odd_values_break_no_page(crowded, route):
    """The pages are not in the schema. An error of the server's would be raised here."""
    browser = crowded.browser("administrator")
    method, path, body = request_for(route, crowded)
    headers = {"X-CSRF-Token": browser.csrf_token}
    names = list(body) if method == "POST" else QUERIES.get(route.split()[1], "").split()
    for value in ODD_VALUES:
        odd_path = re.sub(r"{[^}]+}", quote(value), route.split()[1])
        requests = [(odd_path, body)] if "{" in route or not value else []
        requests += [(path, {**body, name: value}) for name in names]
        for address, fields in requests:
            url = browser.client.base_url.join(address)
            content = {"data": fields} if method == "POST" else {}
            url = url if content else url.copy_merge_params(fields)
            assert browser.client.request(method, url, headers=headers, **content).status_code < 500
