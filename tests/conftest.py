import gc
import os
import re
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

CATALOG = {path.stem for path in (Path(__file__).parents[1] / "arena/games/catalog").glob("[a-z]*")}


def pytest_configure():
    """At Python's usual threshold, looking for garbage takes a tenth of the tests' time."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """Every full collection of garbage would otherwise walk all the imported libraries."""
    gc.freeze()


def pytest_runtest_setup(item):
    """A test with a parameter that names a catalog game needs that game to be ready."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    for value in values:
        named = isinstance(value, str) and re.fullmatch(r"(\w{1,40})(-v\d+)?(\(.*\))?", value)
        if named and named[1] in CATALOG:
            from tests.support.games import installed_game

            installed_game(named[1])


@pytest.fixture(scope="session")
def reference_dir():
    """Checkpoints and reference values that are kept outside the repository."""
    folder = os.environ.get("ARENA_REFERENCE_DIR")
    if not folder:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("ARENA_REFERENCE_DIR is unset, so the reference files are not at hand")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def database_url(request):
    """An empty database of each kind; None stands for the data directory's SQLite."""
    if request.param == "sqlite":
        return None
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    from tests.support.sharing import Shared

    with start_blocking_portal() as portal:
        yield Shared(tmp_path_factory.mktemp("schema"), portal)


@pytest.fixture
def make_arena(tmp_path, database_url, shared, monkeypatch):
    """Opens the test's arena with these settings. The ladder is off unless asked for."""
    from arena.services.agents.running import unload_idle
    from arena.settings import Settings
    from tests.support.arenas import ADMIN_TOKEN, LocalArena

    sites = []
    # How well the intervals cover is tested without a server.
    monkeypatch.setattr("arena.services.ladders.publish.RESAMPLES", 10)

    def make(**settings):
        given = {"data_dir": tmp_path / "data", "database_url": database_url, "ladder": False}
        sites.append(shared.open(Settings(**{**given, "admin_token": ADMIN_TOKEN, **settings})))
        arena = LocalArena(sites[-1])
        arena.client.portal = shared.portal
        return arena

    yield make
    unload_idle(keep=0)
    for site in sites:
        site.close()


@pytest.fixture
def lockstep(monkeypatch):
    from tests.support.timing import in_lockstep

    in_lockstep(monkeypatch)


@pytest.fixture
def arena(make_arena):
    return make_arena()
