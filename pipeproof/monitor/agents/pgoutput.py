"""Reads the messages of PostgreSQL's `pgoutput` plugin, in version 1 of its protocol.

In that version a transaction is sent once it has committed, whole, and in the order of the commits.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from typing import Any, cast

from pipeproof.errors import PipeproofError
from pipeproof.monitor.agents.capture import Watched
from pipeproof.monitor.changes import Change, Operation

EPOCH = 946_684_800_000_000  # PostgreSQL counts microseconds from 2000
_UNCHANGED = object()  # a value that is stored out of line, which an update did not touch
_OPERATIONS: dict[int, Operation] = {ord("I"): "insert", ord("U"): "update", ord("D"): "delete"}
_BEGIN, _COMMIT, _RELATION, _TRUNCATE = b"BCRT"
_TEXT, _NULL, _OLD_ROW, _NEW_ROW = b"tnON"
_int16, _int32, _pair = (struct.Struct(each).unpack_from for each in (">H", ">I", ">Qq"))


class Decoder:
    """Its place is the end of the last commit, and how far it has come in the transaction after that."""

    def __init__(
        self,
        tables: Mapping[int, list[Watched]],
        lsn: int,
        partial: list[int] | None,
        error: Callable[[str], PipeproofError],
    ) -> None:
        """`tables` are by OID. `partial` is a commit, and how many of its rows have been judged."""
        self.lsn, self.partial = lsn, partial
        self.time: int | None = None
        """Of the commit that is being read, or of the last one."""
        self.is_in_transaction = False
        self._tables, self._error = tables, error
        self._places: dict[int, list[tuple[Watched, list[int]]]] = {}
        self._commit = self._rows = self._skipped = 0

    def pass_over(self, lsn: int) -> None:
        """The server has nothing for these tables up to there."""
        if not self.is_in_transaction:
            self.lsn = max(self.lsn, lsn)

    def decode(self, message: bytes) -> list[Change]:
        kind = message[0]
        if kind in _OPERATIONS or kind == _TRUNCATE:
            self._rows += 1
            if self._rows <= self._skipped:
                return []
            self.partial = [self._commit, self._rows]
            return self._truncate(message) if kind == _TRUNCATE else self._row(_OPERATIONS[kind], message)
        if kind == _BEGIN:
            self._commit, time = _pair(message, 1)
            self.time, self.is_in_transaction, self._rows = time + EPOCH, True, 0
            self._skipped = self.partial[1] if self.partial and self.partial[0] == self._commit else 0
        elif kind == _COMMIT:
            self.lsn, self.partial, self.is_in_transaction = _pair(message, 10)[0], None, False
        elif kind == _RELATION:
            self._relation(message)
        return []

    def _relation(self, message: bytes) -> None:
        (oid,) = _int32(message, 1)
        at = message.index(0, message.index(0, 5) + 1) + 2  # after the schema, the name and the identity
        (count,), names = _int16(message, at), []
        at += 2
        for _ in range(count):
            end = message.index(0, at + 1)
            names.append(message[at + 1 : end].decode(errors="replace"))
            at = end + 9  # after the type and its modifier
        self._places[oid] = []
        for table in self._tables.get(oid, ()):
            if absent := [each for each in table.columns if each not in names]:
                raise self._error(f"the changes of {table.table} lack the column {absent[0]!r}")
            self._places[oid].append((table, [names.index(each) for each in table.columns]))

    def _row(self, operation: Operation, message: bytes) -> list[Change]:
        old = new = None
        at, is_whole = 5, message[5] == _OLD_ROW
        if message[at] != _NEW_ROW:
            old, at = _cells(message, at + 1)
        if operation != "delete":
            new, at = _cells(message, at + 1)
        changes = []
        for table, places in self._places[_int32(message, 1)[0]]:
            cells = new and [new[place] for place in places]
            is_partial = cells is not None and _UNCHANGED in cells
            if not is_whole and operation != "insert" and (is_partial or not table.has_key):
                raise self._error(f"{table.table} was changed without REPLICA IDENTITY FULL")
            if cells and old and is_partial:
                cells = [
                    old[place] if cell is _UNCHANGED else cell
                    for cell, place in zip(cells, places, strict=True)
                ]
            old_key = old and [old[places[each]] for each in table.key]
            if old_key and not is_whole and None in old_key:
                raise self._error(f"{table.table} was changed without REPLICA IDENTITY FULL")
            changes += table.changes(operation, cast(int, self.time), cells, old_key)
        return changes

    def _truncate(self, message: bytes) -> list[Change]:
        oids = struct.unpack_from(f">{_int32(message, 1)[0]}I", message, 6)
        tables = [table for oid in oids for table in self._tables.get(oid, ())]
        return [Change("truncate", cast(int, self.time), {}, table.reference) for table in tables]


def _cells(message: bytes, at: int) -> tuple[list[Any], int]:
    cells: list[Any] = []
    (count,) = _int16(message, at)
    at += 2
    for _ in range(count):
        kind = message[at]
        if kind == _TEXT:
            start = at + 5
            at = start + _int32(message, at + 1)[0]
            cells.append(message[start:at].decode())
        else:
            cells.append(None if kind == _NULL else _UNCHANGED)
            at += 1
    return cells, at
