"""Turns `pgx:ID(PARAMS)` into a game."""

from typing import Any

from arena.games.adapters.common import blaming
from arena.games.adapters.jax.runtime import fixed_settings, import_library
from arena.games.contract import Game
from arena.games.names import GameName


def adapt(name: GameName) -> Game:
    subject = f"pgx:{name.id}"
    library = import_library("pgx", subject)
    from arena.games.adapters.jax.parameters import read_parameters, require_known
    from arena.games.adapters.pgx.boards import BOARDS
    from arena.games.adapters.pgx.game import FAMILIES, PgxGame

    require_known("pgx", name.id, library.available_envs())
    values, limits, parameters = read_parameters(subject, name.arguments, _defaults(name.id))
    with blaming(subject, "being made"), fixed_settings():
        env = library.make(name.id)
        if values:
            size = {"size": int(name.id.rpartition("x")[2])} if name.id.startswith("go_") else {}
            env = type(env)(**size, **values)
        rules = {**FAMILIES, **BOARDS}.get(name.id, PgxGame)
        return rules(parameters, subject, env, limits.arena_max_turns)


def _defaults(env_id: str) -> dict[str, Any]:
    """`pgx.make` takes no parameters, but these games' classes do. Hex's `size` is broken."""
    if env_id.startswith("minatar"):
        return {"use_minimal_action_set": True, "sticky_action_prob": 0.1}
    return {"komi": 7.5} if env_id.startswith("go_") else {}
