from dataclasses import replace

import pytest

from arena.agents.checkpoints.formats import FORMATS


@pytest.fixture
def keras_without_a_child(monkeypatch):
    """Saves a process for each file whose HDF5 is sound."""
    monkeypatch.setitem(FORMATS, "keras", replace(FORMATS["keras"], fragile=False))
