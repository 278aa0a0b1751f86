"""Turns `jaxmarl:ID(PARAMS)` into a game."""

import inspect
from collections.abc import Mapping
from typing import Any

from arena.errors import BadInput, UnsupportedGame
from arena.games.adapters.common import blaming
from arena.games.adapters.jax.runtime import fixed_settings, import_library
from arena.games.contract import Game
from arena.games.names import GameName

NOT_IN_A_NAME = ("self", "scenario", "agents", "landmarks", "action_spaces", "observation_spaces")
"""They take objects, or only rename things."""
PHYSICS = {"damping": 0.25, "contact_force": 100.0, "contact_margin": 0.001}
"""MPE looks for these among its other keywords."""


def adapt(name: GameName) -> Game:
    subject = f"jaxmarl:{name.id}"
    library = import_library("jaxmarl", subject)
    from arena.games.adapters.jax.parameters import read_parameters, require_known

    require_known("jaxmarl", name.id, library.registered_envs)
    if name.id == "LearnedPolicyEnemySMAX":
        raise UnsupportedGame(
            f"{subject} takes the enemy's network, which a name cannot hold. Play jaxmarl:SMAX, "
            "with that checkpoint in the enemy's seats."
        )
    with blaming(subject, "being made"), fixed_settings():
        try:
            env = library.make(name.id)
        except (ImportError, ValueError) as error:
            package = "jaxrobotarium" if name.id.startswith("JaxRobotarium") else "brax"
            if package not in str(error):
                raise
            raise UnsupportedGame(
                f"{subject} needs the package {package}, which is not installed. Install it as "
                "JaxMARL's README says."
            ) from error
        defaults = _defaults(name.id, env)
        values, limits, parameters = read_parameters(subject, name.arguments, defaults)
        if values:
            env = library.make(name.id, **_as_objects(subject, values, defaults))
        game: Game = _rules(name.id)(parameters, subject, env, limits.arena_max_turns)
    return game


def _rules(env_id: str) -> Any:
    from arena.games.adapters.jaxmarl import game, hanabi, overcooked, particles, smax

    families = {
        "SMAX": smax.Smax,
        "HeuristicEnemySMAX": smax.Smax,
        "hanabi": hanabi.Hanabi,
        "overcooked": overcooked.Overcooked,
        "overcooked_v2": overcooked.OvercookedV2,
        "switch_riddle": game.SwitchRiddle,
        "coin_game": game.CoinGame,
        "jaxnav": game.JaxNav,
        **dict.fromkeys(("storm", "storm_2p", "storm_np"), game.Storm),
    }
    usual = particles.Particles if env_id.startswith("MPE_") else game.JaxMarlGame
    return families.get(env_id, usual)


def _defaults(env_id: str, env: Any) -> dict[str, Any]:
    """Several environments take any keyword, and ignore those that they do not know."""
    from jaxmarl.environments import SMAX

    defaults: dict[str, Any] = {}
    for owner in [type(env), SMAX] if env_id.endswith("SMAX") else type(env).__mro__:
        parameters = inspect.signature(owner).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty} | defaults
        if not any(each.kind is each.VAR_KEYWORD for each in parameters):
            break
    if env_id.endswith("SMAX"):
        defaults["map_name"] = None
    if env_id == "overcooked":
        defaults["layout"] = "cramped_room"
    if env_id.startswith("MPE_"):
        defaults |= PHYSICS
    return {name: value for name, value in defaults.items() if name not in NOT_IN_A_NAME}


def _as_objects(
    subject: str, values: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    """Looks maps and layouts up by name, as JaxMARL's training scripts do."""
    import jax.numpy as jnp
    from jaxmarl.environments import overcooked_layouts, overcooked_v2_layouts
    from jaxmarl.environments.smax.smax_env import MAP_NAME_TO_SCENARIO

    def named(parameter: str, table: Mapping[str, Any]) -> Any:
        if str(values[parameter]) not in table:
            raise BadInput(
                f"{subject} has no {parameter} {values[parameter]!r}. "
                f"Choose from: {', '.join(table)}."
            )
        return table[values[parameter]]

    given = {n: jnp.array(v) if hasattr(defaults[n], "shape") else v for n, v in values.items()}
    if given.pop("map_name", None) is not None:
        if fixed := [n for n in given if n.startswith(("num_", "smacv2_"))]:
            raise BadInput(f"{subject}: a map decides {fixed[0]}. Give only one of the two.")
        given["scenario"] = named("map_name", MAP_NAME_TO_SCENARIO)
    if "layout" in given:
        older = subject.endswith(":overcooked")
        given["layout"] = named("layout", overcooked_layouts if older else overcooked_v2_layouts)
    return given
