"""Several machines may share a ledger."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Float, Index, Integer, String, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("leases", Column("expires", Float))
    op.create_index("ix_leases_expires", "leases", ["expires"])
    op.create_index("leases_by_story", "leases", ["owner", "story_name"])
    op.create_index("turns_by_child", "turns", ["parent"])
    op.create_index("jobs_by_turn", "jobs", ["turn"])
    op.create_table("pairing", Column("id", String(32), primary_key=True), Column("images", Text))
    op.create_table(
        "tickets",
        Column("number", BigInteger, primary_key=True),
        Column("job", String(32), nullable=False, index=True),
        Column("owner", Text, nullable=False),
        Column("story_name", Text, nullable=False),
        Column("asked", Text, nullable=False),
        Column("task", JSON),
        Column("holder", String(32), nullable=False),
        Column("renewed", Float, nullable=False),
        Column("takeovers", Integer, nullable=False),
        Column("status", String(16), nullable=False),
        Column("stopping", Boolean, nullable=False),
        Column("reported", Integer, nullable=False),
        Column("progress", JSON, nullable=False),
        Column("ending", JSON),
        Column("ended", Float),
        Index("tickets_by_end", "ended", "owner"),
        Index("tickets_by_story", "owner", "story_name", "ended"),
    )
    op.create_table(
        "notes",
        Column("key", String(64), primary_key=True),
        Column("content", JSON, nullable=False),
        Column("written", Float, nullable=False, index=True),
    )
