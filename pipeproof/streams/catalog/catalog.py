"""The catalog, put together from its parts."""

from __future__ import annotations

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Literal, Self

from pipeproof.errors import PipeproofError
from pipeproof.streams import records
from pipeproof.streams.catalog import documents, glossary, schema
from pipeproof.streams.catalog.applications import Applications, issue_first_token
from pipeproof.streams.catalog.channels import Channels, move_contract
from pipeproof.streams.catalog.compare import Comparison, compare
from pipeproof.streams.catalog.control import Control
from pipeproof.streams.catalog.database import Database
from pipeproof.streams.catalog.entries import Registration
from pipeproof.streams.catalog.errors import not_found
from pipeproof.streams.catalog.lineage import Lineage
from pipeproof.streams.catalog.models import Models, add_version, default_name
from pipeproof.streams.catalog.quality import QualityRepository
from pipeproof.streams.catalog.store import route
from pipeproof.streams.catalog.uploads import read_upload


class Catalog(Applications, Models, glossary.Glossary, Channels, Control, QualityRepository, Lineage):
    """A catalog in a SQLite file or in PostgreSQL, used as the application whose token is given.

    Threads may share it. Each call is one transaction, and checks the token anew.
    """

    def __init__(self, location: str | Path, token: str | None = None) -> None:
        self._database, self._token = Database(location), token
        try:
            self._database.open()
        except PipeproofError:
            self.close()
            raise

    @staticmethod
    def create(location: str | Path) -> str:
        """Makes an empty catalog. Returns the token of its administrator."""
        database = Database(location)
        try:
            with database.creating() as connection:
                connection.execute(schema.vocabulary.insert().values(list(glossary.FIRST_TAGS.items())))
                return issue_first_token(connection)
        finally:
            database.close()

    @staticmethod
    def recover(location: str | Path) -> str:
        """Replaces the first administrator's token. It takes the right to write to the database itself."""
        with Catalog(location) as catalog, catalog._database.transaction("change") as connection:
            return issue_first_token(connection)

    def using(self, token: str | None) -> Self:
        """The same catalog, as another application."""
        other = copy.copy(self)
        other._token = token
        return other

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @route("POST", "/models")
    def upload(
        self,
        text: str,
        format: Literal["use", "ecore", "json"] = "use",
        name: str | None = None,
        record: str | None = None,
        channel: str | None = None,
        accept_undecided: bool = False,
    ) -> Registration:
        """Register the text of a model as its next version, and as the contract of any channel named.

        If the channel refuses it, nothing is registered.
        """
        self.caller()  # compile nothing for a stranger
        model = read_upload(text, format, record)
        with self._acting() as work:
            name = name or (work.channel(channel).model if channel else default_name(model))
            version = add_version(work, model, name)
            if channel:
                move_contract(work, channel, str(version), accept_undecided)
            return version

    def register(
        self,
        path: str | Path,
        name: str | None = None,
        record: str | None = None,
        channel: str | None = None,
        accept_undecided: bool = False,
        note: Callable[[str], None] = lambda text: None,
    ) -> Registration:
        """As `upload`, for any file that holds a record model."""
        text = records.dumps(records.load_record_model(Path(path), record, note))
        return self.upload(text, "json", name, None, channel, accept_undecided)

    @route("GET", "/comparison")
    def compare(self, old: str, new: str) -> Comparison:
        """List the changes between two versions, and whether each could break a consumer."""
        return compare(self.model(old), self.model(new))

    def contract(self, channel: str, version: int | None = None) -> records.RecordModel:
        """The channel's contract, or another version of its model."""
        entry = self.channel(channel)
        return self.model(f"{entry.model}@{entry.version if version is None else version}")

    def view(self, channel: str, consumer: str) -> tuple[records.RecordModel, int]:
        """What a consumer reads, and the number of the version that it is cut from."""
        entry = self.channel(channel)
        views = {member.application: member.view for member in entry.having("consumer")}
        if consumer not in views:
            raise not_found(f"consumer of {channel} named", consumer, views)
        return documents.view_of(self.model(entry.contract), views[consumer], consumer), entry.version
