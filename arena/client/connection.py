"""Calls the REST API: retries what is safe to repeat, and turns problems into errors."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep
from typing import IO, Any

import httpx2

from arena import __version__, errors

DEFAULT_URL = "http://127.0.0.1:8000"
URL_VARIABLE, TOKEN_VARIABLE = "ARENA_URL", "ARENA_TOKEN"
LOOPBACK = ("127.0.0.1", "localhost", "::1")

FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
PASSING_STATUSES = (429, 502, 503, 504)
ERRORS: dict[int, type[errors.ArenaError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    424: errors.AgentUnavailable,
}


class Connection:
    def __init__(self, url: str | None, token: str | None, *, timeout: float, retries: int) -> None:
        address = _parse_url(url or os.environ.get(URL_VARIABLE) or DEFAULT_URL)
        token = (os.environ.get(TOKEN_VARIABLE, "") if token is None else token).strip()
        if not re.fullmatch(r"[ -~]*", token):
            raise errors.BadInput("The token holds a character that no token has. Copy it again.")
        self.url = str(address).rstrip("/").removesuffix("/api/v1")
        self._retries, self._has_token = max(retries, 0), bool(token)
        credentials = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"User-Agent": f"arena/{__version__}", **credentials},
            timeout=timeout,
            # A proxy's loopback is not this machine's.
            trust_env=address.host not in LOOPBACK,
        )

    def call(self, method: str, path: str, **arguments: Any) -> Any:
        return self._document(self._send(method, path, **arguments))

    def lines(self, path: str) -> list[Any]:
        """The documents of a JSON Lines download."""
        reply = self._send("GET", path)
        if not reply.is_success:
            raise self._refusal(reply)
        try:
            return [json.loads(line) for line in reply.content.splitlines()]
        except ValueError:
            raise self._refusal(reply) from None

    def download(self, path: str, file: IO[bytes], **arguments: Any) -> None:
        if not (reply := self._send("GET", path, file, **arguments)).is_success:
            raise self._refusal(reply)

    @contextmanager
    def without_hidden(self) -> Iterator[None]:
        """The server then leaves hidden phases out, even for an administrator."""
        self._http.headers["Arena-Without-Hidden"] = "1"
        try:
            yield
        finally:
            del self._http.headers["Arena-Without-Hidden"]

    def close(self) -> None:
        self._http.close()

    def _send(
        self, method: str, path: str, into: IO[bytes] | None = None, **arguments: Any
    ) -> httpx2.Response:
        """Every attempt at a POST has the same key, so the server carries it out only once."""
        headers = {"Idempotency-Key": str(uuid.uuid4())} if method == "POST" else {}
        attempt = 0
        while True:
            pause = min(FIRST_PAUSE_SECONDS * 2**attempt, LONGEST_PAUSE_SECONDS)
            last = attempt == self._retries
            try:
                with self._http.stream(method, path, headers=headers, **arguments) as reply:
                    if into is not None and reply.is_success:
                        into.seek(0)
                        into.truncate()
                        into.writelines(reply.iter_bytes())
                    else:
                        reply.read()
            except httpx2.RequestError as error:
                if last:
                    raise errors.ServerUnavailable(
                        f"No answer came from {self.url}: {str(error) or type(error).__name__}. "
                        f"Check that `arena serve` runs there, or set {URL_VARIABLE}."
                    ) from None
            else:
                pause = max(pause, _asked_pause(reply))
                passing = reply.status_code in PASSING_STATUSES and pause <= LONGEST_PAUSE_SECONDS
                if last or not passing:
                    return reply
            sleep(pause)
            attempt += 1

    def _document(self, reply: httpx2.Response) -> Any:
        if reply.status_code == 204:
            return None
        if reply.is_success and (document := _json_object(reply)) is not None:
            return document
        raise self._refusal(reply)

    def _refusal(self, reply: httpx2.Response) -> errors.ArenaError:
        if isinstance(detail := (_json_object(reply) or {}).get("detail"), str):
            return self._problem(reply, detail)
        answer = f"{self.url} answered {reply.status_code} {reply.reason_phrase}"
        if reply.is_redirect:
            target = reply.headers.get("location", "")[:200]
            return errors.BadInput(f"{answer}, pointing to {target}. Give the arena's own address.")
        if reply.status_code == 413:
            return errors.TooLarge(f"{answer}. Raise the limit of the proxy in front of it.")
        return errors.ServerUnavailable(f"{answer}, and not as an arena does. Check the address.")

    def _problem(self, reply: httpx2.Response, detail: str) -> errors.ArenaError:
        if reply.status_code == 429:
            return errors.TooMany(detail, _asked_pause(reply))
        if reply.status_code == 401 and not self._has_token:
            detail += f" Set {TOKEN_VARIABLE} to an API token."
        other = errors.ServerUnavailable if reply.is_server_error else errors.BadInput
        return ERRORS.get(reply.status_code, other)(detail)


def _json_object(reply: httpx2.Response) -> dict[str, Any] | None:
    try:
        document = reply.json()
    except ValueError:
        return None
    return document if isinstance(document, dict) else None


def _asked_pause(reply: httpx2.Response) -> float:
    seconds = reply.headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else 0.0


def _parse_url(text: str) -> httpx2.URL:
    """The text is not repeated in an error, since it may hold a token."""
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL:
        url = httpx2.URL()
    sound = url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16
    if not sound or url.userinfo or url.query or url.fragment:
        raise errors.BadInput(
            f"That is not an arena's address. Write it like {DEFAULT_URL}, and give the token "
            f"apart, as {TOKEN_VARIABLE}."
        )
    return url
