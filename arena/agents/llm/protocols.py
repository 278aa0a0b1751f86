"""The wire formats. Only what the user set is sent: endpoints refuse fields they lack."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import Any

import httpx2

from arena.agents.llm.options import LlmOptions
from arena.agents.llm.prompt import TOOL_DESCRIPTION, TOOL_NAME
from arena.games.arrays import Json

ANTHROPIC_VERSION = "2023-06-01"
ANTHROPIC_MAX_TOKENS = 64_000
"""That protocol requires a limit, and thinking counts towards it."""
AZURE_HOSTS = (".openai.azure.com", ".cognitiveservices.azure.com")
OPENAI_HOSTS = ("api.openai.com", *AZURE_HOSTS)
TOOL_STOPS = {"tool_calls", "function_call", "tool_use"}
FINISHED_STOPS = {"stop", "end_turn", "stop_sequence", "eos", "eos_token", "completed", *TOOL_STOPS}
LIMIT_STOPS = {"length", "max_tokens", "max_output_tokens"}
PNG_URL = "data:image/png;base64,"
MOST_TOKENS = 10**9


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str = ""
    truncated: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    stop_reason: str = ""
    """Empty if the endpoint gave none."""
    cache_read: int = 0
    cache_written: int = 0
    """Both are among the input tokens."""

    @property
    def interrupted(self) -> bool:
        """Whether the provider ended it. Providers keep adding reasons, so the rest are listed."""
        return self.stop_reason not in {"", *FINISHED_STOPS, *LIMIT_STOPS}


class ChatProtocol(ABC):
    route: tuple[str, ...]
    """Each part is added to the base URL unless that has it already."""

    def __init__(self, model: str, options: LlmOptions) -> None:
        self.model, self.options, self.system = model, options, options.system_prompt()
        base = reduce(str.removesuffix, reversed(self.route), options.url.path.rstrip("/"))
        self.url: httpx2.URL = options.url.copy_with(path=base + "".join(self.route))
        # OpenAI's reasoning models refuse the old name, and some other servers ignore the new.
        usual = "max_completion_tokens" if self.url.host.endswith(OPENAI_HOSTS) else "max_tokens"
        self.limit_field = options.max_tokens_field or usual

    def request(self, messages: list[Json], schema: Json | None, limit: int | None = None) -> Json:
        """`limit` replaces `max_tokens`. A harness's system message follows the agent's own."""
        own_system = [each["content"] for each in messages if each["role"] == "system"]
        system = "\n\n".join(filter(None, [self.system, *own_system])) or None
        messages = [self._message(each) for each in messages if each["role"] != "system"]
        tools = None
        if schema and self.options.answer == "tool":
            # The call is never forced: Anthropic refuses that of a model that thinks, and
            # elsewhere it leaves no room to reason first.
            tools, schema = [self._tool(schema)], None
        fields = {"model": self.model, "temperature": self.options.temperature}
        own = self._fields(system, messages, schema, limit or self.options.max_tokens)
        return _merged(_merged(fields, own | {"tools": tools}), self.options.extra_body)

    def _message(self, message: Json) -> Json:
        """The image comes last, so that the rules can still be cached."""
        if "image" not in message:
            return message
        return {"role": "user", "content": self._with_image(message["content"], message["image"])}

    @abstractmethod
    def _with_image(self, text: str, png: str) -> list[Json]: ...

    @abstractmethod
    def headers(self, key: str | None) -> dict[str, str]: ...

    @abstractmethod
    def completion(self, document: Any) -> Completion | None:
        """None if the document is no completion at all, which is the provider's fault."""

    @abstractmethod
    def _fields(
        self, system: str | None, messages: list[Json], schema: Json | None, limit: int | None
    ) -> Json: ...

    @abstractmethod
    def _tool(self, schema: Json) -> Json: ...


