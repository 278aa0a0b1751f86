"""How each match ended and why one waits; tokens that are reserved; ratings that are settled."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

JSON = sa.JSON(none_as_null=True)
matches = sa.table(
    "matches",
    *map(sa.column, ("id", "status", "reason", "outcome")),
    *(sa.column(name, JSON) for name in ("agents", "failed")),
)
tournaments = sa.table(
    "tournaments",
    *map(sa.column, ("id", "status")),
    *(sa.column(name, JSON) for name in ("pairings", "standings")),
)


def upgrade() -> None:
    op.add_column("agents", sa.Column("stoppage", sa.Text()))
    op.add_column(
        "agents", sa.Column("reserved_tokens", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("agents", sa.Column("reserved_until", sa.DateTime()))
    op.add_column("entries", sa.Column("settled_at", sa.DateTime()))
    op.add_column("matches", sa.Column("outcome", sa.Text()))
    op.add_column("matches", sa.Column("failed", JSON))
    op.add_column("matches", sa.Column("stoppage", JSON))
    _name_outcomes(op.get_bind())
    _name_walkovers(op.get_bind())


def _name_outcomes(db: sa.Connection) -> None:
    """A match that an agent could not finish said so only in its reason."""
    for status, outcome in (
        ("finished", "played"),
        ("failed", "error"),
        ("cancelled", "cancelled"),
    ):
        db.execute(matches.update().where(matches.c.status == status).values(outcome=outcome))
    ended = matches.c.status.in_(["finished", "failed"])
    for match in db.execute(sa.select(matches).where(ended, matches.c.reason.is_not(None))).all():
        failed = [
            a["id"]
            for a in match.agents
            if match.reason.startswith(f"{a['name']} could not play on")
        ]
        if failed:
            change = matches.update().where(matches.c.id == match.id)
            db.execute(change.values(outcome="walkover", failed=failed[:1]))


def _name_walkovers(db: sa.Connection) -> None:
    """An unplayed pairing went against whoever had withdrawn. Standings are left as they are."""
    for tournament in db.execute(sa.select(tournaments)).all():
        withdrawn = {row["entrant"] for row in tournament.standings if row["withdrawn"]}
        pairings = [
            each
            | {"failed": [name for name in (each["first"], each["second"]) if name in withdrawn]}
            if each["decided"] and each["second"] and each["score"] is None
            else each
            for each in tournament.pairings
        ]
        change = tournaments.update().where(tournaments.c.id == tournament.id)
        db.execute(change.values(pairings=pairings))
