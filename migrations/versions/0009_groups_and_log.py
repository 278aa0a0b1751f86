"""Agents' groups, and the log of lasting actions."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("agents", sa.Column("group", sa.Text()))
    op.create_table(
        "actions",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        *(
            sa.Column(n, sa.Text(), nullable=False)
            for n in ("actor", "action", "subject", "detail")
        ),
        sa.Column("scope", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_actions"),
    )
    op.create_index("ix_actions_scope", "actions", ["scope"])
