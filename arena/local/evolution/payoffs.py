"""Plays every way of filling the seats with the entrants."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np

from arena.agents.base import Agent
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.tally import Sums
from arena.errors import AgentUnavailable, BadInput
from arena.games.contract import Game
from arena.local.evolution.report import LineupPayoffs
from arena.local.play import default_episodes, play_match
from arena.matchmaking.fixtures import match_seed

MOST_LINEUPS = 1000
SEATING_ORDERS = 8
"""Rotation keeps everyone's neighbours, which matter in some games, so orders are drawn too."""


def count_lineups(game: Game, agents: int) -> int:
    count = math.comb(game.seats + agents - 1, game.seats)
    if count > MOST_LINEUPS:
        raise BadInput(
            f"{agents} agents can fill the {game.seats} seats of {game.name} in {count:,} ways, "
            f"and at most {MOST_LINEUPS:,} are played. Name fewer agents, or seat fewer players."
        )
    return count


class Survey:
    """Measures the payoffs of each lineup, and counts what that took."""

    def __init__(
        self, game: Game, agents: Sequence[Agent], *, episodes: int | None, seed: int
    ) -> None:
        self.game, self.agents, self.episodes, self.seed = game, agents, episodes, seed
        self.usage: Counter[str] = Counter()
        self.faults: Counter[int] = Counter()

    def lineups(self) -> Iterator[LineupPayoffs]:
        """Raises `AgentUnavailable` if an agent cannot play on."""
        for lineup in combinations_with_replacement(range(len(self.agents)), self.game.seats):
            yield self._measure(lineup)

    def _measure(self, lineup: tuple[int, ...]) -> LineupPayoffs:
        entrants = sorted(set(lineup))
        players = [self.agents[entrant] for entrant in entrants]
        plans = self._plans(players, [entrants.index(entrant) for entrant in lineup], lineup)
        returns: dict[int, list[Sums]] = {entrant: [] for entrant in entrants}
        for plan in plans:
            outcome = play_match(self.game, plan, players)
            for entrant, tally in zip(entrants, outcome.tally.agents, strict=True):
                returns[entrant].append(tally.returns)
                self.usage.update(tally.usage)
                self.faults[entrant] += sum(tally.faults.values())
            if outcome.outage:
                raise AgentUnavailable(outcome.outage.reason)
        everyone = range(len(self.agents))
        return LineupPayoffs(
            seats=[lineup.count(agent) for agent in everyone],
            returns=[sum(returns.get(agent, []), Sums()).mean for agent in everyone],
            standard_errors=[
                _standard_error(returns[agent], exact=plans[0].exact) if agent in returns else None
                for agent in everyone
            ],
        )

    def _plans(self, players: list[Agent], seats: list[int], label: object) -> list[MatchPlan]:
        """A match for each seating order, all of one length."""
        profiles = [player.profile for player in players]

        def plan(order: list[int], episodes: int) -> MatchPlan:
            seed = int(generator.integers(2**53))
            made = plan_match(
                self.game, profiles, episodes=episodes, seed=seed, openings=True, lineup=order
            )
            return made.model_copy(update={"blocks": 1}) if made.exact else made

        generator = np.random.default_rng(match_seed(self.seed, label))
        episodes = self.episodes or default_episodes(self.game, players)
        if self.game.seats == 2 or len(players) == 1:
            return [plan(seats, episodes)]
        orders = min(SEATING_ORDERS, math.ceil(episodes / self.game.seats))
        each = math.ceil(episodes / orders)
        return [plan(generator.permutation(seats).tolist(), each) for _ in range(orders)]


def _standard_error(orders: list[Sums], *, exact: bool) -> float | None:
    """Over the seating orders, or else over the blocks of the only one."""
    if len(orders) > 1:
        means = [order.total / order.count for order in orders]
        return statistics.stdev(means) / math.sqrt(len(means))
    (blocks,) = orders
    if blocks.count < 2:
        return 0.0 if exact else None
    scatter = max(blocks.squares - blocks.total**2 / blocks.count, 0)
    return math.sqrt(scatter / (blocks.count - 1) / blocks.count)
