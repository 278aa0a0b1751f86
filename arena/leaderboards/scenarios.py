"""The board of a game with no Elo: mean return over its scenarios, equally weighted."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from arena.engine.tally import Sums
from arena.games.contract import Game, Kind
from arena.games.house import Scenario
from arena.games.optional import HasObjectives
from arena.leaderboards.cross_play import CrossPlay
from arena.leaderboards.estimates import average, of_agent, of_metric, weighted_sum
from arena.leaderboards.kinds import BoardKind, BoardRequest, Entrant, rated
from arena.leaderboards.nash import TASK_CAVEAT, rate_tasks
from arena.leaderboards.paired import neighbours_gaps
from arena.leaderboards.pareto import add_pareto
from arena.matchmaking.coalitions import coalition_weights, stand_in
from arena.matchmaking.fixtures import HOUSE_PREFIX, Fixture, Played
from arena.ratings.means import mean_interval
from arena.ratings.nash import beyond_noise, task_averages
from arena.ratings.pairs import ESTABLISHED_BLOCKS, Z95, Floats, Ints
from arena.reports.entries import Estimate, LeaderboardEntry, rank_entries
from arena.reports.leaderboard import Leaderboard, name_some, unplayed_notes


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
        return of_agent(self.game, tally.agents[0], exact=exact)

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
            (fixture.lineup.count(index) / heads, of_agent(self.game, agent, exact=exact))
            for index, agent in enumerate(tally.agents)
            if index
        ]
        return weighted_sum(terms, independent=False)


def _build(request: BoardRequest) -> Leaderboard:
    """Where roles differ, this is the first role's board, and the others hang from it."""
    game, entrants, results = request.game, request.entrants, request.results
    exams: dict[str, Exam] = defaultdict(lambda: Exam(game))
    for played in results:
        if played.fixture.scenario and played.tally.blocks:
            exams[played.fixture.agents[0]].add(played.fixture.scenario, played)
    boards = []
    by_role = _scenarios_by_role(game)
    for role, scenarios in by_role.items():
        # An agent that has only been examined in another role is not waiting for this one.
        fitting = {
            key: entrant
            for key, entrant in entrants.items()
            if entrant.listed
            and (not exams[key].results or any(s.name in exams[key].results for s in scenarios))
        }
        board = _role_board(game, fitting, exams, scenarios, request.notes)
        # The hardest mixture levels all who are best somewhere, and among those who never
        # retaliate that is a defector. Alone, there is nothing to mix.
        if game.kind not in (Kind.MIXED_MOTIVE, Kind.SOLO):
            _add_nash(board, request)
        if isinstance(game, HasObjectives) and game.objectives:
            add_pareto(board, game.objectives)
        board.role = role if len(by_role) > 1 else None
        boards.append(board)
    key_of = {(entrant.name, entrant.agent_id): key for key, entrant in entrants.items()}
    keyed = [(board, {key_of[e.name, e.agent_id]: e for e in board.entries}) for board in boards]
    if game.solo:
        sat = {named: exams[key].results.values() for named, key in key_of.items()}
        tallies = {named: each.tally.agents[0] for named, own in sat.items() for each in own}
        span = game.max_return - game.min_return
        boards[0].gaps = neighbours_gaps(boards[0].entries, tallies, span)
    else:
        CrossPlay(game, results).add_to(keyed)
    boards[0].other_roles = boards[1:]
    return boards[0]


def _scenarios_by_role(game: Game) -> dict[str, list[Scenario]]:
    by_role: dict[str, list[Scenario]] = defaultdict(list)
    for scenario in game.scenarios():
        seated = zip(game.roles, scenario.seats, strict=True)
        open_roles = dict.fromkeys(role.name for role, house in seated if house is None)
        by_role[" and ".join(open_roles)].append(scenario)
    return by_role


