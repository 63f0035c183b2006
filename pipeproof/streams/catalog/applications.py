"""Applications and their tokens. A token is shown once, and only its hash is kept."""

from __future__ import annotations

import secrets

import sqlalchemy as sa

from pipeproof.errors import PipeproofError
from pipeproof.streams.catalog import schema
from pipeproof.streams.catalog.entries import Application
from pipeproof.streams.catalog.store import Row, Store, check_new_name, hashed, route, timestamp

FIRST_ADMIN = "admin"


class Applications(Store):
    @route("GET", "/applications")
    def applications(self) -> list[Application]:
        """List the applications."""
        with self._reading() as work:
            return sorted(map(_entry, work.rows(schema.applications)), key=lambda each: each.name)

    @route("GET", "/caller", is_private=True)
    def caller(self) -> Application:
        """Tell whose the token is."""
        with self._acting("read") as work:
            return _entry(work.application(work.caller))

    @route("POST", "/applications")
    def add_application(self, name: str, is_admin: bool = False) -> str:
        """Add an application. Returns its token."""
        token = new_token()
        with self._acting() as work:
            work.require_admin("add an application")
            check_new_name(work, schema.applications, "an application", name)
            work.add(
                schema.applications,
                name=name,
                token_hash=hashed(token),
                is_admin=is_admin,
                created=timestamp(),
            )
        return token

    @route("POST", "/applications/{application}/token")
    def rotate(self, application: str) -> str:
        """Issue a new token, which is returned. The old one stops working."""
        token = new_token()
        with self._acting() as work:
            if application != work.caller:
                work.require_admin("replace the token of another application")
            work.update(schema.applications, work.application(application).name, token_hash=hashed(token))
        return token

    @route("DELETE", "/applications/{application}/token")
    def revoke(self, application: str) -> None:
        """Revoke a token. The application keeps its roles and views, for when it gets a new one."""
        with self._acting() as work:
            if application != work.caller:
                work.require_admin("revoke the token of another application")
            work.update(schema.applications, work.application(application).name, token_hash=None)
            if not any(row.token_hash for row in work.rows(schema.applications, is_admin=True)):
                hint = f"To replace it, run: pipeproof catalog app rotate {application}"
                raise PipeproofError("this is the token of the last administrator", hint=hint)


def new_token() -> str:
    return f"ppt_{secrets.token_urlsafe(32)}"


def issue_first_token(connection: sa.Connection) -> str:
    """For whoever can write to the database itself, and so could do anything anyway."""
    token, table = new_token(), schema.applications
    if not connection.execute(
        table.update().filter_by(name=FIRST_ADMIN).values(token_hash=hashed(token))
    ).rowcount:
        values = {"name": FIRST_ADMIN, "token_hash": hashed(token), "is_admin": True, "created": timestamp()}
        connection.execute(table.insert().values(values))
    return token


def _entry(row: Row) -> Application:
    return Application(row.name, row.is_admin, row.token_hash is None, row.created)
