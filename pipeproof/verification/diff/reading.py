"""Reads two tables so that each field has one type in both, whatever formats hold them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pipeproof.tables.schema import Column, DataType
from pipeproof.tables.source import Source

# Tried in this order. Whole numbers come first, or an id that lost its last digit would be close enough.
_NARROWEST_FIRST = (
    DataType.BOOLEAN,
    DataType.INTEGER,
    DataType.FLOAT,
    DataType.DOUBLE,
    DataType.DATE_TIME,
    DataType.DATE,
    DataType.TIME,
)


class Reading:
    def __init__(self, sources: Sequence[Source], stated: Sequence[Column]) -> None:
        """`stated` is what a model says of the columns. A type that the cells do not fit is given up."""
        self._sources = sources
        self._asked = {column.name: column for column in stated}
        self.tables = [source.load(stated) for source in sources]
        if misfits := self._misfits():
            self._reload(dict.fromkeys(misfits))
        self.clashes = self._clashes()
        """The types that a field had by itself on each side, where it is now text on both."""
        candidates = {name: _common_types(*types) for name, types in self.clashes.items()}
        unsettled = list(candidates)
        while unsettled:
            self._reload({name: candidates[name].pop(0) for name in unsettled})
            unsettled = [name for name in self._misfits() if candidates.get(name)]
        self.rounded = {name for name, types in self.clashes.items() if any(t.is_inexact for t in types)}
        """The fields that one side, but not the other, holds as fractions."""
        self.clashes = {
            name: types for name, types in self.clashes.items() if self._asked[name].type is DataType.STRING
        }

    def _misfits(self) -> list[str]:
        return list(dict.fromkeys(name for table in self.tables for name in table.misfits))

    def _clashes(self) -> dict[str, tuple[DataType, DataType]]:
        left, right = ({c.name: c.type for c in table.columns if not c.is_blank} for table in self.tables)
        pairs = ((name, ours, right.get(name)) for name, ours in left.items())
        return {name: (ours, theirs) for name, ours, theirs in pairs if ours and theirs and ours != theirs}

    def _reload(self, types: dict[str, DataType | None]) -> None:
        for name, type in types.items():
            self._asked[name] = replace(self._asked.get(name, Column(name)), type=type)
        for table in self.tables:
            table.release()
        self.tables = [source.load(list(self._asked.values())) for source in self._sources]


def _common_types(left: DataType, right: DataType) -> list[DataType]:
    """Text fits all, and so comes last. Text is not tried as numbers, which would make `007` equal 7."""
    types = {left, right}
    if DataType.STRING in types:
        types = {type for type in types if type.is_temporal or type is DataType.BOOLEAN}
    return [*(type for type in _NARROWEST_FIRST if type in types), DataType.STRING]
