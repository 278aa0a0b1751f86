"""An agent's versions as a learning curve, and the matches that make it precise.

Those are unrated, and are booked a few at a time, so that each round knows the last one's results.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Select, func, select

from arena.agents.steps import STEP_DETAIL, choose_steps
from arena.engine.plan import plan_match
from arena.errors import Conflict, IncompatibleAgent, NotFound
from arena.games.contract import Game, role_names
from arena.games.readiness import require_ready
from arena.games.registry import load_game
from arena.leaderboards.curve import (
    Checkpoint,
    by_run,
    curve_totals,
    elo_curve,
    exam_curve,
    exam_results,
)
from arena.matchmaking.curve import EPISODES, MOST_CHECKPOINTS, SLOW_EPISODES, next_round
from arena.matchmaking.exams import common_roles, describe_exam, house_exam
from arena.matchmaking.fixtures import HOUSE_PREFIX, Fixture, Played, pairing
from arena.reports.curve import Curve
from arena.services.access import Viewer
from arena.services.attempt import Attempt, Commit
from arena.services.entries import entry_with_owner, ladder_entries
from arena.services.games import find_game
from arena.services.ladders.results import played, rated_results
from arena.services.matches.create import create_match, profiles_of
from arena.services.matches.seeds import seed_for
from arena.services.quotas import require_work_allowance
from arena.services.site import Site
from arena.store.database import Transaction, fetch
from arena.store.jobs import JobKind
from arena.store.statuses import OPEN, AgentStatus, Origin, Outcome
from arena.store.tables import Agent, Entry, Job, Match, Participant

MATCHES_AT_ONCE = 20


class CurveRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    game: str | None = Field(None, description="By default, its first.")


@dataclass(frozen=True)
class _Versions:
    game: Game
    entries: list[Entry]
    """Oldest first."""

    @classmethod
    def read(cls, db: Transaction, agent: Agent, game_name: str | None) -> Self:
        game = find_game(db, game_name) if game_name else load_game(agent.entries[0].game)
        require_ready(game)
        own = [e for e in ladder_entries(db, game, name=agent.name) if e.agent.version > 0]
        if not own:
            raise NotFound(
                f"No version of {agent.name} has been admitted to {game.name}. Submit its "
                "checkpoints under one name, as `arena submit --versions` does."
            )
        return cls(game, sorted(own, key=lambda entry: entry.agent.version)[-MOST_CHECKPOINTS:])

    @property
    def ids(self) -> list[str]:
        return [entry.agent_id for entry in self.entries]

    @property
    def exam(self) -> list[Fixture]:
        """Empty where they can meet."""
        roles = common_roles(profiles_of(self.entries))
        meet = self.game.head_to_head and set(roles) >= set(role_names(self.game))
        return [] if meet else house_exam(self.game, roles)

    def steps(self) -> list[int | None] | None:
        """None unless they all have one, and not all the same."""
        own = [entry.admitted_profile.details.get(STEP_DETAIL) for entry in self.entries]
        files = [entry.agent.files[0].name if entry.agent.files else "_" for entry in self.entries]
        steps = choose_steps(own, files)
        return None if None in steps or (len(set(steps)) == 1 and None in own) else steps

    def checkpoints(self) -> list[Checkpoint]:
        agents = [entry.agent for entry in self.entries]
        return [
            Checkpoint(agent.id, f"{agent.name} v{agent.version}", step, agent_id=agent.id)
            for agent, step in zip(agents, self.steps() or [a.version for a in agents], strict=True)
        ]

    def matches(self) -> Select[Match]:
        """Those that were booked for the curve."""
        theirs = select(Participant.match_id).where(Participant.agent_id.in_(self.ids))
        return (
            select(Match)
            .filter_by(game=self.game.key, origin=Origin.CURVE)
            .where(Match.id.in_(theirs))
        )

    def results(self, db: Transaction) -> list[Played]:
        """With their rated matches and the anchor's, which may link them through other agents."""
        own = db.scalars(self.matches().filter_by(outcome=Outcome.PLAYED).order_by(Match.id))
        rated = rated_results(db, self.game.key, of=[*self.ids, HOUSE_PREFIX + self.game.baseline])
        return [*rated, *(played(m.agents, m.plan, m.scenario, m.tally) for m in own)]

    def under_way(self, db: Transaction) -> bool:
        ids = self.matches().with_only_columns(Match.id)
        planning = select(Job.id).where(Job.kind == JobKind.CURVE, Job.status.in_(OPEN))
        queries = (ids.where(Match.status.in_(OPEN)), planning.where(Job.subject.in_(ids)))
        return any(db.scalar(query.limit(1)) for query in queries)


