"""Opens an agent to play: of the ways to read its file, takes the one that is evident, or asks.

A shape that fits is no proof. The author's own outputs at a position can settle the matter.
Otherwise each reading plays a short trial, in which those that fall behind drop out.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from arena.agents.base import Agent, Readings
from arena.agents.loading import load_agent
from arena.agents.spec import AgentSpec
from arena.engine.tally import Sums
from arena.errors import IncompatibleAgent, MissingOption
from arena.games.arrays import Floats
from arena.games.contract import Game, Kind
from arena.games.twins import quickest
from arena.local.author_outputs import AuthorOutputs
from arena.local.side_by_side import play_side_by_side
from arena.reports.check import MOST_LISTED, ReadingScore, reading_columns
from arena.reports.document import Column, as_text
from arena.reports.result import return_interval

TRIAL_SEED = 2**63
"""Past any seed that a match can be given, so that no rated deal is shown."""
EPISODES_BY_ROUND = (0, 32, 128, 512, 2048)
"""How many a reading has played after each round."""
MOST_MOVES = 60_000
"""For one reading."""
SLOW_EPISODES_BY_ROUND, SLOW_FINALISTS = (0, 8, 32, 128, 512), (None, 2, 2, 2)
LONG_EPISODES_BY_ROUND = (0, 2, 8, 32, 128)
"""Where one episode has more than `SLOW_MOVES`."""
SLOW_MOVES = 6_000
"""For all readings, in a game with slow steps. Past it, a reading loses the benefit of the doubt,
and plays on only while its lead is large enough to matter but not yet clear."""
FINALISTS = (None, 12, 6, 3)
SHOWN_FINALISTS = 2
"""So many at the head of a question's list have played every round, whatever the others' luck."""
SECOND_CHANCES = 8
"""Without a question, so many more rounds go to readings that dropped out and now lead."""
DROP_ERRORS, CLEAR_ERRORS = 2.0, 3.5
"""In standard errors. The second is strict, since the best of many is being tested."""
LEAST_PAIRED_ERROR = 0.3
"""As a share of the unpaired error. Two readings can agree on a few deals by chance."""
LEAST_DEVIATIONS, LEAST_SHARE = 0.25, 0.2
"""Playing better means gaining this many standard deviations of an episode's return, or this share
of all that was left to gain. Less than that happens to untrained networks by accident."""
NOT_IN_OUTPUTS = ("squash", "value_output", "value_activation")
"""The policy's outputs are the same whatever these are."""
ONE_POSITION = "give your own model's outputs at a position, as position=3,3,4,outputs=0.1,0.7,…"
TWO_POSITIONS = (
    "give its outputs at a second position too, with the other player to move, as "
    "position=3,3,4+3,2 and both lists in outputs="
)

logger = logging.getLogger("arena.readings")


@dataclass(frozen=True)
class Opened:
    agent: Agent
    spec: AgentSpec
    """With any options that were found for it, so that loading it again gives the same agent."""
    readings: list[ReadingScore]
    """Best first. Empty if only one fits."""


Load = Callable[[AgentSpec], Agent]


@contextmanager
def open_agent(spec: AgentSpec, game: Game, load: Load | None = None) -> Iterator[Opened]:
    """Raises `MissingOption`, with the readings, where only the author can tell."""
    load = load or (lambda each: load_agent(each, game))
    author, spec = AuthorOutputs.take_from(spec, game)
    with ExitStack() as stack:
        if author:
            spec = _reproduce(spec, game, load, author)
        agent = stack.enter_context(load(spec))
        scores = [_settle(spec.name, game, each) for each in agent.readings()]
        if agent.profile.read_as:
            logger.info("%s: %s", spec.name, agent.profile.read_as)
        yield Opened(agent, spec, next(iter(scores), []))


def _settle(name: str, game: Game, readings: Readings) -> list[ReadingScore]:
    # Near copies would crowd a question's list. The defaults are weighed once it is answered.
    trials = _race(game, readings.under_defaults() if readings.guessed else readings)
    loaded, ranked = trials[0], _ranked(trials)
    scores = [each.score() for each in ranked]
    if readings.guessed:
        raise _question(f"{name} can be read in several ways, and does not say which", scores)
    if any(each.clearly_beats(loaded) for each in ranked):
        problem = f"{name} plays clearly better under another reading than the usual one"
        raise _question(problem, scores, usual=scores[ranked.index(loaded)])
    return scores