def _role_board(
    game: Game,
    entrants: Mapping[str, Entrant],
    exams: Mapping[str, Exam],
    scenarios: list[Scenario],
    notes: Sequence[str],
) -> Leaderboard:
    alone = (scenario for scenario in scenarios if not (any(scenario.seats) or game.solo))
    self_play = next(alone, None)
    # Cooperation is scored with strangers: a private convention must not count.
    if game.kind is Kind.COOPERATIVE and len(scenarios) > 1:
        scenarios = [scenario for scenario in scenarios if scenario is not self_play]
    weights, absent = coalition_weights(game), exams[HOUSE_PREFIX + stand_in(game)]
    entries = []
    for key, entrant in entrants.items():
        entry = _entry(entrant, exams[key], scenarios, self_play)
        if entry.scenarios and (shapley := exams[key].contribution(absent, weights)):
            entry.measures["shapley"] = shapley
        entries.append(entry)
    entries = rank_entries(entries, "mean_return")

    method = [
        f"Ranked by mean return over {len(scenarios)} equally weighted scenarios: "
        f"{name_some([scenario.name for scenario in scenarios], limit=16)}."
    ]
    if game.solo:
        method = ["Ranked by mean return. Each agent plays alone."]
    elif len(scenarios) == 1 and game.crowded:
        method = [f"Ranked by mean return for each seat, in the scenario “{scenarios[0].name}”."]
    if game.kind is Kind.MIXED_MOTIVE:
        method.append("There is no Nash average, which would put a defector level with the best.")
    if weights:
        method.append(f"In Shapley contributions, {stand_in(game)} plays for absent members.")
    return Leaderboard(
        kind=SCENARIOS.name,
        game=game.name,
        ranked_by="mean_return",
        notes=[*notes, *method, *unplayed_notes(entries)],
        entries=entries,
    )


def _entry(
    entrant: Entrant, exam: Exam, scenarios: list[Scenario], self_play: Scenario | None
) -> LeaderboardEntry:
    """A mean over only some scenarios would not be comparable, so it waits for them all."""
    if not exam.covers(scenarios):
        return entrant.unplayed_entry()
    results = [exam.results[scenario.name] for scenario in scenarios]
    mean = exam.mean_return(scenarios)
    few = sum(played.tally.blocks for played in results) < ESTABLISHED_BLOCKS
    exact = all(played.exact for played in results)
    return LeaderboardEntry(
        name=entrant.name,
        agent_id=entrant.agent_id,
        episodes=sum(played.tally.episodes for played in results),
        mean_return=mean.value,
        interval=mean.interval,
        pool=0,
        fault_rate=entrant.fault_rate,
        measures=exam.measures(scenarios, self_play),
        metrics=exam.metrics(scenarios),
        scenarios={scenario.name: exam.own_return(scenario) for scenario in scenarios},
        provisional=few and not exact,
        flags=["exact"] if exact else [],
    )


def _add_nash(board: Leaderboard, request: BoardRequest) -> None:
    """Agents against scenarios, each rescaled from its worst return to its best."""
    examined = [entry for entry in board.entries if entry.scenarios]
    if len(examined) < 2:
        return
    cells = [list(entry.scenarios.values()) for entry in examined]
    means = np.array([[cell.value for cell in row] for row in cells])
    ends = np.array([[cell.interval or (cell.value,) * 2 for cell in row] for row in cells])
    # Rescaled, a scenario that tells no two agents apart would be the hardest, and all noise.
    separating = beyond_noise(means, ends[..., 0], ends[..., 1])
    if not separating.any():
        return
    means, errors = means[:, separating], np.ptp(ends[:, separating], axis=2) / (2 * Z95)
    names = compress(examined[0].scenarios, separating)
    board.tasks = rate_tasks(
        examined,
        names,
        means,
        errors,
        rescale=True,
        resamples=request.resamples,
        check=request.check,
    )


def _normalised_scores(game: Game, board: Leaderboard) -> Mapping[str, float]:
    entries = rated(board)
    cells = [[cell.value for cell in entry.scenarios.values()] for entry in entries.values()]
    returns = np.maximum(np.array(cells) - game.min_return, 0.0)
    guaranteed = float(task_averages(returns, rescale=False).skill.max())
    scores = returns.min(axis=1) / guaranteed if guaranteed > 1e-9 else np.zeros(len(returns))
    return dict(zip(entries, scores.tolist(), strict=True))


def _influence(
    game: Game, entries: Mapping[str, LeaderboardEntry], fixtures: Sequence[Fixture], blocks: Ints
) -> Floats:
    return np.array(
        [
            [
                (f.agents[0] == key and f.scenario in e.scenarios) / len(e.scenarios)
                for f in fixtures
            ]
            for key, e in entries.items()
        ]
    ).reshape(len(entries), len(fixtures))


SCENARIOS = BoardKind(
    name="scenarios",
    payoffs_title="Cross-play",
    payoffs_caption="The row's mean {unit} when it meets the column.",
    nash_caveat=TASK_CAVEAT,
    suits=lambda game: not game.head_to_head,
    build=_build,
    normalised_scores=_normalised_scores,
    influence=_influence,
)
