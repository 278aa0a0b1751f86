"""Turns an agent of this machine into the form that a server takes."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from arena.agents.spec import AgentSpec
from arena.errors import BadInput


@contextmanager
def agent_form(
    spec: AgentSpec, beside: Sequence[str | os.PathLike[str]]
) -> Iterator[tuple[dict[str, Any], list[Any]]]:
    """The fields and the open files. A server reads neither our files nor our environment."""
    _require_portable(spec)
    options, paths = dict(spec.options), [Path(path).expanduser() for path in beside]
    fields = {"name": spec.label or ""}
    if spec.kind == "file":
        paths.insert(0, Path(spec.source))
        if spec.downloaded:
            paths += sorted(paths[0].parent.iterdir())
        elif statistics := _statistics(options.get("normalize"), paths[0].parent):
            paths.append(statistics)
            options["normalize"] = statistics.name
    else:
        fields["source"] = f"{spec.kind}:{spec.source}"
    fields["options"] = json.dumps(portable_options(options))
    with ExitStack() as stack:
        try:
            files = [
                ("file", (path.name, stack.enter_context(path.open("rb"))))
                for path in dict.fromkeys(path.absolute() for path in paths)
            ]
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
        yield fields, files


def _require_portable(spec: AgentSpec) -> None:
    if spec.kind == "house":
        raise BadInput(
            f"There is no file {spec.source!r}, and house agents need no submitting. "
            "Give a file, llm:MODEL or remote:URL."
        )
    if spec.kind == "object":
        raise BadInput(
            f"{spec.name} exists only in this process. Submit a file: a module's state dict or "
            "ONNX export, or a Python file with `act`."
        )


def _statistics(name: object, folder: Path) -> Path | None:
    """Found as a local run finds it: from the working directory, then beside the model."""
    if not isinstance(name, str) or name == "none":
        return None
    return next((p for p in (Path(name).expanduser(), folder / name) if p.is_file()), None)


def portable_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """With the key and the prompt themselves, in place of where this machine keeps them."""
    options = dict(given)
    for local, sent in (("key_env", "api_key"), ("system_file", "system")):
        if local in options and sent in options:
            raise BadInput(f"Give either {local} or {sent}, not both.")
    if "key_env" in options:
        options["api_key"] = os.environ.get(str(options.pop("key_env")), "").strip()
        if not options["api_key"]:
            raise BadInput("The variable that key_env names is unset or empty. Export the key.")
    if "system_file" in options:
        path = Path(options.pop("system_file")).expanduser()
        try:
            options["system"] = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            raise BadInput(f"system_file {path} cannot be read. Name a UTF-8 text file.") from None
    try:
        json.dumps(options, allow_nan=False)
    except (TypeError, ValueError):
        raise BadInput("An option cannot be sent. Give text, finite numbers or lists.") from None
    return options
