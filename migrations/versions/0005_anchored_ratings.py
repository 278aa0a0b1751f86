"""Which points of a history are on the anchor's scale; the LLMs that a tournament left out."""

import json
from collections import Counter, defaultdict
from datetime import datetime

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

ANCHOR = "house-random"
ladders = sa.table("ladders", sa.column("game"), sa.column("board"))
entries = sa.table("entries", *map(sa.column, ("agent_id", "game", "on_ladder")))
matches = sa.table(
    "matches",
    *map(sa.column, ("id", "game", "status", "rated")),
    *(sa.column(name, sa.JSON) for name in ("agents", "plan", "tally")),
    sa.column("updated_at", sa.DateTime),
)
points = sa.table(
    "rating_points",
    *map(sa.column, ("id", "agent_id", "game", "episodes")),
    sa.column("created_at", sa.DateTime),
    sa.column("anchored", sa.Boolean),
)


def upgrade() -> None:
    op.add_column(
        "tournaments", sa.Column("left_out", sa.JSON(), nullable=False, server_default="[]")
    )
    op.add_column(
        "rating_points",
        sa.Column("anchored", sa.Boolean(), nullable=False, server_default=sa.true()),
    )
    db = op.get_bind()
    for game, board in db.execute(sa.select(ladders)).all():
        if board and json.loads(board)["ranked_by"] == "elo":
            _mark_unanchored(db, game)


def _mark_unanchored(db: sa.Connection, game: str) -> None:
    linked, histories = _first_linked(db, game), defaultdict(list)
    own = sa.select(points).filter_by(game=game).where(points.c.agent_id != ANCHOR)
    for point in db.execute(own.order_by(points.c.id)):
        histories[point.agent_id].append(point)
    for agent, history in histories.items():
        adrift = history
        if agent in linked:
            moment, episodes = linked[agent]
            before = sum(point.created_at < moment for point in history)
            # One more may come from a board that was being worked out just then. Its leap would
            # have added a point, so the last is never such a one.
            count = min(before + 1, max(before, len(history) - 1))
            adrift = [point for point in history[:count] if point.episodes <= episodes]
        for point in adrift:
            db.execute(points.update().where(points.c.id == point.id).values(anchored=False))


def _first_linked(db: sa.Connection, game: str) -> dict[str, tuple[datetime, int]]:
    """By agent: when results first linked it to the anchor, and its episodes before then."""
    rated = set(db.scalars(sa.select(entries.c.agent_id).filter_by(game=game, on_ladder=True)))
    results = sa.select(matches).filter_by(game=game, status="finished", rated=True)
    pools = {agent: {agent} for agent in rated}
    linked: dict[str, tuple[datetime, int]] = {}
    episodes: Counter[str] = Counter()
    longest: Counter[object] = Counter()
    for match in db.execute(results.order_by(matches.c.updated_at, matches.c.id)):
        pair = frozenset(tag["id"] for tag in match.agents)
        if len(pair) != 2 or not pair <= rated or not match.tally["blocks"]:
            continue
        first, second = (pools[agent] for agent in pair)
        if first is not second:
            pool = first | second
            pools |= dict.fromkeys(pool, pool)
            for agent in pool - linked.keys() if ANCHOR in pool else ():
                linked[agent] = match.updated_at, episodes[agent]
        # Of a pair's matches with one seed, only the longest is rated.
        fresh = max(match.tally["episodes"] - longest[pair, match.plan["seed"]], 0)
        longest[pair, match.plan["seed"]] += fresh
        episodes.update(dict.fromkeys(pair, fresh))
    return linked
