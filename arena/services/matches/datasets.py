"""A match's episodes for training. They tell no more than its replays and transcripts do."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from pydantic import BaseModel, Field

from arena.agents.spec import AgentSpec
from arena.errors import BadInput
from arena.games.contract import Game, role_names
from arena.games.registry import load_game
from arena.local.publishing import tables
from arena.local.publishing.chat import Llms, chat_lines
from arena.local.publishing.sources import Played, Wanted, played_in
from arena.local.publishing.steps import Layout
from arena.services.access import Viewer
from arena.services.entries import agent_id_of
from arena.services.matches.episodes import Download, EpisodeFilter, played_shards
from arena.services.matches.read import may_inspect
from arena.services.matches.replays import shard_record
from arena.services.site import Site
from arena.store.database import Transaction, fetch
from arena.store.tables import Agent, Match

MEDIA_TYPES = {"jsonl": "application/jsonl", "parquet": "application/vnd.apache.parquet"}


class DatasetFilter(BaseModel):
    agent: list[str] = Field([], max_length=100, description="Only the moves of these ids.")
    view: str | None = Field(None, description="For Parquet. By default, the game's first.")
    role: str | None = Field(None, description="For Parquet, where the roles' spaces differ.")


def download_dataset(
    site: Site, match_id: str, wanted: DatasetFilter, viewer: Viewer, *, suffix: str
) -> Download:
    """The chunks hold one shard in memory at a time, and no transaction between shards."""
    if suffix not in MEDIA_TYPES:
        raise BadInput(f"A dataset cannot be written as {suffix!r}. Use jsonl or parquet.")
    with site.database.reading() as db:
        match = fetch(db, Match, match_id)
        shards, llms = played_shards(db, match, EpisodeFilter()), _own_llms(db, match, viewer)
    ids = {agent_id_of(each) for each in wanted.agent} or {tag.id for tag in match.agents}
    chosen = [tag.id in ids and (suffix != "jsonl" or tag.id in llms) for tag in match.agents]

    def episodes() -> Iterator[Played]:
        for shard in shards if any(chosen) else ():
            with site.database.reading() as db:
                record = shard_record(db, site, match, shard)
            names = [tag.name for tag in match.agents]
            for played in played_in(record, match.id, names, Wanted()) if record else ():
                occupants = enumerate(played.episode.occupants)
                if seats := [seat for seat, agent in occupants if chosen[agent]]:
                    yield replace(played, seats=seats)

    chunks: Iterator[bytes]
    if suffix == "jsonl":
        known = Llms({}, list(llms.values()))
        chunks = filter(None, (b"".join(chat_lines(played, known)) for played in episodes()))
    else:
        Layout.of(load_game(match.game), wanted.role, wanted.view)
        chunks = tables.as_parquet(tables.tables_of(episodes(), wanted.role, wanted.view))
    # Once the download has begun, it is too late for a refusal.
    first = next(chunks, b"")
    return Download(f"{match.id}-dataset.{suffix}", MEDIA_TYPES[suffix], chain([first], chunks))


def offered_datasets(
    db: Transaction, match_id: str, game: Game, viewer: Viewer
) -> list[tuple[str, str | None]]:
    """The suffix and the role of each that this viewer can download."""
    offers: list[tuple[str, str | None]] = []
    if _own_llms(db, fetch(db, Match, match_id), viewer):
        offers.append(("jsonl", None))
    if tables.has_parquet() and all(role.views for role in game.roles):
        roles = [None] if Layout.roles_agree(game.roles) else role_names(game)
        offers += [("parquet", role) for role in roles]
    return offers


def _own_llms(db: Transaction, match: Match, viewer: Viewer) -> dict[str, AgentSpec]:
    agents = (db.get_one(Agent, tag.id) for tag in match.agents)
    return {
        agent.id: AgentSpec("llm", agent.source, agent.options)
        for agent in agents
        if agent.kind == "llm" and may_inspect(db, agent.id, viewer)
    }
