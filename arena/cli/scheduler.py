from arena.cli.serve import open_site
from arena.cli.terminal import say


def scheduler() -> None:
    """Start due tournaments, and recover lost jobs. Any number may run at once."""
    from arena.workers.dispatcher import dispatching
    from arena.workers.lifecycle import stop_on_signals
    from arena.workers.scheduler import scheduling

    site, stopping = open_site(), stop_on_signals()
    with dispatching(site) as dispatcher, scheduling(site, dispatcher, "scheduler"):
        say("The scheduler is running.")
        stopping.wait()
