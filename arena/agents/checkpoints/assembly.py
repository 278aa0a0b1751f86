"""The last step of every network's reader: applies the common options, and lists the defaults."""

from arena.agents.checkpoints.fitting import Fit, Request, check_output, note_fit_assumptions
from arena.agents.checkpoints.layers import LayerStack
from arena.agents.checkpoints.normalisation import normalisation
from arena.agents.checkpoints.options import Output, Squash
from arena.agents.checkpoints.reading import Checkpoint, Reading
from arena.errors import BadInput


def assemble_checkpoint(
    request: Request,
    fit: Fit,
    *,
    format: str,
    output: Output,
    actions: int | None,
    squash: Squash | None = None,
    divisor: float | None = None,
    stack: LayerStack | None = None,
) -> Checkpoint:
    """`squash` and `divisor` are None where the file does not tell."""
    options, feed = request.options, fit.feed
    check_output(request, output)
    note_fit_assumptions(request, fit)
    arrays, feed.clip = normalisation(request, fit)
    feed.divisor = options.obs_divisor or divisor or 1
    if fit.view.high == 255 and not (options.obs_divisor or divisor or arrays):
        request.assume("Pixels are given from 0 to 255. Set obs_divisor=255 if it expects 0 to 1.")
    if request.continuous and not (options.squash or squash):
        request.assume(
            "Its actions are clipped to the game's bounds. Set squash=rescale if they run from "
            "-1 to 1, or squash=tanh if they are yet to be squashed."
        )
    only_moves = output in ("action", "continuous")
    if only_moves and options.mode == "sample":
        raise BadInput(
            f"{request.name} gives actions, not a distribution, so there is nothing to sample. "
            "Leave out mode."
        )
    reading = Reading(
        format=format,
        feed=feed,
        output=output,
        actions=actions,
        mode=options.mode or ("greedy" if only_moves or output == "q_values" else "sample"),
        squash=options.squash or squash or "clip",
        networks=[stack.layers] if stack else [],
        device=options.device or "auto",
    )
    return Checkpoint(reading, {**arrays, **(stack.arrays if stack else {})})
