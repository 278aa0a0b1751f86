"""A match's finished episodes, written out as a file."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace

from arena.engine.record import Episode
from arena.errors import BadInput
from arena.games.arrays import Json
from arena.games.contract import Game
from arena.games.optional import HasNotation
from arena.games.registry import load_game
from arena.local.episode_files import episode_json
from arena.services.access import Viewer
from arena.services.matches.episodes import (
    EpisodeFilter,
    played_shards,
    seat_names,
    selected_episodes,
)
from arena.services.matches.read import may_inspect
from arena.services.matches.replays import shard_record
from arena.services.site import Site
from arena.store.database import fetch
from arena.store.tables import Match


@dataclass(frozen=True)
class Download:
    filename: str
    media_type: str
    chunks: Iterator[str]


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
            return notation.write(
                episode.actions.tolist(), seat_names(match, episode), episode.returns
            )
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
