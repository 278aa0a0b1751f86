import csv
import json

import numpy as np
import pytest

from arena.leaderboards.kinds import Entrant
from arena.leaderboards.pairwise import competitive_board
from arena.ratings.pairs import PairTotals
from arena.reports.entries import LeaderboardEntry, rank_entries
from arena.reports.leaderboard import Leaderboard


def board_of(names, *results, **options):
    """A board from (first, second, wins, losses), with agents by position."""
    records = [(i, j, won + lost, won + lost, won, won, False) for i, j, won, lost in results]
    return competitive_board("game", names, PairTotals.from_records(len(names), records), **options)


def by_name(board):
    return {entry.name: entry for entry in board.entries}


LADDER = [(0, 1, 700, 300), (1, 2, 700, 300), (0, 2, 845, 155)]


def test_a_win_or_lose_board():
    board = board_of(["a", "b", "c"], *LADDER)
    assert [(entry.name, entry.rank) for entry in board.entries] == [("a", 1), ("b", 2), ("c", 3)]
    assert [entry.elo for entry in board.entries] == pytest.approx([147.2, 0, -147.2], abs=0.2)
    assert [entry.nash for entry in board.entries] == pytest.approx([0, -0.2, -0.345])
    assert board.payoffs.matrix[0] == pytest.approx([0, 0.2, 0.345])
    best = board.entries[0]
    assert (best.episodes, best.nash_weight, best.nash_interval) == (2000, 1, None)
    assert best.interval[0] < best.mean_return == pytest.approx(0.545)
    assert (board.ranked_by, board.notes, board.cycles.strongest) == ("elo", [], None)
    assert board.cycles.cyclicity == 0
    assert Leaderboard.model_validate_json(board.model_dump_json()) == board


@pytest.mark.parametrize("resamples", [0, 300])
def test_a_board_for_chips_is_in_chips_and_ranked_by_nash(resamples):
    board = board_of(["a", "b", "c"], *LADDER, bounds=(-13, 13), chips=True, resamples=resamples)
    assert board.ranked_by == "nash"
    assert [entry.rank for entry in board.entries] == [1, 2, 3]
    assert board.entries[1].nash == board.payoffs.matrix[1][0] == pytest.approx(-5.2)
    margin = 1.96 * 26 * np.sqrt(0.21 / 1000)
    assert board.entries[1].nash_interval == pytest.approx((-5.2 - margin, -5.2 + margin), abs=0.25)
    assert board.entries[0].nash_interval[0] < 0


def test_an_anchor_only_shifts():
    plain = board_of(["a", "b", "c"], *LADDER)
    anchored = board_of(["a", "b", "c"], *LADDER, anchor=("c", 1000))
    assert (anchored.entries[2].elo, anchored.entries[2].flags) == (1000, ["anchor"])
    for before, after in zip(plain.entries, anchored.entries, strict=True):
        shift = np.subtract(after.elo_interval, before.elo_interval)
        assert shift == pytest.approx([1000 - plain.entries[2].elo] * 2)


@pytest.mark.parametrize("names", [[], ["a"], ["a", "b"]])
@pytest.mark.parametrize("chips", [False, True])
def test_a_board_before_any_game(names, chips):
    board = board_of(names, anchor=("a", 0), chips=chips, resamples=5)
    assert [(e.name, e.rank, e.elo, e.episodes) for e in board.entries] == [
        (name, None, None, 0) for name in names
    ]


def test_pools_sweeps_and_idle_agents_are_flagged_and_explained():
    board = board_of(list("abcuxyz"), *LADDER, (3, 0, 5, 0), (4, 5, 80, 20), resamples=20)
    entries = by_name(board)
    assert [entry.name for entry in board.entries] == list("uabcxyz")
    assert [entry.pool for entry in board.entries] == [0, 0, 0, 0, 1, 1, None]
    assert (entries["x"].rank, entries["y"].rank, entries["x"].nash_weight) == (1, 2, 1)
    assert (entries["u"].provisional, entries["a"].provisional) == (True, False)
    assert "undefeated" in entries["u"].flags
    assert ("incomplete" in entries["u"].flags, entries["u"].nash) == (True, None)
    assert board.payoffs.filled == 2
    for phrase in ("games yet for z", "2 pools", "no finite Elo for u", "2 pairs have not met"):
        assert phrase in " ".join(board.notes)
    json.dumps(board.model_dump(), allow_nan=False)


