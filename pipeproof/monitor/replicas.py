"""The controller's own copies of the reference tables.

They change in step with the objects. Asking the database instead would judge an old change by today's rows.
"""

from __future__ import annotations

from bisect import bisect_left
from itertools import count

from pipeproof.errors import PipeproofError, Position
from pipeproof.monitor.cells import RowReader
from pipeproof.monitor.changes import Change
from pipeproof.monitor.process import Process
from pipeproof.monitor.store import Store, encode


class Replicas:
    def __init__(self, process: Process, store: Store) -> None:
        self._store, self._tables = store, process.lookups
        self._readers: dict[str, RowReader] = {}
        for reference in process.references:
            name, table = reference.name, process.lookups[reference.name]
            table.clear()
            if reference.location is None:
                self._readers[name] = RowReader(reference.schema)
                for key, values in store.reference_rows(name):
                    table.put(key, dict.fromkeys(reference.schema.names) | values)
            elif reference.rows is None:
                hint = f"Give it with --table {name}=PATH."
                raise PipeproofError("the reference table is absent", Position(str(reference.location)), hint)
            for number, values in enumerate(reference.rows or ()):
                table.put(number, values)

    def clear(self) -> None:
        for name in self._readers:
            self.apply(Change("truncate", 0, {}, name))

    def apply(self, change: Change) -> None:
        name = change.reference or ""
        table = self._tables[name]
        if change.operation == "truncate":
            table.clear()
            self._store.drop_reference(name)
            return
        values, _ = self._readers[name].read(change.row)
        key = change.key or self._key_by_cells(name, encode(values), change.operation == "delete")
        if change.operation == "delete":
            table.remove(key)
            self._store.drop_reference_row(name, key)
        else:
            table.put(key, values)
            self._store.put_reference_row(name, key, values)

    def _key_by_cells(self, name: str, cells: str, is_leaving: bool) -> str:
        """Equal rows are numbered from 0 without a gap, and the last one is the first to leave."""
        table = self._tables[name]
        high = next(2**power for power in count() if f"{2**power - 1}{cells}" not in table)
        copies = bisect_left(range(high), True, key=lambda number: f"{number}{cells}" not in table)
        return f"{copies - is_leaving}{cells}"
