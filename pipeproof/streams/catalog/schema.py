"""The catalog's tables as they are now. A change needs a migration, and a test holds the two equal."""

from __future__ import annotations

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Dialect,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

REVISION = "1"
REVISION_TABLE = "catalog_revision"


def storable(text: str) -> str:
    """PostgreSQL holds no NUL, and neither database half a surrogate pair. Both become escapes."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace").decode()


class AnyText(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


def _text(name: str) -> Column[str]:
    return Column(name, AnyText, nullable=False)


def _key(name: str, of: str | None = None) -> Column[str]:
    references = [ForeignKey(f"catalog_{of}.name", ondelete="CASCADE")] if of else []
    return Column(name, AnyText, *references, primary_key=True)


def _application(name: str) -> Column[str]:
    return Column(name, AnyText, ForeignKey("catalog_applications.name"), nullable=False)


def _of_a_version() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["model", "version"], ["catalog_versions.model", "catalog_versions.number"])


metadata = MetaData()

applications = Table(
    "catalog_applications",
    metadata,
    _key("name"),
    Column("token_hash", AnyText, unique=True),  # null once revoked
    Column("is_admin", Boolean, nullable=False),
    _text("created"),
)
models = Table("catalog_models", metadata, _key("name"), _application("owner"))
versions = Table(  # triggers refuse to change or delete a row
    "catalog_versions",
    metadata,
    Column("model", AnyText, ForeignKey("catalog_models.name"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    _text("document"),
    _text("digest"),
    _application("author"),
    _text("created"),
)
elements = Table(  # what the versions declare, so that a search need not compile them
    "catalog_elements",
    metadata,
    _key("model"),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("place", Integer, primary_key=True, autoincrement=False),
    _text("name"),
    _text("kind"),
    _text("detail"),
    _text("definition"),
    Column("tags", JSON, nullable=False),
    _of_a_version(),
)
vocabulary = Table("catalog_vocabulary", metadata, _key("name"), _text("definition"))
definitions = Table("catalog_definitions", metadata, _key("model", "models"), _key("element"), _text("text"))
taggings = Table(
    "catalog_taggings", metadata, _key("model", "models"), _key("element"), _key("tag", "vocabulary")
)
channels = Table(
    "catalog_channels",
    metadata,
    _key("name"),
    _text("model"),
    Column("version", Integer, nullable=False),
    _text("transport"),
    _text("encoding"),
    _text("definition"),
    Column("is_open", Boolean, nullable=False),
    _application("owner"),
    _text("created"),
    _of_a_version(),
)
grants = Table(
    "catalog_grants", metadata, _key("channel", "channels"), _key("application", "applications"), _key("role")
)
views = Table(
    "catalog_views",
    metadata,
    _key("channel", "channels"),
    _key("consumer", "applications"),
    Column("attributes", JSON, nullable=False),
)
usage = Table(
    "catalog_usage",
    metadata,
    _key("channel", "channels"),
    _key("application", "applications"),
    _key("role"),
    _text("last_used"),
    Column("records", BigInteger, nullable=False),
)
counts = Table(
    "catalog_counts",
    metadata,
    _key("channel", "channels"),
    _key("source"),
    Column("records", BigInteger, nullable=False),
)
exceptions = Table(
    "catalog_exceptions",
    metadata,
    Column("place", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("channel", AnyText, ForeignKey("catalog_channels.name", ondelete="CASCADE"), nullable=False),
    _text("message_id"),
    _text("side"),
    _text("application"),
    Column("version", BigInteger),
    Column("violations", JSON, nullable=False),
    Column("payload", LargeBinary, nullable=False),
    _text("time"),
    UniqueConstraint("channel", "message_id", "side", "application"),
    Index("catalog_exceptions_in_order", "channel", "place"),
)
failures = Table(  # one row for a record and a rule, however many applications report it
    "catalog_failures", metadata, _key("channel", "channels"), _key("rule"), _key("message_id")
)
