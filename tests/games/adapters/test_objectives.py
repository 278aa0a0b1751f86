"""Games whose rewards are vectors."""

import random
import re

import numpy as np
import pytest
from momaland.envs.item_gathering import moitem_gathering_v0

import arena
from arena.engine.replay import positions
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support.games import record_of
from tests.support.gymnasium_environments import NAME
from tests.support.pages import Visitor

SHOP = f"{NAME}:Shop"
GOODS = ("cake", "kale", "soup", "gruel")


def shoppers(folder):
    for choice, name in enumerate(GOODS):
        (folder / f"{name}.py").write_text(
            f"def act(observation, legal_actions):\n    return {choice}\n"
        )
    return [folder / f"{name}.py" for name in GOODS]


@pytest.mark.slow
def test_weights_decide_the_ranking_and_not_the_front(tmp_path):
    for weights, best, top in (("", "cake", 0.5), ("(arena_weights=[0.1,2])", "kale", 2)):
        board = arena.tournament(SHOP + weights, *shoppers(tmp_path), episodes=30, seed=0)
        assert (board.entries[0].name, board.entries[0].mean_return) == (best, top)
        # Soup is best under no weights, and still nothing dominates it.
        assert set(board.pareto.front) == {"cake", "kale", "soup"}
    assert board.pareto.objectives == ["taste", "health"]
    assert "Dominated by soup" in str(board)
    board.save(tmp_path / "board.csv")
    assert "gruel,False,0.3" in (tmp_path / "board-pareto.csv").read_text()
    assert b"Taste" in board.export("svg", "pareto")


def test_an_agent_cannot_reach_the_front_by_faulting(tmp_path):
    def picky(observation, legal_actions, turns=iter(range(10**6))):  # noqa: B008
        return 0 if next(turns) % 2 else 99

    board = arena.tournament(SHOP, picky, "random", episodes=30, seed=0)
    assert board.pareto.front == ["random"]
    assert any("leaves out picky" in note for note in board.notes)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("momaland:catch(weights=[1])", "has 2 objectives"),
        ("momaland:catch(weights=[0,0])", "not all 0"),
        ("momaland:catch(arena_objectives=['a','a'])", "2 different names"),
        ("momaland:beach", "write catch, escort, mobeach"),
        ("momaland:catch-v9", "no version 9"),
    ],
)
def test_refusals(name, reason):
    with pytest.raises(arena.ArenaError, match=reason):
        load_game(name)


@pytest.mark.slow
def test_episodes_side_by_side_agree_with_a_library_that_seeds_the_global_generators():
    game = load_game("momaland:moitem_gathering(num_timesteps=60,weights=[1,0,2])")
    before = random.getstate()
    record = record_of(game, episodes=20)
    assert random.getstate() == before
    assert record.returns.any()
    for index in range(len(record)):
        episode, env = record.episode(index), moitem_gathering_v0.parallel_env(num_timesteps=60)
        seen, _ = env.reset(seed=int(episode.deal[0] % 2**31))
        totals = np.zeros((2, 3))
        for position in positions(game, episode):
            if position.movers:
                native = position.batch.observe("native", np.array([0]), np.array([0]))[0]
                np.testing.assert_equal(native, seen["agent_0"])
                seen, rewards, *_ = env.step(dict(zip(env.agents, position.actions, strict=True)))
                totals += [*rewards.values()]
        assert record.returns[index] == pytest.approx(totals @ [1, 0, 2])
        assert record.metrics["item_2"][index] == pytest.approx(totals[:, 1])


def test_a_rendering_that_is_printed_becomes_the_text_view(capsys):
    turn = load_game("momaland:mobreakthrough").start(root_key(0)).text(0, 0)
    assert len(turn.situation.splitlines()) > 6
    assert not capsys.readouterr().out


def test_the_factorys_name_takes_weights_too():
    name = "pettingzoo:momaland.envs.crazyrl.catch.catch_v0:parallel_env(weights=[1,0])"
    result = arena.play(name, "random", episodes=1)
    assert result.agents[0].mean_return == pytest.approx(result.agents[0].metrics["near_target"])


@pytest.mark.slow
def test_a_server_shows_the_front(make_arena, tmp_path):
    server = make_arena(ladder=True)
    for path in shoppers(tmp_path)[2:]:
        server.upload(path, game=SHOP)
    server.work()
    assert "gruel" not in server.get(f"/leaderboards/{SHOP}")["pareto"]["front"]
    visitor = Visitor(server)
    page = visitor.get(f"/leaderboards/{SHOP}")
    (chart,) = (image for image in page.all("img") if "pareto" in image["src"])
    # `random` lies close to soup, so on some deals it is on the front too.
    assert re.search(r"gruel [\d. ]+Dominated by (random, )?soup", page.text), page.text
    assert "gruel" in visitor.client.get(chart["src"]).text
