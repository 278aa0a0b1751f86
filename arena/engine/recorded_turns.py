"""Steps recorded episodes through their game again, side by side in one batch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from arena.engine.record import Episode
from arena.errors import BadInput
from arena.games.arrays import Array, Bools, Ints
from arena.games.contract import Batch, Game, blank_actions
from arena.games.optional import SeatsTalkers


@dataclass(frozen=True)
class Turn:
    """Before it is played. Its arrays have a row for each of its `episodes`."""

    number: int
    batch: Batch
    """It moves on when the next turn is drawn."""
    episodes: Ints
    """Those that got this far."""
    movers: Bools
    played: Bools
    """False where the record ends: the episode is over, was forfeited, or is still open."""
    actions: Array
    """Rows by seats: what the movers went on to play."""


def recorded_turns(
    game: Game, episodes: Sequence[Episode], *, checked: bool = False
) -> Iterator[Turn]:
    """Have the moves `checked` if they may have been edited, since compiled rules trust them."""
    batch = game.start(np.concatenate([each.deal for each in episodes]))
    if isinstance(batch, SeatsTalkers):
        talkers = [[agent in each.talkers for agent in each.occupants] for each in episodes]
        batch.seat_talkers(np.array(talkers))
    # The spare action at the end stands for each seat that plays none.
    spare = blank_actions(game, 1)
    log = np.concatenate([*(each.actions for each in episodes), spare]).astype(spare.dtype)
    lengths = np.array([len(each.actions) for each in episodes])
    end = lengths.cumsum()
    cursor = end - lengths
    speech: dict[int, dict[tuple[int, int], str]] = defaultdict(dict)
    for index, episode in enumerate(episodes):
        for (number, seat), words in episode.speech.items():
            speech[number][index, seat] = words

    def deal(waiting: Ints) -> None:
        while len(waiting := waiting[cursor[waiting] < end[waiting]]):
            waiting, odds = batch.chance(waiting)
            if len(waiting):
                outcomes = log[cursor[waiting]]
                _require(game, not checked or _allowed(odds > 0, outcomes))
                batch.deal(waiting, outcomes)
                cursor[waiting] += 1

    live: Ints = np.arange(len(episodes))
    number = 0
    while len(live):
        if game.has_chance:
            deal(live)
        movers, at = batch.movers(live), cursor[live]
        reached = at[:, None] + movers.cumsum(axis=1)
        played = (at < reached[:, -1]) & (reached[:, -1] <= end[live])
        actions = log[np.where(movers & played[:, None], reached - 1, -1)]
        turn = Turn(number, batch, live, movers, played, actions)
        if checked:
            _require(game, bool((played | (at == end[live])).all()) and _is_legal(game, turn))
        yield turn
        if len(live := live[played]):
            stepping = set(live.tolist()) if number in speech else set()
            said = {key: text for key, text in speech.get(number, {}).items() if key[0] in stepping}
            batch.step(live, actions[played], said)
            cursor[live] = reached[played, -1]
        number += 1


def _is_legal(game: Game, turn: Turn) -> bool:
    moving = turn.movers & turn.played[:, None]
    for seat in () if game.continuous else np.flatnonzero(moving.any(axis=0)):
        episodes = turn.episodes[moving[:, seat]]
        masks = turn.batch.legal(episodes, np.full(len(episodes), seat))
        if not _allowed(masks, turn.actions[moving[:, seat], seat]):
            return False
    return True


def _allowed(masks: Bools, actions: Ints) -> bool:
    return bool((masks & (np.arange(masks.shape[1]) == actions[:, None])).any(axis=1).all())


def _require(game: Game, sound: bool) -> None:
    if not sound:
        raise BadInput(
            f"The moves of an episode do not follow the rules of {game.key}. Restore the file, or "
            "install the version of the game's library that played it."
        )
