"""Tournament formats, as pure functions of the entrants, the seed and the rounds played."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal, NamedTuple

from arena.errors import BadInput

Format = Literal["round_robin", "swiss", "knockout", "gauntlet"]

_POINTS = "A match gives 1 point to the higher mean score, and half a point each if level."
_WALKOVER = "A match that an agent cannot play goes to its opponent."

RULES: dict[Format, str] = {
    "round_robin": (
        f"Everyone plays everyone once. {_POINTS} {_WALKOVER} Ties are broken by mean score, then "
        "by the points of the opponents beaten (Sonneborn-Berger); agents still level share a rank."
    ),
    "swiss": (
        "Each round pairs agents with similar points who have not met, for as many rounds as a "
        f"knockout would take. {_POINTS} With an odd number, the lowest-placed agent that has "
        "not had a bye gets one, worth 1 point. Rematches are a last resort. "
        f"{_WALKOVER} Ties are broken by the points of all "
        "opponents (Buchholz, with a bye as their average), then by mean score; agents still "
        "level share a rank."
    ),
    "knockout": (
        "The higher mean score advances, and the higher seed if the match is level. The top seeds "
        f"get the first round's byes. {_WALKOVER} Agents out in the same round share a rank."
    ),
    "gauntlet": (
        "The first entrant plays each of the others, who do not meet. Agents are ranked by mean "
        "score, the first over all its matches and the others against it; ties share a rank."
    ),
}


class Pairing(NamedTuple):
    first: str
    second: str | None
    """None for a bye."""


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


@dataclass(frozen=True)
class Draw:
    """A tournament's fixed terms. A `seed` draws the seeding; without one it is as entered.

    `rounds` always holds an `Outcome` for every pairing of each finished round, byes included,
    in any order. Whoever has failed a match is withdrawn, whatever becomes of them later.
    """

    format: Format
    entrants: Sequence[str]
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.format not in RULES:
            raise BadInput(f"There is no format {self.format!r}. Choose from {', '.join(RULES)}.")
        if len(set(self.entrants)) != len(self.entrants):
            raise BadInput("An agent is entered twice. List each entrant once.")
        if len(self.entrants) < 2:
            raise BadInput(f"A tournament needs two entrants or more, not {len(self.entrants)}.")

    @property
    def seeding(self) -> list[str]:
        if self.seed is None or self.format == "gauntlet":
            return list(self.entrants)
        # A hash, because a random generator's stream may change with its library's version.
        return sorted(
            self.entrants, key=lambda e: hashlib.sha256(f"{self.seed}/{e}".encode()).digest()
        )

    @property
    def total_rounds(self) -> int:
        return (len(self.entrants) - 1).bit_length() if self.format in ("swiss", "knockout") else 1

    @property
    def total_matches(self) -> int:
        """Without byes, and if nobody withdraws."""
        count = len(self.entrants)
        if self.format == "round_robin":
            return count * (count - 1) // 2
        return count // 2 * self.total_rounds if self.format == "swiss" else count - 1

    def next_round(self, rounds: Rounds) -> list[Pairing]:
        """The pairings to play now, all at once; none when the tournament is over.

        After withdrawals, a knockout's round may hold nothing but byes.
        """
        if len(rounds) >= self.total_rounds:
            return []
        if self.format == "knockout":
            return self._knockout_round(rounds)
        withdrawn = _withdrawn(rounds)
        present = [entrant for entrant in self.seeding if entrant not in withdrawn]
        if len(present) < 2:
            return []
        if self.format == "swiss":
            return _swiss_round(present, rounds, self.standings(rounds))
        if self.format == "round_robin":
            return [Pairing(*pair) for pair in combinations(present, 2)]
        return [Pairing(present[0], other) for other in present[1:]]

    def standings(self, rounds: Rounds) -> list[Standing]:
        """Best first. Agents that no tie-break separates share a rank, in seeding order."""
        results, withdrawn = _results_by_entrant(self.entrants, rounds), _withdrawn(rounds)
        points = {entrant: sum(r.points for r in own) for entrant, own in results.items()}
        table = [
            _standing(entrant, seed, results[entrant], points, entrant in withdrawn)
            for seed, entrant in enumerate(self.seeding, start=1)
        ]
        through = self._advancing(rounds) if self.format == "knockout" else []

        def merit(row: Standing) -> tuple[float, ...]:
            score = -1.0 if row.mean_score is None else round(row.mean_score, 12)
            return {
                "round_robin": (row.points, score, row.sonneborn_berger),
                "swiss": (row.points, row.buchholz, score),
                "knockout": (row.last_round, row.entrant in through),
                "gauntlet": (score,),
            }[self.format]

        table.sort(key=merit, reverse=True)
        merits = [merit(row) for row in table]
        return [replace(row, rank=1 + merits.index(merit(row))) for row in table]

    def _advancing(self, rounds: Rounds) -> list[str]:
        if not rounds:
            return self.seeding
        seeds = {entrant: seed for seed, entrant in enumerate(self.seeding)}
        winners = []
        for outcome in rounds[-1]:
            first, second = _points(outcome)
            if outcome.second is None or first > second:
                winners.append(outcome.first)
            elif second > first:
                winners.append(outcome.second)
            elif first:
                winners.append(min(outcome.first, outcome.second, key=seeds.__getitem__))
        return winners

    def _knockout_round(self, rounds: Rounds) -> list[Pairing]:
        # The usual bracket: seed s opens against the seed that is as far from the bottom.
        bracket = [0]
        for _ in range(self.total_rounds):
            bracket = [seed for top in bracket for seed in (top, 2 * len(bracket) - 1 - top)]
        seeding = self.seeding
        alive = set(self._advancing(rounds)) - _withdrawn(rounds)
        width = 2 ** (len(rounds) + 1)
        pairings = []
        for start in range(0, len(bracket), width):
            seeds = sorted(seed for seed in bracket[start : start + width] if seed < len(seeding))
            if left := [seeding[seed] for seed in seeds if seeding[seed] in alive]:
                pairings.append(Pairing(left[0], left[1] if len(left) > 1 else None))
        return pairings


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


def _swiss_round(present: list[str], rounds: Rounds, standings: list[Standing]) -> list[Pairing]:
    results = _results_by_entrant(present, rounds)
    met = {entrant: {result.opponent for result in results[entrant]} for entrant in present}
    byes = []
    if len(present) % 2:
        lowest_first = [row for row in reversed(standings) if not row.withdrawn]
        byes = [Pairing(min(lowest_first, key=lambda row: row.byes).entrant, None)]
        present = [entrant for entrant in present if entrant != byes[0].first]
    order = sorted(present, key=lambda entrant: -sum(result.points for result in results[entrant]))
    if not rounds:  # The top half meets the bottom half, so that favourites meet late.
        half = len(order) // 2
        order = [entrant for top in range(half) for entrant in (order[top], order[half + top])]
    return [*(_without_rematches(order, met) or _without_rematches(order, {})), *byes]


def _without_rematches(order: list[str], met: dict[str, set[str | None]]) -> list[Pairing]:
    """Pair each with the nearest below that leaves the rest pairable; nothing if none does."""
    leader, *others = order
    for other in others:
        if other in met.get(leader, ()):
            continue
        rest = [entrant for entrant in others if entrant != other]
        later = _without_rematches(rest, met) if rest else []
        if later or not rest:
            return [Pairing(leader, other), *later]
    return []
