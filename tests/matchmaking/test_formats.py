import random
from collections import Counter

import pytest

from arena.agents.house import house_profile
from arena.agents.spec import parse_spec
from arena.errors import BadInput
from arena.games.registry import load_game
from arena.matchmaking.formats import FORMATS, Gauntlet, Knockout, Outcome, RoundRobin, Swiss
from arena.matchmaking.planner import Contestant, Planner, check_entrants


def field(count):
    return [f"{number:02}" for number in range(count)]


def favourite_wins(first, second):
    return 0.75 if first < second else 0.25


def run(draw, score=favourite_wins, fails=None):
    """Play to the end. `fails` maps an entrant to the round, from 0, in which it breaks."""
    rounds, withdrawn = [], set()
    while pairings := draw.next_round(rounds):
        assert withdrawn.isdisjoint(entrant for pairing in pairings for entrant in pairing)
        broken = {entrant for entrant, when in (fails or {}).items() if when <= len(rounds)}
        rounds.append([])
        for a, b in reversed(pairings):
            failed = tuple(each for each in (a, b) if b and each in broken)
            rounds[-1].append(Outcome(a, b, None if b is None or failed else score(a, b), failed))
            withdrawn.update(failed)
    return rounds, draw.standings(rounds)


def ranks(standings):
    return [(row.entrant, row.rank) for row in standings]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("count", [2, 3, 4, 5, 7, 8, 13, 33])
def test_the_best_wins_and_nobody_meets_twice(kind, count):
    draw = FORMATS[kind](field(count), seed=count)
    rounds, standings = run(draw)
    met = Counter(frozenset(outcome[:2]) for outcomes in rounds for outcome in outcomes)
    assert set(met.values()) == {1}
    assert sum(None not in pair for pair in met) == draw.total_matches
    assert len(rounds) == draw.total_rounds
    # A Swiss of five can end with two unbeaten agents who have not met.
    winners = {row.entrant for row in standings if row.rank == 1}
    assert winners == {"00"} or (kind, count, len(winners), min(winners)) == ("swiss", 5, 2, "00")
    assert sorted(row.entrant for row in standings) == field(count)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("seed", range(25))
def test_failures_stall_nothing(kind, seed):
    rng = random.Random(seed)
    entrants = field(rng.randint(2, 12))
    fails = {entrant: rng.randrange(3) for entrant in entrants if rng.random() < 0.4}
    draw = FORMATS[kind](entrants, seed)
    rounds, standings = run(draw, lambda a, b: rng.choice([0, 0.5, 1]), fails)
    assert 1 <= len(rounds) <= draw.total_rounds
    assert sorted(row.entrant for row in standings) == entrants
    if kind in ("swiss", "knockout"):
        for outcomes in rounds:
            seated = [entrant for outcome in outcomes for entrant in outcome[:2] if entrant]
            assert len(seated) == len(set(seated))


def test_the_seed_alone_decides_the_draw():
    entrants = field(8)
    opening = Knockout(entrants, 1).next_round([])
    assert opening == Knockout(entrants[::-1], 1).next_round([])
    assert opening != Knockout(entrants, 2).next_round([])


def test_a_knockout_gives_top_seeds_the_byes_and_level_matches():
    rounds, standings = run(Knockout(list("abcdef")), lambda a, b: 0.5)
    assert {outcome[:2] for outcome in rounds[0]} == {
        ("a", None),
        ("b", None),
        ("d", "e"),
        ("c", "f"),
    }
    assert ranks(standings) == [("a", 1), ("b", 2), ("c", 3), ("d", 3), ("e", 5), ("f", 5)]


def test_a_finalist_that_breaks_loses_by_walkover():
    _, standings = run(Knockout(list("abcd")), fails={"a": 1})
    assert ranks(standings)[:2] == [("b", 1), ("a", 2)]
    assert standings[1].withdrawn


