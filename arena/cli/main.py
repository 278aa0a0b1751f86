"""The `arena` command. Commands import what they need when run, so that `--help` is instant."""

import atexit
import gc
import sys
from collections.abc import Callable

import typer

from arena.cli import (
    agents,
    calling,
    check,
    compare,
    competition,
    curve,
    dataset,
    evolve,
    exploit,
    games,
    league,
    maintenance,
    overall,
    play,
    rate,
    run,
    schedule,
    serve,
    shapley,
    site,
    starter_kit,
    tournament,
    users,
)
from arena.cli.terminal import complain, show_notices
from arena.errors import AgentUnavailable, ArenaError, ServerUnavailable

app = typer.Typer(
    help="Play agents against each other, rate them, and find their weaknesses.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

command: Callable[..., None]
for command in (
    games.games,
    starter_kit.starter_kit,
    check.check,
    play.play,
    tournament.tournament,
    overall.overall,
    run.run,
    compare.compare,
    curve.curve,
    shapley.shapley,
    exploit.exploit,
    league.league,
    evolve.evolve,
    rate.rate,
    dataset.dataset,
):
    app.command(rich_help_panel="With no server")(command)
for command in (calling.submit, calling.leaderboard, calling.add_game, site.site):
    app.command(rich_help_panel="Calling a server")(command)
agents.app.command("curve")(curve.curve_of_versions)
app.add_typer(agents.app, name="agents", rich_help_panel="Calling a server")
app.add_typer(competition.app, name="competition", rich_help_panel="Calling a server")
app.add_typer(schedule.app, name="schedule", rich_help_panel="Calling a server")
for command in (
    serve.serve,
    serve.worker,
    serve.scheduler,
    maintenance.doctor,
    maintenance.backup,
    maintenance.restore,
):
    app.command(rich_help_panel="Running a server")(command)
app.add_typer(users.app, name="users", rich_help_panel="Running a server")


def main() -> None:
    # Python would otherwise go through all that the imports made, only to exit.
    atexit.register(gc.freeze)
    # It would also go through them again and again as they are made.
    gc.set_threshold(50_000)
    show_notices()
    try:
        app()
    except ArenaError as error:
        complain(f"Error: {error}")
        sys.exit(1 if isinstance(error, AgentUnavailable | ServerUnavailable) else 2)
