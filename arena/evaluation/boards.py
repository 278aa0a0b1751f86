"""From the tallies of matches to the kind of leaderboard that the game calls for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arena.evaluation.competitive import Entrant, competitive_board
from arena.evaluation.fixtures import Played
from arena.evaluation.leaderboard import Leaderboard
from arena.evaluation.scenarios.board import scenario_board
from arena.games.contract import Game
from arena.ratings.nash import CancelCheck
from arena.ratings.pairs import PairRecord, PairTotals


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


def pair_totals(game: Game, entrants: Sequence[str], results: Sequence[Played]) -> PairTotals:
    index = {key: position for position, key in enumerate(entrants)}
    records = []
    for fixture, tally, exact in results:
        if len(fixture.agents) == 2 and all(agent in index for agent in fixture.agents):
            first, second = (index[agent] for agent in fixture.agents)
            scores = tally.agents[0].returns.scaled(game.min_return, game.max_return)
            sums = (tally.blocks, tally.episodes, scores.total, scores.squares)
            records.append(PairRecord(first, second, *sums, exact))
    return PairTotals.from_records(len(entrants), records)


def _fault_rates(results: Sequence[Played]) -> dict[str, float]:
    """The share of an agent's episodes in which it faulted."""
    faulted: Counter[str] = Counter()
    held: Counter[str] = Counter()
    for fixture, tally, _ in results:
        for key, agent in zip(fixture.agents, tally.agents, strict=True):
            faulted[key] += agent.faulted_seats
            held[key] += agent.seats_held
    return {key: faulted[key] / seats for key, seats in held.items() if seats}
