"""What a match will play: who sits where, how many blocks, in which shards, on which keys."""

import math
import secrets
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from pydantic import BaseModel, Field

from arena.agents.base import Profile
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Ints, Keys
from arena.games.contract import TABLE_SEATS, Game, seats_in_words
from arena.games.keys import derive, root_key
from arena.games.spaces import TEXT_VIEW

SLOW_SHARD_EPISODES = 64
DEAL_STREAM, SAMPLING_STREAM, OPENING_STREAM = range(3)


class MatchPlan(BaseModel, frozen=True):
    """With the agents, this decides every episode. It is stored with the match."""

    game: str
    seed: int
    blocks: int
    shard_blocks: int
    seating: list[list[int]]
    """For each episode of a block, the agent in each seat."""
    shared_deals: bool
    """Whether a block replays one deal from each seat."""
    opening_length: int
    exact: bool
    """Nothing in it is random, so one block tells all."""
    talkers: list[int] = []
    """The agents that read the text view."""
    lead_weights: list[float] = Field([], exclude_if=lambda weights: not weights)
    """Where the first two agents sit one exam: what each episode of a block adds to the first's
    lead, for each point that the one of them who plays in it earns."""

    @property
    def block_size(self) -> int:
        return len(self.seating)

    @property
    def agent_count(self) -> int:
        return max(map(max, self.seating)) + 1

    @property
    def episodes(self) -> int:
        return self.blocks * self.block_size

    @property
    def shards(self) -> int:
        return math.ceil(self.blocks / self.shard_blocks)

    def blocks_of(self, shard: int) -> range:
        return range(self.blocks)[shard * self.shard_blocks : (shard + 1) * self.shard_blocks]

    def block_numbers(self, shard: int) -> Ints:
        """From which the blocks' keys are derived."""
        blocks = self.blocks_of(shard)
        return np.arange(blocks.start, blocks.stop)

    def episodes_of(self, shard: int) -> range:
        blocks = self.blocks_of(shard)
        return range(blocks.start * self.block_size, blocks.stop * self.block_size)

    def locate(self, episode: int) -> tuple[int, int]:
        """The shard of an episode of the match, and its index there."""
        return divmod(episode, self.shard_blocks * self.block_size)

    def occupants(self, shard: int) -> Ints:
        """Episodes by seats: which agent sits there."""
        return np.tile(self.seating, (len(self.blocks_of(shard)), 1))

    def keys(self, shard: int, stream: int) -> Keys:
        """A key per episode. Openings and shared deals are alike throughout a block."""
        shared = stream == OPENING_STREAM or (stream == DEAL_STREAM and self.shared_deals)
        rotations = np.arange(self.block_size) * (not shared)
        by_block = derive(root_key(self.seed), stream, self.block_numbers(shard))
        return derive(by_block[:, None], rotations).ravel()


def fresh_seed() -> int:
    """One of too many to search for the deals, yet small enough for a JavaScript number."""
    return secrets.randbelow(2**53)


