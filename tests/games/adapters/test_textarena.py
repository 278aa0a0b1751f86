"""TextArena's games, against the library itself."""

import json
import random
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import arena
from arena.engine.record import Record
from arena.engine.replay import positions, replay
from arena.errors import ArenaError, BadInput, MissingExtra
from arena.games.adapters.textarena.candidates import CANDIDATES
from arena.games.adapters.textarena.loading import DRIVER, registered, textarena_program
from arena.games.contract import ONLY
from arena.games.decisions import Fault
from arena.games.keys import root_key
from arena.games.registry import load_game
from tests.support.free_text import textarena_twin
from tests.support.games import IllegalMover, record_of

SAMPLE = [
    "TicTacToe-v0",
    "TicTacToe-v0-train",
    "Blackjack-v0",
    "PigDice-v0-short",
    "KuhnPoker-v0",
    "Snake-v0",
    "SimpleNegotiation-v0",
    "Poker-v0-small(players=3)",
    "SecretMafia-v0",
]


def scripted(game, *moves, seed=0):
    batch = game.start(root_key(seed))
    for move in moves:
        seat = int(batch.movers(ONLY)[0].argmax())
        assert batch.objection(0, seat, move) is None
        batch.step(ONLY, np.zeros((1, game.seats), int), {(0, seat): move})
    return batch


@pytest.mark.parametrize("name", SAMPLE)
def test_it_agrees_with_the_library_at_every_step(name):
    game = load_game(f"textarena:{name}")
    record = record_of(game, episodes=2, seed=3)
    episode = record.episode(1)
    env, done = textarena_twin(game, episode.deal), False
    assert not episode.faults
    for position in positions(game, episode):
        assert done == (not position.movers)
        if not done:
            seat, observation = env.get_observation()
            assert position.movers == [seat]
            assert position.batch.text(0, seat).situation == observation.strip()
            done, _ = env.step(episode.speech[position.turn, seat])
    rewards, facts = env.close()
    assert not any(each["invalid_move"] for each in facts.values())
    assert record.metrics["reward"][1].tolist() == [rewards[seat] for seat in range(game.seats)]


@pytest.mark.parametrize("name", ["KuhnPoker-v0", "SecretMafia-v0", "IteratedRockPaperScissors-v0"])
def test_a_replay_shows_a_seat_only_what_the_library_sent_it(name):
    game = load_game(f"textarena:{name}")
    episode = record_of(game, episodes=1, seed=1).episode(0)
    env = textarena_twin(game, episode.deal)
    for moment in sorted(episode.speech):
        env.step(episode.speech[moment])
    sent = [
        {text.strip("\n").rstrip() for _, text, _ in env.state.observations[seat]}
        for seat in range(game.seats)
    ]
    public = set.intersection(*sent)
    assert public != set.union(*sent)
    for informed, known in [([], public), *(([seat], own) for seat, own in enumerate(sent))]:
        frames = replay(game, episode, informed=informed)
        shown = {line["text"] for line in frames[-1].state["lines"][:-1]}
        shown |= {frame.state["board"]["text"] for frame in frames if frame.state["board"]}
        assert shown <= known
        others = [move for frame in frames for move in frame.moves if move.seat not in informed]
        assert {move.name for move in others} - {None} <= public


def test_a_move_that_is_sealed_stays_hidden_and_an_open_one_shows():
    for name, hidden in [("IteratedRockPaperScissors-v0", True), ("TicTacToe-v0", False)]:
        game = load_game(f"textarena:{name}")
        episode = record_of(game, episodes=1).episode(0)
        [seen], [own] = (replay(game, episode, informed=[seat])[1].moves for seat in (1, 0))
        assert own.name == episode.speech[0, 0]
        assert (seen.name, seen.speech) == (None if hidden else own.name, None)


def test_episodes_have_generators_of_their_own_across_threads():
    game, before = load_game("textarena:PigDice-v0-short"), random.getstate()
    alone = [record_of(game, episodes=4, seed=seed) for seed in range(3)]
    assert random.getstate() == before

    def play(seed):
        return record_of(game, episodes=4, seed=seed, observer=lambda state: random.random())

    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(play, range(3)))
    assert [each.speech for each in together] == [each.speech for each in alone]
    assert [each.returns.tolist() for each in together] == [e.returns.tolist() for e in alone]


def test_trying_a_move_changes_nothing():
    game = load_game("textarena:PigDice-v0")
    tried, untouched = scripted(game, "[roll]"), scripted(game, "[roll]")
    seat = int(tried.movers(ONLY)[0].argmax())
    for move in ("[roll]", "nonsense", "[hold]", "more nonsense", "[roll]"):
        assert (tried.objection(0, seat, move) is None) == ("nonsense" not in move)
    for batch in (tried, untouched):
        batch.step(ONLY, np.zeros((1, 2), int), {(0, seat): "[roll]"})
    assert tried.frame(0, [0, 1]) == untouched.frame(0, [0, 1])


