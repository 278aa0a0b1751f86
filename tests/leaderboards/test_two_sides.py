"""Games in which the entrants of one side meet those of the other, and cross-play tables."""

import csv

import numpy as np
import pytest

import arena
from arena.games.registry import load_game
from arena.matchmaking.fixtures import cross_play
from arena.ratings.two_sides import equilibrium, fit_rows
from tests.support.commands import run


@pytest.mark.parametrize("seed", range(12))
def test_the_equilibrium_leaves_neither_side_a_better_reply(seed):
    generator = np.random.default_rng(seed)
    first, second = generator.normal(size=(2, *generator.integers(1, 14, 2)))
    # Rivals, partners, and games with many ties.
    first, second = [(first, second), (first, 2 - 3 * first), (first, first)][seed % 3]
    first, second = (first.round(), second.round()) if seed > 8 else (first, second)
    rows, columns = equilibrium(first, second)
    assert (rows.sum(), columns.sum()) == pytest.approx((1, 1))
    assert min(*rows, *columns) >= 0
    assert rows @ first @ columns == pytest.approx((first @ columns).max(), abs=1e-5)
    assert rows @ second @ columns == pytest.approx((rows @ second).max(), abs=1e-5)


def test_of_several_equilibria_the_best_for_both_is_taken():
    stag_hunt = np.array([[3.0, 3.0], [0.0, 4.0]])
    assert np.array(equilibrium(stag_hunt, stag_hunt.T)).tolist() == [[0, 1], [0, 1]]


def test_a_rating_allows_for_whom_an_agent_has_not_met_and_its_interval_covers():
    generator, covered = np.random.default_rng(0), []
    for _ in range(300):
        own, other = generator.normal(0, 3, (2, 8))
        truth = own[:, None] - other + generator.normal(0, 0.5, (8, 8))
        seen = np.where(generator.random((8, 8)) < 0.6, generator.normal(truth, 0.3), np.nan)
        fit = fit_rows(seen, np.full((8, 8), 0.09))
        errors = (fit.values - truth.mean(axis=1)) / fit.variances**0.5
        covered += [*(abs(errors[~np.isnan(errors)]) < 1.96)]
    assert 0.92 < np.mean(covered) < 0.97
    assert fit_rows(truth, 0 * truth).values == pytest.approx(truth.mean(axis=1))


def test_each_cell_is_what_those_two_earn_on_their_sides(tmp_path):
    agents, path = ["chase", "random", "flee"], tmp_path / "tag.csv"
    board = arena.tournament("simple_tag", *agents, episodes=300, seed=0)
    predators, prey = board.by_role()
    assert ({*predators.payoffs.agents}, {*predators.payoffs.opponents}) == (
        {"chase", "random"},
        {"random", "flee"},
    )
    board.save(path)
    for own, name in ((0, "tag-cross_play.csv"), (1, "tag-prey-cross_play.csv")):
        cells = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert len(cells) == 4
        for cell in cells:
            pair = [cell["agent"], cell["with"]][:: 1 - 2 * own]
            low, high = arena.play("simple_tag", *pair, episodes=600, seed=1).agents[own].interval
            assert float(cell["value_low"]) <= high
            assert float(cell["value_high"]) >= low
    for side, best in ((predators, "chase"), (prey, "flee")):
        for entry, line in zip(side.entries, side.payoffs.matrix, strict=True):
            assert entry.measures["side_rating"].value == pytest.approx(np.mean(line))
            assert entry.measures["equilibrium_weight"].value == (entry.name == best)
    assert "Nash equilibrium is chase (100%) as predator, with flee (100%) as prey" in str(board)


def test_teams_of_one_role_meet_as_whole_teams_once():
    game = load_game("openspiel:tiny_bridge_4p")
    fixtures = cross_play(game, dict.fromkeys("ab", ("player",)))
    assert [(each.agents, each.lineup) for each in fixtures] == [
        (tuple(pair), (0, 1, 0, 1)) for pair in ("aa", "ab", "bb")
    ]

    def last(observation, legal):
        return legal[-1]

    matrix = np.array(arena.tournament(game, last, "random", episodes=200, seed=0).payoffs.matrix)
    assert matrix[0, 1] == pytest.approx(-matrix[1, 0])
    assert matrix[0, 1] > 0


def test_cross_play_is_printed_with_intervals_and_exported_in_every_format(tmp_path):
    paths = [tmp_path / f"board.{suffix}" for suffix in ("md", "tex", "svg", "png", "json")]
    exports = [word for path in paths for word in ("--export", path)]
    given = ["hanabi(variant=mini)", "cautious", "novice", "--episodes", 20, "--seed", 0]
    printed = run("tournament", *given, *exports).out
    payoffs = run("tournament", *given, "--json").json["payoffs"]
    low, high = payoffs["intervals"][0][1]
    cell = f"{payoffs['matrix'][0][1]:.2f} ({low:.2f} to {high:.2f})"
    assert cell in printed
    for suffix in ("md", "tex"):
        assert cell in (tmp_path / f"board-cross_play.{suffix}").read_text()
    assert f"±{(high - low) / 2:.2f}" in (tmp_path / "board-cross_play.svg").read_text()
    assert (tmp_path / "board-cross_play.png").read_bytes().startswith(b"\x89PNG")


def test_red_entrants_meet_blue_ones(monkeypatch, reference_dir):
    cases = reference_dir / "cases"
    monkeypatch.syspath_prepend(cases / "games")
    pattern = str(cases / "agents" / "*_*.safetensors")
    red, blue = arena.tournament("pettingzoo:skirmish:parallel_env", pattern, episodes=40).by_role()
    assert (red.payoffs.agents, red.payoffs.opponents) == (
        ["red_strong", "red_weak"],
        ["blue_strong", "blue_weak"],
    )
    assert np.array(red.payoffs.matrix) == pytest.approx(-np.array(blue.payoffs.matrix).T)
    assert red.payoffs.matrix[0][1] > 0 > red.payoffs.matrix[1][0]
