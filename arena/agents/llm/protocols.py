"""The two wire formats. Only what the user set is sent: endpoints refuse fields they lack."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import httpx2

from arena.agents.llm.options import LlmOptions
from arena.games.arrays import Json

ANTHROPIC_VERSION = "2023-06-01"
ANTHROPIC_MAX_TOKENS = 4096
"""That protocol requires a limit."""
OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
MOST_TOKENS = 10**9


@dataclass(frozen=True)
class Completion:
    text: str
    reasoning: str = ""
    truncated: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None


class ChatProtocol(ABC):
    def __init__(self, model: str, options: LlmOptions) -> None:
        self.model, self.options, self.system = model, options, options.system_prompt()
        base = options.url
        self.url: httpx2.URL = base.copy_with(path=self._path(base.path.rstrip("/")))

    def request(self, messages: list[Json], schema: Json | None) -> Json:
        fields = {"model": self.model, "temperature": self.options.temperature}
        return _merged(_merged(fields, self._fields(messages, schema)), self.options.extra_body)

    @abstractmethod
    def headers(self, key: str | None) -> dict[str, str]: ...

    @abstractmethod
    def completion(self, document: Any) -> Completion | None:
        """None if the document is no completion at all, which is the provider's fault."""

    @abstractmethod
    def _path(self, base: str) -> str: ...

    @abstractmethod
    def _fields(self, messages: list[Json], schema: Json | None) -> Json: ...


class OpenAi(ChatProtocol):
    def headers(self, key: str | None) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def completion(self, document: Any) -> Completion | None:
        match document:
            # OpenRouter reports a failure upstream inside a 200.
            case {"choices": [{"finish_reason": "error" | "abort"} | {"error": dict()}, *_]}:
                return None
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                return Completion(
                    text=_text(message.get("content")) or _text(message.get("refusal")),
                    reasoning=_text(message.get("reasoning_content") or message.get("reasoning")),
                    truncated=choice.get("finish_reason") == "length",
                    input_tokens=_tokens(document, "prompt_tokens"),
                    output_tokens=_tokens(document, "completion_tokens"),
                )
        return None

    def _path(self, base: str) -> str:
        return base.removesuffix("/chat/completions") + "/chat/completions"

    def _fields(self, messages: list[Json], schema: Json | None) -> Json:
        # OpenAI's reasoning models refuse the old name, and some other servers ignore the new.
        usual = "max_completion_tokens" if self.url.host.endswith(OPENAI_HOSTS) else "max_tokens"
        system = [{"role": "system", "content": self.system}] if self.system else []
        named_schema = {"name": "answer", "strict": True, "schema": schema}
        return {
            "messages": [*system, *messages],
            self.options.max_tokens_field or usual: self.options.max_tokens,
            "reasoning_effort": self.options.reasoning_effort,
            "response_format": schema and {"type": "json_schema", "json_schema": named_schema},
        }


class Anthropic(ChatProtocol):
    def headers(self, key: str | None) -> dict[str, str]:
        return {"anthropic-version": ANTHROPIC_VERSION, **({"x-api-key": key} if key else {})}

    def completion(self, document: Any) -> Completion | None:
        if not (isinstance(document, dict) and isinstance(document.get("content"), list)):
            return None
        stop = document.get("stop_reason")
        return Completion(
            text=_text(document["content"]),
            reasoning=_text(document["content"], kind="thinking"),
            truncated=stop in ("max_tokens", "model_context_window_exceeded"),
            input_tokens=_tokens(
                document, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
            ),
            output_tokens=_tokens(document, "output_tokens"),
        )

    def _path(self, base: str) -> str:
        """Anthropic's own clients take the base without `/v1`, so either form is met."""
        return base.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"

    def _fields(self, messages: list[Json], schema: Json | None) -> Json:
        output: Json = {}
        if self.options.reasoning_effort:
            output["effort"] = self.options.reasoning_effort
        if schema:
            # Its schemas cannot limit the length of a string.
            plain = _merged(schema, {"properties": {"say": {"maxLength": None}}})
            speaks = "say" in schema["properties"]
            output["format"] = {"type": "json_schema", "schema": plain if speaks else schema}
        return {
            "messages": messages,
            "system": self.system or None,
            "max_tokens": self.options.max_tokens or ANTHROPIC_MAX_TOKENS,
            "output_config": output or None,
        }


PROTOCOLS: dict[str, type[ChatProtocol]] = {"openai": OpenAi, "anthropic": Anthropic}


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
    parts = [part for part in content if isinstance(part, dict) and part.get("type") == kind]
    return "".join(part[kind] for part in parts if isinstance(part.get(kind), str))


def _tokens(document: Json, *names: str) -> int | None:
    usage = document.get("usage")
    given = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    counts = [count for count in given if type(count) is int and 0 <= count <= MOST_TOKENS]
    return sum(counts) if counts else None
