"""Plays every game of the libraries that could be played, and holds the docs to the count."""

from itertools import islice
from pathlib import Path

import gymnasium
import mpe2  # noqa: F401
import numpy as np
import pettingzoo
import pyspiel
import pytest

from arena.engine.replay import positions
from arena.errors import ArenaError
from arena.games.adapters.pettingzoo import probing
from arena.games.contract import ONLY, view_names
from arena.games.registry import load_game
from tests.support.games import record_of

DOCS = Path(__file__).parents[3] / "docs" / "games" / "adapters.md"
BRIEFLY = "(arena_max_turns=12)"
LIBRARIES = DOCS.parents[1] / "libraries.md"


def play_and_replay(name):
    game = load_game(name)
    assert load_game(game.key).key == game.key
    record = record_of(game, episodes=1)
    assert record.finished.all(), name
    assert not len(record.faults), name
    if game.bounded:
        assert game.min_return <= record.returns.min() <= record.returns.max() <= game.max_return
    if game.zero_sum:
        assert record.returns.sum(axis=1) == pytest.approx(0, abs=1e-6), name
    for position in positions(game, record.episode(0)):
        for seat in position.movers if position.turn < 10 else ():
            for view, form in game.roles[seat].views.items():
                assert position.batch.observe(view, ONLY, np.array([seat])).shape[1:] == form.shape
            if "text" in view_names(game):
                turn = position.batch.text(0, seat)
                assert all(turn.find(move) == a for a, move in islice(turn.moves.items(), 20)), name
    assert position.batch.returns(ONLY)[0].tolist() == record.returns[0].tolist(), name
    assert position.batch.frame(0, range(game.seats))["text"] is not None


def sweep(names, most_refused=0.05):
    refusals = {}
    for name in names:
        try:
            play_and_replay(name)
        except ArenaError as error:
            refusals[name] = str(error)
    assert len(refusals) <= most_refused * len(names), refusals
    return f"{len(names) - len(refusals)} of {len(names)}", refusals


@pytest.mark.slow
def test_openspiel():
    names = [
        f"openspiel:{traits.short_name}"
        for traits in pyspiel.registered_games()
        if traits.default_loadable
        and not traits.short_name.startswith("python_")
        and traits.dynamics != traits.Dynamics.MEAN_FIELD
        and traits.short_name != "crossword"
    ]
    count, refusals = sweep(names)
    assert not refusals
    assert count in DOCS.read_text()


@pytest.mark.slow
def test_pettingzoo():
    specs = pettingzoo.aec_registry.values()
    count, refusals = sweep(
        [f"pettingzoo:{s.id}" for s in specs if s.namespace in ("classic", "mpe")]
    )
    assert not refusals
    assert count in DOCS.read_text()


@pytest.fixture
def _few_probes(monkeypatch):
    """Short episodes would be made by the dozen, which is what costs in these libraries."""
    monkeypatch.setattr(probing, "SAMPLED_EPISODES", 2)


def documented(label, count):
    return any(label in row and f"| {count} |" in row for row in LIBRARIES.read_text().splitlines())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "label"),
    [("classic_control", "classic control"), ("toy_text", "toy text"), ("box2d", "Box2D")],
)
@pytest.mark.usefixtures("_few_probes")
def test_gymnasium(package, label):
    specs = [s for s in gymnasium.registry.values() if f".envs.{package}." in str(s.entry_point)]
    count, _ = sweep([f"gymnasium:{spec.id}{BRIEFLY}" for spec in specs])
    assert documented(label, count)


@pytest.mark.slow
@pytest.mark.usefixtures("_few_probes")
def test_crowds_at_their_default_sizes():
    battles = ["adversarial_pursuit", "battle", "battlefield", "combined_arms", "gather"]
    count, _ = sweep([f"magent2:{name}{BRIEFLY}" for name in [*battles, "tiger_deer"]])
    assert documented("MAgent2", count)
    specs = [s for s in pettingzoo.aec_registry.values() if s.namespace in ("sisl", "butterfly")]
    count, _ = sweep([f"pettingzoo:{spec.id}{BRIEFLY}" for spec in specs])
    assert documented("butterfly", count)


@pytest.mark.slow
@pytest.mark.usefixtures("_few_probes")
def test_momaland():
    from momaland.utils.all_modules import all_environments

    count, refusals = sweep([f"momaland:{name}{BRIEFLY}" for name in all_environments], 0.2)
    assert documented("MOMAland", count)
    assert all(name.split(":")[1].partition("_v0")[0] in LIBRARIES.read_text() for name in refusals)
