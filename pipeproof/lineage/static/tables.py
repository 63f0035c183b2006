"""A table as far as a script's text tells it: the names of its columns, and where each comes from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pipeproof.lineage.graph import ANY_COLUMN, Column, Lineage
from pipeproof.lineage.static.rows import Rows, Step


class Name(str):
    """A column's name. It carries its doubts with it, through whatever lists the script puts it in."""

    sure = True  # it is there
    many = False  # it stands for several: `*` for the rest of a source, `sex_*` for dummies, `?` for any
    loose = False  # it is one of a source's, at an unknown place
    placeholder = False  # it is one of a source's, known by its place alone
    shadow = False  # it is what the column of the same name becomes, if that holds text
    sources: tuple[str, ...] = ()  # of which it is the rest
    members: tuple[str, ...] = ()  # the dummies that it stands for, where their file tells
    levels: tuple[str, ...] = ()  # of a label such as `("price", "mean")`, which is spelled `price_mean`
    stays = False  # it is a key that stays a column when its groups are summed up

    def but(self, text: str | None = None, **flags: object) -> Name:
        name = Name(str(self) if text is None else text)
        vars(name).update(vars(self), **flags)
        return name


REST = Name(ANY_COLUMN).but(many=True)
UNNAMED = Name("?").but(many=True)


def as_name(label: object) -> Name:
    return label if isinstance(label, Name) else Name(label)


def levels_of(label: object) -> tuple[str, ...]:
    return label.levels if isinstance(label, Name) else ()


def is_exact(items: Iterable[object]) -> bool:
    """Whether a list's length, and the place of each item, are what they seem."""
    return not any(isinstance(n, Name) and (n.many or n.loose or not n.sure) for n in items)


def doubted(lineage: Lineage) -> Lineage:
    if not lineage.origins:
        return lineage
    return Lineage(frozenset(), lineage.origins | lineage.possible, lineage.unknown)


def either(first: Lineage, second: Lineage) -> Lineage:
    if first == second:
        return first
    return Lineage.union([Lineage(first.origins & second.origins), doubted(first), doubted(second)])


@dataclass(frozen=True)
class Field:
    name: Name
    lineage: Lineage
    dtype: str | None = None  # as pandas spells it, or `number`
    categories: tuple[str, ...] = ()  # in order, while its values are those of a file that was read whole

    @property
    def reaching(self) -> Lineage:
        return self.lineage if self.name.sure else doubted(self.lineage)

    @cached_property
    def column(self) -> Column:
        return Column(str(self.name), self.reaching)

    def flagged(self, **flags: bool) -> Field:
        return replace(self, name=self.name.but(None, **flags))

    def named(self, name: object) -> Field:
        return replace(
            self, name=self.name.but(str(name), many=False, placeholder=False, members=(), levels=())
        )

    def less(self, member: str) -> list[Field]:
        """Without one of the dummies that it stands for."""
        if member not in self.name.members:
            return [self]
        left = tuple(each for each in self.name.members if each != member)
        return [replace(self, name=self.name.but(members=left))] if left else []

    def fed(self, *more: Lineage) -> Field:
        """With new values, computed from the old ones and from more."""
        return Field(self.name, Lineage.union([self.lineage, *more]))


def lineage_of(fields: Iterable[Field]) -> Lineage:
    return Lineage.union(field.reaching for field in fields)


@dataclass(frozen=True)
class Table:
    kind: str  # a word of the knowledge base's `returns`, or `row`, or `unknown`
    fields: tuple[Field, ...]
    rows: Rows = ()
    index: tuple[Field, ...] = ()  # or the keys of its groups
    frame: int = -1  # in the graph

    @property
    def names(self) -> list[Name]:
        return [field.name for field in self.fields]

    @property
    def lineage(self) -> Lineage:
        return lineage_of(self.fields)

    @property
    def is_single(self) -> bool:
        return len(self.fields) == 1 and not self.fields[0].name.many

    def having(self, fields: Iterable[Field], kind: str | None = None) -> Table:
        return replace(self, fields=tuple(fields), kind=kind or self.kind)

    def typed(self, dtype: str | None) -> Table:
        return self.having(Field(field.name, field.lineage, dtype) for field in self.fields)

    def blended(self, lineage: Lineage, kind: str | None = None) -> Table:
        """Columns of unknown names, each of which has this lineage."""
        name = Name("0") if kind == "series" else UNNAMED
        return self.having([Field(name, lineage)], kind)

    def with_field(self, new: Field) -> Table:
        if new.name not in self.names:
            return self.having([*self.fields, new])
        return self.having(
            replace(new, name=old.name.but(sure=True)) if old.name == new.name else old for old in self.fields
        )


def aligned(fields: Sequence[Field], other: Table, by_name: bool) -> list[Lineage]:
    """For each field, what it meets in the other table when the two are combined cell by cell."""
    if other.is_single and not (by_name and other.kind == "frame"):
        return [other.lineage] * len(fields)
    theirs = {field.name: field.lineage for field in other.fields}
    names = [field.name for field in fields]
    if by_name and UNNAMED not in theirs and theirs.keys() & set(names):
        return [theirs.get(name, Lineage()) for name in names]
    if [name.many for name in names] == [name.many for name in other.names]:
        return [field.lineage for field in other.fields]
    return [other.lineage if len(other.fields) == 1 or len(fields) == 1 else doubted(other.lineage)] * len(
        fields
    )


def one_of(first: Table, second: Table) -> Table:
    """What is known of a table that may be either."""
    rows = first.rows if first.rows == second.rows else (Step("new", hash((first.rows, second.rows))),)
    if first.is_single and second.is_single:
        return replace(
            first, fields=(Field(first.names[0], either(first.lineage, second.lineage)),), rows=rows
        )
    theirs = {field.name: field for field in second.fields}
    fields = []
    for field in first.fields:
        if (other := theirs.get(field.name)) is None:
            fields.append(field.flagged(sure=False))
        elif other is field:
            fields.append(field)
        elif field.name.members != other.name.members:
            name = field.name.but(sure=field.name.sure and other.name.sure, members=())
            fields.append(Field(name, either(field.lineage, other.lineage)))
        elif field.name.many and first.names == second.names:
            other = second.fields[len(fields)]  # such names may occur twice
            fields.append(replace(field, lineage=either(field.lineage, other.reaching)))
        else:
            name = field.name.but(sure=field.name.sure and other.name.sure)
            dtype = field.dtype if field.dtype == other.dtype else None
            fields.append(Field(name, either(field.lineage, other.lineage), dtype))
    ours = set(first.names)
    fields += [field.flagged(sure=False) for field in second.fields if field.name not in ours]
    return replace(first, fields=tuple(fields), rows=rows)
