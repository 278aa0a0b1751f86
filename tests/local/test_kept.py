"""`play`, `tournament`, `overall` and `compare` say what they spent, and go on from a folder."""

import pytest

import arena
from arena.errors import ArenaError
from tests.support.commands import run
from tests.support.endpoint import refusal
from tests.support.studies import CALL, GAMES, PRICES, at_random

COMMANDS = {
    "play": ["play", GAMES[0]],
    "tournament": ["tournament", GAMES[0], "heuristic", "--format", "swiss"],
    "overall": ["overall", "--game", GAMES[0], "--game", GAMES[1]],
    "compare": ["compare", GAMES[0]],
}


def untimed(document):
    if isinstance(document, dict):
        return {key: untimed(value) for key, value in document.items() if key != "seconds"}
    return [untimed(each) for each in document] if isinstance(document, list) else document


@pytest.mark.parametrize("command", ["tournament", "overall"])
def test_calls_and_dollars_are_reported(endpoint, command):
    given = [*COMMANDS[command], endpoint.spec(**PRICES), "random", "--episodes", 2]
    report = run(*given, "--json").json
    assert report["calls"] == len(endpoint.requests) > 0
    assert report["cost"] == pytest.approx(report["calls"] * CALL)
    assert {each["name"] for each in report["agents"] if each["calls"]} == {"scripted"}
    assert "calls and $" in run(*given).out


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_after_an_outage_the_same_command_pays_for_no_move_twice(endpoint, out, command):
    # A comparison that has finished no block fails.
    length = ["--episodes", 24 if command == "compare" else 10]
    given = [*COMMANDS[command], endpoint.spec(**PRICES), "random", *length, "--json"]
    whole = run(*given, "--seed", 3).json
    calls = len(endpoint.requests)
    answered = []

    def tire(request):
        if len(answered) >= 0.7 * calls:
            return refusal(401)
        answered.append(request)
        return at_random(request)

    endpoint.behaviour, endpoint.requests[:] = tire, []
    assert untimed(run(*given, "--seed", 3, "--out", out).json) != untimed(whole)
    endpoint.behaviour, endpoint.requests[:] = at_random, []
    resumed = run(*given, "--out", out).json
    assert len(answered) + len(endpoint.requests) == calls
    assert untimed(resumed) == untimed(whole)
    assert (out / "episodes.jsonl").read_text().count("\n") >= 10


@pytest.mark.slow
@pytest.mark.parametrize("company", [None, "heuristic"])
def test_methods_go_on_after_an_outage_and_never_mix_their_results(endpoint, out, company):
    llms = [endpoint.spec(name, **PRICES) for name in ("one", "two")]

    def compare(new=llms, **terms):
        old = ["random", "perfect"]
        return arena.compare(GAMES[0], new, old, episodes=4, opponents=company, **terms)

    whole, swapped = compare(seed=3), compare(llms[::-1], seed=3)
    calls, answered = int(whole.notes[-2].split()[2]), []

    def tire(request):
        if len(answered) >= 0.7 * calls:
            return refusal(401)
        answered.append(request)
        return at_random(request)

    endpoint.behaviour = tire
    with pytest.raises(ArenaError, match="could not play on"):
        compare(seed=3, out=out)
    endpoint.behaviour, endpoint.requests[:] = at_random, []
    assert compare(out=out) == whole
    assert len(answered) + len(endpoint.requests) == calls
    assert compare(llms[::-1], out=out).methods == swapped.methods
    with pytest.raises(ArenaError, match="'one' has changed"):
        compare([endpoint.spec("one", system="Be bold.", **PRICES), llms[1]], out=out)
    assert arena.dataset(out, out / "moves.parquet", agents=["one"]).rows


def test_a_further_seed_pays_only_for_its_own_matches(endpoint, out):
    old = [endpoint.spec("one"), endpoint.spec("two")]
    arena.compare(GAMES[0], ["random", "perfect"], old, episodes=2, opponents="random", out=out)
    endpoint.requests.clear()
    new = ["random", "perfect", "heuristic"]
    assert arena.compare(GAMES[0], new, old, episodes=2, opponents="random", out=out).seeds == (
        3,
        2,
    )
    assert not endpoint.requests


def test_a_budget_holds_over_all_the_games_of_a_command(endpoint):
    board = arena.overall(GAMES, endpoint.spec(budget_calls=30), "random", episodes=10, seed=0)
    assert board.calls == len(endpoint.requests) <= 30
    assert [*board.games] == GAMES


def test_an_agent_that_joins_a_tournament_plays_only_its_own_pairings(endpoint, out):
    first = arena.tournament(GAMES[1], endpoint.spec("a"), "cfr", episodes=4, out=out)
    endpoint.requests.clear()
    grown = arena.tournament(GAMES[1], "random", endpoint.spec("a"), "cfr", episodes=4, out=out)
    assert (grown.seed, grown.calls) == (first.seed, first.calls + len(endpoint.requests))
    assert len(endpoint.requests) <= 4 * 2


def test_a_folder_is_not_mixed_with_other_work(endpoint, out):
    arena.play(GAMES[1], endpoint.spec(), "cfr", episodes=2, seed=1, out=out)
    for call, advice in [
        (lambda: arena.play(GAMES[1], endpoint.spec(temperature=1), "cfr", out=out), "changed"),
        (lambda: arena.play(GAMES[1], endpoint.spec(), "cfr", seed=2, out=out), "seed = 1"),
        (lambda: arena.tournament(GAMES[1], "cfr", "random", out=out), "`arena play`"),
        (lambda: arena.play(GAMES[1], lambda seen, legal: legal[0], out=out), "Save it as a file"),
    ]:
        with pytest.raises(ArenaError, match=advice):
            call()
