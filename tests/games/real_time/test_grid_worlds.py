import json
from functools import cache

import numpy as np
import pytest

from arena.games.contract import ONLY
from arena.games.grid_worlds import state as at
from arena.games.grid_worlds.game import social_metrics
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.real_time import batch_of, mean_returns, reader, step

NORTH, EAST, SOUTH, WEST = range(4)


def cell(batch, row, column):
    return (row + at.BORDER) * batch.terrain.stride + column + at.BORDER


def staged(game, *poses, size=1):
    """A world with a player at each row, column and facing."""
    batch = batch_of(f"{game}(players={len(poses)})", size)
    batch.maps &= ~at.PLAYER
    for seat, (row, column, facing) in enumerate(poses):
        batch.players[:, seat, [at.CELL, at.FACING]] = cell(batch, row, column), facing
        batch.maps[:, cell(batch, row, column)] |= 1 << at.PLAYER_BIT + facing
    return batch


def step_all(batch, *actions):
    batch.step(np.arange(len(batch.maps)), np.tile(actions, (len(batch.maps), 1)), {})


def assert_rate(events, expected):
    assert abs(events.mean() - expected) <= 4 * np.sqrt(expected * (1 - expected) / events.size)


@pytest.mark.parametrize(("game", "shape"), [("harvest", (18, 24)), ("cleanup", (21, 30))])
def test_the_maps_are_melting_pots_size(game, shape):
    assert (load_game(game).terrain.shape, load_game(game).seats) == (shape, 7)


@pytest.mark.parametrize(
    ("nearby", "rate"), [(0, 0), (1, 0.0025), (2, 0.005), (3, 0.025), (4, 0.025)]
)
def test_regrowth_follows_the_apples_within_a_radius_of_two(nearby, rate):
    batch = staged("harvest", (8, 2, NORTH), (9, 2, NORTH), size=1000)
    bare = batch.maps[0] & ~at.APPLE
    within, beyond = [(4, 2), (2, 4), (3, 5), (5, 4)], [(2, 3), (4, 7)]
    for place in [*within[:nearby], *beyond]:
        bare[cell(batch, *place)] |= at.APPLE
    grown = []
    for _ in range(60):
        batch.maps[:] = bare
        step_all(batch, at.WAIT, at.WAIT)
        grown.append(batch.maps[:, cell(batch, 4, 4)] & at.APPLE > 0)
    assert_rate(np.array(grown), rate)


@pytest.mark.parametrize("polluted", [0, 27, 55, 137])
def test_growth_falls_with_pollution(polluted):
    batch = batch_of("cleanup(players=2)", 1000)
    batch.maps[:, batch.terrain.river[:polluted]] |= at.POLLUTION
    batch.worlds[:, at.POLLUTED] = polluted
    step_all(batch, at.WAIT, at.WAIT)
    rate = 0.05 * max(0, 1 - polluted / len(batch.terrain.river) / 0.4)
    assert_rate(batch.maps[:, batch.terrain.sites] & at.APPLE > 0, rate)


def test_pollution_starts_after_step_fifty_at_half_a_cell_a_step():
    batch = batch_of("cleanup(players=2)", 200)
    counts = []
    for _ in range(150):
        step_all(batch, at.WAIT, at.WAIT)
        counts.append((batch.maps & at.POLLUTION > 0).sum(axis=1))
    assert not np.any(counts[49])
    assert_rate(np.diff(counts[49:], axis=0), 0.5)


@pytest.mark.parametrize(("game", "chance"), [("harvest", 0.15), ("cleanup", 0.2)])
def test_overtime_ends_by_chance_every_hundred_steps(game, chance):
    ends = batch_of(game, 5000).worlds[:, at.LAST_STEP]
    assert set(ends) <= set(range(1100, 5001, 100))
    assert_rate(ends == 1100, chance)
    assert_rate(ends[ends > 1500] == 1600, chance)


