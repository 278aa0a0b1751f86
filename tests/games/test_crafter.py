"""Crafter, against the library's own environment."""

import numpy as np
import pytest

import arena
from arena.games.catalog.crafter import sight
from arena.games.catalog.crafter.sight import CELLS, Sight, describe
from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.views import show
from arena.games.worlds import seed_of
from tests.support.games import as_agent, installed_game, record_of
from tests.support.strength import interval_of
from tests.support.twins import look
from tests.support.worlds import SEAT, digest_elsewhere, digest_here, play


@pytest.fixture(autouse=True)
def game():
    return installed_game("crafter")


def librarys_own(deal, length):
    """Untouched, but that each chunk lists its creatures from the oldest."""
    import crafter

    env = crafter.Env(seed=seed_of(int(deal[0])), length=length)
    seen = env.reset()
    world = env._world

    class Chunk(set):
        def __iter__(self):
            return (each for each in world.objects if each in self)

    world._chunks.default_factory = Chunk
    world._chunks.update({key: Chunk(members) for key, members in world._chunks.items()})
    return env, seen


def test_its_names_are_in_crafters_order():
    from crafter import constants

    def spaced(names):
        return tuple(name.replace("_", " ") for name in names)

    assert spaced(constants.materials) == sight.MATERIALS[1:]
    assert spaced(constants.items) == sight.ITEMS
    assert spaced(constants.achievements) == sight.ACHIEVEMENTS
    assert constants.actions[:5] == ["noop", "move_left", "move_right", "move_up", "move_down"]
    assert spaced(constants.actions[5:]) == sight.MOVES[5:]


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "survives"), [("survivor", True), ("random", False)])
def test_each_step_agrees_with_crafter_by_day_and_by_night(agent, survives):
    game = installed_game("crafter(steps=220)")
    episode = record_of(game, agent, episodes=1).episode(0)
    batch, (env, seen), done = game.start(episode.deal), librarys_own(episode.deal, 220), False
    for step, action in enumerate(np.ravel(episode.actions).tolist()):
        assert not done
        if step % 50 == 0:  # At this size, night takes more random numbers than a step does.
            assert batch.text(0, 0).picture().shape == (256, 256, 3)
        assert np.array_equal(batch.observe("pixels", ONLY, SEAT)[0], seen)
        seen, _, done, info = env.step(action)
        play(batch, action)
        unlocked = sum(count > 0 for count in info["achievements"].values())
        assert batch.returns(ONLY) == unlocked / 22
        x, y = info["player_pos"]
        around = np.pad(info["semantic"], ((4, 4), (3, 3)))[x : x + 9, y : y + 7].astype(int)
        # Crafter's map has the player between the materials and the creatures, and no ripeness.
        ours = np.minimum(sight.grid(batch.world(0).sight.cells), CELLS.index("plant"))
        assert np.array_equal(np.delete(ours, 31), np.delete(around - (around > 13), 31))
        assert batch.world(0).sight.items == tuple(info["inventory"].values())
    assert done
    assert not batch.movers(ONLY).any()
    assert batch.truncated(ONLY) == survives
    metrics = batch.metrics(ONLY)
    assert all(metrics[name] == (count > 0) for name, count in info["achievements"].items())


@pytest.mark.slow
def test_another_process_replays_it_and_prints_nothing_else():
    name = "crafter(steps=200)"
    assert digest_elsewhere(name, "survivor") == digest_here(name, "survivor")


@pytest.mark.parametrize("corner", [(0, 0), (63, 0)])
def test_the_edge_of_the_world_is_seen_and_played_at(game, corner):
    batch = game.start(root_key(0))
    env = batch.world(0).env
    env._world.move(env._player, corner)
    play(batch, 0)
    assert (sight.grid(batch.world(0).sight.cells) == CELLS.index("edge")).sum() == 63 - 5 * 4
    assert f"edge 1 {'north' if corner[0] else 'west'}" in batch.text(0, 0).situation
    asked = show(game, batch, "memory", ONLY, SEAT, keys=root_key(0), memory={})
    for name in ("forager", "survivor"):
        assert as_agent(game, name).probabilities(asked).sum() == pytest.approx(1)


def test_a_sight_in_words():
    ground = np.full((9, 7), CELLS.index("grass"), np.uint8)
    ground[5, 3] = ground[8, 0] = CELLS.index("tree")
    cells = ground.copy()
    cells[2, 4] = CELLS.index("zombie")
    items = (9, 8, 7, 6, 0, 2, *[0] * 4, 1, *[0] * 5)
    assert describe(Sight(ground.tobytes(), cells.tobytes(), items, 1, False, 0.2)) == (
        "It is night. Health 9, food 8, drink 7, energy 6. You have 2 wood, 1 wood pickaxe. "
        "You face east, at tree. Nearest: grass 1 west; tree 1 east; zombie 1 south and 2 west."
    )


def test_what_is_out_of_sight_changes_nothing_that_it_is_shown(game):
    twins = game.start(root_key(0)).fork(np.array([0, 0]))
    for just_beyond in [(27, 32), (37, 32), (32, 28), (32, 36)]:
        twins.world(1).env._world[just_beyond] = "diamond"
    twins.step(np.arange(2), np.zeros((2, 1), int), {})
    assert look(game, twins, 0, episode=0) == look(game, twins, 0, episode=1)
    twins.step(np.arange(2), np.ones((2, 1), int), {})
    assert "diamond 4 west" in twins.text(1, 0).situation
    assert "diamond" not in twins.text(0, 0).situation


@pytest.mark.slow
def test_each_house_agent_beats_the_next():
    game = installed_game("crafter(steps=300)")
    random, forager, survivor = (
        interval_of(game.name, name, episodes=8) for name in game.house_agents()
    )
    assert random[1] < forager[0] < forager[1] < survivor[0]


def test_its_many_metrics_are_printed_as_rows():
    for report in (
        arena.play("crafter(steps=5)", "forager", "random", episodes=2, seed=0),
        arena.tournament("crafter(steps=5)", "forager", "random", episodes=2, seed=0),
    ):
        tables = [each for each in report.sections() if each and isinstance(each, list)]
        [(names, *agents)] = [each for each in tables if "Wake up" in each[0].cells]
        assert {each.heading for each in agents} == {"forager", "random"}
        assert float(agents[0].cells[names.cells.index("Steps survived")]) == 5
        assert max(map(len, tables)) < 10
