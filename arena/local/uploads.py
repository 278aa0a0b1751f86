"""Which of this machine's files a server must be sent, to play an agent as it plays here."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arena.agents.layout import MANIFEST, files_in
from arena.agents.programs.command import split_words
from arena.agents.spec import AgentSpec
from arena.errors import BadInput


def upload_of(
    spec: AgentSpec, beside: Sequence[str | os.PathLike[str]] = ()
) -> tuple[dict[str, Path], dict[str, Any]]:
    """Its files by the names that they are sent under, and its options with those names."""
    options, files = dict(spec.options), dict[str, Path]()
    for each in spec.members or [spec]:
        _require_portable(each, in_team=bool(spec.members))
    if spec.kind == "team":
        options |= _shared_options(spec.members)
        options["team"] = [_add_model(files, each) for each in spec.members]
    elif folder := folder_of(spec):
        files = {name: folder / name for name in files_in(folder)}
    elif spec.kind == "file":
        name = _add_model(files, spec)
        _require_own_files(spec, beside)
        if beside and "program" in options:
            options.setdefault("model", name)
    if files:
        _add_named_files(files, options)
    for path in beside:
        _add_beside(files, Path(path).expanduser(), spec)
    if folder := folder_of(spec):
        # Its code may import itself by the folder's name.
        top = folder.name.lstrip(".") or "agent"
        files = {f"{top}/{name}": path for name, path in files.items()}
    return files, options


def folder_of(spec: AgentSpec) -> Path | None:
    return (
        Path(spec.source).resolve() if spec.kind == "file" and Path(spec.source).is_dir() else None
    )


def _add(files: dict[str, Path], path: Path) -> str:
    """The name under which it is sent. The actors of a team are often all called the same."""
    path, name = path.absolute(), path.name
    if files.get(name, path) != path:
        name = f"{len(files)}-{name}"
    files[name] = path
    return name


def _add_beside(files: dict[str, Path], path: Path, spec: AgentSpec) -> None:
    """What lies in or below the folder of code keeps its place there, as the code expects."""
    source, path = Path(os.path.abspath(spec.source)), Path(os.path.abspath(path))  # noqa: PTH100
    home = source if source.is_dir() else source.parent
    code = source.is_dir() or "program" in spec.options or ".py" in (source.suffix, path.suffix)
    inside = (code or path.is_dir()) and spec.kind == "file" and path.is_relative_to(home)
    place = path.relative_to(home) if inside else Path(path.name)
    if path.is_dir():
        files |= {(place / name).as_posix(): path / name for name in files_in(path)}
    elif inside:
        files[place.as_posix()] = path
    else:
        _add(files, path)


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


def _require_own_files(spec: AgentSpec, beside: Sequence[object]) -> None:
    """`exec:node bot.js` would send node, and not the bot."""
    words = split_words(str(spec.options.get("args", ""))) if "program" in spec.options else []
    if not beside and (named := next(filter(os.path.isfile, words), None)):
        raise BadInput(
            f"Its command needs {named}, which would not be sent. Give a folder with its files and "
            f"an {MANIFEST} that names the command."
        )


def _shared_options(members: Sequence[AgentSpec]) -> Mapping[str, Any]:
    if any(each.options != members[0].options for each in members):
        raise BadInput(
            "On a server, a team's options apply to all its members. Give them the same ones."
        )
    return members[0].options


def _require_portable(spec: AgentSpec, *, in_team: bool) -> None:
    if in_team and Path(spec.source).is_dir():
        raise BadInput(f"On a server, a team's members are single files, but {spec.name} is none.")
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
