"""Generated STRIPS problems for one seat, after SPIN-Bench's PDDL tasks."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from arena.games.arrays import Array, Bools, Floats, Ints, Json, Keys
from arena.games.catalog.planning import pddl
from arena.games.catalog.planning.domains import DOMAINS, DomainName
from arena.games.catalog.planning.space import Space, space_of
from arena.games.contract import ArrayBatch, Game, Kind, Speech
from arena.games.decisions import Decisions, TextTurn
from arena.games.house import RANDOM, HouseAgent, HousePolicy, maximising
from arena.games.keys import derive, uniform
from arena.games.options import Options
from arena.games.spaces import VECTOR_VIEW, Discrete, Role, View

BITS_VIEW = "bits"
"""The state and the goal, as two integers."""
GREED = 20.0
"""How many times likelier `greedy` is to make a move that leaves one more goal met."""
SHARD_EPISODES = 256
RECENT_MOVES = 10


class PlanningParameters(Options):
    domain: DomainName = Field("blocksworld", description="Or gripper, logistics or hanoi.")
    size: int = Field(4, ge=2, le=7, description="How many blocks, balls, packages or discs.")

    @model_validator(mode="after")
    def _can_be_solved(self) -> Self:
        if self.size > (largest := DOMAINS[self.domain].largest):
            raise ValueError(f"the size of {self.domain} is at most {largest}")
        return self


class Planning(Game):
    id, version, title = "planning", 1, "Planning"
    kind = Kind.SOLO
    min_return, max_return = 0.0, 1.0
    has_chance = True
    move_notation = "A move is an action's name and then its objects, with spaces between them."
    shard_episodes = SHARD_EPISODES
    drawing = "planning"
    Parameters = PlanningParameters
    parameters: PlanningParameters
    variants = tuple({"domain": name, "size": 3} for name in list(DOMAINS)[1:])

    def __init__(self, parameters: PlanningParameters) -> None:
        super().__init__(parameters)
        self.space = space = space_of(parameters.domain, parameters.size)
        self.turn_limit = space.domain.turns(parameters.size)
        layout = f"The facts that hold, then those of the goal, each of: {', '.join(space.facts)}."
        view = View((2 * len(space.facts),), layout)
        self.roles = (Role("planner", Discrete(len(space.names)), {VECTOR_VIEW: view}),)
        self.rules = (
            f"{space.domain.story} Reach a goal by playing one action a turn, within "
            f"{self.turn_limit} turns. You earn the length of the shortest plan divided by the "
            "length of yours, or 0 if you do not reach it. An action's objects are all different. "
            f"The actions, in PDDL:\n{pddl.domain_text(parameters.domain, space.domain)}"
        )

    def start(self, deals: Keys) -> "PlanningBatch":
        return PlanningBatch(self, deals)

    def seat_name(self, seat: int) -> str:
        return "Planner"

    def house_agents(self) -> Mapping[str, HouseAgent]:
        return {
            "random": RANDOM,
            "greedy": HouseAgent(
                "Leans to moves that leave more of the goal met, and does not look ahead.",
                _greedy,
                BITS_VIEW,
            ),
            "solver": HouseAgent("Any move of a shortest plan.", _solver, BITS_VIEW),
        }


class PlanningBatch(ArrayBatch):
    def __init__(self, game: Planning, deals: Keys) -> None:
        self.game, self.space, choices = game, game.space, game.space.at_rest
        self.states = choices[(uniform(derive(deals, 0)) * len(choices)).astype(np.int64)]
        self.goals = self.states & self.space.goal_bits
        draw = 0
        while (met := self._solved(np.arange(len(deals)))).any():
            drawn = uniform(derive(deals[met], draw := draw + 1)) * len(choices)
            self.goals[met] = choices[drawn.astype(np.int64)] & self.space.goal_bits
        self.firsts = self.states.copy()
        self.turns = np.zeros(len(deals), np.int64)
        self.history = np.zeros((len(deals), game.turn_limit), np.int16)

    def movers(self, episodes: Ints) -> Bools:
        return (~self._solved(episodes) & (self.turns[episodes] < self.game.turn_limit))[:, None]

    def legal(self, episodes: Ints, seats: Ints) -> Bools:
        return self.space.legal(self.states[episodes])

    def step(self, episodes: Ints, actions: Array, speech: Speech) -> None:
        self.states[episodes] = self.space.after(self.states[episodes], actions[:, 0])
        self.history[episodes, self.turns[episodes]] = actions[:, 0]
        self.turns[episodes] += 1

    def returns(self, episodes: Ints) -> Floats:
        return np.nan_to_num(1 / self._excess(episodes))[:, None]

    def metrics(self, episodes: Ints) -> dict[str, Floats]:
        return {
            "solved": self._solved(episodes).astype(np.float64),
            "length_over_shortest": self._excess(episodes),
        }

    def truncated(self, episodes: Ints) -> Bools:
        return ~self._solved(episodes)[:, None]

    def observe(self, view: str, episodes: Ints, seats: Ints) -> Array:
        both = np.stack([self.states[episodes], self.goals[episodes]], axis=1)
        if view == BITS_VIEW:
            return both
        places = np.arange(len(self.space.facts), dtype=np.uint64)
        return (both[..., None] >> places & 1).reshape(-1, 2 * len(places)).astype(np.float32)

    def text(self, episode: int, seat: int) -> TextTurn:
        turn, names = int(self.turns[episode]), self.space.names
        recent = self.history[episode, max(turn - RECENT_MOVES, 0) : turn].tolist()
        legal = self.space.legal(self.states[[episode]])[0].nonzero()[0].tolist()
        situation = (
            f"Turn {turn + 1} of {self.game.turn_limit}. Your latest moves: "
            f"{', '.join(names[action] for action in recent) or 'none'}.\n"
            f"The problem from here:\n{self._problem(episode)}"
        )
        aliases = {f"({names[action]})": action for action in legal}
        return TextTurn(situation, {action: names[action] for action in legal}, aliases)

    def move_name(self, episode: int, seat: int, action: int) -> str:
        return self.space.names[action]

    def frame(self, episode: int, informed: Collection[int]) -> Json:
        space = self.space
        return {
            "text": self._problem(episode),
            "now": space.listed(self.states[episode]),
            "goal": space.listed(self.goals[episode]),
            "stacks": space.domain.stacks,
            "objects": dict(space.world.objects),
        }

    def _problem(self, episode: int) -> str:
        name = self.game.parameters.domain
        return pddl.problem_text(name, self.space, self.states[episode], self.goals[episode])

    def _solved(self, episodes: Ints) -> Bools:
        return np.asarray(self.goals[episodes] & ~self.states[episodes] == 0)

    def _excess(self, episodes: Ints) -> Floats:
        """Its plan's length over the shortest; NaN until it is solved."""
        excess, solved = np.full(len(episodes), np.nan), self._solved(episodes)
        done = episodes[solved]
        shortest = _steps_left(self.space, self.firsts[done], self.goals[done])
        excess[solved] = self.turns[done] / shortest
        return excess


