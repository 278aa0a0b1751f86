"""Files that invite a wrong guess: codes, counts, long cells, summaries and paired games."""

import csv
import io

import chess.pgn
import numpy as np
import pandas as pd
import pytest

import arena
from arena.errors import BadInput
from arena.leaderboards.from_tables import rate_file
from arena.ratings.elo import fit_elo
from arena.ratings.pairs import PairTotals
from arena.result_files.options import RateOptions

# Two wins, a loss and a draw.
LEAD = 200 * np.log10(5 / 3)


def rate(text, **fields):
    return rate_file(text.encode(), "f", RateOptions(resamples=0, **fields))


def coded(labels, header="player1,player2,result"):
    return header + "\n" + "".join(f"x,y,{label}\n" for label in labels.split())


def entry(board, name="x"):
    return next(each for each in board.entries if each.name == name)


def margins(board):
    return {each.name: each.elo_interval[1] - each.elo for each in board.entries}


@pytest.mark.parametrize(
    "labels", ["1 1 -1 0", "+1 1.0 −1 -0.0", "1 1 0 .5", "1 1 2 draw", "W W L D", "x X y tie"]
)
def test_one_reading_fits_the_whole_column(labels):
    assert entry(rate(coded(labels))).elo == pytest.approx(LEAD)


@pytest.mark.parametrize(
    ("text", "question", "answer"),
    [
        (coded("1 1 2 0"), "--draw 0", {"draw_labels": ("0",)}),
        (coded("1.0 1.0 2.0 0.0"), "--draw 0.0", {"draw_labels": ("0",)}),
        (coded("1 1 2 tie -1"), "--skip -1", {"skip_labels": ("-1",)}),
        (coded("x x y tie player1"), "the winner's name", {"skip_labels": ("player1",)}),
        (coded("0 0 1 tie", "a,b,winner"), "--win-labels", {"win_labels": "0,1"}),
        (coded("0 0 1 tie", "p0,p1,result"), "add --win-labels 0,1;", {"win_labels": "0,1"}),
        (coded("1 1 0 tie", "p0,p1,result"), "add --win-labels 1,0", {"win_labels": "1,0"}),
        (coded("0 0 1 -1", "p0,p1,result"), "-1", {"win_labels": "0,1", "draw_labels": ("-1",)}),
        ("x,y,winner\ny,x,x\ny,x,x\ny,x,y\ny,x,tie", "labels names", {"win_labels": "names"}),
        (
            coded("a a b tie(all_bad) invalid", "a,b,winner"),
            "--skip invalid",
            {"skip_labels": ("invalid",)},
        ),
        (coded("2,1 3,0 0,1 1,1 DNF,2", "a,b,score_a,score_b"), "DNF", {"skip_labels": ("dnf",)}),
    ],
)
def test_a_doubtful_column_is_asked_about_and_an_option_answers(text, question, answer):
    with pytest.raises(BadInput, match=question):
        rate(text)
    board = rate(text, **answer)
    assert (entry(board).elo, entry(board).episodes) == (pytest.approx(LEAD), 4)
    skipped = ["1 row with a label to skip was left out (line 6)."]
    assert board.notes == (skipped if "skip_labels" in answer else [])


def test_ones_and_zeros_say_how_they_were_read():
    board = rate(coded("1 0 0 0"))
    assert entry(board).mean_return == -0.5
    assert "0 was read as the first agent's loss, and no draw occurs" in board.notes[0]
    assert entry(rate(coded("1 0 0 0"), draw_labels=("0",))).mean_return == 0.25


