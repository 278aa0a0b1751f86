from itertools import pairwise, product

import numpy as np
import pytest

from arena.engine.plan import plan_match
from arena.games.catalog.duel import moves as m
from arena.games.catalog.duel.house import BY_STRENGTH, STATE_VIEW
from arena.games.catalog.duel.views import OPPONENT, OWN, PALETTE
from arena.games.contract import ONLY
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.real_time import Player, batch_of, mean_returns, reader, step

ATTACKS = (m.LIGHT, m.HEAVY, m.SWEEP, m.THROW, m.PROJECTILE)


def facing_at(gap, game="duel"):
    batch = batch_of(game)
    batch.fighters[0, :, m.X] = 200, 200 + gap
    return batch


def damage(batch):
    return (m.FULL_HEALTH - batch.fighters[0, :, m.HEALTH]).tolist()


@pytest.mark.parametrize(
    ("attack", "against_wait_crouch_block_low"),
    [
        (m.LIGHT, [5, 0, 0, 0]),
        (m.HEAVY, [15, 15, 2, 15]),
        (m.SWEEP, [11, 11, 11, 1]),
        (m.THROW, [16, 16, 16, 16]),
        (m.PROJECTILE, [8, 0, 2, 2]),
    ],
)
def test_what_each_stance_stops(attack, against_wait_crouch_block_low):
    taken = []
    for stance in (m.WAIT, m.CROUCH, m.BLOCK, m.BLOCK_LOW):
        batch = facing_at(70)
        step(batch, attack, stance)
        step(batch, m.WAIT, stance, times=8)
        taken.append(damage(batch)[1])
    assert taken == against_wait_crouch_block_low


