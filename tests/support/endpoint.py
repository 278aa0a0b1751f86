"""A scripted LLM endpoint on loopback, which speaks OpenAI's two protocols and Anthropic's.

    with Endpoint(delay=0.2) as endpoint:           # Plays the first legal move.
        spec = endpoint.spec(json_schema=True)      # "llm:scripted,base_url=...,json_schema=True"

A behaviour takes a `Request` and returns text, `Says` or `Raw`. Both `behaviour` and `delay`
may be changed while it runs.
"""

import json
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10
TOOL = "play_move"


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    """By lower-case name."""
    body: dict

    @property
    def prompt(self):
        return (self.body.get("messages") or self.body["input"])[-1]["content"]

    @property
    def legal(self):
        listed = re.findall(r"^Legal moves: (\[.*\])$", self.prompt, re.MULTILINE)
        return json.loads(listed[-1]) if listed else ["ready"]


@dataclass(frozen=True)
class Says:
    """A completion, in whichever protocol was asked for."""

    text: str | None
    truncated: bool = False
    reasoning: str | None = None
    counted: bool = True
    stop: str | None = None
    """In place of the usual stop reason."""
    output_tokens: int = OUTPUT_TOKENS
    call: dict | None = None
    """The arguments of a call of the tool."""


@dataclass(frozen=True)
class Raw:
    """Any HTTP reply. A body that is an iterator of bytes is streamed, `pause` seconds apart."""

    status: int = 200
    body: dict | bytes | Iterable[bytes] = b""
    headers: dict[str, str] = field(default_factory=dict)
    pause: float = 0.0


HANG_UP = Raw(status=0)


def first_legal(request):
    return json.dumps({"move": request.legal[0]})


def last_legal(request):
    return json.dumps({"move": request.legal[-1]})


def always(reply):
    return lambda request: reply


def in_turn(*replies, then=first_legal):
    """These replies, one for each request, and after them another behaviour."""
    script = iter(replies)

    def behave(request):
        reply = next(script, None)
        return then(request) if reply is None else reply

    return behave


def refusal(status, message="Scripted trouble.", **headers):
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return Raw(status, {"error": {"message": message}}, headers)


class Endpoint:
    def __init__(self, behaviour=first_legal, *, delay=0.0, tls=None):
        self.behaviour, self.delay = behaviour, delay
        self.requests = []
        self.most_in_flight = 0
        self.closing = threading.Event()
        self._in_flight = 0
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def spec(self, model="scripted", **options):
        pairs = (f"{name}={value}" for name, value in {"base_url": self.url, **options}.items())
        return ",".join([f"llm:{model}", *pairs])

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            self.closing.wait(self.delay)
            reply = self.behaviour(request)
        finally:
            with self._lock:
                self._in_flight -= 1
        if isinstance(reply, Raw):
            return reply
        says = reply if isinstance(reply, Says) else Says(reply)
        forms = {"messages": _anthropic, "responses": _responses}
        return Raw(body=forms.get(request.path.rpartition("/")[2], _openai)(says))

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()


def _openai(says):
    message = {"role": "assistant", "content": says.text, "reasoning_content": says.reasoning}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": says.output_tokens}
    stop = says.stop or ("length" if says.truncated else "stop")
    if says.call is not None:
        function = {"name": TOOL, "arguments": json.dumps(says.call)}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": function}]
        stop = "tool_calls"
    return {
        "choices": [{"message": message, "finish_reason": stop}],
        "usage": usage if says.counted else None,
    }


def _responses(says):
    stop = says.stop or ("max_output_tokens" if says.truncated else None)
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": says.output_tokens}
    call = {"type": "function_call", "call_id": "call_1", "name": TOOL}
    return {
        "status": "incomplete" if stop else "completed",
        "incomplete_details": stop and {"reason": stop},
        "error": None,
        "output": [
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": says.reasoning}]},
            {"type": "message", "content": [{"type": "output_text", "text": says.text}]},
            *([] if says.call is None else [call | {"arguments": json.dumps(says.call)}]),
        ],
        "usage": usage if says.counted else None,
    }


def _anthropic(says):
    parts = {"thinking": says.reasoning, "text": says.text}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": says.output_tokens}
    content = [{"type": kind, kind: words} for kind, words in parts.items() if words]
    stop = says.stop or ("max_tokens" if says.truncated else "end_turn")
    if says.call is not None:
        content.append({"type": "tool_use", "id": "toolu_1", "name": TOOL, "input": says.call})
        stop = "tool_use"
    return {
        "content": content,
        "stop_reason": stop,
        "usage": usage if says.counted else None,
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        endpoint = self.server.endpoint
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = endpoint.answer(Request(self.path, headers, body))
        if reply is HANG_UP or endpoint.closing.is_set():
            self.close_connection = True
            return
        content = json.dumps(reply.body).encode() if isinstance(reply.body, dict) else reply.body
        whole = isinstance(content, bytes)
        framing = {"Content-Length": str(len(content))} if whole else {"Connection": "close"}
        self.send_response(reply.status)
        for name, value in {**framing, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [content] if whole else content:
            self.wfile.write(chunk)
            if endpoint.closing.wait(reply.pause):
                break

    def log_message(self, *arguments):
        pass
