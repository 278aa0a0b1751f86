"""Finds a curve's checkpoints, while a trainer may still be writing, replacing or deleting them."""

import time
from collections.abc import Sequence
from dataclasses import replace

from arena.agents.expansion import told_apart
from arena.agents.spec import AgentSpec, distinct_names
from arena.agents.steps import STEP_DETAIL, choose_steps, runs_of
from arena.errors import BadInput, UnreadableAgent
from arena.leaderboards.curve import Checkpoint
from arena.local.curves.store import Facts, Store
from arena.local.field import Field, Stamp, stamp_of
from arena.matchmaking.curve import MOST_CHECKPOINTS


class Finder:
    def __init__(self, field: Field, store: Store) -> None:
        self.field, self.store = field, store
        self.present: set[str] = set()
        """The keys of those that can play now."""
        self.unreadable: dict[str, UnreadableAgent] = {}
        self._found: dict[tuple[str, str], AgentSpec] = {}
        """By source and key. A file that has gone or changed keeps its point."""
        self._keys: dict[tuple[str, Stamp], str | UnreadableAgent] = {}

    def look(self, specs: Sequence[AgentSpec], *, settled_seconds: float = 0.0) -> None:
        """One that was written in the last `settled_seconds` is left for later."""
        if len(specs) > MOST_CHECKPOINTS:
            raise BadInput(f"A curve has at most {MOST_CHECKPOINTS} points. Narrow the pattern.")
        here, self.unreadable = {}, {}
        for spec in specs:
            source, stamp = _source(spec), stamp_of(spec)
            if any(0 <= time.time() - written / 1e9 < settled_seconds for _, written in stamp):
                continue
            if (source, stamp) not in self._keys:
                key = self._identify(spec, stamp)
                if stamp_of(spec) != stamp:
                    continue
                self._keys[source, stamp] = key
            if isinstance(key := self._keys[source, stamp], UnreadableAgent):
                self.unreadable[spec.name] = key
            else:
                here[source, key] = spec
                self.field.enter(key, _without_step(spec), stamp)
        self.present = {key for _, key in here}
        gone = {found: spec for found, spec in self._found.items() if found[1] not in self.present}
        self._found = gone | here

    @property
    def found(self) -> set[tuple[str, str]]:
        return set(self._found)

    def any_changed(self) -> bool:
        """Whether a file that could play at the last look has been deleted or written since."""
        specs = [spec for (_, key), spec in self._found.items() if key in self.present]
        return any((_source(spec), stamp_of(spec)) not in self._keys for spec in specs)

    def _identify(self, spec: AgentSpec, stamp: Stamp) -> str | UnreadableAgent:
        if not str(spec.options.get("step", 0)).isdecimal():
            raise BadInput(f"The step of {spec.name} must be a whole number, as in step=1000.")
        spec = _without_step(spec)
        self.store.recall(key := self.store.key_of(spec, len(self._keys)))
        if key not in self.store.facts:
            self.field.enter(key, spec, stamp)
            try:
                profile = self.field.profile(key)
            except UnreadableAgent as error:
                return error
            step = profile.details.get(STEP_DETAIL)
            self.store.add_facts(key, Facts(step=step, roles=profile.roles, slow=profile.slow))
        return key

    def checkpoints(self) -> list[Checkpoint]:
        keys, specs = [key for _, key in self._found], list(self._found.values())
        names = distinct_names(
            [spec.name for spec in told_apart([*map(_without_step, specs)], every=True)]
        )
        paths = [
            next((e.source for e in s.members or [s] if e.kind == "file"), s.name) for s in specs
        ]
        steps = choose_steps([self.store.facts[key].step for key in keys], paths)
        steps = [
            int(spec.options["step"]) if "step" in spec.options else step
            for spec, step in zip(specs, steps, strict=True)
        ]
        return list(map(Checkpoint, keys, names, steps, runs_of(paths, steps)))


def _without_step(spec: AgentSpec) -> AgentSpec:
    return replace(spec, options={k: v for k, v in spec.options.items() if k != "step"})


def _source(spec: AgentSpec) -> str:
    parts = [(e.source, id(e.target), dict(e.options)) for e in (spec, *spec.members)]
    return repr(parts)
