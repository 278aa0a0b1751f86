"""Posts JSON to a URL that a stranger may have chosen.

httpcore2 is used without httpx2's client on top, so there are no redirects, no proxies or
credentials from the environment, no cookies, and no decompression to get round the size limit.
"""

import json
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import httpcore2
import httpx2

from arena.agents.endpoints.options import EndpointOptions, public_url
from arena.agents.endpoints.sockets import ForbiddenAddress, GuardedBackend, deadline
from arena.agents.hosting import Hosting
from arena.errors import BadInput
from arena.games.speech import tidy_speech

# Shorter than any common server's, so that no call is sent down a connection as it closes.
KEEP_ALIVE_SECONDS = 1.0
EXCERPT_LENGTH = 300
# Local servers take placeholders such as `x`; hiding those would only garble the text.
SHORTEST_SECRET = 4


class Cause(Enum):
    FORBIDDEN = auto()
    UNTRUSTED = auto()
    UNREACHABLE = auto()
    STALLED = auto()
    BROKEN = auto()
    OVERSIZED = auto()


class CallFailed(Exception):
    """No whole reply came. Whose fault that is depends on the kind of agent."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)

    def json(self) -> Any:
        """None if the body is not JSON."""
        try:
            return json.loads(self.body)
        except (ValueError, RecursionError):
            return None


class Client:
    """Safe to call from many threads."""

    def __init__(self, url: httpx2.URL, options: EndpointOptions, hosting: Hosting) -> None:
        self.key = options.key()
        self.name = self.scrub(public_url(url))
        self.origin = (url.scheme, url.host, url.port)
        self._url, self._first_hop = url, "its proxy" if options.proxy else "its server"
        self._headers = {
            "Host": url.netloc.decode(),
            "User-Agent": "arena",
            "Accept": "application/json",
            "Accept-Encoding": "identity",
            "Content-Type": "application/json",
        }
        self._max_bytes = min(options.max_reply_bytes, hosting.max_reply_bytes)
        self._pool = httpcore2.ConnectionPool(
            ssl_context=_trust(options),
            proxy=_proxy(options),
            max_connections=None,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
            network_backend=GuardedBackend(hosting.may_connect),
        )

    def post(
        self, document: object, headers: Mapping[str, str], *, seconds: float, route: str = ""
    ) -> Reply:
        """`seconds` covers everything from resolving the host to the reply's last byte."""
        content = json.dumps(document, separators=(",", ":")).encode()
        deadline.set(time.monotonic() + seconds)
        try:
            return self._exchange(route, content, {**self._headers, **headers})
        except ForbiddenAddress:
            cause = Cause.FORBIDDEN
            reason = (
                f"{self.name} is at an address that this agent may not reach. Use a public "
                "address, or ask the arena's operator to allow this one."
            )
        except httpcore2.ProxyError as error:
            cause, said = Cause.UNREACHABLE, self.excerpt(str(error))
            reason = f"The proxy would not connect to {self.name} ({said}). Check its rules."
        except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
            untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = Cause.UNTRUSTED if untrusted else Cause.UNREACHABLE
            remedy = (
                "Give it a valid certificate for that name, or name its issuer with ca_file."
                if untrusted
                else f"Check that {self._first_hop} is running, and that the URL is right."
            )
            reason = f"{self.name} cannot be reached ({self.excerpt(str(error))}). {remedy}"
        except httpcore2.TimeoutException:
            cause = Cause.STALLED
            reason = f"{self.name} did not finish its reply within the timeout of {seconds:g} s."
        except (httpcore2.NetworkError, httpcore2.ProtocolError, OSError):
            cause = Cause.BROKEN
            reason = f"{self.name} dropped the connection, or does not speak HTTP."
        # Raised out here so that it carries no context: that can quote what was sent or received.
        raise CallFailed(cause, reason)

    def _exchange(self, route: str, content: bytes, headers: dict[str, str]) -> Reply:
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        base = self._url
        target = base.raw_path.rstrip(b"/") + b"/" + route.encode() if route else base.raw_path
        url = httpcore2.URL(
            scheme=base.raw_scheme, host=base.raw_host, port=base.port, target=target
        )
        with self._pool.stream("POST", url, headers=pairs, content=content) as response:
            body = bytearray()
            for chunk in response.iter_stream():
                body += chunk
                if len(body) > self._max_bytes:
                    raise CallFailed(
                        Cause.OVERSIZED,
                        f"{self.name} sent more than the limit of {self._max_bytes:,} bytes for "
                        "a reply (max_reply_bytes).",
                    )
        received = {n.decode("latin-1").lower(): v.decode("latin-1") for n, v in response.headers}
        return Reply(response.status, received, bytes(body))

    def scrub(self, text: str) -> str:
        """Whatever an endpoint says goes through here: without the key, and fit to store."""
        if self.key and len(self.key) >= SHORTEST_SECRET:
            escaped = json.dumps(self.key)[1:-1]
            for spelling in (self.key, escaped, escaped.replace("/", r"\/")):
                text = text.replace(spelling, "[key]")
        return text.encode(errors="replace").decode().replace("\0", "?")

    def excerpt(self, text: str) -> str:
        """One inert line for a message. Cutting first could leave a part of the key."""
        return tidy_speech(self.scrub(text), EXCERPT_LENGTH)

    def complaint(self, reply: Reply) -> str:
        """The status, with the explanation from wherever servers commonly put it."""
        said = reply.json()
        for name in ("error", "detail", "message"):
            if isinstance(said, dict) and said.get(name):
                said = said[name]
        words = self.excerpt(said if isinstance(said, str) else reply.body.decode(errors="replace"))
        return f"{self.name} answered {reply.status}" + (
            f" ({words.removesuffix('.')})." if words else "."
        )

    def close(self) -> None:
        self._pool.close()


def _proxy(options: EndpointOptions) -> httpcore2.Proxy | None:
    if (url := options.proxy_url()) is None:
        return None
    address = httpcore2.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=b"/")
    auth = (url.username.encode(), url.password.encode()) if url.userinfo else None
    return httpcore2.Proxy(
        address, auth, ssl_context=_trust(options) if url.scheme == "https" else None
    )


def _trust(options: EndpointOptions) -> ssl.SSLContext | None:
    """None stands for the system's certificates."""
    if options.ca_file is None:
        return None
    try:
        return ssl.create_default_context(cafile=options.ca_file.expanduser())
    except (OSError, ValueError, RuntimeError):
        raise BadInput(
            f"ca_file {str(options.ca_file)!r} cannot be read. Name a file of PEM certificates."
        ) from None
