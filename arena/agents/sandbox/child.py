"""One child process, held to its deadline and its caps from outside."""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, cast

import psutil

from arena.agents.base import AgentFault
from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.balance import Balance, Stopwatch, running_balance
from arena.agents.sandbox.launch import SCRATCH_BYTES, Launch
from arena.agents.sandbox.log import Log, printable
from arena.agents.sandbox.scratch import MOST_ENTRIES, Scratch
from arena.agents.sandbox.wire import Garbled, Message, read_message, write_message
from arena.errors import (
    AgentUnavailable,
    BadInput,
    IncompatibleAgent,
    MissingOption,
    UnreadableAgent,
)
from arena.games.decisions import Fault
from arena.preemption import checkpoint, current_control

WATCH_SECONDS = 0.05
HEADER_BYTES = 16 * MEGABYTE
LONGEST_REASON = 4000
MOST_STRETCH = 4
"""However busy the machine is, a call ends after this many times its deadline."""
REFUSALS = {kind.__name__: kind for kind in (BadInput, IncompatibleAgent, UnreadableAgent)}


class Stopped(AgentFault):
    """A fault that ended the child, so that the next call has to start another."""

    bodes_ill = True
    """It is likely to happen in other episodes too, unlike the end of one's time bank."""


class Displaced(Stopped):
    """It found the GPU full. Its next child runs on the CPU, and can be asked the same."""

    bodes_ill = False


@dataclass(frozen=True)
class Deadline:
    seconds: float
    setting: str
    """What to change for more time."""
    banked: bool = False
    """The call is charged to the running balance, and ends when that does."""

    def seconds_left(self) -> float:
        """What an agent is told: what its bank holds, if it has one."""
        return balance.left if self.banked and (balance := running_balance()) else self.seconds


@dataclass
class _Call:
    deadline: Deadline
    cancelled: threading.Event
    started: float
    balance: Balance | None = None
    starved: float = 0.0
    """How long the child was ready to run, but other processes had the processor."""
    sample: tuple[float, float] | None = None
    """The time and the child's processor time at the last look."""

    @property
    def seconds(self) -> float:
        return min(self.deadline.seconds, self.balance.left if self.balance else math.inf)

    def is_overdue(self, now: float) -> bool:
        credit = min(max(self.starved, 0), (MOST_STRETCH - 1) * self.seconds)
        return now - self.started - credit > self.seconds

    @property
    def lateness(self) -> str:
        if self.balance and self.balance.left <= self.deadline.seconds:
            return self.balance.reason
        return f"It gave no answer within {self.deadline.seconds:g} s ({self.deadline.setting})."


