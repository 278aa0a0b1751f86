"""Episodes as chat JSON Lines: a line for each reply of an LLM, with the messages it was sent."""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path

from arena.agents.llm.conversation import KEPT_CHARACTERS
from arena.agents.llm.options import LlmOptions
from arena.agents.llm.transcript import requests_of
from arena.agents.spec import AgentSpec, parse_spec
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.local.kept.folder import MANIFEST
from arena.local.publishing.sources import Played

DIGESTED = ("system", "extra_body", "harness")
"""`study.json` keeps only a digest of these."""


class Llms:
    """Finds the agent that a move was sent to. Its note's digests tell which one it was."""

    def __init__(self, named: Mapping[str, AgentSpec], others: Sequence[AgentSpec] = ()) -> None:
        self._named, self._others = dict(named), others

    def requests(self, played: Played, seat: int, note: Json) -> list[Json]:
        name = played.names[seat]
        likeliest = self._named.get(name) or AgentSpec("llm", name.partition("#")[0])
        for spec in (likeliest, *self._others):
            with suppress(BadInput):
                bodies = requests_of(played.game.key, spec, note)
                self._named[name] = spec
                return bodies
        raise BadInput(
            f"The messages of {name} cannot be rebuilt without the system prompt and the options "
            "with which it played. Give the agent as you wrote it, as in --llm "
            "'llm:MODEL,system=...'; or the study's file, as in --llm study.toml."
        )


def llms_of(source: Path, given: Sequence[str]) -> Llms:
    """Those that a folder's `study.json` describes, and those given as text or in a TOML file."""
    named = {}
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        for name, facts in json.loads((source / MANIFEST).read_bytes())["agents"].items():
            kind, _, model = facts["source"].partition(":")
            known = facts.keys() & LlmOptions.model_fields.keys() - {*DIGESTED}
            if kind == "llm":
                named[name] = AgentSpec("llm", model, {key: facts[key] for key in known})
    others = []
    for text in given:
        others += [_settled(text)] if text.startswith("llm:") else _of_study(Path(text))
    return Llms(named, others)


def _of_study(path: Path) -> list[AgentSpec]:
    try:
        agents = tomllib.loads(path.expanduser().read_text("utf-8"))["agents"].values()
    except (OSError, ValueError, KeyError, AttributeError):
        raise BadInput("--llm takes llm:MODEL,OPTION=VALUE, or a study's TOML file.") from None
    with chdir(path.expanduser().parent):
        return [_settled(each) for each in agents if str(each).startswith("llm:")]


def _settled(text: str) -> AgentSpec:
    """With its system prompt read, since the file's path is relative to where it was written."""
    spec = parse_spec(text)
    options = dict(spec.options)
    if file := options.pop("system_file", None):
        options["system"] = LlmOptions.model_construct(system_file=Path(file)).system_prompt()
    return replace(spec, options=options)


def chat_lines(played: Played, llms: Llms) -> Iterator[bytes]:
    """Moves that Arena 0.1.0 played list no requests, and are left out."""
    for (turn, seat), note in sorted(played.episode.notes.items()):
        if seat not in played.seats or not (note.get("attempts") and note.get("requests")):
            continue
        # A request that was repeated has as many messages as before, and a re-prompt has more.
        sizes = (each["messages"] for each in note["requests"])
        asked = dict(zip(sizes, llms.requests(played, seat, note), strict=True))
        for number, (body, attempt) in enumerate(
            zip(asked.values(), note["attempts"], strict=False)
        ):
            line = {
                "messages": [*_messages(body), {"role": "assistant", "content": attempt["reply"]}],
                **({"tools": body["tools"]} if "tools" in body else {}),
                "reasoning": attempt.get("reasoning", ""),
                "abridged": len(attempt["reply"]) > KEPT_CHARACTERS,
                "return": played.episode.returns[seat],
                "fault": attempt.get("fault", ""),
                "game": played.game.key,
                "match": played.match,
                "episode": played.number,
                "turn": turn,
                "attempt": number,
                "seat": seat,
                "agent": played.names[seat],
            }
            yield json.dumps(line).encode() + b"\n"


def _messages(body: Json) -> list[Json]:
    """Two of the protocols send the system prompt beside the messages."""
    system = body.get("system") or body.get("instructions")
    opening = [{"role": "system", "content": system}] if system else []
    return [*opening, *(body.get("messages") or body["input"])]
