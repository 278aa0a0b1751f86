"""`arena run`, against scripted endpoints whose calls are counted from outside."""

import random
import subprocess
import sys
import threading

import pytest

import arena
from arena.errors import ArenaError
from arena.local.kept.folder import Log, holding
from tests.support.commands import run
from tests.support.endpoint import (
    Endpoint,
    always,
    first_legal,
    refusal,
)
from tests.support.programs import wait_for
from tests.support.studies import CALL, GAMES, PRICES, at_random, results


def test_a_study_reports_what_it_spent_and_a_second_run_spends_nothing(study, endpoint, out):
    path = study(episodes=4)
    first = run("run", path, "--out", out, "--json").json
    assert (first["complete"], first["calls"], [*first["games"]]) == (
        True,
        len(endpoint.requests),
        GAMES,
    )
    assert first["cost"] == pytest.approx(first["calls"] * CALL)
    assert len((out / "episodes.jsonl").read_text().splitlines()) == first["episodes"] == 8
    assert run("run", path, "--out", out, "--json").json == first
    assert len(endpoint.requests) == first["calls"]
    assert "Bradley-Terry" in run("run", path, "--out", out).out


@pytest.mark.slow
def test_more_episodes_or_agents_cost_only_what_is_new(study, endpoint, out, tmp_path):
    arena.run(study(episodes=6), out)
    agents = {
        "another": endpoint.spec(**PRICES),
        "small": endpoint.spec(**PRICES),
        "random": "random",
    }
    grown = arena.run(path := study(episodes=70, agents=agents), out)
    assert grown.calls == len(endpoint.requests)
    whole = arena.run(path, tmp_path / "whole")
    assert (results(grown), grown.calls) == (results(whole), whole.calls)
    fewer = arena.run(study(episodes=4, agents=agents), out)
    assert (fewer.episodes, fewer.complete, fewer.calls) == (24, True, grown.calls)


@pytest.mark.slow
@pytest.mark.parametrize("cap", [0, 0.02, 0.5, 3, 7])
def test_a_cap_holds_leaves_even_results_and_can_be_raised(study, endpoint, out, tmp_path, cap):
    agents = {name: endpoint.spec(**PRICES) for name in "ab"} | {"random": "random"}
    cut = arena.run(study(episodes=60, agents=agents, budget_usd=cap), out)
    assert cut.cost == pytest.approx(len(endpoint.requests) * CALL)
    assert (cut.complete, cut.cost <= cap) == (False, True)
    assert cut.troubles == [
        f"The study's cap of ${cap:g} pays for no more. Raise budget_usd to play on."
    ]
    if cap > 1:
        assert cut.cost > 0.7 * cap
        assert len({e.episodes for board in cut.games.values() for e in board.entries}) == 1
    raised = arena.run(path := study(episodes=20, agents=agents, budget_usd=1000), out)
    assert results(raised) == results(arena.run(path, tmp_path / "whole"))


