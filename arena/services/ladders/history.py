"""Each agent's rating over time."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select

from arena.games.contract import Game
from arena.reports.leaderboard import Leaderboard
from arena.store.columns import now
from arena.store.database import Transaction, fetch
from arena.store.tables import Agent, Ladder, RatingPoint

RECENT = timedelta(days=1)


class HistoryPoint(BaseModel):
    """`value` is in the measure that the game's leaderboard is ranked by."""

    game: str
    at: datetime
    episodes: int
    value: float
    interval: tuple[float, float]
    anchored: bool = Field(True, description="If false, it is on another scale than the rest.")


def record_ratings(db: Transaction, game_key: str, board: Leaderboard) -> None:
    """A point for each agent whose games have grown by a tenth, or whose rating has moved."""
    newest = select(func.max(RatingPoint.id)).where(_on_scale(game_key))
    newest = newest.group_by(RatingPoint.agent_id)
    last = {
        p.agent_id: p for p in db.scalars(select(RatingPoint).where(RatingPoint.id.in_(newest)))
    }
    # An agent with two roles has the history of its first.
    rows = {entry.agent_id: entry for each in board.by_role()[::-1] for entry in each.entries}
    adrift = _unanchored(board)
    for entry in (each for each in rows.values() if each.agent_id not in adrift):
        value, interval = entry.estimate(board.ranked_by)
        if value is None or entry.agent_id is None or not entry.episodes:
            continue
        low, high = interval or (value, value)
        point = last.get(entry.agent_id)
        if (
            point
            and entry.episodes < 1.1 * point.episodes
            and abs(value - point.value) <= (high - low) / 4
        ):
            continue
        figures = {"episodes": entry.episodes, "value": value, "low": low, "high": high}
        db.add(RatingPoint(agent_id=entry.agent_id, game=game_key, **figures))


def rating_history(db: Transaction, agent_id: str) -> list[HistoryPoint]:
    query = select(RatingPoint, Ladder.name).join(Ladder)
    query = query.where(RatingPoint.agent_id == fetch(db, Agent, agent_id).id)
    return [_shown(point, game) for point, game in db.execute(query.order_by(RatingPoint.id))]


def earlier_ratings(db: Transaction, game: Game, board: Leaderboard) -> dict[str, float]:
    """By agent: its rating a day ago, if it had one on the scale that it has on this board."""
    old = _on_scale(game.key) & (RatingPoint.created_at < now() - RECENT)
    last = select(func.max(RatingPoint.id)).where(old).group_by(RatingPoint.agent_id)
    query = select(RatingPoint.agent_id, RatingPoint.value).where(RatingPoint.id.in_(last))
    adrift = _unanchored(board)
    return {row.agent_id: row.value for row in db.execute(query) if row.agent_id not in adrift}


def histories(
    db: Transaction, game: Game, agent_ids: Sequence[str]
) -> dict[str, list[HistoryPoint]]:
    """By agent, oldest first."""
    points: dict[str, list[HistoryPoint]] = {agent_id: [] for agent_id in agent_ids}
    query = select(RatingPoint).where(_on_scale(game.key), RatingPoint.agent_id.in_(agent_ids))
    for point in db.scalars(query.order_by(RatingPoint.id)):
        points[point.agent_id].append(_shown(point, game.name))
    return points


def _on_scale(game_key: str) -> ColumnElement[bool]:
    return (RatingPoint.game == game_key) & RatingPoint.anchored


def _unanchored(board: Leaderboard) -> set[str | None]:
    """Elo in a pool without the anchor is on another scale, and would show as a leap."""
    pools = {entry.pool for entry in board.entries if "anchor" in entry.flags}
    return {e.agent_id for e in board.entries if board.ranked_by == "elo" and e.pool not in pools}


def _shown(point: RatingPoint, game: str) -> HistoryPoint:
    return HistoryPoint(
        game=game,
        at=point.created_at,
        episodes=point.episodes,
        value=point.value,
        interval=(point.low, point.high),
        anchored=point.anchored,
    )
