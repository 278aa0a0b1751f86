"""The last step of a network's pipeline, if asked for: tree search with its policy and value.

The search is AlphaZero's PUCT (Silver et al., 2018), without noise at the root. Each simulation
descends the trees of all episodes together, so the network sees their leaves as one batch.
"""

import time
from collections.abc import Sequence

import numpy as np
from numba import njit

from arena.agents.base import Agent, AgentFault, Readings, answers_from_weights
from arena.agents.checkpoints import choosing
from arena.agents.checkpoints.agent import NetworkAgent
from arena.agents.checkpoints.describing import VALUE_SIDES
from arena.agents.checkpoints.feeding import Encoder
from arena.agents.checkpoints.model_spec import Search
from arena.agents.checkpoints.models import Model
from arena.agents.limits import current_limits
from arena.agents.sandbox.balance import running_balance
from arena.agents.sandbox.child import Deadline
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Array, Floats, Ints, Keys
from arena.games.contract import Batch, Game, Kind, role_names
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.keys import derive
from arena.games.sampling import sample
from arena.games.views import show
from arena.preemption import checkpoint, clock

TREE_NUMBERS = 2**24
"""Bounds the memory of the trees that are searched together."""
SHARD_SIMULATIONS, FEWEST_SHARD_EPISODES = 2**16, 16
"""For one move of each episode of a shard, so that the engine hears back soon."""
GPU_SHARD_FACTOR = 16
TRIAL_SIMULATIONS, TRIAL_EPISODES = 8, 128
CHANCE_STREAM = 1
NONE = -1


def network_agent(
    model: Model,
    game: Game,
    encoder: Encoder | None = None,
    deadline: Deadline | None = None,
    *,
    limited: bool = False,
) -> Agent:
    """The whole pipeline of this model. `limited` applies a server's limit on simulations."""
    network = NetworkAgent(model, game, encoder)
    if not (search := network.spec.search):
        return network
    limits = current_limits()
    if limited and search.simulations > limits.max_simulations:
        raise BadInput(
            f"simulations={search.simulations} is above the limit for confined agents, "
            f"{limits.cite('max_simulations')}. Ask for fewer."
        )
    return SearchAgent(network, search, game, deadline)


