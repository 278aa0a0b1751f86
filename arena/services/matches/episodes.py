"""A match's finished episodes, listed by result or fault."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import select

from arena.engine.record import Episode, Record, outcomes_of, ranked_returns
from arena.errors import BadInput
from arena.games.decisions import Fault
from arena.games.registry import load_game
from arena.services.matches.endings import episode_ending
from arena.services.matches.replays import shard_record
from arena.services.paging import Page
from arena.services.site import Site
from arena.store.database import Transaction, fetch
from arena.store.tables import JournalMove, Match, Shard

SHARDS_PER_PAGE = 32
SIGNS = {"win": 1, "draw": 0, "loss": -1}


class EpisodeFilter(BaseModel):
    result: Literal["win", "draw", "loss"] | None = Field(
        None, description="For `agent`, in any of the seats it held."
    )
    agent: int = Field(0, ge=0, description="An index into the match's `agents`.")
    fault: (
        Literal["any", "illegal", "unparsable", "truncated", "empty", "timeout", "crash", "nan"]
        | None
    ) = Field(None, description="By any of the agents.")


class EpisodeListing(EpisodeFilter):
    cursor: int = Field(0, ge=0, description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=500)


class EpisodeSummary(BaseModel):
    episode: int
    seats: list[str]
    returns: list[float]
    faults: list[str]
    ending: str | None


def list_episodes(
    db: Transaction, site: Site, match_id: str, wanted: EpisodeListing
) -> Page[EpisodeSummary]:
    """A page reads only so many shards, so a short one may still have a `next`."""
    match = fetch(db, Match, match_id)
    game, plan = load_game(match.game), match.plan
    first_shard = plan.locate(wanted.cursor)[0]
    shards = [shard for shard in played_shards(db, match, wanted) if shard >= first_shard]
    items: list[EpisodeSummary] = []
    for place, shard in enumerate(shards):
        if place == SHARDS_PER_PAGE:
            return Page(items=items, next=str(plan.episodes_of(shard).start))
        record = shard_record(db, site, match, shard)
        for number, episode in selected_episodes(record, wanted, first=wanted.cursor):
            if len(items) == wanted.limit:
                return Page(items=items, next=str(number))
            names = seat_names(match, episode)
            items.append(
                EpisodeSummary(
                    episode=number,
                    seats=names,
                    returns=episode.returns,
                    faults=sorted({fault.label for fault in episode.faults.values()}),
                    ending=episode_ending(game, episode, names),
                )
            )
    return Page(items=items)


def played_shards(db: Transaction, match: Match, wanted: EpisodeFilter) -> list[int]:
    """Those that have been played, wholly or in part."""
    if wanted.agent >= len(match.agents):
        raise BadInput(f"There is no agent {wanted.agent}. Use 0 to {len(match.agents) - 1}.")
    stored = select(Shard.number).filter_by(match_id=match.id)
    journalled = select(JournalMove.shard).filter_by(match_id=match.id)
    return sorted(db.scalars(stored.union(journalled)))


def selected_episodes(
    record: Record | None, wanted: EpisodeFilter, *, first: int = 0
) -> Iterator[tuple[int, Episode]]:
    if record is None:
        return
    numbers = np.array(record.plan.episodes_of(record.shard))
    chosen = record.finished & (numbers >= first)
    if wanted.result:
        held = record.plan.occupants(record.shard) == wanted.agent
        game = load_game(record.plan.game)
        outcomes = outcomes_of(game, ranked_returns(game, record))
        chosen &= (held & (outcomes == SIGNS[wanted.result])).any(axis=1)
    if wanted.fault:
        kinds = [fault for fault in Fault if wanted.fault in ("any", fault.label)]
        faulty = record.faults[np.isin(record.faults[:, 3], kinds), 0]
        chosen &= np.isin(np.arange(len(record)), faulty)
    for index in chosen.nonzero()[0].tolist():
        yield int(numbers[index]), record.episode(index)


def seat_names(match: Match, episode: Episode) -> list[str]:
    return [match.agents[agent].name for agent in episode.occupants]
