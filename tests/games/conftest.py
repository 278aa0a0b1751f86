from pathlib import Path

import pytest

from tests.support.browser import chromium


def pytest_collection_modifyitems(items):
    """One worker takes a file, or all of one game's conformance tests. Otherwise every worker
    compiles the same kernels at the same moment, and plays the same sample episodes."""
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            name = getattr(item, "callspec", None) and item.callspec.params.get("game")
            by_game = name and item.path.stem == "test_conformance"
            group = name.partition("(")[0] if by_game else item.path.stem
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
