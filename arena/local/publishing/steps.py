"""Replays episodes side by side, and notes what each mover saw, did and then earned."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arena.engine.recorded_turns import Turn, recorded_turns
from arena.errors import BadInput, TooLarge
from arena.games.arrays import Array, Bools, Floats, Ints
from arena.games.contract import Batch, Game, role_names, truncations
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
        if not views or game.free_text:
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
            yield from _steps(chunk, layout)
            chunk, numbers = [], 0
    if chunk:
        yield from _steps(chunk, layout)


def _steps(chunk: list[Played], layout: Layout) -> Iterator[Steps]:
    """At most one."""
    game = layout.game
    wanted, offending = np.zeros((2, len(chunk), game.seats), np.bool_)
    for index, played in enumerate(chunk):
        wanted[index, played.seats] = True
        offending[index, [seat for _, seat in played.episode.faults]] = True
    wanted &= np.isin(np.arange(game.seats), layout.seats)
    turns: list[list[Array]] = []
    for turn in recorded_turns(game, [played.episode for played in chunk], checked=True):
        acted = turn.played[:, None] | offending[turn.episodes]
        if (kept := turn.movers & wanted[turn.episodes] & acted).any():
            turns.append(_columns(turn, kept, layout))
    if not turns:
        return
    columns = [np.concatenate(each) for each in zip(*turns, strict=True)]
    turns.clear()
    order = np.lexsort((columns[1], columns[0]))
    episode, seat, when, seen, mask, action, forfeit, earned = (c[order] for c in columns)
    last = np.append((np.diff(episode) != 0) | (np.diff(seat) != 0), True)
    returns = np.array([played.episode.returns for played in chunk])
    # A seat's first move is credited with what came before, so its rewards sum to its return.
    after = np.where(last, returns[episode, seat], np.roll(earned, -1))
    reward = after - np.where(np.roll(last, 1), 0.0, earned)
    final = _observe(turn.batch, layout, episode[last], seat[last])
    cut = last & truncations(turn.batch, np.arange(len(chunk)))[episode, seat]
    yield Steps(chunk, episode, seat, when, seen, mask, action, forfeit, reward, last, cut, final)


def _columns(turn: Turn, kept: Bools, layout: Layout) -> list[Array]:
    """Of the moves that are `kept`, by the turn's rows and seats."""
    rows, seats = kept.nonzero()
    episodes, batch = turn.episodes[rows], turn.batch
    nothing = np.empty((len(rows), 0), np.bool_)
    return [
        episodes,
        seats,
        np.full(len(rows), turn.number),
        _observe(batch, layout, episodes, seats),
        nothing if layout.game.continuous else batch.legal(episodes, seats),
        turn.actions[kept],
        ~turn.played[rows],
        np.asarray(batch.returns(turn.episodes)[kept], np.float64),
    ]


def _observe(batch: Batch, layout: Layout, episodes: Ints, seats: Ints) -> Array:
    """A batch is asked for one role at a time."""
    view = layout.role.views[layout.view]
    seen = np.empty((len(episodes), math.prod(view.shape)), view.dtype)
    roles = np.array([role.name for role in layout.game.roles])[seats]
    for name in role_names(layout.game):
        if (own := roles == name).any():
            shown = batch.observe(layout.view, episodes[own], seats[own])
            seen[own] = shown.reshape(len(shown), -1)
    return seen
