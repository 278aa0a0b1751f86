import io
import json

import pytest
from rich.console import Console

from arena.leaderboards.from_tables import rate_file
from arena.reports.document import print_sections
from tests.support.commands import run

GAMES = "left,right,winner\n" + "[red]Zoë\x07,b,left\n" * 3 + "[red]Zoë\x07,b,right\n"


@pytest.fixture(autouse=True)
def beside_the_games(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "games.csv").write_text(GAMES, encoding="utf-8")


def rate(line, status=0):
    return run("rate", *line.split(), status=status)


def test_json_is_one_document_and_exports_are_saved(tmp_path):
    board = rate("games.csv --json --anchor b=1000 --export a.json --export a.md").json
    assert [round(entry["elo"]) for entry in board["entries"]] == [1191, 1000]
    assert board["entries"][0]["nash_interval"] is not None
    assert json.loads((tmp_path / "a.json").read_bytes()) == board
    assert b"| 1191 |" in (tmp_path / "a.md").read_bytes()


def test_a_question_is_answered_by_the_options_that_it_names(tmp_path):
    (tmp_path / "codes.csv").write_text("a,b,result\nx,y,H\nx,y,A\nx,y,H\nx,y,void\nx,y,dnf\n")
    assert "--win-labels" in rate("codes.csv", status=2).err
    assert "--skip void" in rate("codes.csv --win-labels H,A", status=2).err
    board = rate("codes.csv --win-labels H,A --skip void --skip DNF --json").json
    assert {each["name"]: round(each["elo"]) for each in board["entries"]} == {"x": 60, "y": -60}
    assert "2 rows with a label to skip were left out (lines 5 and 6)." in board["notes"]


def test_the_table_shows_markup_as_text_and_no_control_character():
    table = rate("games.csv").out
    assert "[red]Zoë" in table
    assert "\x07" not in table


def test_a_narrow_ascii_terminal_keeps_the_ratings_whole():
    screen = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    console = Console(file=screen, width=80, force_terminal=True, color_system=None)
    print_sections(rate_file(GAMES.encode(), "games.csv").sections(), console)
    lines = screen.buffer.getvalue().decode().splitlines()
    assert max(map(len, lines)) <= 80
    assert any("[red]Zo?" in line and "-101 to 292" in line for line in lines)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.csv", "Cannot read absent.csv"),
        ("games.csv --payoffs --tasks", "not both"),
        ("games.csv --export games.csv", "overwrite"),
        ("games.csv --export a.xlsx", "cannot be exported"),
        ("games.csv --export absent/a.csv", "no folder"),
        ("games.csv --anchor b", "NAME=ELO"),
        ("games.csv --anchor c=0", "no game in"),
        ("games.csv --anchor b=0 --anchor c=100", "Only one --anchor"),
        ("games.csv --skip left --draw left", "both --draw and --skip"),
        ("games.csv --win-labels left", "not two different labels"),
        ("games.csv --first left", "--second"),
        ("games.csv --winner victor", "no column 'victor'"),
        ("games.csv --encoding klingon", "no encoding"),
    ],
)
def test_bad_arguments_are_explained(line, cause):
    assert cause in rate(line, status=2).err
