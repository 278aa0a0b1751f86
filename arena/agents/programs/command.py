"""Which command starts a program: its own file, its `#!` line, or what arena.toml names."""

import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from typing import Literal

from arena.agents.layout import MANIFEST
from arena.agents.sandbox.launch import PROGRAM_SEARCH_PATH
from arena.errors import UnreadableAgent
from arena.games.options import Options, parse_options

Protocol = Literal["exec", "uci"]
PYTHON = re.compile(r"python(3[.\d]*)?")
FOREIGN = {b"MZ": "Windows", b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS or Java"}


class Manifest(Options):
    command: str | list[str]
    program: Protocol = "exec"


def read_command(folder: Path, name: str, data: bytes) -> Manifest:
    """Of the manifest, or of the program's own file. For an upload, only a child does this."""
    manifest = Manifest(command=[f"./{name}"])
    if name == MANIFEST:
        try:
            fields = tomllib.loads(data.decode("utf-8-sig"))
        except ValueError as error:
            raise UnreadableAgent(f"{MANIFEST} is not TOML: {error}. Correct it.") from None
        manifest = parse_options(Manifest, fields, subject=MANIFEST)
    words = split_words(manifest.command)
    if not words:
        raise UnreadableAgent(f'{MANIFEST} names no command. Write, say, command = "./bot".')
    own = folder / words[0]
    if not Path(words[0]).is_absolute() and own.is_file():
        words = [*_interpreter(own), str(own), *words[1:]]
    return Manifest(command=words, program=manifest.program)


def split_words(command: str | list[str]) -> list[str]:
    """As a shell would, but nothing is expanded."""
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError as error:
        raise UnreadableAgent(f"The command cannot be split into words: {error}.") from None
    if "\0" in "".join(words) or len("".join(words)) > 4096:
        raise UnreadableAgent("A command is plain text of at most 4,096 characters. Shorten it.")
    return words


def _interpreter(path: Path) -> list[str]:
    """Read here, so that a script needs no permission to run, and may end its lines as Windows."""
    with path.open("rb") as file:
        start = file.readline(256)
    if start.startswith(b"#!"):
        words = start[2:].decode(errors="replace").split()
        if words and Path(words[0]).name == "env":
            words = [word for word in words[1:] if word != "-S"]
        return words
    if path.suffix == ".py":
        return ["python"]
    if sys.platform == "linux" and not start.startswith(b"\x7fELF"):
        system = next((name for magic, name in FOREIGN.items() if start.startswith(magic)), None)
        kind = f"a program for {system}" if system else "no program"
        raise UnreadableAgent(
            f"{path.name} is {kind}, and nothing is compiled here. Build it for Linux on "
            f"{os.uname().machine}, as with `gcc -static`, or start a script with a #! line."
        )
    if not os.access(path, os.X_OK):
        raise UnreadableAgent(f"{path.name} may not be run. Allow it with `chmod +x`.")
    return []


def find_executable(word: str, *, isolated: bool) -> str:
    """The path of a command's first word. Python is always Arena's own, with its packages."""
    if PYTHON.fullmatch(Path(word).name if isolated else word):
        return sys.executable
    if "/" in word and not Path(word).is_absolute():
        raise UnreadableAgent(f"The command {word} is none of its files. Build it, and add it.")
    if isolated and Path(word).is_absolute():
        return word  # An upload may not learn which paths exist.
    found = shutil.which(word, path=PROGRAM_SEARCH_PATH if isolated else None)
    if found is None:
        raise UnreadableAgent(
            f"It needs {word!r:.100}, which is not installed where it runs. Give a compiled "
            "program, or ask for that to be installed."
        )
    return found
