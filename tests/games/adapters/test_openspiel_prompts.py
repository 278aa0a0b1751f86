"""What prompts say of OpenSpiel's games, held against the library's own play.

Each judge reads a seat's symbols from its prompt, and decides from the last position who won.
"""

import hashlib
import random
import re
from typing import NamedTuple

import chess
import numpy as np
import pyspiel
import pytest
from scipy import ndimage

from arena.engine.replay import positions
from arena.games.adapters.openspiel.briefings import BRIEFINGS
from arena.games.registry import load_game
from arena.store.tables import Ladder
from tests.support.games import record_of

SMALL = {
    "amazons": "board_size=6",
    "connect_four": "rows=5,columns=5,x_in_row=3",
    "dots_and_boxes": "num_rows=2,num_cols=3",
    "go": "board_size=5,komi=2.5",
    "gomoku": "size=6,connect=4",
    "goofspiel": "num_cards=5",
    "havannah": "board_size=3",
    "hex": "board_size=4",
    "liars_dice": "numdice=2,dice_sides=4",
    "mnk": "m=5,n=4,k=3",
    "pig": "winscore=20",
    "y": "board_size=5",
}
CAPTIONS = re.compile(
    r"(?m)^(.*(player|to play|GoState|Turn|turn|men|Men|Forced|Bar|Dice|Scores).*|[BW])$"
)
SIX_NEIGHBOURS = np.array([[0, 1, 1], [1, 1, 1], [1, 1, 0]])


def briefed(name, parameters=None):
    """Loaded in this process: these parameters need no trial in a child."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("arena.games.adapters.openspiel.loading._try_in_child", lambda *given: None)
        return load_game(f"openspiel:{name}({parameters or SMALL.get(name, '')})")


def symbols(game, seat):
    own = re.search(r"Your [a-z ]+ are shown as (.+), and your", game.introduction(seat))[1]
    letters = "abcdefghijklmnopqrstuvwxyz"
    cases = {"lower-case letters": letters, "upper-case letters": letters.upper()}
    return cases.get(own, own.replace(" and ", ""))


def board(game, state):
    text = CAPTIONS.sub("", state.observation_string(0))
    if "last move is in brackets" in game.rules:
        text = re.sub(r"[][ ]", "", text)
    if "FEN" in game.rules:
        text = re.sub(r"\d", lambda run: "." * int(run[0]), text.split()[0].replace("+", ""))
    return text


class Move(NamedTuple):
    seat: int
    name: str
    before: object
    after: object


def playout(game, seed):
    state, rng, moves = game.library.new_initial_state(), random.Random(seed), []
    while not state.is_terminal():
        if state.is_simultaneous_node():
            before, bids = state.clone(), [rng.choice(state.legal_actions(n)) for n in (0, 1)]
            state.apply_actions(bids)
            moves.append(Move(-1, [bid + 1 for bid in bids], before, None))
            continue
        before, action = state.clone(), rng.choice(state.legal_actions())
        state.apply_action(action)
        if not before.is_chance_node():
            name = before.action_to_string(action)
            moves.append(Move(before.current_player(), name, before, state.clone()))
    return state, moves


def grid(game, state, seat, empty="."):
    """Where the seat's symbols are, with short rows padded on the right."""
    text = re.sub(r"(?m)^ *[a-hA-H]( ?[b-hB-H]){2,} *$|^ +>.*$", "", board(game, state))
    cells = empty + symbols(game, 0) + symbols(game, 1)
    rows = [[c in symbols(game, seat) for c in line if c in cells] for line in text.splitlines()]
    width = max(map(len, rows))
    return np.array([row + [False] * (width - len(row)) for row in rows if row])


def has_line(own, length):
    lines = [*own, *own.T]
    for turned in (own, own[::-1]):
        lines += [turned.diagonal(n) for n in range(-len(own), own.shape[1])]
    return any("1" * length in "".join(str(int(cell)) for cell in line) for line in lines)


def groups(own, neighbours=None):
    labels, count = ndimage.label(own, neighbours)
    return [labels == label for label in range(1, count + 1)]


def numbers(text):
    return [int(each) for each in re.findall(r"\d+", text)]


def in_a_line(game, state, moves, seat):
    length = re.search(r"first to have (\d)", game.rules)
    return has_line(grid(game, state, seat), int(length[1]) if length else 5)


def ultimate(game, state, moves, seat):
    local = grid(game, state, seat).reshape(3, 3, 3, 3).swapaxes(1, 2)
    return has_line(np.array([[has_line(each, 3) for each in row] for row in local]), 3)


def hex_(game, state, moves, seat):
    own = grid(game, state, seat)
    own = own if "top and the bottom" in game.introduction(seat) else own.T
    return any(each[0].any() and each[-1].any() for each in groups(own, SIX_NEIGHBOURS))


