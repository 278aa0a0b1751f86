"""Loads compiled kernels and wakes networks before the clock starts."""

from collections.abc import Sequence
from contextlib import suppress

from arena.agents.base import Agent
from arena.agents.house import baseline_agent
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.engine.shard_state import ShardState
from arena.games.contract import Game


class _WarmedUp(Exception):
    pass


def warm_up(game: Game, agents: Sequence[Agent]) -> None:
    """Play two throwaway turns. The baseline stands in for agents that might notice or charge."""
    players = [agent if agent.profile.forgetful else _stand_in(game, agent) for agent in agents]

    def stop_early(state: ShardState) -> None:
        state.record().fingerprints()
        if state.turns.max() >= 2:
            raise _WarmedUp

    plan = plan_match(game, [player.profile for player in players], episodes=1, seed=0)
    with suppress(_WarmedUp):
        play_shard(game, plan, 0, players, observer=stop_early)


def _stand_in(game: Game, agent: Agent) -> Agent:
    stand_in = baseline_agent(game)
    stand_in.profile = agent.profile
    return stand_in
