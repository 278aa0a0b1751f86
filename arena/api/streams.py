"""Streams a match's events to its spectators, with one database poll between them all."""

import asyncio
import threading
from bisect import bisect_right
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse

from arena.errors import StoreUnavailable, TooMany
from arena.machine import file_limit
from arena.services.matches.events import EVENTS_AT_ONCE, LiveEvent, events_after
from arena.services.site import Site
from arena.workers.dispatcher import broker_of
from arena.workers.loop_guard import LoopGuard

POLL_SECONDS = 0.15
# Redis brings the news, and a poll is only in case it dropped some.
NUDGED_POLL_SECONDS = 2.0
# Each delivery costs a write to every spectator, so a crowd gets more events less often.
SECONDS_PER_SPECTATOR, LONGEST_GATHERING_SECONDS = 0.0025, 1.0
# Proxies close a connection that stays silent.
PING_SECONDS = 15.0
RETRY_SECONDS = 10


class EventStream(StreamingResponse):
    """Of events that are already encoded. FastAPI's own encodes and writes them one by one."""

    media_type = "text/event-stream"


@dataclass
class _Feed:
    numbers: list[int] = field(default_factory=list)
    encoded: list[bytes] = field(default_factory=list)
    ended: bool = False
    spectators: int = 0
    changed: asyncio.Condition = field(default_factory=asyncio.Condition)
    nudged: asyncio.Event = field(default_factory=asyncio.Event)
    poller: asyncio.Task[None] | None = None
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    @property
    def reached(self) -> int:
        return self.numbers[-1] if self.numbers else 0

    def add(self, event: LiveEvent) -> None:
        self.numbers.append(event.number)
        self.encoded.append(
            format_sse_event(data_str=event.data, event=event.kind, id=str(event.number))
        )

    async def wait_past(self, number: int) -> None:
        """Or until it is time for a ping."""
        with suppress(TimeoutError):
            async with asyncio.timeout(PING_SECONDS), self.changed:
                await self.changed.wait_for(lambda: self.ended or self.reached > number)


class EventHub:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._feeds: dict[str, _Feed] = {}
        self._streams: Counter[str] = Counter()
        """By address."""
        self.broker = broker_of(site)
        self.listening = False
        self._closed = threading.Event()
        if self.broker:
            threading.Thread(target=self._listen, name="listen", daemon=True).start()

    def close(self) -> None:
        """Ends every stream, since one that the server has to cancel logs a traceback."""
        self._closed.set()
        for match_id in list(self._feeds):
            self.nudge(match_id)

    @contextmanager
    def place_for(self, address: str) -> Iterator[None]:
        """A stream holds a file. Half of the files are kept for other requests and the stores."""
        settings, files = self._site.settings, file_limit()
        most = min(settings.max_streams, files // 2)
        if self._streams[address] >= settings.max_streams_per_address:
            raise TooMany(
                f"Your address has {settings.max_streams_per_address:,} event streams open, which "
                "is the limit (ARENA_MAX_STREAMS_PER_ADDRESS). Close one, or poll the match.",
                RETRY_SECONDS,
            )
        if self._streams.total() >= most:
            cause = "ARENA_MAX_STREAMS" if most == settings.max_streams else "half of `ulimit -n`"
            raise TooMany(
                f"This server has {most:,} event streams open, which is the limit ({cause}). "
                "Try again shortly, or poll the match.",
                RETRY_SECONDS,
            )
        self._streams[address] += 1
        try:
            yield
        finally:
            self._streams[address] -= 1
            if not self._streams[address]:
                del self._streams[address]

    async def follow(self, match_id: str, after: int) -> AsyncIterator[bytes]:
        """Every server-sent event after that number, until the match's last event."""
        feed = self._feeds.setdefault(match_id, _Feed())
        feed.poller = feed.poller or asyncio.create_task(self._poll(match_id, feed))
        feed.spectators += 1
        try:
            while not (feed.ended and after >= feed.reached):
                await feed.wait_past(after)
                first = bisect_right(feed.numbers, after)
                if batch := feed.encoded[first : first + EVENTS_AT_ONCE]:
                    after = feed.numbers[first + len(batch) - 1]
                    yield b"".join(batch)
                elif not feed.ended:
                    yield KEEPALIVE_COMMENT
        finally:
            feed.spectators -= 1
            if not feed.spectators:
                del self._feeds[match_id]
                feed.poller.cancel()

    def nudge(self, match_id: str) -> None:
        """There is news of this match, so look now. Any thread may call it."""
        if feed := self._feeds.get(match_id):
            feed.loop.call_soon_threadsafe(feed.nudged.set)

    def _listen(self) -> None:
        def hear(match_ids: list[str]) -> None:
            self.listening = True
            for match_id in match_ids:
                self.nudge(match_id)

        guard = LoopGuard("Listening for live events")
        while self.broker and not self._closed.is_set():
            with guard:
                self.broker.listen(hear, self._closed)
            self.listening = False
            self._closed.wait(1.0)

    async def _poll(self, match_id: str, feed: _Feed) -> None:
        while not feed.ended:
            feed.nudged.clear()
            if self._closed.is_set():
                async with feed.changed:
                    feed.ended = True
                    feed.changed.notify_all()
                return
            fresh: list[LiveEvent] = []
            with suppress(StoreUnavailable):
                fresh, more = await run_in_threadpool(self._read, match_id, feed.reached)
                async with feed.changed:
                    for event in fresh:
                        feed.add(event)
                    feed.ended = not more
                    if fresh or feed.ended:
                        feed.changed.notify_all()
            if len(fresh) < EVENTS_AT_ONCE:
                gathering = feed.spectators * SECONDS_PER_SPECTATOR
                await asyncio.sleep(min(gathering, LONGEST_GATHERING_SECONDS))
            if not fresh:
                pause = NUDGED_POLL_SECONDS if self.listening else POLL_SECONDS
                with suppress(TimeoutError):
                    await asyncio.wait_for(feed.nudged.wait(), pause)

    def _read(self, match_id: str, after: int) -> tuple[list[LiveEvent], bool]:
        with self._site.database.reading() as db:
            return events_after(db, match_id, after)
