"""What an agent is, so that the results of two different ones are never mixed."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from arena.agents.hosting import Hosting
from arena.agents.layout import files_in
from arena.agents.llm.options import OPERATIONAL_OPTIONS, validate_llm
from arena.agents.llm.prompt import PROMPT_VERSION
from arena.agents.spec import AgentSpec
from arena.errors import BadInput

LOCAL_OPTIONS = ("key_env", "ca_file", "max_reply_bytes", "device", "system_file")


def identity(spec: AgentSpec) -> dict[str, str]:
    """All that decides how it plays. What could be private, or long, is given as a digest."""
    if spec.kind == "object":
        raise BadInput(
            f"A later run could not tell whether {spec.name} has changed, since it is in memory. "
            "Save it as a file, or keep no folder."
        )
    facts: Mapping[str, object] = {name: _content(value) for name, value in spec.options.items()}
    source = _content(spec.source) if spec.kind == "file" else spec.source
    if spec.kind == "file" and (folder := Path(spec.source)).is_dir():
        source = _digest({name: _content(folder / name) for name in files_in(folder)})
    elif spec.kind == "file" and spec.source.endswith(".py"):
        beside = _named_files(Path(spec.source), set())
        facts = {**facts, **{f"file {path.name}": _content(path) for path in beside}}
    elif spec.kind == "file" and Path(weights := f"{spec.source}.data").is_file():
        # Where torch's ONNX exporter puts them.
        facts = {**facts, "weights": _content(weights)}
    elif spec.kind == "llm":
        options = validate_llm(spec, Hosting())
        private = {"system": options.system_prompt(), "extra_body": options.extra_body}
        private |= {"harness": options.harness_source(), "harness_code": None}
        facts = options.model_dump(mode="json", exclude_defaults=True, exclude=set(private))
        facts |= {name: _digest(value) for name, value in private.items() if value}
        facts |= {"Arena's prompt": PROMPT_VERSION}
    elif spec.kind == "remote":
        source = _digest(source)
    elif spec.members:
        source = _digest([identity(member) for member in spec.members])
    free = {*OPERATIONAL_OPTIONS, *LOCAL_OPTIONS}
    return {"source": f"{spec.kind}:{source}"} | {
        name: str(value) for name, value in sorted(facts.items()) if name not in free
    }


def _named_files(script: Path, found: set[Path]) -> set[Path]:
    """The files beside a Python agent that it names, such as its weights, and its modules' too."""
    text = script.read_text(encoding="utf-8", errors="replace")
    for path in script.parent.iterdir():
        imported = path.suffix == ".py" and re.search(
            rf"(import|from) +{re.escape(path.stem)}\b", text
        )
        if (imported or path.name in text) and path.is_file() and path not in found:
            found.add(path)
            if imported:
                _named_files(path, found)
    return found


def _content(value: object) -> object:
    """A file, also as in `net.py:Net`, stands for what it holds."""
    for path, rest in ((str(value), ""), str(value).rpartition(":")[::2]):
        try:
            with Path(path).expanduser().open("rb") as file:
                return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()} {rest}".strip()
        except (OSError, ValueError, RuntimeError):
            continue
    return value


def _digest(value: object) -> str:
    return "sha256:" + hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
