"""Plays a few moves of a game, and exits with a reason if it cannot.

A child process runs this file by its path, so that it imports nothing but OpenSpiel.
"""

import json
import random
import sys
from contextlib import suppress
from typing import Any

TRIAL_MOVES = 200
TRIAL_REPEATS = 8
TRIAL_BYTES = 4 * 2**30


def _play(settings: dict[str, Any]) -> None:
    import pyspiel

    if '"python_' in json.dumps(settings):
        import open_spiel.python.games  # noqa: F401
    else:
        with suppress(ImportError, ValueError):
            import resource

            resource.setrlimit(resource.RLIMIT_AS, (TRIAL_BYTES, TRIAL_BYTES))
    game = pyspiel.load_game(settings.pop("name"), settings)
    if game.new_initial_state().is_terminal():
        raise ValueError("it is over before anyone moves")
    traits = game.get_type()
    repeats = 1 if traits.chance_mode == traits.ChanceMode.SAMPLED_STOCHASTIC else TRIAL_REPEATS
    if len({_ending(game.new_initial_state()) for _ in range(repeats)}) > 1:
        raise ValueError("the same moves lead to different positions, so it cannot be replayed")


def _ending(state: Any) -> str:
    choose, seats = random.Random(0).choice, range(state.num_players())
    for _ in range(TRIAL_MOVES):
        if state.is_terminal() or state.is_mean_field_node():
            break
        if state.is_simultaneous_node():
            state.apply_actions([choose(state.legal_actions(seat) or [0]) for seat in seats])
        else:
            state.apply_action(choose(state.legal_actions()))
    return str(state)


if __name__ == "__main__":
    try:
        _play(json.loads(sys.argv[1]))
    except Exception as error:
        print(error)
        sys.exit(1)
