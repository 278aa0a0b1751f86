import csv
import shutil
import sys
from pathlib import Path

import pytest

from examples.teacher import main
from tests.support.arenas import ADMIN_TOKEN, Server

pytestmark = pytest.mark.slow


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_game_keeps_to_pettingzoos_api():
    from pettingzoo.test import api_test

    from examples.classroom.nim import Nim

    api_test(Nim(), num_cycles=100)


def test_from_the_announcement_to_the_grades_twice(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(Path(__file__).parents[2])
    monkeypatch.setenv("ARENA_TOKEN", ADMIN_TOKEN)
    with Server(tmp_path / "data", "--workers", "1", ladder="off") as server:
        for grades in (tmp_path / "first.csv", tmp_path / "second.csv"):
            given = ["--url", server.url, "--episodes", "10", "--grades", str(grades)]
            monkeypatch.setattr(sys, "argv", ["teacher", *given])
            main()
            printed = capsys.readouterr().out
            assert "A late upload is refused" in printed
            assert "A member sees nothing yet" in printed
            rows = list(csv.DictReader(grades.read_text().splitlines()))
            assert (rows[0]["team"], rows[0]["members"].count("member-")) == ("Solvers", 2)
            assert [(row["faults"], row["note"]) for row in rows] == [("0", "")] * 3
            entries = {row["name"].partition(" ")[0] for row in rows}
            assert entries == {"solver", "grabber", "closer" if shutil.which("cc") else "grabber"}
        final = server.get("/tournaments")["items"][0]
        assert final["game"].endswith("(smallest_heap=17)")
