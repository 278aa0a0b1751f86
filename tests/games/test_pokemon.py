"""`pokemon` against the simulator itself. Most of its secrets are in the conformance suite."""

import json
import shutil

import numpy as np
import pytest

import arena
from arena.engine.record import Record
from arena.engine.replay import positions, replay
from arena.errors import BadInput, MissingExtra
from arena.games.catalog.pokemon import DRIVER, SHOWDOWN, UNSEEN_TEAMS
from arena.games.children.process import ask, child_of
from arena.games.contract import ONLY
from arena.games.keys import derive, root_key
from arena.games.readiness import missing
from arena.games.registry import held_out_games, load_game
from tests.support.games import installed_game, record_of
from tests.support.pokemon import battle, hidden_team_kept, legal, oracle, play, team
from tests.support.twins import look

FORMATS = ["pokemon", "pokemon(format=singles)"]


def plain(species, *moves, ability="Run Away"):
    return {"name": species, "species": species, "moves": moves, "ability": ability, "level": 50}


def named(batch, *names):
    """Plays the moves of these names, one for each seat; None for a seat that waits."""
    actions = [0 if n is None else batch.text(0, seat).find(n) for seat, n in enumerate(names)]
    play(batch, actions)


def species_dealt(name, deals=40):
    game = installed_game(name)
    batch = game.start(derive(root_key(0), np.arange(deals)))
    sides = [side for deal in range(deals) for side in batch.frame(deal, [])["sides"]]
    return {tuple(member["name"] for member in side["team"]) for side in sides}


@pytest.mark.parametrize("name", FORMATS)
def test_teams_pass_showdowns_validator(name):
    game = load_game(name)
    for number in range(8):
        assert oracle("problems", game.parameters.format, team(game, number)) is None
    spoiled = team(game, 0)
    spoiled[0]["moves"][0] = "Sketch"
    assert oracle("problems", game.parameters.format, spoiled)


@pytest.mark.slow
def test_smaller_sets_of_teams_lie_within_larger_ones_and_the_unseen_apart():
    one, four, sixteen = (species_dealt(f"pokemon(teams={count})") for count in (1, 4, 16))
    assert [len(one), len(four), len(sixteen)] == [1, 4, 16]
    assert one < four < sixteen
    assert not sixteen & species_dealt("pokemon(teams=4,team_seed=1)")
    game = load_game("pokemon")
    [unseen] = held_out_games(game)
    assert [each.key for each in held_out_games(load_game("pokemon(teams=4)"))] == [unseen.key]
    teams = [team(game, n) for n in range(64)] + [team(unseen, n) for n in range(UNSEEN_TEAMS)]
    assert len({frozenset(member["species"] for member in each) for each in teams}) == len(teams)


@pytest.mark.parametrize("teams", ["0", "1025", "all", "1.5"])
def test_a_number_of_teams_is_bounded(teams):
    with pytest.raises(BadInput, match="from 1 to 1024, or unseen"):
        load_game(f"pokemon(teams={teams})")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pokemon(open_sheets=false)", "pokemon(format=singles)"])
def test_what_is_gathered_from_the_log_and_the_legal_moves_are_the_simulators(name):
    audit = oracle("audit", load_game(name).parameters.for_driver(), 20)
    assert audit["found"] == []
    assert audit["positions"] > 300


def test_estimated_damage_is_mostly_the_simulators():
    game = installed_game("pokemon(format=singles)")
    ratios = np.array(oracle("damageRatios", game.parameters.for_driver(), 30))
    assert len(ratios) > 50
    assert (abs(ratios - 1) < 0.1).mean() > 0.8


def test_closed_sheets_hide_what_open_ones_show():
    closed, shown = installed_game("pokemon(open_sheets=false)"), load_game("pokemon")
    assert hidden_team_kept(closed, 0, look, sheets_shown=False)
    with pytest.raises(AssertionError, match="can tell"):
        hidden_team_kept(shown, 0, look, sheets_shown=False)


def test_only_its_owner_knows_a_pokemons_exact_health():
    game = installed_game("pokemon(format=singles)")
    bench = [plain(name, "Splash") for name in ("Eevee", "Mew", "Ditto", "Mankey", "Pichu")]
    mine = [plain("Machamp", "Seismic Toss"), *bench]
    # 50 points leave 280 of 330 and 281 of 331, which both show as 85%.
    targets = [[{**plain("Blissey", "Splash"), "evs": {"hp": hp}}, *bench] for hp in (0, 4)]
    twins = [battle(game, [mine, each], [[0, 0], [1, 1], [2, 2], [6, 6]]) for each in targets]
    assert "Blissey fell to 85%" in twins[0].text(0, 0).situation
    assert look(game, twins[0], 0) == look(game, twins[1], 0)
    assert look(game, twins[0], 1) != look(game, twins[1], 1)


def test_a_move_goes_where_its_name_says():
    game = installed_game("pokemon")
    sets = [plain(name, "Seismic Toss", "Splash") for name in ("Mew", "Eevee", "Ditto", "Mankey")]
    sets[0]["teraType"] = "Fire"
    for target, seat, member in [("Mew", 1, 0), ("Eevee", 1, 1), ("ally", 0, 1)]:
        batch = battle(game, [sets, sets], [[pick, pick] for pick in range(4)])
        named(batch, f"terastallize and use Seismic Toss on {target}", "use Splash")
        assert not any("terastallize" in name for name in batch.text(0, 0).moves.values())
        named(batch, "use Splash", "use Splash")
        teams = [side["team"] for side in batch.frame(0, [])["sides"]]
        hurt = [(s, m) for s in range(2) for m in range(4) if teams[s][m]["hp"] < 100]
        assert hurt == [(seat, member)]
        assert teams[0][0]["types"] == ["Fire"]


