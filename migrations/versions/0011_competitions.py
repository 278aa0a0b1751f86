"""Competitions with their phases and teams, and what a hidden phase hides."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _create(table: str, key: list[str], references: dict[str, str], *items: Any) -> None:
    identity = [_required("id"), _required("created_at", sa.DateTime)] if key == ["id"] else []
    foreign = [
        sa.ForeignKeyConstraint([column], [f"{other}.id"], name=op.f(f"fk_{table}_{column}"))
        for column, other in references.items()
    ]
    primary = sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{table}"))
    op.create_table(table, *identity, *items, *foreign, primary)


def upgrade() -> None:
    _create(
        "competitions",
        ["id"],
        {},
        _required("name"),
        _required("rules"),
        _required("terms", sa.JSON),
    )
    _create(
        "phases",
        ["id"],
        {"competition_id": "competitions"},
        *(_required(name) for name in ("competition_id", "name")),
        *(_required(name, sa.DateTime) for name in ("opens", "closes")),
        *(_required(name, sa.Boolean) for name in ("hidden", "practice", "starting")),
        *(_required(name, sa.BigInteger) for name in ("episodes", "rounds", "replays")),
        *(_required(name, sa.JSON) for name in ("games", "opponents", "lineup")),
        sa.Column("per_day", sa.BigInteger),
        sa.Column("frozen_at", sa.DateTime),
        sa.Column("final", sa.BigInteger),
        sa.Column("reason", sa.Text),
        sa.UniqueConstraint("competition_id", "name", name=op.f("uq_phases_competition_id_name")),
    )
    _create(
        "teams",
        ["id"],
        {"competition_id": "competitions"},
        *(_required(name) for name in ("competition_id", "name")),
        sa.Column("disqualified", sa.Text),
        sa.UniqueConstraint("competition_id", "name", name=op.f("uq_teams_competition_id_name")),
    )
    _create(
        "memberships",
        ["competition_id", "user_id"],
        {"competition_id": "competitions", "user_id": "users", "team_id": "teams"},
        *(_required(name) for name in ("competition_id", "user_id", "team_id")),
    )
    _create(
        "team_invitations",
        ["team_id", "user_id"],
        {"team_id": "teams", "user_id": "users"},
        *(_required(name) for name in ("team_id", "user_id")),
    )
    _create(
        "slots",
        ["phase_id", "team_id"],
        {"phase_id": "phases", "team_id": "teams", "agent_id": "agents"},
        *(_required(name) for name in ("phase_id", "team_id")),
        sa.Column("closes", sa.DateTime),
        sa.Column("agent_id", sa.Text),
        _required("frozen", sa.Boolean),
        _required("members", sa.JSON),
    )
    for table in ("tournaments", "matches", "entries", "agents", "ladders"):
        op.add_column(table, sa.Column("hidden_by", sa.Text))
    op.add_column("agents", sa.Column("team_id", sa.Text))
    op.create_index("ix_agents_team_id", "agents", ["team_id"])
    for column in (
        sa.Column("phase_id", sa.Text),
        sa.Column("round", sa.BigInteger),
        sa.Column("practice", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("guests", sa.JSON, nullable=False, server_default="[]"),
    ):
        op.add_column("tournaments", column)
    rounds = ["phase_id", "round", "game"]
    op.create_index("ix_tournaments_phase_id_round_game", "tournaments", rounds, unique=True)
    op.create_index("ix_tournaments_hidden_by", "tournaments", ["hidden_by"])
