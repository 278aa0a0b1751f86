"""The Python packages that an agent was offered."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("agents", sa.Column("packages", sa.JSON(), nullable=False, server_default="[]"))
