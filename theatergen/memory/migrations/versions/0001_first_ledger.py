"""The first ledger."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Column, Float, ForeignKey, Index, Integer, String, Text, UniqueConstraint

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stories",
        Column("id", String(32), primary_key=True),
        Column("owner", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("seed", BigInteger, nullable=False),
        Column("head", String(32)),
        Column("tip", String(32)),
        Column("created", Float, nullable=False),
        UniqueConstraint("owner", "name", name="one_story_per_name"),
    )
    op.create_table(
        "turns",
        Column("id", String(32), primary_key=True),
        Column("story", String(32), ForeignKey("stories.id"), nullable=False),
        Column("parent", String(32), ForeignKey("turns.id")),
        Column("number", Integer, nullable=False),
        Column("token", String(32), nullable=False, unique=True),
        Column("text", Text, nullable=False),
        Column("book", JSON, nullable=False),
        Column("cast_pages", JSON, nullable=False),
        Column("focus", JSON, nullable=False),
        Column("repairs", JSON, nullable=False),
        Column("attempt", Integer, nullable=False),
        Column("picture", JSON),
        Column("created", Float, nullable=False),
        Index("turns_by_parent", "story", "parent"),
    )
    op.create_table(
        "cast_pages",
        Column("story", String(32), ForeignKey("stories.id"), primary_key=True),
        Column("key", String(32), primary_key=True),
        Column("content", JSON, nullable=False),
    )
    op.create_table(
        "jobs",
        Column("owner", Text, primary_key=True),
        Column("story_name", Text, primary_key=True),
        Column("key", String(64), primary_key=True),
        Column("status", String(16), nullable=False),
        Column("progress", Text, nullable=False),
        Column("turn", String(32), ForeignKey("turns.id")),
        Column("reply", Text),
        Column("updated", Float, nullable=False),
    )
    op.create_table(
        "drawings",
        Column("owner", Text, primary_key=True),
        Column("key", String(64), primary_key=True),
        Column("id", String(32), nullable=False),
        Column("value", JSON, nullable=False),
        Column("bytes", BigInteger, nullable=False),
        Column("story_name", Text),
        Column("used", Float, nullable=False),
        Index("drawings_by_age", "owner", "used"),
        Index("drawings_by_story", "owner", "story_name"),
    )
    op.create_table(
        "cache_sizes",
        Column("owner", Text, primary_key=True),
        Column("bytes", BigInteger, nullable=False),
    )
    op.create_table(
        "uses",
        Column("holder", String(32), primary_key=True),
        Column("image", String(32), primary_key=True, index=True),
    )
    op.create_table(
        "leases",
        Column("id", String(32), primary_key=True),
        Column("owner", Text),
        Column("story_name", Text),
        Column("job", String(64)),
        Column("waiting", Float),
    )
