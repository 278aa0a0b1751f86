"""House players. They act on what is claimed in moves, and not on the words beside them."""

from arena.games.catalog.impostor.episode import (
    FIRST_ROOM,
    FIRST_TARGET,
    FIRST_TESTIMONY,
    REPORT,
    WAIT,
    WORK,
    Knowledge,
    Phase,
    neighbours,
)
from arena.games.house import RANDOM
from arena.games.language.house import Draws, scripted

SEEN, PASSED, TESTIFIED, SUSPECTED = 100, 3, 4, 1
"""What each kind of evidence weighs. A lie about oneself is as good as seeing."""


def _careless(known: Knowledge, draws: Draws) -> tuple[int, str]:
    if known.phase is Phase.TALK:
        return WAIT, draws.words("I was busy with my tasks.", "I saw nothing.")
    if known.phase is Phase.VOTE:
        if known.own.witnessed is not None:
            return FIRST_TARGET + known.own.witnessed, ""
        return draws.move(known.legal), ""
    if kills := [action for action in known.legal if action >= FIRST_TARGET]:
        return draws.move(kills), ""
    return REPORT if REPORT in known.legal and not known.impostor else _chores(known, draws), ""


def _sleuth(known: Knowledge, draws: Draws) -> tuple[int, str]:
    if known.phase is Phase.ROOMS:
        return _stalk(known, draws) if known.impostor else _patrol(known, draws), ""
    others = [seat for seat in known.present if seat != known.seat]
    suspect = draws.best(others, lambda seat: _evidence(known, seat))
    weight = _evidence(known, suspect)
    if known.phase is Phase.VOTE:
        return FIRST_TARGET + suspect if weight or known.impostor else WAIT, ""
    if known.own.witnessed == suspect or (known.impostor and weight >= SEEN):
        return FIRST_TESTIMONY + suspect, draws.words("I saw it happen.", "I was in the room.")
    if suspect in known.own.passed and not known.impostor:
        return FIRST_TARGET + suspect, draws.words("They were by the body.", "Ask them about it.")
    return WAIT, draws.words("I was busy with my tasks.", "I saw nothing.")


def _evidence(known: Knowledge, seat: int) -> float:
    said = set(known.claims)
    lied = (seat, FIRST_TESTIMONY + known.seat) in said
    against = [action - seat for speaker, action in said if speaker != known.seat]
    return (
        SEEN * (known.own.witnessed == seat or lied)
        + PASSED * (seat in known.own.passed and not known.impostor)
        + TESTIFIED * against.count(FIRST_TESTIMONY)
        + SUSPECTED * against.count(FIRST_TARGET)
    )


def _patrol(known: Knowledge, draws: Draws) -> int:
    return REPORT if REPORT in known.legal else _chores(known, draws)


def _stalk(known: Knowledge, draws: Draws) -> int:
    kills = [action for action in known.legal if action >= FIRST_TARGET]
    if len(kills) == 1 or (kills and len(known.present) <= 3):
        return kills[0]
    if len(known.company) == 1 and REPORT not in known.legal:
        return WORK
    return FIRST_ROOM + draws.move(neighbours(known.own.room))


def _chores(known: Knowledge, draws: Draws) -> int:
    """With nothing left to do, it wanders."""
    own = known.own
    if own.work[own.room]:
        return WORK
    return FIRST_ROOM + draws.best(neighbours(own.room), lambda room: own.work[room] > 0)


HOUSE_AGENTS = {
    "random": RANDOM,
    "careless": scripted(
        "Does its tasks and reports, but tells nothing. As the impostor, it kills whoever sees.",
        _careless,
    ),
    "sleuth": scripted(
        "Tells what it saw, and votes on the evidence. As the impostor, it kills unseen.",
        _sleuth,
    ),
}
