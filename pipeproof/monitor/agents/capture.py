"""What the agents for databases share: the tables that they watch, and being set up and removed."""

from __future__ import annotations

import hashlib
import re
from abc import abstractmethod
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

from pipeproof.errors import PipeproofError, Position, did_you_mean, refuse_newer
from pipeproof.monitor.changes import Agent, Bookmark, Change, Note, Operation, Snapshot
from pipeproof.monitor.process import Process

FORMAT = 1
SET_UP = "Run `pipeproof monitor setup` with this model, database and state."


@dataclass(frozen=True)
class Watched:
    """A table of the database, and how its rows become changes."""

    reference: str | None
    """None for the table of the objects."""
    table: str
    """As SQL names it."""
    fields: tuple[str, ...]
    columns: tuple[str, ...]
    """One for each field, then the rest of the key."""
    key: tuple[int, ...]
    """The places of the columns that identify a row. All, in a table that has no key."""
    has_key: bool

    def changes(
        self, operation: Operation, time: int, new: Sequence[Any] | None, old_key: Sequence[Any] | None = None
    ) -> list[Change]:
        key = [new[place] for place in self.key] if new else None
        former = None if old_key is None or list(old_key) == key else old_key
        row = dict(zip(self.fields, new or (), strict=False))
        if self.reference is None:
            id = former and {self.fields[place]: cell for place, cell in zip(self.key, former, strict=True)}
            return [
                Change(operation, time, row, former=id or None) if new else Change(operation, time, id or {})
            ]
        changes = [self._of_reference("delete", time, former, former)] if former else []
        if new and key and (self.has_key or former or old_key is None):
            changes.append(self._of_reference(operation, time, new, key))
        return changes

    def _of_reference(
        self, operation: Operation, time: int, cells: Sequence[Any], key: Sequence[Any]
    ) -> Change:
        row = dict(zip(self.fields, cells, strict=False))
        return Change(operation, time, row, self.reference, ascii(list(key)) if self.has_key else None)


@dataclass(frozen=True)
class Layout:
    """What a database says of one table."""

    table: str
    columns: Sequence[str]
    primary_key: Sequence[str]
    uncaptured: Sequence[str] = ()
    """Generated columns, where the log leaves them out."""


@dataclass
class Plan:
    """What setting up or removing will do."""

    statements: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    starts_anew: bool = False
    """The objects are adopted as they are, and changes that have not been judged are dropped."""


class Capture(Agent):
    def __init__(self, label: str, process: Process, note: Note) -> None:
        self.label, self._process, self._note = label, process, note
        plain = re.sub("[^a-z0-9_]", "_", process.name.lower())[:30]
        self._name = f"pipeproof_{plain}" + (f"_{digest(process.name)}" if plain != process.name else "")

    @abstractmethod
    def plan_setup(self, bookmark: Bookmark) -> Plan:
        """Has no statements if all is in place to read on from the bookmark."""

    @abstractmethod
    def set_up(self, plan: Plan) -> AbstractContextManager[Snapshot | None]:
        """Runs the plan. If it starts anew, gives the tables as they are where the capture begins."""

    @abstractmethod
    def plan_removal(self) -> Plan: ...

    @abstractmethod
    def remove(self, plan: Plan) -> None: ...

    @abstractmethod
    def backlog(self, bookmark: Bookmark) -> str:
        """A sentence on what the database keeps for the monitor."""

    @abstractmethod
    def _layout(self, table: str) -> Layout: ...

    def _error(self, message: str, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, Position(self.label), hint)

    def _no_table(self, table: str, known: Collection[str]) -> PipeproofError:
        return self._error(f"the database has no table {table!r}", did_you_mean(table, known))

    def _check_format(self, format: int) -> None:
        refuse_newer("the capture", format, FORMAT, Position(self.label))

    def _refusal(self, bookmark: Bookmark, exists: bool, fits: bool, continues: bool) -> str | None:
        """Why the changes after the bookmark cannot be read."""
        if not exists:
            return f"the changes of {self._process.name} are not being captured"
        if not fits:
            return (
                "the capture was set up for other tables or fields than the model and the database now have"
            )
        if bookmark is None:
            return "the capture was set up with another state"
        return None if continues else "the capture does not go on where this state ends"

    def _watched_tables(self) -> list[Watched]:
        """The table of the objects comes last."""
        process, tables = self._process, []
        for reference in process.references:
            if reference.location is None:
                layout, fields = self._layout(reference.table), tuple(reference.schema.names)
                columns = [self._column(layout, name) for name in fields]
                columns += [each for each in layout.primary_key if each not in columns]
                key = tuple(map(columns.index, layout.primary_key)) or tuple(range(len(columns)))
                has_key = bool(layout.primary_key)
                tables.append(Watched(reference.name, layout.table, fields, (*columns,), key, has_key))
        layout, fields = self._layout(process.table), tuple(process.schema.names)
        columns = [self._column(layout, name) for name in fields]
        key = tuple(map(fields.index, process.id))
        return [*tables, Watched(None, layout.table, fields, (*columns,), key, has_key=True)]

    def _column(self, layout: Layout, name: str) -> str:
        """SQL folds a name that is not in quotes, so `deviceCode` may well be stored as `devicecode`."""
        alike = [each for each in layout.columns if each.lower() == name.lower()]
        if name in alike or len(alike) == 1:
            return name if name in alike else alike[0]
        if name.lower() in map(str.lower, layout.uncaptured):
            hint = "Declare the columns that it is computed from."
            raise self._error(f"{name!r} is a generated column, which the log leaves out", hint)
        raise self._error(f"{layout.table} has no column {name!r}", did_you_mean(name, layout.columns))


def sql_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


def shape_of(tables: Sequence[Watched]) -> str:
    """Differs where captured rows would be read differently."""
    return digest(
        ascii([(each.reference, each.table, each.fields, each.columns, each.key) for each in tables])
    )