@pytest.mark.parametrize("attack", ATTACKS[:-1])
def test_an_attack_lands_after_its_start_up_and_within_its_reach(attack):
    data = m.ATTACKS[attack]
    for gap, hurts in ((data.reach, True), (data.reach + 1, False)):
        batch = facing_at(gap)
        for _ in range(data.startup // m.FRAMES_PER_STEP):
            step(batch, attack, m.WAIT)
        assert damage(batch) == [0, 0]
        step(batch, attack, m.WAIT)
        assert damage(batch) == [0, data.damage * hurts]


def test_a_fighter_in_recovery_cannot_block():
    batch = facing_at(90)
    step(batch, m.THROW, m.WAIT)
    step(batch, m.BLOCK, m.HEAVY, times=2)
    assert damage(batch) == [15, 0]


def test_a_blow_beats_a_throw_and_throws_and_projectiles_cancel():
    for actions, gap, expected in [
        ((m.LIGHT, m.THROW), 60, [0, 5]),
        ((m.THROW, m.THROW), 60, [0, 0]),
        ((m.LIGHT, m.LIGHT), 60, [5, 5]),
        ((m.PROJECTILE, m.PROJECTILE), 300, [0, 0]),
    ]:
        batch = facing_at(gap)
        step(batch, *actions)
        step(batch, m.WAIT, m.WAIT, times=15)
        assert damage(batch) == expected


def test_a_jump_clears_a_sweep_and_an_opponent_but_not_a_heavy_attack():
    for answer, taken in ((m.SWEEP, 0), (m.HEAVY, 15)):
        batch = facing_at(120)
        step(batch, m.JUMP_FORWARD, answer)
        step(batch, m.WAIT, m.WAIT, times=8)
        assert damage(batch) == [taken, 0]
        assert batch.fighters[0, :, m.FACING].tolist() == ([1, -1] if taken else [-1, 1])


def test_the_timer_gives_the_fight_to_the_healthier():
    batch = facing_at(60, "duel(seconds=1)")
    step(batch, m.WAIT, m.LIGHT)
    assert batch.returns(ONLY).tolist() == [[-0.05, 0.05]]
    step(batch, m.WAIT, m.WAIT, times=9)
    assert not batch.movers(ONLY).any()
    assert batch.returns(ONLY).tolist() == [[-1, 1]]


def test_the_seats_are_mirror_images_and_stay_on_the_stage():
    size, rng = 200, np.random.default_rng(0)
    batch, swapped = batch_of("duel", size), batch_of("duel", size)
    eager = [*range(len(m.ACTIONS)), *[m.FORWARD] * 6, m.JUMP_FORWARD]
    while len(going := np.flatnonzero(batch.fighting)):
        actions = rng.choice(eager, (len(going), 2))
        batch.step(going, actions, {})
        swapped.step(going, actions[:, ::-1].copy(), {})
        left, right = np.zeros_like(going), np.ones_like(going)
        vectors = batch.observe("vector", going, left)
        assert np.array_equal(vectors, swapped.observe("vector", going, right))
        assert np.abs(vectors).max() <= 1
        pictures = batch.observe("pixels", going[:4], left[:4])
        assert np.array_equal(pictures, swapped.observe("pixels", going[:4], right[:4]))
        assert np.abs(batch.fighters[..., m.X] - m.STAGE / 2).max() <= (m.STAGE - m.WIDTH) / 2
    assert batch.metrics(np.arange(size))["knockout_rate"].mean() > 0.5


def test_pixels_put_the_seat_on_the_left_and_tell_the_threats_apart():
    picture = facing_at(200).observe("pixels", ONLY, ONLY + 1)[0]
    own, other = (
        (picture[10:] == PALETTE[each]).all(axis=2).nonzero()[1] for each in (OWN, OPPONENT)
    )
    assert own.max() < other.min()
    pictures, stances = set(), (m.WAIT, m.JUMP, *range(m.CROUCH, len(m.ACTIONS)))
    for action in stances:
        batch = facing_at(200)
        step(batch, m.WAIT, action)
        pictures.add(batch.observe("pixels", ONLY, ONLY).tobytes())
    assert len(pictures) == len(stances)


def test_a_match_on_pixels_has_smaller_shards():
    def shard(*views):
        profiles = [Player("duel", view, None).profile for view in views]
        return len(plan_match(load_game("duel"), profiles, episodes=10_000, seed=0).episodes_of(0))

    assert (shard("vector", "vector"), shard("vector", "pixels")) == (4096, 128)


def one_trick(move):
    """Walks into range if it must, and then does nothing but this."""

    def choose(states):
        own, gap = states[:, 0], abs(states[:, 0, m.X] - states[:, 1, m.X])
        if move == m.JUMP_KICK:
            in_air = np.where(own[:, m.SPEED_Y] < -4, m.LIGHT, m.WAIT)
            return np.select(
                [own[:, m.Y] > 0, gap > 220, gap > 90], [in_air, m.FORWARD, m.JUMP_FORWARD], m.JUMP
            )
        return np.where(gap > (m.FRAME_DATA[move, m.REACH] or m.STAGE), m.FORWARD, move)

    return Player("duel", STATE_VIEW, choose)


def margin(first, second, episodes):
    return mean_returns("duel", first, second, episodes=episodes, openings=True)[0]


@pytest.mark.slow
def test_no_single_move_dominates():
    moves, attacks = range(m.JUMP_KICK + 1), (*ATTACKS, m.JUMP_KICK)
    margins = {
        (attack, move): margin(one_trick(attack), one_trick(move), episodes=20)
        for attack, move in product((m.LIGHT, m.HEAVY, m.SWEEP), moves)
    }
    for move in moves:
        assert max(margins[attack, move] for attack in (m.LIGHT, m.HEAVY, m.SWEEP)) > 0.8, move
    for attack in attacks:
        assert margin(one_trick(attack), "champion", episodes=40) < -0.8, attack
    assert margin(one_trick(m.THROW), "turtle", episodes=40) > 0.8
    assert margin(one_trick(m.PROJECTILE), "turtle", episodes=40) > 0.8
    assert margin(one_trick(m.JUMP_KICK), one_trick(m.THROW), episodes=20) > 0.8


def test_each_house_agent_beats_the_next_weaker():
    for weaker, stronger in pairwise(["idle", "random", *BY_STRENGTH]):
        assert margin(stronger, weaker, episodes=200) > 0.4, stronger


def test_a_text_agent_is_asked_only_when_it_can_act():
    slugger = reader("duel", "heavy")
    record = record_of("duel", slugger, "rookie", episodes=4)
    assert not len(record.faults)
    assert slugger.asked < record.moves / 2 / 4
    assert record.metrics["damage_dealt"][record.plan.occupants(0) == 0].min() > 0
