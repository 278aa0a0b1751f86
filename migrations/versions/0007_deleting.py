"""Agents and accounts that were deleted, rejected uploads that will be, and damaged files."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table, name in (("users", "deleted"), ("agents", "deleted"), ("agents", "damaged")):
        op.add_column(
            table, sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("agents", sa.Column("cleared_at", sa.DateTime()))