class Child:
    """Serves one thread at a time. Trouble raises `AgentFault`."""

    def __init__(self, launch: Launch, log: Log) -> None:
        try:
            self._scratch = Scratch() if launch.needs_scratch else None
        except OSError as error:
            raise AgentUnavailable(f"No folder could be made for it: {error.strerror}.") from None
        launch = launch.with_scratch(self._scratch.path) if self._scratch else launch
        self._launch, self._limits, self._log = launch, launch.limits, log
        self._failure: Stopped | None = None
        self._call: _Call | None = None
        self._last_active = time.monotonic()
        self._printed = 0
        self.memory = 0
        """Resident bytes when its caps were last checked; 0 for a child that has no caps."""
        self._frozen = False
        self._processes: list[psutil.Process] = []
        self._lock = threading.RLock()
        self._stopped = threading.Event()
        started: Future[subprocess.Popen[bytes]] = Future()
        threading.Thread(target=self._supervise, args=[started], daemon=True).start()
        try:
            self._process = started.result()
        except OSError as error:
            raise AgentUnavailable(f"No process could be started for it: {error}.") from None
        self._collector = threading.Thread(target=self._collect_output, daemon=True)
        self._collector.start()
        try:
            self.ask(None, self.load_deadline)
            with suppress(psutil.Error):
                leader = psutil.Process(self._process.pid)
                self._processes = [leader, *leader.children(recursive=True)]
        except AgentFault as failure:
            # No foreign code has run yet, so this is the machine's trouble.
            last_line = log.text().strip().rpartition("\n")[2]
            raise AgentUnavailable(f"Its process did not start. {failure} {last_line}") from None

    @property
    def alive(self) -> bool:
        return not self._stopped.is_set() and self._process.poll() is None

    @property
    def has_gpu(self) -> bool:
        return self._launch.gpu

    @property
    def load_deadline(self) -> Deadline:
        return Deadline(self._limits.load_seconds, self._limits.cite("load_seconds"))

    def load(self, request: Message) -> Message:
        """A request to read a file, whose failure refuses the file."""
        try:
            reply = self.ask(request, self.load_deadline, self._limits.max_unpacked_mb * MEGABYTE)
        except Displaced:
            raise
        except AgentFault as failure:
            raise UnreadableAgent(f"The file could not be loaded. {failure}") from None
        if "refusal" in reply.body:
            reason = tidy_reason(reply.body.get("reason"))
            option, choices = reply.body.get("option"), reply.body.get("choices")
            if isinstance(option, str) and isinstance(choices, list):
                choices = [tidy_reason(choice) for choice in choices[:100]]
                raise MissingOption(reason, tidy_reason(option), tuple(choices))
            raise REFUSALS.get(str(reply.body["refusal"]), UnreadableAgent)(reason)
        return reply

    def ask(self, request: Message | None, deadline: Deadline, room: int = MEGABYTE) -> Message:
        """Without a request, takes a further reply to the last one. `room` bounds its bytes."""
        balance = running_balance() if deadline.banked else None
        call = _Call(deadline, current_control().stop, time.monotonic(), balance)
        if balance is None:
            return self._ask(request, call, room)
        balance.require_time()
        watch = Stopwatch(self._processes)
        try:
            reply = self._ask(request, call, room)
        except Stopped as failure:
            if str(failure) == balance.reason:
                failure.bodes_ill, balance.left = balance.left > balance.whole / 2, 0.0
            raise
        finally:
            balance.charge(watch.seconds(call.starved, MOST_STRETCH))
        balance.require_time()
        return reply

    def _exchange(self, request: Message | None, room: int) -> Message:
        if request:
            write_message(cast(IO[bytes], self._process.stdin), request)
        return read_message(cast(IO[bytes], self._process.stdout), room, HEADER_BYTES)

    def _ask(self, request: Message | None, call: _Call, room: int) -> Message:
        stop = call.cancelled
        with self._lock:
            self._call, self._printed = call, 0
            self._freeze(False)
        try:
            reply = self._exchange(request, room)
        except Garbled as problem:
            raise self.reject(str(problem)) from None
        except (EOFError, OSError, ValueError):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            self._stop(Fault.CRASH, f"Its process ended{_cause(self._process.returncode)}.")
            self.close()
            if stop.is_set():
                checkpoint()
            raise cast(AgentFault, self._failure) from None
        except BaseException:
            self.close()
            raise
        finally:
            self._call, self._last_active = None, time.monotonic()
        if "crash" in reply.body and reply.body.get("gpu") and self._launch.gpu:
            self.close()
            raise Displaced(Fault.CRASH, tidy_reason(reply.body["crash"]))
        if "crash" in reply.body:
            raise AgentFault(Fault.CRASH, tidy_reason(reply.body["crash"]))
        return reply

    def reject(self, problem: str) -> AgentFault:
        """Stop a child whose reply makes no sense; what follows it could not be trusted."""
        self._stop(Fault.CRASH, f"Its process sent a reply that cannot be used: {problem}.")
        self.close()
        return cast(AgentFault, self._failure)

    def close(self) -> None:
        self._kill()
        self._process.wait()
        if self._scratch:
            self._scratch.remove()
        self._collector.join(1)
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError, ValueError):
                cast(IO[bytes], pipe).close()

    def _supervise(self, started: "Future[subprocess.Popen[bytes]]") -> None:
        """Linux ends a child with the thread that started it, so that thread is this one."""
        try:
            process = self._process = _spawn(self._launch)
        except OSError as error:
            started.set_exception(error)
            return
        started.set_result(process)
        while not self._stopped.wait(WATCH_SECONDS):
            with self._lock:
                self._enforce_limits()

    def _enforce_limits(self) -> None:
        now, call = time.monotonic(), self._call
        if call:
            self._note_starvation(call, now)
        if call and call.cancelled.is_set():
            self._stop(Fault.CRASH, "Its job was stopped.")
        elif call and call.is_overdue(now):
            self._stop(Fault.TIMEOUT, call.lateness)
        elif self._launch.isolated and not self._frozen:
            self._check_caps()
            if not call and now - self._last_active > WATCH_SECONDS:
                # Otherwise it could go on computing in other agents' time.
                self._freeze(True)

    def _note_starvation(self, call: _Call, now: float) -> None:
        """Other people's work on the machine must not cost an agent its move."""
        with suppress(psutil.Error):
            used = sum(sum(member.cpu_times()[:2]) for member in self._processes)
            ready = any(member.status() == psutil.STATUS_RUNNING for member in self._processes)
            if call.sample and ready:
                call.starved += (now - call.sample[0]) - (used - call.sample[1])
            call.sample = now, used

    def _check_caps(self) -> None:
        with suppress(psutil.Error):
            threads = sum(member.num_threads() for member in self._processes)
            memory = self.memory = sum(member.memory_info().rss for member in self._processes)
            if threads > self._limits.child_threads:
                self._exceed("started too many threads", "child_threads")
            elif memory > self._limits.child_memory_mb * MEGABYTE:
                self._exceed("used too much memory", "child_memory_mb")
        if self._scratch and self._scratch.exceeds(SCRATCH_BYTES, self._process.pid):
            most = f"{SCRATCH_BYTES // MEGABYTE} MB or {MOST_ENTRIES} files"
            self._stop(Fault.CRASH, f"It wrote more than {most}, and was stopped.")

    def _collect_output(self) -> None:
        with cast(IO[bytes], self._process.stderr) as pipe:
            while data := os.read(pipe.fileno(), 2**16):
                self._log.add(data)
                self._printed += len(data)
                if self._printed > self._limits.child_output_mb * MEGABYTE:
                    self._exceed("printed too much in one move", "child_output_mb")

    def _exceed(self, what: str, limit: str) -> None:
        self._stop(Fault.CRASH, f"It {what} ({self._limits.cite(limit)}), and was stopped.")

    def _stop(self, fault: Fault, reason: str) -> None:
        with self._lock:
            if self._failure is None:
                self._failure = Stopped(fault, reason)
                self._log.add(f"\n[arena] {reason}\n".encode())
            self._kill()

    def _freeze(self, frozen: bool) -> None:
        # Only Linux ends a stopped child when its parent dies.
        if frozen != self._frozen and sys.platform == "linux" and not self._stopped.is_set():
            self._frozen = frozen
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def _kill(self) -> None:
        with self._lock:
            if self._stopped.is_set():
                return
            if sys.platform == "win32":
                self._process.kill()
            else:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
            self._stopped.set()


def tidy_reason(text: object) -> str:
    return printable(text[:LONGEST_REASON]) if isinstance(text, str) else "No reason was given."


def _spawn(launch: Launch) -> "subprocess.Popen[bytes]":
    pipe = subprocess.PIPE
    process = subprocess.Popen(
        [*launch.command, json.dumps({**launch.orders, "parent": os.getpid()})],
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=launch.environment,
        start_new_session=True,
    )
    if sys.platform == "linux":
        import fcntl

        # A batch then crosses in one or two context switches instead of dozens.
        with suppress(OSError):
            fcntl.fcntl(cast(IO[bytes], process.stdin), fcntl.F_SETPIPE_SZ, MEGABYTE)
    return process


def _cause(status: int | None) -> str:
    if status is None:
        return ""
    # bubblewrap reports a signal as a shell does.
    number = -status if status < 0 else status - 128
    if number in set(signal.Signals):
        return f" on signal {signal.Signals(number).name}"
    return f" with status {status}"
