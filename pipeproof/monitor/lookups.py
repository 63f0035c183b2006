"""Tables that rules look into, kept as they were when the change under judgement was made."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from pipeproof.monitor.cells import Values
from pipeproof.ocl.types import Kind
from pipeproof.ocl.values import Collection, TupleValue, Value, key


class LookupTable:
    """Its indexes follow each change, so that a table which keeps changing is not scanned again and again."""

    def __init__(self, memory: dict[Hashable, Any]) -> None:
        self._memory = memory  # what the interpreter has computed from the rows
        self._rows: dict[Hashable, TupleValue] = {}
        self._indexes: dict[str, dict[Hashable, dict[Hashable, TupleValue]]] = {}
        self._whole: Collection | None = None

    def __contains__(self, name: Hashable) -> bool:
        return name in self._rows

    def put(self, name: Hashable, values: Values) -> None:
        self.remove(name)
        row = self._rows[name] = TupleValue(values)
        for field, index in self._indexes.items():
            index.setdefault(key(values[field]), {})[name] = row

    def remove(self, name: Hashable) -> None:
        self._forget()
        if row := self._rows.pop(name, None):
            for field, index in self._indexes.items():
                value = key(row.parts[field])
                del index[value][name]
                if not index[value]:
                    del index[value]

    def clear(self) -> None:
        self._forget()
        self._rows.clear()
        self._indexes.clear()

    def _forget(self) -> None:
        self._whole = None
        self._memory.clear()

    def whole(self) -> Collection:
        self._whole = self._whole or Collection(Kind.SEQUENCE, tuple(self._rows.values()))
        return self._whole

    def having(self, field: str, value: Value) -> Collection:
        if field not in self._indexes:
            self._indexes[field] = {}
            for name, row in self._rows.items():
                self._indexes[field].setdefault(key(row.parts[field]), {})[name] = row
        found = self._indexes[field].get(key(value))
        return Collection(Kind.SEQUENCE, tuple(found.values()) if found else ())
