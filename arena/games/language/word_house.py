"""House agents for the word games. They know the word lists, and their own card."""

from collections.abc import Callable
from math import prod
from typing import cast

from arena.games.language.hidden_role import (
    FIRST_GUESS,
    FIRST_VOTE,
    OWN_CLUE,
    Knowledge,
    Phase,
)
from arena.games.language.house import Draws
from arena.games.language.lexicon import CLUES_PER_TOPIC, WORDS_PER_TOPIC, Topic

UNTRUE = 0.1
"""How likely a player is thought to give a certain untrue clue, beside a certain true one."""
SIGNAL = 0.6
"""What a clue is worth that shows the others of the majority that one is with them."""
ACCUSING = (Phase.QUESTION, Phase.VOTE)
WORDS = range(WORDS_PER_TOPIC)
REMARKS = (
    "That is the first thing I thought of.",
    "I will leave it at that.",
    "You will know what I mean.",
    "I hope that is not too much of a hint.",
    "Make of that what you will.",
    "That much I am sure of.",
)


def careless(known: Knowledge, draws: Draws) -> tuple[int, str]:
    if known.phase is Phase.CLUE:
        return _true_clue(known, draws)
    if known.phase in ACCUSING:
        return _accuse(known, draws, lambda seat: 0)
    return _guess(draws, lambda word: 0)


def literal(known: Knowledge, draws: Draws) -> tuple[int, str]:
    if known.phase is Phase.CLUE:
        return _true_clue(known, draws)
    if known.phase in ACCUSING:
        return _accuse(known, draws, lambda seat: _misfits(known, seat, known.word))
    others = [seat for seat in known.present if seat != known.seat]
    return _guess(draws, lambda word: -sum(_misfits(known, seat, word) for seat in others))


def undercover_sleuth(known: Knowledge, draws: Draws) -> tuple[int, str]:
    fitting, deals = _topic(known).fitting, _undercover_deals(known)

    def suspicion(seat: int) -> float:
        # As the undercover, it joins the vote against whoever looks worst to the others.
        return sum(
            odds * (0.5 * _misfits(known, seat, common) if spy == known.seat else spy == seat)
            for odds, spy, common, _ in deals
        )

    def worth(clue: int) -> float:
        # A clue that tells the words apart also warns the undercover, so it comes last.
        signal = SIGNAL if known.last_round else -SIGNAL
        return sum(
            odds * (1 + signal * (clue not in fitting[odd]))
            for odds, _, common, odd in deals
            if clue in fitting[common]
        )

    if known.phase is Phase.QUESTION:
        spies = {seat: sum(deal[0] for deal in deals if deal[1] == seat) for seat in known.present}
        if known.asked_about != known.seat:
            del spies[cast(int, known.asked_about)]  # Few suspect themselves.
        return FIRST_VOTE + draws.best(list(spies), spies.__getitem__), ""
    if known.phase is Phase.VOTE:
        return _accuse(known, draws, suspicion)
    return _clue(known, draws, worth)


def chameleon_sleuth(known: Knowledge, draws: Draws) -> tuple[int, str]:
    fitting = _topic(known).fitting
    if known.word is not None:
        word = known.word
        if known.phase in ACCUSING:
            return _accuse(known, draws, lambda seat: _bluffing(known, seat, word))
        # The broadest true clue tells the chameleon least, and takes a safe clue from it.
        return _clue(
            known, draws, lambda clue: (clue in fitting[word]) * sum(clue in f for f in fitting)
        )
    others = [seat for seat in known.present if seat != known.seat]
    odds = [prod(_likelihood(known, seat, word) for seat in others) for word in WORDS]
    odds = [each / sum(odds) for each in odds]
    if known.phase is Phase.GUESS:
        return _guess(draws, odds.__getitem__)
    if known.phase in ACCUSING:
        return _accuse(known, draws, lambda s: sum(odds[w] * _misfits(known, s, w) for w in WORDS))
    return _clue(known, draws, lambda clue: sum(odds[w] for w in WORDS if clue in fitting[w]))


def _undercover_deals(known: Knowledge) -> list[tuple[float, int, int, int]]:
    """Bayes's rule over the deals: the odds, the undercover, the common word and the odd one."""
    others = [seat for seat in known.present if seat != known.seat]
    deals = []
    for mine, related in _topic(known).pairs:
        if mine == known.word:
            same = {seat: _likelihood(known, seat, mine) for seat in others}
            differs = {seat: _likelihood(known, seat, related) for seat in others}
            all_same = prod(same.values())
            deals.append((prod(differs.values()), known.seat, related, mine))
            deals += [(all_same / same[s] * differs[s], s, mine, related) for s in others]
    total = sum(deal[0] for deal in deals)
    return [(odds / total, spy, common, odd) for odds, spy, common, odd in deals]


def _bluffing(known: Knowledge, seat: int, word: int) -> float:
    """How much better a seat's clues are explained by following the others than by the word."""
    fitting = _topic(known).fitting
    odds, ratio = [1.0] * WORDS_PER_TOPIC, 1.0
    for _, speaker, clue in known.clues:
        if clue is not None and speaker == seat:
            safety = sum(odds[w] for w in WORDS if clue in fitting[w]) / sum(odds)
            ratio *= (UNTRUE + safety) / (1 if clue in fitting[word] else UNTRUE**2)
        elif clue is not None:
            odds = [odds[w] * (1 if clue in fitting[w] else UNTRUE) for w in WORDS]
    return ratio


def _likelihood(known: Knowledge, seat: int, word: int) -> float:
    """Of the seat's clues, if it had this word."""
    true = _topic(known).fitting[word]
    total = len(true) + UNTRUE * (CLUES_PER_TOPIC - len(true))
    given = [c.listed for c in known.clues if c.seat == seat and c.listed is not None]
    return prod([(1 if clue in true else UNTRUE) / total for clue in given])


def _misfits(known: Knowledge, seat: int, word: int | None) -> float:
    """A clue that it cannot place, silence included, counts as half untrue."""
    if word is None:
        return 0
    true = _topic(known).fitting[word]
    given = [clue.listed for clue in known.clues if clue.seat == seat]
    return sum(0.5 if clue is None else clue not in true for clue in given)


def _topic(known: Knowledge) -> Topic:
    assert known.topic is not None, "Nobody moves before the deal."
    return known.topic


def _true_clue(known: Knowledge, draws: Draws) -> tuple[int, str]:
    true = frozenset() if known.word is None else _topic(known).fitting[known.word]
    return _clue(known, draws, true.__contains__)


def _clue(known: Knowledge, draws: Draws, worth: Callable[[int], float]) -> tuple[int, str]:
    clue = draws.best(known.unused, worth)
    if known.free_clues:
        return OWN_CLUE, f"{_topic(known).clues[clue].capitalize()}."
    return clue, draws.words(*REMARKS)


def _accuse(known: Knowledge, draws: Draws, suspicion: Callable[[int], float]) -> tuple[int, str]:
    """Asked in private, the chameleon owns up. Others are taken to share its suspicions."""
    if known.asked_about is not None and known.word is None:
        return FIRST_VOTE + known.seat, ""
    suspects = [seat for seat in known.ballot if seat != known.asked_about]
    return FIRST_VOTE + draws.best(suspects, suspicion), ""


def _guess(draws: Draws, odds: Callable[[int], float]) -> tuple[int, str]:
    return FIRST_GUESS + draws.best(WORDS, odds), ""
