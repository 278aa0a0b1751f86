"""Lets an author's code that counts on a GPU run in a child that has none."""

import re
import sys
from collections.abc import Callable
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from arena.agents.checkpoints.bundle import Bundle

SETTINGS = (".py", ".json", ".yaml", ".yml", ".toml")


def insists_on_gpu(bundle: Bundle) -> bool:
    """Whether it names CUDA anywhere but on a line that asks if there is a GPU."""
    texts = (bundle.read(name) or b"" for name in bundle.names if name.endswith(SETTINGS))
    lines = (line for text in texts if b"cuda" in text for line in re.split(rb"[\r\n]", text))
    return any(b"cuda" in line and b"is_available" not in line for line in lines)


def prepare_torch(*, redirect: bool) -> None:
    """Once the author imports it, since most never do. `redirect` slows each call a little."""

    def prepare() -> None:
        from arena.agents.checkpoints import devices

        if not devices.find_gpu():
            devices.load_onto_cpu()
            if redirect:
                devices.stand_in_for_gpu()

    if "torch" in sys.modules:
        prepare()
    else:
        sys.meta_path.insert(0, _AfterImport("torch", prepare))


class _AfterImport(MetaPathFinder):
    def __init__(self, name: str, then: Callable[[], None]) -> None:
        self._name, self._then, self._finding = name, then, False

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name != self._name or self._finding:
            return None
        self._finding = True
        try:
            spec = find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_prepare(module: ModuleType) -> None:
                run(module)
                self._then()

            spec.loader.exec_module = run_and_prepare  # type: ignore[method-assign]
        return spec
