"""Every name here is resolved by a substitute, and every address is this test's own server."""

import gzip
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from ipaddress import ip_address

import pytest

from arena.agents.endpoints import sockets
from arena.agents.endpoints.client import CallFailed, Cause, Client
from arena.agents.endpoints.options import EndpointOptions, parse_url
from arena.agents.hosting import Hosting
from arena.errors import AgentUnavailable, BadInput
from tests.support.certificates import self_signed
from tests.support.endpoint import Endpoint, Raw, always
from tests.support.hosted import hosted_record
from tests.support.timing import TIMEOUT, hurry

LOOPBACK = ip_address("127.0.0.1")
OK = always(Raw(200, {"ok": True}, {"Connection": "close"}))


@pytest.fixture(autouse=True)
def look_ups(monkeypatch):
    names = []
    monkeypatch.setattr(sockets, "resolve", lambda host, port: names.append(host) or [LOOPBACK])
    return names


def client_for(url, hosting=None, **options):
    url = parse_url(url, example="")
    return closing(Client(url, EndpointOptions(**options), hosting or Hosting()))


def post(url, hosting=None, seconds=30, **options):
    with client_for(url, hosting, **options) as client:
        return client.post({}, {}, seconds=seconds)


def cause_of(*arguments, **options):
    with pytest.raises(CallFailed) as failure:
        post(*arguments, **options)
    return failure.value.cause


def test_the_address_is_checked_at_each_connection_and_never_looked_up_twice(look_ups):
    asked = []
    hosting = Hosting(may_connect=lambda *question: asked.append(question) or len(asked) == 1)
    with (
        Endpoint(OK) as endpoint,
        client_for(f"http://model.test:{endpoint.port}", hosting) as client,
    ):
        assert client.post({}, {}, seconds=30).json() == {"ok": True}
        with pytest.raises(CallFailed, match="may not reach"):
            client.post({}, {}, seconds=30)
    assert look_ups == ["model.test"] * 2
    assert asked == [("model.test", LOOPBACK, endpoint.port)] * 2
    assert [r.headers["host"] for r in endpoint.requests] == [f"model.test:{endpoint.port}"]


def test_an_ipv4_address_in_ipv6_clothing_is_judged_as_itself(monkeypatch):
    monkeypatch.setattr(sockets, "resolve", lambda *_: [ip_address("::ffff:127.0.0.1")])
    hosting = Hosting(may_connect=lambda host, address, port: address != LOOPBACK)
    with Endpoint(OK) as endpoint:
        assert cause_of(f"http://model.test:{endpoint.port}", hosting) is Cause.FORBIDDEN
    assert not endpoint.requests


def test_neither_kind_of_agent_reaches_a_forbidden_address():
    hosting = Hosting(may_connect=lambda *question: False)
    with Endpoint() as endpoint:
        assert "may not reach" in hosted_record(endpoint.spec(), hosting=hosting).outage.reason
        with pytest.raises(AgentUnavailable, match="may not reach"):
            hosted_record(f"remote:{endpoint.url}", hosting=hosting)
    assert not endpoint.requests


def test_redirects_and_proxies_lead_nowhere(monkeypatch):
    with Endpoint(OK) as other, Endpoint(always(Raw(307, b"", {"Location": other.url}))) as first:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.url)
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert post(first.url).status == 307
    assert not other.requests


def test_the_hosts_size_limit_outranks_the_agents_and_nothing_is_decompressed():
    with Endpoint(always(Raw(200, b" " * 2000))) as endpoint:
        hosting = Hosting(max_reply_bytes=1999)
        assert cause_of(endpoint.url, hosting, max_reply_bytes=10**9) is Cause.OVERSIZED
        packed = gzip.compress(b" " * 10**6)
        endpoint.behaviour = always(Raw(200, packed, {"Content-Encoding": "gzip"}))
        assert post(endpoint.url, hosting).body == packed


def test_the_deadline_covers_dripping_headers(monkeypatch):
    hurry(monkeypatch)

    def drip():
        with suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while True:
                connection.sendall(b"a")
                time.sleep(0.01)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        assert cause_of(url, seconds=TIMEOUT) is Cause.STALLED


def test_the_deadline_covers_the_resolver(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(sockets, "resolve", lambda *_: release.wait() and [])
    assert cause_of("http://model.test", seconds=0.05) is Cause.UNREACHABLE
    release.set()


def test_an_unknown_name_is_explained(monkeypatch):
    def unknown(host, port):
        raise socket.gaierror

    monkeypatch.setattr(sockets, "resolve", unknown)
    with pytest.raises(CallFailed, match="no host has that name"):
        post("http://model.test")


@pytest.fixture
def certificate(tmp_path):
    return self_signed(tmp_path / "model.pem", "model.test")


def test_tls_is_verified_for_the_name_while_connecting_to_the_checked_address(certificate):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    hosting = Hosting(may_connect=lambda host, address, port: address == LOOPBACK)
    with Endpoint(OK, tls=tls) as endpoint:
        right, wrong = (f"https://{host}.test:{endpoint.port}" for host in ("model", "other"))
        assert post(right, hosting, ca_file=certificate).status == 200
        assert cause_of(wrong, hosting, ca_file=certificate) is Cause.UNTRUSTED
        assert cause_of(right, hosting) is Cause.UNTRUSTED
    assert len(endpoint.requests) == 1


def test_a_file_without_certificates_is_explained():
    with pytest.raises(BadInput, match="PEM certificates"):
        client_for("https://model.test", ca_file=__file__)
