"""Reads a model with the reader of its format, which is imported on first use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from arena.agents.checkpoints.detection import Found
from arena.agents.checkpoints.formats import FORMATS
from arena.agents.checkpoints.model_spec import Checkpoint
from arena.agents.checkpoints.options import CheckpointOptions
from arena.agents.checkpoints.request import Request
from arena.agents.sandbox.log import printable
from arena.agents.sandbox.serving import explain, out_of_memory
from arena.errors import ArenaError, MissingOption, UnreadableAgent
from arena.games.spaces import Role


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    """A damaged file can make a parser raise anything at all."""
    try:
        yield
    except ArenaError:
        raise
    except Exception as error:
        if out_of_memory(error):
            raise UnreadableAgent(f"{what} could not be loaded. {explain(error)}") from None
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)[:400]
        cause = printable(" ".join(cause.split())).rstrip(".") or type(error).__name__
        raise UnreadableAgent(
            f"{what} could not be read: {cause}. It may be damaged or cut short; save it again."
        ) from None


def read_checkpoint(
    found: Found, game: str, roles: Sequence[Role], options: CheckpointOptions
) -> Checkpoint:
    """`roles` has one for each seat."""
    request = Request(found.bundle, found.name, game, roles, options)
    if found.kind != "table" and not options.sets_normalisation:
        _adopt_statistics(request, found.statistics)
    subject = f"{found.name}, which starts as {FORMATS[found.kind].title} do,"
    with refusing_damage(f"{found.name} with {options.module}" if options.module else subject):
        module, _, function = FORMATS[found.kind].reader.partition(":")
        read = getattr(import_module(f"{__package__}.{module}"), function)
        checkpoint: Checkpoint = read(request, found.data)
    checkpoint.spec.assumptions += request.assumptions
    return checkpoint


def _adopt_statistics(request: Request, names: list[str]) -> None:
    if len(names) > 1:
        raise MissingOption(
            f"Several files hold normalisation statistics: {', '.join(names)}. "
            "Say which one applies with normalize=.",
            "normalize",
            (*names, "none"),
        )
    if names:
        request.options = request.options.model_copy(update={"normalize": names[0]})
        request.assume(
            f"Observations are normalised as {names[0]} says. Set normalize=none to ignore it."
        )
