"""Tallies gain adjusted returns, and journalled moves their weights. Both are optional JSON."""

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """No table changes: the revision makes older releases refuse the database."""