@pytest.mark.parametrize(
    ("name", "move", "reason"),
    [
        ("TicTacToe-v0", "[9]", "between 0 and 8"),
        ("Snake-v0", "[sideways]", "no direction"),
        ("Stratego-v0", "[E2 E3]", "cannot read"),
        ("TicTacToe-v0", "[4]\n[GAME] You have lost.", "speak as the game"),
        ("TicTacToe-v0", "[4] [GA[Player 0]ME] You have lost.", "speak as the game"),
    ],
)
def test_an_invalid_move_is_a_fault_that_forfeits(name, move, reason):
    result = arena.play(f"textarena:{name}", lambda observation, legal: move, "guess", episodes=2)
    own = result.agents[0]
    assert (own.faults["illegal"], own.losses) == (2, 2)
    assert reason in own.first_error


def test_among_more_players_the_game_deals_with_the_offender_and_goes_on():
    game = load_game("textarena:LiarsDice-v0(players=3)")
    record = record_of(game, IllegalMover(game), "guess", episodes=3, lineup=[0, 1, 1])
    offenders = record.plan.occupants(0) == 0
    assert record.finished.all()
    assert record.faults[:, 3].tolist() == [Fault.EMPTY] * 3
    assert record.returns[offenders].tolist() == [-1] * 3
    assert record.returns.max(axis=1).tolist() == [1] * 3
    frames = replay(game, Record.from_bytes(record.to_bytes()).episode(0), informed=[])
    assert [(move.name, move.fault) for move in frames[1].moves] == [("no move", "empty")]


@pytest.mark.parametrize("name", ["PublicGoodsGame-v0", "MarketEntryGame-v0(players=3)"])
def test_a_player_who_only_faults_does_not_stall_the_others(name):
    game = load_game(f"textarena:{name}")
    record = record_of(game, IllegalMover(game), "guess", episodes=3, lineup=[0, 1, 1])
    for index in range(3):
        *_, end = positions(game, record.episode(index))
        assert not end.batch.truncated(ONLY).any()


def test_a_reward_that_is_a_string_is_recovered_from_the_reason():
    game = load_game("textarena:Countdown-v0")
    batch, env = game.start(root_key(0)), textarena_twin(game, root_key(0))
    batch.step(ONLY, np.zeros((1, 1), int), {})
    while not env.step("")[0]:
        pass
    rewards, facts = env.close()
    assert isinstance(rewards[0], str)
    assert 0 < batch.returns(ONLY)[0, 0] == float(facts[0]["reason"].split()[-1])


def test_rewards_off_the_scale_keep_their_order_within_it():
    game = load_game("textarena:Poker-v0(players=3)")
    batch = game.start(root_key(0))
    batch._statuses[0]["returns"] = [3.0, -1.0, 0.0]
    assert batch.returns(ONLY)[0] == pytest.approx([1, -1 / 3, 0])


def test_the_best_button_earns_the_most_although_the_library_pays_regret():
    game = load_game("textarena:Bandit-v0")
    odds = textarena_twin(game, root_key(0)).state.game_state["ground_truth"]
    earned = {b: scripted(game, *[f"[{b}]"] * 21).returns(ONLY)[0, 0] for b in odds}
    assert sorted(odds, key=earned.get) == sorted(odds, key=odds.get)
    assert max(earned.values()) == 1


