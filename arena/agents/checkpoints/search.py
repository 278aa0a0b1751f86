"""The last step of a network's pipeline, if asked for: tree search with its policy and value.

The search is AlphaZero's PUCT (Silver et al., 2018), without noise at the root. Each simulation
descends the trees of all episodes together, so the network sees their leaves as one batch.
"""

import time
from collections.abc import Sequence

import numpy as np

from arena.agents.base import Agent, AgentFault, Readings, answers_from_weights
from arena.agents.checkpoints import choosing
from arena.agents.checkpoints.agent import NetworkAgent
from arena.agents.checkpoints.describing import VALUE_SIDES
from arena.agents.checkpoints.encoder import Encoder
from arena.agents.checkpoints.model_spec import Search
from arena.agents.checkpoints.models import Model
from arena.agents.checkpoints.search_trees import Forest
from arena.agents.limits import current_limits
from arena.agents.sandbox.child import Deadline
from arena.errors import BadInput, IncompatibleAgent
from arena.games.arrays import Array, Floats, Ints, Keys
from arena.games.contract import Batch, Game, Kind, role_names
from arena.games.decisions import Answers, Decisions, Fault
from arena.games.keys import derive
from arena.games.sampling import sample
from arena.games.views import show

TREE_NUMBERS = 2**24
"""Bounds the memory of the trees that are searched together."""
SHARD_SIMULATIONS, FEWEST_SHARD_EPISODES = 2**16, 16
"""For one move of each episode of a shard, so that the engine hears back soon."""
TRIAL_SIMULATIONS, TRIAL_EPISODES = 8, 128
CHANCE_STREAM = 1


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
        episodes = max(SHARD_SIMULATIONS // search.simulations, FEWEST_SHARD_EPISODES)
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
        game, search, started = self._game, self._search, time.monotonic()
        assert roots.batch is not None
        episodes, rows = roots.tickets // game.seats, np.arange(len(roots))
        forest = Forest(len(roots), search.simulations + 1, roots.legal.shape[1], game.seats)
        for simulation in range(search.simulations + 1):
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
            self._check_deadline(time.monotonic() - started, len(roots))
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