def test_a_swiss_pairs_winners_and_gives_the_last_the_bye():
    rounds, standings = run(Swiss(list("abcde")))
    assert {outcome[:2] for outcome in rounds[0]} == {("a", "c"), ("b", "d"), ("e", None)}
    assert {outcome[:2] for outcome in rounds[1]} == {("a", "b"), ("e", "c"), ("d", None)}
    assert max(row.byes for row in standings) == 1


def test_a_bye_neither_wins_nor_loses_a_swiss_tie():
    _, standings = run(Swiss(list("bcdea")))
    assert [(row.entrant, row.rank, row.byes, row.buchholz) for row in standings[:2]] == [
        ("b", 1, 0, 3),
        ("a", 1, 1, 3),
    ]


@pytest.mark.parametrize("count", [3, 5, 7, 9, 17])
def test_the_swiss_bye_always_goes_to_the_lowest_placed_without_one(count):
    for seed in range(80):
        rng, draw = random.Random(seed), Swiss(field(count), seed)
        rounds, _ = run(draw, lambda a, b, rng=rng: rng.choice([0.1, 0.4, 0.5, 0.7, 0.9]))
        for number, outcomes in enumerate(rounds):
            without = [row.entrant for row in draw.standings(rounds[:number]) if not row.byes]
            assert [each.first for each in outcomes if each.second is None] == without[-1:]


def test_a_walkover_is_lost_by_whoever_failed_and_by_both_if_both_did():
    outcomes = [Outcome("a", "b", None, ("a",)), Outcome("c", "d", None, ("c", "d"))]
    rows = {row.entrant: row for row in Knockout(list("acdb")).standings([outcomes])}
    assert {name: row.points for name, row in rows.items()} == {"a": 0, "b": 1, "c": 0, "d": 0}
    assert (rows["b"].rank, rows["b"].withdrawn, rows["a"].withdrawn) == (1, False, True)


def test_one_good_match_and_a_withdrawal_do_not_win_a_gauntlet():
    outcomes = [Outcome("new", "x", 0.9), *(Outcome("new", n, None, ("new",)) for n in "yz")]
    assert ranks(Gauntlet(["new", *"xyz"]).standings([outcomes]))[2] == ("new", 3)


def test_a_round_robin_breaks_a_cycle_by_mean_score():
    scores = {("a", "b"): 0.6, ("b", "c"): 0.9, ("a", "c"): 0.4}
    _, standings = run(RoundRobin(list("abc")), lambda a, b: scores[a, b])
    assert ranks(standings) == [("b", 1), ("a", 2), ("c", 3)]
    assert {row.points for row in standings} == {1}


def test_a_gauntlet_ranks_by_score():
    scores = {"x": 0.4, "y": 0.7}
    _, standings = run(Gauntlet(["new", "x", "y"], seed=5), lambda a, b: scores[b])
    assert ranks(standings) == [("x", 1), ("new", 2), ("y", 3)]


@pytest.mark.parametrize(
    ("kind", "entrants", "cause"),
    [("league", "ab", "round_robin"), ("swiss", "a", "two entrants"), ("swiss", "aba", "twice")],
)
def test_impossible_terms_are_explained(kind, entrants, cause):
    with pytest.raises(BadInput, match=cause):
        check_entrants(load_game("tic_tac_toe"), kind, list(entrants))


@pytest.mark.parametrize(
    ("game", "name", "first", "seed"),
    [
        ("tic_tac_toe", "perfect", "random", 6890095441865903),
        ("kitchen", "novice", "house/idle", 4206600772922108),
    ],
)
def test_matches_keep_the_seeds_that_servers_have_given_them(game, name, first, seed):
    game = load_game(game)
    entrants = {each: Contestant(each, [game.roles[0].name]) for each in ("random", name)}
    planner = Planner(game, "round_robin", entrants, 5)
    pairing, fixture = next(each for each in planner.next_round([]) if each.pairing.first == first)
    profiles = [house_profile(parse_spec("random"), game)] * len(fixture.agents)
    assert planner.plan(pairing, fixture, profiles, 2).seed == seed