COUNTS = [("x", "y", 30, 10, 5), ("y", "z", 20, 18, 2), ("x", "z", 25, 5, 0)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("player1,player2,wins,losses,draws", "{0},{1},{2},{3},{4}"),
        ("model_a,model_b,ties,wins_b,wins_a,score", "{0},{1},{4},{3},{2},1"),
        ("a,b,winner,count", "{0},{1},a,{2}\n{0},{1},b,{3}\n{0},{1},tie,{4}"),
    ],
)
def test_counts_are_rated_as_the_games_that_they_count(header, row):
    games = "".join(
        f"{a},{b},a\n" * won + f"{a},{b},b\n" * lost + f"{a},{b},tie\n" * drawn
        for a, b, won, lost, drawn in COUNTS
    )
    board = rate("\n".join([header, *(row.format(*each) for each in COUNTS)]))
    assert board.entries == rate("a,b,winner\n" + games).entries
    assert sum(each.episodes for each in board.entries) == 2 * 115


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x,y,0.6,0.4,", "not a count"),
        ("x,y,n/a,4,", "the wins or the losses are missing"),
        ("x,y,-1,4,", "not a count"),
        ("x,y,1e30,4,", "not a count"),
        ("x,y,3,4,10", "add up to 7, not to the 10"),
        ("x,y,3,4,7\ny,x,4,3,7", "from both sides"),
    ],
)
def test_doubtful_counts_are_refused(rows, message):
    with pytest.raises(BadInput, match=message):
        rate("a,b,wins,losses,games\n" + rows)


CELLS = {
    "code": "int a;\nint b;\nreturn a;",
    "markdown": "| a | b |\n|---|---|\n| 1 | 2 |\n" * 9,
    "pgn": '\n[Event "e"]\n[White "w"]\n[Black "b"]\n[Result "0-1"]\n\n1. e4 0-1\n',
    "one line of pgn": '[White "w"] [Black "b"] [Result "0-1"]',
    "results": "\na;b;winner\nv;w;a\nv\tw\ta\n",
    "long": "word; " * 40_000,
    "control characters": 'a\0b\r" ,\x1a',
}


@pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)
def test_other_cells_may_hold_anything(cell):
    header = ["reply", "model_a", "model_b", "winner"]
    rows = [[cell, "x", "y", label] for label in ("model_a", "model_a", "model_b", "tie")]
    frame = pd.DataFrame(rows, columns=header)
    boards = [arena.rate(given, resamples=0) for given in (frame, frame.to_dict("records"))]
    for delimiter in ",;\t|":
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([header, *rows])
        boards.append(rate(text.getvalue()))
    assert [entry(board).elo for board in boards] == pytest.approx([LEAD] * 6)


def test_a_frame_keeps_its_values_and_its_gaps():
    frame = pd.DataFrame({"a": 7, "b": 8, "winner": [7, 7, 8, 0, None, -1]})
    for given in (frame, frame.astype("Int64"), frame.astype("category")):
        board = arena.rate(given, draw=0, skip=-1, resamples=0)
        assert entry(board, "7").elo == pytest.approx(LEAD)
        assert "1 row without a result was left out (row 5)." in board.notes
    scores = pd.DataFrame({"t;1": [1.234, 900], "t;2": [1, 2]}, index=["x;1", "y;2"])
    board = arena.rate(scores, kind="tasks", raw_scores=True)
    assert entry(board, "x;1").mean_return == pytest.approx(1.117)


@pytest.mark.parametrize("name", ["median", "Mean", "total", "average", "sum"])
def test_no_agent_is_dropped_for_its_name(name):
    for rows in (f"x,1,9\ny,5,2\nz,2,4\n{name},7,7", f"x,1,1\n{name},2,2\ny,3,3"):
        assert entry(rate("agent,t,u\n" + rows, kind="tasks"), name).nash is not None
    assert entry(rate(f",x,{name}\nx,0,-1\n{name},1,0", kind="payoffs"), name).nash == 0
    assert entry(rate(f"a,b,winner\n{name},x,a\nx,{name},a\nTotal,,2"), name).episodes == 2
    with pytest.raises(BadInput, match="lacks an agent's name"):
        rate(f"a,b,winner\n{name},x,a\n{name},,a")


