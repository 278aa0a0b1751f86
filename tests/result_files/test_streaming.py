"""Files are read a piece at a time, in memory that follows the agents and not the rows."""

import io
import json
import os
import tracemalloc

import pytest

import arena
from arena.errors import BadInput
from arena.leaderboards.from_tables import rate_file
from arena.result_files import body, formats, pairing, pgn, table, text
from arena.result_files.games import read_games
from arena.result_files.options import RateOptions
from tests.result_files.test_files import CLEAN, SAME_RESULTS, assert_clean_result, rate

PAIRED = "".join(
    f'[Round "{number}"]\n[White "{white}"]\n[Black "{black}"]\n\n'
    f"1. e4 {{ a\n1-0\nremark }} e5 ; {{\n2. Nf3 {result}\n\n"
    for number, results in enumerate(["1-0 1-0", "1-0 0-1", "0-1 1/2-1/2", "1-0 *", "1-0 1-0"])
    for (white, black), result in zip(["xy", "yx"], results.split(), strict=True)
)
LEFT_OUT = CLEAN + "Zoë,Max,\nMax,Max,tie\nMax,Zoë,\n" * 4
GAME = {
    "csv": "{0},x{1},y,1.{0},1.5\n",
    "jsonl": '{{"a": "x{1}", "b": "y", "winner": "a", "key {0}": 1}}\n',
    "array": '{{"a": "x{1}", "b": "y", "winner": "a"}}, ',
    "pgn": '[Round "{0}"]\n[White "x{1}"]\n[Black "y"]\n\n1. e4 1-0\n\n',
}


def games(layout, count):
    header = {"csv": "id,a,b,score_a,score_b\n", "array": "["}.get(layout, "")
    return (header + "".join(GAME[layout].format(n, n % 3) for n in range(count))).encode()


def peak_bytes(data):
    options = RateOptions()
    tracemalloc.start()
    try:
        found = read_games(formats.read_table(io.BytesIO(data), "f", options), options)
        return tracemalloc.get_traced_memory()[1], found.totals.episodes.sum() // 2
    finally:
        tracemalloc.stop()


@pytest.fixture
def small_buffers(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 2**13)
    monkeypatch.setattr(table, "BATCH_BYTES", 2**13)
    monkeypatch.setattr(body, "GROUPS_BYTES", 2**13)


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("layout", ["json lines", "json array", "pgn", "paired", "left out"])
def test_it_does_not_matter_where_a_file_is_cut(layout, ending, monkeypatch):
    written = {**SAME_RESULTS, "paired": PAIRED, "left out": LEFT_OUT}[layout]
    whole, decoded = rate(written), text.Text._decoded

    def by_character(self):
        return iter("".join(decoded(self))) if hasattr(self, "head") else decoded(self)

    monkeypatch.setattr(text.Text, "_decoded", by_character)
    monkeypatch.setattr(table, "BATCH_BYTES", 1)
    monkeypatch.setattr(body, "GROUPS_BYTES", 1000)
    monkeypatch.setattr(pairing, "PAIRS_AT_ONCE", 1)
    assert rate(written.replace("\n", ending)) == whole


def test_rows_that_are_alike_are_each_counted_and_the_first_named():
    assert rate(LEFT_OUT).notes[:2] == [
        "8 rows without a result were left out (lines 6, 8, 9, 11, 12 and 3 more).",
        "4 rows of self-play were left out (lines 7, 10, 13 and 16).",
    ]
    assert "8 of the 9 games come in pairs" in rate(PAIRED).notes[1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32", "cp1252"])
def test_the_encoding_may_first_show_late_in_the_file(encoding, small_buffers):
    name = "éé" if encoding == "cp1252" else "é😀"
    for padding in range(4):
        plain = "a,b,winner\n" + " " * padding + "x,y,a\n" * 3000
        board = rate(plain + f"{name},{name}2,a\n" * 3000, encoding)
        assert {entry.name for entry in board.entries} == {"x", "y", name, f"{name}2"}


@pytest.mark.slow
@pytest.mark.parametrize("layout", GAME)
def test_memory_does_not_follow_the_rows(layout, small_buffers):
    (few, _), (many, rated) = (peak_bytes(games(layout, count)) for count in (5000, 15_000))
    assert rated == 15_000
    assert many - few < 30 * 10_000, "Holding a row takes hundreds of bytes."


@pytest.mark.slow
def test_1_9_megabytes_of_lines_with_keys_of_their_own_take_little_memory():
    data = games("jsonl", 38_000)
    peak, rated = peak_bytes(data)
    assert (len(data) > 1.9e6, rated) == (True, 38_000)
    assert peak < 50e6


def test_a_key_that_matters_may_first_come_after_many_that_do_not():
    late = json.dumps({"a": "x0", "b": "y", "winner": "b", "Count": 7}).encode()
    board = rate_file(games("jsonl", 100) + late, "f")
    assert [entry.episodes for entry in board.entries] == [7, 7]


@pytest.mark.parametrize(
    ("written", "kind", "message"),
    [
        (CLEAN + "x" * 20_000, "games", "a line of over 1,000 characters"),
        ('{"a": [' + "1, " * 9000 + "1]}", "games", "line 1: .* object of at most 1,000 char"),
        (PAIRED + "{ " + "e4\n" * 9000, "games", "line 89: .* Close any comment"),
        (games("jsonl", 4000).decode(), "tasks", "over 1,000 rows or columns"),
        (",t\n" + "x,1\n" * 4000, "tasks", "over 1,000 rows or columns"),
        ("a,b,winner\n" + "".join(f"x,{n}.,a\n" for n in range(1000)), "games", "the 1,000 agents"),
    ],
    ids=range(6),
)
def test_what_must_be_held_whole_has_a_limit(written, kind, message, small_buffers, monkeypatch):
    for module in (text, formats, pgn):
        monkeypatch.setattr(module, "LONGEST", 1000)
    with pytest.raises(BadInput, match=message):
        rate(written, kind=kind)


def test_a_pipe_and_a_generator_are_rated():
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(CLEAN.encode())
    with os.fdopen(reading, "rb"):
        assert_clean_result(arena.rate(f"/dev/fd/{reading}", resamples=0))
    records = (json.loads(line) for line in SAME_RESULTS["json lines"].split("\n")[1:-1])
    assert_clean_result(arena.rate(records, resamples=0))
