"""A short match against the baseline, within a time budget. It also tells what the agent costs."""

import math
from contextlib import nullcontext

import numpy as np

from arena.agents.base import CODE_FORMATS, Agent, Profile
from arena.agents.house import baseline_agent
from arena.agents.spec import distinct_names
from arena.engine.plan import MatchPlan, plan_match
from arena.engine.shard_state import ShardState
from arena.errors import AgentUnavailable
from arena.games.contract import Game
from arena.games.decisions import Fault
from arena.local.play import play_match
from arena.preemption import OutOfTime, TimeLimit, clock
from arena.reports.numbers import brief
from arena.reports.result import Result, summarise

TRIAL_EPISODES = 200
TRIAL_MOVES = 20_000
"""In a game that Python steps, where the rules cost more than most agents."""
FREE_TEXT_EPISODES = 4
"""There the baseline may try many moves for each that it plays, which no stopwatch counts."""
TRIAL_TRIES = 4
"""On new deals, since a provider may refuse one prompt and answer the rest."""
THINKING_SECONDS = 5.0
"""For the agent's own moves in one match of the trial. Waiting for an endpoint does not count."""
SLOW_MOVE_SECONDS = 0.1
SHARD_SECONDS = 20.0


class _Stopwatch(TimeLimit):
    """Times the first agent of a match, and ends the match when it has had its seconds."""

    def __init__(self, first_call: float) -> None:
        super().__init__(first_call)
        self.calls: list[tuple[float, int]] = []
        """Seconds and moves."""
        self._state: ShardState | None = None
        self._seen = (0.0, 0)

    def observe(self, state: ShardState) -> None:
        if state is not self._state:
            self._state, self._seen = state, (0.0, 0)
        seconds, moves = state.thinking_seconds[0], state.asked[0]
        if moves > self._seen[1]:
            self.calls.append((seconds - self._seen[0], moves - self._seen[1]))
        self._seen = seconds, moves
        self.due = self._due(THINKING_SECONDS - sum(seconds for seconds, _ in self.calls), state)

    def _due(self, left: float, state: ShardState) -> float:
        return clock() + left

    @property
    def moves(self) -> int:
        return sum(moves for _, moves in self.calls)

    @property
    def move_seconds(self) -> float:
        """Without the longest call, which may have compiled or loaded something."""
        usual = sorted(self.calls)[:-1] or self.calls
        return sum(s for s, _ in usual) / sum(moves for _, moves in usual) if usual else math.inf


class _BlockStopwatch(_Stopwatch):
    """Ends one block only between moves, once it has seen that the agent is slow and not broken."""

    def _due(self, left: float, state: ShardState) -> float:
        if left > 0 or len(self.calls) < 2:
            return math.inf
        broken = np.isin(state.record().faults[:, 3], [Fault.CRASH, Fault.TIMEOUT, Fault.NAN])
        return math.inf if broken.any() else -math.inf


def play_trial(game: Game, agent: Agent, name: str, *, first_move: float = 0.0) -> Result | None:
    """None if it is too slow to finish a block. What it costs is noted in its profile.

    `first_move` is how long it has been seen to take over one decision.
    """
    most = 1 if agent.profile.slow else agent.profile.shard_episodes or TRIAL_EPISODES
    most = min(most, TRIAL_EPISODES, max(TRIAL_MOVES // max(game.episode_moves, 1), 1))
    most = min(most, FREE_TEXT_EPISODES) if game.free_text else most
    whole, block = _Stopwatch(THINKING_SECONDS), _BlockStopwatch(math.inf)
    hopeful = most > 1 and first_move < THINKING_SECONDS / 2
    if hopeful and (result := _play(game, agent, name, most, whole)):
        _note_cost(game, agent, whole.move_seconds, whole.moves / result.own_episodes)
        return result
    result = _play(game, agent, name, 1, block)
    # A network that takes batches is cheaper than one block makes it look.
    batched = whole.move_seconds if agent.profile.format not in CODE_FORMATS else math.inf
    move_seconds = min(batched, block.move_seconds)
    moves = block.moves / result.own_episodes if result else math.inf
    _note_cost(game, agent, move_seconds, moves)
    affordable = int(min(most, THINKING_SECONDS / max(move_seconds * moves, 1e-9)))
    if result and affordable > result.own_episodes:
        return _play(game, agent, name, affordable, None)
    return result


def _play(
    game: Game, agent: Agent, name: str, episodes: int, watch: _Stopwatch | None
) -> Result | None:
    opponent = baseline_agent(game)
    for seed in range(TRIAL_TRIES):
        plan = _plan(game, [agent.profile, opponent.profile], episodes, seed)
        agents = [agent, opponent][: plan.agent_count]
        try:
            with watch.in_charge() if watch else nullcontext():
                outcome = play_match(game, plan, agents, observer=watch.observe if watch else None)
        except OutOfTime as late:
            if late.limit is watch:
                return None
            raise
        if not outcome.outage or outcome.outage.cause != "refusals":
            break
    if outcome.outage:
        raise AgentUnavailable(outcome.outage.reason)
    names = distinct_names([name, game.baseline][: len(agents)])
    return summarise(game, plan, names, outcome.tally, distinct_episodes=outcome.distinct_episodes)


def _plan(game: Game, profiles: list[Profile], episodes: int, seed: int) -> MatchPlan:
    if game.solo:  # `random` plays the same deals, for comparison.
        return plan_match(game, profiles, episodes=2 * episodes, seed=seed)
    seat = next(seat for seat, role in enumerate(game.roles) if role.name in profiles[0].roles)
    lineup = [int(other != seat) for other in range(game.seats)]
    if game.crowded:  # It holds its side, as far as it fits.
        sides = game.teams or [0] * game.seats
        seated = zip(sides, game.roles, strict=True)
        lineup = [int(s != sides[seat] or r.name not in profiles[0].roles) for s, r in seated]
    return plan_match(game, profiles, episodes=episodes, seed=seed, lineup=lineup)


def _note_cost(game: Game, agent: Agent, move_seconds: float, moves: float) -> None:
    """`moves` are those of an episode."""
    if math.isinf(move_seconds) or agent.profile.queue == "llm":
        return
    agent.profile = profile = agent.profile.model_copy(deep=True)
    fitting = SHARD_SECONDS / max(move_seconds * moves, 1e-9)
    if fitting < (profile.shard_episodes or game.shard_episodes):
        profile.shard_episodes = 2 ** int(math.log2(max(fitting, 1)))
    if move_seconds >= SLOW_MOVE_SECONDS and not profile.slow:
        profile.slow = True
        profile.assumptions.append(
            f"It takes about {brief(move_seconds)} s a move, so a server treats it as slow: it "
            "plays fewer episodes, and each move is stored as it comes."
        )