def y(game, state, moves, seat):
    chains = groups(grid(game, state, seat), SIX_NEIGHBOURS)
    return any(c[0].any() and c[:, 0].any() and c[::-1].diagonal().any() for c in chains)


def go(game, state, moves, seat):
    own, other = (grid(game, state, each, "+") for each in (seat, 1 - seat))
    regions = groups(~own & ~other)
    area = sum(r.sum() for r in regions if not (ndimage.binary_dilation(r) & other).any())
    komi = float(re.search(r"White adds ([\d.]+\d)", game.rules)[1])
    return own.sum() + area + komi * ("White" in game.introduction(seat))


def breakthrough(game, state, moves, seat):
    far = -1 if "down" in game.introduction(seat) else 0
    return grid(game, state, seat)[far].any() or not grid(game, state, 1 - seat).any()


def checkmate(game, state, moves, seat):
    ended = chess.Board(str(state))
    return ended.is_checkmate() and ended.turn == ("Black" in game.introduction(seat))


def mancala(game, state, moves, seat):
    top, stores, bottom = map(numbers, state.observation_string(0).splitlines()[:3])
    told = game.introduction(seat)
    first = next(move for move in moves if move.seat == seat)
    rows = first.after.observation_string(0).splitlines()
    pit = int(first.name)
    assert (numbers(rows[2])[pit - 1] if "bottom" in told else numbers(rows[0])[13 - pit]) == 0
    return sum(bottom if "bottom" in told else top) + stores["store is on the right" in told]


def oware(game, state, moves, seat):
    second = "second" in game.introduction(seat)
    first = next(move for move in moves if move.seat == seat)
    house = "ABCDEFabcdef".index(first.name)
    assert (house >= 6, numbers(first.after.observation_string(0))[3 + house]) == (second, 0)
    return numbers(state.observation_string(0))[1 + second]


def poker(game, state, moves, seat):
    told = state.information_state_string(seat)
    if moves[-1].name == "Fold" or told.endswith("bp"):
        return moves[-1].seat != seat
    if "kuhn" in game.id:
        assert told[1:] == "".join(move.name[0].lower() for move in moves)
        return int(told[0])
    listed = numbers(" ".join(re.findall(r"Round\d: ([\d ]*)", told)))
    assert [("Fold", "Call", "Raise")[n] for n in listed] == [move.name for move in moves]
    own, public = (int(re.search(rf"{n}: (\d)", told)[1]) // 2 for n in ("Private", "Public"))
    return own + 10 * (own == public)


def liars_dice(game, state, moves, seat):
    dice = "".join(state.information_state_string(n).split()[0] for n in (0, 1))
    wild, (count, face) = re.search(r"a (\d) counts", game.rules)[1], moves[-2].name.split("-")
    return (sum(die in (face, wild) for die in dice) >= int(count)) == (moves[-2].seat == seat)


def goofspiel(game, state, moves, seat):
    rounds = [(numbers(move.before.observation_string(seat))[0], *move.name) for move in moves]
    # The library plays the last cards itself.
    rounds.append(tuple(15 - sum(cards) for cards in zip(*rounds, strict=True)))
    return sum(prize for prize, *bids in rounds if bids[seat] > bids[1 - seat])


def nim(game, state, moves, seat):
    return (moves[-1].seat == seat) == ("last object wins" in game.rules)


def morris(game, state, moves, seat):
    left = numbers(state.observation_string(0).split("Num men")[1])
    return left[1 - seat] <= 2 or (len(moves) < 200 and left[seat] > 2 and moves[-1].seat == seat)


def last_mover(game, state, moves, seat):
    return moves[-1].seat == seat


def more_pieces(game, state, moves, seat):
    return board(game, state).count(symbols(game, seat))


JUDGES = {
    **dict.fromkeys(("tic_tac_toe", "mnk", "connect_four", "gomoku", "pentago"), in_a_line),
    **dict.fromkeys(("amazons", "clobber", "checkers", "havannah", "shogi", "xiangqi"), last_mover),
    **dict.fromkeys(("othello", "dots_and_boxes"), more_pieces),
    **dict.fromkeys(("kuhn_poker", "leduc_poker"), poker),
    **{each.__name__: each for each in (y, go, breakthrough, mancala, oware, liars_dice, nim)},
    "ultimate_tic_tac_toe": ultimate,
    "hex": hex_,
    "chess": checkmate,
    "goofspiel": goofspiel,
    "nine_mens_morris": morris,
    "backgammon": lambda game, state, moves, seat: not more_pieces(game, state, moves, seat),
    "pig": lambda game, state, moves, seat: numbers(state.observation_string(0))[seat] >= 20,
    "lines_of_action": lambda game, state, moves, seat: (
        len(groups(grid(game, state, seat), np.ones((3, 3)))) == 1,
        moves[-1].seat == seat,
    ),
}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [*((name, None) for name in BRIEFINGS if name != "hearts"), ("nim", "is_misere=false")],
)
def test_the_winner_is_the_one_that_reached_the_stated_goal(name, parameters):
    game, winners = briefed(name, parameters), []
    for seed in range(100):
        state, moves = playout(game, seed)
        if state.returns()[0]:
            first, second = (JUDGES[name](game, state, moves, seat) for seat in (0, 1))
            assert (first > second, first < second) == tuple(each > 0 for each in state.returns())
            winners.append(first > second)
        if len({*winners}) == 2 and len(winners) >= (3 if len(moves) > 100 else 12):
            return
    pytest.fail("Both seats should have won by now.")


