"""Plays a compiled tree. A subclass adds the words: what a history means to a reader."""

from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
from pydantic import Field

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.contract import CHANCE, Batch, Game, Kind, Speech
from arena.games.decisions import Decisions, TextTurn
from arena.games.house import RANDOM, HouseAgent, HousePolicy
from arena.games.options import Options
from arena.games.spaces import (
    INFORMATION_STATE_VIEW,
    OPENSPIEL_VIEW,
    TEXT_VIEW,
    Discrete,
    Role,
    View,
)
from arena.games.trees import cfr
from arena.games.trees.cache import cached_arrays
from arena.games.trees.luck import add_move_luck, node_values
from arena.games.trees.tree import Tree, compile_tree

INDEX_VIEW = "information_index"


class TreeGame(Game):
    kind = Kind.COMPETITIVE
    zero_sum = True
    has_chance = True
    hidden_information = True
    string_views = (INFORMATION_STATE_VIEW, TEXT_VIEW)
    tree_name: str
    """Under which what is worked out from its tree is cached."""

    @property
    @abstractmethod
    def tree(self) -> Tree: ...

    @abstractmethod
    def describe(self, history: list[int], seat: int) -> TextTurn:
        """The mover's text view after these actions and chance outcomes."""

    @abstractmethod
    def picture(self, history: list[int], informed: Collection[int]) -> Json:
        """The frame after these actions and chance outcomes."""

    @abstractmethod
    def circumstances(self, history: list[int], seat: int) -> str:
        """The mover's position as a phrase, such as "with a Queen, facing a bet"."""

    def start(self, deals: Keys) -> "PlainTreeBatch":
        return TreeBatch(self, np.zeros(len(deals), dtype=np.int64))

    def house_agents(self) -> Mapping[str, HouseAgent]:
        solver = HouseAgent(
            "The average policy of CFR+, which nears an equilibrium with two players.",
            _cfr_policy,
            INDEX_VIEW,
            CfrOptions,
        )
        return {"random": RANDOM, "cfr": solver}


class OpenSpielTreeGame(TreeGame):
    def __init__(self, parameters: Options, openspiel_name: str) -> None:
        import pyspiel

        super().__init__(parameters)
        self.openspiel_name = self.tree_name = openspiel_name
        source = pyspiel.load_game(openspiel_name)
        self.min_return, self.max_return = source.min_utility(), source.max_utility()
        shape = (source.information_state_tensor_size(),)
        view = View(shape, "OpenSpiel's information-state tensor.")
        role = Role("player", Discrete(source.num_distinct_actions()), {OPENSPIEL_VIEW: view})
        self.roles = (role,) * source.num_players()

    @property
    def tree(self) -> Tree:
        """Compiled on first use, so that listing the games walks none of them."""
        return compile_tree(self.openspiel_name)


class PlainTreeBatch(Batch):
    def __init__(self, game: TreeGame, nodes: Ints) -> None:
        self.game = game
        self.tree = game.tree
        self.nodes = nodes

    def movers(self, episodes: Ints) -> Bools:
        return self.tree.moving.take(self.nodes.take(episodes), axis=0)

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return self.tree.legal.take(self.observe(INDEX_VIEW, episodes, seats), axis=0)

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        states = self.tree.information.take(self.nodes.take(episodes) * self.game.seats + seats)
        if view == INDEX_VIEW:
            return states
        table = self.tree.strings if view == INFORMATION_STATE_VIEW else self.tree.tensors
        return table.take(states, axis=0)

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        seats = self.tree.mover.take(self.nodes.take(episodes))
        self.deal(episodes, actions.take(np.arange(0, actions.size, self.game.seats) + seats))

    def chance(self, episodes: Ints) -> tuple[Ints, Floats]:
        waiting = episodes.compress(self.tree.mover.take(self.nodes.take(episodes)) == CHANCE)
        return waiting, self.tree.outcome_odds(self.nodes.take(waiting))

    def deal(self, episodes: Ints, outcomes: Ints) -> None:
        children = self.tree.children
        branches = self.nodes.take(episodes) * children.shape[1] + outcomes
        self.nodes[episodes] = children.take(branches)

    def witnesses(self, episode: int, seat: int) -> Collection[int] | None:
        """A seat sees a move if its information state tells the branches apart."""
        children = self.tree.children[self.nodes[episode]]
        after = self.tree.information[children[children > 0]]
        sees = (after != after[0]).any(axis=0)
        return None if sees.all() or len(after) == 1 else sees.nonzero()[0].tolist()

    def returns(self, episodes: Ints) -> Floats:
        return self.tree.returns.take(self.nodes[episodes], axis=0)

    def text(self, episode: int, seat: int) -> TextTurn:
        return self.game.describe(self.tree.history(self.nodes[episode]), seat)

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        return self.game.picture(self.tree.history(self.nodes[episode]), informed)

    def fork(self, episodes: Ints) -> Self:
        return type(self)(self.game, self.nodes[episodes])


class TreeBatch(PlainTreeBatch):
    """It also measures luck."""

    def chance_luck(self, histories: Ints, lengths: Ints, deals: Keys) -> Floats:
        return node_values(self.tree, self.game.tree_name)[1].take(self.nodes, axis=0)

    def add_move_luck(self, luck: Floats, episodes: Ints, weights: Floats, actions: Ints) -> None:
        values = node_values(self.tree, self.game.tree_name)[0]
        add_move_luck(luck, episodes, weights, actions, self.nodes, self.tree.children, values)


class CfrOptions(Options):
    iterations: int = Field(1000, ge=1, le=100_000, description="Iterations of CFR+.")


def _cfr_policy(game: TreeGame, options: CfrOptions) -> HousePolicy:
    def solve() -> dict[str, Array]:
        return {"policy": cfr.solve(game.tree, options.iterations)}

    # Only the default is kept, so that requests cannot fill the disk.
    usual = options.iterations == CfrOptions().iterations
    name = f"{game.tree_name} cfr {options.iterations}"
    policy = (cached_arrays(name, solve) if usual else solve())["policy"]

    def weigh(decisions: Decisions) -> Floats:
        return policy.take(decisions.observations, axis=0)

    return weigh
