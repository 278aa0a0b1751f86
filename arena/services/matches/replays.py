"""Episodes, rebuilt from their records."""

from functools import lru_cache

from pydantic import BaseModel, Field

from arena.agents.llm.prompt import full_prompt
from arena.engine.record import Episode, Record
from arena.engine.replay import Frame, replay
from arena.errors import BadInput, NotFound
from arena.games.registry import load_game
from arena.reports.endings import cut_short, episode_ending, episode_headline, seat_names_in
from arena.services.access import Viewer
from arena.services.matches.journal import read_moves, resume
from arena.services.matches.read import may_inspect
from arena.services.site import Site
from arena.store.blobs import Blobs
from arena.store.database import Transaction, fetch
from arena.store.shapes import NameTag
from arena.store.statuses import OPEN
from arena.store.tables import Agent, Match, Shard


class Briefing(BaseModel):
    """What an LLM is sent with every move, and its notes leave out."""

    system: str | None
    rules: str


class Replay(BaseModel):
    match_id: str
    game: str
    episode: int
    seats: list[NameTag]
    seat_names: list[str]
    player_names: list[str] = Field(description="The same, unless a talking game dealt them names.")
    finished: bool
    returns: list[float] | None
    ending: str | None
    headline: str | None = Field(description="The ending, by the `player_names`.")
    cut_short: str | None = Field(description="Why an episode that is unfinished will stay so.")
    briefings: dict[int, Briefing] = Field(description="By seat, for your own LLMs.")
    drawing: str | None = Field(description="The module of the viewer that draws the frames.")
    frames: list[Frame]


def get_replay(
    db: Transaction,
    site: Site,
    match_id: str,
    number: int,
    viewer: Viewer,
    *,
    seat: int | None = None,
) -> Replay:
    """All of a finished episode, or one `seat`'s view of it; of an open one, what is public."""
    match = fetch(db, Match, match_id)
    game, episode = load_game(match.game), find_episode(db, site, match, number)
    if seat is not None and not 0 <= seat < game.seats:
        raise BadInput(f"There is no seat {seat}. {game.name} has 0 to {game.seats - 1}.")
    seats = [match.agents[agent] for agent in episode.occupants]
    informed, inspected = list(range(game.seats)) if seat is None else [seat], []
    if episode.finished or not game.hidden_information:
        inspected = [place for place in informed if may_inspect(db, seats[place].id, viewer)]
    own = {place: db.get_one(Agent, seats[place].id) for place in inspected}
    return Replay(
        match_id=match.id,
        game=game.name,
        episode=number,
        seats=seats,
        seat_names=[game.seat_name(place) for place in range(game.seats)],
        player_names=seat_names_in(game, episode),
        headline=episode_headline(game, episode, [tag.name for tag in seats]),
        finished=episode.finished,
        returns=episode.returns if episode.finished else None,
        ending=episode_ending(game, episode, [tag.name for tag in seats]),
        cut_short=None if episode.finished or match.status in OPEN else cut_short(match.reason),
        briefings={
            place: Briefing(system=agent.options.get("system"), rules=full_prompt(game, "").strip())
            for place, agent in own.items()
            if agent.kind == "llm"
        },
        drawing=game.drawing,
        frames=replay(
            game, episode, informed=informed if episode.finished else [], notes_of=inspected
        ),
    )


def episode_seat_names(db: Transaction, site: Site, match_id: str, number: int) -> list[str]:
    match = fetch(db, Match, match_id)
    return seat_names_in(load_game(match.game), find_episode(db, site, match, number))


def has_begun(db: Transaction, match_id: str) -> bool:
    """Whether the first episode can be shown, if only as far as it has got."""
    stored = db.get(Shard, (match_id, 0))
    return fetch(db, Match, match_id).slow or (stored is not None and stored.blob is not None)


def find_episode(db: Transaction, site: Site, match: Match, number: int) -> Episode:
    plan = match.plan
    if not 0 <= number < plan.episodes:
        raise NotFound(f"There is no episode {number}. This match has 0 to {plan.episodes - 1}.")
    shard, index = plan.locate(number)
    record = shard_record(db, site, match, shard)
    if record is None:
        raise NotFound(f"Episode {number} has not been played. The match is {match.status}.")
    return record.episode(index)


def shard_record(db: Transaction, site: Site, match: Match, shard: int) -> Record | None:
    """The stored record; or for a slow shard that has none yet, what its journal holds."""
    stored = db.get(Shard, (match.id, shard))
    if stored and stored.blob:
        return _read_record(site.blobs, stored.blob)
    if not match.slow:
        return None
    moves = read_moves(db, match.id, shard)
    return resume(load_game(match.game), match.plan, shard, moves)[0]


@lru_cache(maxsize=8)
def _read_record(blobs: Blobs, blob: str) -> Record:
    return Record.from_bytes(blobs.get(blob))
