"""The leaderboard of a competitive game for two seats: Elo, Nash averages and Alpha-Rank."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.ratings.alpha_rank import alpha_rank
from arena.ratings.cycles import clear_wins, cyclicity, strongest_cycle
from arena.ratings.elo import EloFit, fit_elo
from arena.ratings.incomplete import decided_field
from arena.ratings.means import mean_interval
from arena.ratings.nash import CancelCheck, bootstrap_intervals, nash_averages
from arena.ratings.pairs import ESTABLISHED_BLOCKS, Z95, Bools, Floats, PairTotals
from arena.reports.entries import PLACED_FLAGS, Flag, LeaderboardEntry, RankedBy, rank_entries
from arena.reports.leaderboard import (
    Cycle,
    CycleReport,
    Leaderboard,
    Payoffs,
    incomplete_notes,
    name_some,
    unplayed_notes,
)
from arena.reports.numbers import Interval, percent

RESAMPLES = 200

# Below this, the part of the results that Elo misses is not worth a reader's attention.
_NOTABLE_CYCLICITY = 0.1


@dataclass(frozen=True)
class Entrant:
    """An agent that is not `listed` (retired, or an old version) informs Elo but has no row."""

    name: str
    agent_id: str | None = None
    fault_rate: float | None = None
    listed: bool = True

    def unplayed_entry(self) -> LeaderboardEntry:
        return LeaderboardEntry(
            name=self.name, agent_id=self.agent_id, episodes=0, provisional=True, flags=["unplayed"]
        )


def competitive_board(
    game: str | None,
    entrants: Sequence[Entrant | str],
    totals: PairTotals,
    *,
    bounds: Interval = (-1.0, 1.0),
    chips: bool = False,
    anchor: tuple[str, float] | None = None,
    resamples: int = 0,
    check: CancelCheck | None = None,
    notes: Sequence[str] = (),
) -> Leaderboard:
    """Rate `entrants`, who are in the order of `totals`; `bounds` are an episode's returns.

    Bootstrapping the Nash averages takes far longer than all the rest. To publish at once,
    build the board with no `resamples`, then again with `RESAMPLES`.
    """
    given = [Entrant(entrant) if isinstance(entrant, str) else entrant for entrant in entrants]
    # One fixed order, so that neither ties nor resampling depend on the caller's.
    order = sorted(range(len(given)), key=lambda i: (given[i].name, given[i].agent_id or ""))
    agents, totals = [given[i] for i in order], totals.select(order)
    listed = np.array([agent.listed for agent in agents], dtype=np.bool_)
    fit = fit_elo(totals, centre_on=listed)
    shown = np.flatnonzero(listed)
    entries = [_entry(agents[i], i, totals, fit, bounds) for i in shown.tolist()]
    anchor_notes = _shift_to_anchor(entries, agents, fit, anchor) if anchor else []

    results, pools = totals.select(shown), fit.pool[shown]
    # From a score in 0..1 to the unit of the payoffs.
    scale = bounds[1] - bounds[0] if chips else 1.0
    # Elo's guess at the unplayed pairs, by which the ladder chooses whom everyone must meet too.
    predicted = fit.expected_scores()[np.ix_(shown, shown)] - 0.5
    guessed = np.where(results.played, results.advantage(), predicted)
    established = np.array([not entry.provisional for entry in entries], dtype=np.bool_)
    for pool in np.unique(pools[pools >= 0]):
        members = np.flatnonzero(pools == pool)
        among = np.ix_(members, members)
        decided = decided_field(guessed[among], results.played[among], established[members])
        for i in members[~decided]:
            entries[i].flags.append("incomplete")
        if len(field := members[decided]):
            own, advantage = [entries[i] for i in field], guessed[np.ix_(field, field)]
            _add_nash(own, results.select(field), advantage, scale, chips, resamples, check)

    measure: RankedBy = "nash" if chips else "elo"
    board = Leaderboard(game=game, ranked_by=measure, entries=rank_entries(entries, measure))
    position = {(entry.name, entry.agent_id): i for i, entry in enumerate(entries)}
    by_rank = shown[[position[entry.name, entry.agent_id] for entry in board.entries]]
    names, results = [entry.name for entry in board.entries], totals.select(by_rank)
    board.payoffs = _payoffs(names, results, fit.pool[by_rank].tolist(), scale)
    if results.played.any():
        expected = fit.expected_scores()[np.ix_(by_rank, by_rank)]
        board.cycles = _cycle_report(names, results, expected, scale)
    board.notes = [*notes, *anchor_notes, *_notes(board), *cycle_notes(board.cycles)]
    if chips and not resamples and results.played.any():
        board.notes.append("The intervals of the Nash averages take the Nash weights as known.")
    return board


def _entry(
    agent: Entrant, index: int, totals: PairTotals, fit: EloFit, bounds: Interval
) -> LeaderboardEntry:
    blocks = int(totals.blocks[index].sum())
    if not blocks:
        return agent.unplayed_entry()
    score, squares = float(totals.score_sum[index].sum()), float(totals.score_squares[index].sum())
    exact = bool(totals.exact[index, totals.blocks[index] > 0].all())
    mean = score / blocks
    low, high = (mean, mean) if exact else mean_interval(blocks, score, squares, 0.0, 1.0)
    worst, span = bounds[0], bounds[1] - bounds[0]

    flags: list[Flag] = []
    if fit.placed[index]:
        flags.append("undefeated" if mean > 1 - 1e-12 else "winless" if mean < 1e-12 else "placed")
    if exact:
        flags.append("exact")
    rating, margin = float(fit.rating[index]), float(fit.margin[index])
    return LeaderboardEntry(
        name=agent.name,
        agent_id=agent.agent_id,
        episodes=int(totals.episodes[index].sum()),
        mean_return=worst + span * mean,
        interval=(worst + span * low, worst + span * high),
        elo=rating,
        elo_interval=(rating - margin, rating + margin),
        pool=int(fit.pool[index]),
        fault_rate=agent.fault_rate,
        provisional=blocks < ESTABLISHED_BLOCKS and not exact,
        flags=flags,
    )


def _shift_to_anchor(
    entries: list[LeaderboardEntry], agents: list[Entrant], fit: EloFit, anchor: tuple[str, float]
) -> list[str]:
    name, rating = anchor
    rated = [i for i, agent in enumerate(agents) if agent.name == name and fit.pool[i] >= 0]
    if not rated:
        return []
    index = max(rated, key=lambda i: agents[i].listed)
    for entry in entries:
        if entry.pool == fit.pool[index] and entry.elo is not None and entry.elo_interval:
            low, high = (end - entry.elo for end in entry.elo_interval)
            entry.elo = entry.elo - float(fit.rating[index]) + rating
            entry.elo_interval = (entry.elo + low, entry.elo + high)
            if entry.name == name:
                entry.flags.append("anchor")
    return [
        f"Elo is shifted so that {name} has {rating:g}. The intervals show how well each "
        f"rating is known against the field's average, so {name} has one too."
    ]


def _add_nash(
    entries: list[LeaderboardEntry],
    results: PairTotals,
    advantage: Floats,
    scale: float,
    chips: bool,
    resamples: int,
    check: CancelCheck | None,
) -> None:
    nash, shares = nash_averages(advantage), alpha_rank(scale * advantage)
    for i, entry in enumerate(entries):
        entry.nash = scale * float(nash.averages[i])
        entry.nash_weight, entry.alpha_rank = float(nash.weights[i]), float(shares[i])

    variance = results.advantage_variance()
    if resamples:
        low, high = bootstrap_intervals(
            advantage, variance, results.played, resamples=resamples, check=check
        ).T
    elif chips:
        margin = Z95 * np.sqrt(variance @ nash.weights**2)
        low, high = nash.averages - margin, np.minimum(nash.averages + margin, 0.0)
    else:
        return
    # A clear leader scores 0 in every resample. Leave room for what one more block could do.
    sampled = (results.blocks * ~results.exact).sum(axis=1)
    low = np.minimum(low, nash.averages - (sampled > 0) * 0.5 / (sampled + 1))
    high = np.maximum(high, nash.averages)
    for i, entry in enumerate(entries):
        entry.nash_interval = (scale * float(low[i]), scale * float(high[i]))


def _payoffs(names: list[str], results: PairTotals, pools: list[int], scale: float) -> Payoffs:
    pool = np.array(pools, dtype=np.int64)
    same_pool = (pool[:, None] == pool) & (pool >= 0)
    return Payoffs(
        agents=names,
        matrix=known_cells(scale * results.advantage(), results.played),
        episodes=results.episodes.tolist(),
        filled=int(np.triu(same_pool & ~results.played, 1).sum()),
    )


def known_cells(payoffs: Floats, played: Bools) -> list[list[float | None]]:
    """With null for each pair that has not met."""
    known = played | np.eye(len(played), dtype=np.bool_)
    cells: list[list[float | None]] = np.ma.masked_array(payoffs, ~known).tolist()
    return cells


def _cycle_report(
    names: list[str], results: PairTotals, expected: Floats, scale: float
) -> CycleReport:
    payoffs = scale * results.advantage()
    clear = describe_cycle(names, payoffs * clear_wins(results), significant=True)
    return CycleReport(
        cyclicity=cyclicity(results, expected),
        strongest=clear or describe_cycle(names, payoffs, significant=False),
    )


def describe_cycle(
    names: Sequence[str], payoffs: Floats, *, significant: bool | None
) -> Cycle | None:
    cycle = strongest_cycle(payoffs)
    if not cycle:
        return None
    margins = payoffs[cycle, np.roll(cycle, -1)].tolist()
    return Cycle(agents=[names[i] for i in cycle], margins=margins, significant=significant)


def cycle_notes(report: CycleReport | None) -> list[str]:
    """Speak up for a cycle that is beyond chance, or for results that one rating fits badly."""
    if report is None or report.strongest is None:
        return []
    cycle = report.strongest
    if cycle.significant is False and report.cyclicity < _NOTABLE_CYCLICITY:
        return []
    first, *others = cycle.agents
    chain = ", which beats ".join([*others, first])
    sentences = [
        f"The strongest cycle: {first} beats {chain}.",
        f"A single rating leaves {percent(report.cyclicity)} of the results unexplained.",
    ]
    if cycle.significant is False:
        sentences.insert(1, "With so few games, that may be chance.")
    elif report.cyclicity >= _NOTABLE_CYCLICITY:
        sentences.append("Elo then depends on who else has entered; prefer the Nash average.")
    return [" ".join(sentences)]


def _notes(board: Leaderboard) -> list[str]:
    notes = unplayed_notes(board.entries)
    pools = {entry.pool for entry in board.entries} - {None}
    if len(pools) > 1:
        notes.append(
            f"The agents fall into {len(pools)} pools that no game connects. Each pool is rated "
            "and ranked by itself, and figures from different pools cannot be compared."
        )
    if placed := [entry.name for entry in board.entries if PLACED_FLAGS & set(entry.flags)]:
        notes.append(
            f"The results set no finite Elo for {name_some(placed)}: each, alone or with its "
            "group, won or lost every game against the others. They are placed by adding one "
            "drawn game to each group's results, so the true gap may be much larger."
        )
    if filled := board.payoffs.filled:
        pairs = "1 pair has" if filled == 1 else f"{filled:,} pairs have"
        notes.append(
            f"{pairs} not met. No Nash average rests on such a pair, and Alpha-Rank takes the "
            "result that Elo predicts for it."
        )
    return notes + incomplete_notes(board.entries)
