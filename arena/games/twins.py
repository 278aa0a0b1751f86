"""The environments that a built-in game follows step for step, as the tests of that game show."""

import copy

from arena.errors import BadInput
from arena.games.contract import Game
from arena.games.registry import load_game

TWINS = {
    "pettingzoo:classic/connect_four-v3": "connect_four-v1",
    "pettingzoo:classic/tictactoe-v3": "tic_tac_toe-v1",
    "pettingzoo:mpe/simple_spread-v4": "simple_spread-v1",
    "pettingzoo:mpe/simple_tag-v4": "simple_tag-v1",
}


def quickest(game: Game) -> Game:
    """The game with its twin's episodes, if it has a twin that takes its parameters.

    Only for play that is never replayed, since a key gives the twin another deal.
    """
    rules, bracket, arguments = game.key.partition("(")
    if rules not in TWINS:
        return game
    try:
        twin = load_game(TWINS[rules] + bracket + arguments)
    except BadInput:
        return game
    faster = copy.copy(game)
    vars(faster).update(start=twin.start, shard_episodes=twin.shard_episodes, slow_steps=False)
    return faster
