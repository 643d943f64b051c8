"""The ledger's tables. A change here needs a migration in `migrations/versions`."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    UniqueConstraint,
)

from theatergen.memory.text import Words

REVISION = "0003"
metadata = MetaData()

stories = Table(
    "stories",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", Words, nullable=False),
    Column("name", Words, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("head", String(32)),
    Column("tip", String(32)),  # the turn that redo leads towards
    Column("created", Float, nullable=False),
    UniqueConstraint("owner", "name", name="one_story_per_name"),
)

turns = Table(
    "turns",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("story", ForeignKey("stories.id"), nullable=False),
    Column("parent", ForeignKey("turns.id")),
    Column("number", Integer, nullable=False),
    Column("token", String(32), nullable=False, unique=True),
    Column("text", Words, nullable=False),
    Column("book", JSON, nullable=False),
    Column("cast_pages", JSON, nullable=False),
    Column("focus", JSON, nullable=False),
    Column("repairs", JSON, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("picture", JSON),
    Column("created", Float, nullable=False),
    Column("page", JSON),
    Index("turns_by_parent", "story", "parent"),
    Index("turns_by_child", "parent"),
)

cast_pages = Table(
    "cast_pages",
    metadata,
    Column("story", ForeignKey("stories.id"), primary_key=True),
    Column("key", String(32), primary_key=True),
    Column("content", JSON, nullable=False),
)

# Jobs name their story by owner and name, because a story exists only once a turn has succeeded.
jobs = Table(
    "jobs",
    metadata,
    Column("owner", Words, primary_key=True),
    Column("story_name", Words, primary_key=True),
    Column("key", String(64), primary_key=True),
    Column("status", String(16), nullable=False),
    Column("progress", Words, nullable=False),
    Column("turn", ForeignKey("turns.id")),
    Column("reply", Words),
    Column("updated", Float, nullable=False),
    Index("jobs_by_turn", "turn"),
)

drawings = Table(
    "drawings",
    metadata,
    Column("owner", Words, primary_key=True),
    Column("key", String(64), primary_key=True),
    Column("id", String(32), nullable=False),  # as a holder of its picture
    Column("value", JSON, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("story_name", Words),  # the last to use it
    Column("used", Float, nullable=False),
    Index("drawings_by_age", "owner", "used"),
    Index("drawings_by_story", "owner", "story_name"),
)

cache_sizes = Table(
    "cache_sizes",
    metadata,
    Column("owner", Words, primary_key=True),
    Column("bytes", BigInteger, nullable=False),
)

# Who needs which picture. A holder is a story, a drawing in the cache or a lease.
uses = Table(
    "uses",
    metadata,
    Column("holder", String(32), primary_key=True),
    Column("image", String(32), primary_key=True, index=True),
)

# Holders that last only as long as a process has their lock.
leases = Table(
    "leases",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("owner", Words),
    Column("story_name", Words),
    Column("job", String(64)),
    Column("waiting", Float),  # since when other writers have kept getting in first
    Column("expires", Float, index=True),
    Index("leases_by_story", "owner", "story_name"),
)

# One row: the ledger's id, and the image store that bears it.
pairing = Table(
    "pairing",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("images", Words),
)

# The two tables below expire, and are used only where several machines share the ledger.

# Each queued job's place in its story's line, and all that other processes know of it.
tickets = Table(
    "tickets",
    metadata,
    Column("number", BigInteger, primary_key=True),
    Column("job", String(32), nullable=False, index=True),
    Column("owner", Words, nullable=False),
    Column("story_name", Words, nullable=False),
    Column("asked", Words, nullable=False),
    Column("task", JSON(none_as_null=True)),  # the work, if another process could do it
    Column("holder", String(32), nullable=False),  # the process that does it
    Column("renewed", Float, nullable=False),
    Column("takeovers", Integer, nullable=False),
    Column("status", String(16), nullable=False),
    Column("stopping", Boolean, nullable=False),
    Column("reported", Integer, nullable=False),  # how many events there have been
    Column("progress", JSON, nullable=False),
    Column("ending", JSON),
    Column("ended", Float),
    Index("tickets_by_end", "ended", "owner"),
    Index("tickets_by_story", "owner", "story_name", "ended"),
)

notes = Table(
    "notes",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("content", JSON, nullable=False),
    Column("written", Float, nullable=False, index=True),
)
