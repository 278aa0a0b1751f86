"""Keeps `from pettingzoo.utils import agent_selector` working, as most environments write it.

Up to PettingZoo 1.24 that name was the class; now it is the module that holds `AgentSelector`.
The module is made to act as the class too. It stays the same object, so it does not matter
when an environment imported it.
"""

import importlib
from types import ModuleType
from typing import Any


class _SelectorModule(ModuleType):
    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return self.AgentSelector(*arguments, **named)

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return (self.AgentSelector,)

    def __instancecheck__(self, instance: object) -> bool:
        return isinstance(instance, self.AgentSelector)


def allow_old_selector() -> None:
    importlib.import_module("pettingzoo.utils.agent_selector").__class__ = _SelectorModule
