"""How many episodes taking luck out saves, whether it is unbiased, and how its intervals cover.

The agent under test only gives moves, as an LLM does. Its true return comes from the whole tree.
"""

from collections.abc import Sequence

import numpy as np

from arena.agents.base import Agent, Profile
from arena.agents.house import HouseRunner
from arena.agents.spec import AgentSpec
from arena.engine.luck import without_luck
from arena.engine.plan import plan_match
from arena.engine.shard import play_shard
from arena.engine.tally import Sums
from arena.games.arrays import Floats
from arena.games.contract import Game
from arena.games.decisions import Answers, Decisions
from arena.games.registry import load_game
from arena.games.sampling import sample
from arena.games.trees import cfr
from arena.games.trees.game import INDEX_VIEW, CfrOptions, TreeGame
from arena.games.trees.tree import Tree
from arena.reports.result import adjusted_interval
from benchmarks.common import report, use_one_thread

MATCHES, MATCH_BLOCKS, HOLDEM_EPISODES = 2000, 100, 20_000
TARGETS = {"kuhn_poker": 5, "leduc_poker": 3}
HOLDEM_PAIRS = (("random", "equity"), ("pairs", "equity"), ("maniac", "equity"))


class MovesOnly(Agent):
    def __init__(self, policy: Floats) -> None:
        self.policy = policy
        self.profile = Profile(format="moves", view=INDEX_VIEW, roles=["player"])

    def act(self, decisions: Decisions) -> Answers:
        weights = self.policy[decisions.observations]
        return Answers(decisions.tickets, sample(weights, decisions.keys))


def house(name: str, game: Game) -> Agent:
    return HouseRunner(AgentSpec("house", name), game)


def play(game: Game, agents: Sequence[Agent], episodes: int) -> Floats:
    """The first agent's raw and adjusted returns, by block, with a new deal in each episode."""
    plan = plan_match(game, [agent.profile for agent in agents], episodes=episodes, seed=0)
    plan, parts = plan.model_copy(update={"shared_deals": False}), []
    for shard in range(plan.shards):
        record, held = play_shard(game, plan, shard, agents), plan.occupants(shard) == 0
        assert record.luck is not None
        both = np.array([record.returns, without_luck(record.returns, record.luck)])
        parts.append(both[:, held].reshape(2, -1, plan.block_size).mean(axis=2))
    return np.concatenate(parts, axis=1)


def exact_returns(tree: Tree, policies: Sequence[Floats]) -> Floats:
    reach = tree.odds.copy()
    for node in range(1, len(reach)):
        above = tree.parent[node]
        reach[node] *= reach[above]
        if (seat := tree.mover[above]) >= 0:
            reach[node] *= policies[seat][tree.information[above, seat], tree.arrival[node]]
    return np.asarray(reach @ tree.returns)


def measure_tree(game: TreeGame, target: float) -> None:
    tree = game.tree
    solved = cfr.solve(tree, CfrOptions().iterations)
    # In both games the last legal action is the boldest.
    ranks = tree.legal * np.arange(1, tree.legal.shape[1] + 1)
    weights = {
        "uniform": tree.legal * 1.0,
        "always raising": (ranks == ranks.max(axis=1, keepdims=True)) * 1.0,
        "cfr, with a quarter of its moves random": 3 * solved * tree.legal.sum(axis=1)[:, None]
        + tree.legal,
        "cfr's own policy": solved,
    }
    for name, rows in weights.items():
        policy = rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-300)
        first, second = exact_returns(tree, [policy, solved]), exact_returns(tree, [solved, policy])
        truth, what = (first[0] + second[1]) / 2, f"{game.name}, {name}"
        blocks = play(game, [MovesOnly(policy), house("cfr", game)], 2 * MATCHES * MATCH_BLOCKS)
        raw, adjusted = blocks
        saving = raw.var() / adjusted.var()
        report(what, f"{saving:.1f} times fewer episodes", f"{target} times", met=saving >= target)
        errors = (adjusted.mean() - truth) / adjusted.std() * len(adjusted) ** 0.5
        figure = f"{adjusted.mean():.4f} against {truth:.4f}, {errors:+.1f} standard errors"
        report("  Mean", figure, "within 3", met=abs(errors) < 3)
        matches = zip(*blocks.reshape(2, MATCHES, MATCH_BLOCKS), strict=True)
        intervals = [adjusted_interval(game, *map(Sums.of, match)) for match in matches]
        covered = np.mean([low <= truth <= high for low, high in intervals])
        report("  Coverage", f"{covered:.1%}", "93 to 97%", met=bool(0.93 <= covered <= 0.97))


def main() -> None:
    use_one_thread()
    for name, target in TARGETS.items():
        game = load_game(name)
        assert isinstance(game, TreeGame)
        measure_tree(game, target)
    holdem = load_game("holdem")
    for pair in HOLDEM_PAIRS:
        raw, adjusted = play(holdem, [house(name, holdem) for name in pair], HOLDEM_EPISODES)
        luck = raw - adjusted
        errors = luck.mean() / luck.std() * len(luck) ** 0.5
        what = f"holdem, {pair[0]} against {pair[1]}"
        print(f"{what}: {raw.var() / adjusted.var():.1f} times fewer episodes")
        report("  Mean luck", f"{errors:+.1f} standard errors", "within 3", met=abs(errors) < 3)


if __name__ == "__main__":
    main()
