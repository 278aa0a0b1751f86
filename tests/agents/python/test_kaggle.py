import numpy as np
import pytest

import arena
from arena.agents.python.kaggle import helpers
from arena.agents.python.kaggle.submission import is_submission
from arena.errors import IncompatibleAgent, MissingOption, UnreadableAgent
from arena.games.contract import ONLY
from arena.games.keys import root_key
from arena.games.registry import load_game
from arena.local.check import check_agent
from tests.support.file_agents import UPLOAD, errors_of, load, positions
from tests.support.games import record_of
from tests.support.scripts import script

CENTRE = """
    def my_agent(obs, config):
        return next(c for c in (3, 2, 4, 1, 5, 0, 6) if obs.board[c] == 0)
"""
LEFTMOST = """
    def act(observation, configuration):
        return next(c for c in range(configuration.columns) if observation.board[c] == 0)
"""


@pytest.mark.parametrize(("source", "column"), [(CENTRE, 3), (LEFTMOST, 0)])
def test_a_submission_plays_unchanged(source, column, tmp_path):
    found = arena.check("connect_four", script(tmp_path, source) / "agent.py")
    assert found.action == column
    assert "convention=arena" in found.assumptions[0]


def test_it_is_given_what_kaggle_gives():
    """The values are those of kaggle-environments 1.33 after the same moves."""
    seen = []

    def agent(obs, config, memory="its own"):
        seen.append((obs, config, memory))
        return np.int64(0)

    arena.check("connect_four", agent, after=[3, 3, 0], trial=False)
    obs, config, memory = seen[0]
    board = [0] * 28 + [0, 0, 0, 2, 0, 0, 0] + [1, 0, 0, 1, 0, 0, 0]
    assert obs == {"remainingOverageTime": 60, "step": 3, "board": board, "mark": 2}
    assert config == {
        **{"episodeSteps": 1000, "actTimeout": 2, "runTimeout": 1200, "agentTimeout": 60},
        **{"timeout": 2, "columns": 7, "rows": 6, "inarow": 4},
    }
    assert (obs.mark, config.inarow, memory) == (2, 4, "its own")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def act(o, c): return o['board'][0]", True),
        ("def act(o, c): return c.columns", True),
        ("def agent(obs): return obs.board[0]", True),
        ("def find(o): return o.mark\ndef agent(a, b): return find(a)", True),
        ("def act(a, b): return b[0]", False),
        ("def act(obs, legal): return obs['board'][0]", False),
        ("def act(a, b): return Game(a).board", False),
        ("def act(obs, legal_actions): ...\ndef score(board, config): ...", False),
        ("VIEW = 'native'\ndef act(o, c): return o['board']", False),
        ("def choose(observation, legal_actions): ...", False),
        ("def act(a, b): ...\ndef agent(obs, config): ...", MissingOption),
    ],
)
def test_the_conventions_are_told_apart(source, expected, tmp_path):
    path, names = script(tmp_path, source) / "agent.py", {}
    exec(compile(source, path, "exec"), names)
    if expected is MissingOption:
        with pytest.raises(MissingOption, match="convention=arena or convention=kaggle"):
            is_submission("agent.py", names, source)
    else:
        assert is_submission("agent.py", names, source) is expected


def test_an_option_overrides_the_convention_and_another_game_is_refused():
    def first(observation, config):
        return config[0]

    def second(a, b):
        return len(dict(a)["board"]) // 7

    with pytest.raises(IncompatibleAgent, match="only connect_four, not tic_tac_toe"):
        arena.check("tic_tac_toe", first)
    assert arena.check("tic_tac_toe", arena.Agent(first, convention="arena")).action == 0
    forced = arena.Agent(second, convention="kaggle")
    assert arena.check("connect_four", forced, trial=False).action == 6


def test_each_episode_has_globals_of_its_own_even_after_an_opening(tmp_path):
    source = """
        from kaggle_environments import evaluate, make, utils
        from kaggle_environments.envs.connectx.connectx import play, random_agent
        import notes

        def agent(obs, config):
            global last
            assert open("/kaggle_simulations/agent/book.txt").read() == "3"
            assert obs.remainingOverageTime == 8
            if obs.step < 2:
                last = [0] * 42
            assert all(old in (0, new) for old, new in zip(last, obs.board))
            assert obs.step not in notes.steps
            notes.steps.append(obs.step)
            column, last = random_agent(obs, config), obs.board
            if obs.step > 1:
                play(last, column, obs.mark, config)
            print("turn", len(notes.steps))
            return column
    """
    script(tmp_path, "3", "book.txt")
    script(tmp_path, "steps = []", "notes.py")
    with load(script(tmp_path, source, "main.py"), hosting=UPLOAD) as agent:
        for openings in (False, True):
            record = record_of("connect_four", agent, agent, episodes=12, openings=openings)
            assert not len(record.faults), errors_of(record)
    assert "turn 5" in agent.log()


def test_a_crash_after_an_opening_has_one_traceback(tmp_path):
    with load(script(tmp_path, "def agent(obs, config): return 1 // 0")) as agent:
        agent.act(positions(count=1, moves=4))
    assert agent.log().count("Traceback") == 1


def test_shared_globals_run_the_file_once(tmp_path):
    source = "print('imported')\ndef agent(obs, config, column=0): return column"
    with load(script(tmp_path, source), globals="shared", column="5") as agent:
        assert check_agent(load_game("connect_four"), agent, "a").action == 5
    assert agent.log().count("imported") == 1


def test_a_function_that_assigns_globals_is_refused():
    def agent(obs, config):
        global TREE
        TREE = obs.board

    with pytest.raises(UnreadableAgent, match="Save it as a file"):
        arena.check("connect_four", agent)


def test_the_helpers_agree_with_the_game():
    game, config = load_game("connect_four"), helpers.Struct(rows=6, columns=7, inarow=4)
    generator = np.random.default_rng(0)
    for _ in range(40):
        batch, board, mark = game.start(root_key(0)), [0] * 42, 1
        while batch.movers(ONLY).any():
            column = int(generator.choice([c for c in range(7) if not board[c]]))
            foreseen = helpers.is_win(board, column, mark, config, has_played=False)
            helpers.play(board, column, mark, config)
            batch.step(ONLY, np.full((1, 2), column), {})
            won = batch.returns(ONLY).any()
            assert foreseen == helpers.is_win(board, column, mark, config) == won
            mark = 3 - mark
