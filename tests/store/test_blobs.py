import hashlib
import os
import time

import pytest

from arena.errors import BadInput, StoreUnavailable
from arena.settings import Settings
from arena.store.blobs import BlobLost, Blobs, name_of

CONTENT = bytes(range(256)) * 40
DIGEST = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture(scope="module")
def s3():
    from tests.support.s3 import local_s3

    with local_s3() as server:
        yield server


@pytest.fixture(params=["directory", pytest.param("s3", marks=pytest.mark.slow)])
def machine(request, tmp_path):
    """Makes the blobs of a machine by its name. All share one store."""
    url = str(tmp_path / "shared")
    if request.param == "s3":
        url = f"s3://{request.getfixturevalue('s3').new_bucket()}/some/prefix"
    return lambda name, **more: Blobs(Settings(data_dir=tmp_path / name, blob_url=url, **more))


def damage(blobs, tmp_path):
    (tmp_path / "other").write_bytes(b"Something else.")
    with (tmp_path / "other").open("rb") as other:
        blobs.backend.write(name_of(DIGEST), other)


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_one_machine_reads_what_another_stored_and_then_has_it_at_hand(machine):
    assert machine("a").put(CONTENT) == DIGEST
    reader = machine("b")
    assert reader.get(DIGEST) == CONTENT
    assert list(reader.stored()) == [DIGEST]
    reader.backend.remove(name_of(DIGEST))
    assert reader.get(DIGEST) == CONTENT
    with pytest.raises(BlobLost):
        machine("c").get(DIGEST)


def test_a_damaged_copy_in_the_cache_is_fetched_again(machine):
    blobs = machine("a")
    blobs.path(blobs.put(CONTENT)).write_bytes(b"Rot.")
    assert blobs.get(DIGEST) == CONTENT


def test_a_damaged_blob_is_never_handed_out_or_cached(machine, tmp_path):
    damage(machine("a"), tmp_path)
    with pytest.raises(BlobLost, match="Restore it"):
        machine("b").path(DIGEST)
    assert not [path for path in (tmp_path / "b").rglob("*") if path.is_file()]
    machine("a").put(CONTENT)
    assert machine("b").get(DIGEST) == CONTENT


def test_the_cache_drops_what_was_used_longest_ago(machine):
    blobs = machine("a", blob_cache_bytes=2 * len(CONTENT) + 100)
    paths = [blobs.path(blobs.put(CONTENT + bytes([n]))) for n in range(3)]
    for days, path in enumerate(reversed(paths), 1):
        age(path, days)
    blobs.path(paths[0].name)
    blobs.tidy()
    assert [path.exists() for path in paths] == [True, False, True]
    assert blobs.get(paths[1].name) == CONTENT + b"\1"


def test_without_a_shared_store_only_old_drafts_are_tidied_away(tmp_path):
    blobs = Blobs(Settings(data_dir=tmp_path, blob_cache_bytes=0))
    age(blobs.path(blobs.put(CONTENT)), 100)
    old, new = (tmp_path / "blobs" / "drafts" / name / "draft" for name in ("old", "new"))
    for draft in (old, new):
        draft.parent.mkdir()
        draft.touch()
    age(old, 2)
    blobs.tidy()
    assert (blobs.get(DIGEST), old.parent.exists(), new.exists()) == (CONTENT, False, True)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1/x", "s3://", "s3://key:secret@bucket"])
def test_an_unknown_kind_of_store_is_refused(url, tmp_path):
    with pytest.raises(BadInput, match="ARENA_BLOB_URL") as refusal:
        Blobs(Settings(data_dir=tmp_path, blob_url=url))
    assert "secret@" not in str(refusal.value)


@pytest.mark.slow
def test_a_large_blob_goes_to_s3_in_parts(s3, tmp_path):
    bucket, content = s3.new_bucket(), CONTENT * 1000
    digest = Blobs(Settings(data_dir=tmp_path, blob_url=f"s3://{bucket}")).put(content)
    stored = s3.client.get_object(Bucket=bucket, Key=name_of(digest))
    assert stored["Body"].read() == content
    assert stored["ETag"].endswith('-2"')


@pytest.mark.slow
def test_an_s3_outage_or_a_missing_bucket_is_not_taken_for_a_lost_blob(s3, tmp_path):
    for bucket, outage in (("no-such-bucket", False), (s3.new_bucket(), True)):
        blobs = Blobs(Settings(data_dir=tmp_path, blob_url=f"s3://{bucket}"))
        if outage:
            s3.stop()
        try:
            for deed in (lambda b: b.put(CONTENT), lambda b: b.get(DIGEST)):
                with pytest.raises(StoreUnavailable, match="ARENA_BLOB_URL") as trouble:
                    deed(blobs)
                assert not isinstance(trouble.value, BlobLost)
        finally:
            if outage:
                s3.start()


@pytest.mark.slow
def test_two_machines_run_one_arena_over_s3(s3, make_arena, tmp_path):
    shared = {"blob_url": f"s3://{s3.new_bucket()}/arena", "secret_key": "one key"}
    first = make_arena(**shared)
    url = first.site.database.engine.url.render_as_string(hide_password=False)
    second = make_arena(**{**shared, "database_url": url, "data_dir": tmp_path / "second"})
    match = first.played("tic_tac_toe", "house/random", episodes=4)
    replay = f"/matches/{match['id']}/episodes/3"
    assert second.get(replay) == first.get(replay)
    assert second.get("/ready")["status"] == "ready"
