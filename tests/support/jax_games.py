"""The JAX games that tests share, since each costs seconds to compile, and their keys."""

import numpy as np

from arena.games.contract import ONLY
from arena.games.keys import root_key

SPREAD = "jaxmarl:MPE_simple_spread_v3"
SPEAKER = "jaxmarl:MPE_simple_speaker_listener_v4(max_steps=4)"
SMAX = "jaxmarl:HeuristicEnemySMAX(map_name=3m)"
HANABI = "jaxmarl:hanabi"
OVERCOOKED = "jaxmarl:overcooked(layout=coord_ring,max_steps=40,random_reset=true)"


def library_key(episode, number):
    """As the manual says: 0 for the reset, and then the number of the step."""
    import jax

    halves = np.array(divmod(int(episode.deal[0]), 2**32), np.uint32)
    return jax.random.fold_in(halves, number)


def smax_secrets_kept(game, look):
    """No two deals give a unit the same view, so this moves an enemy that nobody sees."""
    batch = game.start(root_key(0))
    battle, seats = batch.all.state.state, range(game.seats)
    before = [look(game, batch, seat) for seat in seats], batch.frame(0, []), batch.frame(0, seats)
    battle.unit_positions[ONLY, -1] += 1
    battle.unit_health[ONLY, -1] -= 1
    assert ([look(game, batch, seat) for seat in seats], batch.frame(0, [])) == before[:2]
    assert batch.frame(0, seats) != before[2]
    return game.seats
