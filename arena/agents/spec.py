"""Names an agent: `SOURCE[,option=value...]`."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from arena.errors import BadInput

SourceKind = Literal["house", "file", "llm", "remote", "object", "team"]

HOUSE_NAME = re.compile(r"(?:house/)?(\w+)")
PREFIXED = re.compile(r"(?:team|hf|llm|remote|exec|uci):")
# A comma starts an option only before `name=`, so that prose and JSON can be values.
OPTION_BOUNDARY = re.compile(r",\s*(?=[A-Za-z_]\w*=)")


@dataclass(frozen=True)
class AgentSpec:
    kind: SourceKind
    source: str
    """A house agent's name, a path, a model or a URL."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    label: str | None = None
    target: Any = field(default=None, repr=False, compare=False)
    """An object's function or module, which only this process can run. No text names one."""
    downloaded: bool = False
    """The file is a stranger's, from the Hub. Its folder holds it and its side files alone."""
    members: tuple["AgentSpec", ...] = ()
    """A team's, in the order of their seats. Its options apply to each."""
    named_by_path: bool = field(default=False, compare=False)
    """Arena chose its label from its path, and may lengthen it to tell it from others."""

    @property
    def name(self) -> str:
        if self.label:
            return self.label
        if self.kind == "house":
            return ",".join([self.source, *(f"{k}={v}" for k, v in self.options.items())])
        if self.kind == "remote":
            return re.sub(r"^\w+://(?:[^/@]*@)?", "", self.source).rstrip("/")
        if self.kind != "file":
            return self.source
        return Path(os.path.abspath(self.source)).stem  # noqa: PTH100


def parse_spec(text: str, more_options: Mapping[str, Any] | None = None) -> AgentSpec:
    if text.startswith(("exec:", "uci:")) and not os.path.isfile(text):  # noqa: PTH113
        return _program_spec(text, more_options or {})
    path, rest = _longest_path(text)
    source, options = split_options(rest)
    label = options.pop("name", None)
    options |= more_options or {}
    kind, colon, address = source.partition(":")
    if path and not source:
        return AgentSpec("file", path, options, label)
    if colon and kind == "team":
        return team_spec([*map(parse_spec, split_members(address))], options, label)
    if "," in source:
        raise BadInput(
            f"{source.split(',')[-1]!r} is neither part of a file's path nor an option. "
            "Write an agent as SOURCE,option=value."
        )
    if colon and kind == "hf":
        from arena.agents.hub import download

        file, settled = download(address, options)
        return AgentSpec("file", str(file), settled, label, downloaded=True)
    if colon and kind in ("llm", "remote"):
        if not address:
            raise BadInput(f"{kind}: names nothing. Write llm:MODEL or remote:URL.")
        return AgentSpec("llm" if kind == "llm" else "remote", address, options, label)
    if house := HOUSE_NAME.fullmatch(source):
        return AgentSpec("house", house[1], options, label)
    problem = "is a folder" if os.path.isdir(source) else "does not exist"  # noqa: PTH112
    raise BadInput(
        f"{source!r} {problem}. An agent is a file, a house agent (see `arena games`), "
        "hf:OWNER/REPO/FILE, llm:MODEL, remote:URL, exec:PROGRAM or uci:ENGINE."
    )


def _program_spec(text: str, more_options: Mapping[str, Any]) -> AgentSpec:
    """A file, a folder or a command's name, and any arguments."""
    program, _, text = text.partition(":")
    path, rest = _longest_path(text)
    source, options = split_options(rest)
    if source or not path:
        source, options = split_options(text)
        command, _, arguments = source.partition(" ")
        if not (path := _program_path(source)) and arguments and "args" not in options:
            path, options["args"] = _program_path(command), arguments
    if not path:
        raise BadInput(
            f"{program}: names no program: {source!r} does not exist. Write, say, exec:./bot or "
            "uci:stockfish."
        )
    label = options.pop("name", None)
    return AgentSpec("file", path, {**options, **more_options, "program": program}, label)


def _program_path(word: str) -> str | None:
    """Debian keeps its chess engines off root's path."""
    if os.path.exists(path := os.path.expanduser(word)):  # noqa: PTH110, PTH111
        return path
    return shutil.which(word) or shutil.which(word, path="/usr/games")


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    source, *pairs = OPTION_BOUNDARY.split(text)
    return source, dict(pair.partition("=")[::2] for pair in pairs)


def team_spec(
    members: Sequence[AgentSpec], options: Mapping[str, Any], label: str | None = None
) -> AgentSpec:
    if len(members) < 2:
        raise BadInput("A team has a member for each seat, as in team:a.onnx+b.onnx+c.onnx.")
    name = "+".join(member.name for member in members)
    return AgentSpec("team", name, options, label, members=tuple(members))


def split_members(text: str) -> list[str]:
    """A path that exists is one member, even with `+` in it."""
    pieces, members = text.split("+"), []
    while pieces:
        joined = ("+".join(pieces[:end]) for end in range(len(pieces), 0, -1))
        source = next((each for each in joined if _longest_path(each)[0]), pieces[0])
        members.append(source)
        del pieces[: source.count("+") + 1]
    return members


def _longest_path(text: str) -> tuple[str | None, str]:
    """A path that exists is a path, even with `,` or `=` in it."""
    commas = [position for position, letter in enumerate(text) if letter == ","]
    for end in [len(text), *reversed(commas)]:
        # Unlike Path's methods, these do not raise on text too long to be a path.
        path = os.path.expanduser(text[:end])  # noqa: PTH111
        if os.path.isfile(path):  # noqa: PTH113
            return path, text[end:]
    return None, text


def distinct_names(names: list[str]) -> list[str]:
    """A repeated name gets `#2`, `#3` and so on."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, count = name, 1
        while candidate in taken:
            count += 1
            candidate = f"{name}#{count}"
        taken[candidate] = None
    return list(taken)
