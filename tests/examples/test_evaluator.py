import sys

import pytest

from examples.evaluator import COMPANY, PROMPTS, main
from tests.support.endpoint import Endpoint, first_legal
from tests.support.serving import serving

pytestmark = pytest.mark.slow


@pytest.fixture
def database_url():
    """The example does not depend on the database."""


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    def run(arena, endpoint, budget):
        given = ["--base-url", endpoint.url, "--out", str(tmp_path / "out"), "--budget", budget]
        monkeypatch.setattr(sys, "argv", ["evaluator", "scripted", *given])
        with serving(arena, monkeypatch):
            main()
        return {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()}

    return run


def calls_under(prompt, endpoint):
    return sum(prompt in each.body["messages"][0]["content"] for each in endpoint.requests)


def test_each_prompt_plays_each_game_and_its_own_replies_are_written(make_arena, evaluate, capsys):
    """The ladders play meanwhile, and must spend none of the budget."""
    arena = make_arena(ladder=True, ladder_elo_margin=200)

    def mumble_if_selfish(request):
        system, *conversation = request.body["messages"]
        first_try = len(conversation) == 1
        mumbles = first_try and PROMPTS["selfish"] in system["content"]
        return "Let me think." if mumbles else first_legal(request)

    with Endpoint(mumble_if_selfish) as endpoint:
        transcripts = evaluate(arena, endpoint, "500")

    games = ["tic_tac_toe", "kuhn_poker", "hanabi", "commons"]
    assert set(transcripts) == {f"{game}-{label}" for game in games for label in PROMPTS}
    for name, text in transcripts.items():
        assert "Legal moves" in text
        assert '>>> {"move"' in text
        assert (">>> Let me think. [unparsable]" in text) == name.endswith("selfish")
    printed = capsys.readouterr().out
    for entry in arena.get("/agents", house=False)["items"]:
        assert len(arena.get("/matches", agent=entry["id"])["items"]) == len(games)
    for label, prompt in PROMPTS.items():
        assert f"scripted {label} used {calls_under(prompt, endpoint)} of its 500" in printed
        assert all(f"scripted {label}" in arena.board(game) for game in COMPANY)


@pytest.mark.parametrize("budget", [3, 35])
def test_a_spent_budget_stops_each_prompt_and_says_so(arena, evaluate, capsys, budget):
    """The smaller one runs out in the trials of admission, and the larger in the matches."""
    with Endpoint() as endpoint:
        transcripts = evaluate(arena, endpoint, str(budget))

    printed = capsys.readouterr().out
    assert bool(transcripts) == (budget == 35)
    for label, prompt in PROMPTS.items():
        assert calls_under(prompt, endpoint) == budget
        assert f"scripted {label} stopped early. Its budget" in printed
