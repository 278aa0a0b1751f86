"""Replays episodes side by side, and notes what each mover saw, did and then earned."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.errors import BadInput, TooLarge
from arena.games.arrays import Array, Bools, Floats, Ints
from arena.games.contract import Batch, Game, blank_actions, role_names, truncations
from arena.games.optional import SeatsTalkers
from arena.games.spaces import Discrete, Role
from arena.local.publishing.sources import Played
from arena.reports.leaderboard import name_some

CHUNK_NUMBERS = 2**21
"""About how many numbers the observations and masks of the episodes replayed together hold."""
ROW_NUMBERS = 64
"""What a move's other columns count as."""
LARGEST_EPISODE_NUMBERS = 2**28


@dataclass(frozen=True)
class Layout:
    """What all rows of a dataset share. Its role has no name if it stands for all of them."""

    game: Game
    role: Role
    view: str

    @classmethod
    def of(cls, game: Game, role: str | None, view: str | None) -> "Layout":
        roles = [each for each in game.roles if role in (None, each.name)]
        if not roles or not cls.roles_agree(roles):
            raise BadInput(
                f"A dataset of {game.name} is for one of its roles: "
                f"{name_some(role_names(game), 12)}. Name it with --role."
            )
        views = list(roles[0].views)
        if not views:
            raise BadInput(f"{game.name} has only text. Write its LLMs' replies to a .jsonl file.")
        if view is not None and view not in views:
            raise BadInput(f"{game.name} has no tensor {view!r}. Give --view {' or '.join(views)}.")
        return cls(game, replace(roles[0], name=role or ""), view or views[0])

    @staticmethod
    def roles_agree(roles: Sequence[Role]) -> bool:
        return all(replace(each, name=roles[0].name) == roles[0] for each in roles)

    @property
    def seats(self) -> list[int]:
        return [n for n, role in enumerate(self.game.roles) if self.role.name in ("", role.name)]

    @property
    def row_numbers(self) -> int:
        actions = self.role.actions
        mask = actions.count if isinstance(actions, Discrete) else 0
        return math.prod(self.role.views[self.view].shape) + mask + ROW_NUMBERS


@dataclass(frozen=True)
class Steps:
    """A row for each move, by episode, then seat, then turn."""

    episodes: Sequence[Played]
    episode: Ints
    """An index into `episodes`."""
    seat: Ints
    turn: Ints
    observation: Array
    mask: Bools
    action: Array
    forfeit: Bools
    """The seat lost by a fault here, so no action was played."""
    reward: Floats
    last: Bools
    truncated: Bools
    """The move is `last`, and a time limit ended the seat's episode."""
    final_observation: Array
    """For each row that is `last`."""


def replay_steps(episodes: Iterable[Played], layout: Layout) -> Iterator[Steps]:
    chunk, numbers, own, width = list[Played](), 0, set(layout.seats), layout.row_numbers
    for played in episodes:
        if played.game.key != layout.game.key:
            raise BadInput(
                f"The episodes are of {layout.game.name} and {played.game.name}, whose "
                "observations differ. Choose one with --game."
            )
        if own.isdisjoint(played.seats):
            continue
        size = (len(played.episode.actions) + layout.game.seats) * width
        if size > LARGEST_EPISODE_NUMBERS:
            raise TooLarge(
                f"An episode would hold {size:,} numbers in the view {layout.view}, and the limit "
                f"is {LARGEST_EPISODE_NUMBERS:,}. Choose a smaller view with --view."
            )
        # Notes are long, and of no use here.
        chunk.append(replace(played, episode=replace(played.episode, notes={})))
        if (numbers := numbers + size) >= CHUNK_NUMBERS:
            yield from _Replayer(chunk, layout).steps()
            chunk, numbers = [], 0
    if chunk:
        yield from _Replayer(chunk, layout).steps()


