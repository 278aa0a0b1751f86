"""Agents of several files, and the packages that are offered to them."""

import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest

import arena
from arena.agents import packages
from arena.agents.layout import write_zip
from arena.agents.packages import (
    build_packages,
    check_requirements,
    split_packages,
    validate_packages,
)
from arena.errors import AgentUnavailable, BadInput, MissingOption, UnreadableAgent
from arena.local.kept.identity import identity
from arena.local.uploads import upload_of
from tests.support.entries import PACKAGE, lay_out, offer_wheel, zipped
from tests.support.file_agents import UPLOAD, load, positions

LEGAL = "def act(observation, legal_actions): return legal_actions[0]"
IN_FOLDER = {f"mybot/{name}": text for name, text in PACKAGE.items()}


def first_move(path, **options):
    with load(path, **options) as agent:
        return agent.act(positions(count=1, moves=0)).actions.tolist()


def test_a_folder_is_one_agent_that_keeps_its_layout(tmp_path):
    folder = lay_out(tmp_path / "mybot", PACKAGE)
    found = arena.check("connect_four", f"{folder}/", trial=False)
    assert (found.name, found.action) == ("mybot", 5)


def test_a_folder_is_named_as_a_file_is(tmp_path, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path / "mybot", PACKAGE))
    [spec] = arena.expand(".,depth=2")
    assert (spec.name, spec.options, spec.named_by_path) == ("mybot", {"depth": "2"}, False)
    assert [each.name for each in arena.expand("../mybot,name=mine")] == ["mine"]


def test_a_zip_from_macos_is_read(tmp_path):
    clutter = {"__MACOSX/mybot/._agent.py": "\0", ".DS_Store": "\0", "mybot/": ""}
    venv = {"mybot/venv/pyvenv.cfg": "", "mybot/venv/../../../x": ""}
    path = zipped(tmp_path / "upload" / "Archive.zip", IN_FOLDER | clutter | venv)
    # Its names are UTF-8, without the flag that says so.
    data = path.read_bytes()
    for header in (b"PK\3\4\x14\0", b"PK\1\2\x14\3\x14\0"):
        data = data.replace(header + b"\0\x08", header + b"\0\0")
    path.write_bytes(data)
    assert "mybot/data/öffnung.txt" not in zipfile.ZipFile(path).namelist()
    assert first_move(path.parent, hosting=UPLOAD) == [5]


@pytest.mark.slow
def test_a_zip_from_windows_is_read(tmp_path):
    files = {name.replace("/", "\\"): text for name, text in IN_FOLDER.items()}
    assert first_move(zipped(tmp_path / "bot.zip", files | {"mybot\\data\\": ""})) == [5]


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {"__init__.py": "from .core import act", "core/__init__.py": LEGAL},
        {"README.md": "", "bot/__init__.py": "", "bot/play.py": f"from . import x\n{LEGAL}"}
        | {"bot/x.py": ""},
        {"agent.py": "from core import act", "core.py": LEGAL, "old/agent.py": "act = None"},
    ],
)
def test_the_agent_is_found_in_the_usual_layouts(tmp_path, files):
    [spec] = arena.expand(lay_out(tmp_path / "entry", files))
    assert spec.source == str(tmp_path / "entry")
    assert first_move(spec.source) == [0]


def test_a_folder_of_packages_is_several_agents_and_two_files_are_a_question(tmp_path):
    lay_out(tmp_path, {"ann/agent.py": LEGAL, "ann/net.pt": "", "bo/a.py": LEGAL, "bo/b.py": LEGAL})
    for source in (tmp_path, f"{tmp_path}/*"):
        assert [spec.name for spec in arena.expand(source)] == ["ann", "bo"]
    with pytest.raises(MissingOption, match=r"a\.py, b\.py"):
        load(tmp_path / "bo")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["../outside.py", "{folder}/outside.py", "agent.py/inner"])
