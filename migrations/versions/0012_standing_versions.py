"""The version that an owner chose, each version's rating, and a provider that is being retried."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column(
        "agents", sa.Column("chosen", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("agents", sa.Column("retry_reason", sa.Text()))
    op.add_column("agents", sa.Column("retrying_until", sa.DateTime()))
    for name in ("rating", "rating_low", "rating_high"):
        op.add_column("entries", sa.Column(name, sa.Double()))
