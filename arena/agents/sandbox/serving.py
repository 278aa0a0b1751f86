"""A child's loop: each request names a method of its service, which yields the replies."""

import errno
import traceback
from typing import IO

from arena.agents import gpus
from arena.agents.limits import current_limits
from arena.agents.sandbox import restrictions
from arena.agents.sandbox.wire import Message, read_message, write_message
from arena.errors import BadInput, MissingOption

MEMORY_WORDS = ("bad_alloc", "can't allocate memory", "failed to allocate", "failed to map segment")


class GpuFull(BaseException):
    """Passes the handlers that would blame the agent's code, since a neighbour can cause it."""


def serve(service: object, requests: IO[bytes], replies: IO[bytes]) -> None:
    write_message(replies, Message({"ready": True}))
    while True:
        try:
            request = read_message(requests)
        except EOFError:
            return
        try:
            for reply in getattr(service, request.body["do"])(request):
                write_message(replies, reply)
        except BadInput as error:
            body: dict[str, object] = {"refusal": type(error).__name__, "reason": str(error)}
            if isinstance(error, MissingOption):
                body |= {"option": error.option, "choices": error.choices}
            write_message(replies, Message(body))
        except (Exception, SystemExit, GpuFull) as error:
            traceback.print_exc()
            write_message(replies, Message({"crash": explain(error), "gpu": gpus.is_full(error)}))


def out_of_memory(error: BaseException) -> bool:
    return (
        isinstance(error, MemoryError)
        or getattr(error, "errno", None) == errno.ENOMEM
        or any(words in str(error).lower() for words in MEMORY_WORDS)
    )


def explain(error: BaseException) -> str:
    """One sentence for the owner, with the cap or rule that was met, if any was."""
    sentence = f"It raised {type(error).__name__}: {str(error)[:500]}".rstrip(":. \n") + "."
    if gpus.is_absent(error):
        return f"{sentence} It has no GPU here. On a server that has one, set device=cuda."
    if restrictions.capped and out_of_memory(error):
        return f"It used too much memory ({current_limits().cite('child_memory_mb')}). {sentence}"
    if restrictions.capped and "can't start new thread" in str(error):
        limits = current_limits()
        caps = f"{limits.cite('child_threads')}, {limits.cite('child_memory_mb')}"
        return f"It started too many threads ({caps}). {sentence}"
    if restrictions.confined and isinstance(error, OSError):
        return (
            f"{sentence} An uploaded agent is confined: it reads only its own files, "
            "has no network and starts no processes."
        )
    return sentence


def report(error: BaseException) -> str:
    """Prints the traceback from the agent's own code on, and says where it failed."""
    if gpus.is_full(error) and not gpus.is_hidden():
        raise GpuFull(str(error))
    own = error.__traceback__
    while own and own.tb_frame.f_globals.get("__name__", "").startswith("arena."):
        own = own.tb_next
    traceback.print_exception(type(error), error, own)
    frames = traceback.extract_tb(own)
    lines = [frame.lineno for frame in frames if frame.filename == frames[0].filename]
    return explain(error) + (f" See line {lines[-1]}." if lines else "")