def test_a_zip_cannot_write_outside_its_folder(tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    files = {"agent.py": LEGAL, name.format(folder=tmp_path): ""}
    with pytest.raises(UnreadableAgent, match="name"):
        load(zipped(tmp_path / "upload" / "bot.zip", files).parent, hosting=UPLOAD)
    assert not list(tmp_path.rglob("outside.py"))


@pytest.mark.parametrize(("limit", "value"), [("UNPACKED_MB", "1"), ("ARCHIVE_MEMBERS", "2")])
def test_a_zip_keeps_to_the_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setenv(f"ARENA_MAX_{limit}", value)
    with pytest.raises(UnreadableAgent, match=limit):
        load(zipped(tmp_path / "bot.zip", IN_FOLDER | {"mybot/big": "0" * 2**21}))


@pytest.mark.slow
def test_a_small_zip_cannot_fill_the_disk_but_the_clients_own_is_taken(tmp_path, monkeypatch):
    monkeypatch.setattr("arena.agents.layout.FREE_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    files = {"agent.py": LEGAL, "book": "0" * 100_000}
    path = zipped(tmp_path / "upload" / "bot.zip", files)
    with pytest.raises(UnreadableAgent, match="without compression"):
        load(path.parent, hosting=UPLOAD)
    with path.open("wb") as target:
        write_zip({name: lay_out(tmp_path / "bot", files) / name for name in files}, target)
    with load(path.parent, hosting=UPLOAD):
        assert len(list(tmp_path.glob("arena-agent-*"))) == 1
    assert not list(tmp_path.glob("arena-agent-*"))


def test_what_is_sent_keeps_its_folders_and_leaves_secrets(tmp_path):
    folder = lay_out(tmp_path / "mybot", PACKAGE | {".env": "KEY=1", "env/pyvenv.cfg": ""})
    [spec], [file] = arena.expand(folder), arena.expand(folder / "agent.py")
    assert set(upload_of(spec)[0]) == set(IN_FOLDER)
    sent = upload_of(file, [folder / "search", folder / "data/öffnung.txt"])[0]
    assert set(sent) == set(PACKAGE) - {"data.pkl"}
    before = identity(spec)
    (folder / "data/öffnung.txt").write_text("4")
    assert identity(spec) != before


def test_a_list_of_packages_gets_one_spelling():
    listed = split_packages("Sorted_Containers == 2.4.0,some[a,b]>=1, <2\nnumpy")
    assert validate_packages(listed) == ["numpy", "some[a,b]<2,>=1", "sorted-containers==2.4.0"]


@pytest.mark.parametrize(
    "names",
    [
        ["--pre"],
        ["./here"],
        ["a @ file:///a"],
        ["a.whl"],
        ["a\nb"],
        ["a", "A>1"],
        ["numpy<1"],
        "ab",
    ],
)
def test_anything_but_packages_that_fit_is_refused(names):
    with pytest.raises(BadInput):
        validate_packages(names)


def test_requirements_are_checked_against_what_there_is():
    met = "# ours\r\nNumPy>=1 \\\n  --hash=sha256:00\n-i x\nnone; python_version < '3'"
    check_requirements(met, [])
    with pytest.raises(UnreadableAgent) as refusal:
        check_requirements("numpy==1.0\nabsent\n-e .", ["helper"])
    for words in (version("numpy"), "absent, which is not offered", "'-e .'", "offers: helper"):
        assert words in str(refusal.value)


@pytest.mark.slow
def test_a_list_is_built_once_and_only_with_what_is_lacking(tmp_path, monkeypatch):
    index, built, build = tmp_path / "index", [], packages._build
    offer_wheel(index, monkeypatch, "helper", {"helper.py": ""}, needs=["inner", "numpy"])
    offer_wheel(index, monkeypatch, "inner", {"inner.py": ""})
    offer_wheel(index, monkeypatch, "numpy", {"numpy.py": ""}, version="99")
    monkeypatch.setattr(packages, "_build", lambda *given: built.append(build(*given)))
    with ThreadPoolExecutor() as threads:
        [folder] = set(threads.map(build_packages, [["helper"]] * 3, [tmp_path / "cache"] * 3))
    assert (len(built), {path.name for path in folder.glob("*.py")}) == (
        1,
        {"helper.py", "inner.py"},
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clashing", "source"])
def test_a_build_neither_replaces_arenas_packages_nor_runs_code(tmp_path, monkeypatch, name):
    index = tmp_path / "index"
    offer_wheel(index, monkeypatch, "clashing", {}, needs=["numpy==99"])
    offer_wheel(index, monkeypatch, "numpy", {}, version="99")
    source = lay_out(tmp_path / "source-1.0", {"setup.py": f"open({str(tmp_path / 'ran')!r}, 'w')"})
    with tarfile.open(index / "source-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    with pytest.raises(AgentUnavailable, match="no fault of the agent"):
        build_packages([name], tmp_path / "cache")
    assert not (tmp_path / "ran").exists()
    assert not [path for path in (tmp_path / "cache").iterdir() if path.is_dir()]