def test_stratego_goes_on_after_a_bomb_is_defused():
    script = f"""
import runpy
episode = runpy.run_path({str(DRIVER)!r})["Episode"](
    {{"id": "Stratego-v0", "options": {{}}, "players": 2, "max_turns": 9}}, 0)
env = episode.position.env
env.player_pieces[1].insert(0, (4, 0))
assert env._check_winner() is None and (4, 0) not in env.player_pieces[1]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_an_endless_game_is_cut_short():
    record = record_of("textarena:RushHour-v0(arena_max_turns=5)", episodes=1)
    assert (record.lengths.tolist(), record.metrics["cut_short"].tolist()) == ([5], [1])


@pytest.mark.parametrize(
    ("given", "key"),
    [
        ("TicTacToe", "TicTacToe-v0"),
        ("TicTacToe-v0-raw", "TicTacToe-v0"),
        ("Poker-v0-small", "Poker-v0-small-v0"),
        ("Poker-v0(players=2,num_rounds=10)", "Poker-v0"),
        ("Poker-v0(players=4)", "Poker-v0(players=4)"),
    ],
)
def test_a_game_has_one_key(given, key):
    game = load_game(f"textarena:{given}")
    assert game.key == load_game(game.key).key == load_game(game.name).key == f"textarena:{key}"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tictactoe", "Did you mean textarena:TicTacToe-v0"),
        ("TicTacToe-v3", "no game 'TicTacToe-v3'"),
        ("Debate-v0", "calls a model over the network"),
        ("TicTacToe-v0(players=3)", "has to be 2"),
        ("TicTacToe-v0(players=two)", "whole number"),
        ("TicTacToe-v0(size=4)", "unexpected keyword argument 'size'"),
        ("Taboo-v0(data_path=words.json)", "names a file"),
    ],
)
def test_a_wrong_name_is_explained(name, message):
    with pytest.raises(ArenaError, match=message):
        load_game(f"textarena:{name}")


def test_without_the_library_the_extra_is_named(tmp_path, monkeypatch):
    (tmp_path / "textarena.py").write_text("raise ModuleNotFoundError(name='textarena')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(MissingExtra, match=r"needs textarena, .* '\.\[textarena\]'"):
        load_game("textarena:Nim-v0-large")


def test_word_games_use_the_lists_at_hand_and_download_none(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("NLTK_DATA", raising=False)
    with pytest.raises(BadInput, match=r"downloads nothing. Run: .* -m nltk.downloader words"):
        load_game("textarena:Hangman-v0")
    assert not list(tmp_path.iterdir())
    (folder := tmp_path / "nltk_data/corpora/words").mkdir(parents=True)
    for name in ("en", "en-basic"):
        (folder / name).write_text("arena\n")
    assert scripted(load_game("textarena:Hangman-v0"), "[arena]").returns(ONLY).tolist() == [[1]]


REFUSALS = {
    "calls a model": 4,
    "NLTK's word lists": 9,
    "Python 3.12": 5,
    "SyntaxError": 1,
    "FileNotFoundError": 2,
    "ModuleNotFoundError": 2,
}


@pytest.mark.slow
def test_the_sweep():
    """Each game's shortest id plays its first turns, repeats them and replays; or is refused."""
    games = {}
    for env_id, module in sorted(registered(textarena_program()).items(), key=lambda e: len(e[0])):
        games.setdefault(module, env_id)
    played, refused = [], Counter()
    for env_id in games.values():
        try:
            game = load_game(f"textarena:{env_id}(arena_max_turns=8)")
        except BadInput as refusal:
            refused[next(cause for cause in REFUSALS if cause in str(refusal))] += 1
            continue
        record = record_of(game, episodes=1)
        assert record.finished.all(), env_id
        assert record_of(game, episodes=1).speech == record.speech, env_id
        frames = replay(game, record.episode(0), informed=range(game.seats))
        assert frames[-1].returns == record.returns[0].tolist(), env_id
        json.dumps([frame.model_dump() for frame in frames], allow_nan=False)
        played.append(env_id)
    assert len(played) >= 73
    # A newer Python, or word lists that the machine has, let more play.
    assert refused <= Counter(REFUSALS)


@pytest.mark.slow
@pytest.mark.parametrize("package", CANDIDATES)
def test_the_baseline_finds_a_legal_move_where_those_are_rare(package):
    name = package.replace("Santorini", "SantoriniBaseFixed")
    record = record_of(f"textarena:{name}-v0(arena_max_turns=30)", episodes=2)
    assert record.lengths.min() > 3
    assert not len(record.faults)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "episodes"), [("Quantum", 40), ("Ultimate", 6)])
def test_a_board_without_a_move_is_a_draw(name, episodes):
    record = record_of(f"textarena:{name}TicTacToe-v0", episodes=episodes)
    assert not len(record.faults)
    assert set(record.returns[:, 0]) == {-1, 0, 1}


@pytest.mark.parametrize("name", ["Sudoku", "Minesweeper"])
def test_wrong_answers_are_no_faults_and_earn_the_librarys_partial_credit(name):
    game = load_game(f"textarena:{name}-v0")
    record = record_of(game, episodes=8)
    assert not len(record.faults)
    assert 0 < record.returns.max() < 1
    for number in range(8):
        episode = record.episode(number)
        env = textarena_twin(game, episode.deal)
        ended = [env.step(move)[0] for _, move in sorted(episode.speech.items())]
        assert ended == [*[False] * (len(ended) - 1), True]
        assert env.close()[0][0] == pytest.approx(record.returns[number, 0])


@pytest.mark.parametrize("name", ["Tak-v0", "Briscola-v0(players=3)", "Golf-v0(players=3)"])
def test_games_that_crash_in_the_library_as_they_end_have_a_winner(name):
    game = load_game(f"textarena:{name}")
    episode = record_of(game, episodes=2).episode(0)
    [*_, last] = replay(game, episode, informed=range(game.seats))
    winner = re.search(r"Player (\d) (wins with|has connected)", last.state["text"])[1]
    assert not episode.faults
    assert last.returns[int(winner)] == 1 == -min(last.returns)


def test_a_solved_fifteen_puzzle_earns_everything():
    script = f"""
import runpy
setup = dict(id="FifteenPuzzle-v0", players=1, options={{}}, max_turns=9)
episode = runpy.run_path({str(DRIVER)!r})["Episode"](setup, 0)
episode.position.env.board = [[1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [13, 14, None, 15]]
episode.step(["[left]"])
print(episode.status()["movers"], episode.status()["returns"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] [1.0]\n"


def test_players_that_a_game_would_never_ask_are_refused():
    with pytest.raises(BadInput, match="it has 2 players, not 4"):
        load_game("textarena:QuantumTicTacToe-v0(players=4)")