class OpenAi(ChatProtocol):
    route = ("/chat/completions",)

    def headers(self, key: str | None) -> dict[str, str]:
        if not key:
            return {}
        azure = {"api-key": key} if self.url.host.endswith(AZURE_HOSTS) else {}
        return {"Authorization": f"Bearer {key}", **azure}

    def completion(self, document: Any) -> Completion | None:
        match document:
            case {"choices": [dict(choice), *_]}:
                message, stop = choice.get("message"), choice.get("finish_reason")
            case _:
                return None
        if choice.get("error"):
            stop = "error"
        if not isinstance(message, dict):
            # A filter may leave out the message.
            stopped = _completion("", "", stop, (None, None))
            return stopped if stopped.interrupted else None
        listed = message.get("tool_calls")
        calls = [each.get("function") for each in _parts(listed)] + [message.get("function_call")]
        return _completion(
            (_text(message.get("content")) or _text(message.get("refusal"))) + _calls(calls),
            _text(message.get("reasoning_content") or message.get("reasoning")),
            stop,
            _counts(document, "prompt_tokens", "completion_tokens"),
            _cached(document, "prompt_tokens_details"),
        )

    def _fields(
        self, system: str | None, messages: list[Json], schema: Json | None, limit: int | None
    ) -> Json:
        opening = [{"role": "system", "content": system}] if system else []
        named_schema = {"name": "answer", "strict": True, "schema": schema}
        return {
            "messages": [*opening, *messages],
            self.limit_field: limit,
            "reasoning_effort": self.options.reasoning_effort,
            "response_format": schema and {"type": "json_schema", "json_schema": named_schema},
        }

    def _with_image(self, text: str, png: str) -> list[Json]:
        image = {"type": "image_url", "image_url": {"url": PNG_URL + png}}
        return [{"type": "text", "text": text}, image]

    def _tool(self, schema: Json) -> Json:
        return {"type": "function", "function": _described(self.options, parameters=schema)}


class Responses(OpenAi):
    """OpenAI's newer protocol, which is the only one that some of its models speak."""

    route = ("/responses",)

    def completion(self, document: Any) -> Completion | None:
        if not (isinstance(document, dict) and isinstance(document.get("output"), list)):
            return None
        output, details = document["output"], document.get("incomplete_details")
        said = [part for item in _parts(output, "message") for part in _parts(item.get("content"))]
        thought = [
            part
            for item in _parts(output, "reasoning")
            for part in _parts(item.get("content") or item.get("summary"))
        ]
        return _completion(
            "".join(_text(part.get("text") or part.get("refusal")) for part in said)
            + _calls(_parts(output, "function_call")),
            "".join(_text(part.get("text")) for part in thought),
            (isinstance(details, dict) and details.get("reason")) or document.get("status"),
            _counts(document, "input_tokens", "output_tokens"),
            _cached(document, "input_tokens_details"),
        )

    def _fields(
        self, system: str | None, messages: list[Json], schema: Json | None, limit: int | None
    ) -> Json:
        effort = self.options.reasoning_effort
        form = {"type": "json_schema", "name": "answer", "strict": True, "schema": schema}
        return {
            "input": messages,
            "instructions": system,
            "max_output_tokens": limit,
            "reasoning": effort and {"effort": effort},
            "text": schema and {"format": form},
            "store": False,
        }

    def _with_image(self, text: str, png: str) -> list[Json]:
        image = {"type": "input_image", "image_url": PNG_URL + png, "detail": "auto"}
        return [{"type": "input_text", "text": text}, image]

    def _tool(self, schema: Json) -> Json:
        # Here a tool is strict unless it says otherwise.
        return {"type": "function", "strict": False, **_described(self.options, parameters=schema)}


