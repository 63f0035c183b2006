"""What is known of a table at a port: its columns, with KNIME's types."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from pipeproof.importers.knime.settings import Settings, Untranslatable
from pipeproof.tables.schema import DataType


class Kind(StrEnum):
    INT = "int"
    LONG = "long"
    DOUBLE = "double"
    STRING = "string"
    BOOLEAN = "boolean"
    DATE = "date"
    DATE_TIME = "dateTime"
    TIME = "time"
    OTHER = "other"
    """A type of KNIME's that no model has, such as a list."""
    UNKNOWN = "unknown"
    """Only the data can tell."""

    @property
    def type(self) -> DataType | None:
        if self in (Kind.OTHER, Kind.UNKNOWN):
            return None
        return DataType.INTEGER if self in WHOLE else DataType(self.value)

    @staticmethod
    def of_type(type: DataType) -> Kind:
        return {DataType.INTEGER: Kind.INT, DataType.FLOAT: Kind.DOUBLE}.get(type) or Kind(type.value)

    @staticmethod
    def of_class(name: str) -> Kind:
        """From the name of a Java class of cells or of values."""
        match = re.match(r"org\.knime\.core\.data\.(?:def\.|time\.\w+\.)?(\w+?)(?:Cell|Value)", name)
        return _CLASSES.get(match[1], Kind.OTHER) if match else Kind.OTHER


_CLASSES = {
    "Int": Kind.INT,
    "Long": Kind.LONG,
    "Double": Kind.DOUBLE,
    "String": Kind.STRING,
    "Boolean": Kind.BOOLEAN,
    "LocalDate": Kind.DATE,
    "LocalDateTime": Kind.DATE_TIME,
    "LocalTime": Kind.TIME,
}
WHOLE = frozenset({Kind.INT, Kind.LONG})
NUMBERS = WHOLE | {Kind.DOUBLE}
TIMES = frozenset({Kind.DATE, Kind.DATE_TIME, Kind.TIME})


@dataclass(frozen=True)
class Column:
    kind: Kind
    domain: str | None = ""
    """KNIME remembers the values of rows that were dropped. This names the last table that had them all:
    empty for the present one, and None if no table has them under this name."""
    labels: tuple[str, ...] = ()
    """The values that KNIME lists for it, whether or not a row has them."""


@dataclass
class Table:
    name: str
    columns: dict[str, Column] = field(default_factory=dict)
    is_open: bool = False
    """The data may have other columns, or lack some of these."""
    is_ordered: bool = True
    domain: str | None = ""
    """That of the columns which only the data names."""

    def assume(self, names: Iterable[str]) -> None:
        """An open table is taken to have these columns. If the data then lacks one, the step is skipped."""
        for name in names if self.is_open else ():
            self.columns.setdefault(name, Column(Kind.UNKNOWN, self.domain))

    def kind(self, name: str) -> Kind:
        """Of a column that a node cannot do without."""
        self.assume([name])
        if name not in self.columns:
            raise Untranslatable(f"its input has no column {name!r}")
        if self.columns[name].kind is Kind.OTHER:
            raise Untranslatable(f"the column {name!r} has a type that a model cannot state")
        return self.columns[name].kind

    def need(self, name: str) -> str:
        self.kind(name)
        return name

    def unique(self, name: str, *taken: str) -> str:
        """The name that KNIME gives a new column."""
        found, count = name, 0
        while found in self.columns or found in taken:
            count += 1
            found = f"{name} (#{count})"
        return found


def saved_columns(spec: Settings) -> dict[str, Column]:
    """From the `spec.xml` of a workflow that was saved with its results."""
    found = (each for key, each in spec.entries.items() if key.startswith("column_spec_"))
    return {
        each.text("column_name", ""): Column(Kind.of_class(each.text("column_type/cell_class", "")))
        for each in found
        if isinstance(each, Settings)
    }
