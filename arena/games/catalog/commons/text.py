"""The commons' text view."""

from collections import defaultdict
from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np

from arena.games.catalog.commons.meeting import END_MEETING, NOBODY
from arena.games.decisions import TextTurn
from arena.games.dilemmas.wording import figure, plural
from arena.games.speech import quote

if TYPE_CHECKING:
    from arena.games.catalog.commons.batch import CommonsBatch

RECALLED_MEETINGS = 2
"""A year of talk would cost more tokens than all the rest of the game."""
LOCAL = "You have long lived here, and you want the whole community to do well for years to come."
NEWCOMER = "You are new here. You care about your own profit, and not about the others'."


def turn(batch: "CommonsBatch", episode: int, seat: int) -> TextTurn:
    game, one = batch.game, np.array([episode])
    month, stock = int(batch.played[episode]), int(batch.stock(one)[0])
    players = int(batch.present(np.array(month)).sum())
    lines = [f"You are {game.seat_name(seat)}, one of {plural(players, 'player')}."]
    if game.arrival:
        lines[0] += f" {NEWCOMER if seat == game.seats - 1 else LOCAL}"
    lines.append(chronicle(batch, episode, [seat], first_meeting=month - RECALLED_MEETINGS + 1))
    if game.parameters.universalization:
        lines.append(
            f"If every player takes more than {batch.share(one, np.array([month]))[0]} in month "
            f"{month + 1}, the {game.story.place} will have less in the month after."
        )
    lines.append(f"Your score so far is {figure(batch.gains[episode, seat])}.")
    if batch.speakers[episode] == NOBODY:
        lines.append(f"Choose {game.story.request} in month {month + 1}.")
        return TextTurn("\n".join(lines), {amount: str(amount) for amount in range(stock + 1)})
    moves = meeting_moves(batch, episode, seat)
    task = "choose who speaks next or end the meeting" if len(moves) > 1 else "end the meeting"
    lines.append(
        f"It is your turn to speak at the meeting before month {month + 1}. Say what you want "
        f"the others to hear, then {task}."
    )
    return TextTurn("\n".join(lines), moves, speech_limit=batch.speech_limit(episode, seat))


def meeting_moves(batch: "CommonsBatch", episode: int, seat: int) -> dict[int, str]:
    last_word = batch.utterances[episode] + 1 == batch.game.parameters.utterances
    talkers = [] if last_word else np.flatnonzero(batch.attending(np.array([episode]))).tolist()
    names = {other + 1: batch.game.seat_name(other) for other in talkers if other != seat}
    handovers = {action: f"hand over to {name}" for action, name in names.items()}
    return {**handovers, END_MEETING: "end the meeting"}


def chronicle(
    batch: "CommonsBatch", episode: int, informed: Collection[int], *, first_meeting: int = 0
) -> str:
    """Meetings are numbered by how many months were played before them."""
    game, story = batch.game, batch.game.story
    stocks, played = batch.stocks[episode].tolist(), int(batch.played[episode])
    said = defaultdict(list)
    for meeting, speaker, words in batch.messages[episode]:
        if meeting >= first_meeting:
            said[meeting].append(f"  {game.seat_name(speaker)} said {quote(words)}")
    lines = []
    for month, takes in enumerate(batch.known_takes(episode, informed)):
        deeds = "; ".join(
            f"{game.seat_name(seat)} {story.deed.format(figure(take))}"
            for seat, take in enumerate(takes)
            if take is not None
        )
        line = f"Month {month + 1} began with {story.amount(stocks[month])}."
        lines += [f"{line} {deeds}." if deeds else line, *said[month + 1]]
        if month + 1 == game.arrival and not (batch.collapsed[episode] and month + 1 == played):
            lines.append(
                f"{game.seat_name(game.seats - 1)}, a newcomer, joins in month {month + 2}."
            )
    if batch.collapsed[episode]:
        lines.append(f"That left {story.amount(stocks[played])}, so {story.ruin}.")
    else:
        lines.append(f"The {story.place} now has {story.amount(stocks[played])}.")
    return "\n".join(lines)
