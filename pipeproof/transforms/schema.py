"""What a model knows of a table before any row is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from pipeproof.errors import did_you_mean
from pipeproof.metamodel.outline import Node, as_text
from pipeproof.tables.schema import Column, DataType

# Dates and times are ISO text, which sorts as they do.
Cell = bool | int | float | str | None


class Deferred(Exception):
    """The answer depends on fields that only the data can name."""


class Interval(NamedTuple):
    """A margin that is None does not bound it."""

    left: Cell
    right: Cell
    includesLeft: bool
    includesRight: bool


class Tolerance(NamedTuple):
    relative: float | None = None
    absolute: float | None = None

    def over(self, other: Tolerance) -> Tolerance:
        return Tolerance(
            *(theirs if ours is None else ours for ours, theirs in zip(self, other, strict=True))
        )


@dataclass(frozen=True)
class Field:
    name: str
    type: DataType
    is_id: bool = False
    is_target: bool = False
    tags: tuple[str, ...] = ()
    values: tuple[Cell, ...] = ()
    ranges: tuple[Interval, ...] = ()
    invalid: tuple[Cell, ...] = ()
    missing: tuple[str, ...] = ()
    timezone: str | None = None
    tolerance: Tolerance = Tolerance()  # noqa: RUF009
    other_names: tuple[str, ...] = ()
    """Spellings of its name that a saved table may have instead, such as `member_True` for `member_true`."""
    is_blank: bool = False
    """No cell has a value and nothing states the type, so any type fits."""
    is_computed: bool = False
    """Arithmetic made the values, and they have not been read back from a table since."""

    @property
    def column(self) -> Column:
        return Column(self.name, None if self.is_blank else self.type, self.missing, self.timezone)

    @property
    def is_private(self) -> bool:
        return any(tag.lower() == "pii" for tag in self.tags)

    def rewritten(self, type: DataType, *, is_computed: bool = False) -> Field:
        """The field with values of another meaning, to which its valid values and markers do not apply."""
        tolerance = self.tolerance if type.is_inexact or type == self.type else Tolerance()
        return Field(
            self.name,
            type,
            self.is_id,
            self.is_target,
            self.tags,
            timezone=self.timezone,
            tolerance=tolerance,
            other_names=self.other_names,
            is_computed=type.is_inexact and (is_computed or self.is_computed),
        )


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...] = ()
    is_open: bool = False
    """There may be further fields."""

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __contains__(self, name: object) -> bool:
        return name in self.by_name

    def __getitem__(self, name: str) -> Field:
        return self.by_name[name]

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields}

    @property
    def names(self) -> list[str]:
        return list(self.by_name)

    def with_fields(self, *fields: Field) -> Schema:
        """Each takes the place of the field with its name, or else comes last."""
        by_name = self.by_name | {field.name: field for field in fields}
        changed = replace(self, fields=tuple(by_name.values()))
        vars(changed)["by_name"] = by_name  # a job on each of many fields would build it anew for each
        return changed

    def without(self, names: Iterable[str]) -> Schema:
        gone = set(names)
        return replace(self, fields=tuple(field for field in self.fields if field.name not in gone))

    def find(self, node: Node, table: str, gone: dict[str, str] | None = None) -> Field:
        """The field that a model names. `gone` tells which step removed each former field."""
        name = as_text(node)
        if name in self:
            return self[name]
        if self.is_open and name not in (gone or {}):
            raise Deferred
        removal = f"Step {gone[name]!r} removed it." if gone and name in gone else None
        raise node.error(f"{table!r} has no field {name!r}", removal or did_you_mean(name, self.by_name))
