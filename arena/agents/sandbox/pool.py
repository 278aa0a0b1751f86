"""Keeps children warm, within a count for the process and a total of memory for its family."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from arena.agents import gpus
from arena.agents.base import AgentFault
from arena.agents.limits import MEGABYTE, Limits
from arena.agents.sandbox.child import Child, Displaced, Stopped
from arena.agents.sandbox.launch import Launch
from arena.agents.sandbox.log import Log
from arena.agents.sandbox.memory import Usage, exchange, is_full, to_evict
from arena.agents.sandbox.wire import Message
from arena.errors import AgentUnavailable, BadInput
from arena.games.decisions import Fault
from arena.machine import out_of_memory_kills
from arena.preemption import checkpoint, current_control

STOPS_BEFORE_GIVING_UP = 3
TRIM_SECONDS = 0.25


class GivenUp(AgentFault):
    """The agent is asked nothing more in this shard."""


@dataclass(eq=False)
class _Place:
    owner: object
    child: Child | None = None
    holder: Callable[[], object] = lambda: None
    """A weak reference. While that exists, the child keeps state for it, and serves no other."""
    last_used: float = field(default_factory=time.monotonic)

    @property
    def pinned(self) -> bool:
        return self.holder() is not None

    def usage(self, *, busy: bool) -> Usage:
        size = self.child.memory if self.child else 0
        return Usage(self.last_used, size, "busy" if busy else "pinned" if self.pinned else "idle")


class _Pool:
    """A child is lent for one call, so a full pool makes callers wait but never deadlocks."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[_Place] = []
        """The longest idle first."""
        self._busy: list[_Place] = []
        self._total = 0
        self._trimming = False

    def take(self, owner: object, limits: Limits, holder: object = None) -> _Place:
        """A warm child of this owner's, or an empty place in which to start one."""
        most, most_each = limits.max_children, limits.max_children_per_agent
        with self._changed:
            self._total = limits.children_memory_mb * MEGABYTE
            self._changed.wait_for(
                lambda: len(self._busy) < most and len(_owned(owner, self._busy)) < most_each
            )
            idle = _owned(owner, self._idle)
            warm = [each for each in idle if each.holder() is holder]
            if warm := warm or [each for each in idle if not each.pinned]:
                self._idle.remove(warm[-1])
            self._busy.append(place := _Place(owner, warm[-1].child if warm else None))
            if holder is not None:
                place.holder = weakref.ref(holder)
            if warm:
                return place
            if not self._trimming:
                self._trimming = True
                threading.Thread(target=self._keep_trimming, name="trim", daemon=True).start()
            excess = max(len(self._busy) + len(self._idle) - most, 0)
            evicted = self._remove([each for each in self._idle if not each.pinned][:excess])
        _close(evicted)
        return place

    def give_back(self, place: _Place) -> None:
        with self._changed:
            self._busy.remove(place)
            if place.child:
                place.last_used = time.monotonic()
                self._idle.append(place)
            self._changed.notify_all()

    def dismiss(self, owner: object) -> None:
        with self._changed:
            leaving = self._remove(_owned(owner, self._idle))
        _close(leaving)

    def make_room(self, limits: Limits) -> None:
        """For a new child. The wait is before its deadline begins, and so is never a fault."""
        due = time.monotonic() + limits.load_seconds
        while is_full(self._trim(), self._total):
            if current_control().stop.is_set():  # It holds a place, so it must not pause here.
                checkpoint()
            if time.monotonic() > due:
                total = limits.cite("children_memory_mb")
                raise AgentUnavailable(f"Other agents are using all the memory ({total}).")
            time.sleep(TRIM_SECONDS)

    def _trim(self) -> list[Usage]:
        """Closes this process's idle children that are past the total. Gives what was in use."""
        with self._changed:
            own = {p: p.usage(busy=p in self._busy) for p in self._busy + self._idle if p.child}
            usages = [*own.values(), *exchange(list(own.values()))]
            leaving = to_evict(usages, self._total)
            evicted = self._remove([place for place in own if own[place] in leaving])
        _close(evicted)
        return usages

    def _keep_trimming(self) -> None:
        """Children grow, and another process may need the room while this one rests."""
        while True:
            time.sleep(TRIM_SECONDS)
            self._trim()
            with self._changed:
                if not (self._busy or self._idle):
                    exchange([])
                    self._trimming = False
                    return

    def _remove(self, places: list[_Place]) -> list[_Place]:
        self._idle = [place for place in self._idle if place not in places]
        return places


