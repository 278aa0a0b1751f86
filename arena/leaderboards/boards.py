"""The kinds of leaderboard, and the board that a game's matches call for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from arena.games.contract import Game
from arena.leaderboards.from_tables import PAYOFFS, TASKS
from arena.leaderboards.groups import add_groups
from arena.leaderboards.kinds import BoardKind, BoardRequest, Entrant
from arena.leaderboards.nash import TASK_CAVEAT
from arena.leaderboards.pairwise import CHIPS, PAIRWISE
from arena.leaderboards.scenarios import SCENARIOS
from arena.matchmaking.fixtures import Played
from arena.ratings.nash import CancelCheck
from arena.reports.leaderboard import Leaderboard

# Declared here, since `overall.py` looks the other kinds up.
OVERALL = BoardKind(
    name="overall",
    payoffs_title="By game",
    payoffs_caption="From 0 for each board's worst to 1 for its best.",
    nash_caveat=TASK_CAVEAT,
    by_task=True,
)
KINDS = {kind.name: kind for kind in (PAIRWISE, CHIPS, SCENARIOS, OVERALL, PAYOFFS, TASKS)}
"""A game gets the first that suits it."""
LUCK_NOTE = "Luck is taken out of these ratings and returns. Each match shows its raw returns too."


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
    if any(each.tally.agents[0].adjusted_returns for each in results):
        notes = [*notes, LUCK_NOTE]
    build = next(kind.build for kind in KINDS.values() if kind.build and kind.suits(game))
    board = build(BoardRequest(game, entrants, results, anchor, resamples, check, notes))
    keys = {(each.name, each.agent_id): key for key, each in entrants.items()}
    faults = _faults(results)
    for part in board.by_role():
        for entry in part.entries:
            key = keys[entry.name, entry.agent_id]
            entry.group, entry.faults = entrants[key].group, dict(sorted(faults[key].items()))
        add_groups(part)
    return board


def _faults(results: Sequence[Played]) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for fixture, tally, _ in results:
        for key, agent in zip(fixture.agents, tally.agents, strict=True):
            if agent.faults:
                found[key].update(agent.faults)
    return found


def _fault_rates(results: Sequence[Played]) -> dict[str, float]:
    """The share of an agent's episodes in which it faulted."""
    faulted: Counter[str] = Counter()
    held: Counter[str] = Counter()
    for fixture, tally, _ in results:
        for key, agent in zip(fixture.agents, tally.agents, strict=True):
            faulted[key] += agent.faulted_seats
            held[key] += agent.seats_held
    return {key: faulted[key] / seats for key, seats in held.items() if seats}
