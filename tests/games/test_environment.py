"""Every game's own PettingZoo API and seed tests are in the conformance suite."""

import pytest
from pettingzoo.test import parallel_api_test
from pettingzoo.utils.conversions import aec_to_parallel

from arena.agents.spec import parse_spec
from arena.games.environment import Environment
from arena.games.registry import load_game
from arena.local.play import play


@pytest.mark.parametrize("name", ["simple_tag", "rock_paper_scissors"])
def test_a_simultaneous_game_has_the_parallel_api(name):
    parallel_api_test(aec_to_parallel(Environment(name)), num_cycles=30)


@pytest.mark.slow
def test_sb3_trained_on_an_exported_game_beats_random(tmp_path):
    from examples.train_sb3 import train

    train("connect_four", 8000, 0, tmp_path / "ppo.zip")
    lineup = [parse_spec(str(tmp_path / "ppo.zip")), parse_spec("random")]
    result = play(load_game("connect_four"), *lineup, episodes=2000, seed=0)
    assert result.agents[0].interval[0] > 0.1
