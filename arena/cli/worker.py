from typing import Annotated

import typer

from arena.cli.serve import open_site
from arena.cli.terminal import say
from arena.errors import BadInput


def worker(
    queues: Annotated[
        str | None,
        typer.Option(help="Of cpu, gpu and llm. By default cpu and llm, and gpu if there is one."),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(min=1, help="Processes for the cpu queue. By default one a core, up to 8."),
    ] = None,
    device: Annotated[int, typer.Option(min=0, help="Which GPU the gpu queue owns.")] = 0,
) -> None:
    """Run jobs: from Celery if ARENA_BROKER_URL is set, or else straight from the database."""
    from arena.store.jobs import QUEUES
    from arena.workers import pool
    from arena.workers.dispatcher import dispatching
    from arena.workers.lifecycle import stop_on_signals

    named = pool.default_queues() if queues is None else [q.strip() for q in queues.split(",")]
    if unknown := [name for name in named if name not in QUEUES]:
        raise BadInput(f"There is no queue {unknown[0]!r}. Choose from {', '.join(QUEUES)}.")
    shares = pool.share_out(named, processes or pool.default_processes())
    site, stopping = open_site(), stop_on_signals()
    with dispatching(site) as dispatcher, pool.working(site, shares, device=device):
        source = "Celery" if dispatcher else "the database"
        say(f"Taking jobs from {source}: {'; '.join(' and '.join(each) for each in shares)}.")
        stopping.wait()
