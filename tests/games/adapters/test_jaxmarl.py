"""JaxMARL's environments and checkpoints, against the library's own functions."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import arena
from arena.engine.replay import positions, replay
from arena.errors import BadInput, UnknownGame, UnsupportedGame
from arena.games.contract import ONLY, truncations
from arena.games.keys import derive, root_key
from arena.games.registry import load_game
from tests.support.games import installed_game, record_of
from tests.support.jax_games import HANABI, OVERCOOKED, SMAX, SPEAKER, SPREAD, library_key

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("jaxmarl")]


@pytest.fixture(scope="module")
def envs():
    """By game: the environment as a training script makes it."""
    installed_game(SPREAD)
    from jaxmarl import make
    from jaxmarl.environments import overcooked_layouts
    from jaxmarl.environments.smax import map_name_to_scenario

    ring = overcooked_layouts["coord_ring"]
    return {
        SPREAD: make("MPE_simple_spread_v3"),
        SPEAKER: make("MPE_simple_speaker_listener_v4", max_steps=4),
        SMAX: make("HeuristicEnemySMAX", scenario=map_name_to_scenario("3m")),
        HANABI: make("hanabi"),
        OVERCOOKED: make("overcooked", layout=ring, max_steps=40, random_reset=True),
    }


def beside_the_library(game, env, episode):
    """Each position, with the library's observations, masks and sum of rewards."""
    import jax

    masks_of = getattr(env, "get_legal_moves", None)
    masks_of = env.get_avail_actions if "SMAX" in game.id else masks_of
    masks_of = jax.jit(masks_of) if masks_of else lambda state: None
    step = jax.jit(env.step_env)
    seen, state = jax.jit(env.reset)(library_key(episode, 0))
    totals, over = np.zeros(game.seats), False
    for position in positions(game, episode):
        assert bool(over) == (not position.movers)
        yield position, seen, masks_of(state), totals
        if position.movers:
            moves = dict(zip(position.movers, position.actions, strict=True))
            stop = 4  # All that a dead unit of SMAX can do.
            joint = {agent: np.int32(moves.get(n, stop)) for n, agent in enumerate(env.agents)}
            state = jax.tree.map(np.asarray, state)  # Weak types would compile it twice.
            seen, state, rewards, dones, _ = step(
                library_key(episode, position.turn + 1), state, joint
            )
            totals, over = totals + [rewards[agent] for agent in env.agents], dones["__all__"]


@pytest.mark.parametrize(
    ("name", "timed_out"), [(SPEAKER, True), (SMAX, False), (HANABI, False), (OVERCOOKED, True)]
)
def test_it_agrees_with_the_library_step_by_step(envs, name, timed_out):
    game, env = load_game(name), envs[name]
    episode = record_of(game, episodes=3, seed=5).episode(2)
    for position, seen, masks, totals in beside_the_library(game, env, episode):
        for seat, agent in enumerate(env.agents):
            own = position.batch.observe("jaxmarl", ONLY, np.array([seat]))[0]
            np.testing.assert_allclose(own, seen[agent], atol=1e-4)
            if masks and position.movers:
                legal = position.batch.legal(ONLY, np.array([seat]))[0]
                assert legal.tolist() == np.asarray(masks[agent], bool).tolist()
                assert seat in position.movers or legal.nonzero()[0].tolist() == [4]
        np.testing.assert_allclose(position.batch.returns(ONLY)[0], totals.mean(), atol=1e-4)
    assert position.turn > 2
    assert truncations(position.batch, ONLY).tolist() == [[timed_out] * game.seats]


