"""Rebuilds the requests of a move from its note, which holds no system prompt and no rules."""

import hashlib
import json
from typing import Any

from arena.agents.llm.options import LlmOptions
from arena.agents.llm.prompt import answer_schema, full_prompt
from arena.agents.llm.protocols import PROTOCOLS, ChatProtocol
from arena.agents.spec import AgentSpec, parse_spec
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.games.options import parse_options
from arena.games.registry import load_game


def describe_request(protocol: ChatProtocol, body: Json, messages: int, limit: int | None) -> Json:
    """What a note keeps of a request: what the budget and the address, which change, decided."""
    facts: Json = {"messages": messages, "digest": _digest(body)}
    if limit:
        facts["limit"] = limit
    if protocol.limit_field == "max_completion_tokens":
        facts["limit_field"] = protocol.limit_field
    return facts


def transcript(game: str, agent: str, note: Json, /, **options: Any) -> list[Json]:
    """The body of each request that an LLM was sent for one move, re-prompts and retries included.

    `agent` is written as on the command line, and `options` add to it. No key is needed, no call
    is made, and no harness is run.
    """
    return requests_of(game, parse_spec(agent, options), note)


def requests_of(game: str, spec: AgentSpec, note: Json) -> list[Json]:
    if spec.kind != "llm":
        raise BadInput("Only an LLM has a transcript. Write the agent as llm:MODEL,OPTION=VALUE.")
    if "requests" not in note:
        raise BadInput(
            "That note lists no requests. Give the note of an LLM's move, played after Arena 0.1.0."
        )
    keyless = {**spec.options, "key_env": None, "api_key": "unused"}
    given = parse_options(LlmOptions, keyless, subject=spec.source)
    messages = _messages(game, note)
    schema = answer_schema(**note["schema"]) if "schema" in note else None
    bodies = []
    for request in note["requests"]:
        then = {"max_tokens_field": request.get("limit_field", "max_tokens")}
        protocol = PROTOCOLS[given.api](spec.source, given.model_copy(update=then))
        body = protocol.request(messages[: request["messages"]], schema, request.get("limit"))
        if _digest(body) != request["digest"]:
            raise BadInput(
                f"That is not what {spec.source} was sent. Give the game, the system prompt and "
                "the options with which the move was played."
            )
        bodies.append(body)
    return bodies


def _messages(game: str, note: Json) -> list[Json]:
    said = [(each["role"], each["content"]) for each in note.get("messages", [])]
    if "prompt" in note:
        said = [("user", full_prompt(load_game(game), note["prompt"]))]
    messages = [{"role": role, "content": content} for role, content in said]
    if "image" in note:
        messages[-1]["image"] = note["image"]
    if again := note.get("reprompt"):
        messages.append({"role": "assistant", "content": again["echo"]})
        messages.append({"role": "user", "content": again["prompt"]})
    return messages


def _digest(body: Json) -> str:
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:12]
