"""From the tallies of matches to the kind of leaderboard that the game calls for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arena.games.contract import Game
from arena.leaderboards.pairwise import Entrant, competitive_board
from arena.leaderboards.scenarios import scenario_board
from arena.matchmaking.fixtures import Played, pair_totals
from arena.ratings.nash import CancelCheck
from arena.reports.leaderboard import Leaderboard


def build_board(
    game: Game,
    entrants: Mapping[str, Entrant],
    results: Sequence[Played],
    *,
    anchor: tuple[str, float] | None = None,
    resamples: int = 0,
    check: CancelCheck | None = None,
    notes: Sequence[str] = (),
) -> Leaderboard:
    """`entrants` has the keys by which the fixtures name them."""
    rates = _fault_rates(results)
    entrants = {key: replace(each, fault_rate=rates.get(key)) for key, each in entrants.items()}
    if not game.head_to_head:
        return scenario_board(
            game, entrants, results, resamples=resamples, check=check, notes=notes
        )
    return competitive_board(
        game.name,
        list(entrants.values()),
        pair_totals(game, list(entrants), results),
        bounds=(game.min_return, game.max_return),
        chips=game.for_chips,
        anchor=anchor,
        resamples=resamples,
        check=check,
        notes=notes,
    )


def _fault_rates(results: Sequence[Played]) -> dict[str, float]:
    """The share of an agent's episodes in which it faulted."""
    faulted: Counter[str] = Counter()
    held: Counter[str] = Counter()
    for fixture, tally, _ in results:
        for key, agent in zip(fixture.agents, tally.agents, strict=True):
            faulted[key] += agent.faulted_seats
            held[key] += agent.seats_held
    return {key: faulted[key] / seats for key, seats in held.items() if seats}
