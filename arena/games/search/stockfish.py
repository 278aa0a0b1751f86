"""Values chess moves with Stockfish, where it is installed. It runs as a program of its own."""

import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import IO, cast

from arena.errors import ArenaError
from arena.preemption import checkpoint

MATE = 100_000
WIDTHS = (3, 12, 256)
"""How many moves are valued: more, for as long as all of them are among the best."""
MOST_NODES = 50_000
LINE = re.compile(r"info .*\bmultipv (\d+) .*?\bscore (cp|mate) (-?\d+) .*?\bpv (\w+)")


def find_stockfish() -> str | None:
    """Debian puts it in /usr/games, which is not on every user's path."""
    return shutil.which("stockfish") or shutil.which("stockfish", path="/usr/games")


@cache
def engine_name(path: str) -> str:
    with _running(path) as engine:
        names = (line[8:] for line in _ask(engine, "uci", "uciok") if line.startswith("id name "))
        return next(names, "Stockfish").strip()


def move_values(
    path: str, games: Iterable[Sequence[str]], depth: int, margin: int
) -> Iterator[dict[str, int]]:
    """After each list of moves: centipawns for the mover, by move. All mates are worth the same.

    Moves that are more than `margin` below the best may be left out.
    """
    with _running(path) as engine:
        _ask(engine, "uci\nsetoption name Hash value 4", "uciok")
        for history in games:
            checkpoint()
            for width in WIDTHS:
                scores = _best_moves(engine, history, depth, width)
                if len(scores) < width or max(scores.values()) - min(scores.values()) > margin:
                    break
            yield scores


def _best_moves(
    engine: "subprocess.Popen[str]", history: Sequence[str], depth: int, width: int
) -> dict[str, int]:
    """From an empty hash table, so that the order of the positions changes nothing."""
    search = (
        f"setoption name MultiPV value {width}\nucinewgame\n"
        f"position startpos moves {' '.join(history)}\ngo depth {depth} nodes {MOST_NODES}"
    )
    found = filter(None, map(LINE.match, _ask(engine, search, "bestmove")))
    latest = {rank: rest for rank, *rest in (each.groups() for each in found)}
    return {
        move: int(score) if unit == "cp" else MATE if int(score) > 0 else -MATE
        for unit, score, move in latest.values()
    }


@contextmanager
def _running(path: str) -> Iterator["subprocess.Popen[str]"]:
    pipe = subprocess.PIPE
    try:
        with subprocess.Popen([path], stdin=pipe, stdout=pipe, text=True, bufsize=1) as engine:
            try:
                yield engine
            finally:
                engine.kill()
    except (OSError, EOFError):
        raise ArenaError(
            f"{path} stopped while it judged moves. Install it again, or remove it."
        ) from None


def _ask(engine: "subprocess.Popen[str]", commands: str, until: str) -> list[str]:
    cast(IO[str], engine.stdin).write(f"{commands}\n")
    heard = []
    for line in cast(IO[str], engine.stdout):
        heard.append(line)
        if line.startswith(until):
            return heard
    raise EOFError
