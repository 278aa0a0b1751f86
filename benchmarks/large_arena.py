"""An arena of any size in seconds: one real agent and one real match, copied row by row.

The copies' results are drawn from hidden strengths with some cycles. As on a ladder at rest, each
agent has met ten others and all of the Nash mixture.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sqlalchemy import inspect, select

from arena.engine.tally import AgentTally, Sums
from arena.games.arrays import Floats
from arena.ratings.elo import ELO_PER_LOGIT, fit_elo
from arena.ratings.incomplete import LEAST_WEIGHT
from arena.ratings.nash import nash_averages
from arena.ratings.pairs import PairRecord, PairTotals
from arena.services.housekeeping import tidy_arena
from arena.services.site import Site
from arena.settings import Settings
from arena.store.columns import new_id
from arena.store.database import Transaction
from arena.store.shapes import NameTag
from arena.store.tables import Agent, Entry, Match, Participant, Shard
from benchmarks.serving import TOKEN, networks, serving

OPPONENTS, EPISODES = 10, 2000
SPREAD, CYCLES = 100.0, 15.0
"""In Elo: of the strengths, and of each pair's departure from them."""


def seed_arena(folder: Path) -> Path:
    """The data directory that is copied."""
    with serving(folder, 1) as arena:
        match = arena.start_match(arena.upload(networks(folder, 2)), EPISODES, rated=True)
        arena.wait_for_status(f"/matches/{match}", "finished")
        arena.wait_for_rest()
    return arena.data_dir


def grown(seed: Path, folder: Path, size: int) -> Site:
    shutil.copytree(seed, folder)
    site = Site.open(Settings(data_dir=folder, admin_token=TOKEN))
    with site.database.writing() as db:
        match = db.scalars(select(Match).filter_by(rated=True)).one()
        agent = db.get_one(Agent, match.agents[0].id)
        entry, tags = db.get_one(Entry, (agent.id, match.game)), []
        for number in range(size):
            tags.append(tag := NameTag(id=new_id(), name=f"agent{number}"))
            _copy(db, agent, id=tag.id, name=tag.name)
            _copy(db, entry, agent_id=tag.id)
        for first, second, scores in _results(size):
            add_match(db, match, [tags[first], tags[second]], scores)
    tidy_arena(site)
    return site


def add_match(db: Transaction, model: Match, agents: list[NameTag], scores: Floats) -> None:
    """`scores` are the first agent's, by block. Its replays are the model's."""
    sides = []
    for own in (scores, 1 - scores):
        returns, wins = Sums.of(2 * own - 1), int(2 * own.sum())
        sides.append(
            AgentTally(returns=returns, raw_returns=returns, wins=wins, losses=EPISODES - wins)
        )
    tally = model.tally.model_copy(update={"agents": sides})
    _copy(db, model, id=(match_id := new_id()), agents=agents, tally=tally)
    for shard in db.scalars(select(Shard).filter_by(match_id=model.id)).all():
        _copy(db, shard, match_id=match_id)
    db.add_all(Participant(agent_id=tag.id, match_id=match_id) for tag in agents)


def _copy(db: Transaction, row: Any, **changes: Any) -> None:
    values = {name: getattr(row, name) for name in inspect(type(row)).column_attrs.keys()}  # noqa: SIM118
    db.add(type(row)(**values | changes))
    db.flush()


def _results(size: int) -> Iterator[tuple[int, int, Floats]]:
    random = np.random.default_rng(0)
    strengths, cycles = random.normal(0, SPREAD, size), random.normal(0, CYCLES, (size, size))
    chances = expit((strengths[:, None] - strengths + (cycles - cycles.T) / 2**0.5) / ELO_PER_LOGIT)
    others = (np.delete(np.arange(size), agent) for agent in range(size))
    pairs = {
        (min(agent, other), max(agent, other))
        for agent, rest in enumerate(others)
        for other in random.choice(rest, OPPONENTS, replace=False).tolist()
    }
    records = []
    while pairs:
        for pair in sorted(pairs):
            scores = random.binomial(2, chances[pair], EPISODES // 2) / 2
            records.append(
                PairRecord(*pair, len(scores), EPISODES, scores.sum(), float(scores @ scores))
            )
            yield *pair, scores
        totals = PairTotals.from_records(size, records)
        guessed = np.where(
            totals.played, totals.advantage(), fit_elo(totals).expected_scores() - 0.5
        )
        unmet = ~totals.played & (nash_averages(guessed).weights > LEAST_WEIGHT)
        pairs = {(first, second) for first, second in np.argwhere(np.triu(unmet | unmet.T, 1))}