@lru_cache(maxsize=2 * SHARD_EPISODES)
def _distances(space: Space, goal: int) -> Array:
    return space.distances(goal)


def _steps_left(space: Space, states: Keys, goals: Keys) -> Ints:
    pairs = zip(np.searchsorted(space.states, states).tolist(), goals.tolist(), strict=True)
    return np.array([_distances(space, goal)[place] for place, goal in pairs], np.int64)


def _successors(space: Space, bits: Keys) -> tuple[tuple[Ints, Ints], Keys, Keys]:
    """The rows and actions of the legal moves, the states after them, and their goals."""
    rows, actions = space.legal(bits[:, 0]).nonzero()
    return (rows, actions), space.after(bits[rows, 0], actions), bits[rows, 1]


def _solver(game: Planning, options: Options) -> HousePolicy:
    def values(bits: Keys) -> Floats:
        moves, states, goals = _successors(game.space, bits)
        found = np.full((len(bits), len(game.space.names)), -np.inf)
        found[moves] = -_steps_left(game.space, states, goals)
        return found

    return maximising(values)


def _greedy(game: Planning, options: Options) -> HousePolicy:
    def weigh(decisions: Decisions) -> Floats:
        moves, states, goals = _successors(game.space, decisions.observations)
        weights = np.zeros(decisions.legal.shape)
        weights[moves] = GREED ** np.bitwise_count(states & goals).astype(np.float64)
        return weights

    return weigh


GAME = Planning
