"""Lays a tournament's pairings out: each entrant's results, and a knockout's bracket."""

from dataclasses import dataclass
from typing import Literal

from arena.matchmaking.formats import Knockout
from arena.reports.tournament import Pairing
from arena.services.tournaments.read import TournamentDocument

Verdict = Literal["win", "draw", "loss", "bye", "walkover", "unplayed", "open"]

ROUNDING = 1e-12


@dataclass(frozen=True)
class Meeting:
    """A pairing from one entrant's side."""

    entrant: str
    opponent: str | None
    match_id: str | None
    score: float | None
    verdict: Verdict


def results_by_entrant(tournament: TournamentDocument) -> dict[str, list[Meeting]]:
    results: dict[str, list[Meeting]] = {tag.name: [] for tag in tournament.agents}
    for pairing in tournament.pairings:
        for side in _sides(pairing):
            results[side.entrant].append(side)
    return results


def bracket(tournament: TournamentDocument) -> list[list[list[Meeting]]]:
    """Every round's slots, top to bottom, each with the sides that have arrived in it."""
    rounds = Knockout([tag.name for tag in tournament.agents]).total_rounds
    openers = [pairing for pairing in tournament.pairings if pairing.round == 1]
    starts = {name: slot for slot, each in enumerate(openers) for name in (each.first, each.second)}
    slots: list[list[list[Meeting]]] = [
        [[] for _ in range(2**left)] for left in reversed(range(rounds))
    ]
    for pairing in tournament.pairings:
        earlier = pairing.round - 1
        slots[earlier][starts[pairing.first] // 2**earlier] = _sides(pairing)
    return slots


def _sides(pairing: Pairing) -> list[Meeting]:
    def side(entrant: str, opponent: str | None, score: float | None) -> Meeting:
        verdict: Verdict
        if pairing.match_id is None and opponent is None:
            verdict = "bye"
        elif not pairing.decided:
            verdict = "open"
        elif score is None:
            verdict = "walkover" if pairing.failed == [opponent] else "unplayed"
        else:
            verdict = "draw" if abs(score - 0.5) < ROUNDING else "win" if score > 0.5 else "loss"
        return Meeting(entrant, opponent, pairing.match_id, score, verdict)

    first, second, score = pairing.first, pairing.second, pairing.score
    if second is None:
        return [side(first, None, score)]
    return [side(first, second, score), side(second, first, None if score is None else 1 - score)]
