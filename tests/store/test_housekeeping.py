import io
import os
from datetime import timedelta

from sqlalchemy import func, select, update

from arena.services.accounts.tokens import issue_token
from arena.services.housekeeping import tidy_arena, tidy_machine
from arena.store.columns import now
from arena.store.tables import Agent, Job, KeyedRequest, Match, Table, Token

LONG_AGO = timedelta(days=40)


def make_old(site):
    for digest in site.blobs.stored():
        os.utime(site.blobs.path(digest), ((now() - LONG_AGO).timestamp(),) * 2)


def test_only_old_blobs_that_nothing_refers_to_are_removed(arena, tmp_path):
    site = arena.site
    arena.played("kuhn_poker", "house/random")
    (tmp_path / "net.onnx").write_bytes(b"weights")
    arena.upload(tmp_path / "net.onnx", game="kuhn_poker")
    used = set(site.blobs.stored())
    orphan = site.blobs.put(b"An old orphan.")
    make_old(site)
    fresh = site.blobs.put(b"Its row is about to be written.")

    site.blobs.backend.write("arenas/another", io.BytesIO())
    tidy_arena(site)
    assert set(site.blobs.stored()) == {*used, fresh, orphan}
    site.blobs.backend.remove("arenas/another")
    tidy_arena(site)
    assert (len(used), set(site.blobs.stored())) == (2, {*used, fresh})


def test_no_column_refers_to_blobs_unbeknown_to_housekeeping():
    columns = [str(column) for table in Table.metadata.sorted_tables for column in table.columns]
    assert [name for name in columns if "blob" in name] == ["shards.blob"]


def test_an_old_stream_keeps_its_end_and_its_replay(arena):
    old, recent = (arena.played("kuhn_poker", "house/random")["id"] for _ in range(2))
    with arena.site.database.writing() as db:
        db.execute(update(Match).filter_by(id=old).values(updated_at=now() - LONG_AGO))
    before = arena.events(old), arena.events(recent), arena.get(f"/matches/{old}/episodes/0")
    tidy_arena(arena.site)
    assert len(before[0]) > 1
    assert arena.events(old) == arena.events(old, after=1) == before[0][-1:]
    assert (arena.events(recent), arena.get(f"/matches/{old}/episodes/0")) == before[1:]


def test_old_keys_sign_ins_and_failed_jobs_go(arena):
    body = {"game": "kuhn_poker", "agents": ["house/random"]}
    arena.call("POST", "/matches", 202, json=body, headers={"Idempotency-Key": "a"})
    with arena.site.database.writing() as db:
        for kind in ("api", "browser"):
            issue_token(db, user_id="admin", kind=kind)
        db.execute(update(Job).filter_by(kind="play").values(status="failed"))

    def counts():
        tidy_arena(arena.site)
        with arena.site.database.reading() as db:
            tables = (KeyedRequest, Token, Job)
            return [db.scalar(select(func.count()).select_from(table)) for table in tables]

    assert counts() == [1, 2, 2]
    with arena.site.database.writing() as db:
        db.execute(update(KeyedRequest).values(created_at=now() - LONG_AGO))
        db.execute(update(Token).filter_by(kind="browser").values(expires_at=now()))
        db.execute(update(Job).values(run_at=now() - LONG_AGO))
    assert counts() == [0, 1, 1]


def test_a_machine_drops_the_unpacked_files_of_agents_that_play_no_more(arena):
    unpacked = arena.site.settings.data_dir / "cache" / "agents"
    with arena.site.database.writing() as db:
        for status in ("active", "retired"):
            db.add(Agent(id=status, name=status, kind="file", source="", status=status))
            (unpacked / status).mkdir(parents=True)
    tidy_machine(arena.site)
    assert [folder.name for folder in unpacked.iterdir()] == ["active"]
