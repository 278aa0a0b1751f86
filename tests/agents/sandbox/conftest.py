import pytest

from arena.agents.sandbox.confinement import confinement


@pytest.fixture(params=["bubblewrap", pytest.param("landlock", marks=pytest.mark.slow)])
def method(request, monkeypatch):
    monkeypatch.setenv("ARENA_CONFINEMENT", request.param)
    if confinement().method is None:
        pytest.skip(confinement().reason)
    return request.param
