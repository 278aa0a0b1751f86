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
    options, files = dict(spec.options), dict[str, Path]()
    fields = {"name": spec.label or ""}
    for each in spec.members or [spec]:
        _require_portable(each, in_team=bool(spec.members))
    if spec.kind == "team":
        fields["name"] = spec.name
        options |= _shared_options(spec.members)
        options["team"] = [_add_model(files, each) for each in spec.members]
    elif spec.kind == "file":
        _add_model(files, spec)
    else:
        fields["source"] = f"{spec.kind}:{spec.source}"
    if files:
        _add_named_files(files, options)
    for path in beside:
        _add(files, Path(path).expanduser())
    fields["options"] = json.dumps(portable_options(options, llm=spec.kind == "llm"))
    with ExitStack() as stack:
        try:
            opened = [("file", (n, stack.enter_context(p.open("rb")))) for n, p in files.items()]
        except OSError as error:
            raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
        yield fields, opened


def _add(files: dict[str, Path], path: Path) -> str:
    """The name under which it is sent. The actors of a team are often all called the same."""
    path, name = path.absolute(), path.name
    if files.get(name, path) != path:
        name = f"{len(files)}-{name}"
    files[name] = path
    return name


def _add_model(files: dict[str, Path], spec: AgentSpec) -> str:
    path = Path(spec.source)
    name, weights = _add(files, path), path.with_name(f"{path.name}.data")
    if weights.is_file():
        files[f"{name}.data"] = weights.absolute()
    for side in sorted(path.parent.iterdir()) if spec.downloaded else []:
        if side.absolute() not in files.values():
            _add(files, side)
    return name


def _add_named_files(files: dict[str, Path], options: dict[str, Any]) -> None:
    """Found as a local run finds them: from the working directory, then beside the model."""
    folder = next(iter(files.values())).parent
    for option in ("normalize", "module", "encoder"):
        value = str(options.get(option, ""))
        given, *name = [value] if option == "normalize" else value.rsplit(":", 1)
        places = (Path(given).expanduser(), folder / given)
        if given != "none" and (path := next((p for p in places if p.is_file()), None)):
            options[option] = ":".join([_add(files, path), *name])


def _shared_options(members: Sequence[AgentSpec]) -> Mapping[str, Any]:
    if any(each.options != members[0].options for each in members):
        raise BadInput(
            "On a server, a team's options apply to all its members. Give them the same ones."
        )
    return members[0].options


def _require_portable(spec: AgentSpec, *, in_team: bool) -> None:
    if in_team and spec.kind != "file":
        raise BadInput(f"On a server, a team's members are files, but {spec.name} is none.")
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


def portable_options(given: Mapping[str, Any], *, llm: bool = True) -> dict[str, Any]:
    """With the key, prompt and harness themselves, in place of where this machine keeps them."""
    options = dict(given)
    texts = {"system_file": "system", **({"harness": "harness_code"} if llm else {})}
    for local, sent in (("key_env", "api_key"), *texts.items()):
        if local in options and sent in options:
            raise BadInput(f"Give either {local} or {sent}, not both.")
    if "key_env" in options:
        options["api_key"] = os.environ.get(str(options.pop("key_env")), "").strip()
        if not options["api_key"]:
            raise BadInput("The variable that key_env names is unset or empty. Export the key.")
    for local in sorted(texts.keys() & options.keys()):
        path = Path(options.pop(local)).expanduser()
        try:
            options[texts[local]] = path.read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            raise BadInput(f"{local} {path} cannot be read. Name a UTF-8 text file.") from None
    try:
        json.dumps(options, allow_nan=False)
    except (TypeError, ValueError):
        raise BadInput("An option cannot be sent. Give text, finite numbers or lists.") from None
    return options
