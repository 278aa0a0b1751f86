from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.terminal import complain, say

if TYPE_CHECKING:
    from arena.services.backups import Outcome
    from arena.services.site import Site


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
