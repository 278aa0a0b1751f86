"""Rates one file for a server: `python -m arena.leaderboards.rating_process FILE BYTES SECONDS`.

Standard input holds the file's name and the options, pickled. Standard output gets the
leaderboard, or the reason for a refusal.
"""

import math
import pickle
import sys
from contextlib import suppress
from pathlib import Path

REFUSED, OUT_OF_MEMORY = 3, 4


def main(path: Path, memory: int, seconds: float) -> int:
    _limit(memory, seconds)
    # Imported under the limit, and only by the child.
    from arena.errors import BadInput
    from arena.leaderboards.from_tables import rate_file

    name, options = pickle.load(sys.stdin.buffer)
    try:
        with path.open("rb") as file:
            status, answer = 0, rate_file(file, name, options).model_dump_json()
    except BadInput as refusal:
        status, answer = REFUSED, str(refusal)
    sys.stdout.buffer.write(answer.encode(errors="replace"))
    return status


def _limit(memory: int, seconds: float) -> None:
    """The server keeps the deadline. The limit on CPU time ends a child whose server has died."""
    if sys.platform != "win32":
        import resource

        caps = {
            resource.RLIMIT_DATA: memory,
            resource.RLIMIT_CPU: math.ceil(2 * seconds),
            resource.RLIMIT_CORE: 0,
        }
        for kind, value in caps.items():
            # A lower cap may be in force already, and macOS has none on memory.
            with suppress(ValueError):
                resource.setrlimit(kind, (value, value))


if __name__ == "__main__":
    try:
        sys.exit(main(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
    except MemoryError:
        sys.exit(OUT_OF_MEMORY)
