"""Checks an agent's options before they are stored, and tries them on its endpoint."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from packaging.requirements import Requirement

from arena.agents.endpoints.options import parse_url
from arena.agents.hosting import Hosting
from arena.agents.loading import probe_endpoint, validate_endpoint
from arena.agents.packages import validate_packages
from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.services.access import Viewer
from arena.services.agents.addresses import address_policy
from arena.services.agents.running import hosting_for
from arena.services.site import Site, site_packages
from arena.services.throttle import ConcurrencyLimit
from arena.store.tables import Agent

KEY_OPTION = "api_key"
LONGEST_TEST_SECONDS = 20
# Each holds one of the server's threads for as long as a stranger's endpoint likes.
_connection_tests = ConcurrencyLimit(8, "Too many connections are being tested just now.")


def set_options(site: Site, agent: Agent, options: Mapping[str, Any], *, trusted: bool) -> None:
    """All the options, the key included; the key alone is stored encrypted."""
    _require_plain(options)
    if agent.kind != "file":
        spec = AgentSpec("llm" if agent.kind == "llm" else "remote", agent.source, options)
        _require_usable(site, spec, trusted=trusted)
    key = options.get(KEY_OPTION)
    agent.sealed_key = site.vault.seal(str(key)) if key else None
    agent.options = {name: value for name, value in options.items() if name != KEY_OPTION}
    agent.revision += 1


def offered_packages(site: Site, more: Sequence[str] = ()) -> list[str]:
    """The arena's own list, with `more` added. Where both name a package, `more` decides."""
    everywhere = site_packages(site.settings)
    chosen = {Requirement(each).name: each for each in [*everywhere, *validate_packages(more)]}
    return sorted(chosen.values())


def try_endpoint(site: Site, source: str, options: Mapping[str, Any], viewer: Viewer) -> str:
    viewer.require_member("test a connection")
    _require_plain(options)
    spec = endpoint_spec(source, options)
    _require_usable(site, spec, trusted=viewer.admin)
    if float(options.get("timeout", 0)) > LONGEST_TEST_SECONDS:
        spec = replace(spec, options={**options, "timeout": LONGEST_TEST_SECONDS})
    with _connection_tests.taken():
        return probe_endpoint(spec, hosting_for(site, owner_is_admin=viewer.admin))


def _require_plain(options: Mapping[str, Any]) -> None:
    try:
        json.dumps(dict(options), allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise BadInput(
            "The options hold NaN, an infinity or text that is not Unicode. Leave that out."
        ) from None


def _require_usable(site: Site, spec: AgentSpec, *, trusted: bool) -> None:
    validate_endpoint(spec, Hosting(isolated=True, trusted_owner=trusted))
    address = spec.options.get("base_url") if spec.kind == "llm" else spec.source
    if address and not trusted:
        url = parse_url(address, example="https://example.org")
        port = url.port or (443 if url.scheme == "https" else 80)
        address_policy(site.settings.allowed_endpoints).require_plausible(url.host, port)


def endpoint_spec(source: str, options: Mapping[str, Any], name: str | None = None) -> AgentSpec:
    kind, _, address = source.strip().partition(":")
    if kind not in ("llm", "remote") or not address:
        raise BadInput(
            "The source must be llm:MODEL or remote:URL. To enter a checkpoint, upload its file."
        )
    return AgentSpec("llm" if kind == "llm" else "remote", address, options, name)
