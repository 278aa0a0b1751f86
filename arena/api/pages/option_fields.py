"""An agent's options as a form's fields, which are made from the models that check them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Request

from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.llm.options import LlmOptions
from arena.agents.python.agent import PythonOptions
from arena.agents.remote.options import RemoteOptions
from arena.games.options import Options
from arena.services.agents.read import AgentDocument
from arena.services.agents.reasons import WEIGHTS

PREFIX = "option."
LABELS = {
    "api": "Protocol",
    "base_url": "Base URL",
    "budget_calls": "Budget in calls",
    "budget_tokens": "Budget in tokens",
    "budget_usd": "Budget in dollars",
    "harness_code": "Harness",
    "json_schema": "JSON schema",
    "ladder_calls": "Calls for others' ratings",
    "system": "System prompt",
}
SEVERAL_LINES = ("system", "harness_code")
NO_FIELD = ("api_key", "position", "outputs", *LlmOptions.local_only)
"""A key is never shown, the author's outputs have a form of their own, and a server refuses the
rest."""


@dataclass(frozen=True)
class OptionField:
    name: str
    label: str
    hint: str
    value: str
    default: str
    choices: list[str]
    kind: str
    """`text`, `lines` or `number`."""


def fields_of(agent: AgentDocument) -> dict[str, OptionField]:
    """One for each option that its kind takes, and for any other that it was given."""
    known = _schemas(_model_of(agent))
    schemas: dict[str, Any] = {name: {} for name in agent.options} | known
    return {
        name: _field(name, schema, agent.options.get(name))
        for name, schema in schemas.items()
        if name not in NO_FIELD
    }


@cache
def _schemas(model: type[Options]) -> dict[str, Any]:
    return dict(model.model_json_schema()["properties"])


def _model_of(agent: AgentDocument) -> type[Options]:
    if agent.kind != "file":
        return LlmOptions if agent.kind == "llm" else RemoteOptions
    has_weights = any(WEIGHTS.fullmatch(file.name) for file in agent.files)
    return CheckpointOptions if has_weights else PythonOptions


def _field(name: str, schema: Mapping[str, Any], value: object) -> OptionField:
    forms = [each for each in schema.get("anyOf", [schema]) if each.get("type") != "null"]
    types = {each.get("type") for each in forms}
    choices = ["true", "false"] if types == {"boolean"} else list(_choices(forms))
    if choices and _text(value) not in ("", *choices):
        choices.append(_text(value))
    numeric = types <= {"integer", "number"}
    return OptionField(
        name=name,
        label=LABELS.get(name, name.replace("_", " ").capitalize()),
        hint=schema.get("description", ""),
        value=_text(value),
        default=_text(schema.get("default")),
        choices=choices,
        kind="lines" if name in SEVERAL_LINES else "number" if numeric else "text",
    )


def _choices(forms: list[Mapping[str, Any]]) -> Iterator[str]:
    for form in forms:
        yield from form.get("enum", [form["const"]] if "const" in form else [])


def _text(value: object) -> str:
    """As on the command line."""
    if isinstance(value, list) and not any(isinstance(each, list | dict) for each in value):
        return ",".join(map(_text, value))
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def changed_options(agent: AgentDocument, typed: Mapping[str, str]) -> dict[str, Any]:
    """Only the fields that were edited. One that was emptied is None."""
    fields, changes = fields_of(agent), dict[str, Any]()
    for name, text in typed.items():
        if text != _text(agent.options.get(name)).replace("\r\n", "\n").strip():
            changes[name] = text or None
            if name in fields and fields[name].kind == "number":
                with suppress(ValueError):  # The option's own check says what is wrong.
                    changes[name] = int(text) if text.isdecimal() else float(text)
    return changes


async def _read_options(request: Request) -> dict[str, str]:
    return {
        name.removeprefix(PREFIX): value.replace("\r\n", "\n").strip()
        for name, value in (await request.form()).items()
        if name.startswith(PREFIX) and isinstance(value, str)
    }


TypedOptions = Annotated[dict[str, str], Depends(_read_options)]