def test_summaries_that_work_out_are_left_out():
    frame = pd.DataFrame({"t": [1.5, 5, 2], "u": [9, 2, 4.25]}, index=["x", "y", "z"])
    plain = arena.rate(frame, kind="tasks").entries
    wide = frame.assign(Average=frame.mean(axis=1), Total=frame.sum(axis=1))
    full = pd.concat([wide, wide.agg(["mean", "median", "sum"])]).round(2)
    assert rate(full.to_csv(), kind="tasks").model_dump()["entries"] == [
        each.model_dump() for each in plain
    ]
    weighted = frame.assign(Average=[3, 4, 5])
    with pytest.raises(BadInput, match="--skip 'Average'"):
        arena.rate(weighted, kind="tasks")
    assert arena.rate(weighted, kind="tasks", skip="average").entries == plain


def pgn(games):
    """From (white, black, White's score, moves, further tags), as python-chess writes it."""
    written = []
    for white, black, score, moves, tags in games:
        result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[score]
        game = node = chess.pgn.Game()
        game.headers.update(White=white, Black=black, Result=result, **tags)
        for move in moves.split():
            node = node.add_variation(node.board().parse_san(move), comment="book e4")
        written.append(str(game))
    return "\n\n".join(written)


def book(number):
    first, second = "abcdefgh"[number % 8], "abcdefgh"[number // 8]
    return f"{first}4 {second}6 Nf3 Nc6"


@pytest.mark.parametrize("shown_by", ["round", "moves", "position"])
def test_paired_games_get_the_intervals_of_blocks_of_two(shown_by):
    rng = np.random.default_rng(0)
    games, blocks = [], []
    for number in range(16):
        first, second = [(0, 1), (1, 2), (0, 2)][number % 3]
        scores = rng.choice([1, 0.5, 0], 2, p=[0.7, 0.2, 0.1])
        position = f"4k3/{number // 4 + 1}p{6 - number // 4}/8/8/8/8/{number % 4 + 1}P"
        moves, tags = {
            "round": ("e4", {"Round": str(number)}),
            "moves": (book(number).replace("c6 Nf3 Nc6", "c6 Nf3 Na6"), {}),
            "position": ("", {"FEN": f"{position}{6 - number % 4}/4K3 w - - 0 1"}),
        }[shown_by]
        games.append(("xyz"[first], "xyz"[second], scores[0], moves, tags))
        games.append(("xyz"[second], "xyz"[first], scores[1], moves, tags))
        mean = (scores[0] + 1 - scores[1]) / 2
        blocks.append((first, second, 1, 2, mean, mean**2, False))
    expected = fit_elo(PairTotals.from_records(3, blocks))
    # Games that run at once are written in the order in which they end.
    board = rate(pgn(games[i] for i in rng.permutation(len(games))))
    assert [entry(board, name).elo for name in "xyz"] == pytest.approx(expected.rating)
    assert [margins(board)[name] for name in "xyz"] == pytest.approx(expected.margin)


def test_a_game_without_a_partner_keeps_its_weight():
    games = [
        (*players, score, "e4", {"Round": str(number)})
        for number, scores in enumerate([(1, 1), (1, 1), (1, 0.5), (1, 0), (0, 1), (1,)])
        for players, score in zip(["xy", "yx"], scores, strict=False)
    ]
    board, mean = rate(pgn(games)), 6.5 / 11
    residuals = np.array([1, 1, 1.5, 2, 0, 1]) - mean * np.array([2, 2, 2, 2, 2, 1])
    error = np.linalg.norm(residuals) / (11 * mean * (1 - mean)) * 400 / np.log(10)
    assert entry(board).mean_return == pytest.approx(2 * mean - 1)
    assert 2 * margins(board)["x"] == pytest.approx(1.959964 * error)
    assert "10 of the 11 games come in pairs" in board.notes[0]


def test_games_on_different_openings_are_no_pairs():
    games = [("x", "y", 1, "e4 e5", {"Round": "1"}), ("y", "x", 1, "d4 d5", {"Round": "1"})]
    assert margins(rate(pgn(games))) == margins(rate("a,b,winner\nx,y,a\ny,x,a"))
