"""How a small upload and a person's game fare while other members ask all they can.

Run with `python -m benchmarks.fairness`, on a machine with two free cores.
"""

import json
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

import httpx2

from arena.services.accounts.tokens import issue_token
from arena.services.site import Site
from arena.settings import Settings
from arena.store.tables import User
from benchmarks.common import ROUNDS, report, use_one_thread
from benchmarks.server import LADDER_UPLOADS, is_settled
from benchmarks.serving import GAME, TOKEN, Arena, networks, serving, wait_until
from tests.support.endpoint import Endpoint

AGENT = "import time\ndef act(observation, legal):\n    time.sleep({})\n    return legal[0]\n"
STREAMS = 1050
PERSONS_GAMES = 6


def as_member(arena: Arena, name: str) -> Arena:
    site = Site.open(Settings(data_dir=arena.data_dir, admin_token=TOKEN))
    with site.database.writing() as db:
        db.add(user := User(name=name))
        db.flush()
        headers = {"Authorization": f"Bearer {issue_token(db, user_id=user.id, kind='api')}"}
    site.close()
    client = httpx2.Client(
        base_url=arena.client.base_url, headers=headers, timeout=120, trust_env=False
    )
    return replace(arena, client=client)


def post(arena: Arena, path: str, **body: object) -> Any:
    return arena.client.post(f"/api/v1{path}", json=body).raise_for_status().json()


def submit_script(arena: Arena, name: str, game: str, pause: float) -> str:
    files = {"file": ("agent.py", AGENT.format(pause).encode())}
    answer = arena.client.post("/api/v1/agents", data={"game": game, "name": name}, files=files)
    return str(answer.raise_for_status().json()["id"])


def seconds_to_rank(arena: Arena, file: Path) -> float:
    member, started = as_member(arena, file.stem), time.perf_counter()
    agent_id = member.submit(file)
    wait_until(lambda: is_settled(arena, agent_id))
    return time.perf_counter() - started


def answer_times(person: Arena) -> list[float]:
    """From a person's move to the reply of a house agent."""
    times = []
    for _ in range(PERSONS_GAMES):
        seat = f"/matches/{post(person, '/seats', game=GAME, agents=['house/random'])['id']}/seat"
        view = person.get(seat)
        while turn := view["your_turn"]:
            started = time.perf_counter()
            move = {"turn": turn["turn"], "action": int(next(iter(turn["moves"])))}
            person.client.post(
                f"/api/v1{seat.removesuffix('seat')}moves", json=move
            ).raise_for_status()
            while not ((view := person.get(seat))["your_turn"] or view["ending"]):
                time.sleep(0.02)
            times.append(time.perf_counter() - started)
    return times


@contextmanager
def crowding(arena: Arena, targets: list[Path]) -> Iterator[None]:
    """Meanwhile each of several members asks for hours of the arena."""
    for game in ("chess", "othello", "tic_tac_toe"):
        post(arena, "/games", game=game)
    with ExitStack() as stack:
        for file in targets:
            owner = as_member(arena, f"exploits-{file.stem}")
            path = f"/agents/{owner.upload([file])[0]}/exploitability"
            post(owner, path, method="learned", seconds=3600)
        terms = {"game": "chess", "agents": ["house/random"], "episodes": 10**6}
        endless = post(as_member(arena, "chess"), "/matches", **terms)["id"]

        endpoint, talker = stack.enter_context(Endpoint()), as_member(arena, "llm")
        options = json.dumps({"base_url": endpoint.url})
        form = {"game": "tic_tac_toe", "source": "llm:slow", "options": options}
        llm = talker.client.post("/api/v1/agents", data=form).raise_for_status().json()["id"]
        talker.wait_for_status(f"/agents/{llm}", "active")
        endpoint.delay = 3.0
        post(talker, "/matches", game="tic_tac_toe", agents=[llm, "house/random"], episodes=1024)

        submit_script(as_member(arena, "ladder"), "steady", "othello", 0.002)
        for name in ("slow-a", "slow-b"):
            submit_script(as_member(arena, name), name, GAME, 3)

        request = f"GET /api/v1/matches/{endless}/events HTTP/1.1\r\nHost: arena\r\n\r\n".encode()
        for _ in range(STREAMS):
            address = (arena.client.base_url.host, arena.client.base_url.port or 80)
            stack.enter_context(socket.create_connection(address)).sendall(request)

        done = threading.Event()
        stack.callback(done.set)
        threading.Thread(target=_rate_files, args=(as_member(arena, "files"), done)).start()
        yield


def _rate_files(member: Arena, done: threading.Event) -> None:
    rows = ({"a": "x", "b": "y", "winner": "x", f"key{row}": 1} for row in range(40_000))
    files = {"file": ("results.jsonl", "\n".join(map(json.dumps, rows)).encode())}
    while not done.wait(5):
        with suppress(httpx2.TransportError):
            member.client.post("/api/v1/ratings", files=files)


def main() -> None:
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        files = networks(folder, LADDER_UPLOADS + 2 + ROUNDS)
        field, targets, uploads = (
            files[:LADDER_UPLOADS],
            files[-ROUNDS - 2 : -ROUNDS],
            files[-ROUNDS:],
        )
        settings = {"ladder": "on", "allowed_endpoints": "127.0.0.1", "stop_seconds": 0}
        figures = []
        for crowded in (False, True):
            arena = stack.enter_context(serving(folder, 2, **settings))
            arena.upload(field if crowded else field + targets)
            arena.wait_for_rest()
            if crowded:
                stack.enter_context(crowding(arena, targets))
            times = []
            for file in uploads:
                time.sleep(3)
                times.append(seconds_to_rank(arena, file))
                print(f"  {'crowded' if crowded else 'idle'}: {times[-1]:.1f} s", flush=True)
            figures.append((times, answer_times(as_member(arena, "person"))))
            stack.close()
    (idle, _), (busy, answers) = figures
    ratios = [crowded / alone for crowded, alone in zip(busy, idle, strict=True)]
    figure = f"{median(busy):.1f} s against {median(idle):.1f} s, {median(ratios):.2f} times"
    figure += f" ({min(ratios):.2f} to {max(ratios):.2f})"
    report("Upload to ranked, crowded beside idle", figure, "3 times", met=median(ratios) <= 3)
    figure = f"{median(answers):.2f} s, and {max(answers):.2f} s at most, of {len(answers)}"
    report("A person's opponent answers", figure, "2 s", met=max(answers) <= 2)


if __name__ == "__main__":
    main()
