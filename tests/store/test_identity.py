"""Machines that start on one database: they migrate once, and must have the same key and blobs."""

import os
import subprocess
import sys

import pytest
from sqlalchemy import func, select

from arena.errors import Conflict
from arena.services import workers
from arena.services.doctor import adopt
from arena.services.site import Site
from arena.store.identity import arenas_using
from arena.store.tables import User

# Each says that it has imported everything, and then all are let go at once.
STARTER = """
from arena.services.site import Site
from arena.settings import Settings
print(flush=True)
input()
print(Site.open(Settings()).vault.fingerprint)
"""


def url_of(arena):
    return arena.site.database.engine.url.render_as_string(hide_password=False)


@pytest.mark.slow
def test_servers_that_start_together_make_one_arena(tmp_path, database_url, make_arena):
    settings = {"ARENA_DATA_DIR": str(tmp_path / "data"), "ARENA_DATABASE_URL": database_url or ""}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command, environment = [sys.executable, "-c", STARTER], {**os.environ, **settings}
    starters = [subprocess.Popen(command, env=environment, bufsize=0, **pipes) for _ in range(4)]
    for starter in starters:
        starter.stdout.readline()
    for starter in starters:
        starter.stdin.write(b"\n")
    said = {starter.communicate() for starter in starters}
    site = make_arena().site
    assert said == {(f"{site.vault.fingerprint}\n".encode(), b"")}
    assert len(arenas_using(site.blobs)) == 1
    with site.database.reading() as db:
        assert db.scalar(select(func.count(User.id))) == 1


def test_a_machine_with_another_secret_key_is_told_so(arena, make_arena, tmp_path):
    with pytest.raises(Conflict, match="Set ARENA_SECRET_KEY alike on every machine"):
        make_arena(data_dir=tmp_path / "second", database_url=url_of(arena))


def test_a_machine_that_does_not_share_the_blobs_is_told_so(arena, make_arena, tmp_path):
    second = {"database_url": url_of(arena), "secret_key": arena.site.vault.key}
    with pytest.raises(Conflict, match="Set ARENA_BLOB_URL on every machine"):
        make_arena(data_dir=tmp_path / "second", **second)
    make_arena(data_dir=tmp_path / "second", blob_url=str(tmp_path / "data" / "blobs"), **second)


def test_a_lost_key_can_be_replaced_once_nothing_runs(arena, make_arena):
    (arena.site.settings.data_dir / "secret-key").unlink()
    with pytest.raises(Conflict, match="arena doctor --adopt"):
        make_arena()
    site = Site.unchecked(arena.site.settings)
    with site.database.writing() as db:
        workers.report_alive(db, "elsewhere", ["cpu"])
    with pytest.raises(Conflict, match="elsewhere is running"):
        adopt(site)
    with site.database.writing() as db:
        workers.forget_workers(db, ["elsewhere"])
    adopt(site)
    site.close()
    assert len(arenas_using(make_arena().site.blobs)) == 1


def test_servers_with_different_tokens_are_pointed_out(arena, make_arena):
    for name, site in (("one", arena.site), ("two", make_arena(admin_token="x" * 40).site)):
        with site.database.writing() as db:
            workers.report_alive(
                db, name, (), role="server", terms=workers.shared_terms(site, "server")
            )
    assert arena.get("/operations")["warnings"] == [
        "one and two differ in ARENA_ADMIN_TOKEN. Make it the same on every machine."
    ]
