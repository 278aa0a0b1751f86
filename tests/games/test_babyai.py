"""BabyAI, against MiniGrid's own level, pictures and solver."""

import re
from collections import Counter

import numpy as np
import pytest

from arena.games.catalog.babyai import sight
from arena.games.catalog.babyai.sight import TASKS, Sight, describe
from arena.games.contract import ONLY
from arena.games.keys import derive, root_key
from arena.games.worlds import seed_of
from tests.support.games import installed_game
from tests.support.strength import interval_of
from tests.support.twins import look
from tests.support.worlds import SEAT, digest_elsewhere, digest_here, play

STEP_LIMITS = dict(zip(TASKS, (64, 64, 128, 128, 128), strict=True))
THING = "(?:a|the) (?:red|green|blue|purple|yellow|grey) (?:key|ball|box)"
MISSIONS = {
    "goto": f"go to {THING}",
    "pickup": f"pick up {THING}",
    "open": "open the (?:(?:yellow|green|blue|purple) )?door",
    "putnext": f"put {THING} next to {THING}",
    "pick_up_seq_go_to": (
        f"pick up {THING}, then go to {THING}|go to {THING} after you pick up {THING}"
    ),
}


@pytest.fixture(autouse=True)
def game():
    return installed_game("babyai")


def twin_of(task, distractors, deal):
    from arena.games.catalog.babyai.level import Level

    level = Level(task, distractors)
    return level, level.reset(seed=seed_of(int(deal[0])))[0]


def test_its_names_are_in_minigrids_order():
    from minigrid.core import constants
    from minigrid.core.actions import Actions

    assert tuple(constants.OBJECT_TO_IDX)[: len(sight.KINDS)] == sight.KINDS
    assert tuple(constants.COLOR_TO_IDX) == sight.COLOURS
    assert tuple(constants.STATE_TO_IDX) == sight.STATES
    assert tuple(map(tuple, constants.DIR_TO_VEC)) == sight.HEADINGS
    for action, move in enumerate(sight.MOVES):
        assert move.replace(" ", "").endswith(Actions(action).name)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("solver", [True, False])
def test_each_step_agrees_with_minigrid(task, solver):
    """Played by MiniGrid's own solver, which must earn 1, or by turning until the time is up."""
    from minigrid.utils.baby_ai_bot import BabyAIBot

    batch = installed_game(f"babyai(task={task},distractors=3)").start(deal := root_key(1))
    (level, seen), ended, out_of_time = twin_of(task, 3, deal), False, False
    bot, draws = BabyAIBot(level), np.random.default_rng(0)
    while not (ended or out_of_time):
        assert batch.movers(ONLY).all()
        assert batch.returns(ONLY) == 0
        flags = batch.observe("vector", ONLY, SEAT)[0]
        cells = flags[: 49 * 17].reshape(7, 7, 17)
        assert np.array_equal(cells[..., :8].argmax(axis=2), seen["image"][..., 0])
        things = seen["image"][..., 0] >= 4
        assert np.array_equal(cells[things][:, 8:14].argmax(axis=1), seen["image"][things][:, 1])
        assert flags[49 * 17 :][:4].argmax() == seen["direction"]
        turn = batch.text(0, 0)
        assert turn.situation.startswith(f"Your mission: {seen['mission']}.")
        if level.step_count < 4:
            assert np.array_equal(turn.picture(), level.get_pov_render(16))
        action = int(bot.replan() if solver else draws.integers(2))
        seen, reward, ended, out_of_time, _ = level.step(action)
        play(batch, action)
    assert not batch.movers(ONLY).any()
    assert batch.returns(ONLY) == solver != batch.truncated(ONLY)
    assert batch.metrics(ONLY)["minigrid_reward"] == reward
    assert batch.metrics(ONLY)[f"solved_{task}"] == solver
    assert solver or level.step_count == STEP_LIMITS[task]


def test_missions_are_balrogs_five_in_equal_shares(game):
    batch, tasks = game.start(derive(root_key(0), np.arange(500))), Counter()
    for episode in range(500):
        world = batch.world(episode)
        words, task, things = world.mission
        tasks[task] += 1
        assert re.fullmatch(MISSIONS[task], words)
        assert not re.search("yellow box|red key|green ball", words)
        assert all(str(thing) in words for thing in things)
        objects = [each for each in world.level.grid.grid if each and each.type != "wall"]
        assert len(objects) == (1 if task in ("goto", "pickup") else 2)
    assert all(70 < tasks[task] < 130 for task in TASKS)


def test_a_sight_in_words():
    image = np.zeros((7, 7, 3), np.uint8)
    image[1:6, 3:] = (1, 0, 0)
    image[1, 3:] = image[1:6, 3] = (2, 5, 0)
    image[4, 3], image[4, 6], image[5, 6], image[3, 6] = (4, 2, 2), (6, 0, 0), (2, 5, 0), (5, 4, 0)
    assert describe(Sight(image.tobytes())) == (
        "You see a locked blue door 3 ahead and 1 right; a red ball 1 right; a wall 3 ahead; "
        "a wall 2 left. You carry a yellow key."
    )


def test_a_prompt_holds_sixteen_observations(game):
    batch = game.start(root_key(0))
    for _ in range(20):
        play(batch, sight.LEFT)
    situation = batch.text(0, 0).situation
    assert re.findall(r"[Ss]tep (\d+)", situation) == [str(step) for step in range(6, 22)]
    assert situation.count("Move: turn left.") == 15


def test_the_remembered_map_is_the_true_one():
    batch = installed_game("babyai(task=open,distractors=8)").start(root_key(2))
    world, origin = batch.world(0), np.array(batch.world(0).level.agent_pos)
    for action in np.random.default_rng(0).integers(5, size=100).tolist():
        play(batch, action)
    cells = world.observe("memory").cells
    assert len(cells) > 50
    for place, thing in cells.items():
        true = world.level.grid.get(*(origin + place))
        assert thing.kind == (true.type if true else "empty")


def test_what_is_out_of_sight_changes_nothing_that_it_is_shown():
    from minigrid.core.world_object import Ball

    game = installed_game("babyai(task=open)")
    twins = game.start(root_key(0)).fork(np.array([0, 0]))
    level = twins.world(1).level
    level.grid.set(3 if level.agent_pos[0] > 7 else 11, 3, Ball("red"))
    for action in [sight.LEFT, sight.FORWARD, sight.FORWARD] * 4:
        twins.step(np.arange(2), np.full((2, 1), action), {})
        assert look(game, twins, 0, episode=0) == look(game, twins, 0, episode=1)


@pytest.mark.slow
def test_another_process_replays_it_and_prints_nothing_else():
    name = "babyai(distractors=8)"
    assert digest_elsewhere(name, "glancer", BABYAI_DONE_ACTIONS="1") == digest_here(
        name, "glancer"
    )


def test_each_house_agent_beats_the_next(game):
    random, glancer, explorer = (
        interval_of("babyai", name, episodes=64) for name in game.house_agents()
    )
    assert random[1] < glancer[0] < glancer[1] < explorer[0]
