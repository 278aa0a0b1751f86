"""A language model as an agent: each decision is a conversation, held in the background."""

import logging
import math
import threading
import time
from concurrent.futures import Future
from contextlib import closing

from arena.agents.base import Agent, Allowance, Profile
from arena.agents.endpoints.options import public_url
from arena.agents.endpoints.queue import Lane, Lanes, Task
from arena.agents.hosting import Hosting
from arena.agents.llm.budget import Budget, LocalMeter
from arena.agents.llm.conversation import Conversation, Setting
from arena.agents.llm.failures import Backoff, TransientFailure
from arena.agents.llm.harness import Harness
from arena.agents.llm.options import LlmOptions, validate_llm
from arena.agents.llm.prices import Price, Tokens
from arena.agents.llm.prompt import answer_schema, prompt_version
from arena.agents.llm.protocols import Completion
from arena.agents.llm.provider import Provider, estimate_tokens
from arena.agents.spec import AgentSpec
from arena.errors import AgentUnavailable, IncompatibleAgent, PromptRefused
from arena.games.contract import Game, role_names
from arena.games.decisions import Answers, Decisions
from arena.games.spaces import TEXT_VIEW

SHOWN_OPTIONS = {"api", "temperature", "max_tokens", "reasoning_effort", "json_schema"}
SHOWN_IF_CHANGED = {"answer", "legal_moves"}
WARNING_INTERVAL_SECONDS = 30
PROMPT_TRIES = 3
"""Of a prompt that the provider refuses, before its block is given up."""
RESERVATION_SECONDS = 0.1
PROBE_SECONDS = 20.0
PROBE_TOKENS = 16

log = logging.getLogger(__name__)


def load_llm(spec: AgentSpec, game: Game, hosting: Hosting) -> Agent:
    """Connects to nothing: the first decision makes the first call."""
    options = validate_llm(spec, hosting)
    if TEXT_VIEW not in game.string_views or game.continuous:
        raise IncompatibleAgent(
            f"{game.name} has no text view, so an LLM cannot play it. `arena games` lists the "
            "views of each game."
        )
    if not (options.legal_moves or game.free_text) and game.move_notation is None:
        raise IncompatibleAgent(
            f"In {game.name}, only the list of legal moves says how a move is written. Leave out "
            "legal_moves=false."
        )
    if options.view == "image" and game.board_style is None:
        raise IncompatibleAgent(f"{game.name} has no board to draw. Leave out view=image.")
    return LlmAgent(spec.source, options, game, hosting)


def probe_llm(spec: AgentSpec, hosting: Hosting) -> str:
    """Make one tiny call, outside the budget, and say how it went; or raise `ArenaError`."""
    options = validate_llm(spec, hosting)
    # Extra fields may give thinking a budget, which the limit must exceed.
    if not options.extra_body:
        options = options.model_copy(update={"max_tokens": PROBE_TOKENS})
    provider = Provider(spec.source, options, hosting)
    schema = answer_schema(["ready"]) if options.sends_schema else None
    messages = [{"role": "user", "content": 'Reply with {"move": "ready"}'}]
    started = time.monotonic()
    with closing(provider.client):
        try:
            provider.complete(messages, schema, seconds=min(options.timeout, PROBE_SECONDS))
        except TransientFailure as failure:
            # A model that thinks spends these few tokens at once, which some report as an error.
            if not (failure.billed and failure.billed.truncated):
                raise AgentUnavailable(_probe_failure(failure, options)) from None
    return f"{spec.source} answered in {time.monotonic() - started:.1f} s."


def _probe_failure(failure: TransientFailure, options: LlmOptions) -> str:
    if failure.swamped and failure.billed and options.timeout >= PROBE_SECONDS:
        return (
            f"It did not answer within the {PROBE_SECONDS:g} s that a connection test waits. "
            "A model that is loading or thinking may still play, since matches wait longer."
        )
    return str(failure)


class LlmAgent(Agent):
    def __init__(self, model: str, options: LlmOptions, game: Game, hosting: Hosting) -> None:
        self.options, self.game = options, game
        self.provider = Provider(model, options, hosting)
        code = options.harness_source()
        self._harness = None if code is None else Harness(code, hosting)
        self.setting = Setting(game, options, self.provider.client, self._harness)
        self.price = options.price(model)
        self.budget = Budget(options, hosting.meter or LocalMeter(options.budgets(model)))
        self._lanes = Lanes(self.provider.client.origin, options.concurrency)
        self._lock = threading.Lock()
        self._warned_at, self._on_retry = -math.inf, hosting.on_retry
        self.profile = Profile(
            format="llm",
            view=TEXT_VIEW,
            details={
                "model": model,
                "endpoint": self.provider.client.scrub(public_url(options.url)),
                **options.model_dump(include=SHOWN_OPTIONS, exclude_none=True),
                **options.model_dump(include=SHOWN_IF_CHANGED, exclude_defaults=True),
                **({"board": "as an image"} if options.view == "image" else {}),
                **({"harness": "its own"} if self._harness else {}),
                **({"price": self.price.source} if self.price else {}),
                "prompt_version": prompt_version(game),
            },
            roles=role_names(game),
            slow=True,
            queue="llm",
        )

    def act(self, decisions: Decisions) -> list[Future[Answers]]:
        lane = self._lanes.of(decisions.memory)
        conversations = (Conversation(self.setting, decisions, n) for n in range(len(decisions)))
        tasks = [Task(each.ticket, _Caller(self, lane, each).call) for each in conversations]
        lane.submit(tasks)
        return [task.future for task in tasks]

    def allowance(self) -> Allowance:
        return self.budget.allowance()

    def warn(self, failure: TransientFailure, pause: float) -> None:
        """At once, so that a mistyped URL is not a silent minute; but not for every call."""
        if self._on_retry:
            self._on_retry(str(failure), pause)
        with self._lock:
            if time.monotonic() - self._warned_at < WARNING_INTERVAL_SECONDS:
                return
            self._warned_at = time.monotonic()
        log.warning("%s Trying again for up to %g s.", failure, self.options.retry_seconds)

    def log(self) -> str:
        return self._harness.log.text() if self._harness else ""

    def close(self) -> None:
        self._lanes.close()
        if self._harness:
            self._harness.close()
        self.provider.client.close()


