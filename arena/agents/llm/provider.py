"""One call to a model."""

import json
import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from arena.agents.endpoints.client import CallFailed, Cause, Client
from arena.agents.hosting import Hosting
from arena.agents.llm.failures import TOO_LONG, TransientFailure, interruption, refusal
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.protocols import PROTOCOLS, Completion
from arena.agents.llm.transcript import describe_request
from arena.errors import AgentUnavailable
from arena.games.arrays import Json

CHARACTERS_PER_TOKEN = 4
IMAGE_TOKENS = 500
"""A guess, since each model counts an image in its own way."""
CONTEXT_SIZES = [2**power for power in range(11, 19)]
CONTEXT_SLACK = 4
MOST_CHARACTERS_PER_TOKEN = 7
"""No tokenizer packs a game's prompt this tightly."""


class Provider:
    def __init__(self, model: str, options: LlmOptions, hosting: Hosting) -> None:
        self.protocol = PROTOCOLS[options.api](model, options)
        self.client = Client(self.protocol.url, options, hosting)

    def prompt_tokens(self, messages: list[Json], schema: Json | None = None) -> int:
        """An estimate. A tool's schema is billed as a part of the prompt."""
        tool = json.dumps(schema) if schema and self.protocol.options.answer == "tool" else ""
        images = sum("image" in each for each in messages)
        return self._text_tokens(messages) + estimate_tokens(tool) + images * IMAGE_TOKENS

    def _text_tokens(self, messages: list[Json]) -> int:
        return estimate_tokens(self.protocol.system or "", *(each["content"] for each in messages))

    def complete(
        self,
        messages: list[Json],
        schema: Json | None,
        *,
        seconds: float,
        limit: int | None = None,
        log: list[Json] | None = None,
    ) -> Completion:
        """Raises `TransientFailure`, or `AgentUnavailable` where trying again cannot help.

        `limit` is the budget's for this reply. The endpoint may refuse it as more than the model
        can write anyway, and is then asked without it. Each request is described in `log`.
        """
        request = self.protocol.request(messages, schema, limit)
        if log is not None:
            log.append(describe_request(self.protocol, request, len(messages), limit))
        headers = self.protocol.headers(self.client.key)
        try:
            reply = self.client.post(request, headers, seconds=seconds)
        except CallFailed as failure:
            if failure.cause in (Cause.FORBIDDEN, Cause.UNTRUSTED):
                raise AgentUnavailable(str(failure)) from None
            if failure.cause is Cause.STALLED:
                reason = f"{failure} If it is only slow, raise timeout or lower concurrency."
                raise TransientFailure(reason, swamped=True, billed=Completion("")) from None
            raise TransientFailure(str(failure)) from None
        document = reply.json()
        status = _inner_status(document) if reply.status == 200 else reply.status
        if status != 200:
            refused = refusal(
                self.client.complaint(reply),
                status,
                reply.body.lstrip(),
                model=self.protocol.model,
                has_key=bool(self.client.key),
                retry_after=_retry_after(reply.headers.get("retry-after", "")),
            )
            billed = isinstance(refused, TransientFailure) and refused.billed
            if limit and status in (400, 422) and not billed:
                return self.complete(messages, schema, seconds=seconds, log=log)
            raise refused
        completion = self.protocol.completion(document)
        if completion is None:
            raise TransientFailure(
                f"{self.client.complaint(reply)} That is no completion in the "
                f"{self.protocol.options.api} protocol: check base_url and api."
            )
        if completion.interrupted:
            stop = self.client.excerpt(completion.stop_reason)
            raise interruption(f"{self.client.name} ended a reply with {stop!r}.", completion)
        if _was_cut(completion.input_tokens or 0, self._text_tokens(messages)):
            reason = f"{self.client.name} read only {completion.input_tokens:,} tokens of a prompt."
            raise TransientFailure(f"{reason} {TOO_LONG}", about_prompt=True, billed=completion)
        return completion


def estimate_tokens(*texts: str) -> int:
    return math.ceil(sum(map(len, texts)) / CHARACTERS_PER_TOKEN)


def _inner_status(document: object) -> int:
    """OpenRouter reports a failure upstream inside a 200, with a status of its own."""
    match document:
        case {"error": dict(error)} if error:
            code = str(error.get("code"))
            return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502
    return 200


def _was_cut(counted: int, estimated: int) -> bool:
    """Ollama silently cuts a prompt to its context. The only sign is the count: it just fills a
    usual context, or is far too small for the prompt."""
    fills = any(abs(counted - size) <= CONTEXT_SLACK < estimated - size for size in CONTEXT_SIZES)
    fewest = estimated * CHARACTERS_PER_TOKEN / MOST_CHARACTERS_PER_TOKEN
    return fills or CONTEXT_SIZES[0] <= counted < fewest


def _retry_after(header: str) -> float:
    """The header gives seconds or a date (RFC 9110)."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            date = parsedate_to_datetime(header)
        except (ValueError, OverflowError):
            return 0
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return seconds if 0 < seconds < math.inf else 0
