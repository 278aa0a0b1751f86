"""Environments as people write them: old imports, errors, loose spaces, cuts and conversions."""

import importlib
import sys
from textwrap import dedent

import numpy as np
import pytest
from gymnasium import spaces

from arena.errors import ArenaError, UnsupportedGame
from arena.games.adapters.pettingzoo.loading import adapt_factory
from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support.environments import NAME, Race
from tests.support.games import record_of


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes a module of a name of its own, since games are cached by name."""
    name = f"env_{abs(hash(tmp_path))}"
    monkeypatch.syspath_prepend(tmp_path)

    def write(source):
        (tmp_path / f"{name}.py").write_text(dedent(source))
        importlib.invalidate_caches()
        return name

    yield write
    sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("imported", "selector"),
    [
        ("from pettingzoo.utils import agent_selector", "agent_selector"),
        ("from pettingzoo.utils import agent_selector", "agent_selector.AgentSelector"),
        ("from pettingzoo.utils.agent_selector import agent_selector", "agent_selector"),
        ("from pettingzoo.utils import AgentSelector", "AgentSelector"),
        ("import pettingzoo.utils", "pettingzoo.utils.agent_selector"),
    ],
)
@pytest.mark.filterwarnings("ignore:agent_selector is deprecated")
def test_every_import_of_the_agent_selector_plays(module, imported, selector):
    name = module(f"""
        from tests.support.environments import Tithe
        {imported}

        class Derived({selector}):
            pass

        class Old(Tithe):
            def reset(self, seed=None, options=None):
                super().reset()
                assert isinstance(Derived(self.agents), {selector})
                self.agent_selection = {selector}(self.agents).reset()
    """)
    assert record_of(f"pettingzoo:{name}:Old(moves=3)").returns[0].tolist() == [12, 21]


@pytest.mark.parametrize(
    ("line", "doing"),
    [
        ("fail()", "being imported: ValueError"),
        ("Env.__init__ = fail", "being made: ValueError"),
        ("Env.noise = fail", "being reset: ValueError"),
        ("Env.stride = fail", "playing a move: ValueError"),
    ],
)
def test_an_error_gives_the_deepest_line_of_the_environments_own(module, line, doing):
    name = module(f"""\
        import numpy as np
        from pettingzoo.utils import parallel_to_aec
        from tests.support.environments import Race
        def fail(*arguments):
            np.stack([])
        class Env(Race): ...
        def env(): return parallel_to_aec(Env())
        {line}
    """)
    with pytest.raises(UnsupportedGame, match=rf"{doing}.* \({name}\.py, line 5\)"):
        load_game(f"pettingzoo:{name}:env")


@pytest.mark.parametrize("line", ["def env(:", "import no_such_package"])
def test_a_module_that_cannot_be_imported_gives_its_line(module, line):
    name = module(f"x = 1\n{line}")
    with pytest.raises(ArenaError, match=rf"\({name}\.py, line 2\)"):
        load_game(f"pettingzoo:{name}:env")


def observed(space, value, **traits):
    class Showing(Race):
        def observation_space(self, agent):
            return space

        def look(self):
            return dict.fromkeys(self.agents, value)

    game = adapt_factory("showing", lambda: Showing(length=1), traits)
    return game.start(root_key(0)).observe("pettingzoo", ONLY, ONLY)[0].tolist()


UNIT, BYTES = spaces.Box(0, 1, (2,)), spaces.Box(0, 255, (2,), np.uint8)
KEYED = spaces.Dict({"a": spaces.Discrete(2), "b": BYTES})


@pytest.mark.parametrize(
    ("space", "value", "words"),
    [
        (spaces.Discrete(3), np.array([0, 1]), r"array\(\[0, 1\]\) is not in Discrete\(3\)"),
        (spaces.Discrete(3), -1, "-1 is out of range"),
        (spaces.Discrete(3, start=1), 0, "0 is out of range"),
        (spaces.Discrete(3), 1.5, "whole numbers"),
        (spaces.MultiDiscrete([2, 2]), [2, 0], r"2 at \[0\] is out of range"),
        (spaces.MultiBinary(2), [0, 257], "257"),
        (spaces.Box(0, 1, (2, 3)), np.zeros((3, 2)), r"shape is \(3, 2\), not \(2, 3\)"),
        (UNIT, [0, 1.5], "1.5 at .*arena_check_bounds=false"),
        (spaces.Box(np.float32([0, 5]), np.float32([1, 6])), [0, 1], r"1 at \[1\]"),
        (UNIT, [0, np.nan], "nan"),
        (UNIT, ["0", "1"], "not an array of numbers"),
        (BYTES, np.array([0, 256]), "256"),
        (KEYED, {"a": 0}, "exactly the keys"),
        (KEYED, {"a": 0, "b": [0, 0], "c": 1}, "exactly the keys"),
        (KEYED, {"a": 0, "b": [0, 0.5]}, r"at \['b'\], \[0, 0.5\] is not in Box"),
        (spaces.Dict({"observation": UNIT}), {"observation": [0, 0], "c": 1}, "no other"),
        (spaces.Tuple([UNIT, UNIT]), ([0, 0],), "2 parts"),
    ],
)
def test_an_observation_outside_its_space_is_refused(space, value, words):
    with pytest.raises(UnsupportedGame, match=f"runner_0 .* outside its declared space.*{words}"):
        observed(space, value)


@pytest.mark.parametrize(
    ("space", "value", "vector"),
    [
        (UNIT, np.array([0.5, 1 + 1e-12]), [0.5, 1]),
        (UNIT, [[0], [1]], [0, 1]),
        (UNIT, np.array([False, True]), [0, 1]),
        (spaces.Box(np.float32([0, 5]), np.float32([1, 6])), [1, 5], [1, 5]),
        (BYTES, np.array([3.0, 255.0]), [3, 255]),
        (spaces.Discrete(3, start=-1), np.array([1.0]), [0, 0, 1]),
        (spaces.MultiDiscrete([2, 2]), (1.0, 0.0), [0, 1, 1, 0]),
        (KEYED, {"b": [4, 5], "a": True, "action_mask": [1, 1]}, [0, 1, 4, 5]),
    ],
)
def test_a_difference_that_loses_nothing_plays(space, value, vector):
    assert observed(space, value) == vector


def test_unchecked_bounds_let_numbers_pass_but_never_wrap_around():
    assert observed(UNIT, [-2, 7], arena_check_bounds="false") == [-2, 7]
    with pytest.raises(UnsupportedGame, match="256"):
        observed(BYTES, [0, 256], arena_check_bounds="false")


@pytest.mark.parametrize(
    ("factory", "rewards"),
    [
        ("Tithe(arena_max_turns=3)", [12, 21]),
        ("Tithe(moves=3)", [12, 21]),
        ("Tithe(moves=3,abrupt=true)", [12, 21]),
        ("Tithe(moves=3,arena_max_turns=3)", [12, 21]),
        *[(f"endless_in_turns(arena_max_turns={n})", [n // 3] * 3) for n in (3, 4, 5, 6)],
    ],
)
def test_rewards_that_are_pending_at_a_cut_count_once(factory, rewards):
    assert record_of(f"{NAME}:{factory}").metrics["reward"][0].tolist() == rewards


@pytest.mark.parametrize("form", ["parallel", "wrapped"])
def test_a_game_of_turns_converted_to_parallel_plays_as_it_was_written(form):
    game = load_game(f"{NAME}:tic_tac_toe(form={form})")
    converted = record_of(game, episodes=20)
    original = record_of(f"{NAME}:tic_tac_toe(form=aec)", episodes=20)
    assert not game.simultaneous
    assert converted.actions.tolist() == original.actions.tolist()
    assert converted.returns.tolist() == original.returns.tolist()
    assert original.returns.any()


def test_leduc_holdem_loads_under_its_short_name():
    assert load_game("pettingzoo:leduc_holdem").roles[0].views["pettingzoo"].shape == (36,)