def _reproduce(spec: AgentSpec, game: Game, load: Load, author: AuthorOutputs) -> AgentSpec:
    """With the options under which the model gives its author's outputs."""
    try:
        agent = load(spec)
    except MissingOption as missing:
        # Whichever activation, say, gives the outputs is the right one.
        for choice in () if missing.option in {*spec.options, *NOT_IN_OUTPUTS} else missing.choices:
            try:
                return _reproduce(_amended(spec, {missing.option: choice}), game, load, author)
            except IncompatibleAgent:
                continue
        raise
    with agent:
        readings = next(iter(agent.readings()), None)
        found = author.reproduced_by(readings.agents if readings else [({}, agent)], spec.name)
        options = found[0][0]
        if len(found) > 1:
            # One position cannot tell the mover's stones from, say, the first player's.
            trials = _race(game, Readings(found, guessed=True))
            best, *others = ranked = _ranked(trials)
            usual = readings and not readings.guessed and found[0] is readings.agents[0]
            if all(map(best.clearly_beats, others)):
                options = best.options
            elif not usual or best.clearly_beats(trials[0]):
                problem = f"Several readings give the outputs of {spec.name} at that position"
                raise _question(problem, [each.score() for each in ranked], remedy=TWO_POSITIONS)
    return _amended(spec, options)


def _amended(spec: AgentSpec, options: Mapping[str, str]) -> AgentSpec:
    return replace(spec, options={**spec.options, **options})


@dataclass(eq=False)
class _Trial:
    game: Game
    options: dict[str, str]
    agent: Agent
    returns: Sums = field(default_factory=Sums)
    """Of blocks."""
    by_deal: Floats = field(default_factory=lambda: np.empty(0))
    rounds: int = 0
    episodes: int = 0
    moves: float = 0

    @property
    def mean(self) -> float:
        return self.returns.mean or 0.0

    @property
    def error(self) -> float:
        return math.sqrt(self._variance / max(self.returns.count - 1, 1))

    @property
    def least_gain(self) -> float:
        deviation = math.sqrt(self._variance * self.episodes / max(self.returns.count, 1))
        left = self.game.max_return - self.mean if self.game.bounded else math.inf
        return min(LEAST_DEVIATIONS * deviation, LEAST_SHARE * left)

    @property
    def _variance(self) -> float:
        return max(self.returns.squares / max(self.returns.count, 1) - self.mean**2, 0.0)

    def lead(self, other: "_Trial", errors: float) -> float:
        """Over the other, moved by so many standard errors."""
        error = math.hypot(self.error, other.error)
        if len(self.by_deal) == len(other.by_deal) > 1:
            gains = self.by_deal - other.by_deal
            paired = float(gains.std(ddof=1)) / math.sqrt(len(gains))
            error = max(paired, LEAST_PAIRED_ERROR * error)
        return self.mean - other.mean + errors * error

    def clearly_beats(self, other: "_Trial") -> bool:
        return self.lead(other, -CLEAR_ERRORS) > 0 and self.lead(other, 0) > other.least_gain

    def score(self) -> ReadingScore:
        return ReadingScore(
            options=self.options,
            mean_return=self.mean,
            interval=return_interval(self.game, self.returns, exact=False)
            or (self.mean, self.mean),
            episodes=self.episodes,
            read_as=self.agent.profile.read_as,
        )


def _schedule(game: Game) -> tuple[int, ...]:
    if game.episode_moves > SLOW_MOVES:
        return LONG_EPISODES_BY_ROUND
    return SLOW_EPISODES_BY_ROUND if game.slow_steps else EPISODES_BY_ROUND


def _play_round(game: Game, trials: Sequence[_Trial], number: int) -> None:
    """For those that have played the rounds before it."""
    alike = defaultdict(list)
    for trial in dict.fromkeys(trials):
        if trial.rounds == number:
            agent, trial.rounds = trial.agent.quickest(), number + 1
            alike[type(agent), agent.profile.view, tuple(agent.profile.roles)].append(trial)
    for (_, _, roles), group in alike.items():
        lineups, agents = _lineups(game, roles), [trial.agent for trial in group]
        wanted = _schedule(game)[number + 1] - _schedule(game)[number]
        terms = {"episodes": math.ceil(wanted / len(lineups)), "seed": TRIAL_SEED + number}
        for lineup in lineups:
            for index, part in play_side_by_side(game, agents, lineup, **terms):
                group[index].returns += Sums.of(part.returns)
                group[index].by_deal = np.append(group[index].by_deal, part.returns)
                group[index].episodes += part.episodes
                group[index].moves += part.moves


