import json

import numpy as np
import pytest

from arena.errors import BadInput
from arena.leaderboards.from_tables import rate_file
from arena.result_files.options import RateOptions

# Zoë scores 3 of 4 against Max.
GAMES = [("Zoë", "Max", 1), ("Max", "Zoë", 0), ("Zoë", "Max", 0.5), ("Max", "Zoë", 0.5)]
GAP = 400 * np.log10(3)


def rate(text, encoding="utf-8", options=None, **fields):
    return rate_file(text.encode(encoding), "f.txt", options or RateOptions(resamples=0, **fields))


def written(header, row, labels=("model_a", "tie", "model_b")):
    rows = [row.format(a=a, b=b, r=labels[int(2 - 2 * s)].format(a=a, b=b)) for a, b, s in GAMES]
    return "\n".join([header, *rows]) + "\n"


def assert_clean_result(board):
    assert [(entry.name, entry.episodes) for entry in board.entries] == [("Zoë", 4), ("Max", 4)]
    assert board.entries[0].elo - board.entries[1].elo == pytest.approx(GAP)


CLEAN = written("model_a,model_b,winner", "{a},{b},{r}")
CHESS = ("1-0", "1/2-1/2", "0-1")
PGN = '[White "{a}"]\n[Black "{b}"]\n[Result "{r}"]\n\n1. e4 {{ 0-1\n[White "x"] }} e5 {r}\n'
SAME_RESULTS = {
    "arena": CLEAN,
    "both bad": CLEAN.replace("tie", "tie (bothbad)"),
    "left and right": written("winner,left,right", "{r},{a},{b}", ("left", "tie", "right")),
    "ids beside names": written(
        "model_x,model_y,left,right,winner", "1,2,{a},{b},{r}", ("left", "tie", "right")
    ),
    "winner's name": written("player1,player2,winner", "{a},{b},{r}", ("{a}", "draw", "{b}")),
    "seat numbers": written("player 1,player 2,winner", "{a},{b},{r}", ("1", "draw", "2")),
    "scores": written(
        "HomeTeam,AwayTeam,HomeGoals,AwayGoals", "{a},{b},{r}", ("10,9", "1,1", "0,2")
    ),
    "first's score": written("agent,opponent,result", "{a},{b},{r}", ("1", "0.5", "0")),
    "one-hot": written(
        "model_a,model_b,winner_model_a,winner_model_b", "{a},{b},{r}", ("1,0", "0,0", "0,1")
    ),
    "decimal commas": written("a;b;score_a;score_b", "{a};{b};{r}", ("1,5;1,25", "0,5;,5", "−1;0")),
    "a NUL after a name": CLEAN.replace("Max", "Max\0", 1),
    "tabs": CLEAN.replace(",", "\t"),
    "padding": written('"model_a" , "model_b" , "winner"', '"{a}" , {b} , {r} '),
    "letter case": CLEAN.replace("model", "MODEL").replace("tie", "Tie").replace("Max", "MAX", 1),
    "title and blank rows": "Results, May\n\n" + CLEAN.replace("\n", ",\r\n,,,\r\n"),
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "json lines": written("", '{{"model_a": "{a}", "model_b": "{b}", "winner": "{r}", "x": [1]}}'),
    "json array": json.dumps(
        [{"white": a, "black": b, "result": score} for a, b, score in GAMES], indent=1
    ),
    "pgn": written("", PGN, CHESS),
    "pgn without moves": written("", '[White "{a}"] [Black "{b}"] [Result "{r}"]', CHESS),
}


