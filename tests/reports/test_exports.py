import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from matplotlib.image import imread

from arena.errors import BadInput
from arena.leaderboards.pairwise import competitive_board
from arena.ratings.pairs import PairTotals
from arena.reports.entries import ExploitabilityFigure, LeaderboardEntry
from arena.reports.leaderboard import MEDIA_TYPES, Leaderboard

NAMES = ["=1+1", r"$\frac{$ 50% a_b", "[x](y) | <b>&amp; *z* `c`", "two\nlines 名前"]
SHOWN = [name.replace("\n", " ") for name in NAMES]


@pytest.fixture(scope="module")
def board():
    records = [(0, 1, 9, 9, 9, 9, False), *[(i, i + 1, 40, 40, 30, 30, False) for i in (1, 2)]]
    return competitive_board("game", NAMES, PairTotals.from_records(4, records))


def text_of(board, suffix):
    return board.export(suffix).decode()


def test_csv_keeps_every_digit_and_starts_no_formula(board):
    rows = list(csv.DictReader(io.StringIO(text_of(board, ".csv"))))
    assert [row["name"] for row in rows] == ["'=1+1", *SHOWN[1:]]
    last = board.entries[-1]
    assert (float(rows[-1]["elo_low"]), float(rows[-1]["elo_high"])) == last.elo_interval
    assert rows[-1]["nash_low"] == ""


def test_json_reads_back(board):
    assert Leaderboard.model_validate_json(text_of(board, "json")) == board


def test_markdown_renders_names_as_they_are(board):
    html = MarkdownIt("commonmark").enable("table").render(text_of(board, "md"))
    page = ElementTree.fromstring(f"<body>{html}</body>")
    assert [row[1].text for row in page.find("table/tbody")] == SHOWN
    assert [paragraph.text for paragraph in page.findall("p")] == [
        note.replace("\n", " ") for note in board.notes
    ]


@pytest.mark.parametrize(
    ("value", "lower_bound", "shown"),
    [
        (0.0, True, "inconclusive"),
        (0.0002, True, "≥ 0.0002"),
        (0.25, True, "≥ 0.250"),
        (0.0002, False, "0.0002"),
        (1e-17, False, "0.000"),
    ],
)
def test_exploitability_reads_as_zero_only_where_that_is_known(value, lower_bound, shown):
    figure = ExploitabilityFigure(
        value=value, interval=None, method="", lower_bound=lower_bound, unit=""
    )
    entries = [LeaderboardEntry(name="a", exploitability=figure)]
    table = text_of(
        Leaderboard(kind="pairwise", game="game", ranked_by="elo", entries=entries), "md"
    )
    assert f"| a | {shown} |" in table


def test_latex_escapes_names(board):
    latex = text_of(board, "tex")
    assert r"\$\textbackslash{}frac\{\$ 50\% a\_b" in latex
    rows = [line for line in latex.splitlines() if line.endswith(r"\\")]
    assert len(rows) == 5
    assert len({row.replace(r"\&", "").count("&") for row in rows}) == 1


def test_the_svg_shows_names_as_text_and_is_repeatable(board):
    svg = text_of(board, "svg")
    labels = [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert [label for label in labels if label in SHOWN] == SHOWN
    assert svg == text_of(board, "svg")


def test_the_png_is_a_picture(board):
    pixels = imread(io.BytesIO(board.export("PNG")))
    assert pixels.shape[1] == 1200
    assert (pixels[..., 2] > pixels[..., 0] + 0.2).any()


@pytest.mark.parametrize("suffix", MEDIA_TYPES)
def test_an_empty_board_exports(suffix):
    assert Leaderboard(kind="pairwise", game="game", ranked_by="nash").export(suffix)


def test_an_unknown_format_lists_the_known(board):
    with pytest.raises(BadInput, match=r"\.csv, \.json"):
        board.export(".xlsx")
