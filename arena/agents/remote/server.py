"""Serves a Python function as a remote agent.

This file needs only NumPy and imports nothing of Arena's, so it can be copied into an
environment whose pinned libraries leave no room for Arena.
"""

import hmac
import json
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import numpy as np
from numpy.typing import NDArray

PROTOCOL_VERSION = 1
MOST_REQUEST_BYTES = 2**28


@dataclass(frozen=True)
class Turns:
    """The decisions of one call, a row each."""

    game: str
    role: str
    observations: Any
    """An array for a tensor view; otherwise a list of strings, or of the text view's objects."""
    legal: NDArray[np.bool_]
    """Rows by actions. It has no columns where actions are continuous or free text."""
    action_space: dict[str, Any]
    seats: list[int]
    episodes: list[str]
    """Each names one seat's episode, and is the key to whatever the agent remembers of it."""
    rules: str | None
    """With the text view."""
    forced: bool
    """The moves are played for it, as in an opening, and its answer is ignored."""

    def __len__(self) -> int:
        return len(self.episodes)


Policy = Callable[[Turns], Any]
"""Returns an action or a row of probabilities for each decision, or the reply as a dict."""


def serve(
    policy: Policy,
    *,
    view: str | None = None,
    games: Sequence[str] | None = None,
    roles: Sequence[str] | None = None,
    stateful: bool = False,
    key: str | None = None,
    host: str = "127.0.0.1",
    port: int = 9000,
) -> None:
    """Serve until Ctrl-C. `policy` is never called twice at once."""
    declaration = {"view": view, "roles": roles and list(roles), "stateful": stateful}
    try:
        server = AgentServer((host, port), policy, declaration, games=games, key=key)
    except OSError as error:
        raise SystemExit(f"Cannot listen on {host}:{port} ({error}). Try another port.") from None
    with server, suppress(KeyboardInterrupt):
        print(f"Serving remote:{server.url}", file=sys.stderr, flush=True)
        server.serve_forever()


class AgentServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(
        self,
        address: tuple[str, int],
        policy: Policy,
        declaration: Mapping[str, Any],
        *,
        games: Sequence[str] | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(address, _Handler)
        self.url = f"http://{address[0]}:{self.server_port}"
        self.key = key
        self._policy, self._declaration = policy, dict(declaration)
        self._games = [games] if isinstance(games, str) else games
        self._policy_lock = threading.Lock()

    def respond(self, route: str, body: bytes) -> tuple[int, bytes]:
        if route not in ("hello", "act"):
            return _error(404, "The routes are POST /hello and POST /act.")
        try:
            request = json.loads(body)
            if request["protocol"] != PROTOCOL_VERSION:
                return _error(422, f"This server speaks protocol {PROTOCOL_VERSION}.")
            game = request["game"]
            if game and self._games and not {game, game.split("(")[0]} & set(self._games):
                return _error(422, f"This agent plays only {', '.join(self._games)}.")
            if route == "hello":
                return 200, json.dumps(self._declaration).encode()
            turns = _read_turns(request)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return _error(400, "That is not a request of Arena's protocol.")
        try:
            with self._policy_lock:
                choice = self._policy(turns)
            reply = {} if turns.forced else _reply(choice, turns)
            return 200, json.dumps(reply, default=_plain).encode()
        except Exception as error:
            traceback.print_exc()
            return _error(500, f"{type(error).__name__}: {error}")


def _read_turns(request: dict[str, Any]) -> Turns:
    observations, space = request["observations"], request["action_space"]
    if "shape" in request:
        observations = np.array(observations, request["dtype"]).reshape(-1, *request["shape"])
    legal = np.zeros((len(request["episodes"]), space.get("count", 0)), np.bool_)
    if ids := request["legal"]:
        rows = np.repeat(np.arange(len(ids)), [len(actions) for actions in ids])
        legal[rows, [action for actions in ids for action in actions]] = True
    return Turns(
        game=request["game"],
        role=request["role"],
        observations=observations,
        legal=legal,
        action_space=space,
        seats=request["seats"],
        episodes=request["episodes"],
        rules=request.get("rules"),
        forced=request["forced"],
    )


def _reply(choice: Any, turns: Turns) -> Mapping[str, Any]:
    if isinstance(choice, Mapping):
        return dict(choice)
    rows = choice.tolist() if hasattr(choice, "tolist") else choice
    if not isinstance(rows, (list, tuple)):
        raise TypeError(f"Return one answer for each of the {len(turns)} decisions, in a list.")
    weighs = "count" in turns.action_space and len(rows) > 0 and np.ndim(rows[0]) == 1
    return {"probabilities" if weighs else "actions": rows}


def _plain(value: Any) -> Any:
    """NumPy, JAX and PyTorch values all have `tolist`."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"A {type(value).__name__} cannot be sent. Return numbers or strings.")
    return value.tolist()


def _error(status: int, message: str) -> tuple[int, bytes]:
    return status, json.dumps({"error": message}).encode()


class _Handler(BaseHTTPRequestHandler):
    server: AgentServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def handle(self) -> None:
        # Arena hangs up at its deadline.
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        offered, key = self.headers.get("Authorization", "").encode(), self.server.key
        if not (length.isdecimal() and len(length) < 12 and int(length) <= MOST_REQUEST_BYTES):
            status, body = _error(413, f"Send a length of at most {MOST_REQUEST_BYTES} bytes.")
        elif key and not hmac.compare_digest(offered, f"Bearer {key}".encode()):
            # Closing with a request unread could lose the reply; a greeting is small.
            self.rfile.read(min(int(length), 2**20))
            status, body = _error(401, "The key is missing or wrong.")
        else:
            route = self.path.rpartition("/")[2]
            status, body = self.server.respond(route, self.rfile.read(int(length)))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        if status != 200:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each call would bury the policy's own output."""
