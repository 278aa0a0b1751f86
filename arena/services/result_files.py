"""Rates an uploaded file of results in a process of its own, so that the server stays small."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import IO

from arena.agents.limits import MEGABYTE
from arena.agents.sandbox.launch import LIBRARY_SETTINGS
from arena.errors import BadInput, TooLarge
from arena.leaderboards import rating_process
from arena.reports.leaderboard import Leaderboard
from arena.result_files.options import RateOptions
from arena.services.access import Viewer
from arena.services.site import Site
from arena.services.throttle import ConcurrencyLimit

REMEDY = "Rate it with `arena rate`, which has no such limit."

_ratings = ConcurrencyLimit(2, "Other files are being rated just now.")


def rate_upload(
    site: Site, file: IO[bytes], name: str, options: RateOptions, viewer: Viewer
) -> Leaderboard:
    viewer.require_member("rate a file of results")
    seconds, megabytes = site.settings.max_rating_seconds, site.settings.max_rating_memory_mb
    with _ratings.taken(), tempfile.TemporaryDirectory(prefix="arena-") as folder:
        with (path := Path(folder, "results")).open("wb") as copy:
            shutil.copyfileobj(file, copy)
        arguments = map(str, (path, megabytes * MEGABYTE, seconds))
        try:
            child = subprocess.run(
                [sys.executable, "-m", rating_process.__name__, *arguments],
                input=pickle.dumps((name, options)),
                capture_output=True,
                env={**os.environ, **LIBRARY_SETTINGS},
                timeout=seconds,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise TooLarge(
                f"{name} was not rated within {seconds:g} s (ARENA_MAX_RATING_SECONDS). {REMEDY}"
            ) from None
    if child.returncode == 0:
        return Leaderboard.model_validate_json(child.stdout)
    if child.returncode == rating_process.REFUSED:
        raise BadInput(child.stdout.decode())
    # Native code that finds no memory ends the process with a signal.
    if child.returncode == rating_process.OUT_OF_MEMORY or child.returncode < 0:
        raise TooLarge(
            f"{name} could not be rated in {megabytes:,} MB (ARENA_MAX_RATING_MEMORY_MB). {REMEDY}"
        )
    raise RuntimeError(f"Rating a file failed: {child.stderr[-4000:].decode(errors='replace')}")
