"""Shared deals, the gaps between agents, and studies that play until their order is sure."""

import json
import random
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

import arena
from arena.engine.tally import AgentTally, Sums, Tally
from arena.games.registry import load_game
from arena.leaderboards.boards import build_board
from arena.leaderboards.gaps import Gaps, Noise, Series, widened
from arena.leaderboards.kinds import Entrant
from arena.matchmaking.adaptive import lengthen
from arena.matchmaking.fixtures import Played, pairing
from tests.support.endpoint import Endpoint, refusal
from tests.support.studies import CALL, PRICES, results


def episodes(out):
    return [json.loads(line) for line in (out / "episodes.jsonl").read_text().splitlines()]


def series(game, first, second, returns, deals):
    agents = [AgentTally(returns=Sums.of(sign * returns), draws=1) for sign in (1, -1)]
    tally = Tally(agents=agents, blocks=len(returns), episodes=2 * len(returns))
    return Series(Played(pairing(game, first, second), tally, False), returns, deals)


def gaps_of(game, matches):
    names = sorted({key for each in matches for key in each.played.fixture.agents})
    board = build_board(game, {n: Entrant(n) for n in names}, [each.played for each in matches])
    return Gaps(board, dict(zip(names, names, strict=True)), Noise(game, matches))


def test_models_get_the_same_deals_against_house_agents_and_others_among_themselves(
    study, endpoint, out
):
    agents = {"a": endpoint.spec("a"), "cfr": "cfr", "z": endpoint.spec("z")}
    arena.run(study(["kuhn_poker"], agents, episodes=12), out)
    deals = defaultdict(list)
    for episode in episodes(out):
        seated = [seat["name"] for seat in episode["seats"]]
        deals[tuple(sorted(seated))].append((episode["actions"][:2], seated[0] == "cfr"))
    assert deals["a", "cfr"] == deals["cfr", "z"]
    assert [cards for cards, _ in deals["a", "cfr"]] != [cards for cards, _ in deals["a", "z"]]


def test_a_gap_on_shared_deals_is_the_paired_t_interval():
    game, generator = load_game("leduc_poker"), np.random.default_rng(0)
    luck = generator.normal(0, 1, 2000)
    a, b = (luck - loss + generator.normal(0, 0.5, 2000) for loss in (1.0, 1.1))
    matches = [series(game, "a", "house", a, 0), series(game, "b", "house", b, 0)]
    gaps = gaps_of(game, [*matches, series(game, "a", "b", generator.normal(0, 1, 2000), 1)])
    gap = gaps.report()[-1]
    assert (gap.ahead, gap.behind) == ("a", "b")
    assert gap.lead.interval == pytest.approx(stats.ttest_rel(a, b).confidence_interval(), abs=1e-4)


def test_intervals_cover_where_a_house_agent_meets_all_on_the_same_deals():
    game, generator = load_game("connect_four"), np.random.default_rng(1)
    models, own, between = "abcd", [], []
    for _ in range(200):
        luck = generator.choice([-1.0, 1.0], 60)
        fresh = generator.choice([-1.0, 1.0], (7, 60))
        matches = [
            series(game, name, "house", np.where(generator.random(60) < 0.8, luck, fresh[n]), 0)
            for n, name in enumerate(models)
        ]
        matches += [series(game, *models[n : n + 2], fresh[4 + n], 1 + n) for n in range(3)]
        gaps = gaps_of(game, matches)
        between += [gap.lead.interval[0] <= 0 for gap in gaps.report()]
        board = widened(gaps.board, {"house": gaps.noise.widening("house")})
        low, high = next(entry.elo_interval for entry in board.entries if entry.name == "house")
        own.append(low <= 0 <= high)
    assert 0.92 <= np.mean(own) <= 0.985
    assert 0.93 <= np.mean(between) <= 0.975


