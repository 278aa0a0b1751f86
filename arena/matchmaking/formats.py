"""Tournament formats, as pure functions of the entrants, the seed and the rounds played.

A new format is a subclass of `TournamentFormat`, listed in `FORMATS`.
"""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

_POINTS = "A match gives 1 point to the higher mean score, and half a point each if level."
_WALKOVER = "A match that an agent cannot play goes to its opponent."

Pair = tuple[str, str | None]
"""The second is None for a bye."""


class Outcome(NamedTuple):
    first: str
    second: str | None
    score: float | None = None
    """`first`'s mean score in 0..1; None for a bye or a walkover."""
    failed: tuple[str, ...] = ()
    """In a walkover, who failed to play: either of them, or both."""


Rounds = Sequence[Sequence[Outcome]]


@dataclass(frozen=True)
class Standing:
    entrant: str
    rank: int
    seed: int
    points: float
    wins: int
    draws: int
    losses: int
    byes: int
    mean_score: float | None
    buchholz: float
    sonneborn_berger: float
    last_round: int
    """The last round it was paired in, counted from 1."""
    withdrawn: bool

    @property
    def comparable_score(self) -> float:
        """Rounding must not separate agents that are level."""
        return -1.0 if self.mean_score is None else round(self.mean_score, 12)


class TournamentFormat(ABC):
    """Who meets whom, and how they are ranked. Without a `seed`, the seeding is as entered.

    `rounds` always holds an `Outcome` for every pair of each finished round, byes included,
    in any order. Whoever has failed a match is withdrawn, whatever becomes of them later.
    """

    title: ClassVar[str]
    """As it is written inside a sentence."""
    rules: ClassVar[str]
    has_challenger: ClassVar[bool] = False
    """The first entrant has a part of its own, so the seeding is always as entered."""
    diagram: ClassVar[Literal["cross_table", "bracket"] | None] = None
    tie_break: ClassVar[tuple[str, str] | None] = None
    """A field of `Standing` to show beside the points, and its heading."""

    def __init__(self, entrants: Sequence[str], seed: int | None = None) -> None:
        self.seeding = list(entrants)
        if seed is not None and not self.has_challenger:
            # A hash, because a random generator's stream may change with its library's version.
            self.seeding.sort(key=lambda name: hashlib.sha256(f"{seed}/{name}".encode()).digest())

    @property
    def total_rounds(self) -> int:
        return 1

    @property
    def total_matches(self) -> int:
        """Without byes, and if nobody withdraws."""
        return len(self.seeding) - 1

    @abstractmethod
    def pair(self, present: list[str], rounds: Rounds) -> list[Pair]:
        """The next round of those who have not withdrawn, who are in seeding order."""

    @abstractmethod
    def merit(self, row: Standing, rounds: Rounds) -> tuple[float, ...]:
        """What an entrant is ranked by. Higher is better."""

    def next_round(self, rounds: Rounds) -> list[Pair]:
        """The pairs to play now, all at once; none when the tournament is over."""
        if len(rounds) >= self.total_rounds:
            return []
        withdrawn = _withdrawn(rounds)
        return self.pair([each for each in self.seeding if each not in withdrawn], rounds)

    def standings(self, rounds: Rounds) -> list[Standing]:
        """Best first. Agents that no tie-break separates share a rank, in seeding order."""
        results, withdrawn = _results_by_entrant(self.seeding, rounds), _withdrawn(rounds)
        points = {entrant: sum(r.points for r in own) for entrant, own in results.items()}
        table = [
            _standing(entrant, seed, results[entrant], points, entrant in withdrawn)
            for seed, entrant in enumerate(self.seeding, start=1)
        ]
        merits = {row.entrant: self.merit(row, rounds) for row in table}
        table.sort(key=lambda row: merits[row.entrant], reverse=True)
        ranked = [merits[row.entrant] for row in table]
        return [replace(row, rank=1 + ranked.index(merits[row.entrant])) for row in table]