@pytest.mark.slow
def test_a_study_that_is_killed_three_times_ends_as_an_unbroken_one(study, endpoint, out, tmp_path):
    agents = {"small": endpoint.spec(concurrency=2, **PRICES), "random": "random"}
    path = study([*GAMES, "prisoners_dilemma(rounds=2)"], agents, episodes=10)
    whole = arena.run(path, tmp_path / "whole")
    endpoint.requests.clear()

    def kill_with_two_calls_in_flight(due):
        released, hanging = threading.Event(), []

        def stall(request):
            if len(endpoint.requests) >= due:
                hanging.append(request)
                released.wait()
            return at_random(request)

        def all_written():
            spent = [change for _, change in Log(out / "spending.jsonl").read()]
            moves = [move for log in out.glob("matches/*/*.jsonl") for move in Log(log).read()]
            return sum(bool(m["note"]) for m in moves) == sum("answered" in s for s in spent)

        endpoint.behaviour = stall
        command = [sys.executable, "-m", "arena", "run", path, "--out", out]
        with subprocess.Popen(command) as process:
            try:
                wait_for(lambda: len(hanging) == 2 and all_written(), "calls that hang")
            finally:
                process.kill()
        released.set()

    for quarters in (1, 2, 3):
        kill_with_two_calls_in_flight(quarters * whole.calls // 4)
    endpoint.behaviour = at_random
    resumed = arena.run(path, out)
    assert results(resumed) == results(whole)
    assert resumed.calls == len(endpoint.requests) == whole.calls + 3 * 2
    assert (out / "episodes.jsonl").read_text().count("\n") == whole.episodes


def test_an_outage_is_not_rated_and_the_study_goes_on_after_it(study, endpoint, out):
    endpoint.behaviour = always(refusal(401))
    agents = {"small": endpoint.spec(api_key="key-canary"), "random": "random"}
    ended = run("run", path := study(GAMES[1:], agents, episodes=2), "--out", out, status=1)
    assert "small could not play on" in ended.err
    assert arena.run(path, out).episodes == 0
    endpoint.behaviour = first_legal
    # It has never answered, so it may still be corrected.
    agents["small"] = endpoint.spec("another")
    report = arena.run(study(GAMES[1:], agents, episodes=2), out)
    assert (report.complete, report.cost, report.agents[1].faults) == (True, None, {})


def test_the_site_shows_replies_as_text_and_no_key_address_or_system_prompt(study, endpoint, out):
    endpoint.behaviour = lambda request: "<script>x()</script>" + first_legal(request)
    spec = endpoint.spec(api_key="key-canary", system="system-canary", budget_calls=9, **PRICES)
    report = arena.run(study(GAMES[1:], {"<b>small</b>": spec, "cfr": "cfr"}), out)
    assert 0 < report.episodes < report.planned_episodes
    pages = "".join(path.read_text() for path in (out / "site").iterdir() if path.suffix == ".html")
    assert "&lt;script&gt;x()" in pages
    assert "<script>" not in pages
    assert "<b>" not in pages
    for path in [*(out / "site").iterdir(), out / "study.json"]:
        for private in ("key-canary", "system-canary", f":{endpoint.port}"):
            assert private not in path.read_text()


@pytest.mark.slow
def test_the_estimate_is_near_and_spends_and_writes_nothing(study, endpoint, out):
    path = study([*GAMES, "prisoners_dilemma(rounds=3)"], episodes=30)
    guess = run("run", path, "--out", out, "--estimate", "--json").json
    assert (endpoint.requests, out.exists()) == ([], False)
    assert guess["cost"] == pytest.approx(
        (guess["input_tokens"] + 4 * guess["output_tokens"]) / 1e4, rel=0.01
    )
    assert guess["calls"] == pytest.approx(arena.run(path, out).calls, rel=0.25)
    characters = sum(len(request.prompt) for request in endpoint.requests)
    assert guess["input_tokens"] == pytest.approx(characters / 4, rel=0.25)
    assert arena.run(path, out, estimate=True).calls == 0


@pytest.mark.slow
def test_five_endpoints_of_known_skill_come_out_in_order(study, out):
    def play(request):
        """The weaker a model, the more often it forfeits."""
        model, failed = request.body["model"], len(request.body["messages"]) > 1
        fails = failed or random.Random(model + request.prompt).random() < 0.12 * int(model)
        return "No idea." if fails else at_random(request)

    with Endpoint(play) as endpoint:
        agents = {f"m{n}": f"llm:{n},base_url={endpoint.url}" for n in (0, 1, 2, 4, 7)}
        report = arena.run(study(["tic_tac_toe", "connect_four"], agents, episodes=16), out)
    assert [entry.name for entry in report.bradley_terry.entries] == [*agents]
    assert [entry.name for entry in report.overall.entries] == [*agents]
    assert report.agents[0].faults == {}
    assert report.agents[4].faults["unparsable"] > report.agents[1].faults["unparsable"] > 0


def test_a_changed_agent_or_seed_is_refused_and_a_changed_limit_is_not(
    study, endpoint, out, tmp_path
):
    (prompt := tmp_path / "prompt.txt").write_text("Win.")

    def go(seed=0, **options):
        agents = {"small": endpoint.spec(system_file="prompt.txt", **options), "random": "random"}
        return arena.run(study(GAMES[1:], agents, episodes=2, seed=seed), out)

    calls = go().calls
    assert go(concurrency=3, timeout=9).calls == calls
    with pytest.raises(ArenaError, match=r"'small' has changed .*: temperature"):
        go(temperature=1)
    with pytest.raises(ArenaError, match="seed = 0"):
        go(seed=1)
    prompt.write_text("Lose.")
    with pytest.raises(ArenaError, match=r"has changed .*: system"):
        go()
    assert len(endpoint.requests) == calls


def test_an_agent_sits_out_the_games_that_it_cannot_play(study, out):
    agents = {"random": "random", "cfr": "cfr", "heuristic": "heuristic"}
    report = arena.run(study(agents=agents, episodes=2), out)
    assert "cfr cannot play it." in report.games["tic_tac_toe"].notes
    assert (report.complete, report.calls, report.cost) == (True, 0, 0)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("games = [", "is not TOML"),
        ('games = ["kuhn_poker"]\nepisode = 2\n[agents]\na = "cfr"', "no option 'episode'"),
        ('games = ["kuhn_poker"]\n[agents]\na = "cfr"\nbudget_usd = 5', "Move it above"),
        ('games = ["kuhn_poker"]\n[agents]\ngpt-4.1 = "cfr"', "quotes round a name"),
        ('games = ["kuhn_poker"]\n[agents]\na = "cfr"', "needs two entrants"),
        (
            'games = ["kuhn_poker"]\n[agents]\na = "cfr"\nb = "random"\nc = "cfrr"',
            "none of the games",
        ),
        (
            'games = ["kuhn_poker"]\nbudget_usd = 1\n[agents]\na = "llm:m,base_url=http://127.0.0.1:9"',
            "Give input_price and output_price",
        ),
        ('games = ["nim"]\ntarget_interval = 0.1\n[agents]\na = "cfr"', '{ "nim" = 0.1 }'),
        ('games = ["nim"]\ntarget_interval = { go = 9 }\n[agents]\na = "cfr"', "for each game"),
    ],
)
def test_a_slip_in_the_file_is_explained(tmp_path, out, text, advice):
    (path := tmp_path / "study.toml").write_text(text)
    assert advice in run("run", path, "--out", out, status=2).err


