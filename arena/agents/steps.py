"""Which training step a checkpoint is from, and which run it belongs to."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from arena.agents.patterns import telling_names

STEP_DETAIL = "training_steps"
"""The key, in a profile's details, of the step that the file itself records."""
_COUNT = r"(?<![\d.])(\d{1,15}(?:\.\d+(?=[kKMe]))?(?:e\+?\d\d?)?)([kKM](?![a-z]))?(?!\.?\d)"
_NAMED = (
    rf"{_COUNT}[\W_]*(?i:(?:time)?steps|frames)(?![\W_]*\d)",
    rf"(?i:steps?|frames?)[\W_]*{_COUNT}",
    rf"(?i:iter(?:ation)?|update|epoch|episode|ckpt|checkpoint)s?[\W_]*{_COUNT}",
)
_SEED = re.compile(r"(?i)(?:seed|run)[\W_]*\d+")
_FACTORS = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6}


def steps_in_names(paths: Sequence[str]) -> list[int | None]:
    """A number that is called a step, or else the last that not all the names have."""
    files = [Path(path) for path in paths]
    # PyMARL and RLlib give each step a folder, whose files are always called the same.
    by_folder = len({file.name for file in files}) == 1
    texts = []
    for file, telling in zip(files, telling_names(files), strict=True):
        folder = telling if len(files) > 1 else file.parent.name
        plain = by_folder and not re.search(r"\d\d|[\W_]\d|^\d", file.stem)
        texts.append(_SEED.sub("", folder if plain else file.stem))
    counts = [re.findall(_COUNT, text) for text in texts]
    common = set.intersection(*map(set, counts)) if len(set(texts)) > 1 else set()
    steps: list[int | None] = []
    for text, found in zip(texts, counts, strict=True):
        named = [each for pattern in _NAMED for each in re.findall(pattern, text)]
        chosen = [each for each in [*named, *reversed(found)] if each not in common]
        steps.append(round(float(chosen[0][0]) * _FACTORS[chosen[0][1]]) if chosen else None)
    return steps


def choose_steps(in_files: Sequence[int | None], paths: Sequence[str]) -> list[int | None]:
    """The files' own, unless the names tell more of them apart, as when a counter was reset."""
    in_names = steps_in_names(paths)
    own, named = (len(set(steps) - {None}) for steps in (in_files, in_names))
    first, second = (in_files, in_names) if own >= named else (in_names, in_files)
    return [other if step is None else step for step, other in zip(first, second, strict=True)]


def runs_of(paths: Sequence[str], steps: Sequence[int | None]) -> list[str | None]:
    """Where folders repeat each other's steps, each is a run, named by what differs."""
    for up in (0, 1):
        folders = [str(Path(path).absolute().parent.joinpath(*[".."] * up)) for path in paths]
        names = telling_names(folders, suffixes=True)
        places = {(name, step) for name, step in zip(names, steps, strict=True) if step is not None}
        repeated = max(Counter(step for _, step in places).values(), default=0) > 1
        if repeated and max(Counter(name for name, _ in places).values()) > 1:
            return [*names]
    return [None] * len(paths)
