"""The rules, the prompts and the frames."""

from collections.abc import Iterable, Iterator

from arena.games.arrays import Json
from arena.games.catalog.diplomacy import board
from arena.games.catalog.diplomacy.board import POWERS
from arena.games.catalog.diplomacy.knowledge import Knowledge, Report
from arena.games.catalog.diplomacy.orders import Order
from arena.games.catalog.diplomacy.position import (
    ADJUSTMENTS,
    MOVEMENT,
    RETREATS,
    WON,
    Outcome,
    phase_in_words,
)
from arena.games.catalog.diplomacy.replies import MESSAGE_LIMIT, NOTHING
from arena.games.language.dialogue import HEARSAY
from arena.games.speech import quote

NOTATION = (
    'Orders are written like "A PAR H" (hold), "A PAR - BUR" (move), "F MAO - SPA/NC" (move to a '
    'coast), "A MAR S A PAR - BUR" (support a move), "A GAS S A PAR" (support in place), '
    '"F NTH C A LON - BEL" (convoy), "A LON - BEL VIA" (go by convoy), "A BUR R GAS" (retreat), '
    '"A BUR D" (disband), "F BRE B" (build) and "WAIVE" (forgo a build).'
)
PAST_TENSE = {"bounce": "bounced", "disband": "disbanded"}


def rules(years: int, rounds: int) -> str:
    press = (
        f"Before each movement phase there are rounds of messages, {rounds} in all. Only its "
        f"recipient reads a message, once the round is over. {HEARSAY} "
    )
    return (
        f"Seven powers contend for the {len(board.CENTRES)} supply centres of Europe with armies "
        "(A) and fleets (F), one unit to a province. Each spring and autumn all give an order to "
        "each of their units, in secret, and the orders are carried out together. A unit holds, "
        "moves to a neighbouring province, or supports another unit, of any power, in entering or "
        "holding a province that it could move to itself. A fleet at sea can instead convoy an "
        "army between shores, alone or in a chain. A unit's strength is 1, plus its supports. A "
        "move succeeds only if it is stronger than the defender and than every rival move; equals "
        "bounce, and two units cannot swap places without a convoy. A support is cut if another "
        "power attacks the supporter from anywhere but the province that it supports into, or "
        "dislodges it; it is void if the other unit was not so ordered. No power dislodges its own "
        "unit. A dislodged unit retreats to an empty neighbour, though not where its attacker came "
        "from or where moves bounced, or it is disbanded. After autumn, each centre with a unit in "
        "it passes to that unit's power. In winter each power disbands down to as many units as it "
        "has centres, or builds up to that many in the empty home centres that it still owns. "
        f"{press if rounds else ''}A power with {board.WINNING_CENTRES} centres wins and scores 1, "
        f"and the others 0. Otherwise the game ends after autumn {board.FIRST_YEAR + years - 1}, "
        "and each scores the square of its number of centres, over the sum of all those squares. "
        f"{NOTATION}\n\nThe map, with * for a centre, and where a unit can move from each "
        f"province: {' '.join(map(_province, board.PROVINCES))}"
    )


def briefing(known: Knowledge) -> str:
    homes = ", ".join(board.HOMES[known.seat])
    parts = [
        f"You are {POWERS[known.seat]}, and your home centres are {homes}. The last year is "
        f"{known.last_year}. Now: {_title(known)}.",
        "\n".join(_forces(known)),
        *map(_report, known.reports),
        _letters(known),
    ]
    return "\n\n".join(filter(None, parts))


def unit_question(known: Knowledge) -> str:
    if known.round:
        return (
            f'{_round(known)} Choose "pass", or write to one power, as in "write to '
            f'{POWERS[known.recipients[0]]}". Only that power reads what you say with the move.'
        )
    given, options = known.given[known.seat], known.options
    so_far = f"Your orders so far: {_listed(given)}.\n" if given else ""
    count = f"{len(given) + 1} of {known.position.orders_due[known.seat]}"
    if known.position.stage == ADJUSTMENTS:
        return f"{so_far}{_task(known)} Give order {count}."
    dislodged = ", which must retreat or disband" * (known.position.stage == RETREATS)
    return f"{so_far}Give order {count}, for {options[0].unit}{dislodged}."


