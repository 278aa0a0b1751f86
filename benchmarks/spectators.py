"""What 200 spectators cost a match while the ladder runs, and whether each gets every event.

Run with `python -m benchmarks.spectators`. The spectators share the machine with the arena.
"""

import asyncio
import re
import tempfile
import time
from pathlib import Path

from benchmarks.common import compare, in_turn, report
from benchmarks.serving import Arena, networks, serving

SPECTATORS = 200
EPISODES = 500_000
# So narrow that the ladder never rests.
ELO_MARGIN = 0.1
EVENT_ID = re.compile(rb"^id: (\d+)$", re.MULTILINE)


async def watch(port: int, match_id: str) -> bytes:
    """As a visitor who has not signed in. HTTP/1.0, so that the stream comes without chunks."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"GET /api/v1/matches/{match_id}/events HTTP/1.0\r\n".encode())
    writer.write(f"Host: 127.0.0.1:{port}\r\n\r\n".encode())
    stream = await reader.read()
    writer.close()
    return stream


def watched_match(arena: Arena, agents: list[str]) -> tuple[float, int, int]:
    """The moves a second, the events that the spectators were owed, and those they got in order."""

    async def crowd(match_id: str) -> list[bytes]:
        port = arena.client.base_url.port or 80
        return await asyncio.gather(*(watch(port, match_id) for _ in range(SPECTATORS)))

    started = time.perf_counter()
    path = f"/matches/{(match_id := arena.start_match(agents, EPISODES))}"
    streams = asyncio.run(crowd(match_id))
    moves = arena.wait_for_status(path, "finished")["result"]["moves"]
    rate = moves / (time.perf_counter() - started)
    owed = EVENT_ID.findall(arena.client.get(f"/api/v1{path}/events").content)
    pairs = (zip(EVENT_ID.findall(stream), owed, strict=False) for stream in streams)
    return rate, SPECTATORS * len(owed), sum(got == due for each in pairs for got, due in each)


def main() -> None:
    counts: list[tuple[int, int]] = []

    def watched_rate() -> float:
        rate, owed, got = watched_match(arena, agents)
        counts.append((owed, got))
        return rate

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with serving(folder, 2, ladder="on", ladder_elo_margin=ELO_MARGIN) as arena:
            agents = arena.upload(networks(folder, 8))[:2]
            arena.match_rate(agents, EPISODES // 4)
            watched, alone = in_turn(watched_rate, lambda: arena.match_rate(agents, EPISODES))
            if not arena.get("/matches?origin=ladder&status=queued&status=running")["items"]:
                print("The ladder came to rest meanwhile.")
    compare(f"{SPECTATORS} spectators, beside none", watched, alone, 0.75)
    owed, got = map(sum, zip(*counts, strict=True))
    report("Events lost", f"{owed - got} of {owed:,}", "none", met=got == owed > 0)


if __name__ == "__main__":
    main()
