"""Only this test's own loopback server is ever named in an agent. The rest is arithmetic."""

from ipaddress import ip_address

import pytest

from arena.agents.endpoints import sockets
from arena.errors import BadInput
from arena.services.agents.addresses import address_policy


def allows(address, allowed="", host="a.invalid", port=80):
    return address_policy(allowed).may_connect(host, ip_address(address), port)


@pytest.fixture
def named(endpoint, monkeypatch):
    """A name that looks public, and resolves to the test's endpoint."""
    monkeypatch.setattr(sockets, "resolve", lambda host, port: [ip_address("::ffff:127.0.0.1")])
    return f"http://models.invalid:{endpoint.port}/v1"


def test_only_public_addresses_pass_in_any_spelling():
    private = """
        0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.0.1 172.16.0.1 192.0.0.100
        192.0.2.1 192.88.99.1 192.168.0.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    """
    for address in private.split():
        hexadecimal = ip_address(address).packed.hex(":", 2)
        wrapped = [f"::ffff:{address}", f"::{address}", f"64:ff9b::{address}"]
        wrapped += [f"::ffff:0:{address}", f"64:ff9b:1::{address}", f"2002:{hexadecimal}::1"]
        assert not any(map(allows, [address, *wrapped])), address
    special = ":: ::1 fc00::1 fd12::1 fe80::1 fe80::1%1 fec0::1 ff0e::1 2001::1 2001:db8::1 100::1"
    assert not any(map(allows, special.split()))
    assert all(map(allows, ["11.0.0.1", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2600::1"]))


def test_the_allow_list_takes_hosts_networks_and_ports():
    allowed = "GPU-box.:11434, 10.1.0.0/16,[fd00::5]:8000 fd01::/64,192.168.0.7:80"
    assert allows("10.9.9.9", allowed, "gpu-box", 11434)
    assert not allows("10.9.9.9", allowed, "gpu-box", 22)
    assert not allows("10.9.9.9", allowed, "gpu-box.a.invalid", 11434)
    assert all(allows(each, allowed) for each in ("::ffff:10.1.2.3", "fd01::9", "192.168.0.7"))
    assert allows("fd00::5", allowed, port=8000)
    assert not any(allows(each, allowed) for each in ("10.2.0.1", "fd00::5", "192.168.0.8"))


@pytest.mark.parametrize("entry", ["*", "http://box", "10.0.0.1/8", "10.0.0", "box:0", "box:port"])
def test_a_mistake_in_the_allow_list_is_named(entry):
    with pytest.raises(BadInput, match="ARENA_ALLOWED_ENDPOINTS"):
        address_policy(entry)


def test_a_members_private_address_is_refused_at_once(arena, endpoint):
    ada = arena.member("ada")
    for host in ("127.0.0.1", "localhost", "[::ffff:127.0.0.1]"):
        url = endpoint.url.replace("127.0.0.1", host)
        refusal = ada.register("llm:scripted", base_url=url, status=403)
        assert "ARENA_ALLOWED_ENDPOINTS" in refusal["detail"]
        ada.register(f"remote:{url}", status=403)
        ada.post("/connection-tests", 403, source=f"remote:{url}")
    assert not endpoint.requests
    arena.post("/connection-tests", 200, source="llm:m", options={"base_url": endpoint.url})


def test_a_name_is_judged_by_what_it_resolves_to(arena, endpoint, named):
    ada = arena.member("ada")
    for source, options in (("llm:scripted", {"base_url": named}), (f"remote:{named}", {})):
        tested = ada.post("/connection-tests", 424, source=source, options=options)
        agent = arena.admitted(ada.register(source, **options))
        assert agent["status"] == "paused"
        assert all("may not reach" in text for text in (tested["detail"], agent["reason"]))
    assert not endpoint.requests


def test_the_operator_can_allow_it(make_arena, endpoint, named):
    arena = make_arena(allowed_endpoints=f"models.invalid:{endpoint.port}")
    ada = arena.member("ada")
    agent = arena.admitted(ada.register("llm:scripted", base_url=named))
    assert agent["status"] == "active"
    for changer in (ada, arena):
        changer.patch(f"/agents/{agent['id']}", 403, options={"base_url": endpoint.url})


@pytest.mark.slow
def test_a_warm_agent_loses_its_reach_when_its_owner_is_demoted(arena, endpoint):
    ada = arena.member("ada")
    account = f"/users/{ada.get('/account')['id']}"
    arena.patch(account, admin=True)
    agent = arena.admitted(ada.register("llm:scripted", base_url=endpoint.url))
    lineup = ("tic_tac_toe", agent["id"], "house/random")
    assert arena.played(*lineup, episodes=2)["status"] == "finished"
    arena.patch(account, admin=False)
    calls = len(endpoint.requests)
    assert arena.played(*lineup, episodes=2)["status"] == "waiting"
    assert len(endpoint.requests) == calls
