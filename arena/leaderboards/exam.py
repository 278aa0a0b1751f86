"""What one agent's scenarios say about it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from arena.engine.tally import Sums
from arena.games.contract import Game, Kind
from arena.games.house import Scenario
from arena.leaderboards.estimates import average, of_metric, of_returns, weighted_sum
from arena.matchmaking.fixtures import Played
from arena.ratings.means import mean_interval
from arena.reports.entries import Estimate


class Exam:
    """An agent's results by scenario. It is the first agent of each."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self.results: dict[str, Played] = {}

    def add(self, scenario: str, played: Played) -> None:
        earlier = self.results.get(scenario)
        self.results[scenario] = (
            played._replace(tally=earlier.tally + played.tally) if earlier else played
        )

    def covers(self, scenarios: Sequence[Scenario]) -> bool:
        return all(scenario.name in self.results for scenario in scenarios)

    def own_return(self, scenario: Scenario) -> Estimate:
        _, tally, exact = self.results[scenario.name]
        return of_returns(self.game, tally.agents[0].returns, exact=exact)

    def mean_return(self, scenarios: Sequence[Scenario]) -> Estimate:
        return average([self.own_return(scenario) for scenario in scenarios])

    def measures(
        self, scenarios: Sequence[Scenario], self_play: Scenario | None
    ) -> dict[str, Estimate]:
        measures = {}
        if self.game.kind is Kind.COMPETITIVE:
            measures["win_rate"] = average([self._win_rate(scenario) for scenario in scenarios])
        in_company = [scenario for scenario in scenarios if any(scenario.seats)]
        if self.game.kind is Kind.MIXED_MOTIVE and in_company:
            measures["others_return"] = average([self._others_return(each) for each in in_company])
        if self_play and self.covers([self_play]):
            measures["self_play"] = self.own_return(self_play)
            if self.game.kind is Kind.COOPERATIVE:
                terms = [(1.0, measures["self_play"]), (-1.0, self.mean_return(scenarios))]
                measures["self_play_gap"] = weighted_sum(terms)
        return measures

    def contribution(self, absent: "Exam", weights: Mapping[Scenario, float]) -> Estimate | None:
        """Its Shapley value: what each company gains when it takes the stand-in's seat."""
        if not weights or not self.covers([*weights]) or not absent.covers([*weights]):
            return None
        if absent is self:
            return Estimate(value=0.0, interval=(0.0, 0.0))
        return weighted_sum(
            (sign * weight, exam.own_return(scenario))
            for scenario, weight in weights.items()
            for sign, exam in ((1, self), (-1, absent))
        )

    def metrics(self, scenarios: Sequence[Scenario]) -> dict[str, Estimate]:
        """Each is averaged over the scenarios in which it arose."""
        found: dict[str, list[Estimate]] = defaultdict(list)
        for scenario in scenarios:
            _, tally, exact = self.results[scenario.name]
            measured: dict[str, Sums] = {**tally.agents[0].metrics, **tally.metrics}
            for name, sums in measured.items():
                if sums.count:
                    found[name].append(of_metric(sums, exact=exact))
        return {name: average(estimates) for name, estimates in found.items()}

    def _win_rate(self, scenario: Scenario) -> Estimate:
        """A block's share of wins varies at most as a single win does, which the interval takes."""
        _, tally, exact = self.results[scenario.name]
        rate = tally.agents[0].wins / tally.agents[0].seats_held
        wins = rate * tally.blocks
        interval = (rate, rate) if exact else mean_interval(tally.blocks, wins, wins, 0.0, 1.0)
        return Estimate(value=rate, interval=interval)

    def _others_return(self, scenario: Scenario) -> Estimate:
        """Per head, as Melting Pot's background return."""
        fixture, tally, exact = self.results[scenario.name]
        heads = len(fixture.lineup) - fixture.lineup.count(0)
        terms = [
            (fixture.lineup.count(index) / heads, of_returns(self.game, agent.returns, exact=exact))
            for index, agent in enumerate(tally.agents)
            if index
        ]
        return weighted_sum(terms, independent=False)
