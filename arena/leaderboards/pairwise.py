"""The leaderboard of a competitive game for two seats: Elo, Nash averages and Alpha-Rank."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, ndtri

from arena.games.contract import Game
from arena.leaderboards.kinds import BoardKind, BoardRequest, Entrant, rated
from arena.leaderboards.nash import POOL_CAVEAT, incomplete_notes, rate_pools
from arena.matchmaking.fixtures import Fixture, pair_totals
from arena.ratings.cycles import clear_wins, cyclicity, strongest_cycle
from arena.ratings.elo import ELO_PER_LOGIT, EloFit, fit_elo
from arena.ratings.means import TAIL, mean_interval
from arena.ratings.nash import CancelCheck, bootstrap_intervals
from arena.ratings.pairs import ESTABLISHED_BLOCKS, Z95, Bools, Floats, Ints, PairTotals
from arena.reports.entries import PLACED_FLAGS, Flag, LeaderboardEntry, RankedBy, rank_entries
from arena.reports.leaderboard import Cycle, CycleReport, Leaderboard, name_some, unplayed_notes
from arena.reports.numbers import Interval, percent
from arena.reports.payoffs import Payoffs

RESAMPLES = 200

# Below this, the part of the results that Elo misses is not worth a reader's attention.
_NOTABLE_CYCLICITY = 0.1
# A smaller Nash weight is the solver's rounding.
_LEAST_WEIGHT = 1e-6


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
    quick = listed & ~np.array([agent.slow for agent in agents], dtype=np.bool_)
    fit = fit_elo(totals, centre_on=quick if quick.sum() > 1 else listed)
    shown = np.flatnonzero(listed)
    everyone = [_entry(agent, i, totals, fit, bounds) for i, agent in enumerate(agents)]
    entries = [everyone[i] for i in shown.tolist()]
    anchor_notes = _shift_to_anchor(everyone, agents, fit, anchor) if anchor else []

    results = totals.select(shown)
    # From a score in 0..1 to the unit of the payoffs.
    scale = bounds[1] - bounds[0] if chips else 1.0
    # Elo's guess at the unplayed pairs, by which the ladder chooses whom everyone must meet too.
    predicted = fit.expected_scores()[np.ix_(shown, shown)] - 0.5
    guessed = np.where(results.played, results.advantage(), predicted)
    for field in rate_pools(entries, guessed, results.played, scale=scale):
        if resamples or chips:
            own, advantage = [entries[i] for i in field], guessed[np.ix_(field, field)]
            _add_nash_intervals(own, results.select(field), advantage, scale, resamples, check)
            if chips:
                _rate_unlisted(everyone, listed, shown[field], totals, scale)

    measure: RankedBy = "nash" if chips else "elo"
    kind, ranked = CHIPS if chips else PAIRWISE, rank_entries(entries, measure)
    board = Leaderboard(kind=kind.name, game=game, ranked_by=measure, entries=ranked)
    board.unlisted = [everyone[i] for i in np.flatnonzero(~listed).tolist()]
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


def _add_nash_intervals(
    entries: list[LeaderboardEntry],
    results: PairTotals,
    advantage: Floats,
    scale: float,
    resamples: int,
    check: CancelCheck | None,
) -> None:
    """Without `resamples`, they take the Nash weights as known."""
    averages = np.array([entry.nash for entry in entries], dtype=np.float64) / scale
    variance = results.advantage_variance()
    if resamples:
        low, high = bootstrap_intervals(
            advantage, variance, results.played, resamples=resamples, check=check
        ).T
    else:
        margin = Z95 * np.sqrt(variance @ np.square([entry.nash_weight or 0 for entry in entries]))
        low, high = averages - margin, np.minimum(averages + margin, 0.0)
    # A clear leader scores 0 in every resample. Leave room for what one more block could do.
    sampled = (results.blocks * ~results.exact).sum(axis=1)
    low = np.minimum(low, averages - (sampled > 0) * 0.5 / (sampled + 1))
    high = np.maximum(high, averages)
    for i, entry in enumerate(entries):
        entry.nash_interval = (scale * float(low[i]), scale * float(high[i]))


def _rate_unlisted(
    everyone: list[LeaderboardEntry], listed: Bools, field: Ints, totals: PairTotals, scale: float
) -> None:
    """An old version's Nash average is its payoff against the field's mixture, if it met that.

    It has no say in the mixture, so unlike a listed agent it can score above 0.
    """
    weights = np.array([everyone[i].nash_weight or 0.0 for i in field.tolist()])
    mixture, weights = field[weights > _LEAST_WEIGHT], weights[weights > _LEAST_WEIGHT]
    rated = np.flatnonzero(~listed & totals.played[:, mixture].all(axis=1))
    if not len(rated):
        return
    among = np.ix_(rated, mixture)
    averages = scale * totals.advantage()[among] @ weights
    margins = scale * Z95 * np.sqrt(totals.advantage_variance()[among] @ weights**2)
    for index, average, margin in zip(rated, averages.tolist(), margins.tolist(), strict=True):
        everyone[index].nash = average
        everyone[index].nash_interval = (average - margin, average + margin)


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


def _build(request: BoardRequest) -> Leaderboard:
    game = request.game
    return competitive_board(
        game.name,
        list(request.entrants.values()),
        pair_totals(game, list(request.entrants), request.results),
        bounds=(game.min_return, game.max_return),
        chips=game.for_chips,
        anchor=request.anchor,
        resamples=request.resamples,
        check=request.check,
        notes=request.notes,
    )


def _clear_wins(board: Leaderboard) -> list[tuple[str, str]]:
    """Elo's intervals are against the field's average, so one newcomer can make them all overlap.

    A lead must pass the most that noise could give, both as it was played and as Elo has it.
    """
    entries = rated(board)
    keys, elo = [*entries], np.array([entry.elo for entry in entries.values()])
    leads = np.minimum(
        _among(board, board.payoffs.matrix, entries),
        expit((elo[:, None] - elo) / ELO_PER_LOGIT) - 0.5,
    )
    blocks = _among(board, board.payoffs.episodes or [], entries) / 2
    pairs = max(int(np.count_nonzero(blocks)) // 2, 1)
    clear = leads * np.sqrt(blocks) > 0.5 * ndtri(1 - TAIL / pairs)
    return [(keys[winner], keys[loser]) for winner, loser in np.argwhere(clear)]


def _among(
    board: Leaderboard,
    table: Sequence[Sequence[float | None]],
    entries: Mapping[str, LeaderboardEntry],
) -> Floats:
    """These agents' part of one of the board's tables, with NaN for null."""
    places = np.array([board.payoffs.agents.index(e.name) for e in entries.values()], np.int64)
    return np.array(table, dtype=np.float64)[np.ix_(places, places)]


def _normalised_scores(game: Game, board: Leaderboard) -> Mapping[str, float]:
    """Those with a Nash average have all met its mixture, against which none gets above even."""
    entries = {key: entry for key, entry in rated(board).items() if entry.nash is not None}
    scale = game.max_return - game.min_return if game.for_chips else 1.0
    payoffs = _among(board, board.payoffs.matrix, entries)
    met_by_all = ~np.isnan(payoffs).any(axis=0)
    if not met_by_all.any():
        return {}
    worst = payoffs[:, met_by_all].min(axis=1) / scale + 0.5
    return dict(zip(entries, (worst / 0.5).tolist(), strict=True))


def _incidence(keys: Iterable[str], fixtures: Sequence[Fixture]) -> Floats:
    """Agents by matches: 1 for the first of each, and -1 for the second."""
    index = {key: row for row, key in enumerate(keys)}
    table = np.zeros((len(index), len(fixtures)))
    for column, fixture in enumerate(fixtures):
        if all(key in index for key in fixture.agents):
            table[[index[key] for key in fixture.agents], column] = 1, -1
    return table


def _elo_influence(
    game: Game, entries: Mapping[str, LeaderboardEntry], fixtures: Sequence[Fixture], blocks: Ints
) -> Floats:
    sides = _incidence(entries, fixtures)
    chances = expit(np.array([entry.elo for entry in entries.values()]) @ sides / ELO_PER_LOGIT)
    information = (sides * blocks * chances * (1 - chances)) @ sides.T
    scale = ELO_PER_LOGIT / (game.max_return - game.min_return)
    return scale * np.linalg.pinv(information, hermitian=True) @ (sides * blocks)


def _nash_influence(
    game: Game, entries: Mapping[str, LeaderboardEntry], fixtures: Sequence[Fixture], blocks: Ints
) -> Floats:
    """With the Nash weights taken as known, a match counts by its other agent's."""
    sides = _incidence(entries, fixtures)
    weights = np.array([entry.nash_weight or 0.0 for entry in entries.values()])
    return np.asarray(sides * (weights @ abs(sides) - weights[:, None]))


PAIRWISE = BoardKind(
    name="pairwise",
    payoffs_title="Head to head",
    payoffs_caption="The row's score against the column, less ½.",
    nash_caveat=POOL_CAVEAT,
    margins=True,
    suits=lambda game: game.head_to_head and not game.for_chips,
    build=_build,
    clear_wins=_clear_wins,
    normalised_scores=_normalised_scores,
    influence=_elo_influence,
)
CHIPS = replace(
    PAIRWISE,
    name="chips",
    payoffs_caption="The row's mean {unit} when it meets the column.",
    suits=lambda game: game.head_to_head and game.for_chips,
    clear_wins=lambda board: (),
    influence=_nash_influence,
)