@pytest.mark.parametrize("name", [SPREAD, SMAX])
def test_no_bit_of_an_episode_depends_on_its_batch_and_no_size_compiles(name, caplog):
    game = installed_game(name)
    import jax

    def last_view(deals, followed):
        batch, episodes = game.start(deals), np.arange(len(deals))
        for turn in range(12):
            joint = (deals[episodes, None] >> np.uint64(turn)) % 4 + np.arange(game.seats) % 2
            batch.step(episodes, joint, {})
            episodes = np.union1d(episodes[turn % 3 :: 1 + turn % 2], [followed])
        return [array[followed].tobytes() for array in batch.arrays]

    deals = derive(root_key(0), np.arange(game.width + 37))
    alone = last_view(deals[-1:], 0)
    with jax.log_compiles():
        assert last_view(deals, len(deals) - 1) == alone
        assert last_view(deals[-8:], 7) == alone
    assert not caplog.records


def test_an_ippo_actor_earns_what_its_own_loop_gives(envs, tmp_path):
    from jaxmarl.wrappers.baselines import save_params

    from tests.support.jaxmarl_baselines import train_ippo

    params, evaluate = train_ippo(envs[SPREAD], updates=60, episodes=128)
    save_params(params, path := tmp_path / "ippo_seed0_vmap0.safetensors")
    (tmp_path / "ippo_seed0_config.yaml").write_text("ACTIVATION: tanh\n")
    theirs = np.concatenate([evaluate(seed) for seed in range(32)])
    ours, random = (
        arena.play(SPREAD, agent, episodes=len(theirs), seed=0).agents[0].mean_return
        for agent in (str(path), "random")
    )
    error = theirs.std() * np.sqrt(2 / len(theirs))
    print(f"JaxMARL {theirs.mean():.2f}, Arena {ours:.2f}, random {random:.2f}, error {error:.2f}")
    assert abs(ours - theirs.mean()) < 3 * error
    assert ours - random > 15 * error


@pytest.mark.parametrize(
    ("name", "algorithm"), [(SMAX, "ippo"), (HANABI, "mappo"), (SMAX, "qmix"), (SPEAKER, "qmix")]
)
def test_a_recurrent_checkpoint_makes_its_networks_moves(envs, tmp_path, name, algorithm):
    """QMIX's observations are padded and given an id by JaxMARL's own wrapper."""
    import jax
    from jaxmarl.wrappers.baselines import CTRolloutManager, save_params

    from tests.support.jaxmarl_baselines import WIDTH, Recurrent

    game, env = load_game(name), envs[name]
    counts = [env.action_space(agent).n for agent in env.agents]
    manager = CTRolloutManager(env, batch_size=1) if algorithm == "qmix" else None

    def inputs(seen):
        rows = [seen[agent] for agent in env.agents]
        if manager:
            rows = list(map(manager._preprocess_obs, rows, manager.agents_one_hot.values()))
        return np.stack(rows)

    network, memory = Recurrent(max(counts), algorithm), np.zeros((game.seats, WIDTH), np.float32)
    first, _ = jax.jit(env.reset)(key := jax.random.PRNGKey(1))
    params = jax.jit(network.init)(key, memory, inputs(first))
    save_params({"agent": params} if manager else params, path := tmp_path / "model.safetensors")
    episode = record_of(game, f"{path},mode=greedy,activation=relu", episodes=2).episode(1)
    apply, played = jax.jit(network.apply), set()
    for position, seen, masks, _ in beside_the_library(game, env, episode):
        memory, scores = apply(params, memory, inputs(seen))
        for row, seat in enumerate(position.movers):
            legal = np.asarray(masks[env.agents[seat]], bool) if masks else True
            best = np.where(legal, np.asarray(scores)[seat, : counts[seat]], -np.inf).argmax()
            assert position.actions[row] == best
            played.add(best)
    assert len(played) > 1


def test_hanabi_shows_a_seat_every_hand_but_its_own(envs):
    game = load_game(HANABI)
    episode = record_of(game, episodes=1).episode(0)
    for informed, shown in (([], [False, False]), ([0], [False, True]), ([0, 1], [True, True])):
        for frame in replay(game, episode, informed=informed):
            assert [any(c["card"] for c in hand) for hand in frame.state["hands"]] == shown
            assert frame.state["text"].count("??") == 5 * shown.count(False)
    start = game.start(episode.deal)
    assert start.text(0, 1).moves == {20: "wait"}
    held = {card["card"] for card in start.frame(0, [0])["hands"][1]}
    hints = {move.split()[1] for move in start.text(0, 0).moves.values() if "hint" in move}
    assert hints == set("".join(held))