def test_blocks_go_where_they_narrow_a_gap_most_for_their_cost():
    """Neyman's allocation: in proportion to the deviation over the root of the cost."""
    blocks = lengthen(
        lambda _: np.array([[1.0, -1.0, 1.0, 0.0]]),
        blocks=np.full(4, 4),
        most=np.full(4, 10**6),
        variances=np.array([1.0, 4.0, 1.0, 1.0]),
        costs=np.array([1.0, 1.0, 4.0, 1.0]),
        shares=np.array([0.001]),
    )
    assert blocks[:3] / blocks[0] == pytest.approx([1, 2, 0.5], rel=0.1)
    assert blocks[3] == 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "agents", "target"),
    [
        ("connect_four", ["random", "heuristic"], 15),
        ("kuhn_poker", ["cfr", "random"], {"kuhn_poker": 0.01}),
        ("simple_spread", ["random", "nearest"], 20),
        ("bargaining", ["random", "steady"], 20),
    ],
)
def test_equal_agents_are_played_until_their_gap_is_within_the_target(
    study, out, game, agents, target
):
    entered = {"twin": agents[0], "other twin": agents[0], "third": agents[1]}
    report = arena.run(study([game], entered, target_interval=target), out)
    assert (report.complete, "within the target" in str(report)) == (True, True)
    twins = next(g.lead for g in report.gaps[game] if "third" not in (g.ahead, g.behind))
    assert twins.interval[0] <= 0
    if game in ("connect_four", "kuhn_poker"):
        wanted = target[game] if isinstance(target, dict) else target
        assert 0.7 * wanted < twins.interval[1] - twins.value <= wanted
    assert not any(entry.provisional for entry in report.games[game].entries)


def test_a_study_says_when_its_longest_matches_leave_the_order_unsure(study, out):
    agents = {"a": "random", "b": "random"}
    report = arena.run(study(["tic_tac_toe"], agents, target_interval=1, episodes=300), out)
    assert (report.episodes, report.complete) == (300, True)
    assert report.notes[0] == "The order is not yet sure in tic_tac_toe."


def forfeits(request):
    model, failed = request.body["model"], len(request.body["messages"]) > 1
    chance = random.Random(model + request.prompt)
    fails = failed or chance.random() < 0.1 * int(model[0])
    return "No idea." if fails else json.dumps({"move": chance.choice(request.legal)})


@pytest.mark.slow
def test_calls_go_to_the_close_pair_within_the_cap_and_the_estimate_and_across_outages(
    study, out, tmp_path
):
    with Endpoint(forfeits) as endpoint:
        agents = {name: endpoint.spec(name, concurrency=4, **PRICES) for name in ("2a", "2b", "9")}
        terms = {"games": ["connect_four"], "agents": agents, "target_interval": 60}
        guess = arena.run(study(**terms), estimate=True)
        whole = arena.run(study(**terms), tmp_path / "whole")
        played = {entry.name: entry.episodes for entry in whole.games["connect_four"].entries}
        assert played["2a"] > 2 * played["9"]
        assert whole.calls < guess.calls

        cap = 0.6 * whole.calls * CALL
        cut = arena.run(study(**terms, budget_usd=cap), out)
        assert (cut.complete, 0.8 * cap < cut.cost <= cap) == (False, True)
        due = len(endpoint.requests) + 25
        endpoint.behaviour = lambda r: forfeits(r) if len(endpoint.requests) < due else refusal(401)
        assert not arena.run(study(**terms), out).complete
        endpoint.behaviour = forfeits
        resumed = arena.run(study(**terms), out)
        assert results(resumed) == results(whole)
        # The outage may have come between a reply and its re-prompt.
        assert whole.calls <= resumed.calls <= whole.calls + 3 * 4
        assert arena.run(study(**terms), out, estimate=True).calls == 0


@pytest.mark.slow
def test_the_estimate_for_a_target_is_near_for_equal_agents(study, endpoint, out):
    agents = {"small": endpoint.spec(), "random": "random"}
    path = study(["connect_four"], agents, target_interval=80)
    assert arena.run(path, estimate=True).calls == pytest.approx(
        arena.run(path, out).calls, rel=0.5
    )