@pytest.mark.parametrize("text", SAME_RESULTS.values(), ids=SAME_RESULTS)
def test_every_layout_gives_the_same_result(text):
    assert_clean_result(rate(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("layout", ["arena", "json lines", "pgn"])
def test_every_encoding_gives_the_same_result(layout, encoding):
    assert_clean_result(rate(SAME_RESULTS[layout], encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["€bot", "Müller", "×±§¶©®", "½"])
@pytest.mark.parametrize("above", [0, 2000])
def test_names_are_not_judged_as_a_language(name, encoding, above):
    board = rate("a,b,winner\n" + "x,y,a\n" * above + f"Zoë,{name},tie\n", encoding)
    assert {"Zoë", name} <= {entry.name for entry in board.entries}


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("layout", ["arena", "json lines", "pgn"])
def test_utf_16_without_its_mark_is_asked_for_its_encoding(layout, encoding):
    with pytest.raises(BadInput, match="--encoding"):
        rate(SAME_RESULTS[layout], encoding)
    options = RateOptions(encoding=encoding, resamples=0)
    assert_clean_result(rate(SAME_RESULTS[layout], encoding, options))


def test_other_columns_labels_and_encodings_can_be_named():
    text = written("кто,с кем,итог", "{a},{b},{r}", ("кто", "ничья", "с кем")).replace("ë", "e")
    options = RateOptions(
        first="кто", second="С кем", winner="итог", draw_labels=("ничья",), encoding="cp1251"
    )
    assert rate(text, "cp1251", options).entries[0].elo == pytest.approx(GAP / 2)


def test_rows_that_cannot_be_rated_are_counted():
    board = rate(CLEAN + "Zoë,Max,\nZoë,Max,NA\nMax,Max,tie\n")
    assert_clean_result(board)
    assert board.notes == [
        "2 rows without a result were left out (lines 6 and 7).",
        "1 row of self-play was left out (line 8).",
    ]


def test_agents_named_like_sides_are_read_by_what_fits_the_whole_file():
    board = rate("agent_a,agent_b,winner\nB,A,A\nB,A,A\nA,B,B\nC,B,C\nC,B,B\n")
    scores = {entry.name: entry.mean_return for entry in board.entries}
    assert scores["A"] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "Zoë,Max,abandoned\n", "line 6: the result 'abandoned' is not understood"),
        (CLEAN + "Zoë,Max, Jr,tie\n", "line 6: there are 4 cells under 3 headings"),
        (CLEAN + 'Zoë,"Max,tie\nZoë,Max,tie\n', "line 6: the row cannot be read"),
        (CLEAN + "Zoë,,tie\n", "line 6: a result lacks an agent's name"),
        ("a,b,winner\nx,y,1\nx,y,0\n", "line 2: the result '1' is not understood"),
        ("p1,p2,winner\nx,y,-1\n", "line 2: the result '-1' is not understood"),
        ("agent_a,agent_b,winner\nA,B,A\nB,A,A\n", "line 3: .* two ways"),
        ("a;b;score_a;score_b\nx;y;1.234;900\n", "line 2: '1.234' may have a decimal mark"),
        ("a,b,score_a,score_b\nx,y,inf,1\n", "line 2: 'inf' is not a usable number"),
        ("home,away,white,black,result\nw,x,y,z,1-0\n", "line 1: the agents may be in"),
        ("left,right,winner,winner\nx,y,left,right\n", "two columns are headed 'winner'"),
        ("who,whom,how\nx,y,z\n", "'who', 'whom', 'how' do not show .* --first"),
        ('{"a": "x", "b": "y", "winner": "a"}\n{"a": "x"\n', "line 2: this is not a complete JSON"),
        ("model_a,model_b,winner\n", "no finished game"),
        ("\n", "is empty"),
        ("PK\x03\x04\x14\0\0\0\0", "is not text"),
    ],
)
def test_a_doubtful_file_is_refused_with_line_and_cause(text, message):
    with pytest.raises(BadInput, match=message):
        rate(text)


@pytest.mark.parametrize(("mark", "winner"), [(".", "y"), (",", "x")])
def test_the_decimal_mark_can_be_given(mark, winner):
    assert rate("a;b;score_a;score_b\nx;y;1.234;900\n", decimal=mark).entries[0].name == winner


@pytest.mark.parametrize("kind", ["games", "payoffs", "tasks"])
def test_a_damaged_file_is_rated_or_refused_but_never_crashes(kind):
    rng = np.random.default_rng(0)
    samples = list(SAME_RESULTS.values()) if kind == "games" else list(SAME_PAYOFFS.values())
    refused = 0
    for _ in range(300):
        data = bytearray(samples[rng.integers(len(samples))].encode())
        for position in rng.integers(len(data), size=rng.integers(1, 4)):
            data[position : position + rng.integers(9)] = rng.choice(
                list(b',;\n"-0.{\xe9'), 1
            ).tolist()
        try:
            board = rate_file(bytes(data), "f", RateOptions(kind=kind, resamples=0))
        except BadInput:
            refused += 1
        else:
            assert json.dumps(board.model_dump(), allow_nan=False)
    assert 0 < refused < 300


def test_public_files_match_their_published_ratings(reference_dir):
    paths = sorted((reference_dir / "ratings/results").glob("*.ratings.json"))
    assert paths
    for path in paths:
        expected = json.loads(path.read_text())
        data = path.with_name(expected["file"]).read_bytes()
        board = rate_file(data, expected["file"], RateOptions(resamples=0))
        entries = {entry.name: entry for entry in board.entries}
        assert len(entries) == expected["n_agents"]
        assert sum(entry.episodes for entry in board.entries) == 2 * expected["n_games"]
        assert len({entry.pool for entry in board.entries}) == expected["connected_pools"]
        rated = [entries[name] for name in expected["agents"]]
        assert [entry.elo for entry in rated] == pytest.approx(expected["elo"], abs=1e-3)
        if expected["file"].endswith(".pgn"):
            # The published errors are by games. These come in pairs, whose errors have their test.
            assert any("56 of the 56 games come in pairs" in note for note in board.notes)
            continue
        errors = np.array([(entry.elo_interval[1] - entry.elo) / 1.959964 for entry in rated])
        # Arena's floor under the noise may only widen an interval.
        ratios = errors / expected["se_sandwich"]
        assert ratios.min() > 0.999
        assert np.median(ratios) < 1.01


