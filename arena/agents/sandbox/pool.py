"""Keeps children warm, within a bound for the whole process."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from arena.agents.base import AgentFault
from arena.agents.sandbox.child import Child, Stopped
from arena.agents.sandbox.launch import Launch
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.wire import Message
from arena.errors import BadInput
from arena.games.decisions import Fault

STOPS_BEFORE_GIVING_UP = 3


class GivenUp(AgentFault):
    """The agent is asked nothing more in this shard."""


class _Pool:
    """A child is lent for one call, so a full pool makes callers wait but never deadlocks."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[tuple[object, Child]] = []
        """With their owners, the longest idle first."""
        self._busy: list[object] = []

    def take(self, owner: object, *, most: int, most_each: int) -> Child | None:
        """A warm child of this owner's, or None and the right to start one."""
        with self._changed:
            self._changed.wait_for(
                lambda: len(self._busy) < most and self._busy.count(owner) < most_each
            )
            self._busy.append(owner)
            for entry in reversed(self._idle):
                if entry[0] is owner:
                    self._idle.remove(entry)
                    return entry[1]
            excess = max(len(self._busy) + len(self._idle) - most, 0)
            evicted, self._idle = self._idle[:excess], self._idle[excess:]
        for _, child in evicted:
            child.close()
        return None

    def give_back(self, owner: object, child: Child | None) -> None:
        with self._changed:
            self._busy.remove(owner)
            if child:
                self._idle.append((owner, child))
            self._changed.notify_all()

    def dismiss(self, owner: object) -> None:
        with self._changed:
            leaving = [child for whose, child in self._idle if whose is owner]
            self._idle = [entry for entry in self._idle if entry[0] is not owner]
        for child in leaving:
            child.close()


_pool = _Pool()


def _forget_children() -> None:
    global _pool
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_children)


class AgentChildren:
    """The children of one agent. One that has crashed or was stopped is replaced when needed."""

    def __init__(self, launch: Launch, log: Log) -> None:
        self.launch, self.log = launch, log
        self._setup: list[Message] = []
        """The requests that make a new child like the first."""
        self._owner = owner = object()
        self._dismiss = weakref.finalize(self, lambda: _pool.dismiss(owner))

    def load(self, request: Message) -> Message:
        """Send a request that every later child will be sent too."""
        with self.child() as child:
            reply = child.load(request)
        self._setup.append(request)
        return reply

    @contextmanager
    def playing(self, memory: dict[str, Any]) -> Iterator[Child]:
        """A child for moves of the shard with this memory; call `answered` after each reply.

        An agent that keeps hanging or dying is not asked again in that shard, which would
        otherwise take a deadline or a restart for each of its thousands of moves.
        """
        stops: list[Stopped] = memory.setdefault("stops", [])
        if len(stops) >= STOPS_BEFORE_GIVING_UP:
            raise GivenUp(stops[-1].fault, f"{stops[-1]} That happened {len(stops)} times running.")
        try:
            with self.child() as child:
                yield child
        except Stopped as failure:
            stops.append(failure)
            raise

    @staticmethod
    def answered(memory: dict[str, Any]) -> None:
        memory["stops"].clear()

    @contextmanager
    def child(self) -> Iterator[Child]:
        limits = self.launch.limits
        child = _pool.take(
            self._owner, most=limits.max_children, most_each=limits.max_children_per_agent
        )
        try:
            if child and not child.alive:
                child.close()
                child = None
            child = child or self._start()
            yield child
        except BaseException as error:
            # After anything but a whole reply, more may be waiting in the pipe.
            if child and not isinstance(error, AgentFault | BadInput):
                child.close()
            raise
        finally:
            if child and not (child.alive and self._dismiss.alive):
                child.close()
                child = None
            _pool.give_back(self._owner, child)

    def _start(self) -> Child:
        child = Child(self.launch, self.log)
        try:
            for request in self._setup:
                child.load(request)
        except BadInput as error:
            child.close()
            raise Stopped(Fault.CRASH, f"It could not be restarted. {error}") from None
        return child

    def close(self) -> None:
        self._dismiss()
