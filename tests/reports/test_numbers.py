import re
from xml.etree import ElementTree

import pytest

import arena
from arena.api.pages.boards import lay_out
from arena.api.pages.rendering import templates
from arena.cli.terminal import show
from arena.reports.entries import Estimate, ExploitabilityFigure, LeaderboardEntry
from arena.reports.leaderboard import Leaderboard
from arena.reports.numbers import digits_for, exploitability, interval, number, percent, signed

SMALL = 0.0004


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (12_345.6, "12,346"),
        (-1792.4, "-1792"),
        (123.44, "123.4"),
        (1 / 3, "0.333"),
        (0.05, "0.050"),
        (0.01234, "0.0123"),
        (0.0004, "0.0004"),
        (0.000_432_1, "0.000432"),
        (3e-8, "3e-08"),
        (-1e-16, "0.000"),
        (None, ""),
    ],
)
def test_a_number_keeps_three_digits_and_is_zero_only_if_it_is(value, text):
    assert number(value) == text


def test_a_column_has_the_digits_of_its_largest_value():
    assert [digits_for(each) for each in ([12.34, 0.5], [None, 1e-17], [0.004, 0.0012])] == [
        1,
        3,
        4,
    ]
    assert interval((-0.25, 12.0)) == "-0.2 to 12.0"


def test_numbers_never_mislead_by_rounding():
    assert (signed(-0.0001, 2), signed(0.25, 2)) == ("0.00", "+0.25")
    assert exploitability(0.0002, lower_bound=True) == "≥ 0.0002"
    assert percent(0.0001, 1) == "<0.1%"
    assert (percent(0.975), percent(1 - 0.975)) == ("98%", "2%")


def decimals(text):
    return set(re.findall(r"<?0\.\d+", text))


def test_a_small_number_is_written_one_way_everywhere(capsys):
    entry = LeaderboardEntry(
        name="a",
        mean_return=SMALL,
        interval=(SMALL, SMALL),
        nash=SMALL,
        measures={"shapley": Estimate(value=SMALL)},
        exploitability=ExploitabilityFigure(
            value=SMALL, interval=None, method="exact", lower_bound=False, unit="chips"
        ),
    )
    board = Leaderboard(kind="scenarios", game="game", ranked_by="mean_return", entries=[entry])
    page = templates.from_string(
        '{% import "parts/boards.html" as boards with context %}'
        '{% import "parts/estimates.html" as estimates with context %}'
        "{{ boards.standings(board, table) }}"
        '{{ estimates.table(board, board.entries, "measures") }}'
    ).render(board=board, table=lay_out(board))
    result = arena.play("kuhn_poker", "random", episodes=2, seed=0)
    result.seconds = 1
    for agent in result.agents:
        agent.mean_return, agent.interval = SMALL, (SMALL, SMALL)
        agent.adjusted_return, agent.adjusted_interval = SMALL, (SMALL, SMALL)
    show(board, as_json=False)
    shown = {
        "terminal": capsys.readouterr().out,
        "prompt": repr(board),
        "notebook": board._repr_html_(),
        "page": re.sub(r"<[a-z/][^>]*>", " ", page),
        "Markdown": board.export("md").decode(),
        "LaTeX": board.export("tex").decode(),
        "match": str(result),
    }
    assert {where: decimals(text) for where, text in shown.items()} == {
        where: {"0.0004"} for where in shown
    }

    entry.interval = (0.0001, 0.0008)
    ticks = ElementTree.fromstring(board.export("svg")).findall(".//{*}text")
    assert "0.0004" in [tick.text for tick in ticks]
