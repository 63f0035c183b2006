"""The user's own OCL: checked against rows as tuples, then spliced into a class that reads tables."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.outline import Node, as_text
from pipeproof.ocl import tree
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.dialect import STANDARD
from pipeproof.ocl.model import Class, Model, Operation
from pipeproof.ocl.parser import parse_expression
from pipeproof.ocl.types import (
    ANY,
    BOOLEAN,
    INTEGER,
    REAL,
    STRING,
    VOID,
    CollectionType,
    Kind,
    TupleType,
    Type,
)
from pipeproof.tables.schema import DataType
from pipeproof.transforms.definition import Surroundings
from pipeproof.transforms.schema import Deferred, Field, Schema
from pipeproof.transforms.times import align_times

OCL_TYPES = {
    DataType.INTEGER: INTEGER,
    DataType.DOUBLE: REAL,
    DataType.FLOAT: REAL,
    DataType.BOOLEAN: BOOLEAN,
}
# Operations that pass rows on without looking at their cells.
_BLIND = {"size", "isEmpty", "notEmpty", "first", "last", "at", "subSequence", "isUndefined", "isDefined"}
_ROW_NUMBER = "rowNumber"


@dataclass(eq=False)
class Expression:
    """An object of `cls`, whose `tables` are those named here, evaluates it with `at(table, i)`."""

    text: str
    written: tree.Expression
    """As the user wrote it: a row is a tuple, and a table is a variable."""
    cls: Class
    tables: list[str]
    fields: set[str]
    """The names of the fields that it may read."""

    @property
    def body(self) -> tree.Expression:
        body = self.cls.operations["at"].body
        assert body
        return body

    def operands_of(self, *operators: str) -> list[tuple[str, tree.Expression]]:
        """Each field of the row that stands right beside one of these operators, with its other side."""
        calls = (
            each
            for each in walk(self.written)
            if isinstance(each, tree.LibraryCall) and each.name in operators
        )
        return [
            (side.name, other)
            for call in calls
            for side, other in (call.arguments, call.arguments[::-1])
            if isinstance(side, tree.TuplePart)
            and isinstance(side.source, tree.Variable)
            and side.source.name == "self"
        ]

    @property
    def uses_pairs(self) -> bool:
        return "pairs" in tree.free_variables(self.written)

    @property
    def uses_row_number(self) -> bool:
        return _ROW_NUMBER in tree.free_variables(self.written)


def ocl_type(field: Field) -> Type:
    return VOID if field.is_blank else OCL_TYPES.get(field.type, STRING)


def row_expression(node: Node, schema: Schema, around: Surroundings, expected: Type | None) -> Expression:
    """Over one row, whose fields are named bare. Other tables are sequences of rows."""
    tables = {name: other for name, other in around.tables.items() if name not in schema}
    variables = {"self": row_type(schema)} | ({} if _ROW_NUMBER in schema else {_ROW_NUMBER: INTEGER})
    splice = _Splice(around.contracts.model, node, tables, variables, expected, schema)
    table, index = tree.Variable(splice.dictionary, "$table"), tree.Variable(INTEGER, "$i")
    body = _let(_ROW_NUMBER, index, _let("self", splice.row(schema, table, index), splice.written))
    return splice.finish(body)


def table_expression(
    node: Node,
    tables: Mapping[str, Schema],
    model: Model,
    expected: Type | None = None,
    *,
    pairs: bool = False,
) -> Expression:
    """Over whole tables. With `pairs`, each row of `output` is also seen beside its row of `input`."""
    sides = {"before": "input", "after": "output"} if pairs else {}
    pair = TupleType(tuple((side, row_type(tables[name])) for side, name in sides.items()))
    splice = _Splice(model, node, tables, {"pairs": sequence_of(pair)} if pairs else {}, expected)
    if not (pairs and "pairs" in tree.free_variables(splice.written)):
        return splice.finish(splice.written)
    before, after, index = splice.table("input"), splice.table("output"), tree.Variable(INTEGER, "$i")
    origin = splice.call(after, "pairedRow", index)
    parts = {
        "before": splice.row(tables["input"], before, origin),
        "after": splice.row(tables["output"], after, index),
    }
    rows = _collect(splice.call(after, "pairedIndices"), tree.TupleLiteral(pair, parts))
    return splice.finish(_let("pairs", splice.remembered(rows), splice.written))


def row_type(schema: Schema) -> TupleType:
    return TupleType(tuple((field.name, ocl_type(field)) for field in schema))


def sequence_of(element: Type) -> CollectionType:
    return CollectionType(Kind.SEQUENCE, element)


def _let(name: str, value: tree.Expression, body: tree.Expression) -> tree.Expression:
    return tree.Let(body.type, name, value, body) if name in tree.free_variables(body) else body


def _collect(indices: tree.Expression, row: tree.Expression) -> tree.Expression:
    return tree.Iteration(sequence_of(row.type), "collect", indices, ["$i"], row)


def walk(node: tree.Expression) -> Iterator[tree.Expression]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += tree.children(node)


def _holds_tuples(type: Type) -> bool:
    return _holds_tuples(type.element) if isinstance(type, CollectionType) else isinstance(type, TupleType)


def _uses_whole_rows(node: tree.Expression) -> bool:
    if isinstance(node, tree.LibraryCall):
        return node.name not in _BLIND and any(_holds_tuples(each.type) for each in node.arguments)
    if isinstance(node, tree.Iteration):
        return node.name in ("isUnique", "closure") and _holds_tuples(node.body.type)
    return isinstance(node, tree.CollectionLiteral | tree.TypeCall | tree.If) and any(
        _holds_tuples(child.type) for child in tree.children(node)
    )


def refuse_futile_comparison(node: tree.Expression) -> None:
    """OCL allows it, but where types are inferred it is a slip."""
    if isinstance(node, tree.LibraryCall) and node.name in ("=", "<>"):
        kinds = {REAL if side.type is INTEGER else side.type for side in node.arguments}
        if len(kinds) == 2 and kinds <= {REAL, STRING, BOOLEAN}:
            left, right = (side.type for side in node.arguments)
            hint = "Add or drop the quotes, or declare the field's type."
            raise PipeproofError(f"{left} and {right} are never equal", node.position, hint)


class _Splice:
    def __init__(
        self,
        model: Model,
        node: Node,
        schemas: Mapping[str, Schema],
        variables: Mapping[str, Type],
        expected: Type | None,
        own: Schema | None = None,
    ) -> None:
        self.text, origin = as_text(node), node.position or Position("<expression>")
        self.dictionary = model.classes["DataDictionary"]
        self.cls = Class("UserExpression", [model.classes["RowExpression"]])
        # Only the tables that it may name get a type, as a long model has hundreds.
        words = set(re.findall(r"\w+", self.text))
        self.schemas = {
            name: schema
            for name, schema in schemas.items()
            if name not in variables and (name in words or "_'" in self.text or name in ("input", "output"))
        }
        types = {name: sequence_of(row_type(schema)) for name, schema in self.schemas.items()}
        parse_expression(self.text, origin, STANDARD)
        try:
            self.written = compile_expression(
                self.text, origin, Model(""), {**types, **variables}, expected=expected
            )
        except PipeproofError:
            if (own and own.is_open) or any(schema.is_open for schema in self.schemas.values()):
                raise Deferred from None
            raise
        rows: dict[Type, Schema] = {
            row_type(schema): schema for schema in (*self.schemas.values(), own or Schema())
        }

        def field_of(node: tree.Expression) -> Field | None:
            if isinstance(node, tree.TuplePart) and node.source.type in rows:
                return rows[node.source.type][node.name]
            return None

        for each in walk(self.written):
            refuse_futile_comparison(each)
        align_times(walk(self.written), field_of)
        self.tables = [name for name in self.schemas if name in tree.free_variables(self.written)]
        nodes = list(walk(self.written))
        self.is_whole = _holds_tuples(self.written.type) or any(map(_uses_whole_rows, nodes))
        self.fields = {node.name for node in nodes if isinstance(node, tree.TuplePart)}

    def call(self, source: tree.Expression, name: str, *arguments: tree.Expression) -> tree.Expression:
        assert isinstance(source.type, Class)
        operation = source.type.operation(name)
        assert operation
        return tree.OperationCall(operation.result or ANY, source, operation, list(arguments))

    def table(self, name: str) -> tree.Expression:
        if name not in self.tables:
            self.tables.append(name)
        place = tree.Literal(INTEGER, self.tables.index(name) + 1)
        return self.call(tree.Variable(self.cls, "self"), "table", place)

    def row(self, schema: Schema, table: tree.Expression, index: tree.Expression) -> tree.Expression:
        parts: dict[str, tree.Expression] = {}
        for field in schema:
            if self.is_whole or field.name in self.fields:
                self.fields.add(field.name)
                value = self.call(
                    self.call(table, "getDataField", tree.Literal(STRING, field.name)), "value", index
                )
                type = ocl_type(field)
                parts[field.name] = (
                    tree.Literal(VOID, None)
                    if type is VOID
                    else tree.TypeCall(type, "oclAsType", value, type)
                )
        parts = parts or {"$row": index}  # a tuple has at least one part
        return tree.TupleLiteral(TupleType(tuple((name, part.type) for name, part in parts.items())), parts)

    def remembered(self, body: tree.Expression) -> tree.Expression:
        """An operation, so that a table is built once and not for every row that looks into it."""
        name = f"rows{len(self.cls.operations) + 1}"
        self.cls.operations[name] = Operation(name, [], body.type, body)
        return self.call(tree.Variable(self.cls, "self"), name)

    def finish(self, body: tree.Expression) -> Expression:
        for name in [name for name in self.tables if name in tree.free_variables(body)]:
            table = self.table(name)
            row = self.row(self.schemas[name], table, tree.Variable(INTEGER, "$i"))
            body = _let(name, self.remembered(_collect(self.call(table, "indices"), row)), body)
        self.cls.operations["at"] = Operation("at", [("$table", self.dictionary), ("$i", INTEGER)], ANY, body)
        return Expression(self.text, self.written, self.cls, self.tables, self.fields)