@pytest.mark.parametrize(
    "name", [name for name, each in BRIEFINGS.items() if "are shown as" in "".join(each.seats)]
)
def test_a_seats_moves_put_its_own_symbols_on_the_board(name):
    game, placed = briefed(name), [set(), set()]
    marks = {*symbols(game, 0), *symbols(game, 1)}
    for seed in range(4):
        # A turn of Pentago moves the other's marbles too, and a hit in backgammon bares a stack.
        for move in playout(game, seed)[1][: {"pentago": 1, "backgammon": 2}.get(name)]:
            before, after = board(game, move.before), board(game, move.after)
            if len(before) == len(after):
                placed[move.seat] |= {
                    b for a, b in zip(before, after, strict=True) if a != b
                } & marks
    assert placed[0]
    assert all(placed[seat] <= {*symbols(game, seat)} for seat in (0, 1))


def test_hearts_names_the_seats_and_the_points():
    game = briefed("hearts")
    for seed in range(5):
        state, moves = playout(game, seed)
        tricks, points = moves[-52:], [0] * 4
        for start in range(0, 52, 4):
            trick = tricks[start : start + 4]
            following = [move for move in trick if move.name[1] == trick[0].name[1]]
            taker = max(following, key=lambda move: "23456789TJQKA".index(move.name[0])).seat
            points[taker] += sum((move.name[1] == "H") + 13 * (move.name == "QS") for move in trick)
        points = [26 - each for each in points] if 26 in points else points
        assert state.returns() == [26 - each for each in points]
        for seat in range(4):
            assert f"\n{game.introduction(seat)[-2]}: {points[seat]}" in str(state)


def test_other_games_and_other_rules_are_told_only_what_the_library_declares():
    for name, parameters in (("gomoku", "anti=true"), ("misere", "game=tic_tac_toe()")):
        game = briefed(name, parameters)
        assert game.rules.endswith("above 0 is a win. Player 0 moves first.")
        assert game.introduction(1) == "You are Player 1."
    assert "Player 1 moves first" in briefed("chess").rules
    assert "same return" in briefed("tiny_hanabi").rules
    assert briefed("bridge").introduction(3) == "You are Player 3. Your partner is Player 1."
    assert BRIEFINGS.keys() <= {*pyspiel.registered_names()}


def test_the_prompt_opens_with_the_side_and_version_1_keeps_its_words():
    for version, opening in (
        (1, "You are Player 0.\n"),
        (2, "You are Player 0. Your marks are shown as x,"),
    ):
        game = load_game(f"openspiel:tic_tac_toe-v{version}")
        start = next(positions(game, record_of(game, episodes=1).episode(0)))
        assert start.batch.text(0, 0).situation.startswith(opening)
        assert ("3 marks" in game.rules, game.name == game.key) == (version == 2, version == 1)


def test_the_words_change_only_with_the_version():
    digest = hashlib.sha256(repr(BRIEFINGS).encode()).hexdigest()[:12]
    assert (briefed("nim").version, digest) == (2, "571517ad7369")


def test_an_arena_keeps_a_ladder_for_each_version(arena):
    arena.post("/games", game="openspiel:tic_tac_toe-v1")
    with arena.site.database.writing() as db:
        # As 0.1.0 stored it.
        db.get_one(Ladder, "openspiel:tic_tac_toe-v1").name = "openspiel:tic_tac_toe"
    assert arena.nobody.get("/games/openspiel:tic_tac_toe")["version"] == 1
    arena.post("/games", game="openspiel:tic_tac_toe")
    assert arena.nobody.get("/games/openspiel:tic_tac_toe")["version"] == 2
    [house] = arena.get("/agents", name="random")["items"]
    entries = arena.get(f"/agents/{house['id']}")["entries"]
    assert {"openspiel:tic_tac_toe", "openspiel:tic_tac_toe-v1"} <= {e["game"] for e in entries}
