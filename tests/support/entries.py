"""Entries of several files or in other languages, and a package index in a folder."""

import subprocess
import zipfile
from pathlib import Path
from textwrap import dedent

from tests.support.programs import find_program

BOT_C = Path(__file__).parents[2] / "examples" / "bot.c"
PACKAGE = {
    "agent.py": """
        from mybot.search import best
        from .search.book import FAVOURITE

        def act(observation, legal_actions):
            return best(legal_actions, FAVOURITE)
    """,
    "search/__init__.py": "def best(legal, wish): return wish if wish in legal else legal[0]",
    "search/book.py": """
        from pathlib import Path
        FAVOURITE = int((Path(__file__).parents[1] / "data" / "öffnung.txt").read_text())
    """,
    "data/öffnung.txt": "5",
    "data.pkl": "Named as in a file of torch's.",
}


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(dedent(text))
    return folder


def zipped(path, files):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, dedent(text))
    return path


def compiled(target, source=None, *flags):
    target.parent.mkdir(exist_ok=True)
    command = [find_program("gcc"), "-x", "c", "-", "-o", target, *flags]
    subprocess.run(command, input=source or BOT_C.read_text(), text=True, check=True)
    return target


def offer_wheel(folder, monkeypatch, name, files, *, version="1.0", needs=()):
    """Afterwards pip sees only the wheels in this folder."""
    for variable, value in {"NO_INDEX": "1", "FIND_LINKS": str(folder)}.items():
        monkeypatch.setenv(f"PIP_{variable}", value)
    info = f"{name}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    records = {
        f"{info}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {each}" for each in needs)]),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        f"{info}/RECORD": "",
    }
    zipped(folder / f"{name}-{version}-py3-none-any.whl", files | records)
