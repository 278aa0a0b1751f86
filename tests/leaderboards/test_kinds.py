"""Every board states its kind, and a new kind needs only a module like this one."""

import json
from collections import Counter

import pytest

import arena as library
from arena.games.registry import load_game
from arena.leaderboards import boards
from arena.leaderboards.kinds import BoardKind
from arena.leaderboards.overall import overall_board
from arena.reports.entries import LeaderboardEntry, rank_entries
from arena.reports.leaderboard import MEDIA_TYPES, Leaderboard
from arena.reports.payoffs import Payoffs
from tests.support.commands import run
from tests.support.pages import Visitor


def by_wins(request):
    wins = Counter()
    for fixture, tally, _ in request.results:
        wins.update({key: own.wins for key, own in zip(fixture.agents, tally.agents, strict=True)})
    entries = [
        LeaderboardEntry(
            name=each.name, agent_id=each.agent_id, mean_return=wins[key], episodes=1, pool=0
        )
        for key, each in request.entrants.items()
    ]
    entries = rank_entries(entries, "mean_return")
    payoffs = Payoffs(
        agents=[entry.name for entry in entries],
        tasks=["won"],
        matrix=[[entry.mean_return] for entry in entries],
    )
    return Leaderboard(
        kind=WINS.name,
        game=request.game.name,
        ranked_by="mean_return",
        entries=entries,
        payoffs=payoffs,
    )


WINS = BoardKind(
    name="wins",
    payoffs_title="Games won",
    payoffs_caption="Whatever the {unit}.",
    nash_caveat="There is no Nash average.",
    by_task=True,
    suits=lambda game: game.id == "kuhn_poker",
    build=by_wins,
)


@pytest.fixture
def registered():
    others = dict(boards.KINDS)
    boards.KINDS.clear()
    boards.KINDS.update({WINS.name: WINS} | others)
    yield
    del boards.KINDS[WINS.name]


def test_a_new_kind_is_played_printed_and_ranked_across_games(registered):
    line = ["tournament", "kuhn_poker", "cfr", "random", "--episodes", "10", "--seed", "0"]
    board = run(*line, "--json").json
    assert board["kind"] == "wins"
    assert sum(entry["mean_return"] for entry in board["entries"]) == 10
    assert "Mean return" in run(*line).out
    games = ["--game=kuhn_poker", "--game=kuhn_poker(players=3)"]
    across = run("overall", "cfr", "random", *games, "--episodes=6", "--json").json
    assert {entry["name"] for entry in across["entries"]} == {"cfr", "random"}


def test_a_new_kind_is_stored_shown_and_exported(registered, arena):
    arena.played("kuhn_poker", "house/cfr", "house/random", episodes=10, seed=0)
    assert arena.get("/leaderboards/kuhn_poker")["kind"] == "wins"
    page = Visitor(arena).get("/leaderboards/kuhn_poker")
    assert "Games won Whatever the chips." in page.text
    assert sum(float(row[1]) for row in page.one("table", class_="heat").rows) == 10
    for suffix in MEDIA_TYPES:
        assert arena.client.get(f"/api/v1/leaderboards/kuhn_poker?format={suffix}").is_success


@pytest.fixture(scope="module")
def one_of_each(tmp_path_factory):
    table = tmp_path_factory.mktemp("tables") / "table.csv"
    table.write_text(",a,b\na,0,1\nb,-1,0\n")
    games = {"pairwise": "tic_tac_toe", "chips": "kuhn_poker", "scenarios": "chicken(rounds=2)"}
    played = {
        kind: library.tournament(game, "random", "random", episodes=4, seed=0)
        for kind, game in games.items()
    }
    return played | {
        "overall": overall_board([(load_game(each.game), each) for each in played.values()]),
        "payoffs": library.rate(table, kind="payoffs"),
        "tasks": library.rate(table, kind="tasks"),
    }


@pytest.mark.parametrize("kind", boards.KINDS)
def test_a_board_states_its_kind_and_one_saved_without_it_gets_it_back(one_of_each, kind):
    saved = json.loads(one_of_each[kind].export("json"))
    assert saved.pop("kind") == kind
    assert Leaderboard.model_validate(saved).kind == kind
