import html
import re

import pytest

from arena.api.pages.boards import MOST_AGENTS, heat_map, lay_out
from arena.reports.payoffs import Payoffs
from tests.support.pages import board_of


def test_five_hundred_agents_are_paged_and_found_on_one_axis():
    board = board_of(500)
    last = lay_out(board, page=99, size=50)
    assert (last.page, len(last.rows), last.rows[-1].entry.rank) == (10, 50, 500)
    assert (lay_out(board).rows[0].bar.high, last.rows[-1].bar.low) == (100, 0)
    assert len(heat_map(board, last).cells) == MOST_AGENTS

    found = lay_out(board, search="AGENT 499")
    heat = heat_map(board, found)
    assert [row.entry.rank for row in found.rows] == [500]
    assert heat.columns[0].name == "agent 0"
    assert (heat.cells[0][0].value, heat.cells[0][0].shade) == (-0.499, "down-5")


def test_one_agents_row_is_as_it_is_on_the_whole_board():
    board = board_of(500)
    board.entries[250].agent_id = "wanted"
    table = lay_out(board, only="wanted")
    assert (table.rows, table.found) == ([lay_out(board).rows[250]], 500)
    assert lay_out(board, only="unranked").rows == []


def test_alpha_rank_orders_by_mass_and_admits_ties():
    table = lay_out(board_of(5), "alpha_rank")
    assert table.measures == ["elo", "alpha_rank"]
    assert table.rows[0].entry.name == "agent 3"
    assert [(row.entry.rank, row.tied) for row in table.rows] == [(1, False), *[(2, True)] * 4]


def test_a_measure_that_the_board_lacks_falls_back_to_its_own():
    assert lay_out(board_of(3), "nash").measure == "elo"


def test_a_board_of_tasks_has_two_decimals_and_its_own_caveat():
    board = board_of(2)
    board.entries = [entry.model_copy(update={"nash": 0.5}) for entry in board.entries]
    assert "unbeatable mixture" in lay_out(board, "nash").caveat
    board.kind = "tasks"
    board.payoffs = Payoffs(agents=board.payoffs.agents, tasks=["sums"], matrix=[[1.0], [0.96]])
    table = lay_out(board, "nash")
    assert "hardest mixture" in table.caveat
    assert heat_map(board, table).digits == 2


@pytest.mark.slow
def test_a_page_links_to_exports_of_the_measure_that_it_shows(arena):
    for pair in (("heuristic", "random"), ("perfect", "random"), ("perfect", "heuristic")):
        arena.played("tic_tac_toe", *(f"house/{name}" for name in pair), episodes=40, seed=0)
    for measure, heading in {
        "elo": "Elo",
        "nash": "Nash average",
        "alpha_rank": "Alpha-Rank",
    }.items():
        page = arena.client.get(f"/leaderboards/tic_tac_toe?by={measure}").text
        link = html.unescape(re.search(r'href="([^"]+)" download>Markdown', page)[1])
        assert arena.client.get(link).text.startswith(f"| Rank | Agent | {heading} |")
