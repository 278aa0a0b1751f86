"""The options that every agent behind a URL takes, and the checks that need no connection."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import httpx2
from pydantic import Field, SecretStr, model_validator

from arena.agents.hosting import Hosting
from arena.errors import BadInput
from arena.games.options import Options, parse_options

KEY = re.compile(r"[!-~]{1,8192}")
HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)


class EndpointOptions(Options):
    local_only: ClassVar[Mapping[str, str]] = {
        "key_env": "Give the key itself as api_key.",
        "ca_file": "Serve a certificate that this arena's machine trusts.",
    }
    """The options that read this machine, each with what an upload does instead."""

    key_env: str | None = Field(None, description="The environment variable that holds the key.")
    api_key: SecretStr | None = Field(None, description="The key itself.")
    ca_file: Path | None = Field(None, description="Certificates to trust, in PEM format.")
    proxy: SecretStr | None = Field(None, description="An HTTP proxy through which to call it.")
    max_reply_bytes: int = Field(16 * 2**20, ge=1, description="The largest reply that is read.")

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.key_env and self.api_key:
            raise ValueError("give either key_env or api_key, not both")
        return self

    def proxy_url(self) -> httpx2.URL | None:
        if self.proxy is None:
            return None
        return _http_url(self.proxy.get_secret_value(), "proxy", "http://proxy.internal:3128")

    def key(self) -> str | None:
        """Only a key that was named: nothing is taken from the environment by default."""
        if self.key_env:
            key = os.environ.get(self.key_env, "").strip()
            if not key:
                # Its value is not repeated, since people paste the key itself there.
                raise BadInput(
                    "The environment variable that key_env names is unset or empty. "
                    "Export the key, and give the variable's name: key_env=MY_KEY."
                )
        else:
            key = self.api_key.get_secret_value().strip() if self.api_key else ""
        if key and not KEY.fullmatch(key):
            raise BadInput(
                "The key holds a space, a line break or a character that is not ASCII. "
                "Copy it again."
            )
        return key or None


EndpointOptionsT = TypeVar("EndpointOptionsT", bound=EndpointOptions)


def parse_endpoint_options(
    model: type[EndpointOptionsT], values: Mapping[str, Any], hosting: Hosting, *, subject: str
) -> EndpointOptionsT:
    for name, remedy in model.local_only.items():
        if hosting.isolated and values.get(name) is not None:
            raise BadInput(
                f"{subject}: the option {name!r} would read the arena's own machine, so it "
                f"works only on the command line. {remedy}"
            )
    options = parse_options(model, values, subject=subject)
    options.key()
    if (proxy := options.proxy_url()) and not hosting.trusted_owner:
        raise BadInput(
            f"{subject}: only an administrator's agent may have a proxy, which reaches addresses "
            "that Arena cannot check. Leave it out."
        )
    if proxy and proxy.userinfo and hosting.isolated:
        raise BadInput(
            f"{subject}: a server would store the proxy's password in the clear. Leave it out, "
            "and have the proxy admit the workers by their addresses."
        )
    return options


def parse_url(text: str, *, example: str) -> httpx2.URL:
    url = _http_url(text, "endpoint", example)
    if url.userinfo:
        raise BadInput(
            "The endpoint's URL holds a user name or password, which would be shown. "
            "Leave it out, and give the key as key_env or api_key."
        )
    return url.copy_with(fragment=None)


def _http_url(text: str, what: str, example: str) -> httpx2.URL:
    """Errors never repeat the text, which may hold a password."""
    try:
        url = httpx2.URL(text.strip())
        named = url.host and HOST.fullmatch(url.raw_host.decode())
        sound = bool(named) and (url.port is None or 0 < url.port < 2**16)
    except (httpx2.InvalidURL, ValueError):
        sound = False
    if not sound or url.scheme not in ("http", "https"):
        raise BadInput(f"The {what} is not an http or https URL. Write it like {example}.")
    return url


def public_url(url: httpx2.URL) -> str:
    """Without the query, where some providers take a key."""
    return str(url.copy_with(query=None))