def get_curve(db: Transaction, agent_id: str, game: str | None) -> Curve:
    versions = _Versions.read(db, fetch(db, Agent, agent_id), game)
    # Before the results, so that a curve that is said to be finished has them all.
    playing = versions.under_way(db)
    checkpoints, results = versions.checkpoints(), versions.results(db)
    if exam := versions.exam:
        curve = exam_curve(versions.game, exam, describe_exam(exam), checkpoints, results)
    else:
        anchor = versions.game.baseline
        curve = elo_curve(versions.game, (HOUSE_PREFIX + anchor, anchor), checkpoints, results)
    curve.playing = playing
    if not versions.steps():
        curve.step_name = "Version"
    return curve


def curve_state(db: Transaction, agent_id: str, game: Game) -> tuple[int, bool] | None:
    """For a page: how many matches the versions have ended, and whether more are being played."""
    try:
        versions = _Versions.read(db, fetch(db, Agent, agent_id), game.key)
        if len(versions.entries) < 2 or not (versions.exam or game.head_to_head):
            return None
    except (NotFound, IncompatibleAgent):
        return None
    over = select(func.count()).select_from(Participant).join(Match)
    over = over.where(Participant.agent_id.in_(versions.ids), Match.status.not_in(OPEN))
    return db.scalar(over) or 0, versions.under_way(db)


def request_curve(
    db: Transaction, site: Site, agent_id: str, request: CurveRequest, viewer: Viewer
) -> None:
    viewer.require_member("have a curve played")
    agent = fetch(db, Agent, agent_id)
    versions = _Versions.read(db, agent, request.game)
    for entry in [agent, *(each.agent for each in versions.entries)]:
        viewer.require_owner(entry.owner_id, "have a curve played")
    if not any(entry.agent.status == AgentStatus.ACTIVE for entry in versions.entries):
        raise Conflict(f"No version of {agent.name} is active. Resume those that should play.")
    require_work_allowance(db, site, viewer)
    _book_round(db, site, versions, viewer.id)


def continue_curve(attempt: Attempt) -> Commit:
    """The job that follows each of a curve's matches. It stops if any of the round did not end."""

    def commit(db: Transaction) -> None:
        match = fetch(db, Match, attempt.lease.subject)
        agent_id = next(tag.id for tag in match.agents if not tag.id.startswith(HOUSE_PREFIX))
        versions = _Versions.read(db, fetch(db, Agent, agent_id), match.game)
        stopped = (Match.outcome != Outcome.PLAYED) & (Match.updated_at >= match.created_at)
        if not db.scalar(versions.matches().where(stopped).limit(1)):
            _book_round(db, attempt.site, versions, match.requester_id)

    return commit


def _book_round(db: Transaction, site: Site, versions: _Versions, requester_id: str | None) -> None:
    fetch(db, Agent, versions.ids[0], lock=True)
    if db.scalar(versions.matches().where(Match.status.in_(OPEN)).limit(1)):
        return
    game, settings = versions.game, site.settings
    room = max(min(MATCHES_AT_ONCE, settings.max_open_work // 2), 1)
    for fixture, episodes in islice(_wanted(db, versions), room):
        entries = [entry_with_owner(db, key, game.key) for key in fixture.agents]
        plan = plan_match(
            game,
            profiles_of(entries),
            episodes=min(episodes, settings.max_episodes, settings.max_member_episodes),
            seed=seed_for(db, game, entries[0].agent, Origin.CURVE),
            lineup=fixture.lineup,
            openings=True,
        )
        create_match(
            db,
            entries,
            plan,
            origin=Origin.CURVE,
            rated=False,
            requester_id=requester_id,
            scenario=fixture.scenario,
        )


def _wanted(db: Transaction, versions: _Versions) -> Iterator[tuple[Fixture, int]]:
    """Each with its episodes."""
    game, results = versions.game, versions.results(db)
    active = {e.agent_id for e in versions.entries if e.agent.status == AgentStatus.ACTIVE}
    playing = [each for each in versions.checkpoints() if each.key in active]
    slow = any(profile.slow for profile in profiles_of(versions.entries))
    episodes = SLOW_EPISODES if slow else EPISODES
    if exam := versions.exam:
        each = math.ceil(episodes / len(exam))
        for checkpoint in playing:
            for fixture, tally, exact in exam_results(checkpoint.key, exam, results):
                if tally.episodes < each and not exact:
                    yield fixture, each - tally.episodes
        return
    index, totals = curve_totals(game, HOUSE_PREFIX + game.baseline, playing, results)
    tallies = versions.matches().with_only_columns(Match.tally).filter_by(outcome=Outcome.PLAYED)
    blocks_each, keys = episodes // game.seats, list(index)
    planned = next_round(
        totals,
        [[index[each.key] for each in run] for run in by_run(playing)],
        fresh=np.array([key in active for key in keys]),
        blocks_each=blocks_each,
        blocks_left=blocks_each * len(versions.entries)
        - sum(t.blocks for t in db.scalars(tallies)),
    )
    for first, second, blocks in planned:
        yield pairing(game, keys[second], keys[first]), blocks * game.seats
