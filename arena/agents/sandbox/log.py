"""What an agent's children print."""

import sys
import threading


def printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c in "\n\t" else "" if c == "\r" else "?" for c in text)


class Log:
    """Keeps the end, where the traceback is."""

    def __init__(self, size: int, *, echo: bool = False) -> None:
        self._size, self._echo = size, echo
        self._kept = bytearray()
        self._dropped = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self._kept += data
            excess = max(len(self._kept) - self._size, 0)
            self._dropped += excess
            del self._kept[:excess]
        if self._echo:
            sys.stderr.write(printable(data.decode(errors="replace")))

    def text(self) -> str:
        with self._lock:
            dropped = f"[{self._dropped:,} earlier bytes were dropped]\n" if self._dropped else ""
            return dropped + printable(self._kept.decode(errors="replace"))