def _owned(owner: object, places: list[_Place]) -> list[_Place]:
    return [place for place in places if place.owner is owner]


def _close(places: list[_Place]) -> None:
    for place in places:
        if place.child:
            place.child.close()


_pool = _Pool()


def _forget_children() -> None:
    global _pool
    _pool = _Pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_children)


class AgentChildren:
    """The children of one agent. One that has crashed or was stopped is replaced when needed."""

    def __init__(self, launch: Launch, log: Log, kind: type[Child] = Child) -> None:
        self.launch, self.log, self._kind = launch, log, kind
        self._setup: list[Message] = []
        """The requests that make a new child like the first."""
        self._owner = owner = object()
        self._kills_seen = out_of_memory_kills()
        self._gpu_from = 0.0
        """Until then, its new children run on the CPU."""
        self._dismiss = weakref.finalize(self, lambda: _pool.dismiss(owner))

    def load(self, request: Message) -> Message:
        """Send a request that every later child will be sent too."""
        try:
            with self.child() as child:
                reply = child.load(request)
        except Displaced:
            return self.load(request)
        self._setup.append(request)
        return reply

    @contextmanager
    def playing(self, memory: dict[str, Any], holder: object = None) -> Iterator[Child]:
        """A child for moves of the shard with this memory; call `answered` after each reply.

        An agent that keeps hanging or dying is not asked again in that shard, which would
        otherwise take a deadline or a restart for each of its thousands of moves. While a
        `holder` exists, it gets the same child each time, and nothing else does.
        """
        checkpoint()
        stops: list[Stopped] = memory.setdefault("stops", [])
        if len(stops) >= STOPS_BEFORE_GIVING_UP:
            raise GivenUp(stops[-1].fault, f"{stops[-1]} That happened {len(stops)} times running.")
        try:
            with self.child(holder) as child:
                yield child
        except Stopped as failure:
            stops += [failure] if failure.bodes_ill else []
            raise

    @staticmethod
    def answered(memory: dict[str, Any]) -> None:
        memory["stops"].clear()

    @contextmanager
    def child(self, holder: object = None) -> Iterator[Child]:
        place = _pool.take(self._owner, self.launch.limits, holder)
        try:
            if place.child and not place.child.alive:
                place.child.close()
                place.child = None
                if place.pinned:
                    self._require_no_kills()
            elif place.child and self._may_use_gpu and not (place.child.has_gpu or place.pinned):
                place.child.close()
                place.child = None
            yield place.child or self._start(place)
        except Displaced:
            self._leave_gpu()
            raise
        except BaseException as error:
            # After anything but a whole reply, more may be waiting in the pipe.
            if place.child and not isinstance(error, AgentFault | BadInput):
                place.child.close()
            elif place.child and not place.child.alive:
                self._require_no_kills()
            raise
        finally:
            if place.child and not (place.child.alive and self._dismiss.alive):
                place.child.close()
                place.child = None
            _pool.give_back(place)

    @property
    def _may_use_gpu(self) -> bool:
        return self.launch.gpu and time.monotonic() >= self._gpu_from

    def _leave_gpu(self) -> None:
        self._gpu_from = time.monotonic() + gpus.RETRY_SECONDS
        gpus.note_full()

    def _start(self, place: _Place) -> Child:
        _pool.make_room(self.launch.limits)
        self._kills_seen = out_of_memory_kills()
        launch = self.launch if self._may_use_gpu else self.launch.without_gpu()
        child = place.child = self._kind(launch, self.log)
        try:
            for request in self._setup:
                child.load(request)
        except Displaced:
            self._leave_gpu()
            return self._start(place)
        except BadInput as error:
            child.close()
            raise Stopped(Fault.CRASH, f"It could not be restarted. {error}") from None
        return child

    def _require_no_kills(self) -> None:
        """A child may have ended for what others use. If it was its own fault, a retry shows it."""
        if self.launch.isolated and out_of_memory_kills() > self._kills_seen:
            raise AgentUnavailable("Its process ended while the machine was out of memory.")

    def close(self, *, keep_files: bool = False) -> None:
        self._dismiss()
        if self.launch.files and not keep_files:
            self.launch.files.cleanup()