SAME_PAYOFFS = {
    "win rates": ",r,p,s\nr,0.5,0.3,0.9\np,0.7,0.5,0.4\ns,0.1,0.6,0.5\n",
    "with draws left out": ",r,p,s\nr,0,0.2,0.85\np,0.6,0,0.1\ns,0.05,0.3,0\n",
    "payoffs": "agent,r,p,s\nr,0,-0.2,0.4\np,0.2,0,-0.1\ns,-0.4,0.1,0\n",
    "percent": ",r,p,s\nr,x,30,90\np,70,x,40\ns,10,60,x\n",
    "percent signs": "Title\n\n;r;p;s\nr;-;30,0 %;90%\np;70%;-;40%\ns;10%;60%;-\nSource: us\n",
    "no corner": "r,p,s\nr,0.5,0.3,0.9\np,0.7,0.5,0.4\ns,0.1,0.6,0.5\n",
    "other order": ",S,R,P,Mean\np,0.4,0.7,0.5,0.53\nr,0.9,0.5,0.3,0.57\ns,0.5,0.1,0.6,0.4\n",
    "half a table": ",r,p,s\nr,,0.3,0.9\np,,,0.4\ns,,,\n",
}


@pytest.mark.parametrize("text", SAME_PAYOFFS.values(), ids=SAME_PAYOFFS)
def test_every_payoff_table_gives_the_same_result(text):
    board = rate(text, kind="payoffs")
    assert board.payoffs.agents == ["p", "s", "r"]
    assert board.payoffs.matrix[0] == pytest.approx([0, -0.1, 0.2])
    assert [entry.nash_weight for entry in board.entries] == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert {(entry.rank, entry.nash, entry.elo) for entry in board.entries} == {(1, 0, None)}
    assert board.cycles.strongest.agents == ["p", "r", "s"]


def test_agents_may_be_named_by_numbers():
    board = rate("step,100,200\n100,0,-3\n200,3,0\n", kind="payoffs")
    assert [(entry.name, entry.nash) for entry in board.entries] == [("200", 0), ("100", -3)]


def test_tasks_are_rescaled_and_totals_ties_and_remarks_left_out():
    text = "agent,t1,t2,easy,note\nx,10,0,1,new\ny,0,500,1\nz,4,200,1\nTotal,14,700,3\n"
    board = rate(text, kind="tasks")
    assert [entry.nash for entry in board.entries] == pytest.approx([0.5, 0.5, 0.4])
    assert [(task.name, task.nash_weight) for task in board.tasks] == [
        ("t1", pytest.approx(0.5)),
        ("t2", pytest.approx(0.5)),
    ]
    assert "line 5 and column 'note'" in board.notes[0]
    assert "tie were left out: easy" in board.notes[2]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("payoffs", ",x,y\nx,0,3\ny,5,0\n", "line 2: x gets 3 against y, which gets 5"),
        ("payoffs", ",x,y\nx,0,1\nz,-1,0\n", "line 3: 'z' has a row but no column"),
        ("payoffs", ",x,y\nx,0,1\nx,-1,0\n", "line 3: 'x' appears twice"),
        ("tasks", ",t,u\nx,1,2\ny,,3\n", "line 3: y has no score on t"),
        ("tasks", "x,1.5,2\ny,2.5,3\n", "line 1: no header"),
    ],
)
def test_a_doubtful_table_is_refused_with_line_and_cause(kind, text, message):
    with pytest.raises(BadInput, match=message):
        rate(text, kind=kind)


def test_names_that_are_nearly_alike_are_rated_apart_and_noted():
    board = rate(CLEAN + "Max.,Zoë,tie\nＺｏë,Max,tie\n")
    assert {entry.name for entry in board.entries} == {"Max", "Max.", "Zoë", "Ｚｏë"}
    [note] = [note for note in board.notes if "nearly alike" in note]
    assert "'Max' and 'Max.'" in note
    assert "'Zoë' and 'Ｚｏë'" in note
    assert not any("nearly alike" in note for note in rate(CLEAN).notes)


@pytest.mark.parametrize(
    "text",
    ["pong,qbert,agent\n1.5,20,oak\n2.5,10,elm\n", ",agent,pong,qbert\n0,oak,1,20\n1,elm,2,10\n"],
)
def test_scores_or_an_index_are_not_taken_for_names(text):
    with pytest.raises(BadInput, match="names seem to be under 'agent'"):
        rate(text, kind="tasks")


def test_numbers_may_name_the_agents_of_a_table_of_tasks():
    board = rate("step,pong,qbert\n1000,1,20\n2000,2,10\n", kind="tasks")
    assert {entry.name for entry in board.entries} == {"1000", "2000"}
    assert any("taken as the agents' names" in note for note in board.notes)
