"""The ledger's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    Float,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0001"
metadata = MetaData()

stories = Table(
    "stories",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("head", String(32)),
    Column("created", Float, nullable=False),
    UniqueConstraint("owner", "name", name="one_story_per_name"),
)

turns = Table(
    "turns",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("story", ForeignKey("stories.id"), nullable=False, index=True),
    Column("parent", ForeignKey("turns.id")),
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
)

# A cast is stored in pages named by their content, so a turn adds only the pages that it changed.
cast_pages = Table(
    "cast_pages",
    metadata,
    Column("story", ForeignKey("stories.id"), primary_key=True),
    Column("key", String(32), primary_key=True),
    Column("characters", JSON, nullable=False),
)

# Jobs name their story by owner and name, because a story exists only once a turn has succeeded.
jobs = Table(
    "jobs",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("story_name", Text, primary_key=True),
    Column("key", String(64), primary_key=True),
    Column("status", String(16), nullable=False),
    Column("progress", Text, nullable=False),
    Column("turn", ForeignKey("turns.id")),
    Column("reply", Text),
    Column("updated", Float, nullable=False),
)

drawings = Table(
    "drawings",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("key", String(64), primary_key=True),
    Column("value", JSON, nullable=False),
    Column("created", Float, nullable=False),
)
