"""Battles between chosen teams, for showing that `pokemon` keeps its secrets."""

from copy import deepcopy
from pathlib import Path

import numpy as np

from arena.games.catalog.pokemon import SHOWDOWN
from arena.games.children.batch import ChildBatch
from arena.games.children.process import ask
from arena.games.contract import ONLY
from arena.games.keys import root_key

ORACLE = Path(__file__).with_name("pokemon_oracle.mjs")
FIRST_MOVE, FOURTH_MOVE = 6, 15


def oracle(function, *arguments):
    return ask(SHOWDOWN.program("The oracle", ORACLE), function, *arguments)


def team(game, number):
    return oracle("team", game.parameters.for_driver(), number)


def battle(game, teams, history=()):
    parameters = {**game.parameters.for_driver(), "sets": teams}
    batch = ChildBatch(game, SHOWDOWN.program("The oracle", ORACLE), parameters, root_key(0))
    for joint in history:
        play(batch, joint)
    return batch


def play(batch, joint):
    batch.step(ONLY, np.array([joint]), {})


def legal(batch, seat):
    moving = batch.movers(ONLY)[0, seat]
    return batch.legal(ONLY, np.array([seat]))[0].nonzero()[0].tolist() if moving else []


def assert_alike(game, twins, seat, look):
    """To the seat and to onlookers. The rival must see a difference, or nothing was tested."""
    first, second = twins
    assert first.movers(ONLY).tolist() == second.movers(ONLY).tolist(), "The movers can tell."
    assert first.frame(0, []) == second.frame(0, []), "An onlooker can tell."
    assert look(game, first, seat) == look(game, second, seat), f"Seat {seat} can tell."
    assert look(game, first, 1 - seat) != look(game, second, 1 - seat)


def pokemon_secrets_kept(game, look):
    return sum(
        hidden_team_kept(game, seat, look, game.parameters.open_sheets)
        + pending_choices_kept(game, seat, look)
        for seat in range(2)
    )


def hidden_team_kept(game, seat, look, sheets_shown):
    """The rival brings other reserves, trained otherwise. With closed sheets they have other sets
    too, and its leads another Tera type and last move. Play goes on until a reserve comes in."""
    rival, leads = 1 - seat, 2 if game.parameters.format == "doubles" else 1
    teams = [team(game, 0), team(game, 1)]
    other = deepcopy(teams)
    for place, member in enumerate(other[rival]):
        if place >= leads:
            member.update(nature="Calm", evs={**dict.fromkeys(member["evs"], 0), "spd": 252})
        if not sheets_shown:
            member.update(teraType="Stellar", moves=[*member["moves"][:3], "Splash"])
        if not sheets_shown and place >= leads:
            member.update(item="Oran Berry", ability="Run Away", moves=["Splash"])
    twins = battle(game, teams), battle(game, other)
    for pick in range(leads + 2):
        assert_alike(game, twins, seat, look)
        play(twins[0], [pick, pick])
        play(twins[1], [pick + 2 * (each == rival and pick >= leads) for each in range(2)])
    compared = 0
    while twins[0].movers(ONLY).any():
        assert_alike(game, twins, seat, look)
        compared += 1
        attacks = [a for a in legal(twins[0], rival) if FIRST_MOVE <= a < FOURTH_MOVE]
        if legal(twins[0], rival) and not attacks:
            break
        joint = [0, 0]
        joint[rival], joint[seat] = min(attacks, default=0), max(legal(twins[0], seat), default=0)
        for twin in twins:
            play(twin, joint)
    assert compared > 1
    return compared


def pending_choices_kept(game, seat, look):
    """Wherever the rival's choice waits for the turn to be played, it is swapped for another."""
    teams, rng = [team(game, 2), team(game, 3)], np.random.default_rng(seat)
    batch, history, compared, rival = battle(game, teams), [], 0, 1 - seat
    while batch.movers(ONLY).any() and len(history) < 12:
        options = [rng.permutation(legal(batch, each) or [0]).tolist() for each in range(2)]
        joint = [each[0] for each in options]
        play(batch, joint)
        if len(options[rival]) > 1 and batch.frame(0, [rival])["sides"][rival]["chosen"]:
            swapped = [options[each][each == rival] for each in range(2)]
            assert_alike(game, (batch, battle(game, teams, [*history, swapped])), seat, look)
            compared += 1
        history.append(joint)
    assert compared >= 2
    return compared
