"""A match's live events: numbered rows that workers append and any server can stream."""

import json
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select

from arena.engine.record import Record
from arena.engine.replay import last_frame, replay
from arena.engine.tally import Tally
from arena.games.contract import Game
from arena.reports.numbers import digits_for, number, typeset, whole
from arena.store.database import Transaction, fetch
from arena.store.statuses import OPEN
from arena.store.tables import Event, Json, Match

EventKind = Literal["frame", "progress", "end"]
EVENTS_AT_ONCE = 500


@dataclass(frozen=True)
class LiveEvent:
    number: int
    kind: str
    data: str


def add_event(db: Transaction, match: Match, kind: EventKind, data: Json) -> None:
    """The match must be locked, so that events commit in the order of their numbers."""
    match.last_event += 1
    text = json.dumps(data, separators=(",", ":"))
    db.add(Event(match_id=match.id, number=match.last_event, kind=kind, data=text))


def add_progress(db: Transaction, match: Match, tally: Tally) -> None:
    """`text` has the same figures, as the match's page writes them."""
    digits = digits_for(agent.returns.mean for agent in tally.agents)
    score, written = [], []
    for agent in tally.agents:
        mean, counts = agent.returns.mean, agent.model_dump(include={"wins", "draws", "losses"})
        score.append({"mean_return": mean, **counts})
        texts = {name: whole(count) for name, count in counts.items()}
        written.append({"mean_return": typeset(number(mean, digits)), **texts})
    text = {"episodes": whole(tally.episodes), "agents": written}
    figures = {"episodes": tally.episodes, "planned": match.plan.episodes, "agents": score}
    add_event(db, match, "progress", {**figures, "text": text})


def sample_frames(
    game: Game, record: Record, first: int, *, since: int, follow: bool
) -> list[Json]:
    """An episode's public frames `since` a turn; with `follow`, of the next once it is over."""
    shown = []
    for index in range(first, len(record)):
        episode = record.episode(index)
        frames = replay(game, episode, informed=[], since=since if index == first else 0)
        if episode.finished and game.hidden_information:
            frames[-1] = last_frame(game, episode)
        label = {"episode": index, "seats": episode.occupants}
        shown += [{**label, **frame.model_dump(mode="json")} for frame in frames]
        if not (follow and episode.finished and index + 1 < len(record)):
            break
        # By now the next may be over too; spectators want the one that is being played.
        if record.finished[index + 1 :].all():
            break
    return shown


def add_frames(db: Transaction, match: Match, frames: list[Json]) -> None:
    """Those that the stream has not carried yet."""
    for frame in frames:
        if (frame["episode"], frame["index"]) >= (match.shown_episode, match.shown_frames):
            add_event(db, match, "frame", frame)
            match.shown_episode, match.shown_frames = frame["episode"], frame["index"] + 1


def events_after(db: Transaction, match_id: str, number: int) -> tuple[list[LiveEvent], bool]:
    """The next events, and whether more can follow them."""
    match = fetch(db, Match, match_id)
    query = select(Event.number, Event.kind, Event.data).where(Event.match_id == match_id)
    rows = db.execute(
        query.where(Event.number > number).order_by(Event.number).limit(EVENTS_AT_ONCE)
    )
    events = [LiveEvent(*row) for row in rows]
    reached = events[-1].number if events else number
    return events, match.status in OPEN or reached < match.last_event
