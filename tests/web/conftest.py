import pytest

from tests.support.arenas import Server
from tests.support.browser import chromium, signed_in
from tests.support.pages import Visitor


@pytest.fixture
def database_url():
    """Pages make no queries of their own, so one kind of database is enough."""


@pytest.fixture
def admin(arena):
    return Visitor(arena)


@pytest.fixture
def stranger(arena):
    return Visitor(arena, arena.nobody)


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its ladder is off: with every game open, that would never rest."""
    with Server(tmp_path_factory.mktemp("web") / "data", "--workers", "1", ladder="off") as started:
        yield started


@pytest.fixture
def page(browser, server):
    with signed_in(browser, server) as opened:
        yield opened