class _Replayer:
    """What `engine.replay.positions` does for one episode, for a batch of them."""

    def __init__(self, chunk: list[Played], layout: Layout) -> None:
        self.chunk, self.layout, self.game = chunk, layout, layout.game
        episodes = [played.episode for played in chunk]
        self.batch: Batch = self.game.start(np.concatenate([each.deal for each in episodes]))
        if isinstance(self.batch, SeatsTalkers):
            talkers = [[agent in each.talkers for agent in each.occupants] for each in episodes]
            self.batch.seat_talkers(np.array(talkers))
        # The spare action is what a cursor points to at the very end.
        spare = blank_actions(self.game, 1)
        self.log = np.concatenate([*(each.actions for each in episodes), spare]).astype(spare.dtype)
        lengths = np.array([len(each.actions) for each in episodes])
        self.end = lengths.cumsum()
        self.cursor = self.end - lengths
        self.wanted = np.zeros((len(chunk), self.game.seats), np.bool_)
        self.offending = np.zeros_like(self.wanted)
        self.speech: dict[int, dict[tuple[int, int], str]] = {}
        for index, played in enumerate(chunk):
            self.wanted[index, played.seats] = True
            self.offending[index, [seat for _, seat in played.episode.faults]] = True
            for (turn, seat), words in played.episode.speech.items():
                self.speech.setdefault(turn, {})[index, seat] = words
        self.wanted &= np.isin(np.arange(self.game.seats), layout.seats)

    def steps(self) -> Iterator[Steps]:
        live: Ints = np.arange(len(self.chunk))
        turn, turns = 0, list[list[Array]]()
        while len(live):
            self._deal(live)
            live, rows = self._take_turn(live, turn)
            turns += [rows] if rows else []
            turn += 1
        if not turns:
            return
        columns = [np.concatenate(each) for each in zip(*turns, strict=True)]
        turns.clear()
        order = np.lexsort((columns[1], columns[0]))
        episode, seat, when, seen, mask, action, forfeit, earned = (c[order] for c in columns)
        last = np.append((np.diff(episode) != 0) | (np.diff(seat) != 0), True)
        returns = np.array([played.episode.returns for played in self.chunk])
        # A seat's first move is credited with what came before, so its rewards sum to its return.
        after = np.where(last, returns[episode, seat], np.roll(earned, -1))
        reward = after - np.where(np.roll(last, 1), 0.0, earned)
        final = self._observe(episode[last], seat[last])
        cut = last & truncations(self.batch, np.arange(len(self.chunk)))[episode, seat]
        yield Steps(
            self.chunk, episode, seat, when, seen, mask, action, forfeit, reward, last, cut, final
        )

    def _deal(self, episodes: Ints) -> None:
        while self.game.has_chance and len(episodes):
            episodes, odds = self.batch.chance(episodes)
            recorded = self.cursor[episodes] < self.end[episodes]
            if len(episodes := episodes[recorded]):
                outcomes = self.log[self.cursor[episodes]]
                self._require(_allowed(odds[recorded] > 0, outcomes))
                self.batch.deal(episodes, outcomes)
                self.cursor[episodes] += 1

    def _take_turn(self, live: Ints, turn: int) -> tuple[Ints, list[Array]]:
        """The episodes that go on, and the columns of this turn's rows."""
        movers = self.batch.movers(live)
        place, seats = movers.nonzero()
        episodes, counts = live[place], movers.sum(axis=1)
        going = (counts > 0) & (self.cursor[live] + counts <= self.end[live])
        played = going[place]
        at = self.cursor[episodes] + movers.cumsum(axis=1)[place, seats] - 1
        actions = self.log[np.where(played, at, -1)]
        self._require(bool((self.cursor == self.end)[live[~going]].all()))
        for seat in () if self.game.continuous else np.unique(seats[played]):
            own = played & (seats == seat)
            self._require(_allowed(self.batch.legal(episodes[own], seats[own]), actions[own]))
        kept = self.wanted[episodes, seats] & (played | self.offending[episodes, seats])
        rows: list[Array] = []
        if kept.any():
            pairs = episodes[kept], seats[kept]
            nothing = np.empty((len(pairs[0]), 0), np.bool_)
            rows = [
                *pairs,
                np.full(len(nothing), turn),
                self._observe(*pairs),
                nothing if self.game.continuous else self.batch.legal(*pairs),
                actions[kept],
                ~played[kept],
                np.asarray(self.batch.returns(live)[place[kept], pairs[1]], np.float64),
            ]
        joint = blank_actions(self.game, movers.size).reshape(*movers.shape, *actions.shape[1:])
        joint[place, seats] = actions
        if going.any():
            stepping = set(live[going].tolist()) if turn in self.speech else set()
            said = {at: text for at, text in self.speech.get(turn, {}).items() if at[0] in stepping}
            self.batch.step(live[going], joint[going], said)
        self.cursor[live[going]] += counts[going]
        return live[going], rows

    def _require(self, sound: bool) -> None:
        """A file may have been edited, and compiled rules trust their moves."""
        if not sound:
            raise BadInput(
                f"The moves of an episode do not follow the rules of {self.game.key}. Restore the "
                "file, or install the version of the game's library that played it."
            )

    def _observe(self, episodes: Ints, seats: Ints) -> Array:
        """A batch is asked for one role at a time."""
        view = self.layout.role.views[self.layout.view]
        seen = np.empty((len(episodes), math.prod(view.shape)), view.dtype)
        roles = np.array([role.name for role in self.game.roles])[seats]
        for name in role_names(self.game):
            if (own := roles == name).any():
                shown = self.batch.observe(self.layout.view, episodes[own], seats[own])
                seen[own] = shown.reshape(len(shown), -1)
        return seen


def _allowed(masks: Bools, actions: Ints) -> bool:
    return bool((masks & (np.arange(masks.shape[1]) == actions[:, None])).any(axis=1).all())
