"""A server that speaks Arena's batched HTTP protocol, as an agent."""

import time
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from arena.agents.base import Agent, AgentFault, Profile, roles_with_view
from arena.agents.endpoints.client import CallFailed, Cause, Client, Reply
from arena.agents.endpoints.queue import Lanes, Task
from arena.agents.hosting import Hosting
from arena.agents.remote.options import remote_url, validate_remote
from arena.agents.remote.protocol import act_request, hello_request, read_reply
from arena.agents.sandbox.balance import Balance, running, running_balance
from arena.agents.spec import AgentSpec
from arena.agents.time_bank import TIME_LEFT, balance_of, with_time_left
from arena.errors import AgentUnavailable, BadInput, IncompatibleAgent, UnreadableAgent
from arena.games.arrays import Floats, Json
from arena.games.contract import Game, view_names
from arena.games.decisions import Answers, Decisions, Fault

FAULTS = {Cause.STALLED: Fault.TIMEOUT, Cause.OVERSIZED: Fault.UNPARSABLE}
MOST_NUMBERS_A_CALL = 2**21
"""Keeps a batch of images to a few megabytes."""
TIMEOUTS_BEFORE_GIVING_UP = 3
"""In a row. The rest of its decisions in the shard then fault at once, so the match ends."""


class Declaration(BaseModel):
    """What a server says of itself."""

    model_config = ConfigDict(strict=True)

    view: str | None = None
    roles: list[str] | None = None
    stateful: bool = False


class Link:
    def __init__(self, spec: AgentSpec, hosting: Hosting) -> None:
        self.options = validate_remote(spec, hosting)
        self.client = Client(remote_url(spec), self.options, hosting)

    def hello(self, game: Game | None) -> Declaration | None:
        """None from a server that is there but does not answer this call, which is optional."""
        try:
            reply = self._post("hello", hello_request(game))
        except CallFailed as failure:
            if failure.cause in (Cause.FORBIDDEN, Cause.UNTRUSTED, Cause.UNREACHABLE):
                raise AgentUnavailable(str(failure)) from None
            return None
        if reply.status in (401, 403):
            raise AgentUnavailable(
                f"{self.client.complaint(reply)} Give its key as key_env or api_key."
            )
        if reply.status == 422:
            raise IncompatibleAgent(
                f"{self.client.complaint(reply)} Enter it in a game that it plays."
            )
        if reply.status != 200:
            return None
        try:
            return Declaration.model_validate(reply.json())
        except ValidationError:
            raise UnreadableAgent(
                f"{self.client.name} is no remote agent: /hello must answer with a JSON object, "
                'such as {"view": "text"}. Check the URL; for an LLM, write llm:MODEL.'
            ) from None

    def act(self, request: Json, seconds: float | None = None) -> Any:
        """Every failure is its fault: it has seen the positions, so it could void its losses."""
        try:
            reply = self._post("act", request, seconds)
        except CallFailed as failure:
            raise AgentFault(FAULTS.get(failure.cause, Fault.CRASH), str(failure)) from None
        if reply.status != 200:
            hint = " It must serve POST /act." if reply.status in (404, 405, 501) else ""
            raise AgentFault(Fault.CRASH, self.client.complaint(reply) + hint)
        if not reply.body.strip():
            raise AgentFault(Fault.EMPTY, "The reply was empty.")
        return reply.json()

    def _post(self, route: str, request: Json, seconds: float | None = None) -> Reply:
        headers = {"Authorization": f"Bearer {self.client.key}"} if self.client.key else {}
        return self.client.post(
            request, headers, seconds=seconds or self.options.timeout, route=route
        )


def load_remote(spec: AgentSpec, game: Game, hosting: Hosting) -> Agent:
    """Asks the server which view it takes, so it raises `AgentUnavailable` if that is down."""
    link = Link(spec, hosting)
    try:
        return RemoteAgent(link, game)
    except BaseException:
        link.client.close()
        raise


def probe_remote(spec: AgentSpec, hosting: Hosting) -> str:
    """Make one tiny call and say how it went; or raise `ArenaError`."""
    link, started = Link(spec, hosting), time.monotonic()
    with closing(link.client):
        if link.hello(None) is None:
            raise AgentUnavailable(
                f"{link.client.name} takes connections, but did not answer POST /hello. Check the "
                "URL. A server that has only /act can play, but cannot be tested this way."
            )
    return f"{link.client.name} answered in {time.monotonic() - started:.1f} s."