def written_question(known: Knowledge) -> str:
    if known.round:
        names = [POWERS[seat] for seat in known.recipients]
        example = " | ".join(f"to {name}: your words" for name in names[:2])
        return (
            f'{_round(known)} Your move is "{NOTHING}", or a message to each of any of '
            f'{", ".join(names)}, written as "{example}". Each has at most {MESSAGE_LIMIT} '
            "characters, and only its recipient reads it."
        )
    options = known.position.options[known.seat]
    menu = "\n".join(f"{place}: {_listed(orders)}" for place, orders in options.items())
    return (
        f"Your legal orders:\n{menu}\n\n{_task(known)} Your move is all of your orders, with "
        "semicolons between them."
    )


def frame(known: Knowledge) -> Json:
    position = known.position
    given = [Outcome(seat, order, ()) for seat, own in known.given.items() for order in own]
    return {
        "title": _title(known),
        "units": position.units,
        "dislodged": [list(own) for own in position.retreats],
        "centres": position.centres,
        "reports": [
            {"title": phase_in_words(phase), "orders": list(map(_order_row, outcomes))}
            for phase, outcomes in known.reports
        ],
        "given": list(map(_order_row, given)),
        "messages": [
            [phase_in_words(message.phase).partition(",")[0], *message[1:]]
            # Live spectators get the last frame with every secret in it.
            for message in (() if known.over else known.messages)
        ],
        "text": "\n".join([f"{_title(known)}.", *_forces(known)]),
    }


def _province(province: str) -> str:
    units = [unit for unit in board.MOVES if board.province_of(unit) == province]
    moves = (f"{u if '/' in u else u[0]} to {' '.join(board.MOVES[u])}" for u in units)
    star = "*" * (province in board.CENTRES)
    return f"{province}{star} ({board.NAMES[province]}): {'; '.join(moves)}."


def _title(known: Knowledge) -> str:
    position = known.position
    if position.phase == WON:
        winner = max(position.survivors, key=lambda seat: len(position.centres[seat]))
        return f"{POWERS[winner]} has won, in {known.reports[-1].phase[1:5]}"
    if known.over:
        return f"The end of {known.last_year}"
    title = phase_in_words(position.phase)
    return title.replace("movement", "messages") if known.round else title


def _forces(known: Knowledge) -> Iterator[str]:
    position = known.position
    for seat, power in enumerate(POWERS):
        if seat not in position.survivors:
            yield f"{power} is out."
            continue
        centres, units = position.centres[seat], ", ".join(position.units[seat]) or "none"
        dislodged = ", ".join(position.retreats[seat])
        yield (
            f"{power}. Centres ({len(centres)}): {', '.join(centres) or 'none'}. Units: {units}."
            + f" Dislodged: {dislodged}." * bool(dislodged)
        )
    if neutral := [centre for centre in board.CENTRES if centre not in position.owners]:
        yield f"Neutral centres: {', '.join(neutral)}."


def _report(report: Report) -> str:
    by_seat: dict[int, list[str]] = {}
    for outcome in report.outcomes:
        note = f" ({_failures(outcome)})" if outcome.failures else ""
        by_seat.setdefault(outcome.seat, []).append(outcome.order.text + note)
    lines = (f"{POWERS[seat]}: {', '.join(orders)}." for seat, orders in by_seat.items())
    return "\n".join([f"The orders of {phase_in_words(report.phase)}:", *lines])


def _letters(known: Knowledge) -> str:
    def name(seat: int) -> str:
        return "you" if seat == known.seat else POWERS[seat]

    lines = [
        f"{phase_in_words(phase).partition(',')[0]}, round {number}, from {name(sender)} to "
        f"{name(recipient)}: {quote(words)}"
        for phase, number, sender, recipient, words in known.messages
    ]
    return "\n".join(["Your recent messages:", *lines]) if lines else ""


def _round(known: Knowledge) -> str:
    return f"This is round {known.round} of {known.rounds} of messages, and orders come after."


def _task(known: Knowledge) -> str:
    position, due = known.position, known.position.orders_due[known.seat]
    if position.stage == MOVEMENT:
        return "Order each unit once; one without an order holds."
    if position.stage == RETREATS:
        return "Order each dislodged unit once; one without an order is disbanded."
    if position.surplus(known.seat) < 0:
        return f"You must disband {due} of your units."
    return f"You may build {due} at most."


def _listed(orders: Iterable[Order]) -> str:
    return ", ".join(order.text for order in orders)


def _failures(outcome: Outcome) -> str:
    return ", ".join(PAST_TENSE.get(failure, failure) for failure in outcome.failures)


def _order_row(outcome: Outcome) -> list[int | str]:
    return [outcome.seat, outcome.order.text, _failures(outcome)]
