"""A study with a `target_interval`: it plays on where a game's order is not yet sure."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arena.errors import BadInput
from arena.leaderboards.gaps import Gaps
from arena.local.kept.folder import write_whole
from arena.local.studies.matches import Field, StudyMatch
from arena.local.studies.terms import Terms
from arena.matchmaking.adaptive import lengthen
from arena.ratings.elo import ELO_PER_LOGIT
from arena.ratings.pairs import ESTABLISHED_BLOCKS, Floats, Ints

GOALS = "goals.json"
FIRST_BLOCKS, FIRST_QUICK_BLOCKS = 4, 64
ORDER_TAIL = 0.005
"""Two agents are told apart at 99%, since the results are looked at after every round."""
ROUND_SHARE = 0.8
"""The least of an open gap's variance that one round is planned to leave."""
FREE_COST = 1e-3
"""Of a block that calls no endpoint, beside the cheapest that does."""
DEVIATIONS_PER_ELO = math.sqrt(8) / (4 * ELO_PER_LOGIT)
"""Between equals, a block of two decisive games has a variance of 1/8 in score."""


class Targets:
    """A round's lengths are stored before it is played, so a study that resumes decides alike."""

    def __init__(self, terms: Terms, fields: Sequence[Field], out: Path | None) -> None:
        self._terms, self._fields = terms, fields
        self._path, goals = out and out / GOALS, {}
        if self._path and self._path.exists():
            try:
                target, goals = json.loads(self._path.read_bytes())
            except (ValueError, TypeError):
                raise BadInput(f"{self._path} is damaged. Delete it.") from None
            goals = goals if target == terms.target_interval else {}
        self._most = {match: match.plan.blocks for field in fields for match in field.matches}
        for field in fields:
            # So that no agent ends provisional.
            each = math.ceil(ESTABLISHED_BLOCKS / field.fewest_rated_matches)
            for match in field.matches:
                first = max(each, FIRST_BLOCKS if match.slow else FIRST_QUICK_BLOCKS)
                goal = max(first, match.blocks_done, goals.get(match.folder.name, 0))
                match.aim_at(min(goal, self._most[match]))

    def plan_round(self) -> bool:
        """Lengthens the matches of each game that has played its last round; False if none."""
        before = sum(match.plan.blocks for match in self._most)
        for field in self._fields:
            if field.complete:
                self._lengthen(field)
        if self._path:
            goals = {match.folder.name: match.plan.blocks for match in self._most}
            write_whole(self._path, json.dumps([self._terms.target_interval, goals]).encode())
        return sum(match.plan.blocks for match in self._most) > before

    def half_width(self, gaps: Gaps) -> float:
        """In the unit of the board. Elo stands for the gap that is as hard to see in another."""
        target = self._terms.target_interval
        if isinstance(target, dict):
            return self._terms.target_of(gaps.noise.game)
        assert target is not None
        in_elo = gaps.board.ranked_by == "elo"
        return target if in_elo else target * DEVIATIONS_PER_ELO * gaps.noise.deviation

    def open_gaps(self, gaps: Gaps) -> list[tuple[int, int]]:
        """The neighbours that are neither told apart nor known to be close."""
        return [pair for pair in gaps.neighbours if self._share_wanted(gaps, pair) < 1]

    def most(self, match: StudyMatch) -> int:
        return self._most[match]

    def _share_wanted(self, gaps: Gaps, pair: tuple[int, int]) -> float:
        """Of the gap's variance: what would settle it, if the lead stayed as it is."""
        if not (margin := gaps.margin(*pair)):
            return math.inf
        apart = gaps.lead(*pair) / gaps.margin(*pair, ORDER_TAIL)
        return max(apart, self.half_width(gaps) / margin) ** 2

    def _lengthen(self, field: Field) -> None:
        boards = field.gaps(field.board())
        pairs = [(gaps, pair) for gaps in boards for pair in self.open_gaps(gaps)]
        if not pairs:
            return

        def influence(blocks: Ints) -> Floats:
            rows = {id(gaps): gaps.influence(blocks) for gaps in boards}
            return np.array([rows[id(gaps)][i] - rows[id(gaps)][j] for gaps, (i, j) in pairs])

        noise, matches = boards[0].noise, field.played
        left = np.array([self._share_wanted(gaps, pair) for gaps, pair in pairs])
        blocks = lengthen(
            influence,
            blocks=np.array([match.plan.blocks for match in matches]),
            most=np.array([self._most[match] for match in matches]),
            variances=noise.covariance.diagonal() * noise.blocks,
            costs=_block_costs(matches),
            # A little past the target, so that noise seldom calls for one more round.
            shares=np.maximum(0.95 * left, ROUND_SHARE),
        )
        for match, length in zip(matches, blocks.tolist(), strict=True):
            match.aim_at(length)


def _block_costs(matches: Sequence[StudyMatch]) -> Floats:
    """In dollars if every call has a price, and otherwise in calls."""
    used = [[own.usage for own in match.tally.agents if own.usage] for match in matches]
    unit = "cost" if all(usage.get("cost") for each in used for usage in each) else "calls"
    costs = np.array([sum(usage.get(unit, 0.0) for usage in each) for each in used])
    costs = costs / [match.blocks_done for match in matches]
    return np.where(costs > 0, costs, FREE_COST * min(costs[costs > 0], default=1.0))