class SearchAgent(Agent):
    def __init__(
        self, network: NetworkAgent, search: Search, game: Game, deadline: Deadline | None
    ) -> None:
        _require_searchable(network, game)
        self.network, self._search, self._game, self._deadline = network, search, game, deadline
        self._sampled = network.spec.model_copy(update={"mode": "sample"})
        together = SHARD_SIMULATIONS * (GPU_SHARD_FACTOR if network.profile.queue == "gpu" else 1)
        episodes = max(together // search.simulations, FEWEST_SHARD_EPISODES)
        self.profile = network.profile.model_copy(
            update={
                "details": network.profile.details | {"simulations": search.simulations},
                "deterministic": network.profile.deterministic and not game.has_chance,
                "shard_episodes": episodes,
            }
        )

    def act(self, decisions: Decisions) -> Answers:
        return answers_from_weights(decisions, self.probabilities(decisions))

    def probabilities(self, decisions: Decisions) -> Floats:
        numbers = (self._search.simulations + 1) * (decisions.legal.shape[1] + 8)
        size = max(TREE_NUMBERS // numbers, 1)
        parts = (decisions.select(slice(n, n + size)) for n in range(0, len(decisions), size))
        return np.concatenate([self._searched(part) for part in parts])

    def policy_outputs(self, decisions: Decisions) -> Array:
        return self.network.policy_outputs(decisions)

    def _searched(self, roots: Decisions) -> Floats:
        game, search, started = self._game, self._search, clock()
        assert roots.batch is not None
        episodes, rows = roots.tickets // game.seats, np.arange(len(roots))
        forest = Forest(len(roots), search.simulations + 1, roots.legal.shape[1], game.seats)
        balance = running_balance()
        for simulation in range(search.simulations + 1):
            before = time.thread_time()
            batch, keys = roots.batch.fork(episodes), derive(roots.keys, CHANCE_STREAM, simulation)
            forest.start()
            descending: Ints = rows if simulation else rows[:0]
            depth = 0
            while len(descending):
                actions = forest.select(descending, search.exploration)
                batch.step(descending, np.repeat(actions[:, None], game.seats, axis=1), {})
                outcomes = self._deal(batch, descending, keys, depth := depth + 1)
                descending = forest.descend(descending, actions, outcomes)
            forest.expand(*self._evaluate(batch, rows, roots))
            if balance:
                balance.charge(time.thread_time() - before)
                balance.require_time()
            self._check_deadline(clock() - started, len(roots))
            checkpoint()
        return forest.policy(greedy=self.network.spec.mode == "greedy")

    def _deal(self, batch: Batch, rows: Ints, keys: Keys, depth: int) -> Keys:
        """Plays what chance does next, and gives each row a number that stands for it."""
        outcomes, dealing, event = np.zeros(len(keys), np.uint64), rows, 0
        while self._game.has_chance and len(dealing):
            dealing, odds = batch.chance(dealing)
            if len(dealing):
                dealt = sample(odds, derive(keys[dealing], depth, event := event + 1))
                batch.deal(dealing, dealt)
                outcomes[dealing] = derive(outcomes[dealing], dealt)
        return outcomes[rows]

    def _evaluate(self, batch: Batch, rows: Ints, roots: Decisions) -> tuple[Ints, Floats, Floats]:
        """Each leaf's mover (-1 at the end), its prior, and each seat's value from -1 to 1."""
        game, network, moving = self._game, self.network, batch.movers(rows)
        movers = np.where(moving.any(axis=1), moving.argmax(axis=1), -1)
        priors = np.full(roots.legal.shape, -1, np.float32)
        returns = np.array(batch.returns(rows), np.float64)
        if len(live := rows[movers >= 0]):
            view, seats = self.profile.view, movers[live]
            leaves = show(
                game, batch, view, live, seats, keys=roots.keys[live], memory=roots.memory
            )
            outputs = network.outputs(leaves)
            scores = network.scores(outputs, leaves)
            weights = choosing.action_weights(self._sampled, scores, leaves.legal) * leaves.legal
            # A policy that gives no legal move any weight leaves the choice to the values.
            weights[~weights.any(axis=1)] = 1
            priors[live] = np.where(leaves.legal, weights / weights.sum(axis=1, keepdims=True), -1)
            best = np.where(leaves.legal, scores, -np.inf).max(axis=1)
            returns[live] += (
                self._shares(seats) * (outputs[:, -1] if network.spec.has_value else best)[:, None]
            )
        low, high = game.min_return, game.max_return
        return movers, priors, (2 * (returns - low) / (high - low) - 1).clip(-1, 1)

    def _shares(self, movers: Ints) -> Floats:
        """Rows by seats: what each gains of one unit of the value head's."""
        game, side = self._game, self._search.value_side
        if game.kind is Kind.COOPERATIVE:
            return np.ones((len(movers), game.seats))
        teams = np.array(game.teams or range(game.seats))
        own = teams == teams[0 * movers if side == "first" else movers, None]
        allies = own.sum(axis=1, keepdims=True)
        shares = np.where(own, 1.0, -allies / (game.seats - allies) if game.zero_sum else 0.0)
        return -shares if side == "opponent" else shares

    def _check_deadline(self, seconds: float, moves: int) -> None:
        """A search is never cut short, or the machine's speed would decide its moves."""
        if (deadline := self._deadline) and seconds > deadline.seconds * moves:
            raise AgentFault(
                Fault.TIMEOUT,
                f"Its search took over {deadline.seconds:g} s a move ({deadline.setting}). "
                "Ask for fewer simulations.",
            )

    def readings(self) -> Sequence[Readings]:
        """First the network's own, without search; then whose prospects its value gives."""
        game, found = self._game, list(self.network.readings())
        if self._search.value_side is None and game.head_to_head and game.zero_sum:
            few = min(self._search.simulations, TRIAL_SIMULATIONS)
            sides = {
                side: self._search.model_copy(update={"value_side": side, "simulations": few})
                for side in VALUE_SIDES
            }
            agents = [
                (
                    {"value_side": side},
                    SearchAgent(self.network.read_as(search=each), each, game, self._deadline),
                )
                for side, each in sides.items()
            ]
            found.append(Readings(agents, most_episodes=TRIAL_EPISODES))
        return found

    def rebuilt(self) -> bytes | None:
        return self.network.rebuilt()

    def log(self) -> str:
        return self.network.log()

    def close(self) -> None:
        self.network.close()


def _require_searchable(network: NetworkAgent, game: Game) -> None:
    obstacles = {
        f"{game.name} has hidden information": game.hidden_information,
        f"the seats of {game.name} move at the same time": game.simultaneous,
        f"the positions of {game.name} cannot be copied": not game.forkable,
        "this network does not fit the other seats": network.profile.roles != role_names(game),
        "this network remembers turns, and has not seen the other seats'": network.remembers,
    }
    for obstacle, applies in obstacles.items():
        if applies:
            raise IncompatibleAgent(
                f"Search plays ahead in every seat, but {obstacle}. Leave out search."
            )


class Forest:
    """Node 0 is the root. A node's children are a linked list, each under the action and the
    chance outcomes that lead to it."""

    def __init__(self, trees: int, nodes: int, actions: int, seats: int) -> None:
        shape = (trees, nodes)
        self.priors = np.empty((*shape, actions), np.float32)
        """Negative for an illegal action."""
        self.movers = np.full(shape, NONE)
        self.visits, self.totals = np.zeros(shape), np.zeros((*shape, seats))
        self.parents, self.children, self.siblings, self.actions = (
            np.full(shape, NONE) for _ in range(4)
        )
        self.outcomes = np.zeros(shape, np.uint64)
        self.sizes = np.ones(trees, np.int64)
        self.at = np.zeros(trees, np.int64)
        """Where this simulation has come to."""

    def start(self) -> None:
        self.at[:] = 0

    def select(self, rows: Ints, exploration: float) -> Ints:
        links = (self.children, self.siblings, self.actions)
        return _select(
            rows, self.at, *links, self.priors, self.movers, self.visits, self.totals, exploration
        )

    def descend(self, rows: Ints, actions: Ints, outcomes: Keys) -> Ints:
        """Follows these moves, and returns the rows that have not come to a leaf."""
        links = (self.parents, self.children, self.siblings, self.actions, self.outcomes)
        _descend(rows, actions, outcomes, self.at, self.sizes, *links)
        return rows.compress(self.movers[rows, self.at[rows]] != NONE)

    def expand(self, movers: Ints, priors: Floats, values: Floats) -> None:
        """Fills in each tree's leaf, and adds its values to every node above it."""
        rows = np.arange(len(movers))
        self.movers[rows, self.at], self.priors[rows, self.at] = movers, priors
        _back_up(self.at, self.parents, self.visits, self.totals, values)

    def policy(self, *, greedy: bool) -> Floats:
        """The roots' shares of visits. NaN where the network gave NaN."""
        rows, nodes = np.nonzero(self.parents == 0)
        places = (rows, self.actions[rows, nodes])
        counts, totals = np.zeros((2, *self.priors[:, 0].shape))
        np.add.at(counts, places, self.visits[rows, nodes])
        np.add.at(totals, places, self.totals[rows, nodes, self.movers[rows, 0]])
        if greedy:
            # Of equally visited moves, the one that fared best.
            best = (counts + totals / (4 * np.maximum(counts, 1))).argmax(axis=1)
            counts = np.equal.outer(best, np.arange(counts.shape[1])).astype(np.float64)
        broken = np.isnan(self.totals[:, 0].sum(axis=1) + self.priors[:, 0].sum(axis=1))
        return np.where(broken[:, None], np.nan, counts / counts.sum(axis=1, keepdims=True))


@njit(cache=True, nogil=True)
def _select(
    rows: Ints,
    at: Ints,
    children: Ints,
    siblings: Ints,
    actions: Ints,
    priors: Array,
    movers: Ints,
    visits: Floats,
    totals: Floats,
    exploration: float,
) -> Ints:
    """An untried move is valued at 0, midway between the worst and the best."""
    chosen = np.empty(len(rows), np.int64)
    counts, sums = np.empty(priors.shape[2]), np.empty(priors.shape[2])
    for place, row in enumerate(rows):
        node, mover = at[row], movers[row, at[row]]
        counts[:], sums[:] = 0, 0
        child = children[row, node]
        while child != NONE:
            counts[actions[row, child]] += visits[row, child]
            sums[actions[row, child]] += totals[row, child, mover]
            child = siblings[row, child]
        best = -np.inf
        reach, chosen[place] = exploration * np.sqrt(visits[row, node]), NONE
        for action, prior in enumerate(priors[row, node]):
            if not prior < 0:
                mean = sums[action] / counts[action] if counts[action] else 0.0
                score = mean + reach * prior / (1 + counts[action])
                if score > best or chosen[place] == NONE:
                    best, chosen[place] = score, action
    return chosen


@njit(cache=True, nogil=True)
def _descend(
    rows: Ints,
    played: Ints,
    dealt: Keys,
    at: Ints,
    sizes: Ints,
    parents: Ints,
    children: Ints,
    siblings: Ints,
    actions: Ints,
    outcomes: Keys,
) -> None:
    for place, row in enumerate(rows):
        node, child = at[row], children[row, at[row]]
        while child != NONE and (
            actions[row, child] != played[place] or outcomes[row, child] != dealt[place]
        ):
            child = siblings[row, child]
        if child == NONE:
            child, sizes[row] = sizes[row], sizes[row] + 1
            actions[row, child], outcomes[row, child] = played[place], dealt[place]
            parents[row, child], siblings[row, child] = node, children[row, node]
            children[row, node] = child
        at[row] = child


@njit(cache=True, nogil=True)
def _back_up(at: Ints, parents: Ints, visits: Floats, totals: Floats, values: Floats) -> None:
    for row, node in enumerate(at):
        while node != NONE:
            visits[row, node] += 1
            for seat in range(values.shape[1]):
                totals[row, node, seat] += values[row, seat]
            node = parents[row, node]
