"""The calls with which a study orders five models, with `target_interval` and with even matches.

A model is the game's heuristic with a share of random moves, and each move is a call. The saving
grows with the spread of the models, which is narrow in tic-tac-toe and wide in Connect Four.
The even study stops by the same rule, so the saving is only from where the calls go. A study of
fixed length, which must allow for equal models, is given beside it.
"""

import math
from itertools import combinations
from pathlib import Path

import numpy as np

from arena.agents.base import Agent
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.engine.plan import plan_match
from arena.engine.shard import Observer, play_shard
from arena.engine.tally import AgentTally, Sums, Tally, block_returns
from arena.games.arrays import Floats
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.games.registry import load_game
from arena.games.sampling import sample
from arena.local.studies.matches import Field, StudyMatch
from arena.local.studies.targets import Targets
from arena.local.studies.terms import Terms
from arena.matchmaking.fixtures import match_seed, pairing
from benchmarks.common import report, use_one_thread

FIELDS, TARGET_ELO, TRUE_EPISODES = 30, 25, 4_000
EVEN_GROWTH, SHARD_BLOCKS = 1.1, 500


class Model(HouseRunner):
    def __init__(self, game: Game, blunders: float) -> None:
        super().__init__(AgentSpec("house", "heuristic"), game)
        self.blunders = blunders

    def act(self, decisions: Decisions) -> Answers:
        best, legal = self.probabilities(decisions), decisions.legal
        assert best is not None
        weights = (1 - self.blunders) * best + self.blunders * legal / legal.sum(1, keepdims=True)
        return Answers(decisions.tickets, sample(weights, decisions.keys))


class PlayedAhead(StudyMatch):
    """Plays whole shards in memory, and shows the study only the blocks that it has asked for."""

    ahead: Floats = np.empty((2, 0))
    """The return and the calls of each block."""

    def advance(self, blocks: int, observer: Observer | None = None) -> None:
        while (played := self.ahead.shape[1]) < blocks:
            plan = self.plan.model_copy(update={"blocks": 10**6, "shard_blocks": SHARD_BLOCKS})
            record = play_shard(self.game, plan, played // SHARD_BLOCKS, self.agents)
            moves = (record.lengths - plan.opening_length).reshape(-1, 2).sum(axis=1)
            self.ahead = np.hstack([self.ahead, [block_returns(self.game, record), moves]])
        returns, calls = self.ahead[:, :blocks]
        usage = {"calls": calls.sum() / 2}
        agents = [AgentTally(returns=Sums.of(sign * returns), usage=usage) for sign in (1, -1)]
        self.tallies = [Tally(agents=agents, blocks=blocks, episodes=2 * blocks)]
        self.returns = [returns]


def field_of(game: Game, blunders: Floats, seed: int, episodes: int = 10**6) -> Field:
    models, matches = {str(n): Model(game, share) for n, share in enumerate(blunders)}, []
    for pair in combinations(models, 2):
        agents: list[Agent] = [models[name] for name in pair]
        profiles, own = [agent.profile for agent in agents], match_seed(seed, *pair)
        plan = plan_match(game, profiles, episodes=episodes, seed=own, openings=True)
        matches.append(PlayedAhead(game, pairing(game, *pair), pair, plan, True, Path(), agents))
    return Field(game, {name: name for name in models}, [*matches], {})


def play(field: Field) -> Field:
    for match in field.matches:
        match.advance(match.plan.blocks)
    return field


def calls(field: Field) -> float:
    return sum(own.usage["calls"] for match in field.matches for own in match.tally.agents)


def study(game: Game, blunders: Floats, seed: int, *, even: bool) -> Field:
    field = field_of(game, blunders, seed)
    terms = Terms(games=[game.name], agents={"": ""}, target_interval=TARGET_ELO)
    targets = Targets(terms, [field], None)
    while play(field) and targets.open_gaps(*field.gaps(field.board())):
        if not even:
            targets.plan_round()
        for match in field.matches if even else ():
            match.aim_at(math.ceil(EVEN_GROWTH * match.plan.blocks))
    return field


def measure(game: Game) -> None:
    spent, covered, spans, wrong = [], [], [], 0
    for seed in range(FIELDS):
        blunders = np.random.default_rng(seed).uniform(0, 1, 5)
        long = play(field_of(game, blunders, FIELDS + seed, TRUE_EPISODES))
        adaptive, even = (study(game, blunders, seed, even=each) for each in (False, True))
        (gaps,) = even.gaps(even.board())
        widest = max(gaps.margin(*pair) for pair in gaps.neighbours)
        spent.append([calls(adaptive), calls(even), calls(even) * (widest / TARGET_ELO) ** 2])
        truth = {entry.name: entry.elo or 0.0 for entry in long.board().entries}
        spans.append(np.ptp([*truth.values()]))
        for gap in adaptive.gaps(adaptive.board())[0].report():
            lead, (low, high) = truth[gap.ahead] - truth[gap.behind], gap.lead.interval or (0, 0)
            covered.append(low <= lead <= high)
            wrong += lead < -TARGET_ELO
    print(f"{game.name}: {np.median(spans):.0f} Elo from best to worst, at the median")
    own, even_calls, fixed = np.array(spent).T
    low, middle, high = np.quantile(own / even_calls, [0, 0.5, 1])
    share = own.sum() / even_calls.sum()
    figure = f"{share:.2f} of the calls ({middle:.2f} at the median; {low:.2f} to {high:.2f})"
    report("Against even matches that stop as early", figure, "0.5", met=share <= 0.5)
    print(f"Against a fixed length: {own.sum() / fixed.sum():.2f} of the calls")
    print(
        f"Calls a study: {own.mean():,.0f}. Intervals that cover their gap: {np.mean(covered):.1%}"
    )
    figure = f"{wrong} of {len(covered)}"
    report(
        "Pairs out of order by more than the target", figure, "under 1%", met=wrong < FIELDS / 10
    )


def main() -> None:
    use_one_thread()
    for name in ("connect_four", "tic_tac_toe"):
        measure(load_game(name))


if __name__ == "__main__":
    main()
