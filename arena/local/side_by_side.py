"""Plays many readings of one file on the same deals, in shards that they share.

A small shard costs about as much as a large one, so a shard for each reading would be slow.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.record import ranked_returns
from arena.engine.shard import play_shard
from arena.games.arrays import Floats, Ints
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions


@dataclass
class Totals:
    returns: Floats
    """Of blocks, in the order of their deals."""
    episodes: int
    moves: float


class _RepeatedPlan(MatchPlan, frozen=True):
    period: int
    """After so many blocks, their keys come again."""

    def block_numbers(self, shard: int) -> Ints:
        return super().block_numbers(shard) % self.period


class _SideBySide(Agent):
    def __init__(self, agents: Sequence[Agent], owners: Ints) -> None:
        """`owners` has the index of an agent for each ticket."""
        self._agents, self._owners, self.profile = agents, owners, agents[0].profile

    def act(self, decisions: Decisions) -> Answers:
        decisions = decisions.select(decisions.tickets.argsort())
        owners, starts = np.unique(self._owners[decisions.tickets], return_index=True)
        rows = [slice(*ends) for ends in pairwise([*starts, len(decisions)])]
        agents: list[Agent] = [self._agents[owner] for owner in owners.tolist()]
        return agents[0].act_together(agents, decisions, rows)


def play_side_by_side(
    game: Game, agents: Sequence[Agent], lineup: list[int], *, episodes: int, seed: int
) -> Iterator[tuple[int, Totals]]:
    """Each agent's index with a part of its results. In the lineup it is 0, and `random` is 1.

    The agents share a view and their roles.
    """
    others = [HouseRunner(AgentSpec("house", "random"), game)][: max(lineup)]
    profiles = [each.profile for each in [agents[0], *others]]
    one = plan_match(game, profiles, episodes=episodes, seed=seed, lineup=lineup)
    plan = _RepeatedPlan(
        **one.model_dump() | {"blocks": one.blocks * len(agents)}, period=one.blocks
    )
    quickest = [agent.quickest() for agent in agents]
    for shard in range(plan.shards):
        owners = np.array(plan.blocks_of(shard)) // plan.period
        together = _SideBySide(quickest, owners.repeat(plan.block_size * game.seats))
        record = play_shard(game, plan, shard, [together, *others])
        held = ranked_returns(game, record)[plan.occupants(shard) == 0]
        returns = held.reshape(len(owners), -1).mean(axis=1)
        moves_a_block = record.moves / len(owners)
        for owner in np.unique(owners).tolist():
            own = returns[owners == owner]
            yield owner, Totals(own, len(own) * plan.block_size, len(own) * moves_a_block)
