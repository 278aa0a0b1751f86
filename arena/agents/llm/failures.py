"""What each way in which a provider fails means, and what its user can do about it."""

import random
import re
import time

from arena.agents.llm.protocols import Completion
from arena.errors import AgentUnavailable

TRANSIENT_STATUSES = (408, 409, 425, 429)
PROMPT_STATUSES = (400, 403, 413, 422)
OUTAGE_STOPS = {
    "abort",
    "aborted",
    "cancelled",
    "error",
    "failed",
    "insufficient_system_resource",
    "network_error",
}
FILTER_STOPS = {"content_filter", "refusal", "sensitive"}
CONTEXT_STOPS = {"model_length", "model_context_window_exceeded"}

FILTERED = "The provider's content filter stopped this prompt: relax it, or use another provider."
TOO_LONG = (
    "The prompt and its reply do not fit the model's context: serve it with a longer one "
    "(OLLAMA_CONTEXT_LENGTH, for Ollama), or lower max_tokens."
)
NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
OUTPUT_LIMIT = "output limit was reached"
PROMPT_ADVICE = {
    r"content_filter|content management policy|invalid_prompt|was flagged": FILTERED,
    r"context[ _](length|size|window|limit)|(prompt|input) is too long|maximum prompt length"
    r"|input token count|request_too_large": TOO_LONG,
}
OPTION_ADVICE = {
    r"v1/responses|responses api": "This model speaks only the Responses API: set api=responses.",
    r"max_(\w+_)?tokens.*(too large|maximum allowed|less than or equal|valid range)": (
        "Set max_tokens to a limit that this model allows."
    ),
    r"max_completion_tokens": "Check max_tokens, or try max_tokens_field=max_completion_tokens.",
    r"response_format|json_schema": (
        "It may take no schema: leave out json_schema. To ask for plain JSON instead, give "
        'extra_body={"response_format": {"type": "json_object"}}.'
    ),
}
READ_CHARACTERS = 4_000
"""Of an error, in looking for its cause."""
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 8.0


class TransientFailure(Exception):
    """The provider failed in a way that may pass."""

    def __init__(
        self,
        reason: str,
        *,
        retry_after: float = 0,
        swamped: bool = False,
        about_prompt: bool = False,
        billed: Completion | None = None,
    ) -> None:
        """`about_prompt` is for a filter, say, which other prompts pass.

        `billed` is what came of a call that may be charged for: an empty reply, if nothing did.
        """
        super().__init__(reason)
        self.retry_after, self.swamped = retry_after, swamped
        self.about_prompt, self.billed = about_prompt, billed


def interruption(complaint: str, completion: Completion) -> TransientFailure:
    """For a reply that the provider ended, and not the model."""
    stop = completion.stop_reason
    if stop in OUTAGE_STOPS:
        return TransientFailure(f"{complaint} The trouble is the provider's.", billed=completion)
    if stop in FILTER_STOPS:
        advice = FILTERED
    elif stop in CONTEXT_STOPS:
        advice = TOO_LONG
    elif stop == "schema_enforcement_failed":
        advice = "It could not hold the reply to the schema: leave out json_schema."
    else:
        advice = "That is not known to mean that the model finished: see the provider's manual."
    return TransientFailure(f"{complaint} {advice}", about_prompt=True, billed=completion)


def refusal(
    complaint: str, status: int, body: bytes, *, model: str, has_key: bool, retry_after: float
) -> TransientFailure | AgentUnavailable:
    """Providers share no error codes, so the cause is told from their words."""
    words = body[:READ_CHARACTERS].decode(errors="replace").lower()
    if status == 402 or NO_CREDIT.search(words):
        return AgentUnavailable(f"{complaint} Add credit to the account, or raise its quota.")
    if status >= 500 or status in TRANSIENT_STATUSES:
        return TransientFailure(complaint, retry_after=retry_after, swamped=status == 429)
    if status in PROMPT_STATUSES:
        if OUTPUT_LIMIT in words:
            reason = f"{complaint} Raise max_tokens, or lower reasoning_effort."
            return TransientFailure(
                reason, about_prompt=True, billed=Completion("", truncated=True)
            )
        if advice := TOO_LONG if status == 413 else _advice(PROMPT_ADVICE, words):
            return TransientFailure(f"{complaint} {advice}", about_prompt=True)
    return AgentUnavailable(f"{complaint} {_remedy(status, words, model, has_key)}")


def _remedy(status: int, words: str, model: str, has_key: bool) -> str:
    if status in (401, 403):
        if has_key:
            return "Check that the key is valid and may use this model."
        return "No key was sent: give one as key_env or api_key."
    if 300 <= status < 400:
        return "Redirects are not followed: give the final address as base_url."
    if advice := _advice(OPTION_ADVICE, words):
        return advice
    if status in (404, 405):
        return (
            f"Check that it serves a model named {model!r}, and that base_url and api are right: "
            "base_url usually ends in /v1."
        )
    return f"Check the model's name, {model!r}, and leave out any option that it does not support."


def _advice(table: dict[str, str], words: str) -> str | None:
    return next((advice for sign, advice in table.items() if re.search(sign, words)), None)


class Backoff:
    """Doubles the pause, with jitter so that calls which failed together do not return together."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._first_failure: float | None = None
        self._pause = FIRST_PAUSE_SECONDS

    def next_pause(self, *, at_least: float = 0, last_success: float = 0) -> float | None:
        """None once patience is spent. While other calls get through, there is no outage."""
        now = time.monotonic()
        self._first_failure = self._first_failure or now
        left = max(self._first_failure, last_success) + self._patience - now
        if left <= at_least:
            return None
        pause = self._pause * random.uniform(0.5, 1)
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        return min(max(pause, at_least), left)
