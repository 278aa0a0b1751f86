"""Games of more than twelve seats."""

import numpy as np
import pytest
import torch
from magent2.environments import battle_v4

import arena
from arena.agents.base import Profile
from arena.engine.plan import plan_match
from arena.engine.replay import positions, replay
from arena.games.contract import ONLY
from arena.games.registry import load_game
from arena.local.arguments import seated
from arena.local.play import loaded
from arena.reports.endings import episode_ending
from tests.support.checkpoints import export_onnx, mlp
from tests.support.environments import NAME
from tests.support.games import record_of

BATTLE = "magent2:battle(map_size=20,max_cycles=30)"


def charge(observation, legal_actions):
    """Attacks an enemy beside it, or else steps east."""
    for action, cell in enumerate(np.delete(observation[5:8, 5:8, 3].ravel(), 4), 13):
        if cell:
            return action
    return 7


def stand(observation, legal_actions):
    return 6


def test_a_battle_agrees_with_its_library_as_soldiers_fall():
    game = load_game(BATTLE)
    with seated(game, [charge, stand]) as (_, specs), loaded(specs, game) as agents:
        episode = record_of(game, *agents, episodes=2).episode(0)
    env = battle_v4.parallel_env(map_size=20, max_cycles=30)
    seen, _ = env.reset(seed=int(episode.deal[0] % 2**31))
    totals, alive = dict.fromkeys(env.possible_agents, 0.0), []
    for position in positions(game, episode):
        assert [game.seat_name(seat) for seat in position.movers] == env.agents
        if position.movers:
            alive.append(len(env.agents))
            seats = np.array(position.movers)
            shown = position.batch.observe("pettingzoo", np.zeros_like(seats), seats)
            assert np.array_equal(shown, [seen[agent] for agent in env.agents])
            seen, rewards, *_ = env.step(dict(zip(env.agents, position.actions, strict=True)))
            totals |= {agent: totals[agent] + reward for agent, reward in rewards.items()}
    assert alive[-1] < alive[0] == game.seats
    sides = np.reshape([*totals.values()], (2, -1)).mean(axis=1)
    assert episode.returns == pytest.approx(sides.repeat(game.seats // 2))
    names = ["charge" if agent == 0 else "stand" for agent in episode.occupants]
    assert episode_ending(game, episode, names) == "charge (red) won."


def test_an_entrant_holds_a_side():
    board = arena.tournament(BATTLE, stand, "random", episodes=2, seed=0)
    assert [entry.name for entry in board.entries] == ["stand", "random"]
    assert list(board.entries[0].scenarios) == ["as a team, with random"]
    assert board.payoffs.played
    assert [each.wins for each in arena.play(BATTLE, stand, "random", episodes=2).agents] == [2, 0]
    assert not board.other_roles


def test_the_factorys_name_gives_a_crowd_the_same_traits():
    factory = "pettingzoo:magent2.environments.battle_v4:parallel_env"
    game = load_game(f"{factory}(map_size=20,max_cycles=30)")
    assert (game.kind, game.teams) == ("competitive", load_game(BATTLE).teams)


@pytest.mark.slow
def test_a_team_may_have_a_member_for_each_role(tmp_path):
    game = load_game("magent2:combined_arms(map_size=20,max_cycles=3)")
    paths = []
    for role in {role.name: role for role in game.roles}.values():
        shape = role.views["pettingzoo"].shape
        network = mlp(int(np.prod(shape)), role.actions.count)
        paths.append(tmp_path / f"{role.name}.onnx")
        export_onnx(network, (torch.zeros(2, *shape),), paths[-1])
    result = arena.play(game, f"team:{paths[0]}+{paths[1]}", "random", episodes=2)
    assert not any(result.agents[0].faults.values())


@pytest.mark.parametrize(
    ("name", "agents", "lineup", "size"),
    [
        (BATTLE, 2, None, 2),
        (f"{NAME}:Race(agents=200)", 1, None, 1),
        (f"{NAME}:Race(agents=200)", 2, None, 2),
        (f"{NAME}:Race(agents=200)", 2, [0, *[1] * 199], 12),
    ],
)
def test_a_block_does_not_grow_with_the_seats(name, agents, lineup, size):
    game = load_game(name)
    profile = Profile(format="house", view=None, roles=[game.roles[0].name])
    plan = plan_match(game, [profile] * agents, episodes=1, seed=0, lineup=lineup)
    assert plan.block_size == len(set(map(tuple, plan.seating))) == size


def test_a_replay_lists_only_the_moves_of_the_seat_that_is_followed():
    game = load_game(BATTLE)
    episode = record_of(game, episodes=1).episode(0)
    everything = replay(game, episode, informed=range(game.seats))
    assert not any(frame.moves for frame in everything)
    assert everything[0].state["image"] != everything[-1].state["image"]
    assert [move.seat for move in replay(game, episode, informed=[5])[1].moves] == [5]


def test_a_crowd_without_sides_is_held_whole():
    game = load_game(f"{NAME}:Race(agents=30,arena_kind=cooperative)")
    assert [scenario.name for scenario in game.scenarios()] == ["self-play"]
    assert len(arena.check(game, "random").trial.agents) == 1
    assert game.start(record_of(game, episodes=1).episode(0).deal).movers(ONLY).sum() == 30