class RemoteAgent(Agent):
    def __init__(self, link: Link, game: Game) -> None:
        self._link, self._game, self._options = link, game, link.options
        self._lanes = Lanes(link.client.origin, link.options.concurrency)
        self._declared = link.hello(game) or Declaration()
        self._view, assumptions = self._choose_view()
        self.profile = Profile(
            format="remote",
            view=self._view,
            mode=self._options.mode,
            assumptions=assumptions,
            details={"endpoint": link.client.name, "timeout": self._options.timeout},
            roles=self._choose_roles(),
            slow=self._options.slow,
            # A server that stalls should hold one of many threads, not a core.
            queue="llm",
        )

    def act(self, decisions: Decisions) -> Answers | list[Future[Answers]]:
        keys, answers = decisions.memory.pop("answered", (None, None))
        if keys == decisions.keys.tobytes() and isinstance(answers, Answers):
            return answers
        self._greet(decisions)
        tasks = [
            Task(int(part.tickets[0]), partial(self._answer, part))
            for part in self._split(decisions)
        ]
        self._lanes.of(decisions.memory).submit(tasks)
        return [task.future for task in tasks]

    def probabilities(self, decisions: Decisions) -> Floats | None:
        self._greet(decisions)
        rows = []
        for part in self._split(decisions):
            answers, probabilities = self._ask(part)
            if answers.faults is not None:
                ticket, note = next(iter(answers.notes.items()))
                raise AgentFault(Fault(answers.faults[part.tickets == ticket][0]), note["error"])
            if probabilities is None:
                # The caller will ask for the move next, and the server must see a turn only once.
                decisions.memory["answered"] = part.keys.tobytes(), answers
                return None
            rows.append(probabilities)
        return np.concatenate(rows)

    def watch(self, decisions: Decisions) -> None:
        if not self._declared.stateful:
            return
        # What goes wrong here shows again when it is asked for a move.
        with suppress(AgentFault, AgentUnavailable):
            self._greet(decisions)
            for part in self._split(decisions):
                self._call(part, forced=True)

    def close(self) -> None:
        self._lanes.close()
        self._link.client.close()

    def _greet(self, decisions: Decisions) -> None:
        """A server that is down before it sees any position of a shard is away, not at fault."""
        if "greeted" in decisions.memory:
            return
        try:
            declared = self._link.hello(self._game)
        except BadInput as refusal:
            raise AgentUnavailable(str(refusal)) from None
        if declared not in (None, self._declared):
            raise AgentUnavailable(
                f"{self._link.client.name} no longer declares the view and roles that it was "
                "loaded with. Start the server as it was, or enter it as a new agent."
            )
        decisions.memory["greeted"] = True

    def _split(self, decisions: Decisions) -> list[Decisions]:
        numbers_a_row = max(decisions.observations.size // len(decisions), 1)
        size = min(self._options.batch, max(MOST_NUMBERS_A_CALL // numbers_a_row, 1))
        size = 1 if self._options.time_bank else size
        return [decisions.select(slice(at, at + size)) for at in range(0, len(decisions), size)]

    def _answer(self, decisions: Decisions) -> Answers:
        if not self._options.time_bank:
            return self._answer_or_fail(decisions)
        with running(balance := balance_of(decisions, 0, self._options.time_bank)):
            return with_time_left(self._answer_or_fail(decisions), balance)

    def _answer_or_fail(self, decisions: Decisions) -> Answers:
        try:
            return self._ask(decisions)[0]
        except AgentFault as failure:
            if self._lanes.of(decisions.memory).stopped.is_set():
                raise AgentUnavailable("The agent was closed during a call.") from None
            return Answers.failed(decisions.tickets, failure.fault, str(failure))

    def _ask(self, decisions: Decisions) -> tuple[Answers, Floats | None]:
        document = self._call(decisions)
        scrub = self._link.client.scrub
        return read_reply(document, self._game, decisions, self._options.mode, scrub)

    def _call(self, decisions: Decisions, *, forced: bool = False) -> object:
        timeouts = decisions.memory.setdefault("timeouts", [])
        if len(timeouts) >= TIMEOUTS_BEFORE_GIVING_UP:
            raise AgentFault(Fault.TIMEOUT, timeouts[-1])
        request = act_request(self._game, self._view, decisions, forced=forced)
        balance = running_balance()
        # Running out late in one episode says nothing of the others.
        bodes_ill = balance is None or balance.left > balance.whole / 2
        try:
            document = self._charged(request, balance) if balance else self._link.act(request)
        except AgentFault as failure:
            if failure.fault is Fault.TIMEOUT and bodes_ill:
                timeouts.append(str(failure))
            raise
        timeouts.clear()
        return document

    def _charged(self, request: Json, balance: Balance) -> object:
        balance.require_time()
        chosen = "timeout" in self._options.model_fields_set
        seconds = min(balance.left, self._options.timeout) if chosen else balance.left
        started = time.monotonic()
        try:
            return self._link.act(request | {TIME_LEFT: balance.left}, seconds)
        finally:
            balance.charge(time.monotonic() - started)
            balance.require_time()

    def _choose_view(self) -> tuple[str, list[str]]:
        game, client = self._game, self._link.client
        view = self._options.view or self._declared.view
        if view is None:
            assumption = (
                f"It is sent the {view_names(game)[0]} view, since its server names none. "
                f"Set view= to one of: {', '.join(view_names(game))}."
            )
            return view_names(game)[0], [assumption]
        if view not in view_names(game):
            raise IncompatibleAgent(
                f"{client.name} is to be sent the view {client.excerpt(view)!r}, but {game.name} "
                f"has only: {', '.join(view_names(game))}. Choose one in its server, or with view=."
            )
        return view, []

    def _choose_roles(self) -> list[str]:
        game, wanted = self._game, self._declared.roles
        seeing = roles_with_view(game, self._view)
        roles = [name for name in seeing if wanted is None or name in wanted]
        if not roles:
            raise IncompatibleAgent(
                f"{self._link.client.name} declares none of the roles of {game.name} that have "
                f"its view. Declare some of: {', '.join(seeing)}."
            )
        return roles
