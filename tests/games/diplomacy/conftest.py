import pytest

from tests.support.games import installed_game


@pytest.fixture(autouse=True)
def _engine():
    installed_game("diplomacy")