def test_two_runs_do_not_share_a_folder(study, out):
    with holding(out), pytest.raises(ArenaError, match="Another run is using"):
        arena.run(study(), out)


def test_a_line_that_was_cut_off_is_written_over(tmp_path):
    (path := tmp_path / "log").write_text('[1]\n[2, "cut')
    Log(path).append([[3]])
    assert Log(path).read() == [[1], [3]]


@pytest.mark.slow
def test_an_agent_that_is_away_keeps_its_part_of_the_cap(study, endpoint, out):
    endpoint.behaviour = lambda r: refusal(401) if r.body["model"] == "b" else at_random(r)
    agents = {name: endpoint.spec(name, **PRICES) for name in "ab"} | {"random": "random"}
    path = study(GAMES[:1], agents, episodes=100, budget_usd=3)
    assert arena.run(path, out).cost < 1.2
    endpoint.behaviour = at_random
    report = arena.run(path, out)
    played = [entry.episodes for entry in report.games[GAMES[0]].entries]
    assert (min(played) >= 0.5 * max(played) > 0, report.cost <= 3) == (True, True)


@pytest.mark.slow
def test_earlier_calls_count_when_a_price_comes_later_or_their_agent_has_left(study, endpoint, out):
    def go(name, **prices):
        agents = {name: endpoint.spec(**prices), "random": "random"}
        return arena.run(study(GAMES[1:], agents, episodes=4), out)

    assert go("small").cost is None
    assert go("small", **PRICES).cost == pytest.approx(len(endpoint.requests) * CALL)
    renamed = go("new", **PRICES)
    assert renamed.calls == len(endpoint.requests)
    assert sorted(renamed.game_columns()[0].cells) == ["new", "random"]


@pytest.mark.slow
def test_poker_is_pooled_by_chips_and_the_users_files_are_noticed_and_kept(study, out, tmp_path):
    (tmp_path / "choice.txt").write_text("-1")
    (tmp_path / "bets.py").write_text(
        "import pathlib\nCHOICE = int(pathlib.Path(__file__).with_name('choice.txt').read_text())\n"
        "def act(observation, legal): return legal[CHOICE]"
    )
    path = study(GAMES[1:], {"bets": "bets.py", "cfr": "cfr"}, episodes=2000)
    assert [entry.name for entry in arena.run(path, out).bradley_terry.entries] == ["cfr", "bets"]
    (own := out / "site" / "CNAME").write_text("example.org")
    arena.run(path, out)
    assert own.exists()
    (tmp_path / "choice.txt").write_text("0")
    with pytest.raises(ArenaError, match=r"has changed .*choice\.txt"):
        arena.run(path, out)
