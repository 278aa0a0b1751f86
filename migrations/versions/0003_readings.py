"""Profiles say how a file was read, and a question may list readings. No table changes."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """The new revision alone makes an older release refuse fields that it would ignore."""