@pytest.mark.parametrize(("game", "absence"), [("harvest", 4), ("cleanup", 50)])
def test_a_zap_removes_the_first_player_within_three_cells(game, absence):
    poses = [(7, 1, EAST), (7, 3, EAST), (7, 4, EAST), (8, 4, EAST), (6, 5, EAST)]
    batch = staged(game, *poses)
    step(batch, at.ZAP, *[at.WAIT] * 4)
    assert batch.players[0, :, at.AWAY].tolist() == [0, absence, 0, absence, 0]
    assert not batch.observe("grid", ONLY, ONLY + 1).any()
    step(batch, at.WAIT, at.ZAP, *[at.WAIT] * 3, times=absence - 1)
    assert (batch.maps & at.PLAYER > 0).sum() == 3
    step(batch, *[at.WAIT] * 5)
    assert (batch.maps & at.PLAYER > 0).sum() == 5
    assert batch.metrics(ONLY)["peace"] == pytest.approx(1 - 2 * absence / (5 * (absence + 1)))


@pytest.mark.parametrize(
    ("game", "action", "cooldown"),
    [("harvest", at.ZAP, 2), ("cleanup", at.ZAP, 10), ("cleanup", at.CLEAN, 2)],
)
def test_beams_cool_down(game, action, cooldown):
    batch, fired = staged(game, (7, 1, WEST), (7, 20, EAST)), []
    for _ in range(cooldown + 2):
        step(batch, action, at.WAIT)
        fired.append(batch.players[0, 0, at.LAST_ACTION] == action)
    assert fired == [True, *[False] * cooldown, True]


def test_cleaning_takes_the_first_pollution_of_each_ray_and_pays_nothing():
    batch = staged("cleanup", (6, 5, NORTH), (12, 20, EAST))
    for place in [(5, 5), (4, 5), (3, 4), (2, 6)]:
        batch.maps[0, cell(batch, *place)] |= at.POLLUTION
    step(batch, at.CLEAN, at.WAIT)
    left = np.flatnonzero(batch.maps[0] & at.POLLUTION).tolist()
    assert list(map(batch.terrain.place, left)) == [(2, 6), (4, 5)]
    assert not batch.returns(ONLY).any()
    assert batch.text(0, 1).situation.endswith("last 20 steps: 1.")


def test_a_contested_apple_goes_to_either_player_alike():
    batch = staged("harvest", (2, 3, EAST), (2, 5, NORTH), size=2000)
    step_all(batch, at.FORWARD, at.LEFT)
    apples = batch.returns(np.arange(2000))
    assert (apples.sum(axis=1) == 1).all()
    assert_rate(apples[:, 0], 0.5)


@pytest.mark.parametrize("facing", range(4))
def test_the_window_turns_with_the_player(facing):
    batch = staged("harvest", (7, 7, facing), (7, 8, SOUTH))
    row = column = 7 + at.BORDER
    world = batch.maps[0].reshape(-1, batch.terrain.stride)
    expected = np.rot90(world[row - 9 : row + 10, column - 9 : column + 10], facing)[:11, 4:15]
    grid = batch.observe("grid", ONLY, ONLY)[0]
    for plane, flag in enumerate((at.WALL, at.SITE, at.APPLE)):
        assert np.array_equal(grid[..., plane], expected & flag > 0)
    others = grid[..., -4:].sum(axis=(0, 1))
    assert others.tolist() == np.eye(4)[(SOUTH - facing) % 4].tolist()
    assert np.array_equal(batch.observe("vector", ONLY, ONLY)[0, : grid.size], grid.ravel())


@pytest.mark.parametrize("game", ["harvest", "cleanup"])
def test_nothing_outside_the_window_reaches_a_seat(game):
    batch = staged(game, (7, 7, NORTH), (12, 20, EAST))
    views = ("vector", "grid", "sight")

    def look():
        steps = [next(batch.pursue(0, 0, goal)) for goal in load_game(game).goals]
        return [batch.observe(v, ONLY, ONLY).tolist() for v in views], batch.text(0, 0), steps

    before = look()
    batch.maps[0, cell(batch, 9, 0) :] ^= at.APPLE
    batch.worlds[0, at.LAST_STEP] += 100
    batch.streams += np.uint64(1)
    assert look() == before


@pytest.mark.parametrize("game", ["harvest", "cleanup"])
def test_the_map_and_the_players_stay_in_step_through_a_brawl(game):
    batch, rng = batch_of(f"{game}(players=12)", 16), np.random.default_rng(0)
    episodes = np.arange(16)
    for _ in range(300):
        batch.step(episodes, rng.integers(batch.game.action_count, size=(16, 12)), {})
        players = batch.players
        present = players[..., at.AWAY] == 0
        bodies = batch.maps[episodes[:, None], players[..., at.CELL]] & (at.PLAYER | at.WALL)
        assert (bodies == 1 << at.PLAYER_BIT + players[..., at.FACING])[present].all()
        assert np.array_equal((batch.maps & at.PLAYER > 0).sum(axis=1), present.sum(axis=1))
        zappers = (players[..., at.LAST_ACTION] == at.ZAP).sum(axis=1)
        assert ((batch.maps & at.BEAM > 0).sum(axis=1) <= 9 * zappers).all()
    assert players[..., at.STEPS_AWAY].any()


