"""One call to a model, and what each way of failing means."""

import math
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from arena.agents.endpoints.client import CallFailed, Cause, Client, Reply
from arena.agents.hosting import Hosting
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.protocols import PROTOCOLS, Completion
from arena.errors import AgentUnavailable
from arena.games.arrays import Json

TRANSIENT_STATUSES = (408, 409, 425, 429)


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


class Provider:
    def __init__(self, model: str, options: LlmOptions, hosting: Hosting) -> None:
        self.protocol = PROTOCOLS[options.api](model, options)
        self.client = Client(self.protocol.url, options, hosting)

    def complete(self, messages: list[Json], schema: Json | None, *, seconds: float) -> Completion:
        """Raises `TransientFailure`, or `AgentUnavailable` where trying again cannot help."""
        request = self.protocol.request(messages, schema)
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
        if reply.status != 200:
            raise self._refusal(reply)
        completion = self.protocol.completion(reply.json())
        if completion is None:
            raise TransientFailure(
                f"{self.client.complaint(reply)} That is no completion in the "
                f"{self.protocol.options.api} protocol: check base_url and api."
            )
        return completion

    def _refusal(self, reply: Reply) -> Exception:
        complaint, status = self.client.complaint(reply), reply.status
        if status >= 500 or status in TRANSIENT_STATUSES:
            wait = _retry_after(reply.headers.get("retry-after", ""))
            return TransientFailure(complaint, retry_after=wait, swamped=status == 429)
        if status in (401, 403):
            remedy = (
                "Check that the key is valid and may use this model."
                if self.client.key
                else "No key was sent: give one as key_env or api_key."
            )
        elif status == 402:
            remedy = "Add credit to the account."
        elif status in (404, 405):
            remedy = (
                f"Check that it serves a model named {self.protocol.model!r}, and that base_url "
                "is right: it usually ends in /v1."
            )
        elif 300 <= status < 400:
            remedy = "Redirects are not followed: give the final address as base_url."
        elif b"max_completion_tokens" in reply.body:
            remedy = "Check max_tokens, or try max_tokens_field=max_completion_tokens."
        else:
            remedy = (
                f"Check the model's name, {self.protocol.model!r}, and leave out any option "
                "that it does not support."
            )
        return AgentUnavailable(f"{complaint} {remedy}")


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