def test_the_last_reserve_replaces_one_of_two_and_the_fainted_can_be_revived():
    game = installed_game("pokemon")
    mine = [
        plain(name, "Memento", "Revival Blessing") for name in ("Mew", "Eevee", "Ditto", "Pichu")
    ]
    idle = [plain(name, "Splash") for name in ("Mew", "Eevee", "Ditto", "Pichu")]
    batch = battle(game, [mine, idle], [[pick, pick] for pick in range(4)])
    named(batch, "use Memento on Mew", "use Splash")
    named(batch, "switch to Ditto", "use Splash")
    assert list(batch.text(0, 0).moves.values()) == ["switch to Eevee", "switch to Pichu"]
    named(batch, "switch to Pichu", None)
    for _ in range(2):
        named(batch, "use Memento on Mew", "use Splash")
    named(batch, "switch to Eevee", None)
    named(batch, "use Revival Blessing", "use Splash")
    named(batch, None, "use Splash")
    assert list(batch.text(0, 0).moves.values()) == ["revive Mew", "revive Ditto", "revive Pichu"]
    # Ditto was never replaced, so it gets up where it fell.
    named(batch, "revive Ditto", None)
    side = batch.frame(0, [])["sides"][0]
    assert (side["left"], [member["slot"] for member in side["team"]]) == (2, [None, 0, 1, None])
    named(batch, "use Memento on Mew", "use Splash")
    assert "Choose for Ditto" in batch.text(0, 0).situation


def test_a_commanding_pokemon_is_not_asked():
    game = installed_game("pokemon")
    sets = [plain(name, "Splash") for name in ("Tatsugiri", "Dondozo", "Mew", "Eevee")]
    commanding = [plain("Tatsugiri", "Splash", ability="Commander"), *sets[1:]]
    batch = battle(game, [commanding, sets], [[pick, pick] for pick in range(4)])
    assert "Choose for Dondozo, which cannot switch" in batch.text(0, 0).situation
    named(batch, "use Splash", "use Splash")
    named(batch, None, "use Splash")
    assert batch.frame(0, [])["turn"] == 2


@pytest.mark.parametrize(("move", "returns"), [("Splash", [0, 0]), ("Seismic Toss", [1, -1])])
def test_the_tiebreak_decides_after_the_last_turn(move, returns):
    game = installed_game("pokemon(format=singles,turns=2)")
    teams = [[plain(n, each) for n in ("Mew", "Eevee", "Ditto")] for each in (move, "Splash")]
    batch = battle(game, teams, [[0, 0], [1, 1], [2, 2], [6, 6]])
    assert legal(batch, 0)
    play(batch, [6, 6])
    assert not batch.movers(ONLY).any()
    assert batch.returns(ONLY)[0].tolist() == returns
    metrics = {name: values[0].tolist() for name, values in batch.metrics(ONLY).items()}
    nothing = {name: [0, 0] for name in ("knockouts", "switch_rate", "terastallized")}
    assert metrics == {**nothing, "pokemon_left": [3, 3], "turns": 2}


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_a_battle_replays_exactly_in_a_fresh_child_and_outlives_its_own(name):
    game, program = load_game(name), SHOWDOWN.program("pokemon", DRIVER)
    record = record_of(game, "heuristic", "random", episodes=4, seed=5)
    episode = Record.from_bytes(record.to_bytes()).episode(3)
    frames = replay(game, episode, informed=[0, 1])
    assert frames[-1].returns == record.returns[3].tolist()
    child_of(program).stop()
    assert replay(game, episode, informed=[0, 1]) == frames
    for position in positions(game, episode):
        if position.turn == 6:
            child_of(program).stop()
        assert position.batch.frame(0, [0, 1]) == frames[position.turn].state


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("stronger", "weaker", "episodes"),
    [("heuristic", "most_damage", 80), ("most_damage", "random", 30)],
)
def test_the_stronger_house_agent_wins(name, stronger, weaker, episodes):
    result = arena.play(name, stronger, weaker, episodes=episodes, seed=0)
    assert result.agents[0].interval[0] > 0


def test_what_is_missing_is_named_with_its_command(tmp_path, monkeypatch):
    game, folder = load_game("pokemon"), tmp_path / "my games"
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(folder))
    monkeypatch.setattr(shutil, "which", lambda name: None)
    install = (
        f"npm install --prefix '{folder}/pokemon' --save-exact --ignore-scripts --omit=optional "
        "pokemon-showdown@0.11.11"
    )
    assert missing(game).what == "Node.js and pokemon-showdown 0.11.11"
    assert missing(game).command.endswith(f" && {install}")
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert missing(game).command == install
    with pytest.raises(MissingExtra, match="npm install"):
        game.start(root_key(0))
    manifest = folder / "pokemon/node_modules/pokemon-showdown/package.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"version": "0.11.9"}))
    assert missing(game).what == "pokemon-showdown 0.11.11 in place of 0.11.9"
    manifest.write_text(json.dumps({"version": "0.11.11"}))
    assert missing(game) is None


def test_a_broken_installation_is_reported_by_the_child(tmp_path, monkeypatch):
    installed_game("pokemon")
    monkeypatch.setenv("ARENA_ENVIRONMENTS_DIR", str(tmp_path))
    manifest = tmp_path / "pokemon/node_modules/pokemon-showdown/package.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"version": "0.11.11"}))
    with pytest.raises(MissingExtra, match=r"needs pokemon-showdown/.* Run: npm install"):
        ask(SHOWDOWN.program("pokemon", DRIVER), "anything")
