"""Agents that play only on request."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "agents", sa.Column("on_request", sa.Boolean(), nullable=False, server_default=sa.false())
    )
