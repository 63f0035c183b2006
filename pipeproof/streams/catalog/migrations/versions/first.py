"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_IMMUTABLE = "a version in the catalog cannot be changed"


def upgrade() -> None:
    _create(
        "applications",
        _key("name"),
        sa.Column("token_hash", sa.Text, unique=True),
        _required("is_admin", sa.Boolean),
        _required("created"),
    )
    _create_models()
    _create_channels()
    _create_quality()


def _create_models() -> None:
    _create("models", _key("name"), _application("owner"))
    _create(
        "versions",
        sa.Column("model", sa.Text, sa.ForeignKey("catalog_models.name"), primary_key=True),
        _number("number"),
        *map(_required, ["document", "digest"]),
        _application("author"),
        _required("created"),
    )
    _freeze_versions()
    _create(
        "elements",
        _key("model"),
        *map(_number, ["version", "place"]),
        *map(_required, ["name", "kind", "detail", "definition"]),
        _required("tags", sa.JSON),
        _of_a_version(),
    )
    _create("vocabulary", _key("name"), _required("definition"))
    _create("definitions", _key("model", "models"), _key("element"), _required("text"))
    _create("taggings", _key("model", "models"), _key("element"), _key("tag", "vocabulary"))


def _freeze_versions() -> None:
    if op.get_bind().dialect.name == "sqlite":
        for event in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER catalog_versions_{event} BEFORE {event} ON catalog_versions"
                f" BEGIN SELECT RAISE(ABORT, '{_IMMUTABLE}'); END"
            )
        return
    op.execute(
        "CREATE OR REPLACE FUNCTION catalog_refuse_change() RETURNS trigger LANGUAGE plpgsql"
        f" AS $$ BEGIN RAISE '{_IMMUTABLE}'; END $$"
    )
    op.execute(
        "CREATE TRIGGER catalog_versions_change BEFORE UPDATE OR DELETE OR TRUNCATE ON catalog_versions"
        " EXECUTE FUNCTION catalog_refuse_change()"
    )


def _create_channels() -> None:
    _create(
        "channels",
        _key("name"),
        _required("model"),
        _required("version", sa.Integer),
        *map(_required, ["transport", "encoding", "definition"]),
        _required("is_open", sa.Boolean),
        _application("owner"),
        _required("created"),
        _of_a_version(),
    )
    _create("grants", _channel(), _key("application", "applications"), _key("role"))
    _create("views", _channel(), _key("consumer", "applications"), _required("attributes", sa.JSON))
    _create(
        "usage",
        _channel(),
        _key("application", "applications"),
        _key("role"),
        _required("last_used"),
        _required("records", sa.BigInteger),
    )


def _create_quality() -> None:
    _create("counts", _channel(), _key("source"), _required("records", sa.BigInteger))
    _create(
        "exceptions",
        sa.Column("place", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("channel", sa.Text, _cascading("channels"), nullable=False),
        *map(_required, ["message_id", "side", "application"]),
        sa.Column("version", sa.BigInteger),
        _required("violations", sa.JSON),
        _required("payload", sa.LargeBinary),
        _required("time"),
        sa.UniqueConstraint("channel", "message_id", "side", "application"),
    )
    op.create_index("catalog_exceptions_in_order", "catalog_exceptions", ["channel", "place"])
    _create("failures", _channel(), _key("rule"), _key("message_id"))


def _create(name: str, *parts: Any) -> None:
    op.create_table(f"catalog_{name}", *parts)


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _cascading(table: str) -> sa.ForeignKey:
    return sa.ForeignKey(f"catalog_{table}.name", ondelete="CASCADE")


def _key(name: str, of: str | None = None) -> sa.Column[str]:
    return sa.Column(name, sa.Text, *([_cascading(of)] if of else []), primary_key=True)


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, primary_key=True, autoincrement=False)


def _channel() -> sa.Column[str]:
    return _key("channel", "channels")


def _application(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.Text, sa.ForeignKey("catalog_applications.name"), nullable=False)


def _of_a_version() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["model", "version"], ["catalog_versions.model", "catalog_versions.number"]
    )
