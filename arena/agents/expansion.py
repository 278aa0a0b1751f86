"""From a pattern or a folder to several specs, each with a name of its own."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena.agents.patterns import WILDCARD, files_of, telling_names
from arena.agents.spec import (
    HOUSE_NAME,
    OPTION_BOUNDARY,
    PREFIXED,
    AgentSpec,
    parse_spec,
    split_members,
    split_options,
    team_spec,
)
from arena.errors import BadInput, NoMatch


def parse_specs(
    text: str, more_options: Mapping[str, Any] | None = None, *, house: Collection[str] = ()
) -> list[AgentSpec]:
    """As `parse_spec`, for text that may name several. `house` names win over folders."""
    source, options = split_options(text)
    if source.startswith("team:") and WILDCARD.search(source):
        members = [parse_specs(each, house=house) for each in split_members(source[5:])]
        label = options.pop("name", None)
        return labelled(teams_of(members, {**options, **(more_options or {})}), label)
    word = HOUSE_NAME.fullmatch(source)
    if PREFIXED.match(text) or (word and word[1] in house):
        return [parse_spec(text, more_options)]
    # The longest first, since a sweep's folders have names such as `lr=3e-4,seed=1`.
    for end in [len(text), *reversed([found.start() for found in OPTION_BOUNDARY.finditer(text)])]:
        if os.path.isfile(os.path.expanduser(text[:end])):  # noqa: PTH111, PTH113
            return [parse_spec(text, more_options)]
        if files := files_of(text[:end]):
            options = split_options(text[end:])[1]
            label = options.pop("name", None)
            options |= more_options or {}
            if files == [Path(text[:end]).expanduser()]:
                # The folder is itself the agent, so it is named as a file would be.
                return [AgentSpec("file", str(files[0]), options, label)]
            return labelled(file_specs(files, options), label)
    if house or not word:
        require_files(source)
    return [parse_spec(text, more_options)]


def require_files(source: str) -> None:
    """Explains a pattern or a folder that gave no files."""
    if os.path.isdir(os.path.expanduser(source)):  # noqa: PTH111, PTH112
        raise NoMatch(f"{source} is a folder with no checkpoint in it. Check the path.")
    if WILDCARD.search(source):
        raise NoMatch(f"{source!r} matches no agent's file. Check the pattern.")
    if source.endswith(("/", os.sep)):
        raise NoMatch(f"The folder {source} does not exist. Check the path.")


def file_specs(files: Sequence[Path], options: Mapping[str, Any]) -> list[AgentSpec]:
    return [
        AgentSpec("file", str(path), _with_own_statistics(path, options), name, named_by_path=True)
        for path, name in zip(files, telling_names(files), strict=True)
    ]


def _with_own_statistics(model: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    """A pattern in `normalize` picks the file beside the model that has the model's numbers."""
    pattern = str(options.get("normalize", ""))
    if not WILDCARD.search(pattern):
        return dict(options)
    beside = glob.glob(pattern, root_dir=model.parent)  # noqa: PTH207
    numbers = re.findall(r"\d+", model.stem)
    own = [name for name in beside if re.findall(r"\d+", Path(name).stem) in (numbers, [])]
    if len(own) != 1:
        raise NoMatch(
            f"Beside {model}, {len(own)} files match normalize={pattern} and have the same "
            "numbers in their names. There must be one."
        )
    return {**options, "normalize": str((model.parent / own[0]).absolute())}


def labelled(specs: list[AgentSpec], label: str | None) -> list[AgentSpec]:
    """A name that is given to several goes before each one's own: `ppo/seed1`."""
    if label is None:
        return specs
    names = [f"{label}/{spec.name}" for spec in specs] if len(specs) > 1 else [label]
    return [
        replace(spec, label=name, named_by_path=False)
        for spec, name in zip(specs, names, strict=True)
    ]


def teams_of(members: Sequence[list[AgentSpec]], options: Mapping[str, Any]) -> list[AgentSpec]:
    """The first match of each member's pattern, then the second. A single agent is in all."""
    several = [each for each in members if len(each) > 1]
    if not several:
        return [team_spec([each[0] for each in members], options)]
    first = several[0]
    for other in several:
        folders = [[Path(spec.source).parent for spec in each] for each in (first, other)]
        runs = [telling_names(each, suffixes=True) for each in folders]
        # Unless all lie in one folder, a missing file would pair members of different runs.
        by_folder = len(set(folders[0])) > 1 and runs[0] != runs[1]
        if len(other) != len(first) or by_folder:
            listed = (", ".join(spec.name for spec in each[:8]) for each in (first, other))
            raise BadInput(
                f"A team's patterns must match the same runs, but they match {' and '.join(listed)}"
                ". Narrow them."
            )
    teams = (
        team_spec([each[n % len(each)] for each in members], options, spec.name)
        for n, spec in enumerate(first)
    )
    return [replace(team, named_by_path=True) for team in teams]


def told_apart(specs: Sequence[AgentSpec], *, every: bool = False) -> list[AgentSpec]:
    """If different files would share a name, they are named by what differs in their paths.

    With `every`, the files of all patterns are named together even if no names clash.
    """
    paths = {n: path for n, spec in enumerate(specs) if (path := _naming_path(spec))}
    by_name = defaultdict(set)
    for n, path in paths.items():
        by_name[specs[n].name].add(os.path.abspath(path))  # noqa: PTH100
    clashing = {n for n in paths if len(by_name[specs[n].name]) > 1}
    if every or any(specs[n].named_by_path for n in clashing):
        clashing |= {n for n in paths if specs[n].named_by_path}
    names = dict(zip(clashing, telling_names([paths[n] for n in clashing]), strict=True))
    return [
        replace(spec, label=names[n], named_by_path=True) if n in names else spec
        for n, spec in enumerate(specs)
    ]


def _naming_path(spec: AgentSpec) -> str | None:
    if spec.label and not spec.named_by_path:
        return None
    files = [each for each in spec.members or [spec] if each.kind == "file" and not each.downloaded]
    files = [each for each in files if each.named_by_path] or files
    return files[0].source if files else None