def plan_match(
    game: Game,
    profiles: Sequence[Profile],
    *,
    episodes: int,
    seed: int,
    openings: bool = False,
    lineup: Sequence[int] | None = None,
    rotate: bool = True,
) -> MatchPlan:
    """`lineup` names an agent for each seat; by default the agents repeat to fill them.

    Without `rotate`, a block is one episode, with the agents in those seats. In a game of one
    seat, a block is one deal, which each agent plays.
    """
    if not profiles or (len(profiles) > game.seats and not game.solo):
        raise BadInput(
            f"{game.name} has {game.seats} seats, but {len(profiles)} agents were given. "
            f"Name from 1 to {game.seats}, or hold a tournament."
        )
    if episodes < 1:
        raise BadInput(f"A match of {episodes} episodes cannot be played. Ask for at least 1.")
    if game.solo:
        seating = [[agent] for agent in lineup or range(len(profiles))]
    else:
        seating = _rotations(game, profiles, list(lineup or _fill_seats(game, profiles)))
        seating = seating if rotate else seating[:1]
    opening_length = game.opening_length if openings else 0
    slow = any(profile.slow for profile in profiles)
    fitting = min(game.large_views.get(each.view or "", game.shard_episodes) for each in profiles)
    fitting = min(fitting, *(each.shard_episodes or fitting for each in profiles))
    shard_episodes = min(fitting, SLOW_SHARD_EPISODES) if slow else fitting
    return MatchPlan(
        game=game.key,
        seed=seed,
        blocks=math.ceil(episodes / len(seating)),
        shard_blocks=max(shard_episodes // len(seating), 1),
        seating=seating,
        shared_deals=may_repeat_deals(game, profiles),
        opening_length=opening_length,
        talkers=[agent for agent, each in enumerate(profiles) if each.view == TEXT_VIEW],
        exact=all(profile.deterministic for profile in profiles)
        and not (game.has_chance or opening_length),
    )


def may_repeat_deals(game: Game, profiles: Sequence[Profile]) -> bool:
    """An agent that remembers a deal would know its secrets, and the dice to come, next time.

    Alone, no agent gets a deal twice.
    """
    revealing = (game.has_chance or game.hidden_information) and not game.solo
    return not revealing or all(each.forgetful for each in profiles)


def _fill_seats(game: Game, profiles: Sequence[Profile]) -> list[int]:
    """An agent to a side, or else in turn; failing that, each role in turn among those it fits."""
    agents = range(len(profiles))
    in_turn = [seat % len(profiles) for seat in range(game.seats)]
    sides = list(dict.fromkeys(game.teams or ()))
    by_side = [sides.index(team) for team in game.teams or ()]
    takers = {
        role.name: cycle([agent for agent in agents if role.name in profiles[agent].roles] or [0])
        for role in game.roles
    }
    by_role = [next(takers[role.name]) for role in game.roles]
    for lineup in (by_side, in_turn, by_role):
        if set(lineup) == set(agents) and _fits(game, profiles, lineup):
            return lineup
    return in_turn


def _fits(game: Game, profiles: Sequence[Profile], order: list[int]) -> bool:
    seated = zip(order, game.roles, strict=True)
    return all(role.name in profiles[agent].roles for agent, role in seated)


def _keeps_sides(game: Game, shift: int) -> bool:
    """Whether turning the table this far leaves everyone their role and their partners."""
    if not game.teams:
        return True
    moves = set(zip(game.teams, game.teams[shift:] + game.teams[:shift], strict=True))
    names = [role.name for role in game.roles]
    return len(moves) == len(set(game.teams)) and names == names[shift:] + names[:shift]


def _rotations(game: Game, profiles: Sequence[Profile], lineup: list[int]) -> list[list[int]]:
    """Round the whole table if everyone fits everywhere; otherwise within each role and side."""
    allowed = [shift for shift in range(game.seats) if _keeps_sides(game, shift)]
    shifts = [lineup[shift:] + lineup[:shift] for shift in allowed]
    fitting = [order for order in shifts if _fits(game, profiles, order)]
    if len(fitting) == len(shifts) > 1:
        return _few(game, shifts)
    if not fitting:
        needed = seats_in_words(game)
        offered = seats_in_words(game, ["/".join(profiles[agent].roles) for agent in lineup])
        raise IncompatibleAgent(
            f"The seats of {game.name} are for {needed}, but the agents fit {offered}. "
            "Name an agent for each seat, in order."
        )
    groups: dict[tuple[str, int], list[int]] = {}
    for seat, role in enumerate(game.roles):
        groups.setdefault((role.name, game.teams[seat] if game.teams else 0), []).append(seat)
    rotations, sizes = [], [len(seats) for seats in groups.values()]
    for shift in range(max(sizes) if game.crowded else math.lcm(*sizes)):
        order = list(fitting[0])
        for seats in groups.values():
            for place, seat in enumerate(seats):
                order[seat] = fitting[0][seats[(place + shift) % len(seats)]]
        rotations.append(order)
    return _few(game, rotations)


def _few(game: Game, rotations: list[list[int]]) -> list[list[int]]:
    """A crowded game's block has each seating once, and only some of them, evenly spaced."""
    if not game.crowded:
        return rotations
    different = list(dict.fromkeys(map(tuple, rotations)))
    count = min(len(different), TABLE_SEATS)
    return [list(different[place * len(different) // count]) for place in range(count)]