class RoundRobin(TournamentFormat):
    title = "round robin"
    rules = (
        f"Everyone plays everyone once. {_POINTS} {_WALKOVER} Ties are broken by mean score, then "
        "by the points of the opponents beaten (Sonneborn-Berger); agents still level share a rank."
    )
    diagram = "cross_table"
    tie_break = ("sonneborn_berger", "Sonneborn-Berger")

    @property
    def total_matches(self) -> int:
        return len(self.seeding) * (len(self.seeding) - 1) // 2

    def pair(self, present: list[str], rounds: Rounds) -> list[Pair]:
        return list(combinations(present, 2))

    def merit(self, row: Standing, rounds: Rounds) -> tuple[float, ...]:
        return row.points, row.comparable_score, row.sonneborn_berger


class Swiss(TournamentFormat):
    title = "Swiss"
    rules = (
        "Each round pairs agents with similar points who have not met, for as many rounds as a "
        f"knockout would take. {_POINTS} With an odd number, the lowest-placed agent that has "
        "not had a bye gets one, worth 1 point. Rematches are a last resort. "
        f"{_WALKOVER} Ties are broken by the points of all "
        "opponents (Buchholz, with a bye as their average), then by mean score; agents still "
        "level share a rank."
    )
    diagram = "cross_table"
    tie_break = ("buchholz", "Buchholz")

    @property
    def total_rounds(self) -> int:
        return (len(self.seeding) - 1).bit_length()

    @property
    def total_matches(self) -> int:
        return len(self.seeding) // 2 * self.total_rounds

    def pair(self, present: list[str], rounds: Rounds) -> list[Pair]:
        if len(present) < 2:
            return []
        results = _results_by_entrant(present, rounds)
        met = {entrant: {result.opponent for result in results[entrant]} for entrant in present}
        order = sorted(present, key=lambda entrant: -sum(r.points for r in results[entrant]))
        byes: list[Pair] = []
        if len(order) % 2:
            lowest_first = [row for row in reversed(self.standings(rounds)) if not row.withdrawn]
            byes = [(min(lowest_first, key=lambda row: row.byes).entrant, None)]
            order.remove(byes[0][0])
        if not rounds:  # The top half meets the bottom half, so that favourites meet late.
            half = len(order) // 2
            order = [entrant for top in range(half) for entrant in (order[top], order[half + top])]
        return [*(_without_rematches(order, met) or _without_rematches(order, {})), *byes]

    def merit(self, row: Standing, rounds: Rounds) -> tuple[float, ...]:
        return row.points, row.buchholz, row.comparable_score


class Knockout(TournamentFormat):
    title = "knockout"
    rules = (
        "The higher mean score advances, and the higher seed if the match is level. The top seeds "
        f"get the first round's byes. {_WALKOVER} Agents out in the same round share a rank."
    )
    diagram = "bracket"

    @property
    def total_rounds(self) -> int:
        return (len(self.seeding) - 1).bit_length()

    def pair(self, present: list[str], rounds: Rounds) -> list[Pair]:
        """After withdrawals, a round may hold nothing but byes."""
        # The usual bracket: seed s opens against the seed that is as far from the bottom.
        bracket, seeding = [0], self.seeding
        for _ in range(self.total_rounds):
            bracket = [seed for top in bracket for seed in (top, 2 * len(bracket) - 1 - top)]
        alive = set(self._advancing(rounds)) & set(present)
        width = 2 ** (len(rounds) + 1)
        pairs = []
        for start in range(0, len(bracket), width):
            seeds = sorted(seed for seed in bracket[start : start + width] if seed < len(seeding))
            if left := [seeding[seed] for seed in seeds if seeding[seed] in alive]:
                pairs.append((left[0], left[1] if len(left) > 1 else None))
        return pairs

    def merit(self, row: Standing, rounds: Rounds) -> tuple[float, ...]:
        return row.last_round, row.entrant in self._advancing(rounds)

    def _advancing(self, rounds: Rounds) -> list[str]:
        if not rounds:
            return self.seeding
        winners = []
        for outcome in rounds[-1]:
            first, second = _points(outcome)
            if outcome.second is None or first > second:
                winners.append(outcome.first)
            elif second > first:
                winners.append(outcome.second)
            elif first:
                winners.append(min(outcome.first, outcome.second, key=self.seeding.index))
        return winners


