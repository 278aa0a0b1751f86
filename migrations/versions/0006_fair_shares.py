"""Whose work each job is, and how much of the workers' time each share has had."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

RENUMBERED = {0: 1, 1: 2, 2: 5, 3: 4, 4: 3, 5: 7, 6: 8}
jobs = sa.table("jobs", *map(sa.column, ("subject", "priority", "account")))
matches = sa.table(
    "matches", *map(sa.column, ("id", "tournament_id", "requester_id", "game", "account"))
)


def upgrade() -> None:
    op.create_table(
        "usage",
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("priority", sa.BigInteger(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("recent_seconds", sa.Double(), nullable=False),
        sa.Column("day_seconds", sa.Double(), nullable=False),
        sa.Column("job_seconds", sa.Double()),
        sa.PrimaryKeyConstraint("account", "priority", "queue", name="pk_usage"),
    )
    for table, name, kind, default in (
        ("users", "over_quota", sa.Boolean(), sa.false()),
        ("matches", "account", sa.Text(), ""),
        ("jobs", "account", sa.Text(), ""),
        ("jobs", "endpoints", sa.Text(), ""),
        ("jobs", "seconds", sa.Double(), "0"),
        ("jobs", "paused", sa.Boolean(), sa.false()),
    ):
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=default))
    op.add_column("jobs", sa.Column("expected_seconds", sa.Double()))
    op.add_column("jobs", sa.Column("progressed_at", sa.DateTime()))
    op.drop_column("jobs", "sent_at")
    op.drop_index("ix_jobs_status_priority_id", "jobs")
    columns = ["status", "queue", "priority", "account", "endpoints", "id", "run_at"]
    op.create_index("ix_jobs_by_share", "jobs", columns)

    whose = sa.func.coalesce(matches.c.tournament_id, matches.c.requester_id, matches.c.game)
    op.execute(matches.update().values(account=whose))
    of_match = sa.select(matches.c.account).where(matches.c.id == jobs.c.subject).scalar_subquery()
    op.execute(
        jobs.update().values(
            account=sa.func.coalesce(of_match, jobs.c.subject),
            priority=sa.case(RENUMBERED, value=jobs.c.priority),
        )
    )
