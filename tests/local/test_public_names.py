import pkgutil
import subprocess
import sys

import pytest

import arena

HEAVY = {"numpy", "numba", "torch", "scipy", "sqlalchemy", "fastapi", "matplotlib"}


def imported_by(code):
    program = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_importing_arena_imports_nothing_else():
    modules = imported_by("import arena")
    assert {name for name in modules if name.startswith("arena")} == {"arena"}
    assert not modules & {*HEAVY, "pydantic"}


def test_the_client_is_light():
    assert not imported_by("import arena; arena.client.Client") & HEAVY


def test_no_module_can_replace_a_public_name():
    assert not {module.name for module in pkgutil.iter_modules(arena.__path__)} & {*arena.__all__}


@pytest.mark.parametrize("name", arena.__all__)
def test_each_public_name_loads_and_is_described(name):
    assert getattr(arena, name).__name__ == name
    assert getattr(arena, name).__doc__
    assert name in dir(arena)


def test_other_names_are_missing():
    with pytest.raises(AttributeError, match="no attribute 'plya'"):
        arena.plya  # noqa: B018
