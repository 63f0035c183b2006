"""The kinds of parameters. Each says how it is read from a model, and what it is in OCL and JSON Schema."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pipeproof.metamodel import outline
from pipeproof.metamodel.from_outline import TYPES
from pipeproof.metamodel.intervals import read_interval, read_intervals
from pipeproof.metamodel.outline import Node, Scalar, as_entries, as_items, as_text, mismatch, spell
from pipeproof.ocl.types import ANY, BOOLEAN, INTEGER, REAL, STRING, TupleType, Type
from pipeproof.tables.schema import DataType
from pipeproof.transforms.cells import read_cell, read_range
from pipeproof.transforms.definition import Kind, Parameter, Use
from pipeproof.transforms.expressions import Expression, row_expression
from pipeproof.transforms.expressions import sequence_of as sequence_of
from pipeproof.transforms.schema import Cell, Field, Schema
from pipeproof.transforms.selectors import SELECTOR_SCHEMA, find_table, select_fields

if TYPE_CHECKING:
    from pipeproof.transforms.contracts import Contracts

Json = dict[str, Any]
SCALAR: Json = {"type": ["string", "number", "boolean"]}
INTERVAL_SCHEMA: Json = {"type": ["string", "array"], "examples": ["[1, 3)"]}
_INTERVAL = TupleType((("left", ANY), ("right", ANY), ("includesLeft", BOOLEAN), ("includesRight", BOOLEAN)))
ROW_NUMBER = Field("the row number", DataType.INTEGER)


class Text:
    what = "text"
    type: Type = STRING

    def ocl_type(self, contracts: Contracts) -> Type:
        return self.type

    def json_schema(self) -> Json:
        return SCALAR

    def describe(self) -> str:
        return self.what

    def read(self, node: Node, use: Use) -> Any:
        return as_text(node)


class Flag(Text):
    what, type = "true or false", BOOLEAN

    def json_schema(self) -> Json:
        return {"type": "boolean"}

    def read(self, node: Node, use: Use) -> bool:
        return outline.as_flag(node)


class Choice(Text):
    def __init__(self, *options: str | int) -> None:
        self.options = {str(option): option for option in options}
        self.what = ", ".join(f"`{option}`" for option in options)
        self.type = STRING if isinstance(options[0], str) else INTEGER

    def json_schema(self) -> Json:
        return {"enum": list(self.options.values())}

    def read(self, node: Node, use: Use) -> Any:
        return self.options[outline.as_choice(node, self.options)]


class TypeName(Text):
    what = "a type"

    def json_schema(self) -> Json:
        return {"enum": list(TYPES)}

    def read(self, node: Node, use: Use) -> DataType:
        return DataType(outline.as_choice(node, TYPES))


class Number(Text):
    def __init__(self, least: float = -math.inf, most: float = math.inf, *, whole: bool = False) -> None:
        self.least, self.most, self.whole = least, most, whole
        self.type = INTEGER if whole else REAL
        start = f" from {least:g}" if math.isfinite(least) else ""
        end = f" to {most:g}" if math.isfinite(most) else ""
        self.what = f"a {'whole ' * whole}number{start}{end}"

    def json_schema(self) -> Json:
        limits = {"minimum": self.least, "maximum": self.most}
        finite = {key: limit for key, limit in limits.items() if math.isfinite(limit)}
        return {"type": "integer" if self.whole else "number", **finite}

    def read(self, node: Node, use: Use) -> float:
        number = outline.as_number(node)
        is_in_range = self.least <= number <= self.most and abs(number) < 1e308
        if not is_in_range or (self.whole and not isinstance(number, int)):
            raise mismatch(node, self.what)
        return number if self.whole else float(number)


_Whose = Literal["source", "target"] | Field


def _field(whose: _Whose, use: Use) -> Field:
    if isinstance(whose, Field):
        return whose
    return use.target if whose == "target" and use.target else use.source


class Value(Text):
    """A cell of the field that is read, or of the one that is written."""

    what, type = "a value", ANY

    def __init__(self, of: _Whose = "target") -> None:
        self.of = of

    def json_schema(self) -> Json:
        return {"type": ["string", "number", "boolean", "null"]}

    def read(self, node: Node, use: Use) -> Cell:
        can_retype = self.of == "target" and "type" in use.definition.parameters
        hint = "To change the field's type, add `type`." if can_retype else None
        return read_cell(node, _field(self.of, use), allow_fraction=self.of != "target", hint=hint)


class Spelled(Value):
    """A value whose type only the transformation itself can tell."""

    def read(self, node: Node, use: Use) -> Cell:
        return None if outline.is_null(node) else as_text(node)


class Declarations(Text):
    what, type = "fields", sequence_of(STRING)

    def json_schema(self) -> Json:
        return {"type": "object", "additionalProperties": {"$ref": "#/$defs/field"}}

    def read(self, node: Node, use: Use) -> list[str]:
        return list(as_entries(node).entries)


class Range(Text):
    what = "an interval"
    type: Type = _INTERVAL

    def __init__(self, of: _Whose = "source") -> None:
        self.of = of

    def json_schema(self) -> Json:
        return INTERVAL_SCHEMA

    def read(self, node: Node, use: Use) -> Any:
        return read_range(read_interval(node), _field(self.of, use))


class Ranges(Range):
    what, type = "an interval, or a list of them", sequence_of(_INTERVAL)

    def read(self, node: Node, use: Use) -> Any:
        return [read_range(each, _field(self.of, use)) for each in read_intervals(node)]


class TableRef(str):
    """The name of a table, which a contract sees as the table."""


class TableName(Text):
    what = "a table"

    def ocl_type(self, contracts: Contracts) -> Type:
        return contracts.model.classes["DataDictionary"]

    def read(self, node: Node, use: Use) -> TableRef:
        find_table(node, use.around)
        return TableRef(as_text(node))


class FieldName(Text):
    what = "a field"

    def read(self, node: Node, use: Use) -> str:
        return use.find(node).name


class FieldNames(Text):
    """Fields of the input, or of the table that another parameter names."""

    what, type = "a field, a list or a selector", sequence_of(STRING)

    def __init__(self, of_table: str | None = None) -> None:
        self.of_table = of_table

    def json_schema(self) -> Json:
        return SELECTOR_SCHEMA

    def read(self, node: Node, use: Use) -> list[str]:
        if self.of_table is None:
            fields = select_fields(node, use.schema, use.around.table_name, use.around.gone)
        else:
            fields = select_fields(node, use.around.tables[use[self.of_table]], use[self.of_table], {})
        return [field.name for field in fields]


class RowExpression(Text):
    what = "OCL over the row"

    def __init__(self, expected: Type | None = None) -> None:
        self.expected = expected

    def ocl_type(self, contracts: Contracts) -> Type:
        return contracts.model.classes["RowExpression"]

    def read(self, node: Node, use: Use) -> Expression:
        return row_expression(node, use.schema, use.around, self.expected)


@dataclass(frozen=True)
class ListOf:
    """One item may stand alone."""

    item: Kind

    def ocl_type(self, contracts: Contracts) -> Type:
        return sequence_of(self.item.ocl_type(contracts))

    def json_schema(self) -> Json:
        return {"anyOf": [self.item.json_schema(), {"type": "array", "items": self.item.json_schema()}]}

    def describe(self) -> str:
        return f"a list, each {self.item.describe()}"

    def read(self, node: Node, use: Use) -> list[Any]:
        return [self.item.read(item, use) for item in as_items(node)]


@dataclass(frozen=True)
class Pairs:
    """A mapping, as a list of `{key, value}`."""

    key: Kind
    value: Kind

    def ocl_type(self, contracts: Contracts) -> Type:
        parts = ("key", self.key.ocl_type(contracts)), ("value", self.value.ocl_type(contracts))
        return sequence_of(TupleType(parts))

    def json_schema(self) -> Json:
        return {"type": "object", "additionalProperties": self.value.json_schema()}

    def describe(self) -> str:
        return f"{self.key.describe()} to {self.value.describe()}"

    def read(self, node: Node, use: Use) -> list[Json]:
        entries, pairs = as_entries(node), {}
        for name, item in entries.entries.items():
            key = self.key.read(entries.key(name), use)
            if key in pairs:
                raise entries.key(name).error(f"{name!r} is the same value as an earlier key")
            pairs[key] = {"key": key, "value": self.value.read(item, use)}
        return list(pairs.values())


@dataclass(frozen=True)
class Group:
    """Named parts. A lone scalar stands for the part `short`."""

    parts: Mapping[str, Parameter]
    short: str | None = None

    def ocl_type(self, contracts: Contracts) -> Type:
        return TupleType(tuple((name, part.kind.ocl_type(contracts)) for name, part in self.parts.items()))

    def json_schema(self) -> Json:
        whole = parameters_schema(self.parts)
        return {"anyOf": [self.parts[self.short].kind.json_schema(), whole]} if self.short else whole

    def describe(self) -> str:
        return "{" + ", ".join(self.parts) + "}"

    def read(self, node: Node, use: Use) -> Json:
        is_short = self.short and isinstance(node, Scalar)
        entries = (
            outline.Entries({str(self.short): node}, position=node.position) if is_short else as_entries(node)
        )
        entries.allow_only(self.parts, "this")
        values = {}
        for name, part in self.parts.items():
            given = entries.require(name, "this") if part.required else entries.get(name)
            given = given or (None if part.default is None else spell(part.default))
            values[name] = None if given is None else part.kind.read(given, use)
        return values


def parameters_schema(parameters: Mapping[str, Parameter]) -> Json:
    def described(parameter: Parameter) -> Json:
        default = {} if parameter.default is None else {"default": parameter.default}
        options = [parameter.kind.json_schema(), {"type": "string", "pattern": r"\$\{"}, {"type": "null"}]
        return {"description": parameter.doc, **default, "anyOf": options}

    return {
        "type": "object",
        "properties": {name: described(parameter) for name, parameter in parameters.items()},
        "required": [name for name, parameter in parameters.items() if parameter.required],
        "additionalProperties": False,
    }


SORT_KEYS = ListOf(
    Group(
        {
            "field": Parameter(FieldName(), "The field.", required=True),
            "descending": Parameter(Flag(), "Greatest first.", False),
            "missingFirst": Parameter(Flag(), "Missing values come first, not last.", False),
        },
        short="field",
    )
)

FIELD = Parameter(FieldNames(), "The fields to work on, one after another.", required=True)
DERIVED = Parameter(Text(), "Puts the result in this field. `{field}` stands for the name of the one read.")
MAP_MISSING_TO = Parameter(Value(), "What a missing value becomes. By default it stays missing.")
GROUP_BY = Parameter(FieldNames(), "Learns within each group of rows. A missing key makes a group too.")
LEARN_FROM = Parameter(
    TableName(), "Learns from this table, such as the training rows, and not from the input."
)
ORDER_BY = Parameter(SORT_KEYS, "The order of the rows. By default, and among ties, that of the table.")
SEED = Parameter(Number(whole=True), "Seeds the draw of generated code. Any draw passes.", 0)
HALVES = ("halfAway", "halfEven", "halfUp", "halfDown", "halfToZero")
ROUNDINGS = (*HALVES, "floor", "ceiling", "truncate", "away")
ROUNDING = Parameter(Choice("none", *ROUNDINGS), "Rounds a computed value to a whole number.", "none")
QUANTILE_TYPE = Parameter(
    Choice(*range(1, 10)), "As in R. 7 is the default of pandas, NumPy and DuckDB; KNIME's is 4.", 7
)


def check_learning(use: Use) -> Field:
    """The field that is learnt from. The table in `learnFrom` must have it and the groups, in like types."""
    if not use["learnFrom"]:
        return use.source
    teacher = use.around.tables[use["learnFrom"]]
    position = use.given.entries["learnFrom"].position
    groups = use["groupBy"] if "groupBy" in use.definition.parameters else None
    for ours in [use.source, *(use.schema[name] for name in groups or [])]:
        theirs = teacher.find(Scalar(ours.name, position=position), use["learnFrom"])
        if not comparable(ours, theirs):
            message = (
                f"{ours.name!r} has the type {ours.type} here, but {theirs.type} in {use['learnFrom']!r}"
            )
            raise use.error(message, "learnFrom")
    taught = teacher[use.source.name]
    if not taught.is_blank:
        use.assume(taught.type)
    return taught


def comparable(first: Field, second: Field) -> bool:
    both_numbers = first.type.is_numeric and second.type.is_numeric
    return first.type == second.type or both_numbers or first.is_blank or second.is_blank


def name_for(pattern: str, field: str, value: Cell) -> str:
    """The name of the field for one category."""
    parts = {"{field}": field, "{value}": str(value).lower() if isinstance(value, bool) else str(value)}
    return re.sub(r"\{field}|\{value}", lambda match: parts[match[0]], pattern)


def other_names_for(pattern: str, field: str, value: Cell) -> tuple[str, ...]:
    """Programs differ on how they spell Booleans, times and whole numbers."""
    if isinstance(value, bool):
        return name_for(pattern, field, str(value)), name_for(pattern, field, str(value).upper())
    if isinstance(value, str) and (time := re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:T([\d:.]+))?", value)):
        day, clock = time[1], time[2] or "00:00:00"
        spellings = [f"{day} {clock}", f"{day}T{clock}", *[day] * (clock == "00:00:00")]
        return tuple(name_for(pattern, field, each) for each in spellings)
    if isinstance(value, float) and value.is_integer():
        return (name_for(pattern, field, int(value)),)
    return (name_for(pattern, field, f"{value}.0"),) if isinstance(value, int) else ()


def check_new_names(use: Use, names: list[str], beside: Schema, at: str) -> None:
    seen = set(beside.names)
    for name in names:
        if name in seen:
            raise use.error(f"two fields would be called {name!r}", at, f"Change `{at}`.")
        seen.add(name)