def _lineups(game: Game, roles: Sequence[str]) -> list[list[int]]:
    """0 is the agent, 1 is `random`. The plan turns each lineup through the seats."""
    fitting = [role.name in roles for role in game.roles]
    if game.kind is Kind.COOPERATIVE or (game.crowded and not game.teams):
        return [[int(not fits) for fits in fitting]]
    sides = game.teams or range(game.seats)
    firsts = {game.roles[seat].name: seat for seat in reversed(range(game.seats)) if fitting[seat]}
    return [
        [int(side != sides[seat] or not fits) for side, fits in zip(sides, fitting, strict=True)]
        for seat in firsts.values()
    ]


def _race(game: Game, readings: Readings) -> list[_Trial]:
    """In the order given. The first plays throughout, as the one that the others must beat."""
    game = quickest(game)
    trials = [_Trial(game, options, agent) for options, agent in readings.agents]
    loaded, running = trials[0], trials
    finalists = SLOW_FINALISTS if game.slow_steps else FINALISTS
    for number, episodes in enumerate(_schedule(game)[1:]):
        too_long = loaded.moves * episodes > MOST_MOVES * loaded.episodes
        if too_long or episodes > (readings.most_episodes or episodes):
            break
        running = _ranked(running)[: finalists[number]]
        running += _ranked(trials)[:SHOWN_FINALISTS] if readings.guessed else []
        for owed in range(number + 1):
            _play_round(game, [loaded, *running], owed)
        best = _ranked(running)[0]
        running = [each for each in dict.fromkeys(running) if each.lead(best, DROP_ERRORS) >= 0]
        spent = game.slow_steps and sum(each.moves for each in trials) > SLOW_MOVES
        if spent and number and (readings.guessed or best.clearly_beats(loaded)):
            break
        if not readings.guessed:
            doubt = 0 if spent else DROP_ERRORS
            running = [each for each in running if each.lead(loaded, doubt) > loaded.least_gain]
        rival = _ranked(trials)[1] if readings.guessed else loaded
        decided = len(running) == 1 and best.clearly_beats(rival)
        if (decided and number) or (set(running) <= {loaded} and not readings.guessed):
            break
    for chance in count():
        behind = [t for t in _ranked(trials)[:SHOWN_FINALISTS] if t.rounds < loaded.rounds]
        winners = [each.rounds for each in trials if each.clearly_beats(loaded)]
        if game.slow_steps:
            # Only where a question would otherwise rest on a reading that dropped out.
            wanted = bool(winners) and loaded.rounds not in winners and not readings.guessed
        else:
            wanted = readings.guessed or bool(winners) or chance < SECOND_CHANCES
        if not (behind and wanted):
            break
        _play_round(game, behind[:1], behind[0].rounds)
    return trials


def _ranked(trials: Sequence[_Trial]) -> list[_Trial]:
    return sorted(trials, key=lambda each: -each.mean)


def _question(
    problem: str,
    scores: list[ReadingScore],
    usual: ReadingScore | None = None,
    remedy: str = ONE_POSITION,
) -> MissingOption:
    listed = scores[:MOST_LISTED]
    listed += [usual] if usual and usual not in listed else []
    marks = ["the usual one" * (each is usual) for each in listed]
    columns = reading_columns(listed) + [Column("", marks, numeric=False)] * bool(usual)
    option = next(iter(listed[0].options))
    # A reading that needs further options is no mere choice of this one.
    whole = [each.options for each in listed if each.options.keys() - {"rows"} == {option}]
    tied = len(listed) > 1 and listed[1].interval[1] >= listed[0].interval[0]
    problem += ", and play cannot part the best ones" * tied
    return MissingOption(
        f"{problem}. Add the options that describe how it was trained, or {remedy}. "
        f"How each played in a trial, best first:\n\n{as_text([columns])}",
        option,
        tuple(each[option] for each in whole if each.get("rows", "top") == "top"),
        tuple(each.model_dump(mode="json") for each in listed),
    )
