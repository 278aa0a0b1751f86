import csv

import pytest

from arena.client.dataset import _match_ids
from arena.client.site import site
from arena.services.competitions.rounds import review_phases
from tests.support.commands import run
from tests.support.courses import bettor, in_hours

COURSE = """
name = "Poker"
game = "kuhn_poker"
episodes = 20
marks = ["random"]
timezone = "Asia/Tokyo"
packages = []
time_bank = 30

[[phases]]
name = "Final round"
opens = 2020-01-01T09:00:00
closes = 2999-01-01T09:00:00
hidden = true
"""


def competition(*arguments, **expected):
    return run("competition", *arguments, **expected)


@pytest.mark.slow
def test_a_competition_by_commands(client, arena, table, tmp_path, monkeypatch):
    def become(api):
        monkeypatch.setenv("ARENA_TOKEN", api.headers["Authorization"].removeprefix("Bearer "))

    (tmp_path / "course.toml").write_text(COURSE)
    made = competition("create", tmp_path / "course.toml", "--json").json
    assert made["phases"][0]["opens"] == "2020-01-01T00:00:00Z"
    a, b, c = (arena.member(name) for name in "abc")
    become(a)
    competition("team", "Poker", "A & B?")
    competition("invite", "Poker", "b")
    competition("starter-kit", "Poker", "--out", tmp_path / "kit")
    assert "'time_bank': 30" in (tmp_path / "kit" / "check.py").read_text()
    assert f"competition submit {made['id']}" in (tmp_path / "kit" / "README.md").read_text()
    become(b)
    competition("join", "Poker", "A & B?")
    entry = competition("submit", "Poker", table, "--json").json
    assert (entry["name"], entry["options"]["time_bank"]) == ("bold", 30)
    assert competition("choose", "Poker", "bold", "--json").json["phases"][0]["chosen"]
    become(c)
    (timid := tmp_path / "timid.json").write_bytes(bettor(0))
    for file in (table, timid):
        competition("submit", "Poker", file)
    assert "Only an administrator" in competition("close", "Poker", "Final round", status=2).err

    become(arena)
    assert "bold.json" in competition("duplicates", "Poker").out
    competition("change", "Poker", "Final round", "--closes", in_hours(1), "--per-day", "2")
    competition("extend", "Poker", "Final round", "c", "--closes", in_hours(2))
    competition("disqualify", "Poker", "c", "--reason", "Copied")
    competition("close", "Poker", "Final round")
    review_phases(arena.site)
    arena.work()
    grades = tmp_path / "grades.csv"
    assert "A & B?" in competition("standings", "Poker", "--export", grades).out
    rows = csv.DictReader(grades.read_text().splitlines())
    assert [(row["members"], row["note"]) for row in rows] == [("a, b", ""), ("c", "Disqualified")]

    def site_shows_the_final(folder):
        site(folder, client, games=["kuhn_poker"], private_prompts=True)
        return any("Final round" in path.read_text() for path in folder.rglob("*.html"))

    assert not site_shows_the_final(tmp_path / "before")
    assert client.request("GET", "/matches")["items"]
    assert list(_match_ids(client, None, [], [])) == [], "A dataset would hold them."

    become(a)
    kept = grades.read_text()
    competition("standings", "Poker", "--export", grades, status=2)
    assert grades.read_text() == kept
    become(arena)
    competition("publish", "Poker", "Final round")
    assert site_shows_the_final(tmp_path / "after")
    assert list(_match_ids(client, None, [], []))
    competition("replay", "Poker", "Final round", "--reason", "To be sure")
    assert "To be sure" in competition("record", "Poker").out
    assert "Final round" in competition("list").out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name = ", "not valid TOML"),
        (COURSE.replace("2999-01-01T09:00:00", "2999-01-01"), "with its time"),
        (COURSE.replace("hidden", "hiden"), "hiden"),
        (COURSE.replace("packages = []", 'packages = ["./mine.whl"]'), "not a package"),
        (COURSE.replace("= 30", "= 1e9"), "time_bank"),
    ],
)
def test_a_faulty_file_is_refused(client, tmp_path, text, words):
    (tmp_path / "course.toml").write_text(text)
    assert words in competition("create", tmp_path / "course.toml", status=2).err