class Anthropic(ChatProtocol):
    route = ("/v1", "/messages")  # Its own clients take the base without `/v1`.

    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": ANTHROPIC_VERSION, **({"x-api-key": key} if key else {})}

    def completion(self, document: Any) -> Completion | None:
        if not (isinstance(document, dict) and isinstance(document.get("content"), list)):
            return None
        content = document["content"]
        sent = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return _completion(
            _text(content) + _calls(_parts(content, "tool_use")),
            _text(content, kind="thinking"),
            document.get("stop_reason"),
            (_tokens(document, *sent), _tokens(document, "output_tokens")),
            (_tokens(document, sent[1]) or 0, _tokens(document, sent[2]) or 0),
        )

    def _fields(
        self, system: str | None, messages: list[Json], schema: Json | None, limit: int | None
    ) -> Json:
        output: Json = {}
        if self.options.reasoning_effort:
            output["effort"] = self.options.reasoning_effort
        if schema:
            output["format"] = {"type": "json_schema", "schema": _without_lengths(schema)}
        return {
            "messages": messages,
            "system": system,
            "max_tokens": limit or ANTHROPIC_MAX_TOKENS,
            "output_config": output or None,
        }

    def _with_image(self, text: str, png: str) -> list[Json]:
        source = {"type": "base64", "media_type": "image/png", "data": png}
        return [{"type": "text", "text": text}, {"type": "image", "source": source}]

    def _tool(self, schema: Json) -> Json:
        return _described(self.options, input_schema=_without_lengths(schema))


PROTOCOLS: dict[str, type[ChatProtocol]] = {
    "openai": OpenAi,
    "responses": Responses,
    "anthropic": Anthropic,
}


def _described(options: LlmOptions, **schema: Json) -> Json:
    strict = {"strict": True} if options.json_schema else {}
    return {"name": TOOL_NAME, "description": TOOL_DESCRIPTION, **schema, **strict}


def _without_lengths(schema: Json) -> Json:
    """Anthropic's schemas cannot limit the length of a string."""
    speaks = "say" in schema["properties"]
    return _merged(schema, {"properties": {"say": {"maxLength": None}}}) if speaks else schema


def _completion(
    text: str,
    reasoning: str,
    stop: object,
    counts: tuple[int | None, int | None],
    cached: tuple[int, int] = (0, 0),
) -> Completion:
    reason = "" if stop is None else str(stop)
    if reason in TOOL_STOPS and not text.strip():
        text = "(a tool call)"
    return Completion(text, reasoning, reason in LIMIT_STOPS, *counts, reason, *cached)


def _calls(calls: list[Any]) -> str:
    """Calls of tools as text, so that they are kept, and a move among their arguments is read."""
    written = ""
    for call in _parts(calls):
        given = call.get("arguments", call.get("input"))
        arguments = given if isinstance(given, str) else json.dumps(given)
        written += f"\n{_text(call.get('name'))}({arguments})"
    return written


def _parts(listed: Any, kind: str | None = None) -> list[Json]:
    parts = listed if isinstance(listed, list) else []
    return [part for part in parts if isinstance(part, dict) and kind in (None, part.get("type"))]


def _merged(fields: Json, changes: Json) -> Json:
    """Objects are merged, and null leaves a field out, as in a JSON merge patch (RFC 7396)."""
    merged = dict(fields)
    for name, change in changes.items():
        nested = isinstance(change, dict) and isinstance(fields.get(name), dict)
        merged[name] = _merged(fields[name], change) if nested else change
    return {name: value for name, value in merged.items() if value is not None}


def _text(content: Any, kind: str = "text") -> str:
    """Content may be a string, null, or a list of typed parts."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "".join(part[kind] for part in _parts(content, kind) if isinstance(part.get(kind), str))


def _counts(document: Json, input_name: str, output_name: str) -> tuple[int | None, int | None]:
    """Some providers count thinking only in the total."""
    sent, received = _tokens(document, input_name), _tokens(document, output_name)
    if not (total := _tokens(document, "total_tokens")):
        return sent, received
    if sent is None:
        sent = 0 if received is None else max(total - received, 0)
    return sent, max(received or 0, total - sent)


def _cached(document: Json, name: str) -> tuple[int, int]:
    """The input tokens that were read from the cache, and those that were written to it."""
    usage = document.get("usage")
    details = {"usage": usage.get(name) if isinstance(usage, dict) else None}
    return _tokens(details, "cached_tokens") or 0, _tokens(details, "cache_write_tokens") or 0


def _tokens(document: Json, *names: str) -> int | None:
    usage = document.get("usage")
    given = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    counts = [count for count in given if type(count) is int and 0 <= count <= MOST_TOKENS]
    return sum(counts) if counts else None