def test_a_smax_frame_has_the_units_that_the_seats_observation_has(envs):
    game, sighted = load_game(SMAX), set()
    record = record_of(game, episodes=4)
    for position in (each for n in range(4) for each in positions(game, record.episode(n))):
        seen = position.batch.observe("jaxmarl", ONLY, np.array([0]))[0]
        healths = [seen[-10], *seen[:-10].reshape(5, -1)[:, 0]]
        shown = {unit["unit"]: unit["health"] for unit in position.batch.frame(0, [0])["units"]}
        assert shown == pytest.approx({n: h for n, h in enumerate(healths) if h}, abs=1e-3)
        assert position.batch.frame(0, [])["units"] == []
        sighted |= set(shown)
    assert sighted == set(range(6))
    assert record.metrics["won"].tolist() == (record.returns[:, 0] > 1.5).tolist()


def test_a_name_holds_only_what_differs_from_the_defaults(envs):
    assert load_game(f"{SPREAD}(num_agents=3,max_steps=25)").key == f"{SPREAD}-v1"


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        ("Hanabi", UnknownGame, "Did you mean jaxmarl:hanabi"),
        ("MPE_simple_v3(max_cycles=5)", BadInput, "no parameter 'max_cycles'.*max_steps"),
        ("MPE_simple_spread_v3(num_agents=1000000)", BadInput, "from 0 to 1,024"),
        ("MPE_simple_v3(max_steps=0)", BadInput, "from 1 to"),
        ("MPE_simple_v3(arena_max_turns=0)", BadInput, "arena_max_turns"),
        ("SMAX(map_name=4m)", BadInput, "Choose from: 3m"),
        ("SMAX(map_name=3m,num_allies=4)", BadInput, "a map decides num_allies"),
        ("SMAX(walls_cause_death=no)", BadInput, "true or false"),
        ("SMAX(action_type=both)", UnsupportedGame, "Unknown action_type"),
        ("overcooked(layout=attic)", BadInput, "Choose from: cramped_room"),
        ("LearnedPolicyEnemySMAX", UnsupportedGame, "Play jaxmarl:SMAX"),
        ("JaxRobotarium_rware", UnsupportedGame, "needs the package jaxrobotarium"),
    ],
)
def test_a_bad_name_is_refused_with_the_remedy(envs, name, error, words):
    with pytest.raises(error, match=words):
        load_game(f"jaxmarl:{name}")


def test_a_new_process_prints_only_json_and_takes_its_compilations_from_the_cache(envs):
    expected = arena.play(SPEAKER, "random", episodes=4, seed=0).agents[0].mean_return
    command = [sys.executable, "-m", "arena", "play", SPEAKER, "random", "--episodes", "4"]
    settings = {"JAX_ENABLE_X64": "1", "JAX_LOG_COMPILES": "1"}
    played = subprocess.run(
        [*command, "--seed", "0", "--json"],
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | settings,
    )
    assert json.loads(played.stdout)["agents"][0]["mean_return"] == expected
    assert "Persistent compilation cache hit for 'jit_step'" in played.stderr


@pytest.mark.parametrize("library", ["jaxmarl", "pgx"])
def test_jax_is_imported_only_for_its_games_and_its_absence_names_the_extra(library):
    code = (
        "import sys; from arena.games.registry import game_ids, load_game; game_ids();"
        "load_game('tic_tac_toe'); assert 'jax' not in sys.modules;"
        f"sys.modules['jax'] = None; load_game('{library}:any')"
    )
    failed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f"pip install -c constraints.txt '.[{library}]'" in failed.stderr
