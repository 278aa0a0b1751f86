import json

import mpe2  # noqa: F401
import numpy as np
import pettingzoo
import pytest

from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.engine.tally import Sums, tally_record
from arena.games.contract import ONLY, Kind, blank_actions
from arena.games.keys import root_key
from arena.games.names import write_arguments
from arena.games.registry import load_game
from arena.games.views import show
from arena.local.play import play
from arena.reports.result import return_interval
from tests.support.games import record_of
from tests.support.strength import interval_of


def written(parameters):
    return f"({write_arguments(parameters)})"


def twins(name, parameters, seed):
    """Arena's game and mpe2's, from mpe2's start."""
    game = load_game(name + written(parameters))
    env = pettingzoo.make("parallel", f"mpe/{name}-v4", **parameters)
    batch = game.start(root_key(0))
    seen, _ = env.reset(seed=seed)
    batch.positions[0] = [entity.state.p_pos for entity in env.unwrapped.world.entities]
    return game, batch, env, seen


@pytest.mark.parametrize(
    ("name", "parameters", "agents"),
    [
        ("simple_spread", {}, ["nearest"]),
        ("simple_spread", {"N": 4, "local_ratio": 0.2, "continuous_actions": True}, ["nearest"]),
        ("simple_tag", {}, ["intercept", "flee"]),
        ("simple_tag", {"num_good": 2, "num_obstacles": 0, "max_cycles": 60}, ["chase", "random"]),
        ("simple_tag", {"continuous_actions": True}, ["intercept", "random"]),
    ],
)
def test_it_follows_mpe2_step_for_step(name, parameters, agents):
    contacts = 0
    for seed in range(3):
        game, batch, env, seen = twins(name, parameters, seed)
        players = [load_agent(parse_spec(agent), game) for agent in agents]
        seated = [players[team] for team in game.teams or [0] * game.seats]
        while env.agents:
            joint, before = blank_actions(game, game.seats), batch.returns(ONLY)[0]
            for seat, player in enumerate(seated):
                keys = root_key(int(batch.played[0]) * 100 + seat)
                shown = show(
                    game, batch, "pettingzoo", ONLY, np.array([seat]), keys=keys, memory={}
                )
                assert shown.observations[0] == pytest.approx(seen[env.agents[seat]], abs=1e-4)
                joint[seat] = player.act(shown).actions[0]
            seen, rewards, *_ = env.step(dict(zip(env.agents, joint, strict=True)))
            batch.step(ONLY, joint[None], {})
            due = np.array([rewards[agent] for agent in env.possible_agents])
            due = np.full(game.seats, due.mean()) if game.kind is Kind.COOPERATIVE else due
            assert batch.returns(ONLY)[0] - before == pytest.approx(due, abs=1e-3)
        assert not batch.movers(ONLY).any()
        contacts += batch.contacts[0]
    assert contacts


def test_partners_differ_in_skill_and_convention():
    order = ["random", "nearest", "by_number", "matching"]
    intervals = [interval_of("simple_spread", name, episodes=600) for name in order]
    assert np.all(np.diff(np.ravel(intervals)) > 0)


def test_each_side_has_stronger_and_weaker_agents():
    hunters = [
        interval_of("simple_tag", n, "flee", episodes=600) for n in ("random", "chase", "intercept")
    ]
    hunted = [
        interval_of("simple_tag", "chase", n, episodes=600) for n in ("evade", "flee", "random")
    ]
    assert np.all(np.diff(np.ravel(hunters)) > 0)
    assert np.all(np.diff(np.ravel(hunted)) > 0)


@pytest.mark.parametrize(
    ("agents", "seats"), [(["flee", "chase"], [1, 1, 1, 0]), (["random", "random"], [0, 0, 0, 1])]
)
def test_two_agents_take_a_side_each_and_keep_it(agents, seats):
    assert all(order == seats for order in record_of("simple_tag", *agents).plan.seating)


def test_prey_win_by_never_being_touched():
    specs = [parse_spec("chase"), parse_spec("evade")]
    result = play(load_game("simple_tag"), *specs, episodes=300, seed=0)
    predators, prey = result.agents
    assert prey.wins == pytest.approx(300 * result.metrics["prey_escaped"])
    assert (predators.losses, predators.wins) == (3 * prey.wins, 3 * prey.losses)
    assert prey.wins > prey.losses > 0


@pytest.fixture
def manifest(reference_dir):
    return json.loads((reference_dir / "checkpoints" / "manifest.json").read_text())["files"]


@pytest.mark.parametrize("file", ["spread_ppo.zip", "spread_continuous.onnx"])
@pytest.mark.slow
def test_checkpoints_act_as_in_their_manifest(reference_dir, manifest, file):
    settings = manifest[file]["env_kwargs"]
    spec = parse_spec(str(reference_dir / "checkpoints" / file))
    game = load_game(f"simple_spread{written(settings)}")
    library = load_game(f"pettingzoo:mpe/simple_spread{written(settings)}")
    starts = {
        game: lambda seed: twins("simple_spread", settings, seed)[1],
        library: lambda seed: library.start(np.array([seed], dtype=np.uint64)),
    }
    for rules, start in starts.items():
        with load_agent(spec, rules) as agent:
            for position in manifest[file]["reference"]["positions"]:
                batch = start(position["reset_seed"])
                for joint in position["actions"]:
                    batch.step(ONLY, np.array([joint]), {})
                seats = np.array([int(position["agent"][-1])])
                shown = show(rules, batch, "pettingzoo", ONLY, seats, keys=root_key(0), memory={})
                if "probs" in position:
                    chances = agent.probabilities(shown)[0]
                    assert chances == pytest.approx(position["probs"], abs=1e-5)
                else:
                    action = np.clip(agent.act(shown).actions[0], 0, 1)
                    assert action == pytest.approx(position["clipped_action"], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "episodes"),
    [
        ("simple_spread", 3000),
        pytest.param("pettingzoo:mpe/simple_spread", 300, marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize(
    ("file", "mode", "options"),
    [
        ("spread_ppo.zip", "sampled", ""),
        ("spread_ppo.zip", "greedy", ",mode=greedy"),
        ("spread_continuous.onnx", "deterministic", ""),
    ],
)
@pytest.mark.slow
def test_checkpoints_earn_as_in_their_manifest(
    reference_dir, manifest, name, episodes, file, mode, options
):
    game = load_game(name + written(manifest[file]["env_kwargs"]))
    spec = parse_spec(f"{reference_dir / 'checkpoints' / file}{options}")
    # Not `play`, whose trial of other readings would take most of the time.
    with load_agent(spec, game) as agent:
        plan = plan_match(game, [agent.profile], episodes=episodes, seed=0)
        records = [play_shard(game, plan, shard, [agent]) for shard in range(plan.shards)]
    ours = sum((tally_record(game, each).agents[0].returns for each in records), Sums())
    low, high = return_interval(game, ours, exact=False)
    theirs = manifest[file]["reference"]["team_return"][mode]
    error = np.hypot(theirs["stderr"], (high - low) / 4)
    assert ours.mean == pytest.approx(theirs["mean"], abs=2.5 * error)