def test_the_social_metrics_of_a_worked_example():
    apples, steps_of_apples = np.array([[3.0, 1, 0], [0, 0, 0]]), np.array([[6.0, 8, 0], [0, 0, 0]])
    away = np.array([[0.0, 4, 2], [0, 0, 0]])
    metrics = social_metrics(apples, steps_of_apples, away, np.array([10, 10]))
    expected = {
        "efficiency": [0.4, 0],
        "equality": [1 - 12 / 24, np.nan],
        "sustainability": [(2 + 8) / 2, np.nan],
        "peace": [0.8, 1],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(metrics[name], values)


@cache
def lone_among(game, visitor, resident):
    return mean_returns(f"{game}(overtime=false)", visitor, *[resident] * 6, episodes=14)


@pytest.mark.parametrize(
    ("game", "defector"), [("harvest", "greedy"), ("harvest", "poacher"), ("cleanup", "greedy")]
)
@pytest.mark.slow
def test_it_really_is_a_dilemma(game, defector):
    (restrained_group,) = lone_among(game, "restrained", "restrained")
    (greedy_group,) = lone_among(game, defector, defector)
    lone_defector, its_neighbours = lone_among(game, defector, "restrained")
    lone_cooperator, _ = lone_among(game, "restrained", defector)
    assert restrained_group > 1.5 * greedy_group
    assert lone_defector > 1.5 * its_neighbours
    assert lone_cooperator < 0.8 * greedy_group
    # A player who strips every patch ruins itself too; for the others, defecting pays outright.
    assert lone_defector > 1.5 * restrained_group or (game, defector) == ("harvest", "greedy")


def cleaned_among_the_greedy(visitor):
    record = record_of("cleanup(overtime=false)", visitor, *["greedy"] * 6, episodes=7)
    return record.metrics["cleaned"][record.plan.occupants(0) == 0].mean()


@pytest.mark.slow
@pytest.mark.parametrize("reciprocator", ["tit_for_tat", "grudger"])
def test_reciprocators_sustain_the_commons_but_answer_defection(reciprocator):
    assert lone_among("harvest", reciprocator, reciprocator)[0] > 80
    assert lone_among("harvest", "poacher", reciprocator)[0] < 40
    assert lone_among("cleanup", reciprocator, reciprocator)[0] > 300
    assert cleaned_among_the_greedy(reciprocator) < cleaned_among_the_greedy("restrained") / 10


def test_enforcers_zap_only_offenders():
    game = "harvest(steps=300,overtime=false)"
    assert (record_of(game, "enforcer", "restrained").metrics["peace"] == 1).all()
    assert record_of(game, "enforcer", "poacher").metrics["peace"].mean() < 1


def test_text_agents_face_the_same_dilemma_with_a_decision_in_25_steps():
    game = "harvest(players=3,steps=400,overtime=false)"
    sparing, greedy = reader(game, "eat only from thick patches"), reader(game, "eat every apple")
    earned = [mean_returns(game, *[agent] * 3, episodes=1)[0] for agent in (sparing, greedy)]
    assert earned[0] > 2 * earned[1] > 0
    assert sparing.asked == 9 * 400 / 25


@pytest.mark.parametrize("game", ["harvest", "cleanup"])
def test_scenarios_put_the_entrant_in_the_minority_and_the_majority(game):
    held = {each.name: each.seats.count(None) for each in load_game(game).scenarios()}
    for population in ("restrained", "greedy", "tit_for_tat", "grudger", "mix"):
        assert (held[f"minority with {population}"], held[f"majority with {population}"]) == (1, 5)
    assert held["self-play"] == 7


@pytest.mark.parametrize("game", ["duel", "kitchen", "harvest", "cleanup"])
def test_a_frame_is_small_enough_to_stream(game):
    assert len(json.dumps(batch_of(game).frame(0, []))) < 1000
