"""The Python packages that uploads may use beyond Arena's own: lists, builds and checks them."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from filelock import FileLock, Timeout
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from arena.agents.sandbox.log import printable
from arena.errors import AgentUnavailable, BadInput, UnreadableAgent
from arena.preemption import checkpoint

MOST_PACKAGES = 100
LONGEST_REQUIREMENT = 200
PIP_SECONDS = 900
# To pip, a name with one of these endings is a file.
ARCHIVE_NAME = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)$", re.IGNORECASE)
INDEX_OPTION = re.compile(
    r"-[if]\b|--(extra-|no-)?index|--(find-links|trusted-host|pre|only-binary|no-binary)"
)


def validate_packages(names: Sequence[str]) -> list[str]:
    """An organiser's list in one spelling and order. Each item is as `networkx` or `numpy>=2`."""
    if isinstance(names, str) or len(names) > MOST_PACKAGES:
        raise BadInput(f"Give the packages as a list of at most {MOST_PACKAGES} names.")
    listed: dict[str, Requirement] = {}
    for text in filter(None, map(str.strip, names)):
        wanted = _parse(text)
        if wanted is None or wanted.marker:
            raise BadInput(
                f"{text!r:.100} is not a package of an index. Write its name, with or without a "
                "version, as in networkx==3.4.2."
            )
        if listed.setdefault(wanted.name, wanted) != wanted:
            raise BadInput(f"The package {wanted.name} is listed twice. List it once.")
        own = _version(wanted.name)
        if own and not wanted.specifier.contains(own, prereleases=True):
            raise BadInput(
                f"{wanted} cannot be offered: entries run beside Arena, which has {wanted.name} "
                f"{own}. List it without a version, or leave it out."
            )
    return [str(listed[name]) for name in sorted(listed)]


def split_packages(text: str) -> list[str]:
    """Apart by spaces, lines or commas, as in `networkx, sympy>=1.12,<2`."""
    return re.findall(r"\w(?:\[[^\]]*\]|\s*,?\s*[<>=!~]+\s*|[^\s,])*|[^\s,]+", text)


def build_packages(names: Sequence[str], cache: Path) -> Path | None:
    """The folder of whatever these need that Arena's environment lacks. It is built only once."""
    if not names:
        return None
    found = ((canonicalize_name(each.name or ""), each) for each in metadata.distributions())
    # Reversed, since Python imports the first of a name.
    own = {name: each.version for name, each in reversed(list(found)) if name}
    pins = sorted(f"{name}=={version}" for name, version in own.items())
    content = [sorted(names), pins, sys.implementation.cache_tag, sysconfig.get_platform()]
    folder = cache / hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]
    try:
        while not folder.is_dir():
            cache.mkdir(parents=True, exist_ok=True)
            try:
                with FileLock(folder.with_suffix(".lock"), timeout=1):
                    if not folder.is_dir():
                        _build(names, pins, folder)
            except Timeout:
                checkpoint()
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _failed(names, getattr(error, "strerror", None) or "pip took too long.") from None
    return folder


def _build(names: Sequence[str], pins: Sequence[str], folder: Path) -> None:
    """pip resolves against what is installed, held where it is, so only additions are fetched."""
    prefix = f"{folder.name}.draft-"
    for abandoned in folder.parent.glob(f"{prefix}*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=prefix) as scratch:
        draft, held, report = (Path(scratch, name) for name in ("site", "held.txt", "report.json"))
        draft.mkdir()
        held.write_text("\n".join(pins))
        _pip(names, scratch, "--dry-run", f"--constraint={held}", f"--report={report}", *names)
        lacking = [each["metadata"] for each in json.loads(report.read_bytes())["install"]]
        if wheels := [f"{each['name']}=={each['version']}" for each in lacking]:
            _pip(names, scratch, "--no-deps", f"--target={draft}", *wheels)
        if hasattr(os, "sync"):
            os.sync()  # The rename must not outlast a power cut that its files do not.
        draft.rename(folder)


def _pip(names: Sequence[str], folder: str, *arguments: str) -> None:
    """Wheels only, since building anything else runs its author's code as the server."""
    flags = ["--only-binary=:all:", "--quiet", "--no-input", "--disable-pip-version-check"]
    done = subprocess.run(
        [sys.executable, "-E", "-P", "-m", "pip", "install", *flags, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=PIP_SECONDS,
        check=False,
    )
    if done.returncode:
        lines = done.stderr.splitlines()
        errors = [line.removeprefix("ERROR: ") for line in lines if line.startswith("ERROR")]
        # An index's address may hold a password, and this reaches the agent's owner.
        raise _failed(names, re.sub(r"\w+://\S+", "(address)", ". ".join(errors or lines[-1:])))


def _failed(names: Sequence[str], cause: str) -> AgentUnavailable:
    return AgentUnavailable(
        f"The arena could not install the packages that it offers ({', '.join(names)}): "
        f"{printable(cause[:600]).rstrip('.')}. This is no fault of the agent. Its organiser "
        "should check that each has a wheel on the index."
    )


def check_requirements(text: str, offered: Sequence[str]) -> None:
    """Refuses a requirements.txt that this process does not meet already. It installs nothing."""
    if unmet := list(_unmet(text)):
        extra = f" It also offers: {', '.join(offered)}." if offered else ""
        raise UnreadableAgent(
            f"requirements.txt asks for {'; '.join(unmet[:10])}. An upload installs nothing, and "
            f"can import the packages that come with Arena.{extra} Remove or loosen that line, "
            "put a pure Python package's folder among your files, or ask the organiser to offer it."
        )


def _unmet(text: str) -> Iterator[str]:
    for whole in text.replace("\r", "").replace("\\\n", " ").splitlines():
        line = re.sub(r"(^|\s)(#|--hash\b).*", "", whole).strip()
        if not line or INDEX_OPTION.match(line):
            continue
        wanted = _parse(line)
        if wanted is None:
            yield f"{line!r:.100}, which is not a package's name"
        elif wanted.marker is None or wanted.marker.evaluate():
            version = _version(wanted.name)
            if version is None:
                yield f"{wanted}, which is not offered"
            elif not wanted.specifier.contains(version, prereleases=True):
                yield f"{wanted}, but the version here is {version}"


def _parse(text: str) -> Requirement | None:
    try:
        wanted = Requirement(text) if len(text) <= LONGEST_REQUIREMENT else None
    except InvalidRequirement:
        return None
    if wanted is None or wanted.url or ARCHIVE_NAME.search(wanted.name):
        return None
    wanted.name = canonicalize_name(wanted.name)
    return wanted


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
