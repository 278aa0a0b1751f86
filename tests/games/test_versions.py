"""A game whose rules change between two releases."""

from contextlib import contextmanager

import numpy as np
import pytest

from arena.agents.remote.protocol import hello_request
from arena.errors import BadInput, UnknownGame
from arena.games.catalog import chicken, kitchen
from arena.games.options import Options
from arena.games.registry import held_out_games, load_game, load_named
from tests.support.games import all_game_names


class DearerChicken(chicken.Chicken):
    version = 2
    earlier_versions = (chicken.Chicken,)
    payoffs = ((30, 10), (40, 0))


class FixedKitchen(kitchen.GAME):
    version = 2
    earlier_versions = (kitchen.GAME,)
    Parameters = Options


@contextmanager
def released(module, rules):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(module, "GAME", rules)
            load_named.cache_clear()
            yield
    finally:
        load_named.cache_clear()


def test_a_name_without_a_version_means_the_newest():
    with released(chicken, DearerChicken):
        new, old = load_game("chicken(rounds=5)"), load_game("chicken-v1(rounds=5)")
        assert (type(new), new.name, new.key) == (
            DearerChicken,
            "chicken(rounds=5)",
            "chicken-v2(rounds=5)",
        )
        assert (type(old), old.name) == (chicken.Chicken, "chicken-v1(rounds=5)")
        assert load_game(new.key).name == new.name
        assert {"chicken", "chicken-v1"} <= set(all_game_names())
        with pytest.raises(UnknownGame, match="no version 3 here, only 1, 2"):
            load_game("chicken-v3")


def test_an_old_version_keeps_its_own_parameters_and_held_out_games():
    with released(kitchen, FixedKitchen):
        with pytest.raises(BadInput, match="no option 'layout'"):
            load_game("kitchen(layout=island)")
        held_out = [game.name for game in held_out_games(load_game("kitchen-v1"))]
    assert "kitchen-v1(layout=island)" in held_out


def test_a_remote_agent_is_told_the_name_that_it_has_always_known():
    with released(chicken, DearerChicken):
        hello = hello_request(load_game("chicken-v1"))
    assert (hello["game"], hello["version"]) == ("chicken", 1)


def test_stored_matches_keep_their_rules_and_their_ladder(arena):
    def play(game):
        match = arena.played(game, "house/always_cooperate", episodes=2, seed=1)
        return f"/matches/{match['id']}/episodes/0"

    path = play("chicken")
    before, board = arena.get(path), arena.board("chicken")
    with released(chicken, DearerChicken):
        assert arena.get(path) == before | {"game": "chicken-v1"}
        assert arena.board("chicken-v1") == board
        assert arena.board("chicken") == {}
        assert arena.get("/agents/house-always_cooperate")["games"] == ["chicken-v1"]
        assert arena.client.get("/leaderboards/chicken-v1").status_code == 200

        assert arena.get(play("chicken-v1"))["returns"] == before["returns"]
        assert arena.get(play("chicken"))["returns"] == list(10 * np.array(before["returns"]))
