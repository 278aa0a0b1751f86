"""One seed gives the same tournament with a server and without."""

import pytest

import arena as library
from arena.local import tournament as local
from arena.matchmaking.formats import FORMATS
from tests.support import checkpoints
from tests.support.commands import run
from tests.support.endpoint import always, refusal

FIELD = ["mcts,simulations=2", "random", "heuristic", "mcts,simulations=10"]
EPISODES, SEED = 12, 5


@pytest.fixture
def local_matches(monkeypatch):
    """The seed and the agents' mean returns of each match that is played with no server."""
    matches, play_match = [], local.play_match

    def watched(game, plan, agents, **options):
        outcome = play_match(game, plan, agents, **options)
        matches.append((plan.seed, [each.returns.mean for each in outcome.tally.agents]))
        return outcome

    monkeypatch.setattr(local, "play_match", watched)
    return matches


def without(rows, *fields):
    return [{name: value for name, value in row.items() if name not in fields} for row in rows]


def hold_both(arena, game, format_, named, ids):
    options = ["--format", format_, "--episodes", EPISODES, "--seed", SEED, "--json"]
    here = run("tournament", game, *named, *options).json
    terms = {"game": game, "format": format_, "episodes": EPISODES, "seed": SEED}
    path = f"/tournaments/{arena.post('/tournaments', name='Cup', agents=ids, **terms)['id']}"
    arena.work()
    there = arena.get(path)
    assert there["status"] == "finished"
    assert without(here["pairings"], "match_id") == without(there["pairings"], "match_id")
    places = arena.get(f"{path}/standings")["items"]
    assert len(places) >= len(named)
    assert without(here["standings"], "agent_id", "owner") == without(places, "agent_id", "owner")
    ratings = there["leaderboard"]["entries"]
    assert without(here["entries"], "agent_id") == without(ratings, "agent_id")
    matches = (arena.get(f"/matches/{p['match_id']}") for p in there["pairings"] if p["match_id"])
    return [(match["seed"], match["mean_returns"]) for match in matches]


@pytest.mark.parametrize("format_", FORMATS)
def test_in_every_format(arena, local_matches, tmp_path, format_):
    checkpoints.connect_four_state_dict(file := tmp_path / "network.pt")
    network = arena.admitted(arena.upload(file, activation="tanh", view="pettingzoo"))
    named = [*FIELD, f"{file},activation=tanh,view=pettingzoo"]
    ids = [*(f"house/{name}" for name in FIELD), network["id"]]
    assert hold_both(arena, "connect_four", format_, named, ids) == local_matches
    assert len({seed for seed, _ in local_matches}) == FORMATS[format_](named).total_matches


@pytest.mark.parametrize(
    ("game", "named"),
    [
        ("prisoners_dilemma(rounds=5)", ["tit_for_tat", "random", "always_defect"]),
        ("simple_spread(max_cycles=2)", ["random"]),
        ("kitchen(steps=10)", ["novice", "chef"]),
    ],
    ids=["a dilemma", "a lone entrant", "with a stand-in's baselines"],
)
def test_on_scenarios(arena, local_matches, game, named):
    ids = [f"house/{name}" for name in named]
    assert hold_both(arena, game, "round_robin", named, ids) == local_matches


@pytest.mark.parametrize("format_", ["swiss", "knockout"])
def test_an_agent_that_cannot_play_loses_by_walkover_here_too(endpoint, format_):
    endpoint.behaviour = always(refusal(503))
    talker = f"{endpoint.spec()},name=talker,retry_seconds=0"
    agents = [talker, "random", "heuristic", "perfect"]
    board = library.tournament("tic_tac_toe", *agents, format=format_, episodes=2, seed=SEED)
    assert isinstance(board, library.Leaderboard)
    assert [(row.name, row.points) for row in board.standings if row.withdrawn] == [("talker", 0)]
    met = [each for each in board.pairings if "talker" in (each.first, each.second)]
    assert [(each.round, each.failed) for each in met] == [(1, ["talker"])]


def test_the_standings_are_printed_above_the_ratings():
    agents = ["random", "perfect", "heuristic"]
    terms = {"format": "knockout", "episodes": 20, "seed": SEED}
    options = [f"--{name}={value}" for name, value in terms.items()]
    printed = run("tournament", "tic_tac_toe", *agents, *options).out
    board = library.tournament("tic_tac_toe", *agents, **terms)
    rows = [[str(row.place), row.name, row.points] for row in board.standings]
    for text in (printed, str(board)):
        above = [line.split()[:3] for line in text.partition("Elo")[0].splitlines()]
        assert ["Place", "Agent", "Points"] in above
        placed = [line for line in above if line and line[0].isdigit()]
        assert [[place, name, float(points)] for place, name, points in placed] == rows