def test_an_exact_result_is_labelled_and_has_no_width():
    totals = PairTotals.from_records(2, [(0, 1, 1, 2, 0.75, 0.5625, True)])
    best = competitive_board("game", ["a", "b"], totals, resamples=5).entries[0]
    assert (best.flags, best.provisional) == (["exact"], False)
    assert (best.interval, best.elo_interval) == ((0.5, 0.5), (best.elo, best.elo))


def test_a_retired_agent_still_links_its_opponents():
    entrants = [Entrant("a", "1"), Entrant("a", "0", listed=False), Entrant("c", "2", 0.25)]
    board = board_of(entrants, *LADDER[:2])
    assert [(e.agent_id, e.fault_rate) for e in board.entries] == [("1", None), ("2", 0.25)]
    assert [entry.elo for entry in board.entries] == pytest.approx([147.2, -147.2], abs=0.1)


def test_the_strongest_cycle_is_named():
    cycle = [(0, 2, 90, 10), (2, 1, 80, 20), (1, 0, 85, 15)]
    weaker = [(0, 3, 55, 45), (3, 1, 55, 45), (2, 3, 50, 50)]
    board = board_of(["rock", "paper", "scissors", "well"], *cycle, *weaker)
    strongest = board.cycles.strongest
    assert dict(zip(strongest.agents, strongest.margins, strict=True)) == pytest.approx(
        {"rock": 0.4, "scissors": 0.3, "paper": 0.35}
    )
    assert strongest.significant
    assert board.cycles.cyclicity > 0.9
    assert "prefer the Nash average" in board.notes[-1]


def test_noise_among_equals_is_not_called_a_cycle():
    rng = np.random.default_rng(0)
    wins = {(i, j): rng.binomial(100, 0.5) for i in range(30) for j in range(i)}
    board = board_of([str(i) for i in range(30)], *[(*p, w, 100 - w) for p, w in wins.items()])
    assert board.cycles.strongest.significant is False
    assert board.cycles.cyclicity < 0.1


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_agents_and_results_moves_nothing(seed):
    rng = np.random.default_rng(seed)
    results = [(*rng.choice(12, 2, replace=False), *rng.integers(3, size=2)) for _ in range(20)]
    names, place = [f"agent {i}" for i in range(12)], rng.permutation(12)
    moved = [(place[j], place[i], lost, won) for i, j, won, lost in reversed(results)]
    shuffled = board_of([names[i] for i in np.argsort(place)], *moved, resamples=10)
    assert shuffled == board_of(names, *results, resamples=10)


def ranks(spans, provisional=()):
    entries = [
        LeaderboardEntry(name=n, elo=sum(s) / 2, elo_interval=s, provisional=n in provisional)
        for n, s in spans.items()
    ]
    return [(entry.name, entry.rank, entry.rank_range) for entry in rank_entries(entries, "elo")]


def test_rank_follows_the_estimates_and_its_range_the_intervals():
    spans = {"a": (90, 110), "b": (70, 95), "c": (60, 80), "d": (0, 59), "wide": (-900, 100)}
    assert ranks(spans) == [
        ("a", 1, (1, 3)),
        ("b", 2, (1, 4)),
        ("c", 3, (2, 4)),
        ("d", 4, (4, 5)),
        ("wide", 5, (1, 5)),
    ]


def test_equal_estimates_share_a_rank():
    spans = {"a": (5, 5), "b": (5 + 1e-12, 5 + 1e-12), "c": (1, 1)}
    assert ranks(spans) == [("a", 1, (1, 1)), ("b", 1, (1, 1)), ("c", 3, (3, 3))]


def test_a_provisional_agent_keeps_its_place_but_has_no_rank_and_moves_none():
    spans = {"a": (90, 110), "new": (-400, 500), "c": (0, 20)}
    assert ranks(spans, ["new"]) == [("a", 1, (1, 1)), ("new", None, None), ("c", 2, (2, 2))]


def test_a_winless_agent_is_ranked_last():
    board = board_of(list("abcz"), *LADDER, (2, 3, 25, 0))
    assert [(e.name, e.rank) for e in board.entries] == [("a", 1), ("b", 2), ("c", 3), ("z", 4)]


def test_a_short_tournament_is_exported_in_order_without_ranks():
    board = board_of(["weak", "strong"], (0, 1, 1, 5))
    rows = list(csv.DictReader(board.export("csv").decode().splitlines()))
    assert [(row["name"], row["rank"], row["rank_best"]) for row in rows] == [
        ("strong", "", ""),
        ("weak", "", ""),
    ]
    assert "Rank" not in [column.heading for column in board.columns()]
    assert b"strong" in board.export("svg")
