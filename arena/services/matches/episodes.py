"""A match's finished episodes, chosen by result or fault: as a list, or as a file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sqlalchemy import select

from arena.engine.record import Episode, Record, outcomes_of, ranked_returns
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.decisions import Fault
from arena.games.optional import HasNotation
from arena.games.registry import load_game
from arena.local.episode_files import episode_json
from arena.reports.endings import episode_ending, episode_headline
from arena.services.access import Viewer
from arena.services.matches.read import may_inspect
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
    headline: str | None = Field(description="The ending, by the names that a talking game dealt.")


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
                    headline=episode_headline(game, episode, names),
                )
            )
    return Page(items=items)


def neighbours(
    db: Transaction, site: Site, match_id: str, wanted: EpisodeFilter, number: int
) -> tuple[int | None, int | None]:
    """The nearest episodes before and after this one that fit, as far off as a page looks."""
    match = fetch(db, Match, match_id)
    shards, own = played_shards(db, match, wanted), match.plan.locate(number)[0]

    def nearest(direction: int) -> int | None:
        ahead = [shard for shard in shards[::direction] if (shard - own) * direction >= 0]
        for shard in ahead[:SHARDS_PER_PAGE]:
            if record := shard_record(db, site, match, shard):
                fitting = _fitting(record, wanted) + match.plan.episodes_of(shard).start
                if len(beyond := fitting[(fitting - number) * direction > 0]):
                    return int(beyond[::direction][0])
        return None

    return nearest(-1), nearest(1)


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
    start = record.plan.episodes_of(record.shard).start
    for index in _fitting(record, wanted).tolist():
        if start + index >= first:
            yield start + index, record.episode(index)


def _fitting(record: Record, wanted: EpisodeFilter) -> NDArray[np.intp]:
    """Indices into the record."""
    chosen = record.finished.copy()
    if wanted.result:
        held = record.plan.occupants(record.shard) == wanted.agent
        game = load_game(record.plan.game)
        outcomes = outcomes_of(game, ranked_returns(game, record))
        chosen &= (held & (outcomes == SIGNS[wanted.result])).any(axis=1)
    if wanted.fault:
        kinds = [fault for fault in Fault if wanted.fault in ("any", fault.label)]
        faulty = record.faults[np.isin(record.faults[:, 3], kinds), 0]
        chosen &= np.isin(np.arange(len(record)), faulty)
    return np.flatnonzero(chosen)


def seat_names(match: Match, episode: Episode) -> list[str]:
    return [match.agents[agent].name for agent in episode.occupants]


@dataclass(frozen=True)
class Download:
    filename: str
    media_type: str
    chunks: Iterator[str] | Iterator[bytes]


def download_episodes(
    site: Site, match_id: str, wanted: EpisodeFilter, viewer: Viewer, *, suffix: str
) -> Download:
    """The chunks hold one shard in memory at a time, and no transaction between shards."""
    with site.database.reading() as db:
        match = fetch(db, Match, match_id)
        shards = played_shards(db, match, wanted)
        inspected = [may_inspect(db, tag.id, viewer) for tag in match.agents]
    game = load_game(match.game)
    if suffix not in download_suffixes(game):
        offered = " or ".join(download_suffixes(game))
        raise BadInput(f"Episodes of {game.name} cannot be written as {suffix!r}. Use {offered}.")
    notation = game.notation if suffix != "jsonl" and isinstance(game, HasNotation) else None

    def write(number: int, episode: Episode) -> str:
        if notation:
            moves, names = episode.actions.tolist(), seat_names(match, episode)
            return notation.write(moves, names, episode.returns, match.created_at.date(), number)
        return json.dumps(_line(game, match, number, episode, inspected)) + "\n"

    def chunks() -> Iterator[str]:
        for shard in shards:
            with site.database.reading() as db:
                record = shard_record(db, site, match, shard)
            yield "".join(write(*found) for found in selected_episodes(record, wanted))

    media_type = notation.media_type if notation else "application/jsonl"
    return Download(f"{match.id}.{suffix}", media_type, chunks())


def download_suffixes(game: Game) -> list[str]:
    return ["jsonl", *([game.notation.suffix.lstrip(".")] if isinstance(game, HasNotation) else [])]


def _line(game: Game, match: Match, number: int, episode: Episode, inspected: list[bool]) -> Json:
    notes = {at: note for at, note in episode.notes.items() if inspected[episode.occupants[at[1]]]}
    line = episode_json(
        game, number, replace(episode, notes=notes), [dict(tag) for tag in match.agents]
    )
    return {"match_id": match.id, **line}
