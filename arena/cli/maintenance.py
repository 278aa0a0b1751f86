"""The commands that check, back up and restore an arena, even one that would not start."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.arguments import AsJson
from arena.cli.terminal import complain, print_json, print_table, say
from arena.errors import StoreUnavailable

if TYPE_CHECKING:
    from arena.services.backups import Outcome
    from arena.services.site import Site


def doctor(
    adopt: Annotated[
        bool,
        typer.Option(
            "--adopt",
            help="First make this machine's secret key and blob store the arena's. API keys "
            "stored under another key must be given again, and in time, files in the store that "
            "this arena does not refer to are deleted.",
        ),
    ] = False,
    alive: Annotated[
        bool,
        typer.Option(
            "--alive", help="A health check: only that a process of this machine is reporting."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check the stores, the broker, the workers and confinement. Status 1 if a check fails."""
    with closing(_site()) as site:
        if alive:
            _tell_if_alive(site)
        else:
            _examine(site, adopt=adopt, as_json=as_json)


def _tell_if_alive(site: "Site") -> None:
    from arena.services.workers import reporting_here

    try:
        names = reporting_here(site)
    except StoreUnavailable as error:
        complain(str(error))
        names = []
    say(f"Reporting: {', '.join(names)}." if names else "No process of this machine is reporting.")
    raise typer.Exit(0 if names else 1)


def _examine(site: "Site", *, adopt: bool, as_json: bool) -> None:
    from arena.services import doctor as checks
    from arena.workers.dispatcher import broker_of

    def check_broker() -> bool:
        if broker := broker_of(site):
            broker.check()
        return broker is not None

    if adopt:
        checks.adopt(site)
    report = checks.examine(site, check_broker)
    if as_json:
        print_json(report)
    else:
        rows = [(each.check, each.verdict, each.detail) for each in report.findings]
        print_table(["check", "verdict", "detail"], rows, left=3)
    raise typer.Exit(int(any(finding.verdict == "failed" for finding in report.findings)))


def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to make.")],
    with_secret_key: Annotated[
        bool,
        typer.Option(
            "--with-secret-key", help="Whoever has the file can then read agents' API keys."
        ),
    ] = False,
) -> None:
    """Copy the database and the blobs into one file. The arena may go on running."""
    from arena.services.backups import back_up

    with closing(_site()) as site:
        outcome = back_up(site, file, with_secret_key=with_secret_key)
    _tell(outcome, f"Wrote {file}")
    if not with_secret_key:
        say("It lacks the secret key, without which agents' API keys are lost. Keep that too.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `arena backup`.")],
    without_keys: Annotated[
        bool,
        typer.Option("--without-keys", help="Go on even if agents' API keys cannot be decrypted."),
    ] = False,
) -> None:
    """Load a backup into an empty arena, on either kind of database."""
    from arena.services import backups

    with closing(_site()) as site:
        outcome = backups.restore(site, file, without_keys=without_keys)
    _tell(outcome, f"Restored the backup of {outcome.manifest.made_at:%Y-%m-%d %H:%M} UTC")


def _site() -> "Site":
    from arena.services.site import Site
    from arena.settings import Settings

    return Site.unchecked(Settings.from_environment())


def _tell(outcome: "Outcome", action: str) -> None:
    rows, blobs = outcome.manifest.rows, outcome.manifest.blobs
    say(f"{action}: {rows['agents']:,} agents, {rows['matches']:,} matches and {blobs:,} files.")
    for warning in outcome.warnings:
        complain(f"Warning: {warning}")
