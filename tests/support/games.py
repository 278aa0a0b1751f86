"""Every registered game with its versions and variants, and quick ways to play one."""

from arena.agents.loading import load_agent
from arena.agents.spec import parse_spec
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.games.names import write_arguments
from arena.games.registry import game_ids, load_game


def all_game_names():
    names = []
    for newest in map(load_game, game_ids()):
        for rules in [newest, *newest.earlier_versions]:
            for variant in [{}, *rules.variants]:
                arguments = write_arguments(variant)
                names.append(load_game(f"{rules.id}-v{rules.version}({arguments})").name)
    return names


def record_of(game, *agents, episodes=8, seed=0, openings=False, **shard_options):
    """The first shard of a match. Agents are objects, or names as on the command line."""
    game = load_game(game) if isinstance(game, str) else game
    players = [
        load_agent(parse_spec(agent), game) if isinstance(agent, str) else agent
        for agent in agents or ["random"]
    ]
    profiles = [player.profile for player in players]
    plan = plan_match(game, profiles, episodes=episodes, seed=seed, openings=openings)
    return play_shard(game, plan, 0, players, **shard_options)