class _Caller:
    """Makes the calls of one conversation. Each that a provider may bill counts in the budget."""

    def __init__(self, agent: LlmAgent, lane: Lane, conversation: Conversation) -> None:
        self.agent, self.lane, self.conversation = agent, lane, conversation
        self._backoff: Backoff | None = None
        self._refusals = 0

    def call(self) -> Answers | None:
        agent, options, conversation = self.agent, self.agent.options, self.conversation
        if conversation.crash:
            return conversation.crash
        sent = agent.provider.prompt_tokens(conversation.messages, conversation.schema)
        if (reserved := agent.budget.reserve(sent)) is None:
            self.lane.stopped.wait(RESERVATION_SECONDS)
            return None
        self._backoff = self._backoff or Backoff(options.retry_seconds)
        started, usage, limit = time.monotonic(), None, agent.budget.reply_limit(sent, reserved)
        try:
            reply = self._complete(limit)
            if billed := reply.billed if isinstance(reply, TransientFailure) else reply:
                abandoned = billed is not reply and not billed.stop_reason
                unseen = min(agent.budget.likely_reply(), reserved - sent) if abandoned else 0
                usage = _usage(agent.price, sent, billed, time.monotonic() - started, unseen)
                conversation.usage.update({"calls": 1, **usage})
                if billed is reply:
                    agent.budget.learn(sent, usage)
                elif billed.interrupted:
                    conversation.add_interruption(billed)
        finally:
            agent.budget.settle(reserved, usage)
        if limit and billed and billed.truncated:
            # The budget cut it short, which is no fault of the model's.
            raise agent.budget.spent()
        if not isinstance(reply, TransientFailure):
            self._backoff = None
            if answers := conversation.take_reply(reply):
                agent.budget.decided()
            return answers
        if reply.about_prompt:
            self._count_refusal(reply)
        else:
            self._back_off(reply, self._backoff, started)
        return None

    def _complete(self, limit: int | None) -> Completion | TransientFailure:
        provider, seconds = self.agent.provider, self.agent.options.timeout
        asked = self.conversation
        try:
            completion = provider.complete(
                asked.messages, asked.schema, seconds=seconds, limit=limit, log=asked.requests
            )
        except TransientFailure as failure:
            return failure
        if self.conversation.may_be_unfinished(completion):
            reason = (
                f"{provider.client.name} sent a reply with neither an answer nor a stop reason, so "
                "it may have been broken off. Use a server that says why each reply ended."
            )
            return TransientFailure(reason, about_prompt=True, billed=completion)
        return completion

    def _count_refusal(self, failure: TransientFailure) -> None:
        self._refusals += 1
        if self._refusals >= PROMPT_TRIES:
            log.warning("%s That prompt was tried %d times.", failure, PROMPT_TRIES)
            note = self.conversation.note() | {"refused": str(failure)}
            raise PromptRefused(str(failure), self.conversation.ticket, note)

    def _back_off(self, failure: TransientFailure, backoff: Backoff, started: float) -> None:
        """The pause holds this call's place at the endpoint, which eases the load on it."""
        if self.lane.stopped.is_set():
            return
        pause = backoff.next_pause(at_least=failure.retry_after, last_success=self.lane.answered_at)
        if pause is None:
            asked = f" It asks for {failure.retry_after:.0f} s more." if failure.retry_after else ""
            raise AgentUnavailable(
                f"{failure}{asked} The trouble outlasts retry_seconds "
                f"({self.agent.options.retry_seconds:g}); try again once it has passed."
            ) from None
        self.agent.warn(failure, pause)
        if failure.swamped:
            self.lane.slow_down(started)
        self.lane.stopped.wait(pause)


def _usage(
    price: Price | None, estimate: int, completion: Completion, seconds: float, unseen: int
) -> dict[str, float]:
    """Tokens that an endpoint does not count are estimated, so that the budget still binds.

    `estimate` is for the prompt, and `unseen` for a reply that never came.
    """
    sent, received = completion.input_tokens, completion.output_tokens
    sent = estimate if sent is None else sent
    if received is None:
        received = estimate_tokens(completion.text, completion.reasoning) or unseen
    usage = {"input_tokens": sent, "output_tokens": received, "seconds": round(seconds, 4)}
    read = min(completion.cache_read, sent)
    tokens = Tokens(sent, received, read, min(completion.cache_written, sent - read))
    usage |= {"cached_tokens": read} if read else {}
    return {**usage, "cost": price.of(tokens)} if price else usage
