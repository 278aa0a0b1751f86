"""A child that has become another program, and is spoken to in lines of text."""

from typing import IO, cast

from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.child import Child
from arena.agents.sandbox.wire import Garbled, Message

MOST_LINES_KEPT = 1000


def lines(*send: str, until: str = "") -> Message:
    """A request whose reply has the `lines` up to one that starts with the word `until`."""
    return Message({"send": send, "until": until})


class ProgramChild(Child):
    def _exchange(self, request: Message | None, room: int) -> Message:
        if request is None:
            # Arena's own code says that it is confined, before it makes way for the program.
            return super()._exchange(request, room)
        stdin, stdout = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        stdin.write("".join(f"{line}\n" for line in request.body["send"]).encode())
        stdin.flush()
        until, heard = request.body["until"], list[str]()
        room = self._limits.child_output_mb * MEGABYTE
        while line := stdout.readline(min(room, MEGABYTE) + 1):
            room -= len(line)
            if len(line) > MEGABYTE or room < 0:
                raise Garbled("it is too large")
            if text := line.decode(errors="replace").strip():
                heard.append(text)
                del heard[:-MOST_LINES_KEPT]
                if not until or text.split()[0] == until:
                    return Message({"lines": heard})
        raise EOFError
