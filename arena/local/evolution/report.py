"""What an evolution came to. Every list of figures is in the order of `agents`."""

from pydantic import BaseModel

from arena.games.arrays import Floats
from arena.games.contract import Game
from arena.local.evolution.settings import Dynamics
from arena.ratings.means import mean_interval
from arena.reports.numbers import Interval


class Generation(BaseModel):
    generation: int
    shares: list[float]
    """Of the population, averaged over the runs."""
    mean_return: float
    interval: Interval | None
    """Of the mean return, over the runs."""


class LineupPayoffs(BaseModel):
    seats: list[int]
    """How many each agent holds."""
    returns: list[float | None]
    """Per seat held, as ranked."""
    standard_errors: list[float | None]
    """Null also where a single block was played, which tells nothing of the error."""


class Fixation(BaseModel):
    probability: float
    """The share of the runs in which the agent became the whole population."""
    interval: Interval


class Member(BaseModel):
    id: int
    agent: int
    """An index into `agents`."""
    born: int
    parent: int | None = None
    strategy: str | None = None
    """As an LLM wrote it."""
    score: float = 0.0
    """The mean over this generation's episodes, in which one with a fault counts as 0."""
    faults: int = 0
    survived: bool = False


class Cohort(BaseModel):
    run: int
    generation: int
    mean_return: float
    members: list[Member]
    """Best first."""


class Evolution(BaseModel):
    game: str
    dynamics: Dynamics
    seed: int
    runs: int
    agents: list[str]
    generations: list[Generation] = []
    complete: bool = True
    """False if an agent could not play on. What was finished until then is reported."""
    payoffs: list[LineupPayoffs] | None = None
    fixation: list[Fixation] | None = None
    cohorts: list[Cohort] | None = None
    usage: dict[str, float] = {}
    notes: list[str] = []


def over_runs(game: Game, generation: int, shares: Floats, returns: Floats) -> Generation:
    """Takes a row of shares and a mean return for each run."""
    # Or the rounding noise of a zero-sum game would be drawn as a trend.
    returns = returns.round(9) + 0.0
    sums = len(returns), float(returns.sum()), float(returns @ returns)
    # The game's bounds would leave room for outcomes that no population's mean comes near.
    low, high = mean_interval(*sums, -float("inf"), float("inf"))
    interval = max(low, game.min_return), min(high, game.max_return)
    return Generation(
        generation=generation,
        shares=shares.mean(axis=0).tolist(),
        mean_return=returns.mean(),
        interval=interval if len(set(returns.tolist())) > 1 else None,
    )