class Gauntlet(TournamentFormat):
    title = "gauntlet"
    rules = (
        "The first entrant plays each of the others, who do not meet. Agents are ranked by mean "
        "score, the first over all its matches and the others against it; ties share a rank."
    )
    has_challenger = True

    def pair(self, present: list[str], rounds: Rounds) -> list[Pair]:
        return [(present[0], other) for other in present[1:]]

    def merit(self, row: Standing, rounds: Rounds) -> tuple[float, ...]:
        return (row.comparable_score,)


FORMATS: dict[str, type[TournamentFormat]] = {
    "round_robin": RoundRobin,
    "swiss": Swiss,
    "knockout": Knockout,
    "gauntlet": Gauntlet,
}

if TYPE_CHECKING:
    FormatName = str
else:
    # Pydantic and Typer take their choices from this.
    FormatName = Literal[*FORMATS]


class _Result(NamedTuple):
    round: int
    opponent: str | None
    points: float
    score: float | None


def _withdrawn(rounds: Rounds) -> set[str]:
    return {entrant for outcomes in rounds for outcome in outcomes for entrant in outcome.failed}


def _points(outcome: Outcome) -> tuple[float, float]:
    if outcome.second is None:
        return 1.0, 0.0
    if outcome.score is None:
        return float(outcome.failed == (outcome.second,)), float(outcome.failed == (outcome.first,))
    first = 0.5 if abs(outcome.score - 0.5) < 1e-12 else float(outcome.score > 0.5)
    return first, 1 - first


def _results_by_entrant(entrants: Collection[str], rounds: Rounds) -> dict[str, list[_Result]]:
    results: dict[str, list[_Result]] = {entrant: [] for entrant in entrants}
    for number, outcomes in enumerate(rounds, start=1):
        for outcome in outcomes:
            first, second, score, failed = outcome
            points = _points(outcome)
            # A walkover is a score too, or one good match and a withdrawal would top the table.
            scores = points if failed else (score, None if score is None else 1 - score)
            results.setdefault(first, []).append(_Result(number, second, points[0], scores[0]))
            if second is not None:
                results.setdefault(second, []).append(_Result(number, first, points[1], scores[1]))
    return results


def _standing(
    entrant: str, seed: int, results: list[_Result], points: dict[str, float], withdrawn: bool
) -> Standing:
    matches = [(r.points, points[r.opponent]) for r in results if r.opponent is not None]
    scores = sorted(result.score for result in results if result.score is not None)
    return Standing(
        entrant=entrant,
        rank=0,
        seed=seed,
        points=points[entrant],
        wins=sum(own == 1 for own, _ in matches),
        draws=sum(own == 0.5 for own, _ in matches),
        losses=sum(own == 0 for own, _ in matches),
        byes=len(results) - len(matches),
        mean_score=sum(scores) / len(scores) if scores else None,
        # A bye counts as an average opponent, or the draw that gave it would decide a tie.
        buchholz=sum(theirs for _, theirs in matches) * len(results) / max(len(matches), 1),
        sonneborn_berger=sum(own * theirs for own, theirs in matches),
        last_round=max((result.round for result in results), default=0),
        withdrawn=withdrawn,
    )


def _without_rematches(order: list[str], met: dict[str, set[str | None]]) -> list[Pair]:
    """Pair each with the nearest below that leaves the rest pairable; nothing if none does."""
    leader, *others = order
    for other in others:
        if other in met.get(leader, ()):
            continue
        rest = [entrant for entrant in others if entrant != other]
        later = _without_rematches(rest, met) if rest else []
        if later or not rest:
            return [(leader, other), *later]
    return []
