"""How an episode or a match ended, as a sentence."""

from collections.abc import Sequence

from scipy.special import betainc

from arena.engine.record import Episode, outcomes_of, ranked_returns
from arena.engine.replay import positions
from arena.games.contract import Game, Kind
from arena.games.decisions import Fault
from arena.games.language.dialogue import LanguageGame
from arena.games.names import stem_of
from arena.games.readiness import missing
from arena.reports.leaderboard import name_some
from arena.reports.numbers import brief, typeset
from arena.reports.result import AgentResult, Result

FORFEITS = {
    Fault.ILLEGAL: "with an illegal move",
    Fault.UNPARSABLE: "with a reply that named no move",
    Fault.TRUNCATED: "with a reply that was cut off",
    Fault.EMPTY: "with an empty reply",
    Fault.TIMEOUT: "on time",
    Fault.CRASH: "by crashing",
    Fault.NAN: "with outputs that were not numbers",
}


SIGN_TEST_RISK = 0.01
"""Stricter than the interval's 5%, since a result has the two chances to pass."""


def seat_names_in(game: Game, episode: Episode) -> list[str]:
    """A talking game deals its players names, and they call each other by those."""
    if isinstance(game, LanguageGame) and not missing(game):
        return list(next(positions(game, episode)).batch.frame(0, [])["names"])
    return [game.seat_name(seat) for seat in range(game.seats)]


def cut_short(reason: str | None) -> str:
    return f"This episode was cut short, and has no result. {reason or ''}".strip()


def episode_headline(game: Game, episode: Episode, names: Sequence[str]) -> str | None:
    """Its ending, with the seats called what the players called them."""
    repeated = len(set(names)) < len(names)
    return episode_ending(game, episode, names, seat_names_in(game, episode) if repeated else ())


def episode_ending(
    game: Game, episode: Episode, names: Sequence[str], seat_names: Sequence[str] = ()
) -> str | None:
    """`names` is by seat. None while the episode is open."""
    if not episode.finished:
        return None
    if episode.faults and game.zero_sum:
        (turn, seat), fault = max(episode.faults.items())
        return f"{names[seat]} forfeited {FORFEITS[fault]} at move {turn + 1}."
    seat_names = seat_names or [game.seat_name(seat) for seat in range(game.seats)]
    seat_names = [*map(stem_of, seat_names)] if game.crowded else seat_names
    names = [
        f"{name} ({seat_name})" if names.count(name) > 1 else name
        for name, seat_name in zip(names, seat_names, strict=True)
    ]
    outcome = _outcome(game, episode, names)
    if offenders := episode.offending.nonzero()[0].tolist():
        penalised = _name_seats(offenders, names)
        return f"{outcome} A fault ranks {penalised} at the game's minimum."
    return outcome


def _outcome(game: Game, episode: Episode, names: Sequence[str]) -> str:
    returns, best = episode.returns, max(episode.returns)
    level = best == min(returns)
    if game.solo:
        return f"{names[0]} earned {_amount(best, game)}."
    if game.kind is not Kind.COMPETITIVE:
        if level:
            who = "The team" if game.kind is Kind.COOPERATIVE else "Each player"
            return f"{who} earned {_amount(best, game)}."
        return f"The players earned from {typeset(brief(min(returns)))} to {_amount(best, game)}."
    winners = (outcomes_of(game, ranked_returns(game, episode))[0] > 0).nonzero()[0].tolist()
    if not winners:
        return "A draw."
    prize = f" {_amount(best, game)}" if game.for_chips and len(winners) == 1 else ""
    return f"{_name_seats(winners, names)} won{prize}."


def _name_seats(seats: Sequence[int], names: Sequence[str]) -> str:
    return name_some([*dict.fromkeys(names[seat] for seat in seats)], limit=3)


def match_ending(game: Game, result: Result) -> str:
    rated = [(each.mean_return, each) for each in result.agents if each.mean_return is not None]
    if not rated:
        return "No episode was completed."
    ranked = sorted(rated, key=lambda pair: -pair[0])
    mean, leader = ranked[0]
    if not game.head_to_head or len(ranked) != 2:
        others = [f"{each.name} earned {typeset(brief(value))}" for value, each in ranked[1:]]
        return "; ".join([f"{leader.name} earned {_amount(mean, game)} an episode", *others]) + "."
    trailer = ranked[1][1]
    if mean == ranked[1][0]:
        return f"{leader.name} and {trailer.name} finished level."
    beat = f"{leader.name} beat {trailer.name}"
    if result.episodes == 1:
        return f"{beat} by {_amount(mean, game)}." if game.for_chips else f"{beat}."
    if game.for_chips:
        margin = f"by {_amount(mean, game)} an episode"
    else:
        margin = f"{leader.wins:,}–{leader.losses:,}"
        if leader.draws:
            margin += f" with {leader.draws:,} draw{'s' * (leader.draws != 1)}"
    return f"{beat} {margin}{_doubt(game, result, leader, even=(mean + ranked[1][0]) / 2)}."


def _doubt(game: Game, result: Result, leader: AgentResult, *, even: float) -> str:
    """Empty if the lead is beyond chance. `even` is the return at which the two are level."""
    if leader.interval and leader.interval[0] > even:
        return ""
    if game.for_chips:
        return ", within the margin of error"
    # A short match's interval leaves room for outcomes not yet seen. The sign test needs none.
    different = result.distinct_episodes / result.episodes
    wins, losses = (leader.wins or 0) * different, (leader.losses or 0) * different
    if 2 * betainc(wins, losses + 1, 0.5) < SIGN_TEST_RISK:
        return ""
    return ", within the margin of error" if losses else ", in too few different games to be sure"


def _amount(value: float, game: Game) -> str:
    return f"{typeset(brief(value))} {game.unit.removesuffix('s') if value == 1 else game.unit}"
